// RUN: tw-opt %s --split-input-file --verify-diagnostics

tile.op @f(%s: f32) grid(1) {
  // expected-error @+1 {{expected a number}}
  %a = constant %s : f32
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{the value must be a 'f32', but is a 'i64'}}
  %a = "tile.constant"() <{value = 1 : i64}> : () -> f32
}

// -----

tile.op @f(%i: i64) grid(1) {
  // expected-error @+1 {{expected a size}}
  %a = size %i
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{expected a size}}
  %a = "tile.size"() <{value = "N"}> : () -> i64
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{there is no axis 1 in a grid of rank 1}}
  %a = program_id 1
}

// -----

tile.op @f(%x: view<B x D x f32>) grid(1) {
  // expected-error @+1 {{cannot measure along axis 2 of a view of rank 2}}
  %a = dim %x, 2
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{cannot count along axis 1 of a tile of rank 1}}
  %a = iota along 1 : tile<8 x i64>
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{cannot count along axis -2 of a tile of rank 1}}
  %a = iota along -2 : tile<8 x i64>
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{iota takes i32 or i64, not 'f32'}}
  %a = iota : tile<8 x f32>
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{iota makes a tile, not a 'i64'}}
  %a = iota : i64
}

// -----

tile.op @f(%s: f32) grid(1) {
  // expected-error @+1 {{the condition must be a 'i1', but is a 'f32'}}
  check %s, "not zero"
}

// -----

tile.op @f(%s: f32, %b: i1) grid(1) {
  // expected-error @+1 {{only a check in a host body can put values in its message}}
  check %b, "s is {}", %s
}

// -----

tile.op @f(%s: f32, %b: i1) {
  // expected-error @+1 {{the message has 2 '{}', but 1 value(s) follow}}
  check %b, "{} and {}", %s
}

// -----

tile.op @f(%b: i1) grid(1) {
  // expected-error @+1 {{expected ','}}
  check %b "no comma"
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{the condition after 'where' must be a 'tile<4 x 8 x i1>', but is a 'tile<4 x 8 x f32>'}}
  print "v", %v where %v
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  // expected-error @+1 {{expected string}}
  print %v
}
