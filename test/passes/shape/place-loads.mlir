// RUN: %{round-trip} %s --tile-specialize=set=same=reused --tile-place-loads | FileCheck %s

// CHECK-LABEL: @independent
tile.op @independent(%a: view<N x f32>, %b: view<N x f32>) -> (%y: view<N x f32>) grid(1) {
  // CHECK: load %a
  // CHECK-NOT: exp
  // CHECK: load %b
  // CHECK: exp
  %u = load %a[0] : tile<128 x f32>
  store exp(%u), %y[0]
  %v = load %b[program_id(0) * 128] : tile<128 x f32>
  store %v, %y[128]
}

// CHECK-LABEL: @write_to_the_same_memory
tile.op @write_to_the_same_memory(%a: view<N x f32>)
    -> (%same: view<N x f32> reuses %a) grid(1) {
  // CHECK: load %a
  // CHECK: store
  // CHECK: load %a
  %u = load %a[0] : tile<128 x f32>
  store %u, %same[1]
  %v = load %a[2] : tile<128 x f32>
  print "", %v
}

// CHECK-LABEL: @address_from_a_load
tile.op @address_from_a_load(%a: view<N x i64>) grid(1) {
  // CHECK: load %a
  // CHECK-NEXT: abs
  // CHECK: load %a
  %i = load %a[0] : i64
  %j = abs %i
  %v = load %a[%j] : tile<128 x i64>
  print "", %v
}

// CHECK-LABEL: @reduction_between
tile.op @reduction_between(%a: view<N x f32>, %b: view<N x f32>) grid(1) {
  // CHECK: reduce
  // CHECK: load %b
  %u = load %a[0] : tile<128 x f32>
  %sum = reduce add %u
  %v = load %b[0] : tile<128 x f32>
  print "", %v + %sum
}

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
