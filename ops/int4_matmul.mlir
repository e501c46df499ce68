// y = x ((w - zero) * scale), for weights of 4 bits in GPTQ's layout
//
// Each i32 of `packed` holds eight weights along K, the first in its lowest bits.
// Each group of rows has a scale and a zero for each column. `zeros` holds eight of
// those along N in each i32; without it, every zero is 8.

tile.op private @int4_matmul_tiles<T in [f32, f16, bf16], BK in [128, 64, 32]>(
    %x: view<...M x K x T>, %packed: view<K / 8 x N x i32>, %scales: view<G x N x T>,
    %zeros: optional view<G x cdiv(N, 8) x i32>, %group: i64 as GROUP, %step: i64 as BK)
    -> (%y: view<...M x N x T>)
    tune(BM in [16, 32, 64, 128, 256] = 2 * M - 1, BN in [64, 128] = 2 * N - 1)
    grid(cdiv(M, BM), cdiv(N, BN)) {
  %m   = program_id(0) * BM
  %n   = program_id(1) * BN
  %sum = for %k = 0 to K step BK iter(%acc = 0.0 : tile<BM x BN x f32>) {
    %a     = load %x[%m, %k] : tile<BM x BK x T>
    %w     = unpack(load %packed[%k / 8, %n] : tile<BK / 8 x BN x i32>, 4 along 0)
    %scale = load %scales[%k / GROUP, %n] : tile<BN x T>
    %zero  = unpack(load %zeros[%k / GROUP, %n / 8] : tile<BN / 8 x i32>, 4)
    %value = select(present(%zeros), cast(%w to T) - cast(%zero to T), cast(%w - 8 to T))
    yield dot(%a, %value * %scale, %acc)
  }
  store %sum, %y[%m, %n]
}

tile.op @int4_matmul<T in [f32, f16, bf16]>(%x: view<...M x K x T>,
    %packed: view<K / 8 x N x i32>, %scales: view<G x N x T>,
    %zeros: optional view<G x cdiv(N, 8) x i32>) -> (%y: view<...M x N x T>) {
  check K % 8 == 0, "the last axis of 'x' must be a multiple of 8, but is {}", K
  %group = select(G == 1, cdiv(K, 128) * 128, K / G)
  check (G == 1) | ((%group * G == K) & (%group % 32 == 0)),
      "the {} rows of 'scales' must cut the depth, {}, into groups of a multiple of 32", G, K
  %step = select(%group % 128 == 0, 128, select(%group % 64 == 0, 64, 32))
  launch @int4_matmul_tiles(%x, %packed, %scales, %zeros, %group, %step) -> (%y)
}
