// RUN: tw-opt %s --split-input-file --verify-diagnostics

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{cannot broadcast 'tile<4 x 8 x f32>' to 'tile<8 x 8 x f32>'}}
  %a = broadcast %v : tile<8 x 8 x f32>
}

// -----

tile.op @f(%s: f32) grid(1) {
  // expected-error @+1 {{the result must be a 'tile<4 x 8 x f32>', but is a 'tile<4 x 8 x f16>'}}
  %a = broadcast %s : tile<4 x 8 x f16>
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{cannot reshape 'tile<4 x 8 x f32>' to 'tile<16 x f32>', which has another number of elements}}
  %a = reshape %v : tile<16 x f32>
}

// -----

tile.op @f(%x: view<B x D x f32>) grid(1) {
  %a = load %x[0, 0] : tile<B x D x f32>
  // expected-error @+1 {{which has another number of elements}}
  %c = reshape %a : tile<D x D x f32>
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{the order names 1 axes for a 'tile<4 x 8 x f32>'}}
  %a = permute %v [0]
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{axis 1 is named twice}}
  %a = permute %v [1, 1]
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{cannot permute along axis 2 of a tile of rank 2}}
  %a = permute %v [0, 2]
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{the result must be a 'tile<8 x 4 x f32>', but is a 'tile<4 x 8 x f32>'}}
  %a = permute %v [1, 0] : tile<4 x 8 x f32>
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{cannot permute between a view and a tile}}
  %a = permute %v [1, 0] : view<8 x 4 x f32>
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{split takes a tile of two or more axes whose last extent is 2, not a 'tile<4 x 8 x f32>'}}
  %a, %c = split %v
}

// -----

tile.op @f() grid(1) {
  %p = let 1.0 : tile<4 x 2 x f32>
  // expected-error @+1 {{this has 2 result(s), but names are given for 1}}
  %a = split %p
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  %w = let 1.0 : tile<8 x 4 x f32>
  // expected-error @+1 {{shapes do not match}}
  %a = join %v, %w
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  %k = iota : tile<8 x i64>
  // expected-error @+1 {{operands differ in element type}}
  %a = join %v, %k
}

// -----

tile.op @f() grid(1) {
  %a = let 0.0 : tile<1 x 1 x 1 x 1 x 1 x 1 x 1 x 1 x f32>
  // expected-error @+1 {{the limit is 8 axes}}
  %c = join %a, %a
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  %w = let 1.0 : tile<8 x 4 x f32>
  // expected-error @+1 {{each operand must be a 'tile<4 x 8 x f32>', but is a 'tile<8 x 4 x f32>'}}
  %a = "tile.join"(%v, %w)
      : (!tile.tile<4 x 8 x f32>, !tile.tile<8 x 4 x f32>) -> !tile.tile<4 x 8 x 2 x f32>
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0
  // expected-error @+1 {{take needs a tile, not a 'f32'}}
  %a = take %v[]
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  %k = iota : tile<8 x i64>
  // expected-error @+1 {{a 'tile<4 x 8 x f32>' takes 2 indices, but was given 1}}
  %a = take %v[%k]
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  %k = iota : tile<8 x i64>
  // expected-error @+1 {{take needs one index for each axis of its source}}
  %a = "tile.take"(%v, %k) : (!tile.tile<4 x 8 x f32>, !tile.tile<8 x i64>) -> !tile.tile<8 x f32>
}

// -----

tile.op @f() grid(1) {
  %k = iota : tile<8 x i64>
  %m = let true : tile<8 x i1>
  // expected-error @+1 {{each index must be a 'tile<8 x i64>', but is a 'tile<8 x i1>'}}
  %a = "tile.take"(%k, %m) : (!tile.tile<8 x i64>, !tile.tile<8 x i1>) -> !tile.tile<8 x i64>
}
