// y = exp(x) / sum(exp(x)) over the last axis

tile.op @softmax<T in [f32, f16, bf16]>(%x: view<...B x D x T>)
    -> (%y: view<...B x D x T>)
    tune(ROWS in [1, 2, 4, 8, 16, 32] = 1024 / D) grid(cdiv(B, ROWS)) {
  %row = program_id(0) * ROWS
  %v   = load %x[%row, 0] pad -inf : tile<ROWS x D x f32>
  %e   = fast_exp(%v - reduce max(%v along 1))
  store %e * (1.0 / reduce add(%e along 1)), %y[%row, 0]
}
