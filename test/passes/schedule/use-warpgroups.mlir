// DEFINE: %{run} = --tile-simplify --tile-pad --tile-choose-geometry --tile-stream-loads --tile-use-warpgroups
// DEFINE: %{given} = --tile-specialize=set=N=8..4096/8
// RUN: %{round-trip} %s %{given},warps=4 %{run} | FileCheck %s
// RUN: tw-opt %s %{given},warps=2 %{run} | FileCheck %s --check-prefix=WARPS
// RUN: tw-opt %s %{given},warps=4,arch=sm_90 %{run} | FileCheck %s --check-prefix=WARPS

// WARPS-NOT: start_dot

// CHECK-LABEL: @in_place
tile.op @in_place(%a: view<M x N x f16>) -> (%c: view<M x N x f32>) grid(1) {
  // CHECK-NOT: fetch
  // CHECK: start_dot {{.*}} : (!tile.buffer<64 x 32 x f16, {{.*}}>, !tile.buffer<32 x 16 x f16
  %x = load %a[0, 0] : tile<64 x 32 x f16>
  %y = load %a[0, 0] : tile<32 x 16 x f16>
  store dot(%x, %y), %c[0, 0]
}

// CHECK-LABEL: @computed_operand
tile.op @computed_operand(%a: view<M x N x f16>) -> (%c: view<M x N x f32>) grid(1) {
  // CHECK: %[[X:.*]] = abs
  // CHECK: start_dot %[[X]], {{.*}} : (!tile.tile<64 x 32 x f16>, !tile.buffer<
  %x = load %a[0, 0] : tile<64 x 32 x f16>
  %y = load %a[0, 0] : tile<32 x 16 x f16>
  store dot(abs(%x), %y), %c[0, 0]
}

// CHECK-LABEL: @tf32_must_run_along_k
tile.op @tf32_must_run_along_k(%a: view<M x N x f32>) -> (%c: view<M x N x f32>) grid(1) {
  // CHECK: start_dot {{.*}} : (!tile.buffer<64 x 32 x f32, {{.*}}>, !tile.tile<32 x 16 x f32>,
  %x = load %a[0, 0] : tile<64 x 32 x f32>
  %y = load %a[0, 0] : tile<32 x 16 x f32>
  %z = dot tf32 %x, %y
  store %z, %c[0, 0]
}

// CHECK-LABEL: @merged
tile.op @merged(%a: view<M x N x f16>) -> (%c: view<M x N x f32>) grid(1) {
  // CHECK: %[[BOTH:.*]]:2 = start_dot
  // CHECK-NOT: start_dot
  // CHECK: mul %[[BOTH]]#0, %[[BOTH]]#1
  %x = load %a[0, 0] : tile<64 x 32 x f16>
  %y = load %a[0, 64] along [1, 0] : tile<32 x 16 x f16>
  %z = load %a[0, 96] along [1, 0] : tile<32 x 16 x f16>
  store dot(%x, %y) * dot(%x, %z), %c[0, 0]
}

// CHECK-LABEL: @second_needs_the_first
tile.op @second_needs_the_first(%a: view<M x N x f16>) -> (%c: view<M x N x f32>) grid(1) {
  // CHECK: %[[FIRST:[0-9]+]] = start_dot
  // CHECK: start_dot %{{.*}}, (%{{.*}}), (%[[FIRST]])
  %x = load %a[0, 0] : tile<64 x 32 x f16>
  %y = load %a[0, 64] along [1, 0] : tile<32 x 16 x f16>
  %z = load %a[0, 96] along [1, 0] : tile<32 x 16 x f16>
  store dot(%x, %z, dot(%x, %y)), %c[0, 0]
}

// CHECK-LABEL: @few_rows_and_f64
tile.op @few_rows_and_f64(%a: view<M x N x f16>) -> (%c: view<M x N x f32>) grid(1) {
  // CHECK-COUNT-2: = dot
  %x = load %a[0, 0] : tile<32 x 32 x f16>
  store dot(%x, %x), %c[0, 0]
  %y = load %a[0, 0] : tile<64 x 4 x f64>
  %z = load %a[0, 0] : tile<4 x 16 x f64>
  store dot(%y, %z), %c[32, 0]
}
