// y = (x - mean(x)) / sqrt(var(x) + eps) * weight + bias over the last axis

tile.op @layer_norm<T in [f32, f16, bf16]>(%x: view<...B x D x T>,
    %weight: view<D x T>, %bias: optional view<D x T>, %eps: f32 = 1e-5)
    -> (%y: view<...B x D x T>)
    tune(ROWS in [1, 2, 4, 8, 16, 32] = 1024 / D) grid(cdiv(B, ROWS)) {
  %row     = program_id(0) * ROWS
  %v       = load %x[%row, 0] : tile<ROWS x D x f32>
  %centred = %v - reduce add(%v along 1) / D
  %var     = reduce add(%centred ** 2 along 1) / D
  %w       = load %weight[0] : tile<D x f32>
  %b       = load %bias[0] : tile<D x f32>
  store fma(%centred * rsqrt(%var + %eps), %w, %b), %y[%row, 0]
}
