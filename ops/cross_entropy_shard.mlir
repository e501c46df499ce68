// cross_entropy for classes that are split into shards, as over several GPUs.
//
// A shard has Q of the V classes, from `start` on. It sums them into a *part* of five
// numbers for each row: max(z), sum(exp(z - max)), sum(w), sum(w * (max - z)), and z at the
// row's target, or 0 if another shard has that. cross_entropy_merge makes the loss from the
// parts of all shards. Targets and `weight` are always those of all V classes.

tile.import "cross_entropy.mlir"

!column = tile<ROWS x 1 x f32>

tile.func @check_shard(%start: i64, %count: i64, %classes: i64) {
  check (%start >= 0) & (%start + %count <= %classes),
      "a shard of {} classes from {} on does not lie within {} classes", %count, %start, %classes
}

tile.func @store_part(%part: view<5 x N x f32>, %row: i64, %max: !column, %sum: !column,
    %weights: !column, %gaps: !column, %picked: !column) {
  store %max[:, 0], %part[0, %row]
  store %sum[:, 0], %part[1, %row]
  store %weights[:, 0], %part[2, %row]
  store %gaps[:, 0], %part[3, %row]
  store %picked[:, 0], %part[4, %row]
}

// The first four numbers of the one part that P parts make.
tile.func @merged_sums<ROWS>(%parts: view<S x P x N x f32>, %row: i64)
    -> (!column, !column, !column, !column) {
  %lowest, %zero = @nothing_absorbed<ROWS>()
  %tops = load %parts[0, 0, %row] along [2, 1] : tile<ROWS x P x f32>
  %exps = load %parts[1, 0, %row] along [2, 1] : tile<ROWS x P x f32>
  %ws   = load %parts[2, 0, %row] along [2, 1] : tile<ROWS x P x f32>
  %gaps = load %parts[3, 0, %row] along [2, 1] : tile<ROWS x P x f32>
  %max  = max(%lowest, reduce max(%tops along 1))
  yield %max, reduce add(%exps * exp(%tops - %max) along 1), reduce add(%ws along 1),
      reduce add(%gaps + @rise(%ws, %tops, %max) along 1)
}

// `own` is the shard's slice of the weights.
tile.op private @shard_rows<T in [f32, f16, bf16], I in [i64, i32], W in [f32, f16, bf16],
    CAP in [0, 1], SMOOTH in [0, 1]>(%logits: view<N x Q x T>, %target: view<N x I>,
    %own: optional view<Q x W>, %start: i64, %softcap: f32, %cap: i1 as CAP,
    %smooth: i1 as SMOOTH) -> (%part: view<5 x N x f32>)
    tune(CHUNK in [16, 64, 256, 1024, 2048, 4096, 8192] = min(2 * Q - 1, 8192 - 4096 * SMOOTH),
         ROWS in [1, 2, 4, 8, 32, 128] = 2048 / CHUNK)
    grid(cdiv(N, ROWS)) {
  %row = program_id(0) * ROWS
  %y   = load %target[%row] : tile<ROWS x 1 x i64> - %start
  // Past the shard's ends this is 0, which the cap keeps.
  %xy  = gather %logits[%row + iota(ROWS)[:, None], %y] : !column
  %lowest, %zero = @nothing_absorbed<ROWS>()
  %max, %sum, %weights, %gaps = for %column = 0 to Q step CHUNK
      iter(%a = %lowest, %b = %zero, %c = %zero, %d = %zero) {
    %z, %w = @columns<ROWS, CHUNK, CAP>(%logits, %own, %softcap, %row, %column)
    yield @absorb<SMOOTH>(%z, %w, %a, %b, %c, %d)
  }
  call @store_part(%part, %row, %max, %sum, %weights, %gaps, @capped(%xy, %softcap, CAP == 1))
}

tile.op @cross_entropy_shard<T in [f32, f16, bf16], I in [i64, i32], W in [f32, f16, bf16]>(
    %logits: view<...N x Q x T>, %target: view<...N x I>, %weight: optional view<V x W>,
    %classes: i64 as V, %start: i64, %label_smoothing: f32 = 0.0, %softcap: f32 = 0.0)
    -> (%part: view<5 x ...N x f32>) {
  call @check_options(%label_smoothing, %softcap)
  call @check_shard(%start, Q, V)
  launch @shard_rows(%logits, %target, slice %weight along 0 from %start size Q, %start,
      %softcap, %softcap > 0.0, %label_smoothing > 0.0) -> (%part)
}

tile.op private @merged_rows<I in [i64, i32], W in [f32, f16, bf16]>(
    %parts: view<5 x P x N x f32>, %target: view<N x I>, %weight: optional view<V x W>,
    %classes: i64 as V, %ignore_index: i64, %smoothing: f32, %lse_square_scale: f32)
    -> (%loss: optional view<N x f32>, %ce: optional view<N x f32>,
        %z_loss: optional view<N x f32>, %stats: view<N x 3 x f32>) grid(cdiv(N, 64)) {
  %row = program_id(0) * 64
  %max, %sum, %weights, %gaps = @merged_sums<64>(%parts, %row)
  %zy = reduce add(load %parts[4, 0, %row] along [2, 1] : tile<64 x P x f32> along 1)
  %y, %kept, %wy = @targets<64>(%target, %weight, %ignore_index, %row)
  call @store_losses<V, 1>(%loss, %ce, %z_loss, %smoothing, %lse_square_scale, %row, %kept,
      %wy, %zy, %max, %sum, %weights, %gaps)
  store %max, %stats[%row, 0]
  store %sum, %stats[%row, 1]
  store %weights, %stats[%row, 2]
}

!losses = view<N - (N - 1) * min(REDUCTION, 1) x f32>

// The results are those of cross_entropy. `scales` is written only if the loss is reduced.
tile.op @cross_entropy_merge<I in [i64, i32], W in [f32, f16, bf16], REDUCTION in [1, 0, 2]>(
    %parts: view<P x 5 x ...N x f32>, %target: view<...N x I>, %weight: optional view<V x W>,
    %classes: i64 as V, %ignore_index: i64 = -100, %reduction: i64 as REDUCTION = 1,
    %label_smoothing: f32 = 0.0, %lse_square_scale: f32 = 0.0)
    -> (%loss: !losses, %z_loss: !losses, %stats: view<...N x 3 x f32>,
        %scales: optional view<2 x f32>) {
  %planes = permute %parts [1, 0, 2]
  if REDUCTION == 0 {
    launch @merged_rows(%planes, %target, %weight, V, %ignore_index, %label_smoothing,
        %lse_square_scale) -> (%loss, none, %z_loss, %stats)
  } else {
    %ces = scratch : view<N x f32>
    %zs  = scratch : view<N x f32>
    launch @merged_rows(%planes, %target, %weight, V, %ignore_index, %label_smoothing,
        %lse_square_scale) -> (none, %ces, %zs, %stats)
    launch @cross_entropy_reduce(%target, %weight, V, %ignore_index, %lse_square_scale,
        REDUCTION == 1, %ces, %zs) -> (%loss, %z_loss, %scales)
  }
}

tile.op private @shard_chunks_backward<T in [f32, f16, bf16], I in [i64, i32],
    W in [f32, f16, bf16], CAP in [0, 1], SMOOTH in [0, 1]>(%logits: view<N x Q x T>,
    %target: view<N x I>, %weight: optional view<V x W>, %own: optional view<Q x W>,
    %classes: i64 as V, %start: i64, %ignore_index: i64, %smoothing: f32,
    %lse_square_scale: f32, %softcap: f32, %cap: i1 as CAP, %smooth: i1 as SMOOTH,
    %stats: view<N x 3 x f32>, %scales: optional view<2 x f32>, %dloss: view<M x f32>,
    %dz_loss: view<M x f32>) -> (%dlogits: view<N x Q x T>)
    tune(CHUNK in [16, 64, 256, 1024, 2048, 4096, 8192] = min(2 * Q - 1, 4096),
         ROWS in [1, 2, 4, 8, 32, 128] = 2048 / CHUNK)
    grid(cdiv(Q, CHUNK) * cdiv(N, ROWS)) {
  %row    = program_id(0) / cdiv(Q, CHUNK) * ROWS
  %column = program_id(0) % cdiv(Q, CHUNK) * CHUNK
  %z, %w = @columns<ROWS, CHUNK, CAP>(%logits, %own, %softcap, %row, %column)
  store @gradient_from_stats<CAP, SMOOTH>(%z, %w, %target, %weight, %ignore_index, %smoothing,
      %lse_square_scale, %softcap, %stats, %scales, %dloss, %dz_loss, %row, %start + %column),
      %dlogits[%row, %column]
}

tile.func @check_upstream(%is_reduced: i1, %rows: i64, %given: i64) {
  check %given == select(%is_reduced, 1, %rows),
      "the loss has {} elements, but its gradient has {}", select(%is_reduced, 1, %rows), %given
}

// `stats` and `scales` are the merge's. `scales` is given only if the loss was reduced.
tile.op @cross_entropy_shard_backward<T in [f32, f16, bf16], I in [i64, i32],
    W in [f32, f16, bf16]>(%logits: view<...N x Q x T>, %target: view<...N x I>,
    %weight: optional view<V x W>, %classes: i64 as V, %start: i64, %ignore_index: i64,
    %label_smoothing: f32, %lse_square_scale: f32, %softcap: f32, %stats: view<...N x 3 x f32>,
    %scales: optional view<2 x f32>, %dloss: view<M x f32>, %dz_loss: view<M x f32>)
    -> (%dlogits: view<...N x Q x T>) {
  call @check_options(%label_smoothing, %softcap)
  call @check_shard(%start, Q, V)
  call @check_upstream(present(%scales), N, M)
  launch @shard_chunks_backward(%logits, %target, %weight,
      slice %weight along 0 from %start size Q, V, %start, %ignore_index, %label_smoothing,
      %lse_square_scale, %softcap, %softcap > 0.0, %label_smoothing > 0.0, %stats, %scales,
      %dloss, %dz_loss) -> (%dlogits)
}
