// c = (a * scale_a) (b * scale_b), for 8-bit a and b
//
// Along each axis, a scale is for the whole axis, or for each 128 elements. It may
// also be for each row of a, or each column of b.

// The scales of `COUNT` rows from `first` on, in one block of the depth.
tile.func @scales_of<COUNT, GROUP>(%scale: view<R x C x f32>, %first: i64, %block: i64)
    -> tile<COUNT x f32> {
  yield gather %scale[min((%first + iota(COUNT)) / GROUP, R - 1), min(%block, C - 1)]
      : tile<COUNT x f32>
}

tile.op private @scaled_mm_tiles<A in [f8E4M3FN, f8E5M2, i8], B in [f8E4M3FN, f8E5M2, i8],
    T in [bf16, f16, f32], GM in [1, 128], GN in [1, 128], BLOCKS in [0, 1]>(
    %a: view<...M x K x A>, %b: view<K x N x B>, %scale_a: view<...SM x SA x f32>,
    %scale_b: view<SN x SB x f32>, %gm: i64 as GM, %gn: i64 as GN, %blocks: i64 as BLOCKS)
    -> (%c: view<...M x N x T>)
    tune(BM in [64, 128] = 2 * M - 1, BN in [32, 64, 128, 192] = 3 * N / 2 - 1)
    grid(cdiv(M, BM), cdiv(N, BN)) {
  %m   = program_id(0) * BM
  %n   = program_id(1) * BN
  %sum = for %k = 0 to K step 128 iter(%acc = 0.0 : tile<BM x BN x f32>) {
    %x = load %a[%m, %k] : tile<BM x 128 x A>
    %y = load %b[%k, %n] : tile<128 x BN x B>
    %next = if BLOCKS == 1 {
      %block = %k / 128
      %left  = select(GM == 1, load %scale_a[%m, min(%block, SA - 1)] along [0] : tile<BM x f32>,
                      @scales_of<BM, GM>(%scale_a, %m, %block))
      %scale = %left[:, None] * @scales_of<BN, GN>(%scale_b, %n, %block)
      yield fma(dot(%x, %y), %scale, %acc)
    } else {
      yield dot(%x, %y, %acc)
    }
    yield %next
  }
  if BLOCKS == 1 {
    store %sum, %c[%m, %n]
  } else {
    store %sum * @scales_of<BM, GM>(%scale_a, %m, 0)[:, None]
        * @scales_of<BN, GN>(%scale_b, %n, 0), %c[%m, %n]
  }
}

tile.op private @scaled_mm_int8_tiles<T in [bf16, f16, f32]>(%a: view<...M x K x i8>,
    %b: view<K x N x i8>, %scale_a: view<...SM x 1 x f32>, %scale_b: view<SN x 1 x f32>)
    -> (%c: view<...M x N x T>)
    tune(BM in [64, 128] = 2 * M - 1, BN in [32, 64, 128, 256] = 2 * N - 1)
    grid(cdiv(M, BM), cdiv(N, BN)) {
  %m   = program_id(0) * BM
  %n   = program_id(1) * BN
  %sum = for %k = 0 to K step 128 iter(%acc = 0 : tile<BM x BN x i32>) {
    yield dot(load %a[%m, %k] : tile<BM x 128 x i8>,
              load %b[%k, %n] : tile<128 x BN x i8>, %acc)
  }
  store cast(%sum to f32) * @scales_of<BM, 1>(%scale_a, %m, 0)[:, None]
      * @scales_of<BN, 1>(%scale_b, %n, 0), %c[%m, %n]
}

tile.op @scaled_mm<A in [f8E4M3FN, f8E5M2, i8], B in [f8E4M3FN, f8E5M2, i8],
    T in [bf16, f16, f32]>(%a: view<...M x K x A>, %b: view<K x N x B>,
    %scale_a: view<...SM x SA x f32>, %scale_b: view<SB x SN x f32>) -> (%c: view<...M x N x T>) {
  check ((SM == 1) | (SM == M) | (SM == cdiv(M, 128))) & ((SA == 1) | (SA == cdiv(K, 128))),
      "'scale_a' must have 1, {} or {} rows and 1 or {} columns, but is {} x {}",
      M, cdiv(M, 128), cdiv(K, 128), SM, SA
  check ((SN == 1) | (SN == N) | (SN == cdiv(N, 128))) & ((SB == 1) | (SB == cdiv(K, 128))),
      "'scale_b' must have 1 or {} rows and 1, {} or {} columns, but is {} x {}",
      cdiv(K, 128), N, cdiv(N, 128), SB, SN
  launch @scaled_mm_tiles(%a, %b, %scale_a, permute %scale_b [1, 0],
      select(SM == M, 1, 128), select(SN == N, 1, 128), select(max(SA, SB) > 1, 1, 0)) -> (%c)
}

// The same with one exact sum along all of K, which is faster for integers.
tile.op @scaled_mm_int8<T in [bf16, f16, f32]>(%a: view<...M x K x i8>, %b: view<K x N x i8>,
    %scale_a: view<...SM x 1 x f32>, %scale_b: view<1 x SN x f32>) -> (%c: view<...M x N x T>) {
  check (SM == 1) | (SM == M), "'scale_a' must have 1 or {} rows, but has {}", M, SM
  check (SN == 1) | (SN == N), "'scale_b' must have 1 or {} columns, but has {}", N, SN
  check K < 131072, "a sum of {} products could overflow i32; use scaled_mm", K
  launch @scaled_mm_int8_tiles(%a, %b, %scale_a, permute %scale_b [1, 0]) -> (%c)
}
