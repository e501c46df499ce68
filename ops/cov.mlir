// With w = fweights * aweights, and xc = x less each row's weighted mean:
//   c = xc (xc w)^T / d
//   d = sum(w) - correction * sum(w * aweights) / sum(w)
// Both factors take sqrt(w), so they are one matrix, and one triangle will do.

tile.op private @cov_weights<F in [i64, i32, i16, i8], A in [f32, f16, bf16, f64],
    E in [f32, f64]>(%fweights: optional view<N x F>, %aweights: optional view<N x A>,
    %correction: f64) -> (%roots: view<N x E>, %d: view<1 x f64>, %copy: optional view<1 x f64>)
    grid(1) {
  %f = load %fweights[0] pad 1 : tile<N x f64>
  %a = load %aweights[0] pad 1.0 : tile<N x f64>
  check ~(%f < 0.0), "fweights holds a negative weight"
  check ~(%a < 0.0), "aweights holds a negative weight"
  store sqrt(%f * %a), %roots[0]
  %all      = reduce add(%f * %a)
  %again    = reduce add(%f * %a * %a)
  %weighted = present(%fweights) | present(%aweights)
  check ~%weighted | (%all != 0.0), "the weights sum to zero"
  %divisor = max(%all - %correction * select(%weighted, %again / %all, 1.0), 0.0)
  store %divisor, %d[0]
  store %divisor, %copy[0]
}

tile.op private @cov_centred<T in [f32, f16, bf16, f64, i64, i32, i16, i8], E in [f32, f64]>(
    %x: view<M x N x T>, %roots: view<N x E>) -> (%centred: view<M x N x E>)
    tune(ROWS in [1, 2, 4, 8] = 2048 / N) grid(cdiv(M, ROWS)) {
  %v    = load %x[program_id(0) * ROWS, 0] : tile<ROWS x N x f64>
  %root = load %roots[0] : tile<1 x N x f64>
  %mean = reduce add(%v * (%root * %root) along 1) / reduce add(%root * %root along 1)
  store (%v - %mean) * %root, %centred[program_id(0) * ROWS, 0]
}

// The tiles of the lower triangle, row by row.
tile.func @triangle_tile<B, BK>(%centred: view<M x N x E>, %sums: view<M x M x E>) {
  %i = cast(0.5 * (sqrt(cast(8 * program_id(0) + 1 to f64)) - 1.0) to i64)
  %m = %i * B
  %n = (program_id(0) - %i * (%i + 1) / 2) * B
  %sum = for %k = 0 to N step BK iter(%acc = 0.0 : tile<B x B x E>) {
    yield dot(load %centred[%m, %k] : tile<B x BK x E>,
              load %centred[%n, %k] along [1, 0] : tile<BK x B x E>, %acc)
  }
  store %sum, %sums[%m, %n]
}

tile.op private @cov_f32(%centred: view<M x N x f32>) -> (%sums: view<M x M x f32>)
    tune(B in [32, 64, 128] = 2 * M - 1, BK in [32, 64] = 64)
    grid(cdiv(M, B) * (cdiv(M, B) + 1) / 2) {
  call @triangle_tile<B, BK>(%centred, %sums)
}

tile.op private @cov_f64(%centred: view<M x N x f64>) -> (%sums: view<M x M x f64>)
    tune(B in [32, 64] = 2 * M - 1, BK in [32, 16]) grid(cdiv(M, B) * (cdiv(M, B) + 1) / 2) {
  call @triangle_tile<B, BK>(%centred, %sums)
}

// Each element below the diagonal goes to both of its places.
tile.op private @cov_both_sides<E in [f32, f64], R in [f32, f16, bf16, f64]>(
    %sums: view<M x M x E>, %d: view<1 x f64>) -> (%c: view<M x M x R>)
    grid(cdiv(M, 32), cdiv(M, 32)) {
  %m = program_id(0) * 32
  %n = program_id(1) * 32
  if %m >= %n {
    %v    = cast(load %sums[%m, %n] : tile<32 x 32 x f64> * (1.0 / load %d[0] : f64) to R)
    %past = (%m + iota(32))[:, None] - (%n + iota(32))
    store %v, %c[%m, %n] where %past >= 0
    store %v, %c[%n, %m] along [1, 0] where %past > 0
  }
}

// Rows are variables. The work is in f64 if c is, and else as good as f32.
// `divisor` gets d, or zero if d is negative.
tile.op @cov<T in [f32, f16, bf16, f64, i64, i32, i16, i8], R in [f32, f16, bf16, f64],
    F in [i64, i32, i16, i8], A in [f32, f16, bf16, f64]>(%x: view<M x N x T>,
    %fweights: optional view<N x F>, %aweights: optional view<N x A>,
    %correction: f64 = 1.0)
    -> (%c: view<M x M x R>, %divisor: optional view<1 x f64>) {
  %d = scratch : view<1 x f64>
  if bits(%c) == 64 {
    %roots   = scratch : view<N x f64>
    %centred = scratch : view<M x N x f64>
    %sums    = scratch : view<M x M x f64>
    launch @cov_weights(%fweights, %aweights, %correction) -> (%roots, %d, %divisor)
    launch @cov_centred(%x, %roots) -> (%centred)
    launch @cov_f64(%centred) -> (%sums)
    launch @cov_both_sides(%sums, %d) -> (%c)
  } else {
    %roots   = scratch : view<N x f32>
    %centred = scratch : view<M x N x f32>
    %sums    = scratch : view<M x M x f32>
    launch @cov_weights(%fweights, %aweights, %correction) -> (%roots, %d, %divisor)
    launch @cov_centred(%x, %roots) -> (%centred)
    launch @cov_f32(%centred) -> (%sums)
    launch @cov_both_sides(%sums, %d) -> (%c)
  }
}
