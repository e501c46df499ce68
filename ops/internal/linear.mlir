// What the library's linear layers share. Nothing here is for other op files.

tile.import "matmul.mlir"

// acc plus the tile of a b at (m, n).
tile.func @linear_tile<BK>(%acc: tile<BM x BN x f32>, %a: view<M x K x T>,
    %b: view<K x N x T>, %m: i64, %n: i64) -> tile<BM x BN x f32> {
  %total = for %k = 0 to K step BK iter(%sum = %acc) {
    yield dot(load %a[%m, %k] : tile<BM x BK x T>, load %b[%k, %n] : tile<BK x BN x T>, %sum)
  }
  yield %total
}

// A 16-bit sum would be rounded at each step, so 8 more bits of it are kept apart. Those of
// a bf16 are the next of its f32. Below 2^-17, what an f16 leaves over shrinks no more.
tile.func @f16_unit(%high: f32) -> f32 {
  yield min(max(abs(%high), 7.62939453125e-06), 3e38) * (1.0 / 32512.0)
}

tile.func @with_units(%high: f32, %units: i32, %is_f16: i1) -> f32 {
  yield select(%is_f16, fma(cast(%units to f32), @f16_unit(%high), %high),
               bitcast(bitcast(%high to i32) + %units * 256 to f32))
}

tile.func @units_over(%high: f32, %exact: f32, %is_f16: i1) -> i32 {
  yield select(%is_f16, cast(cast(round(fast_div(%exact - %high, @f16_unit(%high))) to i8) to i32),
               min((bitcast(%exact to i32) - bitcast(%high to i32) + 128) >> 8, 127))
}

// c = factor a b, or c += that if it `adds`. `low` has those 8 bits.
tile.op private @linear_add_tiles<T in [f32, f16, bf16]>(%a: view<M x K x T>,
    %b: view<K x N x T>, %adds: i1, %factor: optional view<1 x f32>,
    %low: inout optional view<M x N x i8>, %c: inout view<M x N x T>)
    tune(BM in [64, 128] = 2 * M - 1, BN in [64, 128, 256] = 2 * N - 1,
         BK in [16, 32, 64] = 64)
    grid(cdiv(M, BM), cdiv(N, BN)) {
  %m = program_id(0) * BM
  %n = program_id(1) * BN
  %zero    = 0.0 : tile<BM x BN x f32>
  %product = @linear_tile<BK>(%zero, %a, %b, %m, %n) * load %factor[0] pad 1.0 : f32
  %high    = load %c[%m, %n] where %adds : tile<BM x BN x f32>
  %units   = load %low[%m, %n] where %adds : tile<BM x BN x i32>
  %is_f16  = cast(cast(1e-10 to T) to f32) == 0.0
  %total   = %product + select(present(%low), @with_units(%high, %units, %is_f16), %high)
  %round   = cast(%total to T)
  store @units_over(cast(%round to f32), %total, %is_f16), %low[%m, %n]
  store %round, %c[%m, %n]
}

tile.op private @linear_add<T in [f32, f16, bf16]>(%a: view<M x K x T>, %b: view<K x N x T>,
    %adds: i1, %factor: optional view<1 x f32>, %low: inout optional view<M x N x i8>)
    -> (%c: optional view<M x N x T>) {
  if present(%c) {
    if %adds | present(%factor) | present(%low) {
      launch @linear_add_tiles(%a, %b, %adds, %factor, %low, %c) -> ()
    } else {
      launch @matmul_tiles(%a, %b) -> (%c)
    }
  }
}

// y = factor times the sum of each column, plus `sums` if it `adds`. `sums` gets the same in f32.
tile.op private @linear_column_sums<T in [f32, f16, bf16]>(%x: view<R x Q x T>, %adds: i1,
    %factor: optional view<1 x f32>, %sums: inout view<Q x f32>) -> (%y: view<Q x T>)
    grid(cdiv(Q, 64)) {
  %column = program_id(0) * 64
  %parts = for %row = 0 to R step 64 iter(%sum = 0.0 : tile<64 x 64 x f32>) {
    yield %sum + load %x[%row, %column] : tile<64 x 64 x f32>
  }
  %total = reduce add(%parts along 0)[0] * load %factor[0] pad 1.0 : f32
      + load %sums[%column] where %adds : tile<64 x f32>
  store %total, %y[%column]
  store %total, %sums[%column]
}

// The gradients of y = x w^T + b that are given, for Q of its outputs from `from` on,
// and `each` at a time. Earlier outputs have begun dx, and dw and db are begun if it
// `adds`. dx may be x itself if all of Q are taken at once. Each is multiplied by its own
// of the `factors`.
tile.op private @linear_backward<T in [f32, f16, bf16]>(%dy: view<R x Q x T>,
    %x: view<R x H x T>, %w: view<V x H x T>, %from: i64, %each: i64, %adds: i1,
    %factors: optional view<3 x f32>, %dx_low: inout optional view<R x H x i8>,
    %dw_low: inout optional view<V x H x i8>, %db_sums: inout view<V x f32>)
    -> (%dx: optional view<R x H x T> reuses %x, %dw: optional view<V x H x T>,
        %db: optional view<V x T>) {
  for %at = 0 to max(Q, 1) step %each {
    %start = %from + %at
    %count = min(%each, Q - %at)
    %dys   = slice %dy along 1 from %at size %count
    launch @linear_add(permute %dys [1, 0], %x, %adds, slice %factors along 0 from 1 size 1,
        slice %dw_low along 0 from %start size %count)
        -> (slice %dw along 0 from %start size %count)
    launch @linear_add(%dys, slice %w along 0 from %start size %count, %start > 0,
        slice %factors along 0 from 0 size 1, %dx_low) -> (%dx)
  }
  if present(%db) {
    launch @linear_column_sums(%dy, %adds, slice %factors along 0 from 2 size 1,
        slice %db_sums along 0 from %from size Q) -> (slice %db along 0 from %from size Q)
  }
}
