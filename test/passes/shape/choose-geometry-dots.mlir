// DEFINE: %{run} = --tile-simplify --tile-pad --tile-choose-geometry
// DEFINE: %{given} = --tile-specialize=set=N=8..4096/8
// RUN: %{round-trip} %s %{given} %{run} | FileCheck %s -DGANG=2 -DSTAGES=4 -DWARPS=8
// RUN: tw-opt %s %{given},BN=64 %{run} | FileCheck %s -DGANG=1 -DSTAGES=8 -DWARPS=4
// RUN: tw-opt %s %{given},warps=16,cluster=4,stages=3 %{run} | FileCheck %s -DGANG=4 -DSTAGES=3 -DWARPS=16

// Blocks pair up only where multicast is fast, and there are programs to spare.
// RUN: tw-opt %s %{given},arch=sm_90 %{run} | FileCheck %s -DGANG=1 -DSTAGES=4 -DWARPS=8
// RUN: tw-opt %s %{given},M=1..256 %{run} | FileCheck %s -DGANG=1 -DSTAGES=4 -DWARPS=8
// RUN: tw-opt %s %{given},b=misaligned %{run} | FileCheck %s -DGANG=1 -DSTAGES=4 -DWARPS=8
// RUN: tw-opt %s %{given},arch=sm_80 %{run} | FileCheck %s -DGANG=1 -DSTAGES=2 -DWARPS=8

// An accumulator is never spread over a cluster.
// RUN: not tw-opt %s %{given},BN=1024,cluster=4 %{run} 2>&1 | FileCheck %s --check-prefix=LARGE

// CHECK: cluster = 1 : i32, gang = [[GANG]] : i32, {{.*}} stages = [[STAGES]] : i32, {{.*}} warps = [[WARPS]] : i32
// LARGE: error: this tile needs {{[0-9]+}} registers a thread
tile.op @product(%a: view<M x N x f16>, %b: view<N x N x f16>) -> (%c: view<M x N x f32>)
    tune(BN in [256, 64, 1024]) grid(cdiv(M, 128)) {
  %m = let program_id(0) * 128
  %total = for %k = 0 to N step 64 iter(%sum = 0.0 : tile<128 x BN x f32>) {
    %x = load %a[%m, %k] : tile<128 x 64 x f16>
    %y = load %b[%k, 0] : tile<64 x BN x f16>
    yield dot(%x, %y, %sum)
  }
  store %total, %c[%m, 0]
}
