// DEFINE: %{run} = --tile-simplify --tile-pad --tile-choose-geometry --tile-stream-loads
// DEFINE: %{given} = --tile-specialize=set=N=8..4096/8,stages=3
// RUN: %{round-trip} %s %{given},cluster=1 %{run} | FileCheck %s
// RUN: %{round-trip} %s %{given},cluster=2 %{run} | FileCheck %s --check-prefix=PAIR
// RUN: tw-opt %s %{given},cluster=2,arch=sm_90 %{run} | FileCheck %s --check-prefix=APART
// RUN: %{round-trip} %s %{given},arch=sm_80,b=strided %{run} | FileCheck %s --check-prefix=THREADS
// RUN: tw-opt %s %{given},warps=32 %{run} | FileCheck %s --check-prefix=NO-ROOM

// APART-NOT: multicast
// NO-ROOM-NOT: producer

// CHECK-LABEL: @product
// CHECK-NEXT: %[[RING:.*]] = ring {bulk_bytes = 6144 : i32, bytes = 6144 : i32, slots = 3 : i32}
// CHECK-NEXT: producer warps {{[0-9]}} {
// CHECK:        %[[M:.*]] = mul
// CHECK:        for %[[K:.*]] = %
// CHECK-NEXT:     acquire %[[RING]]
// CHECK-NEXT:     %[[A:.*]] = tile.part %[[RING]] at 0 : buffer<64 x 32 x f16
// CHECK-NEXT:     bulk_load %a[%[[M]], %[[K]]] along [0, 1] into %[[A]] :
// CHECK-NEXT:     %[[B:.*]] = tile.part %[[RING]] at 4096 : buffer<32 x 32 x f16
// CHECK-NEXT:     bulk_load %b[%[[K]], %{{.*}}] along [0, 1] into %[[B]] :
// CHECK-NEXT:     release %[[RING]]
// CHECK:      iter_args
// CHECK-NEXT:   acquire %[[RING]]
// CHECK-NEXT:   %[[A:.*]] = tile.part %[[RING]] at 0
// CHECK-NEXT:   %[[B:.*]] = tile.part %[[RING]] at 4096
// CHECK-NEXT:   %[[X:.*]] = tile.fetch %[[A]]
// CHECK-NEXT:   %[[Y:.*]] = tile.fetch %[[B]]
// CHECK-NEXT:   dot %[[X]], %[[Y]]

// Only what does not depend on the program is shared.
// PAIR-LABEL: @product
// PAIR-NEXT: ring {{.*}} multicast
// PAIR: bulk_load %a{{.*}} into %{{[0-9]+}} :
// PAIR: bulk_load %b{{.*}} into %{{[0-9]+}} multicast :

// THREADS-LABEL: @product
// THREADS-NEXT: ring {bulk_bytes = 0 : i32
// THREADS:      %[[X:.*]] = tile.load %a
// THREADS-NEXT: deposit async %[[X]]
// THREADS:      %[[Y:.*]] = tile.load %b
// THREADS-NEXT: deposit %[[Y]]
tile.op @product(%a: view<M x N x f16>, %b: view<N x N x f16>) -> (%c: view<M x N x f32>)
    grid(cdiv(M, 64)) {
  %m = let program_id(0) * 64
  %total = for %k = 0 to N step 32 iter(%sum = 0.0 : tile<64 x 32 x f32>) {
    %x = load %a[%m, %k] : tile<64 x 32 x f16>
    %y = load %b[%k, 0] : tile<32 x 32 x f16>
    yield dot(%x, %y, %sum)
  }
  store %total, %c[%m, 0]
}

// The copy engine starts only at whole vectors.
// CHECK-LABEL: @odd_offset
// CHECK-NOT: bulk_load
// CHECK: deposit %
tile.op @odd_offset(%a: view<M x N x f16>, %k: i64) -> (%c: view<M x N x f32>) grid(1) {
  %x = load %a[0, %k] : tile<32 x 32 x f16>
  store dot(%x, %x), %c[0, 0]
}

// CHECK-LABEL: @before_a_loop
// CHECK-NEXT: ring {{.*}} slots = 2
// CHECK-NEXT: ring {{.*}} slots = 3
// CHECK-NEXT: producer
tile.op @before_a_loop(%a: view<M x N x f16>) -> (%c: view<M x N x f32>) grid(1) {
  %x = load %a[0, 0] : tile<32 x 32 x f16>
  for %m = 0 to M step 32 {
    %y = load %a[%m, 0] : tile<32 x 32 x f16>
    store dot(%x, %y), %c[%m, 0]
  }
}

// CHECK-LABEL: @loops_share_a_ring
// CHECK-NEXT: %[[RING:.*]] = ring
// CHECK-NEXT: producer
// CHECK-COUNT-4: acquire %[[RING]]
tile.op @loops_share_a_ring(%a: view<M x N x f16>) -> (%c: view<M x N x f32>) grid(1) {
  for %m = 0 to M step 32 {
    %x = load %a[%m, 0] : tile<32 x 32 x f16>
    store dot(%x, %x), %c[%m, 0]
  }
  for %m = 0 to M step 32 {
    %x = load %a[%m, 32] : tile<32 x 32 x f16>
    store dot(%x, %x), %c[%m, 32]
  }
}

// CHECK-LABEL: @under_a_condition
// CHECK:      producer
// CHECK:        load %flag
// CHECK-NEXT:   scf.if
// CHECK-NEXT:     acquire
tile.op @under_a_condition(%a: view<M x N x f16>, %flag: view<i1>)
    -> (%c: view<M x N x f32>) grid(1) {
  %wanted = load %flag[] : i1
  if %wanted {
    %x = load %a[0, 0] : tile<32 x 32 x f16>
    store dot(%x, %x), %c[0, 0]
  }
}

// A repeated program would add twice.
// PAIR-LABEL: @atomic
// PAIR-NOT: multicast
// PAIR: atomic add
tile.op @atomic(%a: view<M x N x f16>, %c: inout view<f32>) grid(M) {
  %x   = load %a[0, 0] : tile<32 x 32 x f16>
  %sum = reduce add dot(%x, %x)
  atomic add %sum, %c[]
}

// CHECK-LABEL: @left_alone
// CHECK-NOT: ring
// CHECK-NOT: producer
tile.op @left_alone(%a: view<M x N x f16>, %written: inout view<M x N x f16>, %flag: i1)
    grid(1) {
  %masked = load %a[0, 0] where iota(32) != 3 : tile<32 x 32 x f16>
  %padded = load %a[0, 0] pad 1.0 : tile<32 x 32 x f16>
  %own    = load %written[0, 0] : tile<32 x 32 x f16>
  %other  = load %a[32, 0] : tile<32 x 32 x f32>
  %total, %end = for %i = 0 to M iter(%sum = dot(%masked, %padded, %other), %at = 0) {
    %carried = load %a[%at, 0] : tile<32 x 32 x f16>
    yield dot(%carried, %own, %sum), %at + %i
  }
  store %total, %written[0, 0]
}
