// DEFINE: %{run} = --tile-simplify --tile-pad --tile-keep-narrow
// RUN: %{round-trip} %s --tile-specialize=set=T=bf16,D=32768 %{run} | FileCheck %s
// RUN: tw-opt %s --tile-specialize=set=T=bf16,D=16384 %{run} | FileCheck %s --check-prefix=AS-IS
// RUN: tw-opt %s --tile-specialize=set=T=f32,D=32768 %{run} | FileCheck %s --check-prefix=AS-IS

// AS-IS-NOT: after

// CHECK-LABEL: @cheap
tile.op @cheap<T in [bf16, f32]>(%x: view<D x T>) -> (%y: view<D x f32>) grid(1) {
  // CHECK: %[[ROW:.*]] = load {{.*}} tile<32768 x bf16>
  // CHECK: reduce max
  // CHECK: %[[SECOND:.*]] = after %[[ROW]], %{{.*}} : tile<32768 x bf16>
  // CHECK-NEXT: cast %[[SECOND]]
  // CHECK: reduce add
  // CHECK: %[[THIRD:.*]] = after %[[SECOND]], %{{.*}} : tile<32768 x bf16>
  // CHECK-NEXT: %[[WIDE:.*]] = cast %[[THIRD]]
  // CHECK-NEXT: %[[SHIFTED:.*]] = sub %[[WIDE]]
  // CHECK-NEXT: div %[[SHIFTED]]
  %v       = load %x[0] : tile<D x f32>
  %top     = reduce max %v along 0
  %shifted = sub %v, %top
  %sum     = reduce add %shifted along 0
  store %shifted / %sum, %y[0]
}

// CHECK-LABEL: @costly
tile.op @costly<T in [bf16, f32]>(%x: view<D x T>) -> (%y: view<D x f32>) grid(1) {
  // CHECK: %[[LOGS:.*]] = log
  // CHECK-NEXT: reduce add
  // CHECK-NOT: log
  // CHECK: div %[[LOGS]]
  %v    = load %x[0] : tile<D x f32>
  %logs = log %v
  %sum  = reduce add %logs along 0
  store %logs / %sum, %y[0]
}
