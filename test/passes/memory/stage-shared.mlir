// RUN: %{round-trip} %s --tile-specialize=set=D=1024,warps=4,cluster=1 %{to-layouts} \
// RUN:   --tile-expand-scans --tile-stage-shared | FileCheck %s --implicit-check-not="= stage"

// CHECK-LABEL: @transpose
tile.op @transpose(%x: view<D x D x f32>) -> (%y: view<D x D x f32>) grid(1) {
  // CHECK: %[[BUFFER:.*]] = stage {{.*}} -> buffer<64 x 64 x f32
  // CHECK-NEXT: fetch %[[BUFFER]] :
  %v = load %x[0, 0] : tile<64 x 64 x f32>
  %t = permute %v [1, 0]
  store %t, %y[0, 0]
}

// CHECK-LABEL: @take
tile.op @take(%x: view<D x f32>, %order: view<D x i64>) -> (%y: view<D x f32>) grid(1) {
  // CHECK: %[[BUFFER:.*]] = stage {{.*}} -> buffer<1024 x f32
  // CHECK-NEXT: fetch %[[BUFFER]][%
  %v = load %x[0] : tile<D x f32>
  %i = load %order[0] : tile<D x i64>
  %picked = take %v[%i]
  store %picked, %y[0]
}

// Only the warps' totals go through memory.
// CHECK-LABEL: @scan
tile.op @scan(%x: view<D x f32>) -> (%y: view<D x f32>) grid(1) {
  // CHECK: = stage {{.*}} -> buffer<1 x 4 x 1 x f32
  %v = load %x[0] : tile<512 x f32>
  %s = scan add %v along 0
  store %s, %y[0]
}

// A take that flips a bit of the position is a shuffle, unless that bit picks a warp.
// CHECK-LABEL: @butterfly
tile.op @butterfly(%x: view<D x f32>) -> (%y: view<D x f32>) grid(1) {
  // CHECK: = exchange {{.*}} flip 8
  // CHECK: = stage
  %v = load %x[0] : tile<512 x f32>
  %near = take %v[iota(512) ^ 8]
  %far = take %near[iota(512) ^ 256]
  store %far, %y[0]
}

// One thread makes the update, and all need its result.
// CHECK-LABEL: @atomic_result
tile.op @atomic_result(%counts: inout view<D x i32>) -> (%y: view<D x i32>) grid(1) {
  // CHECK: %[[OLD:.*]] = atomic
  // CHECK-NEXT: = stage %[[OLD]]
  %k = iota : tile<4 x i64>
  %old = atomic add 1, %counts[%k]
  store %old, %y[0]
}
