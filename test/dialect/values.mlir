// RUN: %{round-trip} %s | FileCheck %s

// CHECK-LABEL: @constants
tile.op @constants() grid(1) {
  // CHECK-NEXT: constant 0.1 : f64
  // CHECK-NEXT: constant 0.1 : f16
  %0 = constant 0.1 : f64
  %1 = constant 0.1 : f16
  // CHECK-NEXT: constant -0.0 : f32
  // CHECK-NEXT: constant -inf : bf16
  // CHECK-NEXT: constant nan : f32
  // CHECK-NEXT: constant inf : f16
  %2 = constant -0.0
  %3 = constant -inf : bf16
  %4 = constant nan
  %5 = constant inf : f16
  // CHECK-NEXT: constant 3.4028235e38 : f32
  // CHECK-NEXT: constant 1e-45 : f32
  %6 = constant 3.4028234663852886e38
  %7 = constant 1.0e-45
  // CHECK-NEXT: constant true : i1
  %8 = constant true
}

// CHECK-LABEL: @queries
tile.op @queries(%x: optional view<B x D x f32>) grid(B, 2) {
  // CHECK-COUNT-2: program_id 1
  %0 = program_id 1
  %1 = let program_id(1)
  // CHECK-COUNT-2: dim %x, 1
  %2 = dim %x, 1
  %3 = let dim(%x, 1)
  // CHECK-COUNT-2: present %x
  %4 = present %x
  %5 = let present(%x)
  // CHECK-NEXT: size cdiv(D, 1024)
  %6 = size cdiv(D, 1024)
  // CHECK-NEXT: iota along 1 : tile<2 x D x i32>
  // CHECK-NEXT: iota along 0 : tile<2 x D x i64>
  %7 = iota : tile<2 x D x i32>
  %8 = iota along 0 : tile<2 x D x i64>
}

// CHECK-LABEL: @reports
tile.op @reports(%b: i1) grid(1) {
  // CHECK-NEXT: %[[K:.*]] = iota
  %k = iota : tile<8 x i64>
  // CHECK-NEXT: %[[OK:.*]] = eq %[[K]], %[[K]]
  // CHECK-NEXT: check %[[OK]], "a \22quoted\22 message"
  check eq(%k, %k), "a \"quoted\" message"
  // CHECK-NEXT: print "b", %b
  print "b", %b
  // CHECK-NEXT: %[[M:.*]] = broadcast %b : tile<8 x i1>
  // CHECK-NEXT: print "k", %[[K]] where %[[M]]
  print "k", %k where %b
}
