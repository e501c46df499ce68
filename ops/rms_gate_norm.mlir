// r = sqrt(mean(x^2)) over the last axis
// y = x * sigmoid(gamma * r + beta)

tile.op @rms_gate_norm<T in [f32, f16, bf16]>(
    %x: view<...B x D x T>, %gamma: f32, %beta: f32)
    -> (%y: view<...B x D x T> reuses %x)
    tune(ROWS in [1, 2, 4, 8, 16, 32, 64, 128] = 1024 / D)
    grid(cdiv(B, ROWS)) {
  %row = program_id(0) * ROWS
  %v   = load %x[%row, 0] : tile<ROWS x D x f32>
  %r   = sqrt(reduce add(%v ** 2 along 1) / D)
  store %v * sigmoid(%gamma * %r + %beta), %y[%row, 0]
}

// With z = gamma * r + beta and dz = sum(dy * x) * sigmoid'(z), for each row:
//   dx = dy * sigmoid(z) + x * dz * gamma / (D * r)
// and the row adds dz * r to dgamma, and dz to dbeta. For those two, each row
// leaves its sum(x * x) and sum(dy * x) in `sums`.
tile.op private @rms_gate_norm_rows_backward<T in [f32, f16, bf16]>(
    %x: view<...B x D x T>, %gamma: f32, %beta: f32, %dy: view<...B x D x T>)
    -> (%dx: view<...B x D x T>, %sums: view<B x 2 x f32>)
    tune(ROWS in [1, 2, 4, 8, 16, 32, 64, 128] = 1024 / D)
    grid(cdiv(B, ROWS)) {
  %row  = program_id(0) * ROWS
  %v    = load %x[%row, 0] : tile<ROWS x D x f32>
  %dv   = load %dy[%row, 0] : tile<ROWS x D x f32>
  %sum  = reduce add(%v ** 2 along 1)
  %dot  = reduce add(%dv * %v along 1)
  %r    = sqrt(%sum / max(D, 1))
  %z    = %gamma * %r + %beta
  %gate = sigmoid(%z)
  %dz   = %dot * %gate * sigmoid(-%z)
  // r has no derivative at a row of zeros; the term's limit there is zero.
  %pull = select(%r == 0.0, 0.0, %dz * %gamma / (%r * D))
  store fma(%v, %pull, %dv * %gate), %dx[%row, 0]
  store %sum, %sums[%row, 0]
  store %dot, %sums[%row, 1]
}

// The terms cancel, so they are made and added in f64.
tile.op private @rms_gate_norm_scalars_backward(%sums: view<B x 2 x f32>, %width: i64,
    %gamma: f32, %beta: f32) -> (%dgamma: view<f64>, %dbeta: view<f64>) grid(1) {
  %sum, %dot = split load %sums[0, 0] : tile<B x 2 x f64>
  %r  = sqrt(%sum / cast(max(%width, 1) to f64))
  %z  = cast(%gamma to f64) * %r + cast(%beta to f64)
  %dz = select(%dot == 0.0, 0.0, %dot * sigmoid(%z) * sigmoid(-%z))
  store reduce add(%dz * %r), %dgamma[]
  store reduce add(%dz), %dbeta[]
}

// Apart from the kernel above, so that a bundle has that one only once.
tile.op private @rms_gate_norm_round<G in [f32, f16, bf16, f64],
    H in [f32, f16, bf16, f64]>(%a: view<f64>, %b: view<f64>)
    -> (%dgamma: view<G>, %dbeta: view<H>) grid(1) {
  store load %a[] : f64, %dgamma[]
  store load %b[] : f64, %dbeta[]
}

tile.op @rms_gate_norm_backward<T in [f32, f16, bf16],
    G in [f32, f16, bf16, f64], H in [f32, f16, bf16, f64]>(
    %x: view<...B x D x T>, %gamma: f32, %beta: f32, %dy: view<...B x D x T>)
    -> (%dx: view<...B x D x T>, %dgamma: view<G>, %dbeta: view<H>) {
  %sums = scratch : view<B x 2 x f32>
  %a    = scratch : view<f64>
  %b    = scratch : view<f64>
  launch @rms_gate_norm_rows_backward(%x, %gamma, %beta, %dy) -> (%dx, %sums)
  launch @rms_gate_norm_scalars_backward(%sums, D, %gamma, %beta) -> (%a, %b)
  launch @rms_gate_norm_round(%a, %b) -> (%dgamma, %dbeta)
}
