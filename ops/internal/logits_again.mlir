// The gradients of a fused loss, from logits that are computed again.

tile.import "internal/logits.mlir"

// The most rows, in whole tiles, that take at most `limit` at `each` a row.
tile.func @rows_within(%limit: i64, %each: i64) -> i64 {
  yield max(%limit / max(%each, 1) / 128 * 128, 128)
}

// The gradient of the logits.
tile.op private @logit_slopes_again<T in [f32, f16, bf16], W in [f32, f16, bf16],
    CAP in [0, 1], SMOOTH in [0, 1]>(%x: view<R x H x T>, %w: view<Q x H x T>,
    %bias: optional view<V x T>, %ce_weight: optional view<V x W>, %softcap: f32,
    %cap: i1 as CAP, %smooth: i1 as SMOOTH, %from: i64 as FROM,
    %labels: view<R x 1 x i64>, %slopes: view<R x 4 x f32>) -> (%dlogits: view<R x Q x T>)
    tune(ROWS in [64, 128] = 2 * R - 1, C in [128, 256] = 256 - 128 * min(CAP + SMOOTH, 1),
         BK in [16, 32, 64] = 64)
    grid(cdiv(R, ROWS), cdiv(Q, C)) {
  %row = program_id(0) * ROWS
  %z   = @capped(@logits_at<ROWS, C, BK>(%x, %w, %bias, FROM), %softcap, CAP == 1)
  store @logit_slopes<CAP, SMOOTH>(%z, %ce_weight, %softcap, %labels, %slopes, %row,
      FROM + program_id(1) * C), %dlogits[%row, program_id(1) * C]
}

// The gradients for S classes from `start` on, in chunks of R rows and Q classes.
tile.op private @loss_sweep<T in [f32, f16, bf16], W in [f32, f16, bf16]>(
    %x: view<N x H x T>, %w: view<S x H x T>, %bias: optional view<V x T>,
    %ce_weight: optional view<V x W>, %softcap: f32, %smooth: i1, %labels: view<N x 1 x i64>,
    %slopes: view<N x 4 x f32>, %factors: optional view<3 x f32>, %start: i64,
    %rows: i64 as R, %classes: i64 as Q)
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
      launch @linear_backward(%dlogits, %clean, %w, %from, Q, %first > 0, %factors,
          slice %dx_low along 0 from 0 size N - %first, %dw_low, %db_sums)
          -> (slice %dx along 0 from %first size R, %dw, %db)
    }
  }
}

// With room for the copy of x and a running sum and, for f32, the parts of each operand.
tile.op private @loss_gradients<T in [f32, f16, bf16], W in [f32, f16, bf16]>(
    %x: view<N x H x T>, %w: view<V x H x T>, %bias: optional view<V x T>,
    %ce_weight: optional view<V x W>, %softcap: f32, %smooth: i1, %labels: view<N x 1 x i64>,
    %slopes: view<N x 4 x f32>, %limit: i64, %factors: optional view<3 x f32>)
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
    launch @loss_sweep(%x, %w, %bias, %ce_weight, %softcap, %smooth, %labels, %slopes,
        %factors, 0, N, min(%each, V + 8)) -> (%dx, %dw, %db)
  } else {
    if present(%dx) {
      launch @loss_sweep(%x, %w, %bias, %ce_weight, %softcap, %smooth, %labels, %slopes,
          %factors, 0, %rows, %each) -> (%dx)
    }
    for %from = 0 to select(present(%dw) | present(%db), V, 0) step %half {
      launch @loss_sweep(%x, slice %w along 0 from %from size %half, %bias, %ce_weight,
          %softcap, %smooth, %labels, %slopes, %factors, %from, %rows, %each)
          -> (none, slice %dw along 0 from %from size %half,
              slice %db along 0 from %from size %half)
    }
  }
}
