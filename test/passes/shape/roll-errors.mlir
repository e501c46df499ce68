// RUN: tw-opt %s --tile-specialize=set=D=2097153..4194304 --tile-simplify --tile-roll --split-input-file --verify-diagnostics

tile.op @f(%x: view<B x D x f32>) -> (%y: view<8 x 8 x f32>) grid(1) {
  %a = load %x[0, 0] : tile<D x f32>
  // expected-note @+2 {{loop over D in chunks, bound the extent with min, or compile for a smaller size}}
  // expected-error @+1 {{tiles of extent D can be too large for the chip, and the compiler cannot loop over them because this scan needs a whole one}}
  %c = scan add %a along 0
  store %c, %y[0, 0]
}

// -----

tile.op @f(%x: view<B x D x f32>, %i: i64) -> (%y: view<8 x 8 x f32>) grid(1) {
  %a = load %x[0, 0] : tile<D x f32>
  // expected-note @+2 {{loop over D}}
  // expected-error @+1 {{this loop carries one}}
  %c = for %j = 0 to %i iter(%d = %a) {
    yield %d * %d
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
