// y = max(x w^T + bias, 0)

tile.op @linear_relu<T in [bf16, f16, f32]>(%x: view<M x K x T>, %w: view<N x K x T>,
    %bias: view<N x T>) -> (%y: view<M x N x T>)
    tune(BM in [128, 64], BN in [256, 128, 64], BK in [64, 32])
    grid(cdiv(M, BM), cdiv(N, BN)) {
  %m = program_id(0) * BM
  %n = program_id(1) * BN
  %xw = for %k = 0 to K step BK iter(%acc = 0.0 : tile<BM x BN x f32>) {
    %a = load %x[%m, %k] : tile<BM x BK x T>
    %b = load %w[%n, %k] along [1, 0] : tile<BK x BN x T>
    yield dot(%a, %b, %acc)
  }
  %shift = load %bias[%n] : tile<BN x f32>
  store max(%xw + %shift, 0.0), %y[%m, %n]
}
