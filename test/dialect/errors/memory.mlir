// RUN: tw-opt %s --split-input-file --verify-diagnostics

tile.op @f(%s: f32) grid(1) {
  // expected-error @+1 {{expected a view, but %s is a 'f32'}}
  %a = load %s[0] : f32
}

// -----

tile.op @f(%x: view<B x D x f32>) grid(1) {
  // expected-error @+1 {{a 'view<B x D x f32>' takes 2 indices, but was given 1}}
  %a = load %x[0] : f32
}

// -----

tile.op @f(%x: view<B x D x f32>, %s: f32) grid(1) {
  // expected-error @+1 {{expected an integer, but this is a 'f32'}}
  %a = load %x[%s, 0] : f32
}

// -----

tile.op @f(%x: view<B x D x f32>) grid(1) {
  %k = iota : tile<8 x i64>
  // expected-error @+1 {{offsets must be scalars; for tiles of indices, use gather or scatter}}
  %a = load %x[0, %k] : tile<8 x f32>
}

// -----

tile.op @f(%x: view<B x D x f32>) grid(1) {
  // expected-error @+1 {{expected ':'}}
  %a = load %x[0, 0]
}

// -----

tile.op @f(%x: view<B x D x f32>) grid(1) {
  // expected-error @+1 {{cannot read a 'view<4 x f32>'}}
  %a = load %x[0, 0] : view<4 x f32>
}

// -----

tile.op @f(%x: view<B x D x f32>) grid(1) {
  // expected-error @+1 {{a 'tile<2 x 2 x 2 x f32>' has more axes than a 'view<B x D x f32>'}}
  %a = load %x[0, 0] : tile<2 x 2 x 2 x f32>
}

// -----

tile.op @f(%x: view<B x D x f32>) grid(1) {
  // expected-error @+1 {{'along' names 2 axes for a 'tile<8 x f32>'}}
  %a = load %x[0, 0] along [0, 1] : tile<8 x f32>
}

// -----

tile.op @f(%x: view<B x D x f32>) grid(1) {
  // expected-error @+1 {{cannot load along axis 2 of a view of rank 2}}
  %a = load %x[0, 0] along [2] : tile<8 x f32>
}

// -----

tile.op @f(%x: view<B x D x f32>) grid(1) {
  // expected-error @+1 {{axis 0 is named twice}}
  %a = load %x[0, 0] along [0, 0] : tile<8 x 8 x f32>
}

// -----

tile.op @f(%x: view<B x D x f32>) grid(1) {
  %m = let true : tile<8 x i1>
  // expected-error @+1 {{cannot broadcast 'tile<8 x i1>' to 'tile<4 x i1>'}}
  %a = load %x[0, 0] where %m : tile<4 x f32>
}

// -----

tile.op @f(%x: view<B x D x f32>) grid(1) {
  %k = iota : tile<8 x i64>
  // expected-error @+1 {{the condition after 'where' must be a 'tile<8 x i1>', but is a 'tile<8 x i64>'}}
  %a = load %x[0, 0] where %k : tile<8 x f32>
}

// -----

tile.op @f(%x: view<B x D x f32>) grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{must be a scalar}}
  %a = load %x[0, 0] pad %v : tile<4 x 8 x f32>
}

// -----

tile.op @f(%n: view<N x i32>) grid(1) {
  // expected-error @+1 {{expected an 'i32', but this number is a float}}
  %a = load %n[0] pad 0.5 : tile<8 x i32>
}

// -----

tile.op @f(%x: view<B x D x f32>) grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{cannot write to the input %x; declare it 'inout', or write to an output}}
  store %v, %x[0, 0]
}

// -----

tile.op @f() -> (%y: view<8 x 8 x f32>) grid(1) {
  %w = let 1.0 : tile<8 x 4 x f32>
  %m = let true : tile<8 x i1>
  // expected-error @+1 {{shapes do not match: 'tile<8 x 4 x f32>' and 'tile<8 x i1>'}}
  store %w, %y[0, 0] where %m
}

// -----

tile.op @f() -> (%y: view<8 x 8 x f32>) grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{write it with 'store value, %view[...]'}}
  store %y[0, 0], %v
}

// -----

tile.op @f(%x: view<B x D x f32>) grid(1) {
  %k = iota : tile<8 x i64>
  // expected-error @+1 {{cannot broadcast 'tile<8 x i64>' to 'tile<4 x i64>'}}
  %a = gather %x[0, %k] : tile<4 x f32>
}

// -----

tile.op @f(%x: view<B x D x f32>) grid(1) {
  %k = iota : tile<8 x i64>
  // expected-error @+1 {{cannot write to the input %x}}
  scatter 1.0, %x[0, %k]
}

// -----

tile.op @f() -> (%y: view<8 x 8 x f32>) grid(1) {
  %w = let 1.0 : tile<8 x 4 x f32>
  %k = iota : tile<8 x i64>
  // expected-error @+1 {{shapes do not match}}
  scatter %w, %y[0, %k]
}

// -----

tile.op @f() -> (%y: view<8 x 8 x f32>) grid(1) {
  %k = iota : tile<8 x i64>
  // expected-error @+1 {{expected add, min, max, and, or, xor, exchange or cas}}
  atomic mul 1.0, %y[0, %k]
}

// -----

tile.op @f() -> (%y: view<8 x 8 x f32>) grid(1) {
  %k = iota : tile<8 x i64>
  // expected-error @+1 {{atomic takes integers of 16 bits or more, not 'f32'}}
  atomic xor 1.0, %y[0, %k]
}

// -----

tile.op @f(%h: inout view<8 x i8>) grid(1) {
  // expected-error @+1 {{atomic takes integers and floats of 16 bits or more, not 'i8'}}
  atomic add 1, %h[0]
}

// -----

tile.op @f(%x: view<B x D x f32>, %s: f32, %i: i64) grid(1) {
  // expected-error @+1 {{a 'view<B x D x f32>' takes 2 indices, but was given 1}}
  %a = "tile.gather"(%x, %i, %s) <{operandSegmentSizes = array<i32: 1, 1, 1, 0>}>
      : (!tile.view<B x D x f32>, i64, f32) -> f32
}

// -----

tile.op @f(%x: view<B x D x f32>, %s: f32, %i: i64) grid(1) {
  // expected-error @+1 {{the data must be a 'f32', but is a 'f16'}}
  %a = "tile.gather"(%x, %i, %i, %s) <{operandSegmentSizes = array<i32: 1, 2, 1, 0>}>
      : (!tile.view<B x D x f32>, i64, i64, f32) -> f16
}

// -----

tile.op @f(%x: view<B x D x f32>, %i: i64) grid(1) {
  // expected-error @+1 {{the pad value must be a 'f32', but is a 'i64'}}
  %a = "tile.gather"(%x, %i, %i, %i) <{operandSegmentSizes = array<i32: 1, 2, 1, 0>}>
      : (!tile.view<B x D x f32>, i64, i64, i64) -> f32
}

// -----

tile.op @f(%x: view<B x D x f32>, %s: f32, %i: i64) grid(1) {
  // expected-error @+1 {{each index must be a 'i64', but is a 'f32'}}
  %a = "tile.gather"(%x, %i, %s, %s) <{operandSegmentSizes = array<i32: 1, 2, 1, 0>}>
      : (!tile.view<B x D x f32>, i64, f32, f32) -> f32
}

// -----

tile.op @f(%s: f32, %i: i64) -> (%y: view<8 x 8 x f32>) grid(1) {
  // expected-error @+1 {{the result must be a 'f32', but is a 'i64'}}
  %a = "tile.atomic"(%s, %y, %i, %i) <{kind = 0 : i32, operandSegmentSizes = array<i32: 1, 1, 2, 0>}>
      : (f32, !tile.view<8 x 8 x f32>, i64, i64) -> i64
}
