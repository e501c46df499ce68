// fused_linear_cross_entropy for the Q rows of `weight` and `bias` that one shard has, with
// parts as in cross_entropy_shard.mlir. Targets and `ce_weight` are those of all V classes.
//
// A gradient needs the sums of all shards, so the backward computes the logits again.

tile.import "cross_entropy_shard.mlir"
tile.import "internal/logits_again.mlir"

// Each target as one of the shard's own classes, Q if another shard has it, or -1 if ignored.
tile.op private @shard_labels<I in [i64, i32]>(%target: view<N x I>, %ignore_index: i64,
    %start: i64, %count: i64 as Q) -> (%labels: view<...N x i64>) grid(cdiv(N, 1024)) {
  %y   = load %target[program_id(0) * 1024] : tile<1024 x i64>
  %own = select((%y >= %start) & (%y < %start + Q), %y - %start, Q)
  store select(%y == %ignore_index, -1, %own), %labels[program_id(0) * 1024]
}

// From the sums of each tile of classes to those of the shard.
tile.op private @shard_of_tiles(%sums: view<S x P x R x f32>, %picked: view<R x f32>,
    %bests: optional view<P x R x i64>, %labels: view<R x i64>, %start: i64, %count: i64)
    -> (%part: view<5 x R x f32>, %best: optional view<R x i64>) grid(cdiv(R, 8)) {
  %row = program_id(0) * 8
  %y   = load %labels[%row] : tile<8 x 1 x i64>
  %max, %sum, %weights, %gaps = @merged_sums<8>(%sums, %row)
  call @store_part(%part, %row, %max, %sum, %weights, %gaps,
      load %picked[%row] where (%y >= 0) & (%y < %count) : tile<8 x 1 x f32>)
  %tile = argmax(load %sums[0, 0, %row] : tile<P x 8 x f32> along 0)[0]
  store %start + gather %bests[%tile, %row + iota(8)], %best[%row]
}

// The parts of R rows, with `each` classes in one launch.
tile.op private @shard_of_rows<T in [f32, f16, bf16], W in [f32, f16, bf16], SMOOTH in [0, 1],
    C in [256, 128]>(%x: view<R x H x T>, %w: view<Q x H x T>, %bias: optional view<Q x T>,
    %labels: view<R x i64>, %own: optional view<Q x W>, %start: i64, %softcap: f32,
    %smooth: i1 as SMOOTH, %width: i64 as C, %each: i64)
    -> (%part: view<5 x R x f32>, %best: optional view<R x i64>) {
  %sums   = scratch : view<2 + 2 * SMOOTH x cdiv(Q, C) x R x f32>
  %picked = scratch : view<R x f32>
  %bests  = scratch where present(%best) : view<cdiv(Q, C) x R x i64>
  for %from = 0 to Q step %each {
    launch @logit_tile_sums(%x, slice %w along 0 from %from size %each, %bias, %labels, %own, Q,
        %softcap, %softcap > 0.0, %smooth, C, %from) -> (%sums, %picked, %bests)
  }
  launch @shard_of_tiles(%sums, %picked, %bests, %labels, %start, Q) -> (%part, %best)
}

// `best` and the first number of the part are for predicted_tokens_merge.
tile.op @fused_linear_cross_entropy_shard<T in [f32, f16, bf16], I in [i64, i32],
    W in [f32, f16, bf16]>(%x: view<N x H x T>, %weight: view<Q x H x T>, %target: view<N x I>,
    %bias: optional view<Q x T>, %ce_weight: optional view<V x W>, %classes: i64 as V,
    %start: i64, %label_smoothing: f32 = 0.0, %softcap: f32 = 0.0,
    %scratch_limit: i64 = 1073741824)
    -> (%part: view<5 x N x f32>, %best: optional view<N x i64>) {
  call @check_options(%label_smoothing, %softcap)
  call @check_shard(%start, Q, V)
  %labels = scratch : view<N x i64>
  launch @shard_labels(%target, -1, %start, Q) -> (%labels)
  scratch_limit %scratch_limit
  // The parts of f32 operands get half of the limit, and the sums at most 32 MiB.
  %wide  = bits(%x) == 32
  %width = select(%wide | (%label_smoothing > 0.0) | (%softcap > 0.0) | present(%best), 128, 256)
  %room  = select(%wide, %scratch_limit / 2, %scratch_limit)
  %rows  = min(N, @rows_within(min(%room, 32 << 20),
      max(24 * cdiv(Q, %width) + 4, select(%wide, 6 * H / 8, 0))))
  %each  = select(%wide, @rows_within(%room - 6 * %rows * H, 6 * H), Q + 1)
  for %first = 0 to N step max(%rows, 1) {
    launch @shard_of_rows(slice %x along 0 from %first size %rows, %weight, %bias,
        slice %labels along 0 from %first size %rows,
        slice %ce_weight along 0 from %start size Q, %start, %softcap, %label_smoothing > 0.0,
        %width, %each)
        -> (slice %part along 1 from %first size %rows, slice %best along 0 from %first size %rows)
  }
}

// `stats` and `scales` are the merge's, and `scales` is given only if the loss was reduced.
// `dx` is this shard's term of the gradient. One that is left out is not computed.
tile.op @fused_linear_cross_entropy_shard_backward<T in [f32, f16, bf16], I in [i64, i32],
    W in [f32, f16, bf16]>(%x: view<N x H x T>, %weight: view<Q x H x T>, %target: view<N x I>,
    %bias: optional view<Q x T>, %ce_weight: optional view<V x W>, %classes: i64 as V,
    %start: i64, %ignore_index: i64, %label_smoothing: f32, %lse_square_scale: f32,
    %softcap: f32, %scratch_limit: i64, %stats: view<N x 3 x f32>,
    %scales: optional view<2 x f32>, %dloss: view<M x f32>, %dz_loss: view<M x f32>)
    -> (%dx: optional view<N x H x T>, %dweight: optional view<Q x H x T>,
        %dbias: optional view<Q x T>) {
  call @check_options(%label_smoothing, %softcap)
  call @check_shard(%start, Q, V)
  call @check_upstream(present(%scales), N, M)
  %labels = scratch : view<N x 1 x i64>
  %slopes = scratch : view<N x 4 x f32>
  launch @logit_row_slopes(%target, %ce_weight, V, %ignore_index, %label_smoothing,
      %lse_square_scale, %stats, %scales, %dloss, %dz_loss, 0.0) -> (%labels, %slopes)
  launch @shard_labels(%target, %ignore_index, %start, Q) -> (%labels)
  launch @loss_gradients(%x, %weight, %bias, slice %ce_weight along 0 from %start size Q,
      %softcap, %label_smoothing > 0.0, %labels, %slopes, %scratch_limit)
      -> (%dx, %dweight, %dbias)
}
