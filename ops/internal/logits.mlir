// The kernels of fused_linear_cross_entropy.mlir. Each takes R rows, and Q of the V
// classes from FROM on. Nothing here is for other op files.

tile.import "cross_entropy.mlir"
tile.import "internal/linear.mlir"

!column = tile<ROWS x 1 x f32>

tile.func @logits_at<ROWS, C, BK>(%x: view<R x H x T>, %w: view<Q x H x T>,
    %bias: view<V x T>, %from: i64) -> tile<ROWS x C x f32> {
  %zero = 0.0 : tile<ROWS x C x f32>
  %xw   = @linear_tile<BK>(%zero, %x, permute %w [1, 0], program_id(0) * ROWS, program_id(1) * C)
  yield select(present(%bias), %xw + load %bias[%from + program_id(1) * C] : tile<C x f32>, %xw)
}

// Which of C columns is each row's target. The clamp lets 32 bits hold the comparison.
tile.func @is_target<C>(%y: tile<ROWS x 1 x i64>, %column: i64) -> tile<ROWS x C x i1> {
  yield iota(C)[None] == min(max(%y - %column, -1), C)
}

// For each tile of C classes: what @absorb gives, in that order, and its `best` class.
// `picked` gets z at each row's target. `below` gets z less the tile's largest, which
// rounding hardly changes where it counts.
tile.op private @logit_tile_sums<T in [f32, f16, bf16], I in [i64, i32],
    W in [f32, f16, bf16], CAP in [0, 1], SMOOTH in [0, 1], WIDTH in [256, 128]>(
    %x: view<R x H x T>, %w: view<Q x H x T>, %bias: optional view<V x T>,
    %target: view<R x I>, %ce_weight: optional view<V x W>, %classes: i64 as V,
    %softcap: f32, %cap: i1 as CAP, %smooth: i1 as SMOOTH, %width: i64 as WIDTH,
    %from: i64 as FROM)
    -> (%sums: view<2 + 2 * SMOOTH x P x R x f32>, %picked: view<R x f32>,
        %best: optional view<P x R x i64>, %logits: optional view<R x KEPT x T>,
        %below: optional view<R x V x T>)
    tune(ROWS in [64, 128] = 2 * R - 1, BK in [16, 32, 64] = 64)
    grid(cdiv(R, ROWS), cdiv(Q, min(WIDTH, 256 / (1 + max(CAP, SMOOTH))))) {
  // Either option leaves registers for only 128 classes, which the caller allows for.
  C       = min(WIDTH, 256 / (1 + max(CAP, SMOOTH)))
  %row    = program_id(0) * ROWS
  %column = FROM + program_id(1) * C
  %y      = load %target[%row] along [0] : tile<ROWS x i64>
  %exact  = @logits_at<ROWS, C, BK>(%x, %w, %bias, FROM)
  store %exact, %logits[%row, %column]
  %z, %ws = @classes<CAP, 0>(%exact, %ce_weight, %softcap, %column)
  store %column + argmax(%z along 1), %best[%column / C, %row] along [1, 0]
  scatter reduce add(select(@is_target<C>(%y[:, None], %column), %z, 0.0) along 1),
      %picked[%row + iota(ROWS)[:, None]] where ((%y >= %column) & (%y < %column + C))[:, None]
  %lowest, %zero = @nothing_absorbed<ROWS>()
  store %z - max(%lowest, reduce max(%z along 1)), %below[%row, %column]
  %max, %sum, %weights, %gaps = @absorb<SMOOTH>(%z, %ws, %lowest, %zero, %zero, %zero)
  store %max, %sums[0, %column / C, %row] along [2, 1]
  store %sum, %sums[1, %column / C, %row] along [2, 1]
  store %weights, %sums[2, %column / C, %row] along [2, 1]
  store %gaps, %sums[3, %column / C, %row] along [2, 1]
}

tile.op private @merge_logit_sums<I in [i64, i32], W in [f32, f16, bf16],
    SMOOTH in [0, 1]>(%sums: view<2 + 2 * SMOOTH x P x R x f32>, %picked: view<R x f32>,
    %target: view<R x I>, %ce_weight: optional view<V x W>, %classes: i64 as V,
    %ignore_index: i64, %smoothing: f32, %lse_square_scale: f32, %smooth: i1 as SMOOTH)
    -> (%loss: optional view<R x f32>, %ce: optional view<R x f32>,
        %z_loss: optional view<R x f32>, %stats: optional view<R x 3 x f32>)
    tune(ROWS in [16, 8, 32]) grid(cdiv(R, ROWS)) {
  %row = program_id(0) * ROWS
  %lowest, %zero = @nothing_absorbed<ROWS>()
  %max, %sum, %weights, %gaps = for %part = 0 to P step 128
      iter(%a = %lowest, %b = %zero, %c = %zero, %d = %zero) {
    %tops = load %sums[0, %part, %row] along [2, 1] pad -3.4028234663852886e38
        : tile<ROWS x 128 x f32>
    %exps = load %sums[1, %part, %row] along [2, 1] : tile<ROWS x 128 x f32>
    %ws   = load %sums[2, %part, %row] along [2, 1] : tile<ROWS x 128 x f32>
    %gs   = load %sums[3, %part, %row] along [2, 1] : tile<ROWS x 128 x f32>
    %new  = max(%a, reduce max(%tops along 1))
    %more_exps = reduce add(%exps * exp(%tops - %new) along 1)
    %more_ws   = reduce add(%ws along 1)
    %more_gs   = reduce add(%gs + @rise(%ws, %tops, %new) along 1)
    yield %new, fma(%b, exp(%a - %new), %more_exps), %c + %more_ws,
        %d + @rise(%c, %a, %new) + %more_gs
  }
  %y, %kept, %wy = @targets<ROWS>(%target, %ce_weight, %ignore_index, %row)
  %zy = gather %picked[%row + iota(ROWS)[:, None]] where (%y >= 0) & (%y < V)
  call @store_losses<V, SMOOTH>(%loss, %ce, %z_loss, %smoothing,
      %lse_square_scale, %row, %kept, %wy, %zy, %max, %sum, %weights, %gaps)
  store %max, %stats[%row, 0]
  store %sum, %stats[%row, 1]
  store %weights, %stats[%row, 2]
}

// The best class of each row's best tile, or -1 if the row is ignored.
tile.op private @logit_predictions<I in [i64, i32]>(%sums: view<S x P x R x f32>,
    %best: view<P x R x i64>, %target: view<R x I>, %ignore_index: i64)
    -> (%predicted: view<R x i64>) grid(cdiv(R, 8)) {
  %rows = program_id(0) * 8 + iota(8)
  %tile = argmax(load %sums[0, 0, program_id(0) * 8] : tile<P x 8 x f32> along 0)[0]
  %kept = (gather %target[%rows] : tile<8 x i64>) != %ignore_index
  scatter select(%kept, gather %best[%tile, %rows], -1), %predicted[%rows]
}

// The gradient of z is slopes[1] * exp(z - slopes[0]) - slopes[2] * w, less slopes[3] at
// the row's label, which is -1 if it is ignored. `absent` stands for a dloss left out.
tile.op private @logit_row_slopes<I in [i64, i32], W in [f32, f16, bf16]>(
    %target: view<R x I>, %ce_weight: optional view<V x W>, %classes: i64 as V,
    %ignore_index: i64, %smoothing: f32, %lse_square_scale: f32, %stats: view<R x 3 x f32>,
    %scales: optional view<2 x f32>, %dloss: optional view<M x f32>,
    %dz_loss: optional view<M x f32>, %absent: f32)
    -> (%labels: view<R x 1 x i64>, %slopes: view<R x 4 x f32>) grid(cdiv(R, 128)) {
  %row = program_id(0) * 128
  %y, %kept, %wy = @targets<128>(%target, %ce_weight, %ignore_index, %row)
  %max = load %stats[%row, 0] : tile<128 x 1 x f32>
  %sum = load %stats[%row, 1] : tile<128 x 1 x f32>
  // A reduced loss has one gradient for all rows.
  %rows = min(%row + iota(128)[:, None], M - 1)
  %g    = gather %dloss[%rows] pad %absent
  %dce  = %g * load %scales[0] pad 1.0 : f32
  %dz   = (%g + gather %dz_loss[%rows]) * load %scales[1] pad 1.0 : f32
  %hard = %dce * (1.0 - %smoothing) * %wy
  %soft = %dce * (%smoothing / V)
  %dlse = %hard + %dz * 2.0 * %lse_square_scale * (%max + log(%sum))
      + %soft * load %stats[%row, 2] : tile<128 x 1 x f32>
  store select(%kept, %y, -1), %labels[%row, 0]
  store %max, %slopes[%row, 0]
  store %dlse / %sum, %slopes[%row, 1]
  store %soft, %slopes[%row, 2]
  store %hard, %slopes[%row, 3]
}

tile.func @logit_slopes<CAP, SMOOTH>(%z: tile<ROWS x C x f32>, %ce_weight: view<V x W>,
    %softcap: f32, %labels: view<R x 1 x i64>, %slopes: view<R x 4 x f32>, %row: i64,
    %column: i64) -> tile<ROWS x C x f32> {
  %y    = load %labels[%row, 0] : tile<ROWS x 1 x i64>
  %w    = load %ce_weight[%column] pad 1.0 : tile<C x f32>
  %soft = load %slopes[%row, 2] : !column
  %pull = select(@is_target<C>(%y, %column), -load %slopes[%row, 3] : !column, 0.0)
  %dz   = fma(fast_exp(%z - load %slopes[%row, 0] : !column),
      load %slopes[%row, 1] : !column, select(SMOOTH == 1, fma(%w, -%soft, %pull), %pull))
  yield select(%y >= 0, select(CAP == 1, %dz * @cap_slope(%z, %softcap), %dz), 0.0)
}

// Turns `below` into the gradient of the logits.
tile.op private @logit_slopes_from_kept<T in [f32, f16, bf16], W in [f32, f16, bf16],
    CAP in [0, 1], SMOOTH in [0, 1], C in [256, 128]>(%below: inout view<R x V x T>,
    %sums: view<S x P x R x f32>, %picked: view<R x f32>, %ce_weight: optional view<V x W>,
    %softcap: f32, %cap: i1 as CAP, %smooth: i1 as SMOOTH, %width: i64 as C,
    %labels: view<R x 1 x i64>, %slopes: view<R x 4 x f32>)
    tune(ROWS in [8, 16, 32] = 4096 / C) grid(cdiv(V, C), cdiv(R, ROWS)) {
  %row    = program_id(1) * ROWS
  %column = program_id(0) * C
  %top = load %sums[0, program_id(0), %row] along [2, 1] : !column
  %z   = select(@is_target<C>(load %labels[%row, 0] : tile<ROWS x 1 x i64>, %column),
      gather %picked[%row + iota(ROWS)[:, None]],
      %top + load %below[%row, %column] : tile<ROWS x C x f32>)
  store @logit_slopes<CAP, SMOOTH>(%z, %ce_weight, %softcap, %labels, %slopes, %row, %column),
      %below[%row, %column]
}

// x with zeros for its ignored rows, since zero times NaN is NaN.
tile.op private @logit_kept_rows<T in [f32, f16, bf16]>(%x: view<R x H x T>,
    %labels: view<R x 1 x i64>) -> (%y: view<R x H x T>) grid(cdiv(H, 512), cdiv(R, 4)) {
  %row  = program_id(1) * 4
  %kept = (load %labels[%row, 0] : tile<4 x 1 x i64>) >= 0
  %v    = load %x[%row, program_id(0) * 512] : tile<4 x 512 x T>
  store select(%kept, %v, 0.0), %y[%row, program_id(0) * 512]
}

// The losses of R rows, with `each` classes in one launch. `below` is room for the
// rows' logits, and gets their gradient. Without it, there is none.
tile.op private @loss_of_rows<T in [f32, f16, bf16], I in [i64, i32], W in [f32, f16, bf16],
    SMOOTH in [0, 1], C in [256, 128]>(%x: view<R x H x T>, %w: view<V x H x T>,
    %bias: optional view<V x T>, %target: view<R x I>, %ce_weight: optional view<V x W>,
    %ignore_index: i64, %smoothing: f32, %lse_square_scale: f32, %softcap: f32,
    %smooth: i1 as SMOOTH, %width: i64 as C, %each: i64, %scales: optional view<2 x f32>,
    %gain: optional view<1 x f32>)
    -> (%loss: optional view<R x f32>, %ce: optional view<R x f32>,
        %z_loss: optional view<R x f32>, %stats: optional view<R x 3 x f32>,
        %predicted: optional view<R x i64>, %logits: optional view<R x KEPT x T>,
        %labels: optional view<R x 1 x i64>, %slopes: optional view<R x 4 x f32>,
        %below: optional view<R x V x T>) {
  %sums   = scratch : view<2 + 2 * SMOOTH x cdiv(V, C) x R x f32>
  %picked = scratch : view<R x f32>
  %best   = scratch where present(%predicted) : view<cdiv(V, C) x R x i64>
  for %from = 0 to V step %each {
    launch @logit_tile_sums(%x, slice %w along 0 from %from size %each, %bias, %target,
        %ce_weight, V, %softcap, %softcap > 0.0, %smooth, C, %from)
        -> (%sums, %picked, %best, %logits, %below)
  }
  launch @merge_logit_sums(%sums, %picked, %target, %ce_weight, V, %ignore_index,
      %smoothing, %lse_square_scale, %smooth) -> (%loss, %ce, %z_loss, %stats)
  if present(%predicted) {
    launch @logit_predictions(%sums, %best, %target, %ignore_index) -> (%predicted)
  }
  if present(%slopes) {
    launch @logit_row_slopes(%target, %ce_weight, V, %ignore_index, %smoothing,
        %lse_square_scale, %stats, %scales, %gain, absent = 1.0) -> (%labels, %slopes)
  }
  if present(%below) {
    launch @logit_slopes_from_kept(%below, %sums, %picked, %ce_weight, %softcap,
        %softcap > 0.0, %smooth, C, %labels, %slopes) -> ()
  }
}
