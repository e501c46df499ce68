// RUN: %{round-trip} %s --tile-specialize --tile-encode-sorts | FileCheck %s

// CHECK-LABEL: @elements_only
// CHECK: sort_keys %{{[^,]*}} along 0 : ({{.*}}<64 x i32>)
tile.op @elements_only(%x: view<64 x f32>) -> (%y: view<64 x f32>) grid(1) {
  store sort(load %x[0] : tile<64 x f32>), %y[0]
}

// CHECK-LABEL: @with_positions
// CHECK: sort_keys %{{[^,]*}} along 0 {positions = array<i64: 1, 16>} : ({{.*}}<64 x i32>)
// CHECK: sort_keys %{{[^,]*}} along 0 {positions = array<i64: 1, 32>} : ({{.*}}<64 x i64>)
// CHECK: sort_keys %{{.*}}, %{{.*}} along 0 : ({{.*}}<64 x i64>, {{.*}}<64 x i32>)
tile.op @with_positions(%x: view<64 x f32>) -> (%y: view<3 x 64 x i64>) grid(1) {
  store argsort(load %x[0] : tile<64 x f16>), %y[0, 0]
  store argsort(load %x[0] : tile<64 x f32>), %y[1, 0]
  store argsort(load %x[0] : tile<64 x f64>), %y[2, 0]
}
