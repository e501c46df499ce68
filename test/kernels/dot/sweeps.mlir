// Products whose results are summed away, with no loop and no running maximum. Variations
// 2 and 5 take the kernels that the compiler adds.

tile.func @scores<BM>(%q: view<M x D x T>, %k: view<N x D x T>) -> tile<BM x N x f32> {
  yield dot(load %q[program_id(0) * BM, 0] : tile<BM x D x T>,
            load %k[0, 0] along [1, 0] : tile<D x N x T>) / sqrt(cast(D to f32))
}

tile.func @softmax(%s: tile<BM x N x f32>) -> tile<BM x N x f32> {
  %e = exp(%s - reduce max(%s along 1))
  yield %e / reduce add(%e along 1)
}

tile.func @attend(%p: tile<BM x N x f32>, %v: view<N x E x T>, %o: view<M x E x f32>) {
  store dot(cast(%p to T), load %v[0, 0] : tile<N x E x T>), %o[program_id(0) * BM, 0]
}

// CASE: T=f32 q=T[2,1]:(0) k=T[3,1]:(1) v=T[3,1]:(2,4,9) MASK=1 o==(2,3)
// CASE: T=f16 q=T[{70|5},32]:-2.0..2.0 k=T[$N,32]:-2.0..2.0 v=T[$N,24]:-2.0..2.0
//   $N={0|1|150|300} MASK={0|1|2|3} --relative=2e-3
// CASE: T=f32 q=T[20,16]:-2.0..2.0 k=T[$N,16]:-2.0..2.0 v=T[$N,16]:-2.0..2.0 $N={70|600}
//   MASK=1 shift=500 --relative=1e-5
// Rows that see no key are NaN, as the formula says.
// CASE: T=f16 q=T[70,16]:-2.0..2.0 k=T[100,16]:-2.0..2.0 v=T[100,16]:-2.0..2.0 MASK={1|2}
//   shift={-66|120} window={9223372036854775807|-3|20} --relative=2e-3
tile.op @masks<T in [f16, f32], MASK in [0, 1, 2, 3]>(%q: view<M x D x T>, %k: view<N x D x T>,
    %v: view<N x E x T>, %shift: i64 = 0, %window: i64 = 40) -> (%o: view<M x E x f32>)
    tune(BM in [64, 16]) grid(cdiv(M, BM)) {
  %i = (program_id(0) * BM + iota(BM) + %shift)[:, None]
  %j = iota(N)
  %s = @scores<BM>(%q, %k)
  %t = select((MASK == 0) | (%j <= %i), %s, -inf)
  %u = select((MASK == 2) & (%i - %j >= %window), -inf, %t)
  call @attend(@softmax(select((MASK == 3) & (%j / 8 % 2 == 1), -inf, %u)), %v, %o)
}

// CASE: q=f16[130,16]:-2.0..2.0 $N={130|300} k=f16[$N,16]:-2.0..2.0 v=f16[$N,16]:-2.0..2.0 shift={0|-70|200}
//   window={1|50} --relative=2e-3
tile.op @window(%q: view<M x D x f16>, %k: view<N x D x f16>, %v: view<N x D x f16>,
    %shift: i64, %window: i64) -> (%o: view<M x D x f32>, %lse: view<M x f32>) grid(cdiv(M, 64)) {
  %i    = (program_id(0) * 64 + iota(64) + %shift)[:, None]
  %sees = (iota(N) <= %i) & (%i - iota(N) < %window)
  %s    = select(%sees, @scores<64>(%q, %k), -inf)
  %top  = reduce max(%s along 1)
  %e    = exp(%s - %top)
  %sum  = reduce add(%e along 1)
  store select(%top == -inf, 0.0, %top + log(%sum)), %lse[program_id(0) * 64]
  call @attend(select(%sees, %e / %sum, 0.0), %v, %o)
}

// A softcap, ALiBi, an added mask and dropout.
// CASE: q=f16[70,16]:-2.0..2.0 $N={90|290} k=f16[$N,16]:-2.0..2.0 v=f16[$N,16]:-2.0..2.0 --relative=2e-3
tile.op @variant(%q: view<M x D x f16>, %k: view<N x D x f16>, %v: view<N x D x f16>)
    -> (%o: view<M x D x f32>) grid(cdiv(M, 64)) {
  %i = (program_id(0) * 64 + iota(64))[:, None]
  %s = tanh(@scores<64>(%q, %k) / 5.0) * 5.0 + cast(iota(N) - %i to f32) * 0.25
  %p = @softmax(%s + select(iota(N) > 2 * %i, -inf, 0.0))
  call @attend(select(random_uniform(7, %i * N + iota(N)) < 0.25, 0.0, %p / 0.75), %v, %o)
}

// CASE: q=f16[70,16]:-2.0..2.0 $N={90|290} k=f16[$N,16]:-2.0..2.0 v=f16[$N,16]:-2.0..2.0 --relative=2e-3
tile.op @sigmoid(%q: view<M x D x f16>, %k: view<N x D x f16>, %v: view<N x D x f16>)
    -> (%o: view<M x D x f32>) grid(cdiv(M, 64)) {
  %i = (program_id(0) * 64 + iota(64))[:, None]
  call @attend(sigmoid(select(iota(N) <= %i, @scores<64>(%q, %k) - 2.0, -inf)), %v, %o)
}

// The lowest float as a mask leaves a row that is all masked with the mean of the values.
// CASE: q=f16[20,16]:-2.0..2.0 $N={90|290} k=f16[$N,16]:-2.0..2.0 v=f16[$N,16]:-2.0..2.0
//   bias=f32[20]:(0,-3.4028234e38,1e30,-inf,nan) --relative=2e-3
tile.op @extremes(%q: view<M x D x f16>, %k: view<N x D x f16>, %v: view<N x D x f16>,
    %bias: view<M x f32>) -> (%o: view<M x D x f32>) grid(1) {
  %s = @scores<32>(%q, %k) + load %bias[0] : tile<32 x 1 x f32>
  call @attend(@softmax(%s), %v, %o)
}

// What this mask leaves is known only from data.
// CASE: q=f16[2,200,16]:-2.0..2.0 starts=i32[200]:{0..0|0..190|150..160|300..300} --relative=2e-3
tile.op @documents(%q: view<H x N x D x f16>, %starts: view<N x i32>)
    -> (%o: view<H x N x D x f32>) tune(BM in [64, 128]) grid(cdiv(N, BM), H) {
  %m    = program_id(0) * BM
  %all  = load %q[program_id(1), 0, 0] : tile<N x D x f16>
  %s    = dot(load %q[program_id(1), %m, 0] : tile<BM x D x f16>, permute %all [1, 0]) * 0.25
  %sees = (iota(N) >= load %starts[%m] pad 999 : tile<BM x 1 x i64>)
      & (iota(N) <= (%m + iota(BM))[:, None])
  store dot(cast(select(%sees, @softmax(select(%sees, %s, -inf)), 0.0) to f16), %all),
      %o[program_id(1), %m, 0]
}

// Both the depth and the classes become loops.
// CASE: $H={24|300} x=bf16[70,$H]:-1.0..1.0 w=bf16[{50|333},$H]:-1.0..1.0 labels=i64[70]:0..49 --relative=1e-5
tile.op @loss(%x: view<M x H x bf16>, %w: view<V x H x bf16>, %labels: view<M x i64>)
    -> (%loss: view<M x f32>) grid(cdiv(M, 64)) {
  %m      = program_id(0) * 64
  %logits = dot(load %x[%m, 0] : tile<64 x H x bf16>, load %w[0, 0] along [1, 0] : tile<H x V x bf16>)
  %top    = reduce max(%logits along 1)
  %label  = load %labels[%m] : tile<64 x 1 x i64>
  store %top + log(reduce add(exp(%logits - %top) along 1))
      - reduce add(select(iota(V) == %label, %logits, 0.0) along 1), %loss[%m]
}

// Keys along the rows, and probabilities from the log of their sum.
// CASE: q=f16[40,16]:-2.0..2.0 k=f16[{90|290},16]:-2.0..2.0 --relative=2e-3
tile.op @transposed(%q: view<M x D x f16>, %k: view<N x D x f16>) -> (%o: view<D x M x f32>)
    grid(cdiv(M, 32)) {
  %keys = load %k[0, 0] : tile<N x D x f16>
  %s    = dot(%keys, load %q[program_id(0) * 32, 0] along [1, 0] : tile<D x 32 x f16>)
  %top  = reduce max(%s along 0)
  %lse  = %top + log2(reduce add(exp2(%s - %top) along 0))
  store dot(permute %keys [1, 0], cast(exp2(%s - %lse) to f16)), %o[0, program_id(0) * 32]
}
