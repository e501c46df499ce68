// RUN: %{round-trip} %s --tile-specialize=set=D=4095 --tile-simplify --tile-pad --tile-align-rows \
// RUN:   | FileCheck %s
// RUN: tw-opt %s --tile-specialize=set=D=4096 --tile-simplify --tile-pad --tile-align-rows \
// RUN:   | FileCheck %s --check-prefix=ALIGNED
// ALIGNED-NOT: rotate

// CHECK-LABEL: @odd_rows
tile.op @odd_rows(%x: view<B x D x f16>) -> (%y: view<B x D x f16>) grid(B) {
  // CHECK: %[[BY:.*]] = misalignment %y[{{.*}}] width 8
  // CHECK: load %x[{{.*}}] rotate %[[BY]]
  // The column numbers turn with the row.
  // CHECK: %[[K:.*]] = iota
  // CHECK: %[[TURNED:.*]] = sub %[[K]]
  // CHECK: %[[COLUMN:.*]] = and %[[TURNED]]
  // CHECK: cast %[[COLUMN]] to f16
  // CHECK: store {{.*}} rotate %[[BY]]
  %row = program_id 0
  %v = load %x[%row, 0] : tile<D x f16>
  %k = iota : tile<D x i64>
  store %v + cast(%k to f16), %y[%row, 0]
}

// CHECK-LABEL: @a_scan_needs_the_order
tile.op @a_scan_needs_the_order(%x: view<B x D x f16>) -> (%y: view<B x D x f16>) grid(B) {
  // CHECK-NOT: rotate
  %row = program_id 0
  %v = load %x[%row, 0] : tile<D x f16>
  %sums = scan add %v along 0
  store %sums, %y[%row, 0]
}
