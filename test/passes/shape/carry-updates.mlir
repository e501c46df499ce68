// RUN: %{round-trip} %s --tile-specialize --tile-simplify --tile-carry-updates | FileCheck %s

// CHECK-LABEL: @total
// CHECK: %[[FIRST:.*]] = load %y
// CHECK: %[[SUM:.*]] = scf.for {{.*}} = %[[FIRST]])
// CHECK-NOT: %y
// CHECK: scf.if
// CHECK-NEXT: store %[[SUM]], %y
tile.op @total(%x: view<N x 64 x f32>, %y: inout view<64 x f32>) grid(1) {
  for %i = 0 to N {
    store load %y[0] : tile<64 x f32> + load %x[%i, 0] : tile<64 x f32>, %y[0]
  }
}

// The loop reads the sum so far.
// CHECK-LABEL: @watched
// CHECK-NOT: iter_args
tile.op @watched(%x: view<N x 64 x f32>, %y: inout view<64 x f32>) grid(1) {
  for %i = 0 to N {
    store load %y[0] : tile<64 x f32> + load %x[%i, 0] : tile<64 x f32> * load %y[3] : f32, %y[0]
  }
}
