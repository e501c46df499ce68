// RUN: tw-opt %s --split-input-file --verify-diagnostics

tile.op @f(%x: view<B x D x f32>) {
  // expected-error @+1 {{a host body cannot hold this load; for a kernel, give the op a grid(...)}}
  %a = load %x[0, 0] : f32
}

// -----

tile.op @f() {
  // expected-error @+1 {{a host body cannot hold this while}}
  while false {}
}

// -----

tile.op @f(%b: i1) {
  // expected-error @+1 {{a host body cannot hold this if}}
  %a = if %b {
    yield 1
  } else {
    yield 2
  }
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{this scratch belongs in a host body, not in a kernel}}
  %a = scratch : view<4 x f32>
}

// -----

tile.op @f() {
  // expected-error @+1 {{every extent of scratch must be a size, not '?'}}
  %a = scratch : view<? x f32>
}

// -----

tile.op @f() {
  // expected-error @+1 {{must be}}
  %a = scratch : tile<4 x f32>
}

// -----

tile.op @f(%x: view<B x D x f32>) {
  // expected-error @+1 {{cannot slice along axis 2 of a view of rank 2}}
  %a = slice %x along 2 from 0 size 1
}

// -----

tile.op @f(%x: view<B x D x f32>, %i: i64) {
  // expected-error @+1 {{the result must be a 'view<? x D x f32>', but is a 'view<B x D x f32>'}}
  %a = "tile.slice"(%x, %i, %i) <{axis = 0 : i32}>
      : (!tile.view<B x D x f32>, i64, i64) -> !tile.view<B x D x f32>
}

// -----

tile.op @f() {
  // expected-error @+1 {{no op @f is defined before this launch}}
  launch @f()
}

// -----

tile.op @g(%a: f32) -> (%c: view<8 x 8 x f32>) grid(1) {}
tile.op @f() -> (%y: view<8 x 8 x f32>) {
  // expected-error @+1 {{@g has 1 input(s) and 1 output(s), but was given 2 and 0}}
  launch @g(1.0, %y)
}

// -----

tile.op @g(%a: f32) grid(1) {}
tile.op @f() {
  // expected-error @+1 {{%a of @g cannot be left out}}
  launch @g(none)
}

// -----

tile.op @g(%a: i64) grid(1) {}
tile.op @f(%s: f32) {
  // expected-error @+1 {{%a of @g is a 'i64', but was given a 'f32'}}
  launch @g(%s)
}

// -----

tile.op @g(%a: view<N x f32>) grid(1) {}
tile.op @f(%x: view<B x D x f32>) {
  // expected-error @+1 {{%a of @g is a 'view<N x f32>', but was given a 'view<B x D x f32>'}}
  launch @g(%x)
}

// -----

tile.op @g<T in [f32, f16]>(%a: view<N x T>) grid(1) {}
tile.op @f(%n: view<N x i32>) {
  // expected-error @+1 {{%a of @g is a 'view<N x T>', but was given a 'view<N x i32>'}}
  launch @g(%n)
}

// -----

tile.op @g() -> (%c: view<8 x 8 x f32>) grid(1) {}
tile.op @f(%x: view<B x D x f32>) {
  %a = slice %x along 0 from 0 size 8
  // expected-error @+1 {{cannot write to the input %x}}
  launch @g() -> (%a)
}

// -----

tile.op @g(%a: f32, %b: f32 = 1.0) grid(1) {}
tile.op @f() {
  // expected-error @+1 {{@g has no input named c}}
  launch @g(1.0, c = 2.0)
}

// -----

tile.op @g(%a: f32, %b: f32 = 1.0) grid(1) {}
tile.op @f() {
  // expected-error @+1 {{a is given twice}}
  launch @g(1.0, a = 2.0)
}

// -----

tile.op @g(%a: f32, %b: f32 = 1.0) grid(1) {}
tile.op @f() {
  // expected-error @+1 {{an argument after a named one needs a name too}}
  launch @g(a = 1.0, 2.0)
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{expected a view or a tile, but this is a 'i64'}}
  %a = slice 8 along 0 from 0 size 1
}
