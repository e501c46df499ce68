// What geglu and swiglu share: y = activation(a) * b. With SILU that is silu, else gelu.
//
// silu(a) = a * sigmoid(a)
// gelu(a) = a * (1 + tanh(u)) / 2, where u = sqrt(2 / pi) * (a + 0.044715 * a^3)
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

tile.func @activation(%a: f32, %silu: i1) -> f32 {
  yield select(%silu, %a * sigmoid(%a), @gelu(%a))
}

tile.func @activation_slope(%a: f32, %silu: i1) -> f32 {
  yield select(%silu, sigmoid(%a) * fma(%a, sigmoid(-%a), 1.0), @gelu_slope(%a))
}

tile.func @gate_block<BLOCK, SILU>(%a: view<N x T>, %b: view<N x T>, %y: view<N x T>) {
  %at = program_id(0) * BLOCK
  %va = load %a[%at] : tile<BLOCK x f32>
  %vb = load %b[%at] : tile<BLOCK x f32>
  %on = stop_gradient(@activation(%va, SILU == 1))
  store with_derivative(%on, %va, @activation_slope(%va, SILU == 1)) * %vb, %y[%at]
}
