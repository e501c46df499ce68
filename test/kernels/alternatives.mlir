// Kernels that the compiler splits, packs or groups. Variation 2 takes those
// alternatives at these sizes; the others run the kernels as written.

// CASE: x=f32[{1|100|5001}]
// CASE: x=f32[5]:(1,2,3,4,5) total==(15)
tile.op @total(%x: view<N x f32>) -> (%total: view<f32>) grid(1) {
  %v = load %x[0] : tile<N x f32>
  %s = reduce add %v
  store %s, %total[]
}

// A long axis is split even if its length is a number.
// CASE: x=f32[20000,3]
tile.op @fixed_length(%x: view<20000 x 3 x f32>) -> (%total: view<3 x f32>) grid(3) {
  store reduce add(load %x[0, program_id(0)] along [0] : tile<20000 x f32>), %total[program_id(0)]
}

// Two rounds of reductions, and a store that does not run along the split axis.
// CASE: T={f32|bf16} x=T[{64|300},{5|72}] --relative=1e-5
tile.op @moments<T in [f32, bf16]>(%x: view<M x N x T>)
    -> (%top: view<N x f32>, %spread: view<N x f32>)
    tune(BN in [32, 8, 128]) grid(cdiv(N, BN)) {
  %n = let program_id(0) * BN
  %v = load %x[0, %n] : tile<M x BN x f32>
  %most = reduce max %v along 0
  %o = reshape %most : tile<BN x f32>
  store %o, %top[%n]
  %sum = reduce add (%v - %most) * (%v - %most) along 0
  %p = reshape %sum : tile<BN x f32>
  store %p, %spread[%n]
}

// In place, with an option that only a setting binds, and a view left out.
// CASE: x=f32[2,{700|1024}] SIGN={0|1}
// CASE: x=f32[2,333] shift=f32[333] y=%x by=f32[]
tile.op @centre<SIGN in [0, 1]>(%x: view<B x D x f32>, %shift: optional view<D x f32>,
    %by: f32 = 2.0) -> (%y: view<B x D x f32> reuses %x) grid(B) {
  %v = load %x[program_id(0), 0] : tile<D x f32>
  %s = load %shift[0] : tile<D x f32>
  %least = reduce min %v
  store (%v - %least) * %by * (1 - 2 * SIGN) + %s, %y[program_id(0), 0]
}

// Both axes are long, in a grid of two.
// CASE: x=f32[2,2,{1|40},{3|130}]
tile.op @planes(%x: view<A x B x H x W x f32>) -> (%y: view<A x B x f32>) grid(B, A) {
  %v = load %x[program_id(1), program_id(0), 0, 0] : tile<H x W x f32>
  %rows = iota along 0 : tile<H x W x i32>
  %s = reduce add %v * cast(%rows to f32)
  store %s, %y[program_id(1), program_id(0)]
}

// A combiner that does not commute, each way, with a reduction after it.
// CASE: a=i32[2,{1|333|20000}]:-1..1 b=i32[2,1]
tile.op @forward(%a: view<B x L x i32>, %b: view<B x 1 x i32>)
    -> (%h: view<B x L x i32>, %top: view<B x i32>) grid(B) {
  %x = load %a[program_id(0), 0] : tile<L x i32>
  %y = iota : tile<L x i32>
  %as, %bs = scan %x, %y along 0 init(1, 0) (%a1, %b1, %a2, %b2) {
    yield %a1 * %a2, %a2 * %b1 + %b2
  }
  store %bs, %h[program_id(0), 0]
  %most = reduce max %bs
  store %most, %top[program_id(0)]
}

// CASE: a=i32[{1|333|1500},{3|64}]:-1..1
tile.op @backward(%a: view<L x D x i32>) -> (%h: view<L x D x i32>) grid(cdiv(D, 32)) {
  %x = load %a[0, program_id(0) * 32] : tile<L x 32 x i32>
  %y = iota along 0 : tile<L x 32 x i32>
  %as, %bs = scan %x, %y along 0 reverse init(1, 0) (%a1, %b1, %a2, %b2) {
    yield %a1 * %a2, %a2 * %b1 + %b2
  }
  store %bs, %h[0, program_id(0) * 32]
}

// In one pass, where each part waits for the totals of those before it.
// CASE: T={i32|f32} x=T[{1|3},{250|4096|70001}]
tile.op @chained<T in [i32, f32]>(%x: view<B x N x T>) -> (%y: view<B x N x T>) grid(B) {
  %sums = scan add load %x[program_id(0), 0] : tile<N x T> along 0
  store %sums, %y[program_id(0), 0]
}

// A scan of a scan.
// CASE: x=i64[{500|40001}]
tile.op @twice(%x: view<N x i64>) -> (%y: view<N x i64>) grid(1) {
  %v = load %x[0] : tile<N x i64>
  %once = scan add %v along 0
  %again = scan add %once along 0
  store %again, %y[0]
}

// CASE: T={f32|bf16} a=T[{2|37},{4|3},5] b=T[1,5,2]
tile.op @products<T in [f32, bf16]>(%a: view<B x M x K x T>, %b: view<1 x K x N x T>)
    -> (%c: view<B x M x N x f32>) grid(B) {
  %x = load %a[program_id(0), 0, 0] : tile<M x K x T>
  %y = load %b[0, 0, 0] : tile<K x N x T>
  store dot(%x, %y), %c[program_id(0), 0, 0]
}

// Scalars, a loop, computed offsets, and an update that every program makes.
// CASE: x=i32[{3|45},6] count=i32[1]:(0)
tile.op @scalars(%x: view<N x K x i32>, %count: inout view<1 x i32>)
    -> (%y: view<2 * N x i32>) grid(N) {
  %i = program_id 0
  %sum = for %k = 0 to K iter(%acc = 0 : i32) {
    %v = load %x[N - 1 - %i, %k] : i32
    yield %acc * 3 + %v
  }
  %pair = iota : tile<2 x i32>
  store %pair + %sum, %y[2 * %i]
  atomic add 1, %count[0]
}

// CASE: ids=i64[{50|3000}]:-2..40 counts=i32[37]:(1) least=i64[2,19]:(100)
tile.op @bins(%ids: view<N x i64>, %counts: inout view<BINS x i32>,
    %least: inout view<2 x M x i64>) grid(cdiv(N, 256)) {
  %v = load %ids[program_id(0) * 256] pad -1 : tile<256 x i64>
  %at = iota : tile<256 x i64>
  atomic add 1, %counts[%v]
  atomic min %at - %v, %least[and(%at, 1), %v]
}

// Whole rows of f32 are added in vectors.
// CASE: ids=i64[9]:0..4 x=bf16[9,{64|70}] y=f32[4,64]
tile.op @rows(%ids: view<N x i64>, %x: view<N x D x bf16>, %y: inout view<V x W x f32>)
    grid(N) {
  %id = load %ids[program_id(0)] : i64
  %v = load %x[program_id(0), 0] : tile<D x f32>
  %columns = iota : tile<D x i64>
  atomic add %v, %y[%id, %columns]
}

// Stores between the reductions, two of them to one view.
// CASE: x=f32[{3|2500}]
// CASE: x=f32[3]:(1,2,3) y==(14,3) total==(6)
tile.op @stores_between(%x: view<N x f32>) -> (%y: view<2 x f32>, %total: view<f32>) grid(1) {
  %v = load %x[0] : tile<N x f32>
  %sum = reduce add(%v)
  store %sum, %y[0]
  store %sum, %total[]
  store reduce max(%v), %y[1]
  store reduce add(%v * %v), %y[0]
}
