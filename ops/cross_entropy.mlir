// For a row x with target y, weights w and smoothing e:
//   z      = softcap * tanh(x / softcap), or x if softcap is 0
//   lse    = log(sum(exp(z)))
//   ce     = (1 - e) * w[y] * (lse - z[y]) + e / V * sum(w * (lse - z))
//   z_loss = lse_square_scale * lse^2
//   loss   = ce + z_loss
// `reduction` is 0 for a loss for each row, 1 for the mean and 2 for the sum.
// The mean divides ce by the sum of w[y], and z_loss by the count of kept rows.

!column = tile<ROWS x 1 x f32>

tile.func @capped(%x: f32, %softcap: f32, %on: i1) -> f32 {
  yield select(%on, %softcap * tanh(%x * (1.0 / %softcap)), %x)
}

// Its slope, 1 - (z / softcap)^2, with the part that cancels taken exactly.
tile.func @cap_slope(%z: f32, %softcap: f32) -> f32 {
  yield (%softcap - abs(%z)) * (1.0 / %softcap) * fma(abs(%z), 1.0 / %softcap, 1.0)
}

// Each row's target, whether the row is kept, and its target's weight.
tile.func @targets<ROWS>(%target: view<N x I>, %weight: view<V x W>,
    %ignore_index: i64, %row: i64)
    -> (tile<ROWS x 1 x i64>, tile<ROWS x 1 x i1>, !column) {
  %rows = %row + iota(ROWS)[:, None]
  %y    = gather %target[%rows] : tile<ROWS x 1 x i64>
  %kept = (%rows < N) & (%y != %ignore_index)
  check ~%kept | ((%y >= 0) & (%y < V)),
      "target holds a class that is neither in [0, V) nor ignore_index"
  %w = gather %weight[%y] pad 1.0 : !column
  yield %y, %kept, select(%kept, %w, 0.0)
}

// z and w for C columns of logits; past the row's end, z is -inf and w is 0.
// If PADDED, the logits there are -inf already, or z there does not matter.
tile.func @classes<CAP, PADDED>(%x: tile<ROWS x C x f32>, %weight: view<V x W>,
    %softcap: f32, %column: i64) -> (tile<ROWS x C x f32>, tile<1 x C x f32>) {
  %w = load %weight[%column] pad 1.0 : tile<C x f32>
  %inside = %column + iota(C)[None] < V
  %z = select(%inside | ((CAP == 0) & (PADDED == 1)),
      @capped(%x, %softcap, CAP == 1), -inf)
  yield %z, select(%inside, %w, 0.0)
}

tile.func @columns<ROWS, C, CAP>(%logits: view<N x Q x T>, %weight: view<V x W>,
    %softcap: f32, %row: i64, %column: i64)
    -> (tile<ROWS x C x f32>, tile<1 x C x f32>) {
  %x = load %logits[%row, %column] pad -inf : tile<ROWS x C x f32>
  yield @classes<CAP, 1>(%x, %weight, %softcap, %column)
}

// w * (to - from), which is 0 for a weight of 0 even if `from` is -inf.
tile.func @rise(%w: f32, %from: f32, %to: f32) -> f32 {
  yield select(%w == 0.0, 0.0, %w * (%to - %from))
}

// Takes more columns into a row's running max(z), sum(exp(z - max)), sum(w) and
// sum(w * (max - z)). Sums that are relative to the maximum do not cancel.
tile.func @absorb<SMOOTH>(%z: tile<ROWS x C x f32>, %w: tile<1 x C x f32>,
    %max: !column, %sum: !column, %weights: !column, %gaps: !column)
    -> (!column, !column, !column, !column) {
  %new  = max(%max, reduce max(%z along 1))
  %exps = reduce add(fast_exp(%z - %new) along 1)
  %all_weights, %all_gaps = if SMOOTH == 1 {
    %ws = reduce add(broadcast %w : tile<ROWS x C x f32> along 1)
    %gs = reduce add(@rise(%w, %z, %new) along 1)
    yield %weights + %ws, %gaps + @rise(%weights, %max, %new) + %gs
  } else {
    yield %weights, %gaps
  }
  yield %new, fma(%sum, exp(%max - %new), %exps), %all_weights, %all_gaps
}

// A finite start keeps exp(z - max) from being NaN while every z is -inf.
tile.func @nothing_absorbed<ROWS>() -> (!column, !column) {
  yield -3.4028234663852886e38, 0.0
}

// Stores each row's ce and z_loss, or their sum, in whichever view is given.
// Beside a ce they are to be reduced, so z_loss is left out if its scale is 0.
tile.func @store_losses<V, SMOOTH>(
    %loss: view<N x f32>, %ce: view<N x f32>, %z_loss: view<N x f32>,
    %smoothing: f32, %lse_square_scale: f32, %row: i64,
    %kept: tile<ROWS x 1 x i1>, %wy: !column, %zy: !column,
    %max: !column, %sum: !column, %weights: !column, %gaps: !column) {
  %rows   = %row + iota(ROWS)[:, None]
  %log    = log(%sum)
  %hard   = %wy * (%max - %zy + %log)
  %soft   = (1.0 - %smoothing) * %hard + %smoothing / V * fma(%weights, %log, %gaps)
  %row_ce = select(%kept, select(SMOOTH == 1, %soft, %hard), 0.0)
  %lse    = %max + %log
  %row_z  = select(%kept & (%lse_square_scale != 0.0),
      %lse_square_scale * %lse * %lse, 0.0)
  scatter %row_ce + %row_z, %loss[%rows]
  scatter %row_ce, %ce[%rows]
  scatter %row_z, %z_loss[%rows] where ~present(%ce) | (%lse_square_scale != 0.0)
}

// The gradient for C columns, given those of each row's ce and z_loss.
tile.func @gradient<V, CAP, SMOOTH>(%z: tile<ROWS x C x f32>,
    %w: tile<1 x C x f32>, %smoothing: f32, %lse_square_scale: f32,
    %softcap: f32, %column: i64, %y: tile<ROWS x 1 x i64>,
    %kept: tile<ROWS x 1 x i1>, %wy: !column, %max: !column, %sum: !column,
    %weights: !column, %dce: !column, %dz_loss: !column) -> tile<ROWS x C x f32> {
  %hard = %dce * (1.0 - %smoothing) * %wy
  %soft = %dce * (%smoothing / V)
  %dlse = %hard + %soft * %weights
      + %dz_loss * 2.0 * %lse_square_scale * (%max + fast_log(%sum))
  // The clamp lets 32 bits hold the comparison.
  %pull = select(iota(C)[None] == min(max(%y - %column, -1), C), -%hard, 0.0)
  %dz   = fma(fast_exp(%z - %max), %dlse / %sum,
      select(SMOOTH == 1, fma(%w, -%soft, %pull), %pull))
  yield select(%kept, select(CAP == 1, %dz * @cap_slope(%z, %softcap), %dz), 0.0)
}

// The same, from what the forward kept and the gradients of its results.
tile.func @gradient_from_stats<CAP, SMOOTH>(%z: tile<ROWS x C x f32>,
    %w: tile<1 x C x f32>, %target: view<N x I>, %weight: view<V x W>,
    %ignore_index: i64, %smoothing: f32, %lse_square_scale: f32, %softcap: f32,
    %stats: view<N x 3 x f32>, %scales: view<2 x f32>, %dloss: view<M x f32>,
    %dz_loss: view<M x f32>, %row: i64, %column: i64) -> tile<ROWS x C x f32> {
  %y, %kept, %wy = @targets<ROWS>(%target, %weight, %ignore_index, %row)
  %max     = load %stats[%row, 0] : !column
  %sum     = load %stats[%row, 1] : !column
  %weights = load %stats[%row, 2] : !column
  %ce_scale = load %scales[0] pad 1.0 : f32
  %z_scale  = load %scales[1] pad 1.0 : f32
  // A reduced loss has one gradient for all rows.
  %rows = min(%row + iota(ROWS)[:, None], M - 1)
  %g    = gather %dloss[%rows]
  %gz   = gather %dz_loss[%rows]
  yield @gradient<V, CAP, SMOOTH>(%z, %w, %smoothing, %lse_square_scale,
      %softcap, %column, %y, %kept, %wy, %max, %sum, %weights, %g * %ce_scale,
      (%g + %gz) * %z_scale)
}

// The reduced losses, and in `scales` what the reduction multiplies ce and
// z_loss by. With no losses to read, this finds just the scales.
tile.op private @cross_entropy_reduce<I in [i64, i32], W in [f32, f16, bf16]>(
    %target: view<N x I>, %weight: optional view<V x W>, %classes: i64 as V,
    %ignore_index: i64, %lse_square_scale: f32, %mean: i1,
    %ces: optional view<N x f32>, %zs: optional view<N x f32>)
    -> (%loss: optional view<1 x f32>, %z_loss: optional view<1 x f32>,
        %scales: optional view<2 x f32>) grid(1) {
  %y, %kept, %wy = @targets<N>(%target, %weight, %ignore_index, 0)
  %ce      = reduce add(load %ces[0] : tile<N x 1 x f64>)
  %z       = reduce add(load %zs[0] where %lse_square_scale != 0.0 : tile<N x 1 x f64>)
  %weights = reduce add(cast(%wy to f64))
  %count   = reduce add(cast(%kept to f64))
  %divides  = %mean & (%count > 0.0)
  %ce_scale = select(%divides, 1.0 / %weights, 1.0)
  %z_scale  = select(%divides, 1.0 / %count, 1.0)
  store %ce * %ce_scale + %z * %z_scale, %loss[0]
  store %z * %z_scale, %z_loss[0]
  store %ce_scale, %scales[0]
  store %z_scale, %scales[1]
}

// One pass over each row, a chunk at a time. `stats` keeps what the backward
// needs: each row's max(z), sum(exp(z - max)) and sum(w). Smoothing holds a
// chunk of weights too, so its chunks are smaller.
tile.op private @cross_entropy_rows<T in [f32, f16, bf16], I in [i64, i32],
    W in [f32, f16, bf16], CAP in [0, 1], SMOOTH in [0, 1]>(
    %logits: view<N x V x T>, %target: view<N x I>, %weight: optional view<V x W>,
    %ignore_index: i64, %smoothing: f32, %lse_square_scale: f32, %softcap: f32,
    %cap: i1 as CAP, %smooth: i1 as SMOOTH)
    -> (%loss: optional view<N x f32>, %ce: optional view<N x f32>,
        %z_loss: optional view<N x f32>, %stats: optional view<N x 3 x f32>)
    tune(CHUNK in [16, 64, 256, 512, 1024, 2048, 4096, 8192, 16384]
           = min(2 * V - 1, 8192 - 4096 * SMOOTH),
         ROWS in [1, 2, 4, 8, 32, 128] = 2048 / CHUNK)
    grid(cdiv(N, ROWS)) {
  %row = program_id(0) * ROWS
  %y, %kept, %wy = @targets<ROWS>(%target, %weight, %ignore_index, %row)
  %xy = gather %logits[%row + iota(ROWS)[:, None], %y] : !column
  %lowest, %zero = @nothing_absorbed<ROWS>()
  %max, %sum, %weights, %gaps = for %column = 0 to V step CHUNK
      iter(%a = %lowest, %b = %zero, %c = %zero, %d = %zero) {
    %z, %w = @columns<ROWS, CHUNK, CAP>(%logits, %weight, %softcap, %row, %column)
    yield @absorb<SMOOTH>(%z, %w, %a, %b, %c, %d)
  }
  %zy = @capped(%xy, %softcap, CAP == 1)
  call @store_losses<V, SMOOTH>(%loss, %ce, %z_loss, %smoothing,
      %lse_square_scale, %row, %kept, %wy, %zy, %max, %sum, %weights, %gaps)
  store %max, %stats[%row, 0]
  store %sum, %stats[%row, 1]
  store %weights, %stats[%row, 2]
}

// Each row stays on chip between its one read and its one write.
tile.op private @cross_entropy_rows_with_grad<T in [f32, f16, bf16],
    I in [i64, i32], W in [f32, f16, bf16], CAP in [0, 1], SMOOTH in [0, 1]>(
    %logits: view<N x V x T>, %target: view<N x I>, %weight: optional view<V x W>,
    %ignore_index: i64, %smoothing: f32, %lse_square_scale: f32, %softcap: f32,
    %cap: i1 as CAP, %smooth: i1 as SMOOTH, %grad_scale: f32,
    %scales: optional view<2 x f32>)
    -> (%loss: optional view<N x f32>, %ce: optional view<N x f32>,
        %z_loss: optional view<N x f32>, %dlogits: view<N x V x T> reuses %logits)
    tune(ROWS in [1, 2, 4, 8, 16, 32, 64, 128] = 1024 / V) grid(cdiv(N, ROWS)) {
  %row = program_id(0) * ROWS
  %y, %kept, %wy = @targets<ROWS>(%target, %weight, %ignore_index, %row)
  %z, %w = @columns<ROWS, V, CAP>(%logits, %weight, %softcap, %row, 0)
  %ce_scale = load %scales[0] pad 1.0 : f32
  %z_scale  = load %scales[1] pad 1.0 : f32
  %xy = gather %logits[%row + iota(ROWS)[:, None], %y] : !column
  %lowest, %zero = @nothing_absorbed<ROWS>()
  %max, %sum, %weights, %gaps = @absorb<SMOOTH>(%z, %w, %lowest, %zero, %zero, %zero)
  %dce = %grad_scale * %ce_scale : !column
  %dz  = %grad_scale * %z_scale : !column
  %dx  = @gradient<V, CAP, SMOOTH>(%z, %w, %smoothing, %lse_square_scale,
      %softcap, 0, %y, %kept, %wy, %max, %sum, %weights, %dce, %dz)
  store %dx, %dlogits[%row, 0]
  %zy = @capped(%xy, %softcap, CAP == 1)
  call @store_losses<V, SMOOTH>(%loss, %ce, %z_loss, %smoothing,
      %lse_square_scale, %row, %kept, %wy, %zy, %max, %sum, %weights, %gaps)
}

// For the first Q classes of V.
tile.op private @cross_entropy_chunks_backward<T in [f32, f16, bf16],
    I in [i64, i32], W in [f32, f16, bf16], CAP in [0, 1], SMOOTH in [0, 1]>(
    %logits: view<N x Q x T>, %target: view<N x I>, %weight: optional view<V x W>,
    %classes: i64 as V, %ignore_index: i64, %smoothing: f32, %lse_square_scale: f32,
    %softcap: f32, %cap: i1 as CAP, %smooth: i1 as SMOOTH, %stats: view<N x 3 x f32>,
    %scales: optional view<2 x f32>, %dloss: optional view<M x f32>,
    %dz_loss: optional view<M x f32>)
    -> (%dlogits: view<N x Q x T> reuses %logits)
    tune(CHUNK in [16, 64, 256, 512, 1024, 2048, 4096, 8192] = min(2 * Q - 1, 4096),
         ROWS in [1, 2, 4, 8, 32, 128] = 2048 / CHUNK)
    grid(cdiv(Q, CHUNK) * cdiv(N, ROWS)) {
  %row    = program_id(0) / cdiv(Q, CHUNK) * ROWS
  %column = program_id(0) % cdiv(Q, CHUNK) * CHUNK
  %z, %w = @columns<ROWS, CHUNK, CAP>(%logits, %weight, %softcap, %row, %column)
  %dx = @gradient_from_stats<CAP, SMOOTH>(%z, %w, %target, %weight, %ignore_index,
      %smoothing, %lse_square_scale, %softcap, %stats, %scales, %dloss, %dz_loss, %row,
      %column)
  store %dx, %dlogits[%row, %column]
}

tile.func @check_options(%label_smoothing: f32, %softcap: f32) {
  check (%label_smoothing >= 0.0) & (%label_smoothing <= 1.0),
      "label_smoothing must be in [0, 1], but is {}", %label_smoothing
  check %softcap >= 0.0, "softcap must be positive, but is {}", %softcap
}

// One loss for each row if REDUCTION is 0, and else one in all.
!losses = view<N - (N - 1) * min(REDUCTION, 1) x f32>

// `stats` and `scales` are for cross_entropy_backward. `scales` is written only
// if the loss is reduced.
tile.op @cross_entropy<T in [f32, f16, bf16], I in [i64, i32],
    W in [f32, f16, bf16], REDUCTION in [1, 0, 2]>(
    %logits: view<N x V x T>, %target: view<N x I>, %weight: optional view<V x W>,
    %ignore_index: i64 = -100, %reduction: i64 as REDUCTION = 1,
    %label_smoothing: f32 = 0.0, %lse_square_scale: f32 = 0.0, %softcap: f32 = 0.0)
    -> (%loss: !losses, %z_loss: optional !losses,
        %stats: optional view<N x 3 x f32>, %scales: optional view<2 x f32>) {
  call @check_options(%label_smoothing, %softcap)
  %cap    = %softcap > 0.0
  %smooth = %label_smoothing > 0.0
  if REDUCTION == 0 {
    launch @cross_entropy_rows(%logits, %target, %weight, %ignore_index,
        %label_smoothing, %lse_square_scale, %softcap, %cap, %smooth)
        -> (%loss, none, %z_loss, %stats)
  } else {
    %ces = scratch : view<N x f32>
    %zs  = scratch : view<N x f32>
    launch @cross_entropy_rows(%logits, %target, %weight, %ignore_index,
        %label_smoothing, %lse_square_scale, %softcap, %cap, %smooth)
        -> (none, %ces, %zs, %stats)
    launch @cross_entropy_reduce(%target, %weight, V, %ignore_index, %lse_square_scale,
        REDUCTION == 1, %ces, %zs) -> (%loss, %z_loss, %scales)
  }
}

// A gradient that is left out is zero. `scales` is read only if the loss was
// reduced.
tile.op @cross_entropy_backward<T in [f32, f16, bf16], I in [i64, i32],
    W in [f32, f16, bf16], REDUCTION in [1, 0, 2]>(
    %logits: view<N x V x T>, %target: view<N x I>, %weight: optional view<V x W>,
    %ignore_index: i64, %reduction: i64 as REDUCTION, %label_smoothing: f32,
    %lse_square_scale: f32, %softcap: f32, %stats: view<N x 3 x f32>,
    %scales: view<2 x f32>, %dloss: optional !losses, %dz_loss: optional !losses)
    -> (%dlogits: view<N x V x T> reuses %logits) {
  call @check_options(%label_smoothing, %softcap)
  %cap    = %softcap > 0.0
  %smooth = %label_smoothing > 0.0
  if REDUCTION == 0 {
    launch @cross_entropy_chunks_backward(%logits, %target, %weight, V,
        %ignore_index, %label_smoothing, %lse_square_scale, %softcap, %cap,
        %smooth, %stats, none, %dloss, %dz_loss) -> (%dlogits)
  } else {
    launch @cross_entropy_chunks_backward(%logits, %target, %weight, V,
        %ignore_index, %label_smoothing, %lse_square_scale, %softcap, %cap,
        %smooth, %stats, %scales, %dloss, %dz_loss) -> (%dlogits)
  }
}

// The loss, and the gradient of grad_scale times the sum of the loss.
tile.op @cross_entropy_with_grad<T in [f32, f16, bf16], I in [i64, i32],
    W in [f32, f16, bf16], REDUCTION in [1, 0, 2]>(
    %logits: view<N x V x T>, %target: view<N x I>, %weight: optional view<V x W>,
    %ignore_index: i64 = -100, %reduction: i64 as REDUCTION = 1,
    %label_smoothing: f32 = 0.0, %lse_square_scale: f32 = 0.0,
    %softcap: f32 = 0.0, %grad_scale: f32 = 1.0)
    -> (%loss: !losses, %z_loss: optional !losses,
        %dlogits: view<N x V x T> reuses %logits) {
  call @check_options(%label_smoothing, %softcap)
  %cap    = %softcap > 0.0
  %smooth = %label_smoothing > 0.0
  if REDUCTION == 0 {
    launch @cross_entropy_rows_with_grad(%logits, %target, %weight,
        %ignore_index, %label_smoothing, %lse_square_scale, %softcap, %cap,
        %smooth, %grad_scale) -> (%loss, none, %z_loss, %dlogits)
  } else {
    %ces    = scratch : view<N x f32>
    %zs     = scratch : view<N x f32>
    %scales = scratch : view<2 x f32>
    launch @cross_entropy_reduce(%target, %weight, V, %ignore_index, %lse_square_scale,
        REDUCTION == 1) -> (scales = %scales)
    launch @cross_entropy_rows_with_grad(%logits, %target, %weight,
        %ignore_index, %label_smoothing, %lse_square_scale, %softcap, %cap,
        %smooth, %grad_scale, %scales) -> (none, %ces, %zs, %dlogits)
    launch @cross_entropy_reduce(%target, %weight, V, %ignore_index, %lse_square_scale,
        REDUCTION == 1, %ces, %zs) -> (%loss, %z_loss)
  }
}
