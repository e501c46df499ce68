// RUN: tw-opt %s --tile-specialize=set=N=3000000,remarks=on --tile-simplify --tile-roll 2>%t \
// RUN:   | FileCheck %s
// RUN: FileCheck %s --check-prefix=SAID < %t

// SAID: remark: is computed in the same round as its mean
// SAID-NOT: same round

// CHECK-LABEL: @variance
tile.op @variance(%x: view<N x f32>) -> (%y: view<f32>) grid(1) {
  // CHECK: load %x
  // CHECK-NOT: load %x
  %v = load %x[0] : tile<N x f32>
  %d = %v - reduce add(%v) / N
  store reduce add(%d * %d) / N, %y[]
}

// The centre is no mean of the same elements.
// CHECK-LABEL: @from_the_largest
tile.op @from_the_largest(%x: view<N x f32>) -> (%y: view<f32>) grid(1) {
  // CHECK-COUNT-2: load %x
  %v = load %x[0] : tile<N x f32>
  %d = %v - reduce max(%v)
  store reduce add(%d * %d), %y[]
}
