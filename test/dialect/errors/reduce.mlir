// RUN: tw-opt %s --split-input-file --verify-diagnostics

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{cannot reduce along axis 2 of a tile of rank 2}}
  %a = reduce add %v along 2
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{cannot reduce along axis -3 of a tile of rank 2}}
  %a = reduce add %v along -3
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{axis 1 is named twice}}
  %a = reduce add %v along [1, 1]
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{'along' needs at least one axis}}
  %a = reduce add %v along []
}

// -----

tile.op @f(%s: f32) grid(1) {
  // expected-error @+1 {{reduce takes tiles, not a 'f32'}}
  %a = reduce add %s
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{a named kind takes one tile; for several, write a combiner}}
  %a, %c = reduce add %v, %v along 1
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{expected init(...) and a combiner, or a kind before the operand: add, mul, min, max, and, or, xor}}
  %a = reduce %v along 1
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{expected a tile, or a kind: add, mul, min, max, and, or, xor}}
  %a = reduce sum %v along 1
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{and takes integers or booleans, not 'f32'}}
  %a = reduce and %v along 1
}

// -----

tile.op @f() grid(1) {
  %m = let true : tile<8 x i1>
  // expected-error @+1 {{add takes integers or floats, not 'i1'}}
  %a = reduce add %m
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{init needs one value for each tile}}
  %a, %c = reduce %v, %v along 1 init(0.0) (%d, %e, %f, %g) {
    yield %d, %e
  }
}

// -----

tile.op @f(%i: i64) grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{the init must be a 'f32', but is a 'i64'}}
  %a = reduce add %v along 1 init(%i)
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{the combiner takes 2 arguments: two groups of 1}}
  %a = reduce %v along 1 init(0.0) (%d) {
    yield %d
  }
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{this block must end with a yield of 1 value(s)}}
  %a = reduce %v along 1 init(0.0) (%d, %e) {
    %f = add %d, %e
  }
}

// -----

tile.op @f(%x: view<B x D x f32>) grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  %a = reduce %v along 1 init(0.0) (%d, %e) {
    // expected-error @+1 {{a combiner may only use elementwise ops on scalars}}
    %f = load %x[0, 0] : f32
    yield %d + %f
  }
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{a reduce of several tiles needs 'along'}}
  %a, %c = reduce %v, %v init(0.0, 0.0) (%d, %e, %f, %g) {
    yield %d + %f, %e + %g
  }
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{the result must be a 'tile<4 x 1 x f32>', but is a 'tile<4 x f32>'}}
  %a = reduce add %v along 1 : tile<4 x f32>
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{scan needs 'along' and one axis}}
  %a = scan add %v
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{cannot scan along axis 2 of a tile of rank 2}}
  %a = scan add %v along 2
}

// -----

tile.op @f(%s: f32) grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{reduce needs, for each tile, an init, two combiner arguments, a yielded value and a result}}
  %a = "tile.reduce"(%v, %s) <{axis = 1 : i32}> ({
  ^bb0(%d: f32):
    yield %d
  }) : (!tile.tile<4 x 8 x f32>, f32) -> !tile.tile<4 x 1 x f32>
}

// -----

tile.op @f(%s: f32) grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{the combiner's value must be a 'f32', but is a 'f16'}}
  %a = "tile.scan"(%v, %s) <{axis = 1 : i32}> ({
  ^bb0(%d: f32, %e: f16):
    yield %d
  }) : (!tile.tile<4 x 8 x f32>, f32) -> !tile.tile<4 x 8 x f32>
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{expected a tile, or a kind: add,}}
  %a = reduce sum(iota(8))
}

// -----

tile.op @f() grid(1) {
  %v = 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{sort takes a tile, not a 'f32'}}
  %a = sort 1.0
}

// -----

tile.op @f() grid(1) {
  %v = 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{cannot sort along axis 2}}
  %a = sort %v along 2
}

// -----

tile.op @f() grid(1) {
  %v = 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{an extent cannot be negative}}
  %a = top_k %v, -1
}

// -----

tile.op @f() grid(1) {
  %v = 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{write this as a call: argmax(...)}}
  %a = 1 + argmax %v
}

// -----

tile.op @f() grid(1) {
  %v = 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{this has 1 result(s)}}
  %a, %b = argsort %v
}
