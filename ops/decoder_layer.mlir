// Fused steps of a Transformer's decoder layer, for tilewright.transformers.

tile.import "internal/gated_mlp.mlir"

// n = x * rsqrt(mean(x^2) + eps) * (offset + weight), over each head of one token
// y = n * cos + [n[D/2:], n[:D/2]] * sin, where the first half of sin has been negated
tile.func @norm_and_rotate_heads(%x: view<B x S x H x D x T>, %weight: view<D x W>,
    %cos: tile<D x f32>, %sin: tile<D x f32>, %eps: f32, %offset: f32,
    %y: view<B x S x H x D x T>) {
  %v = load %x[program_id(1), program_id(0), 0, 0] : tile<H x D x f32>
  %n = %v * rsqrt(reduce add(%v ** 2 along 1) / D + %eps)
      * (%offset + load %weight[0] : tile<D x f32>)
  %halves  = reshape %n : tile<H x 2 x D / 2 x f32>
  %swapped = reshape %halves[:, ::-1] : tile<H x D x f32>
  store fma(%n, %cos, %swapped * %sin), %y[program_id(1), program_id(0), 0, 0]
}

tile.op @norm_and_rotate<T in [f32, f16, bf16], W in [f32, f16, bf16], U in [f32, f16, bf16]>(
    %q: view<B x S x HQ x D x T>, %k: view<B x S x HK x D x T>,
    %q_weight: view<D x W>, %k_weight: view<D x W>,
    %cos: view<B x S x D x U>, %sin: view<B x S x D x U>, %eps: f32, %offset: f32)
    -> (%q_out: view<B x S x HQ x D x T>, %k_out: view<B x S x HK x D x T>) grid(S, B) {
  %c = load %cos[program_id(1), program_id(0), 0] : tile<D x f32>
  %s = load %sin[program_id(1), program_id(0), 0] : tile<D x f32>
      * select(iota(D) < D / 2, -1.0, 1.0)
  call @norm_and_rotate_heads(%q, %q_weight, %c, %s, %eps, %offset, %q_out)
  call @norm_and_rotate_heads(%k, %k_weight, %c, %s, %eps, %offset, %k_out)
}

// c = residual + a b
tile.op private @product_onto<T in [f32, f16, bf16]>(%a: view<M x K x T>, %b: view<K x N x T>,
    %residual: view<M x N x T>) -> (%c: view<M x N x T>)
    tune(BM in [64, 128] = 2 * M - 1, BN in [32, 64, 128, 256] = 2 * N - 1,
         BK in [32, 64] = 64)
    grid(cdiv(M, BM), cdiv(N, BN)) {
  %m = program_id(0) * BM
  %n = program_id(1) * BN
  %zero = 0.0 : tile<BM x BN x f32>
  %product = @linear_tile<BK>(%zero, %a, %b, %m, %n)
  store %product + load %residual[%m, %n] : tile<BM x BN x f32>, %c[%m, %n]
}

// y = residual + (activation(x w_gate^T) * x w_up^T) w_down^T
tile.op @residual_mlp<T in [f32, f16, bf16], SILU in [0, 1]>(%x: view<...M x H x T>,
    %w_gate: view<I x H x T>, %w_up: view<I x H x T>, %w_down: view<O x I x T>,
    %residual: view<...M x O x T>, %silu: i1 as SILU)
    -> (%y: view<...M x O x T>, %gate: optional view<...M x I x T>,
        %up: optional view<...M x I x T>) {
  %hidden = scratch : view<M x I x T>
  launch @gated_mlp_hidden(%x, %w_gate, %w_up, %silu) -> (%hidden, %gate, %up)
  launch @product_onto(%hidden, permute %w_down [1, 0], %residual) -> (%y)
}
