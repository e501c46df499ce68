// RUN: %{round-trip} %s --tile-pipeline=set=warps=4,cluster=4 \
// RUN:   | FileCheck %s --implicit-check-not=cluster_arrive \
// RUN:       --implicit-check-not=cluster_wait --implicit-check-not=open_mailboxes

// Each block pushes its sum to the others, once their mailboxes are open.
// CHECK-LABEL: @pushed
tile.op @pushed(%x: view<8192 x f32>) -> (%y: view<8192 x f32>) grid(1) {
  // CHECK-NEXT: open_mailboxes
  // CHECK:      load
  // CHECK:      stage
  // CHECK-NEXT: barrier
  // CHECK:      cluster_wait
  // CHECK-NEXT: stage
  // CHECK-NEXT: fetch
  %v = load %x[0] : tile<8192 x f32>
  %sum = reduce add %v along 0
  store %v / %sum, %y[0]
}

// A loop would reuse a mailbox, so here the blocks read from one another.
// CHECK-LABEL: @pulled
tile.op @pulled(%x: view<B x 8192 x f32>) -> (%y: view<B x 8192 x f32>) grid(1) {
  // CHECK:      scf.for
  // CHECK:      tile.reduce
  // CHECK:      tile.reduce
  // The last trip's readers finish, and then this trip's writers.
  // CHECK:      cluster_arrive
  // CHECK-NEXT: cluster_wait
  // CHECK-NEXT: stage
  // CHECK-NEXT: cluster_arrive
  // CHECK-NEXT: cluster_wait
  // CHECK-NEXT: fetch
  // No block exits while others may still read its memory.
  // CHECK:      tile.store {{.*}}
  // CHECK-NEXT: }
  // CHECK-NEXT: cluster_arrive
  // CHECK-NEXT: cluster_wait
  for %row = 0 to B {
    %v = load %x[%row, 0] : tile<8192 x f32>
    %sum = reduce add %v along 0
    store %v / %sum, %y[%row, 0]
  }
}
