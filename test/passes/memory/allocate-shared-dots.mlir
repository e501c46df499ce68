// DEFINE: %{specialize} = --tile-specialize=set=N=8..4096/8,warps=4,stages=4
// DEFINE: %{staged} = %{to-dots} --tile-await-dots
// RUN: %{round-trip} %s %{specialize} %{staged} --tile-allocate-shared | FileCheck %s

// Bulk stores give up panels first, and then rings give up slots.
// RUN: tw-opt %s %{specialize},shared=90000 %{staged} --tile-allocate-shared \
// RUN:   | FileCheck %s --check-prefix=TIGHT -DSLOTS=4 -DPANELS=2
// RUN: tw-opt %s %{specialize},shared=50000 %{staged} --tile-allocate-shared \
// RUN:   | FileCheck %s --check-prefix=TIGHT -DSLOTS=2 -DPANELS=1

// A dot that runs on into the next trip needs two slots.
// RUN: not tw-opt %s %{specialize},shared=40000 %{staged} --tile-allocate-shared 2>&1 | FileCheck %s --check-prefix=LIMIT

// CHECK-LABEL: @product
// CHECK-SAME: shared_bytes = 99328
// CHECK-NEXT: ring {{.*}} bytes = 16384 : i32, counters = 0 : i32, offset = 1024 : i32, slots = 4
// CHECK: bulk_store {{.*}} {offset = 66560 : i32, panels = 4 : i32}
// TIGHT: ring {{.*}} slots = [[SLOTS]]
// TIGHT: bulk_store {{.*}} panels = [[PANELS]]
tile.op @product(%a: view<M x N x f16>) -> (%c: view<M x N x f32>) grid(1) {
  %total = for %k = 0 to N step 64 iter(%sum = 0.0 : tile<64 x 64 x f32>) {
    // LIMIT: [[@LINE+1]]:{{.*}} error: feeding the tensor cores needs 41984 bytes of shared memory, and the limit is 40000
    %x = load %a[0, %k] : tile<64 x 64 x f16>
    %y = load %a[%k, 0] : tile<64 x 64 x f16>
    yield dot(%x, %y, %sum)
  }
  store %total, %c[0, 0]
}

// A swizzle repeats every 1024 bytes.
// CHECK-LABEL: @staged_operand
// CHECK: stage %{{.*}} at 0 : {{.*}} -> buffer<16 x 16 x f16
// CHECK: stage %{{.*}} at 1024 : {{.*}} -> buffer<16 x 16 x f16
tile.op @staged_operand(%a: view<M x N x f16>) -> (%c: view<M x N x f32>) grid(1) {
  %x = load %a[0, 0] : tile<64 x 16 x f16>
  %y = load %a[0, 0] pad 1.0 : tile<16 x 16 x f16>
  %z = load %a[0, 0] pad 2.0 : tile<16 x 16 x f16>
  store dot(%x, %z, dot(%x, %y)), %c[0, 0]
}
