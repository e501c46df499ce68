// RUN: %{round-trip} %s --tile-specialize=set=warps=1 --tile-encode-sorts %{to-layouts} \
// RUN:   --tile-expand-sorts | FileCheck %s --implicit-check-not=sort_keys

// 1 + 2 + 3 steps.
// CHECK-LABEL: @eight
// CHECK-COUNT-6: = take
// CHECK-NOT: = take
tile.op @eight(%x: view<8 x i32>) -> (%y: view<8 x i32>) grid(1) {
  store sort(load %x[0] : tile<8 x i32>), %y[0]
}

// A thread has four keys, and its first two merges each drop half of them.
// CHECK-LABEL: @two_of_many
// CHECK: split {{.*}} : tile<64 x i32
// CHECK: split {{.*}} : tile<32 x i32
// CHECK-NOT: split
tile.op @two_of_many(%x: view<128 x i32>) -> (%y: view<2 x i32>) grid(1) {
  store top_k(load %x[0] : tile<128 x i32>, 2), %y[0]
}
