// y[o, j, i] = x[o, j / repeats, i]
//
// The caller folds the axes before the repeated one into OUTER, and those after
// it into INNER. Elements are only moved, so any type goes as the integer of its
// size.

tile.op @repeat_interleave<E in [i32, i8, i16, i64]>(
    %x: view<...OUTER x ...N x ...INNER x E>, %repeats: i64 as R)
    -> (%y: view<...OUTER x ...N * R x ...INNER x E>)
    tune(SPAN in [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192]
           = min(4096 / min(INNER, 512), 2 * N * R),
         SLABS in [1, 4, 16, 64, 256, 1024] = 4096 / (SPAN * min(INNER, 512)))
    grid(cdiv(INNER, 512) * cdiv(N * R, SPAN), cdiv(OUTER, SLABS)) {
  %i = program_id(0) % cdiv(INNER, 512) * 512
  %j = program_id(0) / cdiv(INNER, 512) * SPAN
  %o = program_id(1) * SLABS
  %v = gather %x[%o:, (%j + iota(SPAN)[:, None]) / R, %i:]
      : tile<SLABS x SPAN x min(INNER, 512) x E>
  store %v, %y[%o, %j, %i]
}

// dx[o, n, i] = the sum of dy[o, n * repeats + r, i] over r
tile.op @repeat_interleave_backward<F in [f32, f16, bf16, f64]>(
    %dy: view<...OUTER x ...N * R x ...INNER x F>, %repeats: i64 as R)
    -> (%dx: view<...OUTER x ...N x ...INNER x F>)
    tune(SPAN in [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048]
           = min(1024 / min(INNER, 512), 2 * N),
         SLABS in [1, 4, 16, 64, 256] = 1024 / (SPAN * min(INNER, 512)))
    grid(cdiv(INNER, 512), cdiv(N, SPAN), cdiv(OUTER, SLABS)) {
  WIDTH  = min(INNER, 512)
  %i     = program_id(0) * 512
  %n     = program_id(1) * SPAN
  %o     = program_id(2) * SLABS
  %is    = %i + iota(WIDTH)
  %ns    = %n + iota(SPAN)[:, None]
  %os    = %o + iota(SLABS)[:, None, None]
  %total = for %r = 0 to R iter(%sum = 0.0 : tile<SLABS x SPAN x WIDTH x f64>) {
    yield %sum + cast(gather %dy[%os, %ns * R + %r, %is] to f64)
  }
  store %total, %dx[%o, %n, %i]
}
