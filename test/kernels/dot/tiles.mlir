// One dot, with no loop: types, extents, accumulators and odd values.

// CASE: a=f32[2,3]:(1,2,3,4,5,6) b=f32[3,2]:(1,0,-1,2,3,1) c==(8,7,17,16)
// CASE: T={f16|bf16|f32} {M=1 K=1 N=1|M=3 K=5 N=7|M=16 K=16 N=8|M=64 K=64 N=64}
//   a=T[M,K] b=T[K,N]
// CASE: T=f16 {M=64 K=16 N=16|M=100 K=40 N=72|M=200 K=8 N=3|M=2 K=130 N=40}
//   a=T[M,K] b=T[K,N]
// CASE: T={bf16|f32} a=T[40,24]:-1.0..1.0 b=T[24,48]:-1.0..1.0 --relative=1e-6
// CASE: T={f16|f32} a=T[4,0] b=T[0,3] c==(0,0,0, 0,0,0, 0,0,0, 0,0,0)
// An infinity or NaN reaches only its own row or column, whatever the padding.
// CASE: T={f16|bf16|f32} a=T[3,2]:(inf,1, 2,3, nan,0) b=T[2,3]:(1,0,-2, 1,1,-inf)
//   c==(inf,nan,-inf, 5,3,-inf, nan,nan,nan)
// CASE: T={f16|f32} a=T[65,17]:(1,2,-3,0,1,1,2,inf,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,2,2,2,2)
//   b=T[17,19]:1..3
// With one term to a sum, f32 is as good as its own product over its whole range.
// CASE: a=f32[2,1]:(3.4028234e38,-1e-30) b=f32[1,3]:(1,0.25,-1e-5) --ulps=2
//   c==(3.4028234e38,8.5070587e37,-3.4028234e33, -1e-30,-2.5e-31,1e-35)
// CASE: a=f32[2,1]:(1e30,-3e38) b=f32[1,3]:(1e-30,1e-10,1e30) --ulps=2
// CASE: a=f32[3,1]:(1e-45,-1e-41,0) b=f32[1,2]:(inf,-inf) c==(inf,-inf,-inf,inf,nan,nan)
// CASE: a=f32[64,1]:-1e15..1e15 b=f32[1,32]:-1e-20..1e-20 --ulps=2
// CASE: a=f32[1,2]:(16777215,1) b=f32[2,1]:(1,-16777214) c==(1)
tile.op @whole<T in [f32, f16, bf16]>(%a: view<M x K x T>, %b: view<K x N x T>)
    -> (%c: view<M x N x f32>) grid(1) {
  %x = load %a[0, 0] : tile<M x K x T>
  %y = load %b[0, 0] : tile<K x N x T>
  store dot(%x, %y), %c[0, 0]
}

// CASE: a=f64[1,2]:(1e200,1) b=f64[2,2]:(1e100,0,0,9007199254740991)
//   c==(1e300,9007199254740991) --ulps=1
// CASE: {M=1 K=1 N=1|M=3 K=5 N=7|M=64 K=16 N=64|M=33 K=20 N=50} a=f64[M,K] b=f64[K,N]
// CASE: a=f64[20,9]:-1.0..1.0 b=f64[9,12]:-1.0..1.0 --relative=1e-14
// CASE: a=f64[2,2]:(inf,1,2,3) b=f64[2,2]:(1,0,1,1) c==(inf,nan,5,3)
tile.op @whole_f64(%a: view<M x K x f64>, %b: view<K x N x f64>)
    -> (%c: view<M x N x f64>) grid(1) {
  %x = load %a[0, 0] : tile<M x K x f64>
  %y = load %b[0, 0] : tile<K x N x f64>
  store dot(%x, %y), %c[0, 0]
}

// The low 13 bits are cut off, not rounded.
// CASE: a=f32[2,1]:(1.0009765625,1.0009) b=f32[1,2]:(1,-2.0019)
//   c==(1.0009765625,-2.001953125,1,-2)
// CASE: {M=3 K=5 N=7|M=64 K=8 N=16|M=128 K=32 N=64|M=70 K=20 N=36} a=f32[M,K] b=f32[K,N]
// CASE: a=f32[64,32]:-1.0..1.0 b=f32[32,32]:-1.0..1.0 --relative=2e-6
tile.op @whole_tf32(%a: view<M x K x f32>, %b: view<K x N x f32>)
    -> (%c: view<M x N x f32>) grid(1) {
  %x = load %a[0, 0] : tile<M x K x f32>
  %y = load %b[0, 0] : tile<K x N x f32>
  %z = dot tf32 %x, %y
  store %z, %c[0, 0]
}

// CASE: T=f16 S=f32 a=T[1,2]:(1,2) b=T[2,2]:(3,4,5,6) c=S[1,2]:(100,-16) c==(113,0)
// CASE: {T=bf16 S=f32|T=f32 S=f32|T=f64 S=f64|T=f16 S=f64|T=f32 S=f64}
//   {M=3 K=5 N=7|M=64 K=32 N=40} a=T[M,K] b=T[K,N] c=S[M,N]
// CASE: T=f16 S=f32 a=T[2,16]:(0) b=T[16,2] c=S[2,2]:(inf,nan,1e38,-1e-30)
//   c==(inf,nan,1e38,-1e-30)
tile.op @accumulate<T in [f32, f16, bf16, f64], S in [f64, f32]>(%a: view<M x K x T>,
    %b: view<K x N x T>, %c: inout view<M x N x S>) grid(1) {
  %x = load %a[0, 0] : tile<M x K x T>
  %y = load %b[0, 0] : tile<K x N x T>
  %z = load %c[0, 0] : tile<M x N x S>
  store dot(%x, %y, %z), %c[0, 0]
}

// The accumulator broadcasts, and is used again afterwards.
// CASE: a=f16[2,1]:(1,2) b=f16[1,2]:(3,4) bias=f32[2]:(10,20) c==(134,485,167,569)
// CASE: {M=5 K=16 N=9|M=128 K=32 N=64} a=f16[M,K] b=f16[K,N] bias=f32[N]
tile.op @biased(%a: view<M x K x f16>, %b: view<K x N x f16>, %bias: view<N x f32>)
    -> (%c: view<M x N x f32>) grid(1) {
  %x = load %a[0, 0] : tile<M x K x f16>
  %y = load %b[0, 0] : tile<K x N x f16>
  %z = load %bias[0] : tile<N x f32>
  store dot(%x, %y, %z) * %z + dot(%x, %y, 1.0), %c[0, 0]
}

// A tile times its own transpose, and times itself.
// CASE: a=bf16[2,2]:(1,2,3,4) gram==(5,11,11,25) square==(7,10,15,22)
// CASE: T={bf16|f32} N={24|64} a=T[N,N]
tile.op @with_itself<T in [bf16, f32]>(%a: view<N x N x T>)
    -> (%gram: view<N x N x f32>, %square: view<N x N x f32>) grid(1) {
  %x = load %a[0, 0] : tile<N x N x T>
  %t = permute %x [1, 0]
  store dot(%x, %t), %gram[0, 0]
  store dot(%x, %x), %square[0, 0]
}

// Loads and stores may start anywhere, even far outside their views.
// CASE: a=f16[2,2]:(1,2,3,4) b=f16[2,2]:(1,0,0,1) i=-1 k=0 j=0 to=0 c==(0,0,1,2)
// CASE: a=f16[72,40] b=f16[40,72]
//   {i=-3 k=-8 j=-16 to=0|i=5 k=3 j=1 to=-1|i=64 k=32 j=64 to=8|i=0 k=0 j=0 to=-64|
//    i=4294967296 k=0 j=0 to=0|i=0 k=4294967296 j=-4294967296 to=0|
//    i=0 k=0 j=0 to=4294967296|i=9223372036854775000 k=-9223372036854775000 j=0 to=0}
tile.op @offsets(%a: view<M x K x f16>, %b: view<K x N x f16>, %i: i64, %k: i64,
    %j: i64, %to: i64) -> (%c: view<M x N x f32>) grid(1) {
  %x = load %a[%i, %k] : tile<64 x 32 x f16>
  %y = load %b[%k, %j] : tile<32 x 64 x f16>
  store dot(%x, %y), %c[%to, %to]
}

// The same in whole vectors, as the copy engine wants them.
// CASE: a=f16[72,40] b=f16[40,72]
//   {i=-3 k=-1 j=-2 to=0|i=9 k=2 j=3 to=1|i=0 k=0 j=0 to=-1|i=-2147483649 k=0 j=0 to=0|
//    i=4294967296 k=0 j=0 to=0|i=0 k=536870912 j=0 to=0|i=0 k=0 j=-536870912 to=0|
//    i=0 k=0 j=0 to=536870912|i=0 k=0 j=0 to=268435455}
tile.op @aligned_offsets(%a: view<M x K x f16>, %b: view<K x N x f16>, %i: i64,
    %k: i64, %j: i64, %to: i64) -> (%c: view<M x N x f32>) grid(1) {
  %x  = load %a[%i, 8 * %k] : tile<64 x 32 x f16>
  %y  = load %b[8 * %k, 8 * %j] : tile<32 x 64 x f16>
  %at = let 8 * min(max(%to, 0), 1099511627776)
  store dot(%x, %y), %c[%at, %at]
}

// Without wgmma, each program takes two halves of its columns in turn.
// CASE: T={f16|f32} x=T[{70|150},40] shift=f32[140] y=f32[150,140] --may-not-fit
tile.op @fixed_tiles<T in [f16, f32]>(%x: view<M x K x T>, %shift: view<N x f32>,
    %y: inout view<R x N x f32>) grid(cdiv(R, 128), cdiv(N, 256)) {
  %m = program_id(0) * 128
  %n = program_id(1) * 256
  %sum = for %k = 0 to K step 16 iter(%acc = load %y[%m, %n] : tile<128 x 256 x f32>) {
    yield dot(load %x[%m, %k] : tile<128 x 16 x T>,
              load %x[%n, %k] along [1, 0] : tile<16 x 256 x T>, %acc)
  }
  store %sum + load %shift[%n] : tile<256 x f32>, %y[%m, %n] where iota(256) < %m + iota(128)[:, None]
}
