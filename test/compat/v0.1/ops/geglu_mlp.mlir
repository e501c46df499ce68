// y = geglu(x w_gate^T, x w_up^T) w_down^T

tile.import "geglu.mlir"
tile.import "matmul.mlir"

// They share each tile of x.
tile.func @both_products<BK>(%zero: tile<BM x BN x S>,
    %x: view<M x K x U>, %x_rest: view<2 x M x K x U>,
    %wg: view<N x K x U>, %wg_rest: view<2 x N x K x U>,
    %wu: view<N x K x U>, %wu_rest: view<2 x N x K x U>, %m: i64, %n: i64)
    -> (tile<BM x BN x S>, tile<BM x BN x S>) {
  %g, %u = for %k = 0 to K step BK iter(%gs = %zero, %us = %zero) {
    %xs:3 = call @load_parts<BM, BK>(%x, %x_rest, %m, %k)
    yield @add_product(%gs, %xs#0, %xs#1, %xs#2, %wg, %wg_rest, %n, %k),
        @add_product(%us, %xs#0, %xs#1, %xs#2, %wu, %wu_rest, %n, %k)
  }
  yield %g, %u
}

// The activation is the epilogue of the first two products.
tile.op private @gated_tiles<U in [bf16, f16], T in [f32, f16, bf16], SPLIT in [0, 1]>(
    %x: view<M x K x U>, %x_rest: optional view<2 x M x K x U>,
    %wg: view<N x K x U>, %wg_rest: optional view<2 x N x K x U>,
    %wu: view<N x K x U>, %wu_rest: optional view<2 x N x K x U>, %split: i1 as SPLIT)
    -> (%hidden: view<M x N x T>, %gate: optional view<M x N x T>,
        %up: optional view<M x N x T>)
    tune(BM in [64, 128] = 2 * M - 1,
         BN in [32, 64, 128] = min(128 - 64 * SPLIT, cdiv(M, BM) * N / 128),
         BK in [32, 64] = 64 - 32 * SPLIT)
    grid(cdiv(M, BM), cdiv(N, BN)) {
  %m    = let program_id(0) * BM
  %n    = let program_id(1) * BN
  %zero = let 0.0 : tile<BM x BN x f32>
  // As in @product, a thin f32 product sums in f64.
  %g, %u = if and(eq(SPLIT, 1), le(BM * BN, 4096)) {
    %wide:2 = call @both_products<BK>(cast(%zero to f64), %x, %x_rest, %wg, %wg_rest,
        %wu, %wu_rest, %m, %n)
    yield cast(%wide#0 to f32), cast(%wide#1 to f32)
  } else {
    %both:2 = call @both_products<BK>(%zero, %x, %x_rest, %wg, %wg_rest, %wu, %wu_rest,
        %m, %n)
    yield %both#0, %both#1
  }
  store %g, %gate[%m, %n]
  store %u, %up[%m, %n]
  store @gelu(%g) * %u, %hidden[%m, %n]
}

// `gate` and `up` get the first two products, which the backward needs.
tile.op @geglu_mlp<T in [f32, f16, bf16]>(%x: view<...M x H x T>,
    %w_gate: view<I x H x T>, %w_up: view<I x H x T>, %w_down: view<O x I x T>)
    -> (%y: view<...M x O x T>, %gate: optional view<...M x I x T>,
        %up: optional view<...M x I x T>) {
  %hidden = scratch : view<M x I x T>
  if eq(bits(%x), 32) {
    %x_high = scratch : view<M x cdiv(H, 8) * 8 x bf16>
    %x_rest = scratch : view<2 x M x cdiv(H, 8) * 8 x bf16>
    %g_high = scratch : view<I x cdiv(H, 8) * 8 x bf16>
    %g_rest = scratch : view<2 x I x cdiv(H, 8) * 8 x bf16>
    %u_high = scratch : view<I x cdiv(H, 8) * 8 x bf16>
    %u_rest = scratch : view<2 x I x cdiv(H, 8) * 8 x bf16>
    launch @pack(%x) -> (%x_high, %x_rest)
    launch @pack(%w_gate) -> (%g_high, %g_rest)
    launch @pack(%w_up) -> (%u_high, %u_rest)
    launch @gated_tiles(%x_high, %x_rest, %g_high, %g_rest, %u_high, %u_rest, true)
        -> (%hidden, %gate, %up)
  } else {
    launch @gated_tiles(%x, none, %w_gate, none, %w_up, none, false)
        -> (%hidden, %gate, %up)
  }
  launch @linear(%hidden, %w_down, none, none, none) -> (%y)
}

// Turns the activation's gradient into those of its inputs, and the activation.
tile.op private @gated_backward<T in [f32, f16, bf16]>(%gate: view<M x N x T>,
    %up: view<M x N x T>, %dhidden: view<M x N x T>)
    -> (%hidden: view<M x N x T> reuses %dhidden, %dgate: view<M x N x T>,
        %dup: view<M x N x T>) grid(cdiv(N, 256) * cdiv(M, 4)) {
  %m  = let program_id(0) / cdiv(N, 256) * 4
  %n  = let rem(program_id(0), cdiv(N, 256)) * 256
  %g  = load %gate[%m, %n] : tile<4 x 256 x f32>
  %u  = load %up[%m, %n] : tile<4 x 256 x f32>
  %dh = load %dhidden[%m, %n] : tile<4 x 256 x f32>
  store @gelu(%g) * %u, %hidden[%m, %n]
  store %dh * %u * @gelu_slope(%g), %dgate[%m, %n]
  store %dh * @gelu(%g), %dup[%m, %n]
}

// c = a^T b
tile.op private @weight_gradient<T in [f32, f16, bf16]>(%a: view<M x P x T>,
    %b: view<M x Q x T>) -> (%c: optional view<P x Q x T>) {
  if present(%c) {
    %a_columns = permute %a [1, 0]
    %b_columns = permute %b [1, 0]
    launch @linear(%a_columns, %b_columns, none, none, none) -> (%c)
  }
}

// A gradient that is left out is not computed.
tile.op @geglu_mlp_backward<T in [f32, f16, bf16]>(%x: view<...M x H x T>,
    %w_gate: view<I x H x T>, %w_up: view<I x H x T>, %w_down: view<O x I x T>,
    %gate: view<...M x I x T>, %up: view<...M x I x T>, %dy: view<...M x O x T>)
    -> (%dx: optional view<...M x H x T>, %dw_gate: optional view<I x H x T>,
        %dw_up: optional view<I x H x T>, %dw_down: optional view<O x I x T>) {
  %hidden = scratch : view<M x I x T>
  %dgate  = scratch : view<M x I x T>
  %dup    = scratch : view<M x I x T>
  %down   = permute %w_down [1, 0]
  launch @linear(%dy, %down, none, none, none) -> (%hidden)
  launch @gated_backward(%gate, %up, %hidden) -> (%hidden, %dgate, %dup)
  launch @weight_gradient(%dy, %hidden) -> (%dw_down)
  launch @weight_gradient(%dgate, %x) -> (%dw_gate)
  launch @weight_gradient(%dup, %x) -> (%dw_up)
  if present(%dx) {
    %sums      = scratch : view<M x H x f32>
    %from_gate = permute %w_gate [1, 0]
    %from_up   = permute %w_up [1, 0]
    launch @linear(%dgate, %from_gate, %sums, false, none) -> (%dx)
    launch @linear(%dup, %from_up, %sums, true, none) -> (%dx)
  }
}
