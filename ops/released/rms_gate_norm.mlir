// What release 0.1 offered through `tile.import "rms_gate_norm.mlir"`.
// The library no longer uses what is defined here.

tile.import "rms_gate_norm.mlir"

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
