// RUN: %{round-trip} %s --tile-specialize=set=D=2097153..4194304 --tile-simplify --tile-roll \
// RUN:   | FileCheck %s --implicit-check-not="tile<D"
// RUN: tw-opt %s --tile-specialize=set=D=1..1024 --tile-simplify --tile-roll \
// RUN:   | FileCheck %s --check-prefix=NARROW
// NARROW-NOT: scf.for

// One loop for the maximum and the sum, which is rescaled, and one for the store.
// CHECK-LABEL: @softmax
tile.op @softmax(%x: view<D x f32>) -> (%y: view<D x f32>) grid(1) {
  // CHECK:      %[[PARTS:.*]]:3 = scf.for %[[AT:[^ ]*]] =
  // CHECK:        tile.load %x{{.*}} : tile<[[CHUNK:[0-9]+]] x f32>
  // The last chunk's tail is not part of the row.
  // CHECK:        tile.select
  // CHECK:        tile.exp
  // CHECK-DAG:  reduce max %[[PARTS]]#0
  // CHECK-DAG:  reduce %[[PARTS]]#1, %[[PARTS]]#2
  // CHECK:      scf.for
  // CHECK:        tile.load %x
  // CHECK:        tile.store
  // CHECK-NOT:  scf.for
  %v = load %x[0] pad -inf : tile<D x f32>
  %top = reduce max %v along 0
  %e = exp(%v - %top)
  %sum = reduce add %e along 0
  store %e / %sum, %y[0]
}

// Independent results share a loop and its load, and an iota counts on.
// CHECK-LABEL: @one_pass
tile.op @one_pass(%x: view<D x i64>) -> (%y: view<D x i64>, %z: view<1 x i64>) grid(1) {
  // CHECK:      scf.for %[[AT:[^ ]*]] =
  // CHECK:        tile.load %x
  // CHECK:        %[[K:.*]] = tile.iota
  // CHECK-NEXT:   %[[START:.*]] = tile.broadcast %[[AT]]
  // CHECK-NEXT:   tile.add %[[K]], %[[START]]
  // CHECK-NOT:    load
  // CHECK:        tile.store
  // CHECK-NOT:  scf.for
  %v = load %x[0] : tile<D x i64>
  %k = iota : tile<D x i64>
  %sum = reduce add %v along 0
  store %v + %k, %y[0]
  store %sum, %z[0]
}
