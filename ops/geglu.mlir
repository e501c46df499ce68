// y = gelu(a) * b, where
// gelu(a) = a * (1 + tanh(u)) / 2 and u = sqrt(2 / pi) * (a + 0.044715 * a^3)
//
// (1 + tanh(u)) / 2 is sigmoid(2 * u), which does not cancel for negative a.

tile.func @gelu_argument(%a: f32) -> f32 {
  yield %a * fma(%a ** 2, 0.07135481627260025, 1.5957691216057308)
}

tile.func @gelu(%a: f32) -> f32 {
  yield %a * sigmoid(@gelu_argument(%a))
}

tile.func @gelu_slope(%a: f32) -> f32 {
  %gate  = sigmoid(@gelu_argument(%a))
  %inner = fma(%a ** 2, 0.21406444881780073, 1.5957691216057308)
  %bell  = %gate * sigmoid(-@gelu_argument(%a))
  // Far out, the bell is zero and the inner slope may be infinite.
  yield select(%bell == 0.0, %gate, fma(%a * %bell, %inner, %gate))
}

tile.op @geglu<T in [f32, f16, bf16]>(%a: view<...N x T>, %b: view<...N x T>)
    -> (%y: view<...N x T>)
    tune(BLOCK in [512, 1024, 2048, 4096, 8192] = 1024) grid(cdiv(N, BLOCK)) {
  %at = program_id(0) * BLOCK
  %va = load %a[%at] : tile<BLOCK x f32>
  %vb = load %b[%at] : tile<BLOCK x f32>
  store @gelu(%va) * %vb, %y[%at]
}

tile.op @geglu_backward<T in [f32, f16, bf16]>(
    %a: view<...N x T>, %b: view<...N x T>, %dy: view<...N x T>)
    -> (%da: view<...N x T>, %db: view<...N x T>)
    tune(BLOCK in [512, 1024, 2048, 4096] = 1024) grid(cdiv(N, BLOCK)) {
  %at = program_id(0) * BLOCK
  %va = load %a[%at] : tile<BLOCK x f32>
  %vb = load %b[%at] : tile<BLOCK x f32>
  %g  = load %dy[%at] : tile<BLOCK x f32>
  store %g * %vb * @gelu_slope(%va), %da[%at]
  store %g * @gelu(%va), %db[%at]
}
