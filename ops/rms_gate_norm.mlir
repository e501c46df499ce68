// r = sqrt(mean(x^2)) over the last axis
// y = x * sigmoid(gamma * r + beta)

tile.op @rms_gate_norm<T in [f32, f16, bf16]>(
    %x: view<...B x D x T>, %gamma: f32, %beta: f32)
    -> (%y: view<...B x D x T> reuses %x)
    tune(ROWS in [1, 2, 4, 8, 16, 32, 64, 128] = 1024 / D)
    grid(cdiv(B, ROWS)) {
  %row  = program_id(0) * ROWS
  %v    = load %x[%row, 0] : tile<ROWS x D x f32>
  %mean = reduce add(%v ** 2 along 1) / D
  // The root has no slope at zero, to which tiny squares round.
  %r    = select(%mean == 0.0, 0.0, sqrt(%mean))
  store %v * sigmoid(%gamma * %r + %beta), %y[%row, 0]
}

// Apart from the derived kernels, so that a bundle has those only once.
tile.op private @rms_gate_norm_round<G in [f32, f16, bf16, f64],
    H in [f32, f16, bf16, f64]>(%a: view<f32>, %b: view<f32>)
    -> (%dgamma: view<G>, %dbeta: view<H>) grid(1) {
  store load %a[] : f32, %dgamma[]
  store load %b[] : f32, %dbeta[]
}

tile.op @rms_gate_norm_backward<T in [f32, f16, bf16],
    G in [f32, f16, bf16, f64], H in [f32, f16, bf16, f64]>(
    %x: view<...B x D x T>, %gamma: f32, %beta: f32, %dy: view<...B x D x T>)
    -> (%dx: view<...B x D x T>, %dgamma: view<G>, %dbeta: view<H>) {
  %a = scratch : view<f32>
  %b = scratch : view<f32>
  launch gradient @rms_gate_norm(%x, %gamma, %beta, %dy) -> (%dx, %a, %b)
  launch @rms_gate_norm_round(%a, %b) -> (%dgamma, %dbeta)
}
