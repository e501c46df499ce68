// RUN: %{round-trip} %s --tile-specialize=set=warps=4 %{to-layouts} --tile-expand-scans \
// RUN:   | FileCheck %s

// Each warp has whole rows, so lowering needs no help.
// CHECK-LABEL: @short_rows
// CHECK-NOT: convert
// CHECK: scan add
// CHECK-NOT: scan
tile.op @short_rows(%x: view<16 x 8 x f32>) -> (%y: view<16 x 8 x f32>) grid(1) {
  %v = load %x[0, 0] : tile<16 x 8 x f32>
  %s = scan add %v along 1
  store %s, %y[0, 0]
}

// Only the totals of the four warps' runs change hands.
// CHECK-LABEL: @long_row
// CHECK: reduce add {{.*}}ordered{{.*}} : tile<4 x 1 x 1 x f32
// CHECK: convert {{.*}} : tile<1 x 4 x 1 x f32
// CHECK: scan add {{.*}}exclusive
// CHECK: scan add
// CHECK: broadcast
// CHECK: add
tile.op @long_row(%x: view<128 x f32>) -> (%y: view<128 x f32>) grid(1) {
  %v = load %x[0] : tile<128 x f32>
  %s = scan add %v along 0
  store %s, %y[0]
}
