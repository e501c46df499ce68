// soft_cross_entropy for one shard of the classes, with parts as in cross_entropy_shard.mlir.
// `target` has the shard's own probabilities, and `weight` is that of all V classes.
//
// A part has c = w * ((1 - e) * target + e / V) in place of w. The loss, sum(c * (lse - z)),
// is then what cross_entropy_merge gives for 1 class, targets of 0 and a smoothing of 1.

tile.import "cross_entropy_shard.mlir"

!row = tile<ROWS x Q x f32>

// z, w and c.
tile.func @soft_shard_terms<ROWS, V>(%logits: view<N x Q x T>, %target: view<N x Q x P>,
    %weight: view<V x W>, %start: i64, %smoothing: f32, %softcap: f32)
    -> (!row, tile<Q x f32>, !row) {
  %z = @capped(load %logits[program_id(0) * ROWS, 0] : !row, %softcap, %softcap > 0.0)
  %w = load %weight[%start] pad 1.0 : tile<Q x f32>
  %t = load %target[program_id(0) * ROWS, 0] : !row
  yield %z, %w, %w * ((1.0 - %smoothing) * %t + %smoothing / V)
}

tile.op private @soft_shard_rows<T in [f32, f16, bf16], P in [f32, f16, bf16],
    W in [f32, f16, bf16]>(%logits: view<N x Q x T>, %target: view<N x Q x P>,
    %weight: optional view<V x W>, %classes: i64 as V, %start: i64, %smoothing: f32,
    %softcap: f32) -> (%part: view<5 x N x f32>)
    tune(ROWS in [1, 2, 4, 8, 16, 32, 64, 128] = 1024 / Q) grid(cdiv(N, ROWS)) {
  %z, %w, %c = @soft_shard_terms<ROWS, V>(%logits, %target, %weight, %start, %smoothing, %softcap)
  %lowest, %zero = @nothing_absorbed<ROWS>()
  %max = max(%lowest, reduce max(%z along 1))
  call @store_part(%part, program_id(0) * ROWS, %max, reduce add(exp(%z - %max) along 1),
      reduce add(%c along 1), reduce add(@rise(%c, %z, %max) along 1), %zero)
}

tile.op @soft_cross_entropy_shard<T in [f32, f16, bf16], P in [f32, f16, bf16],
    W in [f32, f16, bf16]>(%logits: view<...N x Q x T>, %target: view<...N x Q x P>,
    %weight: optional view<V x W>, %classes: i64 as V, %start: i64,
    %label_smoothing: f32 = 0.0, %softcap: f32 = 0.0) -> (%part: view<5 x ...N x f32>) {
  call @check_options(%label_smoothing, %softcap)
  call @check_shard(%start, Q, V)
  launch @soft_shard_rows(%logits, %target, %weight, V, %start, %label_smoothing, %softcap)
      -> (%part)
}

tile.op private @soft_shard_rows_backward<T in [f32, f16, bf16], P in [f32, f16, bf16],
    W in [f32, f16, bf16]>(%logits: view<N x Q x T>, %target: view<N x Q x P>,
    %weight: optional view<V x W>, %classes: i64 as V, %start: i64, %smoothing: f32,
    %lse_square_scale: f32, %softcap: f32, %stats: view<N x 3 x f32>,
    %scales: optional view<2 x f32>, %dloss: view<M x f32>, %dz_loss: view<M x f32>)
    -> (%dlogits: optional view<N x Q x T>, %dtarget: optional view<N x Q x P>)
    tune(ROWS in [1, 2, 4, 8, 16, 32, 64, 128] = 1024 / Q) grid(cdiv(N, ROWS)) {
  %z, %w, %c = @soft_shard_terms<ROWS, V>(%logits, %target, %weight, %start, %smoothing, %softcap)
  %row   = program_id(0) * ROWS
  %max   = load %stats[%row, 0] : tile<ROWS x 1 x f32>
  %sum   = load %stats[%row, 1] : tile<ROWS x 1 x f32>
  %all_c = load %stats[%row, 2] : tile<ROWS x 1 x f32>
  %rows  = min(%row + iota(ROWS)[:, None], M - 1)
  %share = load %scales[0] pad 1.0 : f32
  %g     = %share * gather %dloss[%rows]
  %dlse  = %g * %all_c
      + (%g + %share * gather %dz_loss[%rows]) * 2.0 * %lse_square_scale * (%max + log(%sum))
  %dz    = exp(%z - %max) * (%dlse / %sum) - %g * %c
  store select(%softcap > 0.0, %dz * @cap_slope(%z, %softcap), %dz), %dlogits[%row, 0]
  store %g * (1.0 - %smoothing) * %w * (%max - %z + log(%sum)), %dtarget[%row, 0]
}

// `stats` and `scales` are the merge's. `scales` is given only if the loss was reduced.
tile.op @soft_cross_entropy_shard_backward<T in [f32, f16, bf16], P in [f32, f16, bf16],
    W in [f32, f16, bf16]>(%logits: view<...N x Q x T>, %target: view<...N x Q x P>,
    %weight: optional view<V x W>, %classes: i64 as V, %start: i64, %label_smoothing: f32,
    %lse_square_scale: f32, %softcap: f32, %stats: view<...N x 3 x f32>,
    %scales: optional view<2 x f32>, %dloss: view<M x f32>, %dz_loss: view<M x f32>)
    -> (%dlogits: optional view<...N x Q x T>, %dtarget: optional view<...N x Q x P>) {
  call @check_options(%label_smoothing, %softcap)
  call @check_shard(%start, Q, V)
  call @check_upstream(present(%scales), N, M)
  launch @soft_shard_rows_backward(%logits, %target, %weight, V, %start, %label_smoothing,
      %lse_square_scale, %softcap, %stats, %scales, %dloss, %dz_loss) -> (%dlogits, %dtarget)
}
