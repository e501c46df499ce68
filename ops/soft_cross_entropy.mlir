// cross_entropy for targets that are probabilities. With z, lse, w and e as there:
//   c    = w * ((1 - e) * target + e / V)
//   loss = sum(c * (lse - z)) + lse_square_scale * lse^2
// The mean divides by the number of rows.

tile.import "cross_entropy.mlir"

!row = tile<ROWS x V x f32>

// z, max(z), sum(exp(z - max(z))), w and c.
tile.func @soft_terms<ROWS>(%logits: view<N x V x T>, %target: view<N x V x P>,
    %weight: view<V x W>, %smoothing: f32, %softcap: f32)
    -> (!row, tile<ROWS x 1 x f32>, tile<ROWS x 1 x f32>, tile<V x f32>, !row) {
  %z   = @capped(load %logits[program_id(0) * ROWS, 0] : !row, %softcap, %softcap > 0.0)
  %w   = load %weight[0] pad 1.0 : tile<V x f32>
  %t   = load %target[program_id(0) * ROWS, 0] : !row
  %max = reduce max(%z along 1)
  yield %z, %max, reduce add(exp(%z - %max) along 1), %w,
      %w * ((1.0 - %smoothing) * %t + %smoothing / V)
}

tile.op private @soft_cross_entropy_rows<T in [f32, f16, bf16], P in [f32, f16, bf16],
    W in [f32, f16, bf16]>(%logits: view<N x V x T>, %target: view<N x V x P>,
    %weight: optional view<V x W>, %smoothing: f32, %lse_square_scale: f32, %softcap: f32)
    -> (%loss: view<N x f32>, %z_loss: optional view<N x f32>)
    tune(ROWS in [1, 2, 4, 8, 16, 32, 64, 128] = 1024 / V) grid(cdiv(N, ROWS)) {
  %z, %max, %sum, %w, %c = @soft_terms<ROWS>(%logits, %target, %weight, %smoothing, %softcap)
  %lse = %max + log(%sum)
  %zs  = select(%lse_square_scale != 0.0, %lse_square_scale * %lse * %lse, 0.0)
  %ce  = reduce add(@rise(%c, %z - %max, log(%sum)) along 1)
  store (%ce + %zs)[:, 0], %loss[program_id(0) * ROWS]
  store %zs[:, 0], %z_loss[program_id(0) * ROWS]
}

tile.op private @soft_cross_entropy_reduce(%losses: view<N x f32>, %zs: view<N x f32>,
    %mean: i1) -> (%loss: view<1 x f32>, %z_loss: optional view<1 x f32>) grid(1) {
  %count = cast(select(%mean, N, 1) to f64)
  store reduce add(load %losses[0] : tile<N x f64>) / %count, %loss[0]
  store reduce add(load %zs[0] : tile<N x f64>) / %count, %z_loss[0]
}

!losses = view<N - (N - 1) * min(REDUCTION, 1) x f32>

tile.op @soft_cross_entropy<T in [f32, f16, bf16], P in [f32, f16, bf16],
    W in [f32, f16, bf16], REDUCTION in [1, 0, 2]>(%logits: view<N x V x T>,
    %target: view<N x V x P>, %weight: optional view<V x W>,
    %reduction: i64 as REDUCTION = 1, %label_smoothing: f32 = 0.0,
    %lse_square_scale: f32 = 0.0, %softcap: f32 = 0.0)
    -> (%loss: !losses, %z_loss: optional !losses) {
  call @check_options(%label_smoothing, %softcap)
  if REDUCTION == 0 {
    launch @soft_cross_entropy_rows(%logits, %target, %weight, %label_smoothing,
        %lse_square_scale, %softcap) -> (%loss, %z_loss)
  } else {
    %losses = scratch : view<N x f32>
    %zs     = scratch : view<N x f32>
    launch @soft_cross_entropy_rows(%logits, %target, %weight, %label_smoothing,
        %lse_square_scale, %softcap) -> (%losses, %zs)
    launch @soft_cross_entropy_reduce(%losses, %zs, REDUCTION == 1) -> (%loss, %z_loss)
  }
}

// A gradient of the loss that is left out is zero.
tile.op @soft_cross_entropy_backward<T in [f32, f16, bf16], P in [f32, f16, bf16],
    W in [f32, f16, bf16], REDUCTION in [1, 0, 2]>(%logits: view<N x V x T>,
    %target: view<N x V x P>, %weight: optional view<V x W>, %reduction: i64 as REDUCTION,
    %label_smoothing: f32, %lse_square_scale: f32, %softcap: f32,
    %dloss: optional !losses, %dz_loss: optional !losses)
    -> (%dlogits: optional view<N x V x T>, %dtarget: optional view<N x V x P>)
    tune(ROWS in [1, 2, 4, 8, 16, 32, 64, 128] = 1024 / V) grid(cdiv(N, ROWS)) {
  %z, %max, %sum, %w, %c = @soft_terms<ROWS>(%logits, %target, %weight, %label_smoothing,
      %softcap)
  %row   = program_id(0) * ROWS
  %rows  = select(REDUCTION == 0, %row + iota(ROWS)[:, None], 0)
  %share = 1.0 / cast(select(REDUCTION == 1, N, 1) to f32)
  %g     = %share * gather %dloss[%rows]
  %dlse  = %g * reduce add(%c along 1)
      + (%g + %share * gather %dz_loss[%rows]) * 2.0 * %lse_square_scale * (%max + log(%sum))
  %dz    = exp(%z - %max) * (%dlse / %sum) - %g * %c
  store select(%softcap > 0.0, %dz * @cap_slope(%z, %softcap), %dz), %dlogits[%row, 0]
  store %g * (1.0 - %label_smoothing) * %w * (%max - %z + log(%sum)), %dtarget[%row, 0]
}
