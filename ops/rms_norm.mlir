// h = x + residual
// y = h * rsqrt(mean(h^2) + eps) * (offset + weight), over the last axis

tile.op @rms_norm<T in [f32, f16, bf16], W in [f32, f16, bf16]>(%x: view<...B x D x T>,
    %weight: optional view<D x W>, %residual: optional view<...B x D x T>, %eps: f32 = 1e-6,
    %offset: f32 = 0.0) -> (%y: view<...B x D x T>, %h: optional view<...B x D x T>)
    tune(ROWS in [1, 2, 4, 8, 16, 32, 64] = 1024 / D) grid(cdiv(B, ROWS)) {
  %row = program_id(0) * ROWS
  %own = load %x[%row, 0] : tile<ROWS x D x T>
  %sum = select(present(%residual), %own + load %residual[%row, 0] : tile<ROWS x D x T>, %own)
  %v   = cast(%sum to f32)
  %w   = select(present(%weight), %offset + load %weight[0] : tile<D x f32>, 1.0)
  store %v * rsqrt(reduce add(%v ** 2 along 1) / D + %eps) * %w, %y[%row, 0]
  store %sum, %h[%row, 0]
}
