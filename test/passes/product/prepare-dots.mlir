// RUN: %{round-trip} %s --tile-specialize --tile-simplify --tile-pad --tile-prepare-dots \
// RUN:   | FileCheck %s --implicit-check-not="= dot"

// CHECK-LABEL: @ready
tile.op @ready(%x: view<M x N x f16>, %y: inout view<M x N x f32>) grid(1) {
  // CHECK: %[[A:.*]] = load %x
  // CHECK: %[[ACC:.*]] = load %y
  // CHECK-NEXT: %[[C:.*]] = dot %[[A]], %[[A]], %[[ACC]]
  // CHECK-NEXT: store %[[C]]
  %a   = load %x[0, 0] : tile<16 x 16 x f16>
  %acc = load %y[0, 0] : tile<16 x 16 x f32>
  store dot(%a, %a, %acc), %y[0, 0]
}

// The terms start from zero, the largest is last, and the accumulator comes after.
// CHECK-LABEL: @six_parts
tile.op @six_parts(%x: view<M x N x f32>, %y: inout view<M x N x f32>) grid(1) {
  // CHECK: %[[ACC:.*]] = load %y
  // CHECK: %[[ZERO:.*]] = broadcast %{{.*}} : tile<16 x 32 x f32>
  // CHECK:      %[[S1:.*]] = dot %[[A1:.*]], %[[B0:.*]], %[[ZERO]]
  // CHECK-NEXT: %[[S2:.*]] = dot %[[A0:.*]], %[[B1:.*]], %[[S1]]
  // CHECK-NEXT: %[[S3:.*]] = dot %[[A1]], %[[B1]], %[[S2]]
  // CHECK-NEXT: %[[S4:.*]] = dot %{{.*}}, %[[B0]], %[[S3]]
  // CHECK-NEXT: %[[S5:.*]] = dot %[[A0]], %{{.*}}, %[[S4]]
  // CHECK-NEXT: %[[S6:.*]] = dot %[[A0]], %[[B0]], %[[S5]]
  // CHECK-NEXT: add %[[ACC]], %[[S6]]
  %a   = load %x[0, 0] : tile<16 x 64 x f32>
  %b   = load %x[0, 0] : tile<64 x 32 x f32>
  %acc = load %y[0, 0] : tile<16 x 32 x f32>
  store dot(%a, %b, %acc), %y[0, 0]
}

// CHECK-LABEL: @tf32
tile.op @tf32(%x: view<M x N x f32>) -> (%y: view<M x N x f32>) grid(1) {
  // CHECK-NOT: bf16
  // CHECK: %[[C:.*]] = dot tf32
  // CHECK-NEXT: store %[[C]]
  %a = load %x[0, 0] : tile<16 x 8 x f32>
  %b = load %x[0, 0] : tile<8 x 16 x f32>
  %c = dot tf32 %a, %b
  store %c, %y[0, 0]
}

// CHECK-LABEL: @widened_halves_need_no_parts
tile.op @widened_halves_need_no_parts(%x: view<M x N x f16>) -> (%y: view<M x N x f32>)
    grid(1) {
  // CHECK: %[[A:.*]] = load {{.*}} tile<16 x 16 x f16>
  // CHECK: = dot %[[A]], %[[A]]
  %a = load %x[0, 0] : tile<16 x 16 x f32>
  store dot(%a, %a), %y[0, 0]
}

// CHECK-LABEL: @wide_accumulator
tile.op @wide_accumulator(%x: view<M x N x f16>, %y: inout view<M x N x f64>) grid(1) {
  // CHECK:      %[[A:.*]] = cast {{.*}}f64
  // CHECK-NEXT: %[[B:.*]] = cast {{.*}}f64
  // CHECK-NEXT: = dot %[[A]], %[[B]]
  %a   = load %x[0, 0] : tile<16 x 16 x f16>
  %acc = load %y[0, 0] : tile<16 x 16 x f64>
  store dot(%a, %a, %acc), %y[0, 0]
}

// Padding has widened any longer extent.
// CHECK-LABEL: @too_small
tile.op @too_small(%x: view<M x N x f16>) -> (%y: view<M x N x f32>) grid(1) {
  // CHECK: join
  // CHECK: = dot {{.*}}
  // CHECK: split
  // CHECK: store
  %a = load %x[0, 0] : tile<16 x 16 x f16>
  %b = load %x[0, 0] : tile<16 x 2 x f16>
  store dot(%a, %b), %y[0, 0]
}

// CHECK-LABEL: @short
tile.op @short(%x: view<M x N x f16>) -> (%y: view<M x N x f32>) grid(1) {
  // CHECK: %[[A:.*]] = load %x[{{.*}}] pad %{{[0-9a-z]+}} : tile<16 x 16 x f16>
  // CHECK-NOT: join
  // CHECK: = dot %[[A]]
  // CHECK: store {{.*}} where
  %a = load %x[0, 0] : tile<4 x 16 x f16>
  %b = load %x[0, 0] : tile<16 x 32 x f16>
  store dot(%a, %b), %y[0, 0]
}

// CHECK-LABEL: @thin_sums_are_wide
tile.op @thin_sums_are_wide(%x: view<M x K x f32>) -> (%y: view<M x K x f32>) grid(1) {
  // CHECK: scf.for {{.*}} -> (!tile.tile<16 x 16 x f64>)
  // CHECK-COUNT-6: tile.dot
  %sum = for %k = 0 to K step 16 iter(%acc = 0.0 : tile<16 x 16 x f32>) {
    %a = load %x[0, %k] : tile<16 x 16 x f32>
    yield dot(%a, %a, %acc)
  }
  store %sum, %y[0, 0]
}

// CHECK-LABEL: @small_sum_takes_its_largest_term_apart
tile.op @small_sum_takes_its_largest_term_apart(%x: view<M x N x f32>) -> (%y: view<M x N x f32>)
    grid(1) {
  // CHECK-COUNT-4: = tile.dot
  // CHECK-NEXT: %[[REST:.*]] = tile.dot
  // CHECK: %[[ZERO:.*]] = tile.broadcast
  // CHECK-NEXT: %[[LARGEST:.*]] = tile.dot %{{.*}}, %{{.*}}, %[[ZERO]]
  // CHECK-NEXT: tile.add %[[LARGEST]], %[[REST]]
  %sum = for %k = 0 to N step 32 iter(%acc = 0.0 : tile<32 x 32 x f32>) {
    yield dot(load %x[0, %k] : tile<32 x 32 x f32>, load %x[%k, 0] : tile<32 x 32 x f32>, %acc)
  }
  store %sum, %y[0, 0]
}
