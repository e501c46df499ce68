// DEFINE: %{run} = --tile-simplify --tile-pad --tile-prepare-dots --tile-simplify \
// DEFINE:   --tile-choose-geometry --tile-stream-loads --tile-use-warpgroups
// RUN: %{round-trip} %s --tile-specialize=set=N=64..4096/64,cluster=1 %{run} | FileCheck %s

// The indices are loaded once, before the loop.
// CHECK-LABEL: @gathered
// CHECK:      producer warps {{[0-9]}} {
// CHECK:        gather %ids
// CHECK:        for %
// CHECK:          acquire
// CHECK:          %[[ROWS:.*]] = tile.gather %x
// CHECK:          deposit async %[[ROWS]]
// CHECK:          bulk_load %w
// CHECK-NOT:  fetch
// CHECK:      start_dot
tile.op @gathered(%x: view<M x N x f16>, %w: view<N x 64 x f16>, %ids: view<64 x i32>)
    -> (%y: view<64 x 64 x f32>) grid(1) {
  %id  = load %ids[0] : tile<64 x 1 x i64>
  %sum = for %k = 0 to N step 64 iter(%acc = 0.0 : tile<64 x 64 x f32>) {
    yield dot(gather %x[%id, %k:] : tile<64 x 64 x f16>, load %w[%k, 0] : tile<64 x 64 x f16>, %acc)
  }
  store %sum, %y[0, 0]
}

// CHECK-LABEL: @reshaped
// CHECK:     bulk_load %x{{.*}} {shape = array<i64: 4, 16, 64>}
// CHECK-NOT: fetch
// CHECK:     start_dot
tile.op @reshaped(%x: view<M x N x 64 x f16>, %w: view<64 x 64 x f16>)
    -> (%y: view<64 x 64 x f32>) grid(1) {
  %patch = load %x[0, 0, 0] : tile<4 x 16 x 64 x f16>
  store dot(reshape %patch : tile<64 x 64 x f16>, load %w[0, 0] : tile<64 x 64 x f16>), %y[0, 0]
}

// CHECK-LABEL: @both_ways
// CHECK:     bulk_load %k
// CHECK-NOT: bulk_load %k
// CHECK-NOT: fetch
// CHECK-COUNT-2: start_dot
tile.op @both_ways(%q: view<64 x 64 x f16>, %k: view<N x 64 x f16>)
    -> (%y: view<64 x 64 x f32>) grid(1) {
  %ks = load %k[0, 0] : tile<64 x 64 x f16>
  %s  = dot(load %q[0, 0] : tile<64 x 64 x f16>, permute %ks [1, 0])
  store dot(cast(%s to f16), %ks), %y[0, 0]
}

// The unpacked weights become the left operand, which wgmma takes from registers.
// CHECK-LABEL: @unpacked
// CHECK: bulk_load %x
// CHECK: bulk_load %w
// CHECK: bulk_load %scales{{.*}} {shape = array<i64: 64>}
// CHECK: start_dot {{.*}} : (!tile.tile<64 x 64 x f16>, !tile.buffer<64 x 16 x f16
tile.op @unpacked(%x: view<16 x N x f16>, %w: view<M x 64 x i32>, %scales: view<M x 64 x f16>)
    -> (%y: view<16 x 64 x f32>) grid(1) {
  %sum = for %k = 0 to N step 64 iter(%acc = 0.0 : tile<16 x 64 x f32>) {
    %a = load %x[0, %k] : tile<16 x 64 x f16>
    %q = unpack(load %w[%k / 8, 0] : tile<8 x 64 x i32>, 4 along 0)
    yield dot(%a, cast(%q to f16) * load %scales[%k / 64, 0] : tile<64 x f16>, %acc)
  }
  store %sum, %y[0, 0]
}
