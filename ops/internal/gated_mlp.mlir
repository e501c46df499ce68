// What geglu_mlp and swiglu_mlp share: y = (activation(x w_gate^T) * x w_up^T) w_down^T

tile.import "internal/gated.mlir"
tile.import "internal/linear.mlir"

// The activation is the epilogue of the first two products, which share each tile of x.
tile.op private @gated_mlp_hidden<T in [f32, f16, bf16], SILU in [0, 1]>(
    %x: view<M x K x T>, %w_gate: view<N x K x T>, %w_up: view<N x K x T>, %silu: i1 as SILU)
    -> (%hidden: view<M x N x T>, %gate: optional view<M x N x T>,
        %up: optional view<M x N x T>)
    tune(BM in [64, 128] = 2 * M - 1, BN in [32, 64, 128] = 2 * N - 1, BK in [16, 32, 64] = 64)
    grid(cdiv(M, BM), cdiv(N, BN)) {
  %m    = program_id(0) * BM
  %n    = program_id(1) * BN
  %zero = 0.0 : tile<BM x BN x f32>
  %g, %u = for %k = 0 to K step BK iter(%gs = %zero, %us = %zero) {
    %v = load %x[%m, %k] : tile<BM x BK x T>
    yield dot(%v, load %w_gate[%n, %k] along [1, 0] : tile<BK x BN x T>, %gs),
        dot(%v, load %w_up[%n, %k] along [1, 0] : tile<BK x BN x T>, %us)
  }
  store %g, %gate[%m, %n]
  store %u, %up[%m, %n]
  store @activation(%g, SILU == 1) * %u, %hidden[%m, %n]
}

tile.op private @gated_mlp<T in [f32, f16, bf16], SILU in [0, 1]>(%x: view<M x H x T>,
    %w_gate: view<I x H x T>, %w_up: view<I x H x T>, %w_down: view<O x I x T>,
    %silu: i1 as SILU)
    -> (%y: view<M x O x T>, %gate: optional view<M x I x T>, %up: optional view<M x I x T>) {
  %hidden = scratch : view<M x I x T>
  launch @gated_mlp_hidden(%x, %w_gate, %w_up, %silu) -> (%hidden, %gate, %up)
  launch @matmul(%hidden, permute %w_down [1, 0]) -> (%y)
}

// Turns the activation's gradient into those of its inputs, and the activation. In the
// epilogue of dhidden's product this is slower, since the tensor cores would wait for it.
tile.op private @gated_backward<T in [f32, f16, bf16], SILU in [0, 1]>(%gate: view<M x N x T>,
    %up: view<M x N x T>, %dhidden: view<M x N x T>, %silu: i1 as SILU = false)
    -> (%hidden: view<M x N x T> reuses %dhidden, %dgate: view<M x N x T>,
        %dup: view<M x N x T>) grid(cdiv(N, 256) * cdiv(M, 4)) {
  %m  = program_id(0) / cdiv(N, 256) * 4
  %n  = program_id(0) % cdiv(N, 256) * 256
  %g  = load %gate[%m, %n] : tile<4 x 256 x f32>
  %u  = load %up[%m, %n] : tile<4 x 256 x f32>
  %dh = load %dhidden[%m, %n] : tile<4 x 256 x f32>
  store @activation(%g, SILU == 1) * %u, %hidden[%m, %n]
  store %dh * %u * @activation_slope(%g, SILU == 1), %dgate[%m, %n]
  store %dh * @activation(%g, SILU == 1), %dup[%m, %n]
}

// dx = dgate w_gate + dup w_up
tile.op private @gated_mlp_dx<T in [f32, f16, bf16]>(%dgate: view<M x K x T>,
    %dup: view<M x K x T>, %w_gate: view<K x N x T>, %w_up: view<K x N x T>)
    -> (%dx: view<M x N x T>)
    tune(BM in [64, 128] = 2 * M - 1, BN in [32, 64, 128, 256] = 2 * N - 1,
         BK in [16, 32, 64] = 64)
    grid(cdiv(M, BM), cdiv(N, BN)) {
  %m     = program_id(0) * BM
  %n     = program_id(1) * BN
  %zero  = 0.0 : tile<BM x BN x f32>
  %first = @linear_tile<BK>(%zero, %dgate, %w_gate, %m, %n)
  store @linear_tile<BK>(%first, %dup, %w_up, %m, %n), %dx[%m, %n]
}

tile.op private @gated_mlp_backward<T in [f32, f16, bf16], SILU in [0, 1]>(%x: view<M x H x T>,
    %w_gate: view<I x H x T>, %w_up: view<I x H x T>, %w_down: view<O x I x T>,
    %gate: view<M x I x T>, %up: view<M x I x T>, %dy: view<M x O x T>, %silu: i1 as SILU)
    -> (%dx: optional view<M x H x T>, %dw_gate: optional view<I x H x T>,
        %dw_up: optional view<I x H x T>, %dw_down: optional view<O x I x T>) {
  %hidden = scratch : view<M x I x T>
  %dgate  = scratch : view<M x I x T>
  %dup    = scratch : view<M x I x T>
  launch @matmul(%dy, %w_down) -> (%hidden)
  launch @gated_backward(%gate, %up, %hidden, %silu) -> (%hidden, %dgate, %dup)
  launch @linear_add(permute %dy [1, 0], %hidden, adds = false) -> (%dw_down)
  launch @linear_add(permute %dgate [1, 0], %x, adds = false) -> (%dw_gate)
  launch @linear_add(permute %dup [1, 0], %x, adds = false) -> (%dw_up)
  if present(%dx) {
    launch @gated_mlp_dx(%dgate, %dup, %w_gate, %w_up) -> (%dx)
  }
}
