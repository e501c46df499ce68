// cross_entropy(x weight^T + bias, target), with the options of that op.
//
// A reduced loss takes as many rows at a time as `scratch_limit` has room for logits, and
// makes their gradients at once: three products. Otherwise, or if that is under 768 rows,
// the backward computes the logits again, as many classes at a time as fit: four products.
// If not even a copy of x fits, it does that once for dx and once for dweight: five.

tile.import "internal/logits.mlir"

// The most rows, in whole tiles, that take at most `limit` at `each` a row.
tile.func @rows_within(%limit: i64, %each: i64) -> i64 {
  yield max(%limit / max(%each, 1) / 128 * 128, 128)
}

// No tile of logits may be kept in part.
tile.func @check_kept(%given: i1, %kept: i64, %classes: i64) {
  %whole = (%kept % 256 == 0) & (%kept > 0) & (%kept < %classes)
  check ~%given | (%kept == %classes) | %whole,
      "logits must have all {} classes, or a smaller positive multiple of 256, but has {}",
      %classes, %kept
}

// The gradients for S classes from `start` on, in chunks of R rows and Q classes.
tile.op private @loss_sweep<T in [f32, f16, bf16], W in [f32, f16, bf16]>(
    %x: view<N x H x T>, %w: view<S x H x T>, %bias: optional view<V x T>,
    %ce_weight: optional view<V x W>, %softcap: f32, %smooth: i1, %labels: view<N x 1 x i64>,
    %slopes: view<N x 4 x f32>, %start: i64, %rows: i64 as R, %classes: i64 as Q)
    -> (%dx: optional view<N x H x T>, %dw: optional view<S x H x T>,
        %db: optional view<S x T>) {
  %dx_low  = scratch where (bits(%x) == 16) & present(%dx) & (Q < S) : view<R x H x i8>
  %dw_low  = scratch where (bits(%x) == 16) & present(%dw) & (R < N) : view<S x H x i8>
  %db_sums = scratch : view<S x f32>
  %copy    = scratch : view<R x H x T>
  %room    = scratch : view<R x min(Q, cdiv(S, 8) * 8) x T>
  for %first = 0 to max(N, 1) step max(R, 1) {
    %ys    = slice %labels along 0 from %first size R
    %clean = slice %copy along 0 from 0 size N - %first
    %lines = slice %room along 0 from 0 size N - %first
    launch @logit_kept_rows(slice %x along 0 from %first size R, %ys) -> (%clean)
    for %from = 0 to max(S, 1) step Q {
      %dlogits = slice %lines along 1 from 0 size S - %from
      launch @logit_slopes_again(%clean, slice %w along 0 from %from size Q, %bias,
          %ce_weight, %softcap, %softcap > 0.0, %smooth, %start + %from, %ys,
          slice %slopes along 0 from %first size R) -> (%dlogits)
      launch @linear_backward(%dlogits, %clean, %w, %from, Q, %first > 0,
          slice %dx_low along 0 from 0 size N - %first, %dw_low, %db_sums)
          -> (slice %dx along 0 from %first size R, %dw, %db)
    }
  }
}

// With room for the copy of x and a running sum and, for f32, the parts of each operand.
tile.op private @loss_gradients<T in [f32, f16, bf16], W in [f32, f16, bf16]>(
    %x: view<N x H x T>, %w: view<V x H x T>, %bias: optional view<V x T>,
    %ce_weight: optional view<V x W>, %softcap: f32, %smooth: i1, %labels: view<N x 1 x i64>,
    %slopes: view<N x 4 x f32>, %limit: i64)
    -> (%dx: optional view<N x H x T>, %dw: optional view<V x H x T>,
        %db: optional view<V x T>) {
  scratch_limit %limit
  %parts = select(bits(%x) == 32, 6, 0)
  %logit = bits(%x) / 8 + %parts
  %line  = H * max(%logit, 3)
  %half  = @rows_within(%limit / 2, max(%line, 2048))
  %rows  = select(%limit - N * %line >= 2048 * (N * %logit + H * %parts), N, min(N, %half))
  %each  = @rows_within(%limit - %rows * %line, %rows * %logit + H * %parts)
  if %rows == N {
    launch @loss_sweep(%x, %w, %bias, %ce_weight, %softcap, %smooth, %labels, %slopes, 0,
        N, min(%each, V + 8)) -> (%dx, %dw, %db)
  } else {
    if present(%dx) {
      launch @loss_sweep(%x, %w, %bias, %ce_weight, %softcap, %smooth, %labels, %slopes, 0,
          %rows, %each) -> (%dx)
    }
    for %from = 0 to select(present(%dw) | present(%db), V, 0) step %half {
      launch @loss_sweep(%x, slice %w along 0 from %from size %half, %bias, %ce_weight,
          %softcap, %smooth, %labels, %slopes, %from, %rows, %each)
          -> (none, slice %dw along 0 from %from size %half,
              slice %db along 0 from %from size %half)
    }
  }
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

// The losses of R rows, with `each` classes in one launch. `below` is room for the
// rows' logits, and gets their gradient. Without it, there is none.
tile.op private @loss_of_rows<T in [f32, f16, bf16], I in [i64, i32], W in [f32, f16, bf16],
    SMOOTH in [0, 1], C in [256, 128]>(%x: view<R x H x T>, %w: view<V x H x T>,
    %bias: optional view<V x T>, %target: view<R x I>, %ce_weight: optional view<V x W>,
    %ignore_index: i64, %smoothing: f32, %lse_square_scale: f32, %softcap: f32,
    %smooth: i1 as SMOOTH, %width: i64 as C, %each: i64, %scales: optional view<2 x f32>)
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
        %lse_square_scale, %stats, %scales, absent = 1.0) -> (%labels, %slopes)
  }
  if present(%below) {
    launch @logit_slopes_from_kept(%below, %sums, %picked, %ce_weight, %softcap,
        %softcap > 0.0, %smooth, C, %labels, %slopes) -> ()
  }
}

// The losses of all rows, R at a time. If it `keeps` their logits, the gradients too.
tile.op private @loss_loop<T in [f32, f16, bf16], I in [i64, i32], W in [f32, f16, bf16],
    KEEPS in [0, 1], C in [256, 128]>(
    %x: view<N x H x T>, %w: view<V x H x T>, %bias: optional view<V x T>,
    %target: view<N x I>, %ce_weight: optional view<V x W>, %ignore_index: i64,
    %smoothing: f32, %lse_square_scale: f32, %softcap: f32, %scales: optional view<2 x f32>,
    %keeps: i1 as KEEPS, %rows: i64 as R, %width: i64 as C, %each: i64)
    -> (%loss: optional view<N x f32>, %ce: optional view<N x f32>,
        %z_loss: optional view<N x f32>, %stats: optional view<N x 3 x f32>,
        %predicted: optional view<N x i64>, %logits: optional view<N x KEPT x T>,
        %labels: optional view<N x 1 x i64>, %slopes: optional view<N x 4 x f32>,
        %dx: optional view<N x H x T>, %dw: optional view<V x H x T>,
        %db: optional view<V x T>) {
  %room    = scratch where %keeps : view<R x cdiv(V, 8) * 8 x T>
  %dw_low  = scratch where %keeps & (bits(%x) == 16) & present(%dw) & (R < N) : view<V x H x i8>
  %db_sums = scratch where %keeps : view<V x f32>
  // Until its turn comes, dx has room for the copy of x.
  %copy    = scratch where %keeps & ((bits(%x) == 32) | ~present(%dx)) : view<R x H x T>
  for %first = 0 to max(N, 1) step max(R, 1) {
    %xs    = slice %x along 0 from %first size R
    %ys    = slice %labels along 0 from %first size R
    %dxs   = slice %dx along 0 from %first size R
    %clean = slice %copy along 0 from 0 size N - %first
    %dlogits = slice (slice %room along 0 from 0 size N - %first) along 1 from 0 size V
    launch @loss_of_rows(%xs, %w, %bias, slice %target along 0 from %first size R,
        %ce_weight, %ignore_index, %smoothing, %lse_square_scale, %softcap,
        %smoothing > 0.0, %width, %each, %scales)
        -> (slice %loss along 0 from %first size R, slice %ce along 0 from %first size R,
            slice %z_loss along 0 from %first size R, slice %stats along 0 from %first size R,
            slice %predicted along 0 from %first size R,
            slice %logits along 0 from %first size R, %ys,
            slice %slopes along 0 from %first size R, %dlogits)
    if present(%copy) {
      launch @logit_kept_rows(%xs, %ys) -> (%clean)
      launch @linear_backward(%dlogits, %clean, %w, 0, %each, %first > 0, none, %dw_low,
          %db_sums) -> (%dxs, %dw, %db)
    }
    if %keeps & ~present(%copy) {
      launch @logit_kept_rows(%xs, %ys) -> (%dxs)
      launch @linear_backward(%dlogits, %dxs, %w, 0, %each, %first > 0, none, %dw_low,
          %db_sums) -> (%dxs, %dw, %db)
    }
  }
}

!losses = view<N - (N - 1) * min(REDUCTION, 1) x f32>

// The loss with its gradients, which need a reduced loss, `stats` and `scales`.
// `predicted` gets each row's likeliest class, or -1 if the row is ignored.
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
        %dweight: optional view<V x H x T>, %dbias: optional view<V x T>) {
  call @check_options(%label_smoothing, %softcap)
  call @check_kept(present(%logits), KEPT, V)
  %wanted = present(%dx) | present(%dweight) | present(%dbias)
  check ~%wanted | ((REDUCTION != 0) & present(%stats) & present(%scales)),
      "gradients need a reduced loss, and room for stats and scales"
  %ces    = scratch where REDUCTION != 0 : view<N x f32>
  %zs     = scratch where REDUCTION != 0 : view<N x f32>
  %labels = scratch where %wanted : view<N x 1 x i64>
  %slopes = scratch where %wanted : view<N x 4 x f32>
  if %wanted {
    launch @cross_entropy_reduce(%target, %ce_weight, V, %ignore_index, %lse_square_scale,
        REDUCTION == 1) -> (scales = %scales)
  }
  scratch_limit %scratch_limit
  // The parts of f32 operands get half of the limit. They and the options take registers.
  %wide  = bits(%x) == 32
  %width = select(%wide | (%label_smoothing > 0.0) | (%softcap > 0.0) | present(%predicted), 128, 256)
  %room  = select(%wide, %scratch_limit / 2, %scratch_limit)
  // The bytes for a row's sums, and for those with its logits and its copy of x.
  %sums  = (select(%label_smoothing > 0.0, 16, 8) + select(present(%predicted), 8, 0))
      * cdiv(V, %width) + 4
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
        %label_smoothing, %lse_square_scale, %softcap, none, false, %rows, %width, %each)
        -> (%loss, none, %z_loss, %stats, %predicted, %logits)
  } else {
    launch @loss_loop(%x, %weight, %bias, %target, %ce_weight, %ignore_index,
        %label_smoothing, %lse_square_scale, %softcap, %scales, %keeps, %rows, %width, %each)
        -> (none, %ces, %zs, %stats, %predicted, %logits, %labels, %slopes, %dx, %dweight,
            %dbias)
    launch @cross_entropy_reduce(%target, %ce_weight, V, %ignore_index, %lse_square_scale,
        REDUCTION == 1, %ces, %zs) -> (%loss, %z_loss, %scales)
  }
  if %wanted & ~%keeps {
    launch @loss_gradients(%x, %weight, %bias, %ce_weight, %softcap, %label_smoothing > 0.0,
        %labels, %slopes, %scratch_limit) -> (%dx, %dweight, %dbias)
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
    %by: f32, %in_place: i1 = false) -> (%y: view<...N x T> reuses %x) grid(cdiv(N, 65536)) {
  %start = program_id(0) * 65536
  for %at = %start to select(%in_place & (%by == 1.0), 0, min(%start + 65536, N)) step 8192 {
    store %by * load %x[%at] : tile<8192 x f32>, %y[%at]
  }
}
