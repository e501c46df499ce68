// RUN: %{round-trip} %s --tile-specialize=set=D=1024,warps=4,cluster=1 %{to-layouts} \
// RUN:   --mlir-print-local-scope | FileCheck %s --implicit-check-not="= convert"

// Each thread holds vectors of 16 bytes, and neighbouring lanes adjacent ones.
// CHECK-LABEL: @coalesced
tile.op @coalesced(%x: view<D x f32>) -> (%y: view<D x f32>) grid(1) {
  // CHECK: load {{.*}}<registers = [1, 2, {{[0-9]+}}], lanes = [4, 8, 16, 32, 64], warps = [{{[0-9]+}}, {{[0-9]+}}], blocks = []>
  %v = load %x[0] : tile<D x f32>
  store exp(%v), %y[0]
}

// CHECK-LABEL: @narrow_rows_share_a_warp
tile.op @narrow_rows_share_a_warp(%x: view<B x 16 x f32>) -> (%y: view<B x 16 x f32>) grid(1) {
  // CHECK: load {{.*}}<registers = [1, 2], lanes = [4, 8, 16, 32, 64], warps = [128, 256]
  // The lanes that shared a row each have its sum.
  // CHECK: reduce {{.*}}<registers = [], lanes = [0, 0, 1, 2, 4], warps = [8, 16]
  %v = load %x[0, 0] : tile<32 x 16 x f32>
  %sum = reduce add %v along 1
  store %v / %sum, %y[0, 0]
}

// CHECK-LABEL: @transpose
tile.op @transpose(%x: view<D x D x f32>) -> (%y: view<D x D x f32>) grid(1) {
  // CHECK: = convert
  %v = load %x[0, 0] : tile<64 x 64 x f32>
  %t = permute %v [1, 0]
  store %t, %y[0, 0]
}

// CHECK-LABEL: @pairs_stay_in_a_thread
tile.op @pairs_stay_in_a_thread(%x: view<D x f32>) -> (%y: view<D x f32>) grid(1) {
  %v = load %x[0] : tile<D x f32>
  %pairs = reshape %v : tile<D / 2 x 2 x f32>
  %a, %b = split %pairs
  %swapped = join %b, %a
  %w = reshape %swapped : tile<D x f32>
  store %w, %y[0]
}

// CHECK-LABEL: @coordinates_are_made_again
tile.op @coordinates_are_made_again() -> (%y: view<D x D x i64>, %z: view<D x D x i64>) grid(1) {
  // CHECK-COUNT-2: iota
  %k = iota : tile<64 x 64 x i64>
  store %k, %y[0, 0]
  store %k, %z[0, 0] along [1, 0]
}

// CHECK-LABEL: @loop
tile.op @loop(%x: view<B x D x f16>) -> (%y: view<D x f16>) grid(1) {
  // CHECK: scf.for {{.*}} -> (!tile.tile<1024 x f32, #tile.layout<registers = [1, 2, 4],
  %total = for %row = 0 to B iter(%sum = 0.0 : tile<D x f32>) {
    %v = load %x[%row, 0] : tile<D x f32>
    yield %sum + %v
  }
  store %total, %y[0]
}
