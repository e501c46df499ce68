// What release 0.1 offered through `tile.import "fused_linear_cross_entropy.mlir"`.
// The library no longer uses what is defined here.

tile.import "fused_linear_cross_entropy.mlir"
tile.import "released/cross_entropy.mlir"
tile.import "released/matmul.mlir"

!column = tile<ROWS x 1 x f32>

tile.func @logit_tile<ROWS, C, BK>(%x: view<N x K x U>, %x_rest: view<2 x N x K x U>,
    %w: view<V x K x U>, %w_rest: view<2 x V x K x U>, %bias: view<V x T>,
    %row: i64, %column: i64) -> tile<ROWS x C x f32> {
  %zero  = 0.0 : tile<ROWS x C x f32>
  %xw    = @product<BK>(%zero, %x, %x_rest, %w, %w_rest, %row, %column, 0, K)
  %shift = load %bias[%column] : tile<C x f32>
  yield select(present(%bias), %xw + %shift, %xw)
}

// For R rows from `first` on, and each tile of C classes: what @absorb gives,
// in that order. `picked` gets z at each row's target.
tile.op private @logit_sums<U in [bf16, f16], T in [f32, f16, bf16], I in [i64, i32],
    W in [f32, f16, bf16], CAP in [0, 1], SMOOTH in [0, 1], C in [256, 128],
    SPLIT in [0, 1]>(%x: view<N x K x U>, %x_rest: optional view<2 x N x K x U>,
    %w: view<V x K x U>, %w_rest: optional view<2 x V x K x U>, %split: i1 as SPLIT,
    %bias: optional view<V x T>, %target: view<N x I>,
    %ce_weight: optional view<V x W>, %softcap: f32, %cap: i1 as CAP,
    %smooth: i1 as SMOOTH, %classes: i64 as C, %first: i64 as FIRST)
    -> (%sums: view<2 + 2 * SMOOTH x cdiv(V, C) x R x f32>, %picked: view<R x f32>,
        %logits: optional view<N x KEPT x T>)
    tune(ROWS in [64, 128] = 2 * R - 1, BK in [32, 64] = 64 - 32 * SPLIT)
    grid(cdiv(R, ROWS), cdiv(V, C)) {
  %at     = program_id(0) * ROWS
  %column = program_id(1) * C
  %y = gather %target[FIRST + %at + iota(ROWS)[:, None]] : tile<ROWS x 1 x i64>
  %exact = @logit_tile<ROWS, C, BK>(%x, %x_rest, %w, %w_rest, %bias, FIRST + %at,
      %column)
  // The backward must find the sums of the very logits that it reads.
  %kept = cast(%exact to T)
  store %kept, %logits[FIRST + %at, %column]
  %keeps = present(%logits) & (%column < KEPT)
  %z, %ws = @classes<CAP, 0>(select(%keeps, cast(%kept to f32), %exact),
      %ce_weight, %softcap, %column)
  %lowest, %zero = @nothing_absorbed<ROWS>()
  %max, %sum, %weights, %gaps = @absorb<SMOOTH>(%z, %ws, %lowest, %zero, %zero, %zero)
  store %max, %sums[0, program_id(1), %at] along [2, 1]
  store %sum, %sums[1, program_id(1), %at] along [2, 1]
  store %weights, %sums[2, program_id(1), %at] along [2, 1]
  store %gaps, %sums[3, program_id(1), %at] along [2, 1]
  %place = min(max(%y - %column, -1), C)
  %zy = reduce add(select(iota(C)[None] == %place, %z, 0.0) along 1)
  scatter %zy, %picked[%at + iota(ROWS)[:, None]] where (%place >= 0) & (%place < C)
}

// Each row's losses, for R rows from `first` on.
tile.op private @losses_of_rows<U in [bf16, f16], T in [f32, f16, bf16], I in [i64, i32],
    W in [f32, f16, bf16], SMOOTH in [0, 1], C in [256, 128]>(
    %x: view<N x K x U>, %x_rest: optional view<2 x N x K x U>,
    %w: view<V x K x U>, %w_rest: optional view<2 x V x K x U>,
    %bias: optional view<V x T>, %target: view<N x I>, %ce_weight: optional view<V x W>,
    %ignore_index: i64, %smoothing: f32, %lse_square_scale: f32, %softcap: f32,
    %smooth: i1 as SMOOTH, %classes: i64 as C, %first: i64, %rows: i64 as R)
    -> (%loss: optional view<N x f32>, %ce: optional view<N x f32>,
        %z_loss: optional view<N x f32>, %stats: optional view<N x 3 x f32>,
        %logits: optional view<N x KEPT x T>) {
  %sums   = scratch : view<2 + 2 * SMOOTH x cdiv(V, C) x R x f32>
  %picked = scratch : view<R x f32>
  launch @logit_sums(%x, %x_rest, %w, %w_rest, present(%x_rest), %bias, %target,
      %ce_weight, %softcap, %softcap > 0.0, %smooth, C, %first)
      -> (%sums, %picked, %logits)
  %targets = slice %target along 0 from %first size R
  %losses  = slice %loss along 0 from %first size R
  %ces     = slice %ce along 0 from %first size R
  %zs      = slice %z_loss along 0 from %first size R
  %kept    = slice %stats along 0 from %first size R
  launch @merge_logit_sums(%sums, %picked, %targets, %ce_weight, V, %ignore_index,
      %smoothing, %lse_square_scale, %smooth) -> (%losses, %ces, %zs, %kept)
}

// The same for all rows, with at most 32 MiB of sums at a time.
tile.op private @row_losses<T in [f32, f16, bf16], I in [i64, i32], W in [f32, f16, bf16]>(
    %x: view<N x H x T>, %w: view<V x H x T>, %bias: optional view<V x T>,
    %target: view<N x I>, %ce_weight: optional view<V x W>, %ignore_index: i64,
    %smoothing: f32, %lse_square_scale: f32, %softcap: f32, %limit: i64)
    -> (%loss: optional view<N x f32>, %ce: optional view<N x f32>,
        %z_loss: optional view<N x f32>, %stats: optional view<N x 3 x f32>,
        %logits: optional view<N x KEPT x T>) {
  %smooth  = %smoothing > 0.0
  // Parts and smoothing both take registers.
  %classes = select((bits(%x) == 32) | %smooth, 128, 256)
  %rows    = @rows_within(min(%limit, 32 << 20),
      select(%smooth, 16, 8) * cdiv(V, %classes) + 4)
  if bits(%x) == 32 {
    WIDTH   = cdiv(H, 8) * 8
    %x_high = scratch : view<N x WIDTH x bf16>
    %x_rest = scratch : view<2 x N x WIDTH x bf16>
    %w_high = scratch : view<V x WIDTH x bf16>
    %w_rest = scratch : view<2 x V x WIDTH x bf16>
    launch @pack(%x) -> (%x_high, %x_rest)
    launch @pack(%w) -> (%w_high, %w_rest)
    for %first = 0 to N step %rows {
      launch @losses_of_rows(%x_high, %x_rest, %w_high, %w_rest, %bias, %target,
          %ce_weight, %ignore_index, %smoothing, %lse_square_scale, %softcap, %smooth,
          128, %first, min(%rows, N - %first))
          -> (%loss, %ce, %z_loss, %stats, %logits)
    }
  } else {
    for %first = 0 to N step %rows {
      launch @losses_of_rows(%x, none, %w, none, %bias, %target,
          %ce_weight, %ignore_index, %smoothing, %lse_square_scale, %softcap, %smooth,
          %classes, %first, min(%rows, N - %first))
          -> (%loss, %ce, %z_loss, %stats, %logits)
    }
  }
}

// The gradient of the logits of x and w, whose first row is FIRST of all N, and
// whose first class is FROM of all V.
tile.op private @logit_gradients<U in [bf16, f16], T in [f32, f16, bf16], I in [i64, i32],
    W in [f32, f16, bf16], CAP in [0, 1], SMOOTH in [0, 1], SPLIT in [0, 1]>(
    %x: view<R x K x U>, %x_rest: optional view<2 x R x K x U>,
    %w: view<Q x K x U>, %w_rest: optional view<2 x Q x K x U>, %split: i1 as SPLIT,
    %bias: optional view<Q x T>, %target: view<N x I>, %ce_weight: optional view<V x W>,
    %classes: i64 as V, %ignore_index: i64, %smoothing: f32, %lse_square_scale: f32,
    %softcap: f32, %cap: i1 as CAP, %smooth: i1 as SMOOTH, %stats: view<N x 3 x f32>,
    %scales: optional view<2 x f32>, %dloss: optional view<M x f32>,
    %dz_loss: optional view<M x f32>, %first: i64 as FIRST, %from: i64 as FROM)
    -> (%dlogits: view<R x Q x T>)
    tune(ROWS in [64, 128] = 2 * R - 1,
         C in [128, 256] = 256 - 128 * min(SPLIT + CAP + SMOOTH, 1),
         BK in [32, 64] = 64 - 32 * SPLIT)
    grid(cdiv(R, ROWS), cdiv(Q, C)) {
  %at     = program_id(0) * ROWS
  %column = program_id(1) * C
  %exact  = @logit_tile<ROWS, C, BK>(%x, %x_rest, %w, %w_rest, %bias, %at, %column)
  %z, %ws = @classes<CAP, 1>(%exact, %ce_weight, %softcap, FROM + %column)
  %dx = @gradient_from_stats<CAP, SMOOTH>(%z, %ws, %target, %ce_weight,
      %ignore_index, %smoothing, %lse_square_scale, %softcap, %stats, %scales, %dloss,
      %dz_loss, FIRST + %at, FROM + %column)
  store %dx, %dlogits[%at, %column]
}

// As @linear does with `sums`, for the sum of each column.
tile.op private @column_sums<T in [f32, f16, bf16]>(%x: view<R x Q x T>,
    %sums: inout optional view<Q x f32>, %adds: i1) -> (%y: view<Q x T>)
    grid(cdiv(Q, 64)) {
  %column = program_id(0) * 64
  %parts = for %row = 0 to R step 64 iter(%sum = 0.0 : tile<64 x 64 x f32>) {
    yield %sum + load %x[%row, %column] : tile<64 x 64 x f32>
  }
  %fresh   = reshape reduce add(%parts along 0) : tile<64 x f32>
  %earlier = load %sums[%column] where %adds : tile<64 x f32>
  store %fresh + %earlier, %y[%column]
  store %fresh + %earlier, %sums[%column]
}

// Each gradient that is given, added to its f32 sums if it has any.
tile.op private @linear_gradients<T in [f32, f16, bf16]>(%dlogits: view<R x Q x T>,
    %x: view<R x H x T>, %w: view<Q x H x T>, %dx_sums: inout optional view<R x H x f32>,
    %dw_sums: inout optional view<Q x H x f32>, %db_sums: inout optional view<Q x f32>,
    %adds: i1)
    -> (%dx: optional view<R x H x T>, %dw: optional view<Q x H x T>,
        %db: optional view<Q x T>) {
  if present(%dx) {
    launch @linear(%dlogits, permute %w [1, 0], %dx_sums, %adds, frugal = true) -> (%dx)
  }
  if present(%dw) {
    launch @linear(permute %dlogits [1, 0], permute %x [1, 0], %dw_sums, %adds,
        frugal = true) -> (%dw)
  }
  if present(%db) {
    launch @column_sums(%dlogits, %db_sums, %adds) -> (%db)
  }
}

// The same from the logits of R rows and Q classes, which are computed again.
// `dlogits` is room for their gradients.
tile.op private @chunk_gradients<T in [f32, f16, bf16], I in [i64, i32],
    W in [f32, f16, bf16]>(%x: view<N x H x T>, %w: view<V x H x T>,
    %bias: optional view<V x T>, %target: view<N x I>, %ce_weight: optional view<V x W>,
    %ignore_index: i64, %smoothing: f32, %lse_square_scale: f32, %softcap: f32,
    %stats: view<N x 3 x f32>, %scales: optional view<2 x f32>,
    %dloss: optional view<M x f32>, %dz_loss: optional view<M x f32>,
    %first: i64, %from: i64, %dlogits: inout view<R x Q x T>,
    %dx_sums: inout optional view<R x H x f32>, %dw_sums: inout optional view<Q x H x f32>,
    %db_sums: inout optional view<Q x f32>, %adds: i1)
    -> (%dx: optional view<N x H x T>, %dw: optional view<V x H x T>,
        %db: optional view<V x T>) {
  %xs      = slice %x along 0 from %first size R
  %dxs     = slice %dx along 0 from %first size R
  %ws      = slice %w along 0 from %from size Q
  %dws     = slice %dw along 0 from %from size Q
  %biases  = slice %bias along 0 from %from size Q
  %dbs     = slice %db along 0 from %from size Q
  %cap     = %softcap > 0.0
  %smooth  = %smoothing > 0.0
  if bits(%x) == 32 {
    WIDTH   = cdiv(H, 8) * 8
    %x_high = scratch : view<R x WIDTH x bf16>
    %x_rest = scratch : view<2 x R x WIDTH x bf16>
    %w_high = scratch : view<Q x WIDTH x bf16>
    %w_rest = scratch : view<2 x Q x WIDTH x bf16>
    launch @pack(%xs) -> (%x_high, %x_rest)
    launch @pack(%ws) -> (%w_high, %w_rest)
    launch @logit_gradients(%x_high, %x_rest, %w_high, %w_rest, true, %biases, %target,
        %ce_weight, V, %ignore_index, %smoothing, %lse_square_scale, %softcap, %cap,
        %smooth, %stats, %scales, %dloss, %dz_loss, %first, %from) -> (%dlogits)
  } else {
    launch @logit_gradients(%xs, none, %ws, none, false, %biases, %target,
        %ce_weight, V, %ignore_index, %smoothing, %lse_square_scale, %softcap, %cap,
        %smooth, %stats, %scales, %dloss, %dz_loss, %first, %from) -> (%dlogits)
  }
  launch @linear_gradients(%dlogits, %xs, %ws, %dx_sums, %dw_sums, %db_sums, %adds)
      -> (%dxs, %dws, %dbs)
}

// The scratch for one logit's gradient. An f32 has its three parts too.
tile.func @logit_bytes(%bits: i64) -> i64 {
  yield select(%bits == 32, 10, 2)
}

// For R rows, over all classes, Q at a time. Only if those are all the rows may dw
// and db be given.
tile.op private @sweep_classes<T in [f32, f16, bf16], I in [i64, i32],
    W in [f32, f16, bf16]>(%x: view<N x H x T>, %w: view<V x H x T>,
    %bias: optional view<V x T>, %target: view<N x I>, %ce_weight: optional view<V x W>,
    %ignore_index: i64, %smoothing: f32, %lse_square_scale: f32, %softcap: f32,
    %stats: view<N x 3 x f32>, %scales: optional view<2 x f32>,
    %dloss: optional view<M x f32>, %dz_loss: optional view<M x f32>,
    %first: i64, %rows: i64 as R, %classes: i64 as Q)
    -> (%dx: optional view<N x H x T>, %dw: optional view<V x H x T>,
        %db: optional view<V x T>) {
  %sums = scratch : view<R x H x f32>
  %room = scratch : view<R x min(Q, cdiv(V, 8) * 8) x T>
  for %from = 0 to max(V, 1) step Q {
    %dlogits = slice %room along 1 from 0 size V - %from
    launch @chunk_gradients(%x, %w, %bias, %target, %ce_weight, %ignore_index, %smoothing,
        %lse_square_scale, %softcap, %stats, %scales, %dloss, %dz_loss, %first, %from,
        %dlogits, %sums, none, none, %from > 0) -> (%dx, %dw, %db)
  }
}

// For Q classes, over all rows, R at a time.
tile.op private @sweep_rows<T in [f32, f16, bf16], I in [i64, i32],
    W in [f32, f16, bf16]>(%x: view<N x H x T>, %w: view<V x H x T>,
    %bias: optional view<V x T>, %target: view<N x I>, %ce_weight: optional view<V x W>,
    %ignore_index: i64, %smoothing: f32, %lse_square_scale: f32, %softcap: f32,
    %stats: view<N x 3 x f32>, %scales: optional view<2 x f32>,
    %dloss: optional view<M x f32>, %dz_loss: optional view<M x f32>,
    %from: i64, %classes: i64 as Q, %rows: i64 as R)
    -> (%dw: optional view<V x H x T>, %db: optional view<V x T>) {
  %dw_sums = scratch : view<Q x H x f32>
  %db_sums = scratch : view<Q x f32>
  %aligned = scratch : view<min(R, N) x cdiv(Q, 8) * 8 x T>
  %room    = slice %aligned along 1 from 0 size Q
  for %first = 0 to N step R {
    %dlogits = slice %room along 0 from 0 size N - %first
    launch @chunk_gradients(%x, %w, %bias, %target, %ce_weight, %ignore_index, %smoothing,
        %lse_square_scale, %softcap, %stats, %scales, %dloss, %dz_loss, %first, %from,
        %dlogits, none, %dw_sums, %db_sums, %first > 0) -> (none, %dw, %db)
  }
}
