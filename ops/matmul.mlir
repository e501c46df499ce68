// c = a b, for each matrix of a batch

tile.op private @matmul_tiles<T in [f32, f16, bf16]>(%a: view<...B x M x K x T>,
    %b: view<...B x K x N x T>) -> (%c: view<...B x M x N x T>)
    tune(BM in [16, 32, 64, 128, 256] = min(2 * M - 1, 128),
         BN in [32, 64, 128, 256] = 2 * N - 1, BK in [16, 32, 64, 128] = 64)
    grid(cdiv(M, BM), cdiv(N, BN), B) {
  %m   = program_id(0) * BM
  %n   = program_id(1) * BN
  %sum = for %k = 0 to K step BK iter(%acc = 0.0 : tile<BM x BN x f32>) {
    %x = load %a[program_id(2), %m, %k] : tile<BM x BK x T>
    %y = load %b[program_id(2), %k, %n] : tile<BK x BN x T>
    yield dot(%x, %y, %acc)
  }
  store %sum, %c[program_id(2), %m, %n]
}

tile.op private @matmul_tf32_tiles(%a: view<...B x M x K x f32>,
    %b: view<...B x K x N x f32>) -> (%c: view<...B x M x N x f32>)
    tune(BM in [64, 128, 256] = min(2 * M - 1, 128),
         BN in [32, 64, 128, 256] = 2 * N - 1, BK in [32, 64] = 32)
    grid(cdiv(M, BM), cdiv(N, BN), B) {
  %m   = program_id(0) * BM
  %n   = program_id(1) * BN
  %sum = for %k = 0 to K step BK iter(%acc = 0.0 : tile<BM x BN x f32>) {
    %x = load %a[program_id(2), %m, %k] : tile<BM x BK x f32>
    %y = load %b[program_id(2), %k, %n] : tile<BK x BN x f32>
    yield dot tf32(%x, %y, %acc)
  }
  store %sum, %c[program_id(2), %m, %n]
}

// With `tf32`, the low 13 bits of each f32 element are ignored.
tile.op @batched_matmul<T in [f32, f16, bf16]>(%a: view<...B x M x K x T>,
    %b: view<...B x K x N x T>, %tf32: i1 = false) -> (%c: view<...B x M x N x T>) {
  if %tf32 & (bits(%a) == 32) {
    launch @matmul_tf32_tiles(%a, %b) -> (%c)
  } else {
    launch @matmul_tiles(%a, %b) -> (%c)
  }
}

tile.op @matmul<T in [f32, f16, bf16]>(%a: view<M x K x T>, %b: view<K x N x T>,
    %tf32: i1 = false) -> (%c: view<M x N x T>) {
  launch @batched_matmul(%a, %b, %tf32) -> (%c)
}
