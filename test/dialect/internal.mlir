// RUN: %{round-trip} %s | FileCheck %s

// CHECK-DAG: #[[SPREAD:.*]] = #tile.layout<registers = [32], lanes = [1, 2, 4, 8, 16], warps = [], blocks = []>
// CHECK-DAG: #[[PAIRS:.*]] = #tile.layout<registers = [1], lanes = [2, 4, 8, 16, 32], warps = [], blocks = []>
#spread = #tile.layout<registers = [32], lanes = [1, 2, 4, 8, 16], warps = [], blocks = []>
#pairs = #tile.layout<registers = [1], lanes = [2, 4, 8, 16, 32], warps = [], blocks = []>
#shared = #tile.layout<registers = [1, 2, 4, 8, 16, 33], lanes = [], warps = [], blocks = []>
!spread = !tile.tile<64 x i64, #spread>
!pairs = !tile.tile<64 x i64, #pairs>
!buffer = !tile.buffer<64 x i64, #shared>

tile.op @internal(%x: view<N x i64>, %i: i64) grid(1) {
  // CHECK: %[[BY:.*]] = misalignment %x[%i] width 2 : view<N x i64>
  %by = misalignment %x[%i] width 2 : view<N x i64>
  // CHECK-NEXT: %[[V:.*]] = load %x[%i] rotate %[[BY]] pad %i : tile<64 x i64, #[[SPREAD]]>
  %v = load %x[%i] rotate %by pad %i : !spread
  // CHECK-NEXT: convert %[[V]] : tile<64 x i64, #[[SPREAD]]> -> tile<64 x i64, #[[PAIRS]]>
  %0 = convert %v : !spread -> !pairs
  // CHECK-NEXT: relabel %[[V]] : tile<64 x i64, #[[SPREAD]]> -> tile<64 x i64, #[[PAIRS]]>
  %1 = relabel %v : !spread -> !pairs
  // CHECK-NEXT: exchange %[[V]] [2, 1, 4, 8, 16, 32] flip 4
  %2 = exchange %v [2, 1, 4, 8, 16, 32] flip 4 : !spread -> !spread
  // CHECK-NEXT: sort_keys %[[V]], %[[V]] along 0
  %keys:2 = sort_keys %v, %v along 0 : (!spread, !spread) -> (!pairs, !pairs)
  // CHECK-NEXT: %[[BUFFER:.*]] = stage %[[V]] at 512 : {{.*}} -> buffer<64 x i64, #
  %buffer = stage %v at 512 : !spread -> !buffer
  open_mailboxes  // CHECK-NEXT: open_mailboxes
  barrier         // CHECK-NEXT: barrier
  cluster_arrive  // CHECK-NEXT: cluster_arrive
  cluster_wait    // CHECK-NEXT: cluster_wait
  // CHECK-NEXT: fetch %[[BUFFER]] : buffer
  // CHECK-NEXT: fetch %[[BUFFER]][%[[V]] : !tile.tile<64 x i64, #[[SPREAD]]>] : buffer
  %3 = fetch %buffer : !buffer -> !pairs
  %4 = fetch %buffer[%v : !spread] : !buffer -> !spread
}
