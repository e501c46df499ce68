// cross_entropy(x weight^T + bias, target), with the options of that op.
//
// The forward turns each tile of logits into a few sums for each row, and then
// merges those. The backward computes the logits again, a chunk at a time,
// but for those of the first KEPT classes, if the caller had the forward keep them.

tile.import "cross_entropy.mlir"
tile.import "matmul.mlir"

!column = !tile.tile<ROWS x 1 x f32>

tile.func @logit_tile<ROWS, C, BK>(%x: view<N x K x U>, %x_rest: view<2 x N x K x U>,
    %w: view<V x K x U>, %w_rest: view<2 x V x K x U>, %bias: view<V x T>,
    %row: i64, %column: i64) -> tile<ROWS x C x f32> {
  %zero  = let 0.0 : tile<ROWS x C x f32>
  %xw    = call @product<BK>(%zero, %x, %x_rest, %w, %w_rest, %row, %column, 0, K)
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
  %at     = let program_id(0) * ROWS
  %column = let program_id(1) * C
  %offsets = iota along 0 : tile<ROWS x 1 x i64>
  %y = gather %target[FIRST + %at + %offsets] : tile<ROWS x 1 x i64>
  %exact = call @logit_tile<ROWS, C, BK>(%x, %x_rest, %w, %w_rest, %bias, FIRST + %at,
      %column)
  // The backward must find the sums of the very logits that it reads.
  %kept = cast %exact to T
  store %kept, %logits[FIRST + %at, %column]
  %keeps = and present(%logits), lt(%column, KEPT)
  %z, %ws = call @classes<CAP, 0>(select(%keeps, cast(%kept to f32), %exact),
      %ce_weight, %softcap, %column)
  %lowest, %zero = call @nothing_absorbed<ROWS>()
  %sum:4 = call @absorb<SMOOTH>(%z, %ws, %lowest, %zero, %zero, %zero)
  store %sum#0, %sums[0, program_id(1), %at] along [2, 1]
  store %sum#1, %sums[1, program_id(1), %at] along [2, 1]
  store %sum#2, %sums[2, program_id(1), %at] along [2, 1]
  store %sum#3, %sums[3, program_id(1), %at] along [2, 1]
  %place = min max(%y - %column, -1), C
  %columns = iota : tile<1 x C x i64>
  %zy = reduce add select(eq(%columns, %place), %z, 0.0) along 1
  scatter %zy, %picked[%at + %offsets] where and(ge(%place, 0), lt(%place, C))
}

tile.op private @merge_logit_sums<I in [i64, i32], W in [f32, f16, bf16],
    SMOOTH in [0, 1]>(%sums: view<2 + 2 * SMOOTH x P x R x f32>, %picked: view<R x f32>,
    %target: view<R x I>, %ce_weight: optional view<V x W>, %classes: i64 as V,
    %ignore_index: i64, %smoothing: f32, %lse_square_scale: f32, %smooth: i1 as SMOOTH)
    -> (%loss: optional view<R x f32>, %ce: optional view<R x f32>,
        %z_loss: optional view<R x f32>, %stats: optional view<R x 3 x f32>)
    tune(ROWS in [16, 8, 32]) grid(cdiv(R, ROWS)) {
  %row = let program_id(0) * ROWS
  %lowest, %zero = call @nothing_absorbed<ROWS>()
  %max, %sum, %weights, %gaps = for %part = 0 to P step 128
      iter(%a = %lowest, %b = %zero, %c = %zero, %d = %zero) {
    %tops = load %sums[0, %part, %row] along [2, 1] pad -3.4028234663852886e38
        : tile<ROWS x 128 x f32>
    %exps = load %sums[1, %part, %row] along [2, 1] : tile<ROWS x 128 x f32>
    %ws   = load %sums[2, %part, %row] along [2, 1] : tile<ROWS x 128 x f32>
    %gs   = load %sums[3, %part, %row] along [2, 1] : tile<ROWS x 128 x f32>
    %top  = reduce max %tops along 1
    %new  = max %a, %top
    %more_exps = reduce add %exps * exp(%tops - %new) along 1
    %more_ws   = reduce add %ws along 1
    %more_gs   = reduce add %gs + @rise(%ws, %tops, %new) along 1
    yield %new, fma(%b, exp(%a - %new), %more_exps), %c + %more_ws,
        %d + @rise(%c, %a, %new) + %more_gs
  }
  %y, %kept, %wy = call @targets<ROWS>(%target, %ce_weight, %ignore_index, %row)
  %offsets = iota along 0 : tile<ROWS x 1 x i64>
  %zy = gather %picked[%row + %offsets] where and(ge(%y, 0), lt(%y, V))
  call @store_losses<V, SMOOTH>(%loss, %ce, %z_loss, %smoothing,
      %lse_square_scale, %row, %kept, %wy, %zy, %max, %sum, %weights, %gaps)
  store %max, %stats[%row, 0]
  store %sum, %stats[%row, 1]
  store %weights, %stats[%row, 2]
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
      %ce_weight, %softcap, gt(%softcap, 0.0), %smooth, C, %first)
      -> (%sums, %picked, %logits)
  %targets = slice %target along 0 from %first size R
  %losses  = slice %loss along 0 from %first size R
  %ces     = slice %ce along 0 from %first size R
  %zs      = slice %z_loss along 0 from %first size R
  %kept    = slice %stats along 0 from %first size R
  launch @merge_logit_sums(%sums, %picked, %targets, %ce_weight, V, %ignore_index,
      %smoothing, %lse_square_scale, %smooth) -> (%losses, %ces, %zs, %kept)
}

// The most rows, in whole tiles, that take at most `limit` at `each` a row.
tile.func @rows_within(%limit: i64, %each: i64) -> i64 {
  yield max(%limit / max(%each, 1) / 128 * 128, 128)
}

// The same for all rows, with at most 32 MiB of sums at a time.
tile.op private @row_losses<T in [f32, f16, bf16], I in [i64, i32], W in [f32, f16, bf16]>(
    %x: view<N x H x T>, %w: view<V x H x T>, %bias: optional view<V x T>,
    %target: view<N x I>, %ce_weight: optional view<V x W>, %ignore_index: i64,
    %smoothing: f32, %lse_square_scale: f32, %softcap: f32, %limit: i64)
    -> (%loss: optional view<N x f32>, %ce: optional view<N x f32>,
        %z_loss: optional view<N x f32>, %stats: optional view<N x 3 x f32>,
        %logits: optional view<N x KEPT x T>) {
  %smooth  = gt %smoothing, 0.0
  // Parts and smoothing both take registers.
  %classes = select or(eq(bits(%x), 32), %smooth), 128, 256
  %rows    = call @rows_within(min(%limit, 32 * 1048576),
      select(%smooth, 16, 8) * cdiv(V, %classes) + 4)
  if eq(bits(%x), 32) {
    %x_high = scratch : view<N x cdiv(H, 8) * 8 x bf16>
    %x_rest = scratch : view<2 x N x cdiv(H, 8) * 8 x bf16>
    %w_high = scratch : view<V x cdiv(H, 8) * 8 x bf16>
    %w_rest = scratch : view<2 x V x cdiv(H, 8) * 8 x bf16>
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

// No tile of logits may be kept in part.
tile.func @check_kept(%given: i1, %kept: i64, %classes: i64) {
  %whole = and eq(rem(%kept, 256), 0), and(gt(%kept, 0), lt(%kept, %classes))
  check or(not(%given), or(eq(%kept, %classes), %whole)),
      "logits must have all {} classes, or a smaller positive multiple of 256, but has {}",
      %classes, %kept
}

!losses = !tile.view<N - (N - 1) * min(REDUCTION, 1) x f32>

// `stats` and `scales` are for the backward, as is `logits`, which spares it one
// product of its three for those classes. `scratch_limit` is in bytes, and leaves
// out the parts of an f32 x and weight, and a few words for each row.
tile.op @fused_linear_cross_entropy<T in [f32, f16, bf16], I in [i64, i32],
    W in [f32, f16, bf16], REDUCTION in [1, 0, 2]>(
    %x: view<N x H x T>, %weight: view<V x H x T>, %target: view<N x I>,
    %bias: optional view<V x T>, %ce_weight: optional view<V x W>,
    %ignore_index: i64 = -100, %reduction: i64 as REDUCTION = 1,
    %label_smoothing: f32 = 0.0, %lse_square_scale: f32 = 0.0, %softcap: f32 = 0.0,
    %scratch_limit: i64 = 1073741824)
    -> (%loss: !losses, %z_loss: optional !losses, %stats: optional view<N x 3 x f32>,
        %scales: optional view<2 x f32>, %logits: optional view<N x KEPT x T>) {
  call @check_options(%label_smoothing, %softcap)
  call @check_kept(present(%logits), KEPT, V)
  if eq(REDUCTION, 0) {
    launch @row_losses(%x, %weight, %bias, %target, %ce_weight, %ignore_index,
        %label_smoothing, %lse_square_scale, %softcap, %scratch_limit)
        -> (%loss, none, %z_loss, %stats, %logits)
  } else {
    %ces = scratch : view<N x f32>
    %zs  = scratch : view<N x f32>
    launch @row_losses(%x, %weight, %bias, %target, %ce_weight, %ignore_index,
        %label_smoothing, %lse_square_scale, %softcap, %scratch_limit)
        -> (none, %ces, %zs, %stats, %logits)
    launch @cross_entropy_reduce(%target, %ce_weight, V, %ignore_index, %lse_square_scale,
        eq(REDUCTION, 1), %ces, %zs) -> (%loss, %z_loss, %scales)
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
  %at     = let program_id(0) * ROWS
  %column = let program_id(1) * C
  %exact  = call @logit_tile<ROWS, C, BK>(%x, %x_rest, %w, %w_rest, %bias, %at, %column)
  %z, %ws = call @classes<CAP, 1>(%exact, %ce_weight, %softcap, FROM + %column)
  %dx = call @gradient_from_stats<CAP, SMOOTH>(%z, %ws, %target, %ce_weight,
      %ignore_index, %smoothing, %lse_square_scale, %softcap, %stats, %scales, %dloss,
      %dz_loss, FIRST + %at, FROM + %column)
  store %dx, %dlogits[%at, %column]
}

// As @linear does with `sums`, for the sum of each column.
tile.op private @column_sums<T in [f32, f16, bf16]>(%x: view<R x Q x T>,
    %sums: inout optional view<Q x f32>, %adds: i1) -> (%y: view<Q x T>)
    grid(cdiv(Q, 64)) {
  %column = let program_id(0) * 64
  %parts = for %row = 0 to R step 64 iter(%sum = 0.0 : tile<64 x 64 x f32>) {
    %more = load %x[%row, %column] : tile<64 x 64 x f32>
    yield %sum + %more
  }
  %row_of_sums = reduce add %parts along 0
  %fresh   = reshape %row_of_sums : tile<64 x f32>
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
    %w_columns = permute %w [1, 0]
    launch @linear(%dlogits, %w_columns, %dx_sums, %adds, true) -> (%dx)
  }
  if present(%dw) {
    %by_class  = permute %dlogits [1, 0]
    %x_columns = permute %x [1, 0]
    launch @linear(%by_class, %x_columns, %dw_sums, %adds, true) -> (%dw)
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
  %cap     = gt %softcap, 0.0
  %smooth  = gt %smoothing, 0.0
  if eq(bits(%x), 32) {
    %x_high = scratch : view<R x cdiv(H, 8) * 8 x bf16>
    %x_rest = scratch : view<2 x R x cdiv(H, 8) * 8 x bf16>
    %w_high = scratch : view<Q x cdiv(H, 8) * 8 x bf16>
    %w_rest = scratch : view<2 x Q x cdiv(H, 8) * 8 x bf16>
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
  yield select(eq(%bits, 32), 10, 2)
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
        %dlogits, %sums, none, none, gt(%from, 0)) -> (%dx, %dw, %db)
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
        %dlogits, none, %dw_sums, %db_sums, gt(%first, 0)) -> (none, %dw, %db)
  }
}

// `scales` is given only if the loss was reduced. `logits` is what the forward
// kept, if anything, and is used up: any other classes pass through it, beside f32
// sums of dx. A gradient of the loss that is left out is zero, and one of the
// inputs that is left out is not computed.
tile.op @fused_linear_cross_entropy_backward<T in [f32, f16, bf16], I in [i64, i32],
    W in [f32, f16, bf16]>(
    %x: view<N x H x T>, %weight: view<V x H x T>, %target: view<N x I>,
    %bias: optional view<V x T>, %ce_weight: optional view<V x W>, %ignore_index: i64,
    %label_smoothing: f32, %lse_square_scale: f32, %softcap: f32, %scratch_limit: i64,
    %stats: view<N x 3 x f32>, %scales: optional view<2 x f32>,
    %logits: inout optional view<N x KEPT x T>, %dloss: optional view<M x f32>,
    %dz_loss: optional view<M x f32>)
    -> (%dx: optional view<N x H x T>, %dweight: optional view<V x H x T>,
        %dbias: optional view<V x T>) {
  call @check_options(%label_smoothing, %softcap)
  check or(eq(M, select(present(%scales), 1, N)), not(or(present(%dloss), present(%dz_loss)))),
      "the loss has {} elements, but its gradient has {}", select(present(%scales), 1, N), M
  call @check_kept(present(%logits), KEPT, V)
  if present(%logits) {
    launch @cross_entropy_chunks_backward(%logits, %target, %ce_weight, V, %ignore_index,
        %label_smoothing, %lse_square_scale, %softcap, gt(%softcap, 0.0),
        gt(%label_smoothing, 0.0), %stats, %scales, %dloss, %dz_loss) -> (%logits)
    if eq(KEPT, V) {
      launch @linear_gradients(%logits, %x, %weight, none, none, none, false)
          -> (%dx, %dweight, %dbias)
    } else {
      %sums = scratch : view<N x H x f32>
      %ws   = slice %weight along 0 from 0 size KEPT
      %dws  = slice %dweight along 0 from 0 size KEPT
      %dbs  = slice %dbias along 0 from 0 size KEPT
      launch @linear_gradients(%logits, %x, %ws, %sums, none, none, false)
          -> (%dx, %dws, %dbs)
      for %from = KEPT to V step KEPT {
        %dlogits = slice %logits along 1 from 0 size V - %from
        launch @chunk_gradients(%x, %weight, %bias, %target, %ce_weight, %ignore_index,
            %label_smoothing, %lse_square_scale, %softcap, %stats, %scales, %dloss,
            %dz_loss, 0, %from, %dlogits, %sums, none, none, true)
            -> (%dx, %dweight, %dbias)
      }
    }
  } else {
    // One sweep will do if the f32 sums of dx take half of the limit, or leave room
    // for 2048 classes: with fewer, rewriting them costs more than a second sweep.
    %each    = call @logit_bytes(bits(%x))
    %lines   = call @rows_within(%scratch_limit / 2, max(4 * H + 4, 2048))
    %classes = call @rows_within(%scratch_limit - 4 * N * H, N * %each)
    if or(le(N, %lines), ge(%classes, 2048)) {
      launch @sweep_classes(%x, %weight, %bias, %target, %ce_weight, %ignore_index,
          %label_smoothing, %lse_square_scale, %softcap, %stats, %scales, %dloss,
          %dz_loss, 0, N, min(%classes, V + 8)) -> (%dx, %dweight, %dbias)
    } else {
      for %first = 0 to select(present(%dx), N, 0) step %lines {
        %r = min %lines, N - %first
        launch @sweep_classes(%x, %weight, %bias, %target, %ce_weight, %ignore_index,
            %label_smoothing, %lse_square_scale, %softcap, %stats, %scales, %dloss,
            %dz_loss, %first, %r, @rows_within(%scratch_limit - 4 * %r * H, %r * %each))
            -> (%dx, none, none)
      }
      for %from = 0 to select(or(present(%dweight), present(%dbias)), V, 0) step %lines {
        %q = min %lines, V - %from
        launch @sweep_rows(%x, %weight, %bias, %target, %ce_weight, %ignore_index,
            %label_smoothing, %lse_square_scale, %softcap, %stats, %scales, %dloss,
            %dz_loss, %from, %q,
            @rows_within(%scratch_limit - 4 * %q * (H + 1), (%q + 7) * %each))
            -> (%dweight, %dbias)
      }
    }
  }
}
