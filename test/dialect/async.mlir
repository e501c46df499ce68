// RUN: %{round-trip} %s | FileCheck %s

#lines = #tile.layout<registers = [1, 2, 4, 8, 16, 32, 72, 128], lanes = [], warps = [], blocks = []>
#held = #tile.layout<registers = [1, 8, 128], lanes = [2, 4, 16, 32, 64], warps = [], blocks = []>
!buffer = !tile.buffer<16 x 16 x f16, #lines>
!operand = !tile.tile<16 x 16 x f16, #held>
!sums = !tile.tile<16 x 16 x f32, #held>

tile.op @async(%x: view<M x N x f16>, %i: i64) -> (%y: view<M x N x f32>) grid(1) {
  // CHECK: %[[RING:.*]] = ring {bulk_bytes = 512 : i32, bytes = 2048 : i32, multicast, slots = 2 : i32}
  %ring = ring {slots = 2 : i32, bytes = 2048 : i32, bulk_bytes = 512 : i32, multicast}
  // CHECK-NEXT: producer warps 4 {
  producer warps 4 {
    // CHECK-NEXT: acquire %[[RING]]
    acquire %ring
    // CHECK-NEXT: %[[PART:.*]] = part %[[RING]] at 1024 : buffer<16 x 16 x f16, #
    %part = part %ring at 1024 : !buffer
    // CHECK-NEXT: bulk_load %x[%i, %i] along [1, 0] into %[[PART]] multicast : view<M x N x f16> -> buffer<
    bulk_load %x[%i, %i] along [1, 0] into %part multicast : view<M x N x f16> -> !buffer
    // CHECK: %[[V:.*]] = load %x
    %v = load %x[%i, %i] : !operand
    // CHECK-NEXT: deposit %[[V]] into %[[PART]][%i] : tile<
    // CHECK-NEXT: deposit async %[[V]] into %[[PART]][%i] : tile<
    deposit %v into %part[%i] : !operand -> !buffer
    deposit async %v into %part[%i] : !operand -> !buffer
    // CHECK-NEXT: release %[[RING]]{{$}}
    release %ring
  }
  // CHECK: %[[B:.*]] = part
  %b = part %ring at 0 : !buffer
  // CHECK: %[[ACC:.*]] = load %y
  %acc = load %y[%i, %i] : !sums
  // CHECK-NEXT: %[[STARTED:.*]]:2 = start_dot %[[B]], (%[[B]], %[[B]]), (%[[ACC]], %[[ACC]])
  %started:2 = start_dot %b, (%b, %b), (%acc, %acc)
      : (!buffer, !buffer, !buffer, !sums, !sums) -> (!sums, !sums)
  // CHECK-NEXT: %[[GROUP:.*]] = commit_dots
  %group = commit_dots
  // CHECK-NEXT: await_dots() reading() sparing(%[[GROUP]])
  await_dots() reading() sparing(%group) : () () -> ()
  // CHECK-NEXT: acquire %[[RING]] held
  // CHECK-NEXT: part %[[RING]] previous at 0
  // CHECK-NEXT: release %[[RING]] previous
  acquire %ring held
  %last = part %ring previous at 0 : !buffer
  release %ring previous
  // CHECK-NEXT: %[[DONE:.*]] = await_dots(%[[STARTED]]#1) reading(%[[B]])
  %done = await_dots(%started#1) reading(%b) sparing() : (!sums) (!buffer) -> (!sums)
  // CHECK-NEXT: bulk_store %[[DONE]], %y[%i, %i] along [0, 1] {offset = 0 : i32, panels = 2 : i32}
  bulk_store %done, %y[%i, %i] along [0, 1] {offset = 0 : i32, panels = 2 : i32}
      : !sums -> view<M x N x f32>
  // CHECK-NEXT: bulk_store adds %[[DONE]]
  bulk_store adds %done, %y[%i, %i] along [0, 1] : !sums -> view<M x N x f32>
  // CHECK-NEXT: take_turn
  // CHECK-NEXT: pass_turn
  take_turn
  pass_turn
}
