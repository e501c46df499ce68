// DEFINE: %{given} = --tile-specialize=set=N=8..4096/8,stages=3,cluster=1
// RUN: %{round-trip} %s %{given},warps=8 --tile-simplify --tile-pad --tile-choose-geometry \
// RUN:   --tile-choose-schedule | FileCheck %s --check-prefix=CHOSEN
// RUN: %{round-trip} %s %{given},warps=8 %{to-dots} --tile-await-dots | FileCheck %s
// RUN: tw-opt %s %{given},warps=4 %{to-dots} | FileCheck %s --check-prefix=ONE-GROUP
// RUN: tw-opt %s %{given},warps=8,arch=sm_80 %{to-dots} | FileCheck %s --check-prefix=NO-WGMMA

// ONE-GROUP-NOT: take_turn
// NO-WGMMA-NOT: {{late|turn}}

// CHOSEN-LABEL: @chained
// CHOSEN-SAME: mirrored
// CHOSEN: dot {{[^{]*$}}
// CHOSEN: dot {{.*}} {late}
// CHOSEN: } {turns}

// The second dot of one trip runs beside the exponentials of the next.
// CHECK-LABEL: @chained
// CHECK:      iter_args
// CHECK:        take_turn
// CHECK:        %[[SCORES:.*]] = tile.start_dot
// CHECK:        %[[SUM:.*]] = tile.start_dot
// CHECK-NEXT:   %[[GROUP:.*]] = tile.commit_dots
// CHECK:        pass_turn
// CHECK:        %[[READY:.*]] = tile.await_dots(%[[SCORES]]) {{.*}} sparing(%[[GROUP]])
// CHECK:        exp %[[READY]]
// CHECK:        await_dots(%[[SUM]])
// CHECK:      start_dot
tile.op @chained(%x: view<M x N x f16>) -> (%y: view<M x N x f32>) grid(cdiv(M, 128)) {
  %m = program_id(0) * 128
  %q = load %x[%m, 0] : tile<128 x 64 x f16>
  %total = for %n = 0 to %m + 128 step 64 iter(%sum = 0.0 : tile<128 x 64 x f32>) {
    %s = dot(%q, load %x[%n, 64] along [1, 0] : tile<64 x 64 x f16>)
    yield dot(cast(exp(%s) to f16), load %x[%n, 128] : tile<64 x 64 x f16>, %sum)
  }
  store %total, %y[%m, 0]
}

// The same trip reads the sum, so it cannot wait.
// CHOSEN-LABEL: @watched
// CHOSEN-NOT: {{late|turns|mirrored}}
// CHECK-LABEL: @watched
// CHECK-NOT: take_turn
tile.op @watched(%x: view<M x N x f16>) -> (%y: view<M x N x f32>) grid(1) {
  %q = load %x[0, 0] : tile<128 x 64 x f16>
  %total = for %n = 0 to M step 64 iter(%sum = 0.0 : tile<128 x 64 x f32>) {
    %s = dot(%q, load %x[%n, 64] along [1, 0] : tile<64 x 64 x f16>)
    yield abs(dot(cast(%s to f16), load %x[%n, 128] : tile<64 x 64 x f16>, %sum))
  }
  store %total, %y[0, 0]
}
