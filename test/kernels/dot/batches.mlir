// Dots with batch axes, and with extents that are shorter than an instruction.

// CASE: a=f16[2,1,2]:(1,2,3,4) b=f16[2,2,1]:(1,0,2,1) c==(1,10)
// CASE: T={f16|f32} {M=3 K=5 N=2|M=20 K=32 N=24} B={1|3|4} a=T[B,M,K] b=T[B,K,N]
tile.op @whole<T in [f16, f32]>(%a: view<B x M x K x T>, %b: view<B x K x N x T>)
    -> (%c: view<B x M x N x f32>) grid(1) {
  %x = load %a[0, 0, 0] : tile<B x M x K x T>
  %y = load %b[0, 0, 0] : tile<B x K x N x T>
  store dot(%x, %y), %c[0, 0, 0]
}

// A loop carries the sums, and the operands are computed.
// CASE: a=bf16[5,70,72] b=bf16[5,72,24] BB={1|2|4} ABS={0|1}
tile.op @carried<ABS in [0, 1]>(%a: view<B x M x K x bf16>, %b: view<B x K x N x bf16>)
    -> (%c: view<B x M x N x f32>) tune(BB in [1, 2, 4]) grid(cdiv(M, 64), cdiv(B, BB)) {
  %m = program_id(0) * 64
  %i = program_id(1) * BB
  %sum = for %k = 0 to K step 32 iter(%acc = 1.0 : tile<BB x 64 x N x f32>) {
    %x = load %a[%i, %m, %k] : tile<BB x 64 x 32 x bf16>
    %y = load %b[%i, %k, 0] : tile<BB x 32 x N x bf16>
    yield dot(select(ABS == 1, abs(%x), %x), %y, %acc)
  }
  store %sum, %c[%i, %m, 0]
}

// Each side lacks one of the batch axes, or all of them.
// CASE: a=f16[2,{4|16},16] b=f16[3,16,{2|24}]
tile.op @broadcasts(%a: view<2 x M x K x f16>, %b: view<3 x K x N x f16>)
    -> (%c: view<2 x 3 x M x N x f32>, %d: view<2 x M x N x f32>,
        %e: view<3 x M x N x f32>) grid(1) {
  %x = load %a[0, 0, 0] : tile<2 x M x K x f16>
  %y = load %b[0, 0, 0] : tile<3 x K x N x f16>
  store dot(%x[:, None], %y), %c[0, 0, 0, 0]
  store dot(%x, load %b[1, 0, 0] : tile<K x N x f16>), %d[0, 0, 0]
  store dot(load %a[1, 0, 0] : tile<M x K x f16>, %y), %e[0, 0, 0]
}

// Few rows, with a softmax between two products, and a reshape of the short extent.
// CASE: q=f16[{1|3|4|8},32]:-1.0..1.0 k=f16[80,32]:-1.0..1.0 --relative=2e-3
tile.op @few_rows(%q: view<G x 32 x f16>, %k: view<N x 32 x f16>)
    -> (%o: view<G x 32 x f32>, %flat: view<G * 32 x f32>, %sums: view<32 x f32>) grid(1) {
  %x = load %q[0, 0] : tile<G x 32 x f16>
  %total = for %n = 0 to N step 32 iter(%acc = 0.0 : tile<G x 32 x f32>) {
    %y = load %k[%n, 0] : tile<32 x 32 x f16>
    %s = dot(%x, permute %y [1, 0])
    yield dot(cast(exp(%s - reduce max(%s along 1)) to f16), %y, %acc)
  }
  store %total, %o[0, 0]
  store reshape %total : tile<G * 32 x f32>, %flat[0]
  store reshape reduce add(%total along 0) : tile<32 x f32>, %sums[0]
}

// The rows past a short tile are data, and may be infinite.
// CASE: T={bf16|f32} a=T[19,40] b=T[40,9] BM={1|2|4|8} BN={1|4}
// CASE: T=bf16 a=T[5,1]:(1,2,3,4,inf) b=T[1,1]:(2) BM=4 BN=4 c==(2,4,6,8,inf)
tile.op @short_tiles<T in [bf16, f32]>(%a: view<M x K x T>, %b: view<K x N x T>)
    -> (%c: view<M x N x f32>) tune(BM in [1, 2, 4, 8], BN in [1, 4])
    grid(cdiv(M, BM), cdiv(N, BN)) {
  %m = program_id(0) * BM
  %n = program_id(1) * BN
  %sum = for %k = 0 to K step 8 iter(%acc = 0.0 : tile<BM x BN x f32>) {
    yield dot(load %a[%m, %k] : tile<BM x 8 x T>, load %b[%k, %n] : tile<8 x BN x T>, %acc)
  }
  store %sum, %c[%m, %n]
}
