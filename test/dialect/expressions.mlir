// RUN: %{round-trip} %s | FileCheck %s

// CHECK-LABEL: @precedence
tile.op @precedence(%a: f32, %b: f32, %c: f32) grid(1) {
  // CHECK-NEXT: %[[P:.*]] = mul %b, %c
  // CHECK-NEXT: add %a, %[[P]]
  %0 = let %a + %b * %c
  // CHECK-NEXT: %[[D:.*]] = sub %a, %b
  // CHECK-NEXT: sub %[[D]], %c
  %1 = let %a - %b - %c
  // CHECK-NEXT: %[[N:.*]] = neg %a
  // CHECK-NEXT: %[[S:.*]] = add %b, %c
  // CHECK-NEXT: div %[[N]], %[[S]]
  %2 = let -%a / (%b + %c)
}

// CHECK-LABEL: @calls
tile.op @calls(%a: f32, %b: f32) grid(1) {
  // CHECK-NEXT: max %a, %b
  // CHECK-NEXT: max %a, %b
  %0 = max %a, %b
  %1 = max(%a, %b)
  // A parenthesis may also just open the first operand.
  // CHECK-NEXT: %[[S:.*]] = add %a, %b
  // CHECK-NEXT: %[[P:.*]] = mul %[[S]], %a
  // CHECK-NEXT: max %[[P]], %b
  %2 = max (%a + %b) * %a, %b
}

// CHECK-LABEL: @numbers_take_the_type_they_meet
tile.op @numbers_take_the_type_they_meet<T in [f32, f16]>(
    %h: f16, %i: i8, %t: T, %n: i64 as N) grid(1) {
  // CHECK: constant 2.0 : f16
  %0 = let %h * 2
  // CHECK: constant -1 : i8
  %1 = and %i, 255
  // CHECK: constant 0.5 : T
  %2 = let %t * 0.5
  // CHECK: %[[N:.*]] = size N + 1
  // CHECK-NEXT: cast %[[N]] to f16
  %3 = let %h / (N + 1)
  // CHECK: constant 3.0 : f16
  // CHECK-NEXT: sqrt {{.*}} : f16
  %4 = let %h * sqrt(3)
}

// CHECK-LABEL: @numbers_alone
tile.op @numbers_alone() grid(1) {
  // CHECK-NEXT: constant -4 : i64
  %0 = let -7 / 2
  // CHECK-NEXT: constant 0.25 : f32
  %1 = let 2.5e-1
  // CHECK-NEXT: constant false : i1
  %2 = let false
  // CHECK-NEXT: constant -9223372036854775808 : i64
  %3 = let -9223372036854775808
  // CHECK-NEXT: constant 255 : i64
  %4 = let 0xff
  // CHECK-NEXT: %[[ONE:.*]] = constant 1.0 : bf16
  // CHECK-NEXT: broadcast %[[ONE]] : tile<4 x bf16>
  %5 = let 1 : tile<4 x bf16>
}

// CHECK-LABEL: @broadcasts
tile.op @broadcasts(%i: i64) grid(1) {
  // CHECK-NEXT: %[[ROWS:.*]] = iota
  // CHECK-NEXT: %[[COLUMNS:.*]] = iota
  %rows = iota along 0 : tile<4 x 1 x i64>
  %columns = iota : tile<8 x i64>
  // CHECK-NEXT: %[[I:.*]] = broadcast %i : tile<4 x 1 x i64>
  // CHECK-NEXT: %[[P:.*]] = mul %[[ROWS]], %[[I]] : tile<4 x 1 x i64>
  // CHECK-NEXT: %[[A:.*]] = broadcast %[[P]] : tile<4 x 8 x i64>
  // CHECK-NEXT: %[[B:.*]] = broadcast %[[COLUMNS]] : tile<4 x 8 x i64>
  // CHECK-NEXT: add %[[A]], %[[B]] : tile<4 x 8 x i64>
  %at = let %rows * %i + %columns
}

// CHECK-LABEL: @another_name
tile.op @another_name(%a: f32) grid(1) {
  // CHECK-NEXT: print "b", %a
  %b = let %a
  print "b", %b
}

// CHECK-LABEL: @shortest_floats(%e: f32 = 1e-5, %big: f64 = 1.5e300)
tile.op @shortest_floats(%e: f32 = 1e-5, %big: f64 = 1.5e300) grid(1) {
  %0 = 0.1 : f32                   // CHECK-NEXT: constant 0.1 : f32
  %1 = 0.1 : bf16                  // CHECK-NEXT: constant 0.1 : bf16
  %2 = 0.30000000000000004 : f64   // CHECK-NEXT: constant 0.30000000000000004 : f64
  %3 = 65504 : f16                 // CHECK-NEXT: constant 65504.0 : f16
  %4 = 3.4028234663852886e38 : f32 // CHECK-NEXT: constant 3.4028235e38 : f32
  %5 = 5e-324 : f64                // CHECK-NEXT: constant 5e-324 : f64
  %6 = -0.0                        // CHECK-NEXT: constant -0.0 : f32
}
