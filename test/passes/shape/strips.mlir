// RUN: %{round-trip} %s --tile-specialize=set=arch=sm_80 --tile-simplify --tile-roll | FileCheck %s
// RUN: tw-opt %s --tile-specialize=set=arch=sm_90a --tile-simplify --tile-roll \
// RUN:   | FileCheck %s --check-prefix=WGMMA
// WGMMA-NOT: 128 x 64

// Only the columns are halved, though the rows are as many.
// CHECK-LABEL: @square
tile.op @square(%x: view<M x K x f32>) -> (%y: view<M x M x f32>) grid(1) {
  // CHECK: for
  // CHECK: for
  // CHECK: load {{.*}} tile<128 x 32 x f32>
  // CHECK: load {{.*}} tile<32 x 64 x f32>
  // CHECK: store {{.*}}
  %sum = for %k = 0 to K step 32 iter(%acc = 0.0 : tile<128 x 128 x f32>) {
    yield dot(load %x[0, %k] : tile<128 x 32 x f32>,
              load %x[0, %k] along [1, 0] : tile<32 x 128 x f32>, %acc)
  }
  store %sum, %y[0, 0]
}

// CHECK-LABEL: @needs_whole_rows
tile.op @needs_whole_rows(%x: view<M x K x f16>) -> (%y: view<M x M x f32>) grid(1) {
  // CHECK: load {{.*}} tile<32 x 256 x f16>
  %sum = for %k = 0 to K step 32 iter(%acc = 0.0 : tile<128 x 256 x f32>) {
    yield dot(load %x[0, %k] : tile<128 x 32 x f16>,
              load %x[0, %k] along [1, 0] : tile<32 x 256 x f16>, %acc)
  }
  store %sum - reduce max(%sum along 1), %y[0, 0]
}
