// What release 0.1 offered through `tile.import "cov.mlir"`.
// The library no longer uses what is defined here.

tile.import "cov.mlir"
tile.import "released/matmul.mlir"

// w and aweights for C columns; past the end, w is 0.
tile.func @weights<C>(%fweights: view<L x F>, %aweights: view<L x A>, %end: i64,
    %column: i64) -> (tile<C x f64>, tile<C x f64>) {
  %f = load %fweights[%column] pad 1 : tile<C x f64>
  %a = load %aweights[%column] pad 1.0 : tile<C x f64>
  check ~(%f < 0.0), "fweights holds a negative weight"
  check ~(%a < 0.0), "aweights holds a negative weight"
  yield select(%column + iota(C) < %end, %f * %a, 0.0), %a
}

// For each of S spans of columns: each row's sum(w * x), and in `totals`,
// sum(w) and sum(w * aweights).
tile.op private @cov_sums<T in [f32, f16, bf16, f64, i64, i32, i16, i8],
    F in [i64, i32, i16, i8], A in [f32, f16, bf16, f64]>(%x: view<M x N x T>,
    %fweights: optional view<N x F>, %aweights: optional view<N x A>)
    -> (%sums: view<M x S x f64>, %totals: view<2 x S x f64>)
    tune(ROWS in [1, 2, 4, 8] = 2 * M - 1) grid(cdiv(M, ROWS), S) {
  SPAN   = cdiv(N, 256 * S)
  %row   = program_id(0) * ROWS
  %first = program_id(1) * SPAN * 256
  %wxs, %ws, %was = for %column = %first to min(%first + SPAN * 256, N) step 256
      iter(%wx = 0.0 : tile<ROWS x 256 x f64>, %w1 = 0.0 : tile<256 x f64>,
           %wa = 0.0 : tile<256 x f64>) {
    %v = load %x[%row, %column] : tile<ROWS x 256 x f64>
    %w, %a = @weights<256>(%fweights, %aweights, N, %column)
    yield fma(%w, %v, %wx), %w1 + %w, fma(%w, %a, %wa)
  }
  store reduce add(%wxs along 1), %sums[%row, program_id(1)]
  if %row == 0 {
    %all      = reduce add(%ws)
    %weighted = reduce add(%was)
    store %all, %totals[0, program_id(1)]
    store %weighted, %totals[1, program_id(1)]
  }
}

tile.op private @cov_means(%sums: view<M x S x f64>, %totals: view<2 x S x f64>,
    %correction: f64, %weighted: i1)
    -> (%means: view<M x f64>, %d: view<1 x f64>, %copy: optional view<1 x f64>)
    grid(cdiv(M, 8)) {
  %row = program_id(0) * 8
  %wxs, %ws, %was = for %s = 0 to S step 64 iter(%wx = 0.0 : tile<8 x 64 x f64>,
      %w = 0.0 : tile<64 x f64>, %wa = 0.0 : tile<64 x f64>) {
    yield %wx + load %sums[%row, %s] : tile<8 x 64 x f64>,
        %w + load %totals[0, %s] : tile<64 x f64>,
        %wa + load %totals[1, %s] : tile<64 x f64>
  }
  %sum   = reduce add(%wxs along 1)
  %all   = reduce add(%ws)
  %again = reduce add(%was)
  check ~%weighted | (%all != 0.0), "the weights sum to zero"
  store %sum / %all, %means[%row]
  if %row == 0 {
    %divisor = max(%all - %correction * select(%weighted, %again / %all, 1.0), 0.0)
    store %divisor, %d[0]
    store %divisor, %copy[0]
  }
}

tile.op private @cov_centre<T in [f32, f16, bf16, f64, i64, i32, i16, i8],
    F in [i64, i32, i16, i8], A in [f32, f16, bf16, f64], U in [bf16, f64]>(
    %x: view<M x N x T>, %fweights: optional view<N x F>,
    %aweights: optional view<N x A>, %means: view<M x f64>)
    -> (%high: view<M x W x U>, %rest: optional view<2 x M x W x U>)
    tune(ROWS in [2, 8, 16, 32] = min(2 * M - 1, 16)) grid(cdiv(W, 256) * cdiv(M, ROWS)) {
  %row    = program_id(0) / cdiv(W, 256) * ROWS
  %column = program_id(0) % cdiv(W, 256) * 256
  %v    = load %x[%row, %column] : tile<ROWS x 256 x f64>
  %mean = load %means[%row] : tile<ROWS x 1 x f64>
  %w, %a = @weights<256>(%fweights, %aweights, N, %column)
  %centred = select(%column + iota(256) < N, (%v - %mean) * sqrt(%w), 0.0)
  call @store_operand(%centred, %high, %rest, %row, %column)
}

// The row and column of tile t of a lower triangle, counted row by row.
tile.func @in_triangle(%t: i64) -> (i64, i64) {
  %i = cast(0.5 * (sqrt(cast(8 * %t + 1 to f64)) - 1.0) to i64)
  yield %i, %t - %i * (%i + 1) / 2
}

tile.op private @cov_tiles<U in [bf16, f64], E in [f32, f64], B in [128, 64]>(
    %high: view<M x K x U>, %rest: optional view<2 x M x K x U>)
    -> (%shares: view<S x TILES x B x B x E>)
    tune(BK in [32, 64] = B / 2) grid(TILES, S) {
  %i, %j = @in_triangle(program_id(0))
  %first = program_id(1) * @span<K, S>()
  %zero  = 0.0 : tile<B x B x E>
  %sum   = @product<BK>(%zero, %high, %rest, %high, %rest, %i * B, %j * B, %first,
      min(%first + @span<K, S>(), K))
  store %sum, %shares[program_id(1), program_id(0), 0, 0]
}

// Each element below the diagonal goes to both of its places.
tile.op private @cov_mirror<E in [f32, f64], R in [f32, f16, bf16, f64]>(
    %shares: view<S x TILES x B x B x E>, %d: view<1 x f64>)
    -> (%c: view<M x M x R>) grid(TILES, B / 32, B / 32) {
  %i, %j = @in_triangle(program_id(0))
  %down  = program_id(1) * 32
  %along = program_id(2) * 32
  %row    = %i * B + %down
  %column = %j * B + %along
  if (%row >= %column) & (%row < M) {
    %total = for %s = 0 to S step 4 iter(%sum = 0.0 : tile<32 x 32 x f64>) {
      %more = load %shares[%s, program_id(0), %down, %along] along [0, 2, 3]
          : tile<4 x 32 x 32 x f64>
      yield %sum + reshape reduce add(%more along 0) : tile<32 x 32 x f64>
    }
    %v  = cast(%total * (1.0 / load %d[0] : f64) to R)
    %is = iota(32)[:, None]
    %js = iota(32)
    store %v, %c[%row, %column] where (%row > %column) | (%is >= %js)
    store %v, %c[%column, %row] along [1, 0] where (%row > %column) | (%is > %js)
  }
}

// The columns are shared out so that about two rounds of tiles fill the GPU.
tile.op private @cov_product<U in [bf16, f64], R in [f32, f16, bf16, f64]>(
    %high: view<M x K x U>, %rest: optional view<2 x M x K x U>, %d: view<1 x f64>,
    %extent: i64 as B, %tiles: i64 as TILES) -> (%c: view<M x M x R>) {
  S = max(min(264 / TILES, K / 128), 1)
  if present(%rest) {
    %shares = scratch : view<S x TILES x B x B x f32>
    launch @cov_tiles(%high, %rest) -> (%shares)
    launch @cov_mirror(%shares, %d) -> (%c)
  } else {
    %shares = scratch : view<S x TILES x B x B x f64>
    launch @cov_tiles(%high) -> (%shares)
    launch @cov_mirror(%shares, %d) -> (%c)
  }
}
