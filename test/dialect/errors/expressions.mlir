// RUN: tw-opt %s --split-input-file --verify-diagnostics

tile.op @f() grid(1) {
  // expected-error @+1 {{%nothing is not defined here}}
  %a = let %nothing + 1
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{%later is not defined here}}
  %a = let %later + 1
  %later = let 1
}

// -----

tile.op @f(%b: i1) grid(1) {
  if %b {
    %inner = let 1
  }
  // expected-error @+1 {{%inner is not defined here}}
  %a = let %inner
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{expected a value, number or symbol}}
  %a = let 1 + * 2
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{expected ')'}}
  %a = let (1 + 2 : i64
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{a float needs a point, as in 1.0e-5}}
  %a = let 1e-5
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{this integer does not fit 64 bits}}
  %a = let 9223372036854775808
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{256 does not fit in 'i8'}}
  %a = let 256 : i8
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{-129 does not fit in 'i8'}}
  %a = let -129 : i8
}

// -----

tile.op @f(%x: f16) grid(1) {
  %largest = let %x * 65519.0 + inf
  // expected-error @+1 {{this number is too large for 'f16'}}
  %a = let %x * 100000.0
}

// -----

tile.op @f(%x: f16) grid(1) {
  // expected-error @+1 {{this number is too large for 'f16'}}
  %a = let %x / 65536
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{this number is too large for 'f32'}}
  %a = let -1.0e39
}

// -----

tile.op @f(%i: i64) grid(1) {
  // expected-error @+1 {{expected an 'i64', but this number is a float}}
  %a = let %i * 0.5
}

// -----

tile.op @f(%s: f32) grid(1) {
  // expected-error @+1 {{this divides integers, and so rounds down; write a number with a point, or cast the quotient}}
  %a = let %s * (1 / 2)
}

// -----

tile.op @f(%x: view<B x D x f32>) grid(1) {
  // expected-error @+1 {{expected a tile or a scalar, but this is a 'view<B x D x f32>'; load from it first}}
  %a = let %x * 2.0
}

// -----

tile.op @f(%s: f32, %i: i64) grid(1) {
  // expected-error @+1 {{operands differ in element type: 'f32' and 'i64'; cast one of them}}
  %a = let %s + %i
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  %w = let 1.0 : tile<8 x 4 x f32>
  // expected-error @+1 {{shapes do not match: 'tile<4 x 8 x f32>' and 'tile<8 x 4 x f32>'}}
  %a = let %v + %w
}

// -----

tile.op @f(%s: f32) grid(1) {
  // expected-error @+1 {{this is a 'f32', not a 'f16'}}
  %a = let %s : f16
}

// -----

tile.op @f(%s: f32) grid(1) {
  // expected-error @+1 {{this is a 'f32', not a 'view<4 x f32>'}}
  %a = let %s : view<4 x f32>
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{cannot broadcast 'tile<4 x 8 x f32>' to 'tile<8 x f32>'}}
  %a = let %v : tile<8 x f32>
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{reduce is not an elementwise op, and so cannot be called inside an expression}}
  %a = let reduce(%v)
}

// -----

tile.op @f(%s: f32) grid(1) {
  // expected-error @+1 {{gelu is not an op; a helper's name starts with @}}
  %a = let gelu(%s)
}

// -----

tile.op @f(%s: f32) grid(1) {
  // expected-error @+1 {{a comparison is a function, as in lt(%a, %b)}}
  %a = let %s < 0.0
}

// -----

tile.op @f(%s: f32) grid(1) {
  // expected-error @+1 {{a comparison is a function}}
  %a = select %s == 0.0, 1.0, %s
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<8 x f32>
  // expected-error @+1 {{reduce needs a statement of its own}}
  %a = let %v - reduce add %v
}

// -----

tile.op @f(%s: f32) grid(1) {
  // expected-error @+1 {{sqrt takes 1 operand(s), but was given 2}}
  %a = let sqrt(%s, %s)
}

// -----

tile.op @f(%s: f32) grid(1) {
  // expected-error @+1 {{sqrt takes no 'to'}}
  %a = let sqrt(%s to f16)
}

// -----

tile.op @f(%s: f32) grid(1) {
  // expected-error @+1 {{cast needs 'to' and an element type}}
  %a = let cast(%s)
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{cast needs 'to' and an element type}}
  %a = cast %v to tile<4 x 8 x f16>
}

// -----

tile.op @f(%s: f32) grid(1) {
  // expected-error @+1 {{an operator cannot follow this op; start the statement with 'let'}}
  %a = sqrt(%s) + 1.0
}

// -----

tile.op @f(%s: f32) grid(1) {
  // expected-error @+1 {{expected operation name}}
  %a = %s + 1.0
}

// -----

tile.op @f(%i: i64) grid(1) {
  // expected-error @+1 {{program_id takes the number of an axis}}
  %a = let program_id(%i)
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{program_id takes the number of an axis}}
  %a = program_id -1
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{program_id takes the number of an axis}}
  %a = program_id()
}

// -----

tile.op @f(%s: f32) grid(1) {
  // expected-error @+1 {{present takes a view}}
  %a = present %s
}

// -----

tile.op @f(%x: view<B x D x f32>) grid(1) {
  // expected-error @+1 {{dim takes a view and the number of an axis}}
  %a = dim %x
}

// -----

// expected-error @+1 {{this belongs inside an op or a helper}}
%a = tile.let 1
