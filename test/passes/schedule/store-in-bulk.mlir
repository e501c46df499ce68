// DEFINE: %{run} = --tile-inline --tile-specialize=set=warps=4
// DEFINE: %{rest} = %{to-layouts} --tile-store-in-bulk
// RUN: %{round-trip} %s %{run},N=8..4096/8 %{rest} | FileCheck %s --implicit-check-not=bulk_store
// RUN: tw-opt %s %{run},N=8..4096/8,arch=sm_80 %{rest} | FileCheck %s --check-prefix=PLAIN
// RUN: tw-opt %s %{run},N=8..4096/8,c=misaligned %{rest} | FileCheck %s --check-prefix=PLAIN
// RUN: tw-opt %s %{run},N=8..4096 %{rest} | FileCheck %s --check-prefix=PLAIN

// PLAIN-NOT: bulk_store

tile.func @square(%a: view<M x N x f16>) -> tile<64 x 64 x f32> {
  %x = load %a[0, 0] : tile<64 x 64 x f16>
  yield dot(%x, %x)
}

// CHECK-LABEL: @epilogue
tile.op @epilogue(%a: view<M x N x f16>) -> (%c: view<M x N x f16>) grid(M) {
  // CHECK: %[[NARROW:.*]] = cast
  // CHECK: bulk_store %[[NARROW]], %c[%{{.*}}] along [0, 1]
  store max(@square(%a), 0.0), %c[64 * program_id(0), 0]
}

// CHECK-LABEL: @apart
tile.op @apart(%a: view<M x N x f16>) -> (%c: view<M x N x f32>) grid(1) {
  // CHECK-COUNT-2: bulk_store
  store @square(%a), %c[0, 0]
  store @square(%a), %c[64, 0]
}

// CHECK-LABEL: @overlapping
tile.op @overlapping(%a: view<M x N x f16>) -> (%c: view<M x N x f32>) grid(1) {
  store @square(%a), %c[0, 0]
  store @square(%a), %c[8, 0]
}

// CHECK-LABEL: @may_be_negative
tile.op @may_be_negative(%a: view<M x N x f16>, %m: i64) -> (%c: view<M x N x f32>) grid(1) {
  store @square(%a), %c[%m, 0]
}

// CHECK-LABEL: @masked
tile.op @masked(%a: view<M x N x f16>, %flag: i1) -> (%c: view<M x N x f32>) grid(1) {
  store @square(%a), %c[0, 0] where %flag
}

// CHECK-LABEL: @transposed
tile.op @transposed(%a: view<M x N x f16>) -> (%c: view<M x N x f32>) grid(1) {
  store @square(%a), %c[0, 0] along [1, 0]
}

// CHECK-LABEL: @in_a_loop
tile.op @in_a_loop(%a: view<M x N x f16>) -> (%c: view<M x N x f32>) grid(1) {
  for %m = 0 to M step 64 {
    store @square(%a), %c[%m, 0]
  }
}
