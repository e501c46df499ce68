// RUN: tw-opt %s --tile-specialize=set=D=2097153..4194304 --tile-simplify --tile-roll --split-input-file --verify-diagnostics

tile.op @f(%x: view<B x D x f32>) -> (%y: view<8 x 8 x f32>) grid(1) {
  %a = load %x[0, 0] : tile<D x f32>
  %b = scan add %a along 0 reverse
  // expected-note @+2 {{loop over D in chunks, bound the extent with min, or compile for a smaller size}}
  // expected-error @+1 {{tiles of extent D can be too large for the chip, and the compiler cannot loop over them because this scan runs the other way from one that it would share a loop with}}
  %c = scan add %b along 0
  store %c, %y[0, 0]
}

// -----

tile.op @f(%x: view<B x D x f32>, %i: i64) -> (%y: view<8 x 8 x f32>) grid(1) {
  %a = load %x[0, 0] : tile<D x f32>
  // expected-note @+2 {{loop over D}}
  // expected-error @+1 {{this loop carries one, and does more than compute it}}
  %c = for %j = 0 to %i iter(%d = %a) {
    %sum = reduce add %d
    yield %d / %sum
  }
  store %c, %y[0, 0]
}

// -----

tile.op @f(%x: view<B x D x f32>) -> (%y: view<8 x 8 x f32>) grid(1) {
  // expected-note @+2 {{loop over D}}
  // expected-error @+1 {{this tile has that extent twice}}
  %a = load %x[0, 0] : tile<D x D x f32>
  store %a, %y[0, 0]
}

// -----

tile.op @f(%x: inout view<D x f32>) -> (%y: view<D x f32>) grid(1) {
  %a = load %x[0] : tile<D x f32>
  %sum = reduce add %a
  // expected-note @+2 {{loop over D}}
  // expected-error @+1 {{this overwrites what would have to be read again}}
  store %sum, %x[0]
  store %a / %sum, %y[0]
}

// -----

// The message speaks of the reduction, since the file has no loop.
tile.op @f(%x: view<A x B x f32>) -> (%y: view<A x B x f32>) grid(1) {
  %v = load %x[0, 0] : tile<A x B x f32>
  // expected-note @+2 {{loop over A}}
  // expected-error @+1 {{because it already loops over B, and needs this whole result while it does}}
  %s = reduce add %v along 1
  %t = reduce add %v along 0
  store %v - %s - %t, %y[0, 0]
}
