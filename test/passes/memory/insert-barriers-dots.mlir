// RUN: %{round-trip} %s --tile-specialize=set=N=8..4096/8,warps=4 %{to-dots} --tile-await-dots \
// RUN:   --tile-allocate-shared --tile-insert-barriers | FileCheck %s --implicit-check-not="barrier{{$}}"

// CHECK-LABEL: @a_ring_needs_none
tile.op @a_ring_needs_none(%a: view<M x N x f16>) -> (%c: view<M x N x f32>) grid(1) {
  %total = for %k = 0 to N step 64 iter(%sum = 0.0 : tile<64 x 64 x f32>) {
    %x = load %a[0, %k] : tile<64 x 64 x f16>
    yield dot(%x, %x, %sum)
  }
  store %total, %c[0, 0]
}

// The first barrier keeps a block's next program from the buffers of its last.
// CHECK-LABEL: @staged_operands
tile.op @staged_operands(%a: view<M x N x f16>) -> (%c: view<M x N x f32>) grid(1) {
  // CHECK:      barrier
  // CHECK-NEXT: stage
  // CHECK-NEXT: stage
  // CHECK-NEXT: barrier
  // CHECK-NEXT: start_dot
  // CHECK-NEXT: start_dot
  // CHECK-NEXT: commit_dots
  // CHECK-NEXT: await_dots
  %x = load %a[0, 0] : tile<64 x 16 x f16>
  %y = load %a[0, 0] pad 1.0 : tile<16 x 16 x f16>
  %z = load %a[0, 0] pad 2.0 : tile<16 x 16 x f16>
  store dot(%x, %z, dot(%x, %y)), %c[0, 0]
}

// CHECK-LABEL: @reduction_in_each_program
tile.op @reduction_in_each_program(%a: view<M x N x f16>) -> (%c: view<f32>) grid(1) {
  // CHECK:      barrier
  // CHECK-NEXT: stage
  // CHECK-NEXT: barrier
  // CHECK-NEXT: fetch
  %x   = load %a[0, 0] : tile<64 x 64 x f16>
  %sum = reduce add dot(%x, %x)
  store %sum, %c[]
}
