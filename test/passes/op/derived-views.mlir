// Only tile-inline folds a kernel's derived views into its accesses.

// RUN: tw-opt %s --tile-add-alternatives --verify-diagnostics
// RUN: tw-opt %s --tile-specialize --verify-diagnostics

// expected-error @+1 {{this pass must run after tile-inline}}
tile.op @f(%x: view<2 x 4 x f32>) -> (%y: view<4 x 2 x f32>) grid(1) {
  %turned = permute %x [1, 0] : view<4 x 2 x f32>
  %v = load %turned[0, 0] : tile<4 x 2 x f32>
  store %v, %y[0, 0]
}
