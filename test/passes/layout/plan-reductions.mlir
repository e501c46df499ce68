// Each level of the hardware is used only if the layout spreads the axis over it.

// DEFINE: %{plan} = %{to-layouts} --tile-plan-reductions
// DEFINE: %{check} = FileCheck %s --implicit-check-not="= reduce" --implicit-check-not="= convert"
// RUN: %{round-trip} %s --tile-specialize=set=warps=1,cluster=1 %{plan} | %{check} --check-prefix=WARP
// RUN: %{round-trip} %s --tile-specialize=set=warps=8,cluster=1 %{plan} | %{check} --check-prefix=BLOCK
// RUN: %{round-trip} %s --tile-specialize=set=warps=8,cluster=2 %{plan} | %{check} --check-prefix=CLUSTER

tile.op @f(%x: view<2048 x f32>) -> (%y: view<1 x f32>) grid(1) {
  %v = load %x[0] : tile<2048 x f32>
  %sum = reduce add %v along 0
  store %sum, %y[0]
}

// WARP: = reduce {{.*}} : tile<1 x f32

// BLOCK: = reduce {{.*}} : tile<8 x 1 x 1 x f32
// BLOCK: = convert
// BLOCK: = reduce {{.*}} : tile<1 x 1 x 1 x f32

// CLUSTER: = reduce {{.*}} : tile<16 x 1 x 1 x f32
// CLUSTER: = convert
// CLUSTER: = reduce {{.*}} : tile<2 x 1 x 1 x f32
// CLUSTER: = convert
// CLUSTER: = reduce {{.*}} : tile<1 x 1 x 1 x f32
