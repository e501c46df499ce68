// A pass that is run too early says which one it needs.

// RUN: not tw-opt %s --tile-add-alternatives 2>&1 | FileCheck %s -DPASS=inline
// RUN: not tw-opt %s --tile-specialize 2>&1 | FileCheck %s -DPASS=inline
// RUN: not tw-opt %s --tile-inline --tile-pad 2>&1 | FileCheck %s -DPASS=specialize
// DEFINE: %{opt} = not tw-opt %s --tile-inline --tile-specialize
// RUN: %{opt} --tile-vectorize 2>&1 | FileCheck %s -DPASS=pad
// RUN: %{opt} --tile-pad --tile-assign-layouts 2>&1 | FileCheck %s -DPASS=choose-geometry
// RUN: %{opt} --tile-pad --tile-choose-geometry --tile-stage-shared 2>&1 \
// RUN:   | FileCheck %s -DPASS=assign-layouts
// CHECK: error: this pass must run after tile-[[PASS]]

tile.func @one() -> f32 {
  yield 1.0
}

tile.op @f() -> (%y: view<3 x f32>) grid(1) {
  %v = let @one() : tile<3 x f32>
  store %v, %y[0]
}
