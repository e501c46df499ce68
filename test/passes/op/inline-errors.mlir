// RUN: tw-opt %s --tile-inline --split-input-file --verify-diagnostics

// expected-error @+1 {{an op file holds only tile.op, tile.func and tile.import}}
module {}
tile.func @g() {}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{this is the compiler's own form, which an op file cannot use}}
  barrier
}

// -----

tile.op @f(%x: view<B x D x f32>, %i: i64) grid(1) {
  // expected-error @+1 {{this is the compiler's own form}}
  %a = load %x[0, 0] rotate %i : tile<8 x f32>
}

// -----

tile.import "other.mlir" {
  // expected-note @+1 {{see existing symbol definition here}}
  tile.func @g() {}
}
// expected-error @+1 {{redefinition of symbol named 'g'}}
tile.func @g() {}

// -----

tile.func @g(%a: f32) -> f32 {
  // expected-note @+1 {{this op is not elementwise}}
  print "a", %a
  yield %a
}
tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{only a helper made of elementwise ops, conditions and loops can be applied to each element of a tile}}
  %a = let @g(%v)
}

// -----

tile.func @g(%a: T) -> T {
  // expected-error @+1 {{sqrt takes floats, not 'i64'}}
  yield sqrt(%a)
}
tile.op @f(%i: i64) grid(1) {
  %a = let @g(%i)
}

// -----

tile.func @g(%a: view<B x D x f32>) {
  // expected-error @+1 {{cannot write to the input %x}}
  store 1.0, %a[0, 0]
}
tile.op @f(%x: view<B x D x f32>) grid(1) {
  call @g(%x)
}

// -----

tile.func @g(%n: i64) -> i64 {
  // expected-note @+1 {{the bounds of this loop may differ from element to element}}
  %sum = for %i = 0 to %n iter(%s = 0) {
    yield %s + %i
  }
  yield %sum
}
tile.op @f() grid(1) {
  // expected-error @+1 {{can be applied to each element of a tile}}
  %a = @g(iota(8))
}
