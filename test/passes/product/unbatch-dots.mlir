// RUN: %{round-trip} %s --tile-specialize --tile-simplify --tile-pad --tile-unbatch-dots \
// RUN:   --tile-simplify | FileCheck %s --implicit-check-not="dot %"

// CHECK-LABEL: @more_rows
tile.op @more_rows(%x: view<B x M x N x f16>) -> (%y: view<B x M x N x f32>) grid(1) {
  // CHECK: %[[A:.*]] = reshape {{.*}} : tile<64 x 16 x f16>
  // CHECK: dot %[[A]]
  %a = load %x[0, 0, 0] : tile<4 x 16 x 16 x f16>
  store dot(%a, load %x[0, 0, 0] : tile<16 x 16 x f16>), %y[0, 0, 0]
}

// CHECK-LABEL: @small
tile.op @small(%x: view<B x M x N x f16>) -> (%y: view<B x M x N x f32>) grid(1) {
  // CHECK: mul {{.*}} : tile<8 x 4 x 4 x 4 x f32>
  // CHECK: reduce
  %a = load %x[0, 0, 0] : tile<8 x 4 x 4 x f16>
  store dot(%a, %a), %y[0, 0, 0]
}

// CHECK-LABEL: @one_for_each
tile.op @one_for_each(%x: view<B x M x N x f16>) -> (%y: view<B x M x N x f32>) grid(1) {
  // CHECK: scf.for {{.*}} -> (!tile.tile<16 x 16 x f32>, !tile.tile<16 x 16 x f32>)
  // CHECK-COUNT-2: tile.load {{.*}} : tile<16 x 16 x f16>
  // CHECK-COUNT-2: dot %
  // CHECK: join
  %sum = for %k = 0 to N step 16 iter(%acc = 0.0 : tile<2 x 16 x 16 x f32>) {
    %a = load %x[0, 0, %k] : tile<2 x 16 x 16 x f16>
    yield dot(%a, %a, %acc)
  }
  store %sum, %y[0, 0, 0]
}
