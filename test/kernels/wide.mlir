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
