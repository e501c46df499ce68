// DEFINE: %{specialize} = --tile-inline --tile-specialize=set=warps=4,cluster=1
// DEFINE: %{staged} = %{to-layouts} --tile-stage-shared
// RUN: %{round-trip} %s %{specialize} %{staged} --tile-allocate-shared | FileCheck %s
// RUN: not tw-opt %s %{specialize},shared=8192 %{staged} --tile-allocate-shared 2>&1 | FileCheck %s --check-prefix=LIMIT

tile.func @twice_reversed<N>(%x: view<M x f32>, %y: view<M x f32>) {
  %k = iota : tile<N x i64>
  %v = load %x[0] : tile<N x f32>
  // LIMIT: [[@LINE+2]]:{{.*}} error: moving this tile between threads needs 16384 bytes of shared memory, and the limit is 8192
  // LIMIT: note: use a smaller tile, or loop over its parts
  %once = take %v[N - 1 - %k]
  %twice = take %once[N - 1 - %k]
  store %twice, %y[0]
}

// Reuse would cost a barrier.
// CHECK-LABEL: @small_buffers_stay_apart
// CHECK-SAME: shared_bytes = 4096
// CHECK: stage %{{.*}} at 0 :
// CHECK: stage %{{.*}} at 2048 :
tile.op @small_buffers_stay_apart(%x: view<M x f32>) -> (%y: view<M x f32>) grid(1) {
  call @twice_reversed<512>(%x, %y)
}

// CHECK-LABEL: @large_buffers_share
// CHECK-SAME: shared_bytes = 16384
// CHECK-COUNT-2: stage %{{.*}} at 0 :
tile.op @large_buffers_share(%x: view<M x f32>) -> (%y: view<M x f32>) grid(1) {
  call @twice_reversed<4096>(%x, %y)
}
