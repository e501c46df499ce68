// DEFINE: %{given} = --tile-specialize=set=N=8..4096/8,warps=4
// RUN: %{round-trip} %s %{given},stages=2 %{to-dots} --tile-await-dots | FileCheck %s
// RUN: tw-opt %s %{given},stages=1 %{to-dots} --tile-await-dots | FileCheck %s --check-prefix=ONE-SLOT
// RUN: tw-opt %s %{given},arch=sm_80 %{to-dots} --tile-await-dots | FileCheck %s --check-prefix=WARPS

// CHECK-LABEL: @only_accumulates
// CHECK:      %[[LOOP:.*]] = scf.for {{.*}} iter_args
// CHECK:        %[[STARTED:.*]] = tile.start_dot
// CHECK-NEXT:   %[[GROUP:.*]] = tile.commit_dots
// CHECK-NEXT:   await_dots() reading() sparing(%[[GROUP]])
// CHECK-NEXT:   release %[[RING:.*]] previous
// CHECK-NEXT:   yield %[[STARTED]]
// CHECK-NEXT: }
// CHECK-NEXT: await_dots(%[[LOOP]])
// CHECK-NEXT: release %[[RING]]{{$}}

// ONE-SLOT-LABEL: @only_accumulates
// ONE-SLOT:      %[[STARTED:.*]] = tile.start_dot
// ONE-SLOT-NEXT: commit_dots
// ONE-SLOT-NEXT: %[[DONE:.*]] = tile.await_dots(%[[STARTED]])
// ONE-SLOT-NEXT: release %{{[0-9]+$}}
// ONE-SLOT-NEXT: yield %[[DONE]]

// A warp fetches its operands as it multiplies them.
// WARPS-LABEL: @only_accumulates
// WARPS:      tile.dot
// WARPS-NEXT: release
tile.op @only_accumulates(%a: view<M x N x f16>) -> (%c: view<M x N x f32>) grid(1) {
  %total = for %k = 0 to N step 32 iter(%sum = 0.0 : tile<64 x 32 x f32>) {
    %x = load %a[0, %k] : tile<64 x 32 x f16>
    %y = load %a[%k, 0] : tile<32 x 32 x f16>
    yield dot(%x, %y, %sum)
  }
  store %total, %c[0, 0]
}

// CHECK-LABEL: @reads_each_sum
// CHECK:      %[[STARTED:.*]] = tile.start_dot %[[X:.*]], (%[[Y:.*]]), (
// CHECK-NEXT: commit_dots
// CHECK-NEXT: %[[DONE:.*]] = tile.await_dots(%[[STARTED]]) reading(%[[X]], %[[Y]])
// CHECK-NEXT: release %{{[0-9]+$}}
// CHECK-NEXT: abs %[[DONE]]
tile.op @reads_each_sum(%a: view<M x N x f16>) -> (%c: view<M x N x f32>) grid(1) {
  %total = for %k = 0 to N step 32 iter(%sum = 0.0 : tile<64 x 32 x f32>) {
    %x = load %a[0, %k] : tile<64 x 32 x f16>
    %y = load %a[%k, 0] : tile<32 x 32 x f16>
    yield abs(dot(%x, %y, %sum))
  }
  store %total, %c[0, 0]
}

// The next trip would overwrite the registers that the dot reads.
// CHECK-LABEL: @operand_in_registers
// CHECK:      %[[STARTED:.*]] = tile.start_dot
// CHECK-NEXT: commit_dots
// CHECK-NEXT: await_dots(%[[STARTED]])
tile.op @operand_in_registers(%a: view<M x N x f16>) -> (%c: view<M x N x f32>) grid(1) {
  %total = for %k = 0 to N step 32 iter(%sum = 0.0 : tile<64 x 32 x f32>) {
    %x = load %a[0, %k] : tile<64 x 32 x f16>
    %y = load %a[%k, 0] : tile<32 x 32 x f16>
    yield dot(abs(%x), %y, %sum)
  }
  store %total, %c[0, 0]
}

// CHECK-LABEL: @chain
// CHECK:      %[[FIRST:.*]] = start_dot
// CHECK-NEXT: %[[SECOND:.*]] = start_dot {{.*}}, (%[[FIRST]])
// CHECK-NEXT: commit_dots
// CHECK-NEXT: await_dots(%[[SECOND]])
// CHECK-NEXT: release
tile.op @chain(%a: view<M x N x f16>) -> (%c: view<M x N x f32>) grid(1) {
  %x = load %a[0, 0] : tile<64 x 64 x f16>
  %y = load %a[64, 0] : tile<64 x 64 x f16>
  store dot(%y, %x, dot(%x, %y)), %c[0, 0]
}

// CHECK-LABEL: @held_through_a_loop
// CHECK:      %[[ONCE:.*]] = ring
// CHECK-NEXT: %[[EACH:.*]] = ring
// CHECK:      await_dots() reading() sparing(%
// CHECK-NEXT: release %[[EACH]] previous
// CHECK:      await_dots(%{{.*}}) reading(%{{[0-9]+}})
// CHECK-DAG:  release %[[ONCE]]
// CHECK-DAG:  release %[[EACH]]
tile.op @held_through_a_loop(%a: view<M x N x f16>) -> (%c: view<M x N x f32>) grid(1) {
  %x = load %a[0, 0] : tile<64 x 32 x f16>
  %total = for %k = 0 to M step 32 iter(%sum = 0.0 : tile<64 x 32 x f32>) {
    %y = load %a[%k, 0] : tile<32 x 32 x f16>
    yield dot(%x, %y, %sum)
  }
  store %total, %c[0, 0]
}
