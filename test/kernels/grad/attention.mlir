// CASE: q=f16[1,1]:(0) k=f16[1,1]:(2) d_o=f16[1,1]:(3) d_q==(3) d_k==(3)
// CASE: $N={50|200|700} q=f16[70,16]:-1.0..1.0 k=f16[$N,16]:-1.0..1.0
//   d_o=f16[70,16]:-1.0..1.0 --relative=5e-3
tile.op @attention(%q: view<M x D x f16>, %k: view<N x D x f16>)
    -> (%o: view<M x D x f16>) grid(cdiv(M, 64)) {
  %m = program_id(0) * 64
  %s = dot(load %q[%m, 0] : tile<64 x D x f16>, load %k[0, 0] along [1, 0] : tile<D x N x f16>)
  %t = select((%m + iota(64))[:, None] >= iota(N), %s, -inf)
  %e = exp(%t - stop_gradient(reduce max(%t along 1)))
  store dot(cast(%e / reduce add(%e along 1) to f16), load %k[0, 0] : tile<N x D x f16>,
            load %q[%m, 0] : tile<64 x D x f32>), %o[%m, 0]
}
