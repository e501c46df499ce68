// RUN: %{round-trip} %s --tile-specialize=set=warps=1 %{to-layouts} --tile-expand-scans \
// RUN:   | FileCheck %s --implicit-check-not="= scan" --implicit-check-not="= exchange"

// CHECK-LABEL: @inner_axis
tile.op @inner_axis(%x: view<4 x 8 x f32>) -> (%y: view<4 x 8 x f32>) grid(1) {
  // What comes earlier is the combiner's first operand.
  // CHECK: %[[V:.*]] = load
  // CHECK: %[[OTHER:.*]] = exchange %[[V]] flip 1 :
  // CHECK-NEXT: add %[[OTHER]], %[[V]]
  // CHECK: = exchange {{.*}} flip 2 :
  // CHECK: = exchange {{.*}} flip 4 :
  %v = load %x[0, 0] : tile<4 x 8 x f32>
  %s = scan add %v along 1
  store %s, %y[0, 0]
}

// CHECK-LABEL: @outer_axis
tile.op @outer_axis(%x: view<4 x 8 x f32>) -> (%y: view<4 x 8 x f32>) grid(1) {
  // CHECK: = exchange {{.*}} flip 8 :
  // CHECK: = exchange {{.*}} flip 16 :
  %v = load %x[0, 0] : tile<4 x 8 x f32>
  %s = scan max %v along 0 reverse
  store %s, %y[0, 0]
}
