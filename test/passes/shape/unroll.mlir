// RUN: %{round-trip} %s --tile-specialize=set=K=3 --tile-simplify --tile-unroll | FileCheck %s

// CHECK-LABEL: @taps
// CHECK-NOT: scf.for
// CHECK-COUNT-3: load
// CHECK-NOT: load
tile.op @taps(%x: view<N x f32>, %k: i64 as K) -> (%y: view<N x f32>) grid(1) {
  %sum = for %i = 0 to K iter(%acc = 0.0 : tile<256 x f32>) {
    yield %acc + load %x[%i] : tile<256 x f32>
  }
  store %sum, %y[0]
}

// Too many trips, too many elements, and an end that is not known.
// CHECK-LABEL: @stays
// CHECK-COUNT-3: scf.for
tile.op @stays(%x: view<N x f32>) -> (%y: view<N x f32>) grid(1) {
  for %i = 0 to 9 { store load %x[%i] : f32, %y[%i] }
  for %i = 0 to 4 { store load %x[%i] : tile<16384 x f32>, %y[%i] }
  for %i = 0 to N { store load %x[%i] : f32, %y[%i] }
}
