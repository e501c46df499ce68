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
  // expected-error @+1 {{this divides integers, and so rounds down; if that is not meant, write a number with a point, and if it is, write cast(... / ... to f32)}}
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

tile.op @f(%s: f32) grid(1) {
  // expected-error @+1 {{gelu is not an op; a helper's name starts with @}}
  %a = let gelu(%s)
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
  // expected-error @+1 {{an operator cannot follow this op; write it as a call, with no space before the '('}}
  %a = sqrt (%s) + 1.0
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

// -----

tile.op @f(%s: f32) grid(1) {
  // expected-error @+1 {{comparisons do not chain}}
  %a = 0.0 < %s < 1.0
}

// -----

tile.op @f(%s: f32) grid(1) {
  // expected-error @+1 {{comparisons do not chain}}
  %a = %s > 0.0 & %s < 1.0
}

// -----

tile.op @f(%b: i1) grid(1) {
  // expected-error @+1 {{write '&' once}}
  %a = %b && %b
}

// -----

tile.op @f(%b: i1) grid(1) {
  // expected-error @+1 {{write '|' for 'or'}}
  if %b or %b {}
}

// -----

tile.op @f(%b: i1) grid(1) {
  // expected-error @+1 {{write 'else if'}}
  if %b {} elif %b {}
}

// -----

tile.op @f(%s: f32) grid(1) {
  // expected-error @+1 {{write true, in lower case}}
  %a = select(True, %s, 0.0)
}

// -----

tile.op @f(%s: f32) grid(1) {
  // expected-error @+1 {{unexpected ';'}}
  %a = %s;
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{unexpected '#'; a comment starts with //}}
  # comment
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{unexpected '/*'; a comment starts with //}}
  %a = 1 /* one */
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{unexpected character U+00A0, which is an unusual or invisible space}}
  %a = 1
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{unexpected character U+200B}}
  %a = 1​
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{unexpected character U+2212; outside strings and comments, use ASCII}}
  %a = −1
}

// -----

tile.op @f() grid(1) {
  %v = 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{it is unclear where this reduce ends}}
  %a = 1.0 + reduce add %v * %v
}

// -----

tile.op @f() grid(1) {
  %v = 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{expected a slice, None or a scalar}}
  %a = %v[iota(2)]
}

// -----

tile.op @f() grid(1) {
  %v = 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{has only 2 axes}}
  %a = %v[0, 0, 0]
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{an extent cannot be negative}}
  %a = iota(-1)
}

// -----

tile.op @f(%i: i64) grid(1) {
  // expected-error @+1 {{the name of a value starts with %}}
  AT = %i + 1
}

// -----

tile.op @f(%i: i64) grid(1) {
  // expected-error @+1 {{expected a size, which cannot use a value}}
  %a = iota(%i)
}

// -----

tile.op @f(%n: i64 as N) grid(1) {
  // expected-error @+1 {{N is already a symbol of this op}}
  N = 4
}

// -----

tile.op @f(%n: i64 as N) grid(1) {
  // expected-error @+1 {{this makes a size of more than 128 terms}}
  %a = (N ** 60) ** 60
}

// -----

tile.op @f(%s: f32, %n: i64 as N) grid(1) {
  // expected-error @+1 {{if it is, write cast(N / 4 * 2 to f32)}}
  %a = %s / (N / 4 * 2)
}

// -----

// expected-error @+1 {{is never closed}}
tile.op @f() grid(1) {

// -----

tile.op @f(%y: inout view<N x f32>) grid(1) {
  // expected-error @+1 {{to write a view, use 'store value, %view[...]'}}
  %y[0] = 1.0
}

// -----

tile.op @f(%s: f32) grid(1) {
  // expected-error @+1 {{values never change, so give the result a new name}}
  %s += 1.0
}

// -----

tile.op @f(%b: i1) grid(1) {
  // expected-error @+1 {{to negate a condition, write '~'}}
  %a = !%b
}

// -----

tile.op @f() grid(1) {
  %v = 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{this slice ends before it starts}}
  %a = %v[:, 5:2]
}

// -----

tile.op @f() grid(1) {
  %v = 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{a slice's step cannot be 0}}
  %a = %v[:, ::0]
}

// -----

tile.op @f() grid(1) {
  %v = 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{the bounds of a slice must be sizes}}
  %a = %v[program_id(0):3]
}

// -----

tile.op @f() grid(1) {
  %v = 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{a slice starts at a scalar}}
  %a = slice %v along 1 from iota(2) size 2
}

// -----

tile.op @f() grid(1) {
  %v = 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{random_uniform takes a seed, a position and, if wanted, a stream}}
  %a = random_uniform(1)
}

// -----

tile.op @f() grid(1) {
  %v = 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{the two bounds}}
  %a = random_integers(1, 2, 3)
}

// -----

tile.op @f() grid(1) {
  %v = 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{expected an integer}}
  %a = random_normal(1, %v)
}

// -----

tile.op @f() grid(1) {
  %v = 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{shapes do not match}}
  %a = random_bits(iota(3), iota(4))
}
