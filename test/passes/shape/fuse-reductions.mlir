// RUN: %{round-trip} %s --tile-specialize --tile-fuse-reductions \
// RUN:   | FileCheck %s --implicit-check-not="= reduce"

// CHECK-LABEL: @independent
tile.op @independent(%x: view<N x f32>) grid(1) {
  // CHECK:      %[[R:.*]]:2 = reduce {{.*}} (%[[A:.*]], %[[B:.*]], %[[C:.*]], %[[D:.*]]) {
  // CHECK-NEXT:   %[[SUM:.*]] = add %[[A]], %[[C]]
  // CHECK-NEXT:   %[[TOP:.*]] = max %[[B]], %[[D]]
  // CHECK-NEXT:   yield %[[SUM]], %[[TOP]]
  // CHECK:      %[[ROOT:.*]] = sqrt %[[R]]#0
  // CHECK-NEXT: div %[[R]]#1, %[[ROOT]]
  %v = load %x[0] : tile<128 x f32>
  %sum = reduce add %v along 0
  %root = sqrt %sum
  %top = reduce max %v along 0
  print "", %top / %root
}

// CHECK-LABEL: @dependent
tile.op @dependent(%x: view<N x f32>) grid(1) {
  // CHECK: = reduce max
  // CHECK: = reduce add
  %v = load %x[0] : tile<128 x f32>
  %top = reduce max %v along 0
  %sum = reduce add exp(%v - %top) along 0
  print "", %sum
}

// CHECK-LABEL: @different_axes
tile.op @different_axes(%x: view<B x D x f32>) grid(1) {
  // CHECK: = reduce add {{.*}} along 0
  // CHECK: = reduce add {{.*}} along 1
  %v = load %x[0, 0] : tile<8 x 8 x f32>
  %columns = reduce add %v along 0
  %rows = reduce add %v along 1
  print "", %columns + %rows
}
