// y[o, j, i] = x[o, j / repeats, i]
//
// The caller folds the axes before the repeated one into OUTER, and those after
// it into INNER. Elements are only moved, so any other type goes as the integer
// of its size.

tile.op @repeat_interleave<E in [i32, i8, i16, i64, f32, f16, bf16, f64]>(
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
    -> (%dx: view<...OUTER x ...N x ...INNER x F>) {
  launch gradient @repeat_interleave(none, %repeats, %dy) -> (%dx)
}
