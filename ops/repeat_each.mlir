// repeat_interleave with a count for each element:
// y[o, j, i] = x[o, n, i], for each j from ends[n - 1] to ends[n], where ends = cumsum(repeats)
//
// OUTER, INNER and E are as in repeat_interleave.mlir.

// The extent that y must have.
tile.op @repeat_each_size<I in [i64, i32]>(%repeats: view<N x I>) -> (%size: view<i64>)
    grid(1) {
  %counts = load %repeats[0] : tile<N x i64>
  check %counts >= 0, "'repeats' must not hold a negative count"
  store reduce add(%counts), %size[]
}

tile.op private @repeat_ends<I in [i64, i32]>(%repeats: view<N x I>, %size: i64)
    -> (%ends: view<N x i64>) grid(1) {
  %total = for %n = 0 to N step 4096 iter(%before = 0 : i64) {
    %counts = load %repeats[%n] : tile<4096 x i64>
    check %counts >= 0, "'repeats' must not hold a negative count"
    store %before + scan add(%counts along 0), %ends[%n]
    yield %before + reduce add(%counts)
  }
  check %total == %size, "'output_size' must be the sum of 'repeats'"
}

// Each j finds its n, which is the number of ends up to j, a bit at a time.
tile.op private @repeat_to_ends<E in [i32, i8, i16, i64]>(%x: view<OUTER x N x INNER x E>,
    %ends: view<N x i64>) -> (%y: view<OUTER x M x INNER x E>)
    tune(SPAN in [1, 4, 8, 16, 64, 256, 1024] = min(4096 / min(INNER, 512), 4 * M),
         SLABS in [1, 4, 16, 64, 256] = 4096 / (SPAN * min(INNER, 512)))
    grid(cdiv(INNER, 512) * cdiv(M, SPAN), cdiv(OUTER, SLABS)) {
  %i = program_id(0) % cdiv(INNER, 512) * 512
  %j = program_id(0) / cdiv(INNER, 512) * SPAN
  %o = program_id(1) * SLABS
  %highest = while iter(%bit = 1 : i64) %bit <= N / 2 {
    yield 2 * %bit
  }
  %_, %n = while iter(%bit = %highest, %passed = 0 : tile<SPAN x 1 x i64>) %bit > 0 {
    %end = gather %ends[%passed + %bit - 1] pad M
    yield %bit / 2, select(%end <= %j + iota(SPAN)[:, None], %passed + %bit, %passed)
  }
  store gather %x[%o:, %n, %i:] : tile<SLABS x SPAN x min(INNER, 512) x E>, %y[%o, %j, %i]
}

tile.op @repeat_each<E in [i32, i8, i16, i64], I in [i64, i32]>(
    %x: view<...OUTER x ...N x ...INNER x E>, %repeats: view<N x I>)
    -> (%y: view<...OUTER x ...M x ...INNER x E>) {
  %ends = scratch : view<N x i64>
  launch @repeat_ends(%repeats, M) -> (%ends)
  launch @repeat_to_ends(%x, %ends) -> (%y)
}

tile.op private @sum_to_ends<F in [f32, f16, bf16, f64]>(%dy: view<OUTER x M x INNER x F>,
    %ends: view<N x i64>) -> (%dx: view<OUTER x N x INNER x F>)
    tune(SPAN in [1, 2, 4, 16, 64, 256, 1024] = min(1024 / min(INNER, 512), 4 * N),
         SLABS in [1, 4, 16, 64, 256] = 1024 / (SPAN * min(INNER, 512)))
    grid(cdiv(INNER, 512) * cdiv(N, SPAN), cdiv(OUTER, SLABS)) {
  WIDTH  = min(INNER, 512)
  %i     = program_id(0) % cdiv(INNER, 512) * 512
  %n     = program_id(0) / cdiv(INNER, 512) * SPAN
  %o     = program_id(1) * SLABS
  %ns    = %n + iota(SPAN)[:, None]
  // The clamps bound the loop, even for counts that failed their check.
  %start = min(max(gather %ends[%ns - 1], 0), M)
  %end   = min(max(gather %ends[%ns], 0), M)
  %total = for %r = 0 to reduce max(%end - %start)
      iter(%sum = 0.0 : tile<SLABS x SPAN x WIDTH x f64>) {
    yield %sum + gather %dy[%o:, %start + %r, %i:] where %start + %r < %end
        : tile<SLABS x SPAN x WIDTH x f64>
  }
  store %total, %dx[%o, %n, %i]
}

// dx[o, n, i] = the sum of dy[o, j, i] over the j that repeat n
tile.op @repeat_each_backward<F in [f32, f16, bf16, f64], I in [i64, i32]>(
    %dy: view<...OUTER x ...M x ...INNER x F>, %repeats: view<N x I>)
    -> (%dx: view<...OUTER x ...N x ...INNER x F>) {
  %ends = scratch : view<N x i64>
  launch @repeat_ends(%repeats, M) -> (%ends)
  launch @sum_to_ends(%dy, %ends) -> (%dx)
}
