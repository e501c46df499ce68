// What release 0.1 offered through `tile.import "rms_gate_norm.mlir"`.
// The library no longer uses what is defined here.

tile.import "rms_gate_norm.mlir"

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
tile.op private @rms_gate_norm_terms(%sums: view<B x 2 x f32>, %width: i64,
    %gamma: f32, %beta: f32) -> (%parts: view<cdiv(B, 512) x 2 x f64>)
    grid(cdiv(B, 512)) {
  %both = load %sums[program_id(0) * 512, 0] : tile<512 x 2 x f64>
  %sum, %dot = split %both
  %r  = sqrt(%sum / cast(max(%width, 1) to f64))
  %z  = cast(%gamma to f64) * %r + cast(%beta to f64)
  %dz = select(%dot == 0.0, 0.0, %dot * sigmoid(%z) * sigmoid(-%z))
  %terms = join %dz * %r, %dz
  store reduce add(%terms along 0), %parts[program_id(0), 0]
}

tile.op private @rms_gate_norm_totals<G in [f32, f16, bf16, f64],
    H in [f32, f16, bf16, f64]>(%parts: view<P x 2 x f64>)
    -> (%dgamma: view<G>, %dbeta: view<H>) grid(1) {
  %totals = for %part = 0 to P step 512 iter(%sum = 0.0 : tile<512 x 2 x f64>) {
    yield %sum + load %parts[%part, 0] : tile<512 x 2 x f64>
  }
  %gammas, %betas = split %totals
  %total_gamma = reduce add(%gammas)
  %total_beta  = reduce add(%betas)
  store %total_gamma, %dgamma[]
  store %total_beta, %dbeta[]
}
