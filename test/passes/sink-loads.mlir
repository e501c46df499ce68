// RUN: %{round-trip} %s --tile-specialize=set=same=reused --tile-sink-loads | FileCheck %s

// CHECK-LABEL: @weights
tile.op @weights(%x: view<B x N x f32>, %w: view<N x f16>) grid(B) {
  // CHECK-NOT: load %w
  // CHECK: reduce
  // CHECK: load %w
  // CHECK: cast
  %half  = load %w[0] : tile<8192 x f16>
  %scale = let 1.0 + cast(%half to f32)
  %v     = load %x[program_id(0), 0] : tile<8192 x f32>
  %sum   = reduce add %v
  print "", %v / %sum * %scale
}

// CHECK-LABEL: @own_or_small
tile.op @own_or_small(%x: view<B x N x f32>, %w: view<N x f32>) grid(B) {
  // CHECK-COUNT-3: load
  // CHECK: reduce
  %own   = load %x[program_id(0) + 1, 0] : tile<8192 x f32>
  %small = load %w[0] : tile<128 x f32>
  %v     = load %x[program_id(0), 0] : tile<8192 x f32>
  %sum   = reduce add %v
  print "", %own / %sum
  print "", %small / %sum
}

// CHECK-LABEL: @overwritten
tile.op @overwritten(%w: view<N x f32>) -> (%same: view<N x f32> reuses %w) grid(1) {
  // CHECK: load %w
  // CHECK: store
  %old = load %w[0] : tile<8192 x f32>
  store 1.0, %same[5]
  print "", %old
}
