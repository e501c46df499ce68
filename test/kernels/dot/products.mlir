// Products that the compiler rolls, whose operands it prepares, or whose last wave it
// shares out. Variation 2 takes those alternatives at these sizes.

// CASE: a=f32[2,3]:(1,2,3,4,5,6) b=f32[3,2]:(1,0,-1,2,3,1) c==(8,7,17,16)
// CASE: T={bf16|f32} {M=70 K=40 N=72|M=20 K=300 N=24|M=70 K=45 N=19|M=9 K=0 N=40}
//   a=T[M,K] b=T[K,N]
// CASE: T=f16 a=T[64,2100] b=T[2100,40] BM=64 BN=32
// Even data, then rows that are out of range, faint or not finite.
// CASE: a=f32[70,200]:-1.0..1.0 b=f32[200,72]:-1.0..1.0 --relative=1e-6
// CASE: a=f32[70,200]:{-1e20..1e20|-1e-20..1e-20|-1e12..1e12} b=f32[200,72]:-1.0..1.0
//   --relative=1e-6
tile.op @whole_depth<T in [f32, f16, bf16]>(%a: view<M x K x T>, %b: view<K x N x T>)
    -> (%c: view<M x N x f32>) tune(BM in [32, 64], BN in [32, 64])
    grid(cdiv(M, BM), cdiv(N, BN)) {
  %m = program_id(0) * BM
  %n = program_id(1) * BN
  %x = load %a[%m, 0] : tile<BM x K x T>
  %y = load %b[0, %n] : tile<K x BN x T>
  store dot(%x, %y), %c[%m, %n]
}

// Two products that share an operand, a start that is not zero, and an update in place.
// CASE: T={bf16|f32} M={70|130} K={136|135} x=T[M,K]:-1.0..1.0
//   g=T[40,K]:-1.0..1.0 u=T[40,K]:-1.0..1.0 y=f32[M,40] --relative=1e-5
tile.op @gated<T in [f32, bf16]>(%x: view<M x K x T>, %g: view<N x K x T>,
    %u: view<N x K x T>, %y: inout view<M x N x f32>) grid(cdiv(M, 64), cdiv(N, 16)) {
  %m = program_id(0) * 64
  %n = program_id(1) * 16
  %v = load %x[%m, 0] : tile<64 x K x f32>
  %gate = dot(%v, permute load %g[%n, 0] : tile<16 x K x f32> [1, 0], 1.0)
  %up   = dot(%v, permute load %u[%n, 0] : tile<16 x K x f32> [1, 0])
  store %gate * %up + load %y[%m, %n] : tile<64 x 16 x f32>, %y[%m, %n]
}

// One product starts from another. The epilogue reduces along both axes.
// CASE: T={f16|f32} a=T[2,40,136] b=T[2,136,40] c=T[40,72] d=T[72,40]
tile.op @chained<T in [f32, f16]>(%a: view<B x M x K x T>, %b: view<B x K x N x T>,
    %c: view<M x J x T>, %d: view<J x N x T>)
    -> (%rows: view<B x M x cdiv(N, 16) x f32>, %columns: view<B x cdiv(M, 32) x N x f32>)
    grid(cdiv(M, 32), cdiv(N, 16), B) {
  %i = program_id(2)
  %m = program_id(0) * 32
  %n = program_id(1) * 16
  %ab  = dot(load %a[%i, %m, 0] : tile<32 x K x T>, load %b[%i, 0, %n] : tile<K x 16 x T>)
  %sum = dot(load %c[%m, 0] : tile<32 x J x T>, load %d[0, %n] : tile<J x 16 x T>, %ab)
  store reduce max(%sum along 1), %rows[%i, %m, program_id(1)]
  store reduce min(%sum along 0), %columns[%i, program_id(0), %n]
}

// An operand that is computed, and read by a reduction too. One axis of programs.
// CASE: K={50|1100} x=f32[{16|90},K]:-1.0..1.0 w=f32[K,24]:-1.0..1.0 --relative=1e-5
tile.op @normed(%x: view<M x K x f32>, %w: view<K x 24 x f32>)
    -> (%y: view<M x 24 x f32>) grid(cdiv(M, 16)) {
  %v = load %x[program_id(0) * 16, 0] : tile<16 x K x f32>
  %u = (%v + 1.0) * rsqrt(reduce add(%v * %v along 1))
  store dot(%u, 2.0 + load %w[0, 0] : tile<K x 24 x f32>), %y[program_id(0) * 16, 0]
}

// CASE: K={40|45} a=f32[70,K] b=f32[K,72]
tile.op @rough(%a: view<M x K x f32>, %b: view<K x N x f32>) -> (%c: view<M x N x f32>)
    grid(cdiv(M, 64), cdiv(N, 32)) {
  %x = load %a[program_id(0) * 64, 0] : tile<64 x K x f32>
  %y = load %b[0, program_id(1) * 32] : tile<K x 32 x f32>
  store dot tf32(%x, %y), %c[program_id(0) * 64, program_id(1) * 32]
}

// The depth of one product is the columns of another, and too long for the chip.
// CASE: q=f16[16,16]:-1.0..1.0 k=f16[{40|9000},16]:-1.0..1.0 --relative=2e-3
tile.op @formula(%q: view<16 x 16 x f16>, %k: view<N x 16 x f16>)
    -> (%o: view<16 x 16 x f32>) grid(1) {
  %keys = load %k[0, 0] : tile<N x 16 x f16>
  %s = dot(load %q[0, 0] : tile<16 x 16 x f16>, permute %keys [1, 0])
  %e = exp(%s - reduce max(%s along 1))
  store dot(cast(%e to f16), %keys) / reduce add(%e along 1), %o[0, 0]
}

// An epilogue that loads a whole tile of f32.
// CASE: a=bf16[130,72] b=bf16[72,264] r=f32[130,264]
tile.op @residual(%a: view<M x K x bf16>, %b: view<K x N x bf16>, %r: view<M x N x f32>)
    -> (%c: view<M x N x f32>) grid(cdiv(M, 128), cdiv(N, 256)) {
  %m = program_id(0) * 128
  %n = program_id(1) * 256
  %sum = for %k = 0 to K step 64 iter(%acc = 0.0 : tile<128 x 256 x f32>) {
    yield dot(load %a[%m, %k] : tile<128 x 64 x bf16>,
        load %b[%k, %n] : tile<64 x 256 x bf16>, %acc)
  }
  store %sum + 0.5 * load %r[%m, %n] : tile<128 x 256 x f32>, %c[%m, %n]
}

// The depth is the columns of another product, so it is not rolled.
// CASE: T={f16|f32} K={20|32} a=T[70,K] b=T[K,40]
tile.op @twice<T in [f32, f16]>(%a: view<M x K x T>, %b: view<K x N x T>)
    -> (%c: view<M x N x f32>, %d: view<M x K x f32>) grid(cdiv(M, 32), cdiv(N, 16)) {
  %m = program_id(0) * 32
  %x = load %a[%m, 0] : tile<32 x K x T>
  store dot(%x, load %b[0, program_id(1) * 16] : tile<K x 16 x T>), %c[%m, program_id(1) * 16]
  %ones = 1.0 : tile<32 x 32 x T>
  if program_id(1) == 0 { store dot(%ones, cast(iota(K)[None] + iota(32)[:, None] to T)), %d[%m, 0] }
}
