// y[i] = x[rows[i]] weights[e], for each i from offsets[e - 1] to offsets[e]
//
// Without `rows`, row i of y is from row i of x. Rows past the last offset are zeros.

// Cuts each group into blocks of BM rows, and gives each block's group, first row and
// end. The rows past the last offset are group E.
tile.op private @grouped_blocks<I in [i32, i64]>(%offsets: view<E x I>, %rows: i64 as R,
    %height: i64 as BM) -> (%blocks: view<B x 3 x i64>) grid(E + 1) {
  %e     = program_id 0
  %start = load %offsets[%e - 1] : i64
  %end   = select(%e < E, load %offsets[%e] : i64, R)
  check (%start >= 0) & (%start <= %end) & (%end <= R),
      "'offsets' must not decrease, and must lie from 0 to the number of rows"
  %sizes  = load %offsets[0] : tile<E x i64> - load %offsets[-1] : tile<E x i64>
  %before = reduce add(select(iota(E) < %e, cdiv(%sizes, BM), 0))
  for %first = max(%start, 0) to min(%end, R) step BM {
    %at = %before + (%first - %start) / BM
    store %e, %blocks[%at, 0]
    store %first, %blocks[%at, 1]
    store %end, %blocks[%at, 2]
  }
}

tile.op private @grouped_tiles<T in [f32, f16, bf16], Y in [f32, f16, bf16],
    J in [i32, i64], BM in [128, 64, 16]>(%x: view<M x K x T>, %weights: view<E x K x N x T>,
    %blocks: view<B x 3 x i64>, %rows: optional view<P x J>, %height: i64 as BM)
    -> (%y: view<R x N x Y>)
    tune(BN in [32, 64, 128, 256] = 2 * N - 1, BK in [32, 64, 128] = 64) grid(B, cdiv(N, BN)) {
  %e     = load %blocks[program_id(0), 0] : i64
  %first = load %blocks[program_id(0), 1] : i64
  %end   = load %blocks[program_id(0), 2] : i64
  if %first < %end {
    %n      = program_id(1) * BN
    %picked = load %rows[%first] : tile<BM x 1 x i64>
    %i      = (%first + iota(BM))[:, None]
    check ~present(%rows) | (%i >= %end) | ((%picked >= 0) & (%picked < M)),
        "'rows' must hold row numbers of 'x'"
    %sum = for %k = 0 to select(%e < E, K, 0) step BK iter(%acc = 0.0 : tile<BM x BN x f32>) {
      %a = select(present(%rows), gather %x[%picked, %k:] : tile<BM x BK x T>,
                  load %x[%first, %k] : tile<BM x BK x T>)
      yield dot(%a, load %weights[%e, %k, %n] : tile<BK x BN x T>, %acc)
    }
    scatter %sum, %y[%i, %n:] where %i < %end
  }
}

tile.op @grouped_mm<T in [f32, f16, bf16], Y in [f32, f16, bf16], I in [i32, i64],
    J in [i32, i64]>(%x: view<M x K x T>, %weights: view<E x K x N x T>,
    %offsets: view<E x I>, %rows: optional view<P x J>) -> (%y: view<R x N x Y>) {
  check R == select(present(%rows), P, M), "'y' must have {} rows, but has {}",
      select(present(%rows), P, M), R
  %height = select(R > 48 * E, 128, select(R > 8 * E, 64, 16))
  %blocks = scratch zeroed : view<R / 16 + E + 1 x 3 x i64>
  %used   = slice %blocks along 0 from 0 size R / %height + E + 1
  launch @grouped_blocks(%offsets, R, %height) -> (%used)
  launch @grouped_tiles(%x, %weights, %used, %rows, %height) -> (%y)
}

// dweights[e] = x[rows of group e]^T dy[group e]
tile.op @grouped_mm_weight_gradient<T in [f32, f16, bf16], I in [i32, i64], J in [i32, i64]>(
    %x: view<M x K x T>, %dy: view<R x N x T>, %offsets: view<E x I>,
    %rows: optional view<R x J>) -> (%dweights: view<E x K x N x T>)
    tune(BK in [32, 64, 128] = 2 * K - 1, BN in [32, 64, 128, 256] = 2 * N - 1,
         BR in [16, 32, 64] = 64) grid(cdiv(K, BK), cdiv(N, BN), E) {
  %k   = program_id(0) * BK
  %n   = program_id(1) * BN
  %e   = program_id 2
  %end = min(load %offsets[%e] : i64, R)
  %sum = for %first = max(load %offsets[%e - 1] : i64, 0) to %end step BR
      iter(%acc = 0.0 : tile<BK x BN x f32>) {
    %i      = (%first + iota(BR))[:, None]
    %picked = select(present(%rows), gather %rows[%i] : tile<BR x 1 x i64>, %i)
    %a = gather %x[%picked, %k:] where %i < %end : tile<BR x BK x T>
    %b = gather %dy[%i, %n:] where %i < %end : tile<BR x BN x T>
    yield dot(permute %a [1, 0], %b, %acc)
  }
  store %sum, %dweights[%e, %k, %n]
}

// The next three sum the rows that were picked from the same row of x, in their own
// order. Lists count from 1, so that 0 ends one. First each row of x gets a list of its
// picks, in whatever order the atomics run.
tile.op private @link_picks<J in [i32, i64]>(%rows: view<R x J>, %heads: inout view<M x i64>)
    -> (%links: view<R x i64>) grid(cdiv(R, 256)) {
  %i = program_id(0) * 256 + iota(256)
  scatter atomic exchange %i + 1, %heads[gather %rows[%i] pad -1], %links[%i]
}

// Each pick walks its list to find the next in order, and whether it is the first.
tile.op private @order_picks<J in [i32, i64]>(%rows: view<R x J>, %heads: view<M x i64>,
    %links: view<R x i64>, %firsts: inout view<M x i64>) -> (%nexts: view<R x i64>)
    grid(cdiv(R, 32)) {
  %own = program_id(0) * 32 + iota(32) + 1
  %row = gather %rows[%own - 1] pad -1
  %_, %next, %least = while iter(%at = gather %heads[%row],
      %after = R + 1 : tile<32 x i64>, %low = %own) reduce or(%at > 0) {
    yield gather %links[%at - 1], select(%at > %own, min(%after, %at), %after),
        select(%at > 0, min(%low, %at), %low)
  }
  scatter select(%next > R, 0, %next), %nexts[%own - 1]
  scatter %own, %firsts[%row] where %least == %own
}

tile.op private @sum_picks<T in [f32, f16, bf16]>(%picked: view<R x K x f32>,
    %firsts: view<M x i64>, %nexts: view<R x i64>) -> (%x: view<M x K x T>)
    tune(BK in [128, 512, 2048] = 2 * K - 1) grid(M, cdiv(K, BK)) {
  %k = program_id(1) * BK
  %_, %sum = while iter(%at = load %firsts[program_id(0)] : i64,
      %acc = 0.0 : tile<BK x f32>) %at > 0 {
    yield load %nexts[%at - 1] : i64, %acc + load %picked[%at - 1, %k] : tile<BK x f32>
  }
  store %sum, %x[program_id(0), %k]
}

// dx[r] = the sum of dy[i] weights[e]^T over the i with rows[i] = r
tile.op @grouped_mm_picked_gradient<T in [f32, f16, bf16], I in [i32, i64], J in [i32, i64]>(
    %dy: view<R x N x T>, %weights: view<E x K x N x T>, %offsets: view<E x I>,
    %rows: view<R x J>) -> (%dx: view<M x K x T>) {
  %picked = scratch : view<R x K x f32>
  %heads  = scratch zeroed : view<M x i64>
  %firsts = scratch zeroed : view<M x i64>
  %links  = scratch : view<R x i64>
  %nexts  = scratch : view<R x i64>
  launch @grouped_mm(%dy, permute %weights [0, 2, 1], %offsets) -> (%picked)
  launch @link_picks(%rows, %heads) -> (%links)
  launch @order_picks(%rows, %heads, %links, %firsts) -> (%nexts)
  launch @sum_picks(%picked, %firsts, %nexts) -> (%dx)
}
