// RUN: %{round-trip} %s | FileCheck %s
// RUN: tw-opt %s --mlir-print-debuginfo | tw-opt | FileCheck %s

// Release 0.1 read these with MLIR's parser, so they keep their meaning.

// CHECK-LABEL: @no_spaces
tile.op@no_spaces(%a:f32)grid(1){
  // CHECK: %[[PAIRS:.*]] = broadcast {{.*}} : tile<4 x 2 x f32>
  // CHECK-NEXT: split %[[PAIRS]]
  %q=let 1.0:tile<4x2xf32>%s=let(%a)%p,%r=split%q
  // CHECK: %[[MINUS:.*]] = neg %a
  // CHECK-NEXT: mul %a, %[[MINUS]]
  %t=let%a*// A comment.
    -%a
}

// CHECK-LABEL: @symbols_named_as_words
tile.op @symbols_named_as_words(%x: view<take x slice x True x None x f32>) grid(1) {
  // CHECK-NEXT: size take + slice + True + None
  %n = let take + slice + True + None
}

// CHECK-LABEL: @divisions
tile.op @divisions(%a: f32, %n: i64 as N) grid(1) {
  // CHECK: div {{.*}} : f32
  %real = div(N, 2) : f32
  // CHECK: size 0 - N / 2
  %negated = let %a * -(N / 2)
}

// CHECK-LABEL: @from_mlir
tile.op @from_mlir(%b loc(unknown): i1, %x: !tile<view<N x f32>>) grid(1) {
  // CHECK-NEXT: size N + 1
  %n = "tile.size"() <{value = #tile<size<N + 1>>}> : () -> i64
  // CHECK-NEXT: constant 1.0 : f32
  %one = "tile.constant"() <{value = 0x3F800000 : f32}> : () -> f32
  %v = load %x[0] : tile<8 x f32> loc ("a":1:2 to 3:4)
  // CHECK: reduce
  %sum = reduce %v along 0 init(0.0) (%p, %q) {
    %r = add %p, %q loc(#later)
    yield %r loc(fused<"why">["a", "b"("c":1:1)])
  }
  // CHECK: scf.if %b
  if %b {
  ^only:
    print "sum", %sum
  }
}
#later = loc("d":5:6)
{-# #-}
