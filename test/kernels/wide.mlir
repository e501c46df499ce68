// Rows that take a cluster, and rows so wide that they are rolled into loops.

// CASE: x=f32[1,2]:(0,0) y==(0.5,0.5)
// CASE: T={f32|bf16} x=T[2,{40000|65536}]:-4.0..4.0 --relative=1e-5
// CASE: x=f32[1,{131073|1100001}]:-4.0..4.0 y={new|%x} --relative=1e-5
tile.op @softmax<T in [f32, bf16]>(%x: view<B x D x T>)
    -> (%y: view<B x D x T> reuses %x) grid(B) {
  %row = program_id 0
  %v   = load %x[%row, 0] pad -inf : tile<1 x D x f32>
  %max = reduce max %v along 1
  %e   = exp %v - %max
  %sum = reduce add %e along 1
  store %e / %sum, %y[%row, 0]
}

// CASE: x=i32[2,{30000|1048577}]:-9999..9999 bias=i32[3]
tile.op @wide_argmax(%x: view<B x D x i32>, %bias: view<N x i32>)
    -> (%at: view<B x 1 x i64>) grid(cdiv(B, 2)) {
  %row = let program_id(0) * 2
  %v   = load %x[%row, 0] : tile<2 x D x i32>
  %columns = iota : tile<D x i64>
  %b   = gather %bias[rem(%columns, N)]
  %top, %where = reduce %v + %b, %columns along 1 init(-2147483648, D)
      (%p, %i, %q, %j) {
    %first = or gt(%p, %q), and(eq(%p, %q), lt(%i, %j))
    yield select(%first, %p, %q), select(%first, %i, %j)
  }
  store %where, %at[%row, 0]
}

// CASE: x=i32[{20000|65536}]
tile.op @wide_scan(%x: view<D x i32>) -> (%y: view<D x i32>) grid(1) {
  %v = load %x[0] : tile<D x i32>
  %s = scan add %v along 0
  store %s, %y[0]
}

// Shared memory is used again on each trip, by every block of the cluster.
// CASE: x=i32[3,4096] cluster={2|8}
tile.op @cluster_loop(%x: view<B x D x i32>) -> (%y: view<B x D x i32>) grid(1) {
  for %row = 0 to B {
    %v   = load %x[%row, 0] : tile<D x i32>
    %sum = reduce add %v
    %max = reduce max %v * %sum
    store %v + %max, %y[%row, 0]
  }
}

// The blocks of a cluster are one program, so they see each other's stores.
// CASE: x=i32[4096] cluster={2|4}
tile.op @cluster_store_then_load(%x: view<D x i32>) -> (%y: view<D x i32>) grid(1) {
  %v  = load %x[0] : tile<D x i32>
  %is = iota : tile<D x i64>
  store %v, %y[0]
  %r  = gather %y[D - 1 - %is]
  store %r - %v, %y[0]
}

// A long 16-bit row stays narrow, and its f32 copies are made again after each
// reduction. A NaN or an infinity there must not spread to them.
// CASE: T=bf16 x=T[1,3]:(1,2,4) y==(2,3,5)
// CASE: T={bf16|f16} x=T[2,{32768|40001}]
// CASE: T=f16 x=T[1,32768]:{(1,inf,-3)|(1,nan,2)|(-0.0,6e-8,65504)}
tile.op @narrow_row<T in [bf16, f16]>(%x: view<B x D x T>) -> (%y: view<B x D x f32>)
    grid(B) {
  %v       = load %x[program_id(0), 0] : tile<D x f32>
  %top     = reduce max %v
  %shifted = let %v - select(lt(%top, inf), %top, 0.0)
  %least   = reduce min %shifted
  store %shifted - select(gt(%least, -inf), %least, 0.0) + 2.0, %y[program_id(0), 0]
}

// The weights are read before the reduction, and the compiler reads them after.
// CASE: x=f32[2,{4096|5000}] w=f16[{4096|3000}] y={new|%x}
tile.op @early_weights(%x: view<B x D x f32>, %w: view<N x f16>)
    -> (%y: view<B x D x f32> reuses %x) grid(B) {
  %row   = program_id 0
  %given = load %w[0] pad 2.0 : tile<D x f32>
  %scale = let 1.0 + %given
  %v     = load %x[%row, 0] : tile<1 x D x f32>
  %sum   = reduce add %v along 1
  store (%v + %sum) * %scale, %y[%row, 0]
}

// A loop that only computes a long row runs for each chunk by itself.
// CASE: x=i32[3]:(1,2,3) n=2 y==(7,11,15)
// CASE: x=i32[600001] n={0|3}
tile.op @carried_row(%x: view<D x i32>, %n: i64) -> (%y: view<D x i32>) grid(1) {
  %v = load %x[0] : tile<D x i32>
  %r = for %i = 0 to %n iter(%so_far = %v) {
    yield %so_far * 2 + 1
  }
  store %r, %y[0]
}

// Both axes are too long for the chip.
// CASE: x=i32[{3|70000},9]
tile.op @two_long_axes(%x: view<A x B x i32>) -> (%y: view<i32>) grid(1) {
  %v = load %x[0, 0] : tile<A x B x i32>
  %s = reduce add %v
  store %s, %y[]
}

// A variance is merged with its mean, and must not lose a small spread around a large mean.
// CASE: x=f32[1,4]:(1,2,3,6) y==(3.5)
// CASE: x=f32[{1|3},{0|77|300001}]:1000.0..1001.0 --relative=1e-4
// CASE: x=f32[2,300001]:(1,inf,2)
tile.op @row_variances(%x: view<B x D x f32>) -> (%y: view<B x f32>) grid(B) {
  %v = load %x[program_id(0), 0] : tile<1 x D x f32>
  store reduce add((%v - reduce add(%v along 1) / D) ** 2 along 1) / D, %y[program_id(0)]
}

// Over two axes, and about a centre that is not the mean.
// CASE: x=f32[{5|4000},{3|70}]:-1.0..2.0 --relative=1e-5
tile.op @squared_distances(%x: view<B x D x f32>) -> (%y: view<f32>) grid(1) {
  %v = load %x[0, 0] : tile<B x D x f32>
  store reduce add((%v - reduce add(%v) * 1e-6) ** 2), %y[]
}

// Widths whose padding lies in whole registers.
// CASE: T={f32|bf16} x=T[5,{384|768|1152|2560}] ROWS={1|2}
tile.op @ragged_rows<T in [f32, bf16]>(%x: view<B x D x T>) -> (%y: view<B x D x f32>)
    tune(ROWS in [1, 2]) grid(cdiv(B, ROWS)) {
  %row = program_id(0) * ROWS
  %v = load %x[%row, 0] : tile<ROWS x D x f32>
  %w = load %x[0, 0] : tile<D x f32>
  store reduce min(%v + 20.0 along 1) * %w + scan add %v along 1, %y[%row, 0]
}

// The taps are unrolled, and each starts within a vector.
// CASE: x=bf16[2104] w=bf16[{0|1|3|4|9}]
tile.op @taps(%x: view<N x bf16>, %w: view<K x bf16>) -> (%y: view<N x f32>) grid(cdiv(N, 1024)) {
  %at = program_id(0) * 1024
  %sum = for %k = 0 to K iter(%acc = 0.0 : tile<1024 x f32>) {
    yield fma(load %x[%at - K + 1 + %k] : tile<1024 x f32>, load %w[%k] : f32, %acc)
  }
  store %sum, %y[%at]
}
