// What release 0.1 offered through `tile.import "geglu_mlp.mlir"`.
// The library no longer uses what is defined here.

tile.import "geglu.mlir"
tile.import "geglu_mlp.mlir"
tile.import "released/matmul.mlir"

// They share each tile of x.
tile.func @both_products<BK>(%zero: tile<BM x BN x S>,
    %x: view<M x K x U>, %x_rest: view<2 x M x K x U>,
    %wg: view<N x K x U>, %wg_rest: view<2 x N x K x U>,
    %wu: view<N x K x U>, %wu_rest: view<2 x N x K x U>, %m: i64, %n: i64)
    -> (tile<BM x BN x S>, tile<BM x BN x S>) {
  %g, %u = for %k = 0 to K step BK iter(%gs = %zero, %us = %zero) {
    %x0, %x1, %x2 = @load_parts<BM, BK>(%x, %x_rest, %m, %k)
    yield @add_product(%gs, %x0, %x1, %x2, %wg, %wg_rest, %n, %k),
        @add_product(%us, %x0, %x1, %x2, %wu, %wu_rest, %n, %k)
  }
  yield %g, %u
}

// The activation is the epilogue of the first two products.
tile.op private @gated_tiles<U in [bf16, f16], T in [f32, f16, bf16], SPLIT in [0, 1]>(
    %x: view<M x K x U>, %x_rest: optional view<2 x M x K x U>,
    %wg: view<N x K x U>, %wg_rest: optional view<2 x N x K x U>,
    %wu: view<N x K x U>, %wu_rest: optional view<2 x N x K x U>, %split: i1 as SPLIT)
    -> (%hidden: view<M x N x T>, %gate: optional view<M x N x T>,
        %up: optional view<M x N x T>)
    tune(BM in [64, 128] = 2 * M - 1,
         BN in [32, 64, 128] = min(128 - 64 * SPLIT, cdiv(M, BM) * N / 128),
         BK in [32, 64] = 64 - 32 * SPLIT)
    grid(cdiv(M, BM), cdiv(N, BN)) {
  %m    = program_id(0) * BM
  %n    = program_id(1) * BN
  %zero = 0.0 : tile<BM x BN x f32>
  // As in @product, a thin f32 product sums in f64.
  %g, %u = if (SPLIT == 1) & (BM * BN <= 4096) {
    %g64, %u64 = @both_products<BK>(cast(%zero to f64), %x, %x_rest, %wg, %wg_rest,
        %wu, %wu_rest, %m, %n)
    yield cast(%g64 to f32), cast(%u64 to f32)
  } else {
    yield @both_products<BK>(%zero, %x, %x_rest, %wg, %wg_rest, %wu, %wu_rest, %m, %n)
  }
  store %g, %gate[%m, %n]
  store %u, %up[%m, %n]
  store @gelu(%g) * %u, %hidden[%m, %n]
}

// c = a^T b
tile.op private @weight_gradient<T in [f32, f16, bf16]>(%a: view<M x P x T>,
    %b: view<M x Q x T>) -> (%c: optional view<P x Q x T>) {
  if present(%c) {
    launch @linear(permute %a [1, 0], permute %b [1, 0]) -> (%c)
  }
}
