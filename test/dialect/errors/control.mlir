// RUN: tw-opt %s --split-input-file --verify-diagnostics

tile.op @f(%s: f32) grid(1) {
  // expected-error @+1 {{expected an integer, but this is a 'f32'}}
  for %c = 0 to %s {}
}

// -----

tile.op @f() grid(1) {
  %k = iota : tile<8 x i64>
  // expected-error @+1 {{expected an 'i64', but this is a 'tile<8 x i64>'}}
  for %c = 0 to %k {}
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{expected 'to'}}
  for %c = 0, 4 {}
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{this block must end with a yield of 1 value(s)}}
  %a = for %c = 0 to 4 iter(%sum = 0.0) {}
}

// -----

tile.op @f() grid(1) {
  %v = let 1.0 : tile<4 x 8 x f32>
  %a = for %c = 0 to 4 iter(%sum = 0.0) {
    // expected-error @+1 {{expected a 'f32', but this is a 'tile<4 x 8 x f32>'}}
    yield %sum + %v
  }
}

// -----

tile.op @f() grid(1) {
  %a = for %c = 0 to 4 iter(%sum = 0.0) {
    // expected-error @+1 {{expected 1 value(s), but this yields 2}}
    yield %sum, %sum
  }
}

// -----

tile.op @f() grid(1) {
  for %c = 0 to 4 {
    // expected-error @+1 {{expected 0 value(s), but this yields 1}}
    yield %c
  }
}

// -----

tile.op @f() grid(1) {
  %m = let true : tile<8 x i1>
  // expected-error @+1 {{expected an 'i1', but this is a 'tile<8 x i1>'}}
  if %m {}
}

// -----

tile.op @f(%b: i1) grid(1) {
  // expected-error @+1 {{an if that yields values needs an else}}
  %a = if %b {
    yield 1
  }
}

// -----

tile.op @f(%s: f32, %i: i64, %b: i1) grid(1) {
  %a = if %b {
    yield %s
  } else {
    // expected-error @+1 {{expected a 'f32', but this is a 'i64'}}
    yield %i
  }
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{expected an 'i1', but this is a 'i64'}}
  %a = while iter(%c = 4) %c {
    yield %c - 1
  }
}

// -----

tile.op @f(%b: i1) grid(1) {
  // expected-error @+1 {{expected one block; use for, if and while for control flow}}
  if %b {
    print "b", %b
  ^other:
    print "b", %b
  }
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{expects parent op}}
  yield
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{there is no op named 'tile.let'}}
  "tile.let"() : () -> ()
}

// -----

tile.op @f() grid(1) {
  %a = let 0 : i32
  // expected-error @+1 {{a loop's counter must be a signed i64}}
  scf.for %c = %a to %a step %a : i32 {}
}

// -----

tile.op @f(%s: f32) grid(1) {
  // expected-error @+1 {{there is no op named 'arith.addf'}}
  %a = arith.addf %s, %s : f32
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{tile.op cannot stand inside an op or a helper}}
  tile.op @inner() grid(1) {}
}
