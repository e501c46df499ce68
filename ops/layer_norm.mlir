// y = (x - mean(x)) * rsqrt(var(x) + eps) * weight + bias, over the last axis

tile.op @layer_norm<T in [f32, f16, bf16], W in [f32, f16, bf16]>(%x: view<...B x D x T>,
    %weight: optional view<D x W>, %bias: optional view<D x W>, %eps: f32 = 1e-5)
    -> (%y: view<...B x D x T>)
    tune(ROWS in [1, 2, 4, 8, 16, 32, 64] = 1024 / D) grid(cdiv(B, ROWS)) {
  %row = program_id(0) * ROWS
  %v   = load %x[%row, 0] : tile<ROWS x D x f32>
  %c   = %v - reduce add(%v along 1) / D
  %w   = load %weight[0] pad 1.0 : tile<D x f32>
  store fma(%c * rsqrt(reduce add(%c * %c along 1) / D + %eps), %w, load %bias[0] : tile<D x f32>),
      %y[%row, 0]
}
