// RUN: %{round-trip} %s --tile-specialize --tile-pad --tile-prefetch-loads | FileCheck %s

// CHECK-LABEL: @waits
// CHECK: load %x{{.*}}prefetch = array<i64: 0, 1>
// CHECK-NOT: prefetch
tile.op @waits(%x: view<B x 256 x f32>, %w: view<256 x f32>) -> (%y: view<B x f32>) grid(1) {
  for %row = 0 to B {
    %v = load %x[%row + 1, 0] : tile<256 x f32>
    %scale = load %w[0] : tile<256 x f32>
    %far = load %x[2 * %row, 0] : tile<256 x f32>
    store reduce add(%v * %scale + %far), %y[%row]
  }
}

// Nothing holds up the next trip's loads here.
// CHECK-LABEL: @streams
// CHECK-NOT: prefetch
tile.op @streams(%x: view<B x 256 x f32>) -> (%y: view<B x 256 x f32>) grid(1) {
  for %row = 0 to B {
    %v = load %x[%row, 0] : tile<256 x f32>
    store %v, %y[%row, 0]
  }
}
