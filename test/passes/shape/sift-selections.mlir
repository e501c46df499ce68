// RUN: %{round-trip} %s --tile-specialize=set=N=4096 --tile-simplify --tile-encode-sorts \
// RUN:   --tile-sift-selections | FileCheck %s

// CHECK-LABEL: @long_row
// CHECK: gather %x{{.*}} : tile<cdiv(N, 16) x 16 x f32>
// CHECK: reduce
// CHECK: sort_keys
// CHECK: gather %x{{.*}} : tile<8 x 16 x f32>
// CHECK: sort_keys {{.*}}tile<128 x i32>
tile.op @long_row(%x: view<N x f32>) -> (%y: view<8 x f32>) grid(1) {
  store top_k(2.0 * load %x[0] : tile<N x f32>, 8), %y[0]
}

// CHECK-LABEL: @overwritten
// CHECK-NOT: gather
// CHECK: sort_keys {{.*}}tile<N x i32>
tile.op @overwritten(%x: inout view<N x f32>) grid(1) {
  store top_k(load %x[0] : tile<N x f32>, 8), %x[0]
}
