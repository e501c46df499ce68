// Products of 8-bit operands.

// CASE: a=A[2,3]:(1,2,3,4,5,6) b=B[3,2]:(1,0,-1,2,3,1) A={f8E4M3FN|u8} B={f8E5M2|i8} c==(8,7,17,16)
// CASE: {A=f8E4M3FN B=f8E4M3FN|A=f8E5M2 B=f8E4M3FN|A=i8 B=i8|A=i8 B=f8E5M2}
//   {M=70 K=288 N=80 BM=64|M=20 K=45 N=19} a=A[M,K] b=B[K,N]
// CASE: a=f8E4M3FN[128,512] b=f8E4M3FN[512,64] BM=128 BK={32|256}
tile.op @in_floats<A in [f8E4M3FN, f8E5M2, i8, u8], B in [f8E4M3FN, f8E5M2, i8]>(
    %a: view<M x K x A>, %b: view<K x N x B>) -> (%c: view<M x N x f32>)
    tune(BM in [32, 64, 128], BK in [128, 32, 256]) grid(cdiv(M, BM), cdiv(N, 64)) {
  %m = program_id(0) * BM
  %n = program_id(1) * 64
  %sum = for %k = 0 to K step BK iter(%acc = 0.0 : tile<BM x 64 x f32>) {
    yield dot(load %a[%m, %k] : tile<BM x BK x A>, load %b[%k, %n] : tile<BK x 64 x B>, %acc)
  }
  store %sum, %c[%m, %n]
}

// The right operand is contiguous along the depth, as tensor cores want it.
// CASE: a=u8[1,2]:(255,255) b=i8[1,2]:(-128,-127) c==(-65025)
// CASE: A={i8|u8} B={i8|u8} BM={16|64} a=A[70,{320|24}]:0..255 b=B[40,{320|24}]:0..255
tile.op @in_integers<A in [i8, u8], B in [i8, u8]>(%a: view<M x K x A>, %b: view<N x J x B>)
    -> (%c: view<M x N x i32>) tune(BM in [16, 64]) grid(cdiv(M, BM)) {
  %m = program_id(0) * BM
  store dot(load %a[%m, 0] : tile<BM x K x A>, load %b[0, 0] along [1, 0] : tile<K x 64 x B>),
      %c[%m, 0]
}

// Operands that are computed, and deeper than a sum of FP8 may be.
// CASE: x=f32[64,256] w=f8E4M3FN[256,32]
tile.op @quantized_here(%x: view<64 x 256 x f32>, %w: view<256 x 32 x f8E4M3FN>)
    -> (%y: view<64 x 32 x f8E5M2>) grid(1) {
  %a = load %x[0, 0] : tile<64 x 256 x f8E4M3FN>
  store dot(%a, abs(load %w[0, 0] : tile<256 x 32 x f8E4M3FN>)), %y[0, 0]
}
