// RUN: %{round-trip} %s --tile-specialize --tile-sink-broadcasts | FileCheck %s

// What is computed from broadcasts and coordinates alone moves with them.
// CHECK-LABEL: @chain
tile.op @chain(%x: view<128 x i64>, %a: i64) -> (%y: view<128 x i64>) grid(1) {
  // CHECK-NOT:  {{broadcast|iota}}
  // CHECK:      %[[V:.*]] = load %x
  // CHECK-DAG:  %[[WIDE:.*]] = broadcast %a
  // CHECK-DAG:  %[[K:.*]] = iota
  // CHECK:      %[[SUM:.*]] = add %[[WIDE]], %[[K]]
  // CHECK-NEXT: mul %[[V]], %[[SUM]]
  %wide = broadcast %a : tile<128 x i64>
  %k = iota : tile<128 x i64>
  %sum = add %wide, %k
  %v = load %x[0] : tile<128 x i64>
  store %v * %sum, %y[0]
}

// CHECK-LABEL: @first_of_two_uses
tile.op @first_of_two_uses(%x: view<128 x f32>, %a: f32) grid(1) {
  // CHECK:      load %x
  // CHECK-NEXT: broadcast %a
  // CHECK-NEXT: add
  // CHECK-NEXT: mul
  %wide = broadcast %a : tile<128 x f32>
  %v = load %x[0] : tile<128 x f32>
  print "", (%v + %wide) * %wide
}

// Moving this would keep its operand live instead.
// CHECK-LABEL: @made_from_a_load
tile.op @made_from_a_load(%x: view<128 x f32>, %z: view<128 x f32>) grid(1) {
  // CHECK:      load %x
  // CHECK-NEXT: exp
  // CHECK:      load %z
  %u = load %x[0] : tile<128 x f32>
  %e = exp %u
  %v = load %z[0] : tile<128 x f32>
  print "", %e + %v
}

// CHECK-LABEL: @stays_out_of_a_loop
tile.op @stays_out_of_a_loop(%x: view<N x f32>, %a: f32) grid(1) {
  // CHECK:      print "before"
  // CHECK:      broadcast %a
  // CHECK-NEXT: scf.for
  %wide = broadcast %a : tile<128 x f32>
  print "before", %a
  for %i = 0 to N step 128 {
    %v = load %x[%i] : tile<128 x f32>
    print "", %v + %wide
  }
}
