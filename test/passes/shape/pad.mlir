// RUN: %{round-trip} %s --tile-specialize=set=D=65..100 --tile-simplify --tile-pad | FileCheck %s

// The view's end already keeps the padding out, and zeros do not change a sum.
// CHECK-LABEL: @whole_row
tile.op @whole_row(%x: view<D x f32>) -> (%y: view<D x f32>) grid(1) {
  // CHECK-NOT: iota
  // CHECK: %[[V:.*]] = load %x[%{{.*}}] pad %{{[0-9]+}} : tile<128 x f32>
  // CHECK-NEXT: reduce add %[[V]]
  // CHECK-NOT: where
  %v = load %x[0] : tile<D x f32>
  %sum = reduce add %v along 0
  store %v / %sum, %y[0]
}

// CHECK-LABEL: @part_of_a_row
tile.op @part_of_a_row(%x: view<N x f32>) -> (%y: view<N x f32>) grid(1) {
  // CHECK:      %[[K:.*]] = iota along 0 : tile<4 x i64>
  // CHECK-NEXT: %[[THREE:.*]] = constant 3
  // CHECK-NEXT: %[[END:.*]] = broadcast %[[THREE]]
  // CHECK-NEXT: %[[INSIDE:.*]] = lt %[[K]], %[[END]]
  // CHECK-NEXT: load %x{{.*}} where %[[INSIDE]] : tile<4 x f32>
  // CHECK:      store {{.*}} where
  %v = load %x[0] : tile<3 x f32>
  store %v, %y[0]
}

// CHECK-LABEL: @padding_becomes_the_identity
tile.op @padding_becomes_the_identity(%x: view<D x f32>) -> (%y: view<D x f32>) grid(1) {
  // CHECK: %[[LOWEST:.*]] = constant -inf
  // CHECK: %[[WIDE:.*]] = broadcast %[[LOWEST]]
  // CHECK: %[[KEPT:.*]] = select %{{.*}}, %{{.*}}, %[[WIDE]]
  // CHECK: reduce max %[[KEPT]]
  // CHECK: %[[TERMS:.*]] = select
  // CHECK: scan add %[[TERMS]] along 0 reverse
  %v = load %x[0] : tile<D x f32>
  %top = reduce max %v along 0
  %rest = scan add exp(%v - %top) along 0 reverse
  store %rest, %y[0]
}

// CHECK-LABEL: @padding_passes_checks
tile.op @padding_passes_checks(%x: view<D x i32>) grid(1) {
  // CHECK: %[[OK:.*]] = {{or|select}}
  // CHECK-NEXT: check %[[OK]]
  // CHECK: print {{.*}} where
  %v = load %x[0] : tile<D x i32>
  check gt(%v, 0), "not positive"
  print "", %v
}

// CHECK-LABEL: @reshape_that_keeps_padding_last
tile.op @reshape_that_keeps_padding_last(%x: view<12 x f32>) -> (%y: view<3 x 4 x f32>) grid(1) {
  // CHECK: reshape {{.*}} : tile<4 x 4 x f32>
  %v = load %x[0] : tile<12 x f32>
  %w = reshape %v : tile<3 x 4 x f32>
  store %w, %y[0, 0]
}

// CHECK-LABEL: @reshape_that_moves_elements
tile.op @reshape_that_moves_elements(%x: view<12 x f32>) -> (%y: view<4 x 3 x f32>) grid(1) {
  // CHECK-NOT: = reshape
  // CHECK: = take
  %v = load %x[0] : tile<12 x f32>
  %w = reshape %v : tile<4 x 3 x f32>
  store %w, %y[0, 0]
}

// Zero times infinity is not zero, so both sides of K must be zero.
// CHECK-LABEL: @dot
tile.op @dot(%x: view<D x D x f16>) -> (%y: view<D x D x f32>) grid(1) {
  // CHECK: %[[V:.*]] = load
  // CHECK: %[[E:.*]] = exp
  // CHECK: %[[LEFT:.*]] = select %{{.*}}, %[[E]],
  // CHECK-NEXT: %[[SQUARE:.*]] = dot %[[LEFT]], %[[V]],
  // CHECK: %[[RIGHT:.*]] = select %{{.*}}, %[[E]],
  // CHECK-NEXT: dot %[[V]], %[[RIGHT]], %[[SQUARE]]
  %v = load %x[0, 0] : tile<D x D x f16>
  %e = exp %v
  store dot(%v, %e, dot(%e, %v)), %y[0, 0]
}

// CHECK-LABEL: @dot_of_whole_depth
tile.op @dot_of_whole_depth(%x: view<D x D x f16>) -> (%y: view<D x D x f32>) grid(1) {
  // CHECK-NOT: select
  // CHECK: = dot
  %a = load %x[0, 0] : tile<D x 16 x f16>
  %b = load %x[0, 0] : tile<16 x D x f16>
  store dot(exp(%a), exp(%b)), %y[0, 0]
}
