// What release 0.1 offered through `tile.import "matmul.mlir"`.
// The library no longer uses what is defined here.

tile.import "matmul.mlir"

// Three bf16 values that sum to x, as for an f32 `dot`. The first is cut, so that
// the second has its sign too, and is zero only if x is. An infinity or NaN goes
// last, behind a one of its sign, so that it never meets a part that is zero.
tile.func @bf16_parts(%x: f32) -> (bf16, bf16, bf16) {
  %finite = abs(%x) < inf
  %least  = select(%x == 0.0, 0.0, 9.183549615799121e-41)
  %size   = select(%finite, max(abs(%x), %least), 1.0)
  %bits   = bitcast(select(%x < 0.0, -%size, %size) to i32)
  %high   = bitcast(%bits & -65536 to f32)
  %rest   = %x - %high
  %middle = cast(select(%finite, %rest, 0.0) to bf16)
  yield cast(%high to bf16), %middle, cast(%rest - cast(%middle to f32) to bf16)
}

// Stores a tile whole or, if `rest` is given, in parts.
tile.func @store_operand(%v: tile<ROWS x COLUMNS x X>, %high: view<R x W x U>,
    %rest: view<2 x R x W x U>, %row: i64, %column: i64) {
  if present(%rest) {
    %v0, %v1, %v2 = @bf16_parts(cast(%v to f32))
    store %v0, %high[%row, %column]
    store %v1, %rest[0, %row, %column]
    store %v2, %rest[1, %row, %column]
  } else {
    store %v, %high[%row, %column]
  }
}

// Copies x to rows that the caller has rounded up to whole vectors.
tile.op private @pack<T in [f32, f16, bf16], U in [bf16, f16, f32]>(
    %x: view<R x C x T>)
    -> (%high: view<R x W x U>, %rest: optional view<2 x R x W x U>)
    tune(ROWS in [16, 32, 64] = 32) grid(cdiv(W, 64) * cdiv(R, ROWS)) {
  %row    = program_id(0) / cdiv(W, 64) * ROWS
  %column = program_id(0) % cdiv(W, 64) * 64
  %v = load %x[%row, %column] : tile<ROWS x 64 x T>
  call @store_operand(%v, %high, %rest, %row, %column)
}

// The high, middle and low parts of a tile; the last two are zero with no `rest`.
tile.func @load_parts<ROWS, BK>(%high: view<R x K x U>, %rest: view<2 x R x K x U>,
    %row: i64, %k: i64)
    -> (tile<ROWS x BK x U>, tile<ROWS x BK x U>, tile<ROWS x BK x U>) {
  yield load %high[%row, %k] : tile<ROWS x BK x U>,
      load %rest[0, %row, %k] : tile<ROWS x BK x U>,
      load %rest[1, %row, %k] : tile<ROWS x BK x U>
}

// a b^T from the parts of each. Tensor cores round their sums toward zero, so the
// largest product comes last. The first have the whole's sign, so an overflow
// has it too.
tile.func @product_of_parts(%a0: tile<BM x BK x bf16>, %a1: tile<BM x BK x bf16>,
    %a2: tile<BM x BK x bf16>, %b0: tile<BK x BN x bf16>, %b1: tile<BK x BN x bf16>,
    %b2: tile<BK x BN x bf16>) -> tile<BM x BN x f32> {
  %middle = dot(%a1, %b1, dot(%a0, %b1, dot(%a1, %b0)))
  yield dot(%a0, %b0, dot(%a0, %b2, dot(%a2, %b0, %middle)))
}

// acc + a b^T, where b is rows n on and columns k on of a view.
tile.func @add_product(%acc: tile<BM x BN x S>, %a0: tile<BM x BK x U>,
    %a1: tile<BM x BK x U>, %a2: tile<BM x BK x U>, %b: view<N x K x U>,
    %b_rest: view<2 x N x K x U>, %n: i64, %k: i64) -> tile<BM x BN x S> {
  %rows:3 = @load_parts<BN, BK>(%b, %b_rest, %n, %k)
  %b0 = permute %rows#0 [1, 0]
  %b1 = permute %rows#1 [1, 0]
  %b2 = permute %rows#2 [1, 0]
  %sum = if present(%b_rest) {
    %ab = @product_of_parts(cast(%a0 to bf16), cast(%a1 to bf16), cast(%a2 to bf16),
        cast(%b0 to bf16), cast(%b1 to bf16), cast(%b2 to bf16))
    yield %acc + cast(%ab to S)
  } else {
    yield dot tf32(%a0, %b0, %acc)
  }
  yield %sum
}

tile.func @add_products<BK>(%acc: tile<BM x BN x S>,
    %a: view<M x K x U>, %a_rest: view<2 x M x K x U>,
    %b: view<N x K x U>, %b_rest: view<2 x N x K x U>,
    %m: i64, %n: i64, %first: i64, %end: i64) -> tile<BM x BN x S> {
  %total = for %k = %first to %end step BK iter(%sum = %acc) {
    %a0, %a1, %a2 = @load_parts<BM, BK>(%a, %a_rest, %m, %k)
    yield @add_product(%sum, %a0, %a1, %a2, %b, %b_rest, %n, %k)
  }
  yield %total
}

// acc plus the tile of a b^T at (m, n), over the columns from `first` to `end`.
// Other libraries sum a thin f32 product as a tree, which a running f32 sum is
// less accurate than; so a tile that has the registers sums in f64.
tile.func @product<BK>(%acc: tile<BM x BN x S>,
    %a: view<M x K x U>, %a_rest: view<2 x M x K x U>,
    %b: view<N x K x U>, %b_rest: view<2 x N x K x U>,
    %m: i64, %n: i64, %first: i64, %end: i64) -> tile<BM x BN x S> {
  %total = if present(%b_rest) & (BM * BN <= 8192) {
    yield cast(@add_products<BK>(cast(%acc to f64), %a, %a_rest, %b, %b_rest, %m, %n,
        %first, %end) to S)
  } else {
    yield @add_products<BK>(%acc, %a, %a_rest, %b, %b_rest, %m, %n, %first, %end)
  }
  yield %total
}

// The columns that each of S programs takes out of K: whole tiles of any depth.
tile.func @span<K, S>() -> i64 {
  yield cdiv(K, 128 * S) * 128
}

// c = a b^T, plus `sums` if it `adds`; `sums` then gets the same in f32.
// With S above 1, `shares` gets the S terms of a b^T instead.
tile.op private @product_tiles<U in [bf16, f16, f32], O in [f32, f16, bf16],
    SPLIT in [0, 1]>(
    %a: view<M x K x U>, %a_rest: optional view<2 x M x K x U>,
    %b: view<N x K x U>, %b_rest: optional view<2 x N x K x U>,
    %split: i1 as SPLIT, %count: i64 as S,
    %sums: inout optional view<M x N x f32>, %adds: i1)
    -> (%c: optional view<M x N x O>, %shares: optional view<S x M x N x f32>)
    tune(BM in [64, 128, 256] = min(min(2 * M - 1, 128), M * N * S / 8192),
         BN in [32, 64, 128, 256]
           = min(min(2 * N - 1, 256 - 128 * SPLIT),
                 max(cdiv(M, BM) * N * S / 128, 64 - 32 * SPLIT)),
         BK in [32, 64, 128] = 64)
    grid(cdiv(M, BM), cdiv(N, BN), S) {
  %m     = program_id(0) * BM
  %n     = program_id(1) * BN
  %first = program_id(2) * @span<K, S>()
  %start = load %sums[%m, %n] where %adds : tile<BM x BN x f32>
  %total = @product<BK>(%start, %a, %a_rest, %b, %b_rest, %m, %n, %first,
      min(%first + @span<K, S>(), K))
  store %total, %shares[program_id(2), %m, %n]
  store %total, %c[%m, %n]
  store %total, %sums[%m, %n]
}

tile.op private @add_shares<O in [f32, f16, bf16]>(%shares: view<S x M x N x f32>)
    -> (%c: view<M x N x O>) grid(cdiv(N, 32), cdiv(M, 4)) {
  %m = program_id(1) * 4
  %n = program_id(0) * 32
  %sums = for %s = 0 to S step 8 iter(%sum = 0.0 : tile<8 x 4 x 32 x f64>) {
    yield %sum + load %shares[%s, %m, %n] : tile<8 x 4 x 32 x f64>
  }
  store reshape reduce add(%sums along 0) : tile<4 x 32 x f64>, %c[%m, %n]
}

// A deep product with too few tiles to fill the GPU is shared out along K,
// for up to 8 MiB of scratch, unless it is to be `frugal`.
tile.op private @multiply<U in [bf16, f16, f32], O in [f32, f16, bf16]>(
    %a: view<M x K x U>, %a_rest: optional view<2 x M x K x U>,
    %b: view<N x K x U>, %b_rest: optional view<2 x N x K x U>,
    %sums: inout optional view<M x N x f32>, %adds: i1, %frugal: i1)
    -> (%c: view<M x N x O>) {
  S = min(128 / (cdiv(M, 128) * cdiv(N, 128)), K / 512)
  if ~(%frugal | present(%sums)) & (S >= 4) {
    %shares = scratch : view<S x M x N x f32>
    launch @product_tiles(%a, %a_rest, %b, %b_rest, present(%a_rest), S, adds = false)
        -> (shares = %shares)
    launch @add_shares(%shares) -> (%c)
  } else {
    launch @product_tiles(%a, %a_rest, %b, %b_rest, present(%a_rest), 1, %sums,
        %adds) -> (%c)
  }
}

// The same for operands that are not yet split.
tile.op private @linear<T in [f32, f16, bf16]>(%a: view<M x K x T>, %b: view<N x K x T>,
    %sums: inout optional view<M x N x f32>, %adds: i1 = false, %frugal: i1 = false)
    -> (%c: view<M x N x T>) {
  if bits(%a) == 32 {
    W = cdiv(K, 8) * 8
    %a_high = scratch : view<M x W x bf16>
    %a_rest = scratch : view<2 x M x W x bf16>
    %b_high = scratch : view<N x W x bf16>
    %b_rest = scratch : view<2 x N x W x bf16>
    launch @pack(%a) -> (%a_high, %a_rest)
    launch @pack(%b) -> (%b_high, %b_rest)
    launch @multiply(%a_high, %a_rest, %b_high, %b_rest, %sums, %adds, %frugal) -> (%c)
  } else {
    launch @multiply(%a, none, %b, none, %sums, %adds, %frugal) -> (%c)
  }
}
