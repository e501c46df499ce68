// RUN: tw-opt %s --split-input-file --verify-diagnostics

tile.op @f(%x: view<4 x 4 x f16>) grid(1) {
  %a = load %x[0, 0] : tile<4 x 4 x f16>
  // expected-error @+1 {{dot takes two tiles and, if wanted, an accumulator}}
  %c = dot %a
}

// -----

tile.op @f(%x: view<4 x 4 x f16>) grid(1) {
  %a = load %x[0, 0] : tile<4 x 4 x f16>
  // expected-error @+1 {{dot takes two tiles and, if wanted, an accumulator}}
  %c = let dot(%a, %a, 0.0, 0.0)
}

// -----

tile.op @f(%x: view<4 x 4 x f16>) grid(1) {
  %a = load %x[0, 0] : tile<4 x 4 x f16>
  %row = load %x[0, 0] : tile<4 x f16>
  // expected-error @+1 {{dot takes tiles of two axes or more, not a 'tile<4 x f16>'}}
  %c = dot %a, %row
}

// -----

tile.op @f(%x: view<4 x 4 x f16>) grid(1) {
  %a = load %x[0, 0] : tile<4 x 4 x f16>
  // expected-error @+1 {{dot takes tiles of two axes or more, not a 'f16'}}
  %c = dot 2.0, %a
}

// -----

tile.op @f(%x: view<4 x 4 x f16>) grid(1) {
  %a = load %x[0, 0] : tile<4 x 4 x f16>
  %b = load %x[0, 0] : tile<3 x 4 x f16>
  // expected-error @+1 {{cannot multiply 'tile<4 x 4 x f16>' by 'tile<3 x 4 x f16>': the inner extents differ}}
  %c = dot %a, %b
}

// -----

tile.op @f(%x: view<M x N x f16>) grid(1) {
  %a = load %x[0, 0] : tile<M x N x f16>
  // expected-error @+1 {{cannot multiply 'tile<M x N x f16>' by 'tile<M x N x f16>': the inner extents differ}}
  %c = dot %a, %a
}

// -----

tile.op @f(%x: view<4 x 4 x f16>) grid(1) {
  %a = load %x[0, 0] : tile<4 x 4 x f16>
  %b = load %x[0, 0] : tile<4 x 4 x bf16>
  // expected-error @+1 {{operands differ in element type: 'f16' and 'bf16'; cast one of them}}
  %c = dot %a, %b
}

// -----

tile.op @f(%x: view<4 x 4 x f16>) grid(1) {
  %a = load %x[0, 0] : tile<4 x 4 x i16>
  // expected-error @+1 {{dot takes i8 or u8 when its accumulator is i32, not 'i16'}}
  %c = dot %a, %a
}

// -----

tile.op @f(%x: view<4 x 4 x f16>) grid(1) {
  %a = load %x[0, 0] : tile<4 x 4 x f16>
  // expected-error @+1 {{dot takes an accumulator of f32, f64 or i32, not 'f16'}}
  %c = dot %a, %a, %a
}

// -----

tile.op @f(%x: view<4 x 4 x f16>) grid(1) {
  %a = load %x[0, 0] : tile<4 x 4 x f16>
  %acc = load %x[0, 0] : tile<4 x 3 x f32>
  // expected-error @+1 {{cannot broadcast 'tile<4 x 3 x f32>' to 'tile<4 x 4 x f32>'}}
  %c = dot %a, %a, %acc
}

// -----

tile.op @f(%x: view<4 x 4 x f16>) grid(1) {
  %a = load %x[0, 0] : tile<4 x 4 x f64>
  %acc = load %x[0, 0] : tile<4 x 4 x f32>
  // expected-error @+1 {{dot takes f16, bf16 or f32 when its accumulator is f32, not 'f64'}}
  %c = dot %a, %a, %acc
}

// -----

tile.op @f<T in [f32, f64]>(%x: view<4 x 4 x T>) grid(1) {
  %a = load %x[0, 0] : tile<4 x 4 x T>
  // expected-error @+1 {{dot takes f16, bf16 or f32 when its accumulator is f32, not 'f64', which 'T' may be}}
  %c = dot %a, %a
}

// -----

tile.op @f(%x: view<4 x 4 x f16>) grid(1) {
  %a = load %x[0, 0] : tile<4 x 4 x f16>
  %b = load %x[0, 0] : tile<2 x 4 x f16>
  %c = load %x[0, 0] : tile<4 x 4 x f32>
  // expected-error @+1 {{cannot multiply 'tile<4 x 4 x f16>' by 'tile<2 x 4 x f16>': the inner extents differ}}
  %d = "tile.dot"(%a, %b, %c) : (!tile.tile<4 x 4 x f16>, !tile.tile<2 x 4 x f16>,
      !tile.tile<4 x 4 x f32>) -> !tile.tile<4 x 4 x f32>
}

// -----

tile.op @f(%x: view<4 x 4 x f16>) grid(1) {
  %a = load %x[0, 0] : tile<4 x 4 x f16>
  %b = load %x[0, 0] : tile<4 x 4 x f32>
  %c = load %x[0, 0] : tile<4 x 4 x f32>
  // expected-error @+1 {{each operand's element must be a 'f16', but is a 'f32'}}
  %d = "tile.dot"(%a, %b, %c) : (!tile.tile<4 x 4 x f16>, !tile.tile<4 x 4 x f32>,
      !tile.tile<4 x 4 x f32>) -> !tile.tile<4 x 4 x f32>
}

// -----

tile.op @f(%x: view<4 x 4 x f16>) grid(1) {
  %a = load %x[0, 0] : tile<4 x 4 x f16>
  %b = load %x[0, 0] : tile<4 x 4 x f16>
  %c = load %x[0, 0] : tile<4 x 2 x f32>
  // expected-error @+1 {{the accumulator must be a 'tile<4 x 4 x f32>', but is a 'tile<4 x 2 x f32>'}}
  %d = "tile.dot"(%a, %b, %c) : (!tile.tile<4 x 4 x f16>, !tile.tile<4 x 4 x f16>,
      !tile.tile<4 x 2 x f32>) -> !tile.tile<4 x 2 x f32>
}

// -----

tile.op @f(%x: view<4 x 4 x f16>) grid(1) {
  %a = load %x[0, 0] : tile<4 x 4 x f16>
  %b = load %x[0, 0] : tile<4 x 4 x f16>
  %c = load %x[0, 0] : tile<4 x 4 x f32>
  // expected-error @+1 {{the result must be a 'tile<4 x 4 x f32>', but is a 'tile<4 x 4 x f64>'}}
  %d = "tile.dot"(%a, %b, %c) : (!tile.tile<4 x 4 x f16>, !tile.tile<4 x 4 x f16>,
      !tile.tile<4 x 4 x f32>) -> !tile.tile<4 x 4 x f64>
}

// -----

tile.op @f(%s: f32) grid(1) {
  // expected-error @+1 {{bits takes a view}}
  %n = bits %s
}

// -----

tile.op @f(%x: view<4 x 4 x f16>) grid(1) {
  // expected-error @+1 {{bits takes a view}}
  %n = let bits(%x, 0)
}

// -----

tile.op @f(%x: view<4 x 4 x 4 x f16>) grid(1) {
  %a = load %x[0, 0, 0] : tile<2 x 4 x 4 x f16>
  %b = load %x[0, 0, 0] : tile<3 x 4 x 4 x f16>
  // expected-error @+1 {{the batch axes do not broadcast}}
  %c = dot %a, %b
}
