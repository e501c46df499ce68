// cross_entropy(x weight^T + bias, target), with the options of that op.
//
// A reduced loss takes as many rows at a time as `scratch_limit` has room for logits, and
// makes their gradients at once: three products. Otherwise, or if that is under 768 rows,
// the backward computes the logits again, as many classes at a time as fit: four products.
// If not even a copy of x fits, it does that once for dx and once for dweight: five.

tile.import "internal/logits_again.mlir"
tile.import "internal/loss_units.mlir"

// No tile of logits may be kept in part.
tile.func @check_kept(%given: i1, %kept: i64, %classes: i64) {
  %whole = (%kept % 256 == 0) & (%kept > 0) & (%kept < %classes)
  check ~%given | (%kept == %classes) | %whole,
      "logits must have all {} classes, or a smaller positive multiple of 256, but has {}",
      %classes, %kept
}

// `scales` is given only if the loss was reduced. A gradient of the loss that is left
// out is zero, and one of the inputs that is left out is not computed. `logits` is not
// used, since rounded logits do not agree with `stats`.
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
  check (M == select(present(%scales), 1, N)) | ~(present(%dloss) | present(%dz_loss)),
      "the loss has {} elements, but its gradient has {}", select(present(%scales), 1, N), M
  call @check_kept(present(%logits), KEPT, V)
  %labels = scratch : view<N x 1 x i64>
  %slopes = scratch : view<N x 4 x f32>
  launch @logit_row_slopes(%target, %ce_weight, V, %ignore_index, %label_smoothing,
      %lse_square_scale, %stats, %scales, %dloss, %dz_loss, 0.0) -> (%labels, %slopes)
  launch @loss_gradients(%x, %weight, %bias, %ce_weight, %softcap, %label_smoothing > 0.0,
      %labels, %slopes, %scratch_limit) -> (%dx, %dweight, %dbias)
}

// The losses of all rows, R at a time, with `each` classes in one launch. If it `keeps`
// their logits, the gradients too.
tile.op private @loss_loop<T in [f32, f16, bf16], I in [i64, i32], W in [f32, f16, bf16],
    KEEPS in [0, 1], C in [256, 128]>(%x: view<N x H x T>, %w: view<V x H x T>,
    %bias: optional view<V x T>, %target: view<N x I>, %ce_weight: optional view<V x W>,
    %ignore_index: i64, %smoothing: f32, %lse_square_scale: f32, %softcap: f32,
    %rows: i64 as R, %width: i64 as C, %each: i64, %keeps: i1 as KEEPS,
    %scales: optional view<2 x f32>, %gain: optional view<1 x f32>,
    %factors: optional view<3 x f32>)
    -> (%loss: optional view<N x f32>, %ce: optional view<N x f32>, %z_loss: optional view<N x f32>,
        %stats: optional view<N x 3 x f32>, %predicted: optional view<N x i64>,
        %logits: optional view<N x KEPT x T>, %labels: optional view<N x 1 x i64>,
        %slopes: optional view<N x 4 x f32>, %dx: optional view<N x H x T>,
        %dw: optional view<V x H x T>, %db: optional view<V x T>) {
  %room    = scratch where %keeps : view<R x cdiv(V, 8) * 8 x T>
  %dw_low  = scratch where %keeps & (bits(%x) == 16) & present(%dw) & (R < N) : view<V x H x i8>
  %db_sums = scratch where %keeps : view<V x f32>
  %copy    = scratch where %keeps & ((bits(%x) == 32) | ~present(%dx)) : view<R x H x T>
  for %first = 0 to max(N, 1) step max(R, 1) {
    %xs      = slice %x along 0 from %first size R
    %ys      = slice %labels along 0 from %first size R
    %dxs     = slice %dx along 0 from %first size R
    %dlogits = slice (slice %room along 0 from 0 size N - %first) along 1 from 0 size V
    launch @loss_of_rows(%xs, %w, %bias, slice %target along 0 from %first size R, %ce_weight,
        %ignore_index, %smoothing, %lse_square_scale, %softcap, %smoothing > 0.0, C, %each,
        %scales, %gain)
        -> (slice %loss along 0 from %first size R, slice %ce along 0 from %first size R,
            slice %z_loss along 0 from %first size R, slice %stats along 0 from %first size R,
            slice %predicted along 0 from %first size R, slice %logits along 0 from %first size R,
            %ys, slice %slopes along 0 from %first size R, %dlogits)
    if present(%copy) {
      %clean = slice %copy along 0 from 0 size N - %first
      launch @logit_kept_rows(%xs, %ys) -> (%clean)
      launch @linear_backward(%dlogits, %clean, %w, 0, %each, %first > 0, %factors, none, %dw_low,
          %db_sums) -> (%dxs, %dw, %db)
    } else if %keeps {
      // Until its turn comes, dx has room for the copy of x.
      launch @logit_kept_rows(%xs, %ys) -> (%dxs)
      launch @linear_backward(%dlogits, %dxs, %w, 0, %each, %first > 0, %factors, none, %dw_low,
          %db_sums) -> (%dxs, %dw, %db)
    }
  }
}

!losses = view<N - (N - 1) * min(REDUCTION, 1) x f32>

// The loss with its gradients, which need a reduced loss, `stats` and `scales`.
// `predicted` gets each row's likeliest class, or -1 if the row is ignored. If there is room
// for `units`, each gradient is left to be multiplied by its own, and fills f16's range.
tile.op @fused_linear_cross_entropy_with_grad<T in [f32, f16, bf16], I in [i64, i32],
    W in [f32, f16, bf16], REDUCTION in [1, 0, 2]>(
    %x: view<N x H x T>, %weight: view<V x H x T>, %target: view<N x I>,
    %bias: optional view<V x T>, %ce_weight: optional view<V x W>,
    %ignore_index: i64 = -100, %reduction: i64 as REDUCTION = 1,
    %label_smoothing: f32 = 0.0, %lse_square_scale: f32 = 0.0, %softcap: f32 = 0.0,
    %scratch_limit: i64 = 1073741824)
    -> (%loss: !losses, %z_loss: optional !losses, %stats: optional view<N x 3 x f32>,
        %scales: optional view<2 x f32>, %logits: optional view<N x KEPT x T>,
        %predicted: optional view<N x i64>, %dx: optional view<N x H x T>,
        %dweight: optional view<V x H x T>, %dbias: optional view<V x T>,
        %units: optional view<3 x f32>) {
  call @check_options(%label_smoothing, %softcap)
  call @check_kept(present(%logits), KEPT, V)
  %wanted = present(%dx) | present(%dweight) | present(%dbias)
  check ~%wanted | ((REDUCTION != 0) & present(%stats) & present(%scales)),
      "gradients need a reduced loss, and room for stats and scales"
  check ~present(%units) | (%wanted & (%lse_square_scale == 0.0)),
      "units need a gradient, and a loss with no z_loss"
  %ces     = scratch where REDUCTION != 0 : view<N x f32>
  %zs      = scratch where REDUCTION != 0 : view<N x f32>
  %labels  = scratch where %wanted : view<N x 1 x i64>
  %slopes  = scratch where %wanted : view<N x 4 x f32>
  %gain    = scratch where present(%units) : view<1 x f32>
  %factors = scratch where present(%units) : view<3 x f32>
  if %wanted {
    launch @cross_entropy_reduce(%target, %ce_weight, V, %ignore_index, %lse_square_scale,
        REDUCTION == 1) -> (scales = %scales)
  }
  if present(%units) {
    launch @loss_units(%x, %weight, %target, %ce_weight, %ignore_index, %scales)
        -> (%gain, %factors, %units)
  }
  scratch_limit %scratch_limit
  // The parts of f32 operands get half of the limit. They and the options take registers.
  %wide  = bits(%x) == 32
  %soft  = %label_smoothing > 0.0
  %width = select(%wide | %soft | (%softcap > 0.0) | present(%predicted), 128, 256)
  %room  = select(%wide, %scratch_limit / 2, %scratch_limit)
  // The bytes for a row's sums, and for those with its logits and its copy of x.
  %sums  = (select(%soft, 16, 8) + select(present(%predicted), 8, 0)) * cdiv(V, %width) + 4
  %line  = %sums + (V + 8 + select(%wide | ~present(%dx), H, 0)) * bits(%x) / 8
  // Over several chunks, a 16-bit dweight takes one more byte for each element.
  %whole = N * %line + 4 * V <= %room
  %spare = %room - 4 * V - select(%whole | %wide | ~present(%dweight), 0, V * H)
  %keeps = %wanted & (%spare >= min(N, 768) * %line)
  %most  = select(%keeps, select(%whole, N, @rows_within(%spare, %line)),
      @rows_within(min(%room, 32 << 20), max(%sums, select(%wide, 6 * H / 8, 0))))
  // Chunks are made even, and those of f32 take `each` classes at a time.
  %rows  = min(N, cdiv(cdiv(N, cdiv(N, %most)), 128) * 128)
  %each  = select(%wide,
      @rows_within(%room - 6 * %rows * H, 6 * (H + select(%keeps, %rows, 0))), V + 1)
  if REDUCTION == 0 {
    launch @loss_loop(%x, %weight, %bias, %target, %ce_weight, %ignore_index,
        %label_smoothing, %lse_square_scale, %softcap, %rows, %width, %each, false)
        -> (%loss, none, %z_loss, %stats, %predicted, %logits)
  } else {
    launch @loss_loop(%x, %weight, %bias, %target, %ce_weight, %ignore_index,
        %label_smoothing, %lse_square_scale, %softcap, %rows, %width, %each, %keeps, %scales,
        %gain, %factors)
        -> (none, %ces, %zs, %stats, %predicted, %logits, %labels, %slopes, %dx, %dweight, %dbias)
    launch @cross_entropy_reduce(%target, %ce_weight, V, %ignore_index, %lse_square_scale,
        REDUCTION == 1, %ces, %zs) -> (%loss, %z_loss, %scales)
  }
  if %wanted & ~%keeps {
    launch @loss_gradients(%x, %weight, %bias, %ce_weight, %softcap, %soft, %labels, %slopes,
        %scratch_limit, %factors) -> (%dx, %dweight, %dbias)
  }
}

// `stats` and `scales` are for the backward. `logits` gets those of the first KEPT
// classes, rounded. `scratch_limit` is in bytes, and leaves out a few words for each row.
tile.op @fused_linear_cross_entropy<T in [f32, f16, bf16], I in [i64, i32],
    W in [f32, f16, bf16], REDUCTION in [1, 0, 2]>(
    %x: view<N x H x T>, %weight: view<V x H x T>, %target: view<N x I>,
    %bias: optional view<V x T>, %ce_weight: optional view<V x W>,
    %ignore_index: i64 = -100, %reduction: i64 as REDUCTION = 1,
    %label_smoothing: f32 = 0.0, %lse_square_scale: f32 = 0.0, %softcap: f32 = 0.0,
    %scratch_limit: i64 = 1073741824)
    -> (%loss: !losses, %z_loss: optional !losses, %stats: optional view<N x 3 x f32>,
        %scales: optional view<2 x f32>, %logits: optional view<N x KEPT x T>) {
  launch @fused_linear_cross_entropy_with_grad(%x, %weight, %target, %bias, %ce_weight,
      %ignore_index, REDUCTION, %label_smoothing, %lse_square_scale, %softcap, %scratch_limit)
      -> (%loss, %z_loss, %stats, %scales, %logits)
}

// Multiplies such a gradient by that of the loss. In place, a factor of 1 costs no traffic.
tile.op @fused_linear_cross_entropy_rescale<T in [f32, f16, bf16]>(%x: view<...N x T>,
    %by: f32, %in_place: i1 = false, %unit: f32 = 1.0) -> (%y: view<...N x T> reuses %x)
    grid(cdiv(N, 65536)) {
  %start = program_id(0) * 65536
  %end   = select(%in_place & (%by * %unit == 1.0), 0, min(%start + 65536, N))
  for %at = %start to %end step 8192 {
    store %by * %unit * load %x[%at] : tile<8192 x f32>, %y[%at]
  }
}
