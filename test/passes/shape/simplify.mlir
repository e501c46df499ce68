// RUN: %{round-trip} %s --tile-specialize --tile-simplify | FileCheck %s

// CHECK-LABEL: @decided_branches
tile.op @decided_branches<MODE in [1, 0]>(%a: f32, %b: f32) grid(1) {
  // CHECK-NEXT: print "chosen", %a
  // CHECK-NEXT: }
  %chosen = if eq(MODE, 1) {
    yield %a
  } else {
    yield %b
  }
  print "chosen", %chosen
  if eq(MODE, 0) {
    print "never", %b
  }
  check eq(MODE, 1), "always holds"
}

// CHECK-LABEL: @failing_check
tile.op @failing_check() grid(1) {
  // CHECK: check
  check false, "never holds"
}

// CHECK-LABEL: @equal_ops
tile.op @equal_ops(%a: f32) grid(1) {
  // CHECK-NEXT: %[[E:.*]] = exp %a
  // CHECK-NEXT: add %[[E]], %[[E]]
  print "", exp(%a) + exp(%a)
}

// CHECK-LABEL: @loads_around_a_store
tile.op @loads_around_a_store(%x: inout view<N x f32>, %i: i64) grid(1) {
  // CHECK: load
  // CHECK: store
  // CHECK: load
  %before = load %x[0] : f32
  store 1.0, %x[%i]
  %after = load %x[0] : f32
  print "", %before + %after
}

// CHECK-LABEL: @carried_unchanged
tile.op @carried_unchanged(%a: f32, %n: i64) grid(1) {
  // CHECK: tile.add %{{.*}}, %a
  // CHECK: print "same", %a
  %same, %sum = for %i = 0 to %n iter(%b = %a, %c = 0.0) {
    yield %b, %c + %b
  }
  print "same", %same
  print "sum", %sum
}

// CHECK-LABEL: @transposed_operand
tile.op @transposed_operand(%x: view<M x N x f16>) grid(1) {
  // CHECK:     %[[A:.*]] = load %x{{.*}} : tile<8 x 4 x f16>
  // CHECK:     %[[B:.*]] = load %x{{.*}} along [1, 0] {{.*}} : tile<4 x 8 x f16>
  // CHECK-NOT: permute
  // CHECK:     dot %[[A]], %[[B]]
  %a = load %x[0, 0] : tile<8 x 4 x f16>
  %b = load %x[8, 0] : tile<8 x 4 x f16>
  %t = permute %b [1, 0]
  print "c", dot(%a, %t)
}

// CHECK-LABEL: @transposed_for_another_use
tile.op @transposed_for_another_use(%x: view<M x N x f16>) grid(1) {
  // CHECK: permute
  %a = load %x[0, 0] : tile<8 x 4 x f16>
  %t = permute %a [1, 0]
  print "c", dot(%a, %t)
  print "t", %t
}

// CHECK-LABEL: @decided_bits
tile.op @decided_bits<T in [bf16, f32]>(%x: view<N x T>, %flags: view<N x i1>) grid(1) {
  // CHECK-NEXT: %[[SUM:.*]] = constant 17 : i64
  // CHECK-NEXT: print "bits", %[[SUM]]
  print "bits", bits(%x) + bits(%flags)
}

// CHECK-LABEL: @joined_shifts
tile.op @joined_shifts(%x: view<N x f32>) grid(N) {
  // CHECK: %[[V:.*]] = load
  // CHECK-NEXT: add %[[V]], %[[V]]
  %i = program_id 0
  print "", load %x[%i - 2 + 1] : f32 + load %x[%i - 1] : f32
}
