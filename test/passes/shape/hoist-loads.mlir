// RUN: %{round-trip} %s --tile-specialize=set=same=reused --tile-hoist-loads | FileCheck %s

// CHECK-LABEL: @independent
tile.op @independent(%a: view<N x f32>, %b: view<N x f32>) -> (%y: view<N x f32>) grid(1) {
  // CHECK: load %a
  // CHECK-NOT: exp
  // CHECK: load %b
  // CHECK: exp
  %u = load %a[0] : tile<128 x f32>
  store exp(%u), %y[0]
  %v = load %b[program_id(0) * 128] : tile<128 x f32>
  store %v, %y[128]
}

// CHECK-LABEL: @write_to_the_same_memory
tile.op @write_to_the_same_memory(%a: view<N x f32>)
    -> (%same: view<N x f32> reuses %a) grid(1) {
  // CHECK: load %a
  // CHECK: store
  // CHECK: load %a
  %u = load %a[0] : tile<128 x f32>
  store %u, %same[1]
  %v = load %a[2] : tile<128 x f32>
  print "", %v
}

// CHECK-LABEL: @address_from_a_load
tile.op @address_from_a_load(%a: view<N x i64>) grid(1) {
  // CHECK: load %a
  // CHECK-NEXT: abs
  // CHECK: load %a
  %i = load %a[0] : i64
  %j = abs %i
  %v = load %a[%j] : tile<128 x i64>
  print "", %v
}

// CHECK-LABEL: @reduction_between
tile.op @reduction_between(%a: view<N x f32>, %b: view<N x f32>) grid(1) {
  // CHECK: reduce
  // CHECK: load %b
  %u = load %a[0] : tile<128 x f32>
  %sum = reduce add %u
  %v = load %b[0] : tile<128 x f32>
  print "", %v + %sum
}
