// The gradients of k and v get a kernel whose programs take some keys and all queries.
// CASE: q=f16[1,1]:(0) k=f16[2,1]:(1) v=f16[2,1]:(2,4) d_o=f16[1,1]:(2) d_v==(1,1)
// CASE: $M={70|260} $N={50|300} q=f16[$M,16]:-1.0..1.0 k=f16[$N,16]:-1.0..1.0
//   v=f16[$N,16]:-1.0..1.0 d_o=f16[$M,16]:-1.0..1.0 --relative=5e-3
tile.op @exchange(%q: view<M x D x f16>, %k: view<N x D x f16>, %v: view<N x D x f16>)
    -> (%o: view<M x D x f16>) tune(BM in [64, 128]) grid(cdiv(M, BM)) {
  %m = program_id(0) * BM
  %s = dot(load %q[%m, 0] : tile<BM x D x f16>, load %k[0, 0] along [1, 0] : tile<D x N x f16>)
  %t = select((%m + iota(BM))[:, None] + 1 >= iota(N), %s / 4.0, -inf)
  %e = exp(%t - reduce max(%t along 1))
  store dot(cast(%e / reduce add(%e along 1) to f16), load %v[0, 0] : tile<N x D x f16>), %o[%m, 0]
}
