// o = softmax(q k^T / sqrt(D)) v, where a query sees only the keys up to its own
//
// The scores of a whole row never exist at once. Each tile of keys updates a
// running maximum, a running sum and a running output.

!column = tile<BM x 1 x f32>
!output = tile<BM x D x f32>

// `top` is in powers of two. Only tiles on the diagonal need be MASKED.
tile.func @attend<BN, MASKED>(%qs: tile<BM x D x T>, %k: view<B x H x N x D x T>,
    %v: view<B x H x N x D x T>, %m: i64, %n: i64,
    %top: !column, %sum: !column, %acc: !output) -> (!column, !column, !output) {
  %ks = load %k[program_id(2), program_id(1), %n, 0] along [3, 2] : tile<D x BN x T>
  %vs = load %v[program_id(2), program_id(1), %n, 0] : tile<BN x D x T>
  %hidden = (MASKED == 1) & (iota(BN) > iota(BM)[:, None] + (%m - %n))
  %scores = select(%hidden, -inf, dot(%qs, %ks))
  %scale  = 1.4426950408889634 * rsqrt(cast(D to f32))
  %new    = max(%top, reduce max(%scores along 1) * %scale)
  %p      = fast_exp2(fma(%scores, %scale, -%new))
  %ps     = reduce add(%p along 1)
  %decay  = fast_exp2(%top - %new)
  yield %new, fma(%sum, %decay, %ps), dot(cast(%p to T), %vs, %acc * %decay)
}

tile.op @attention<T in [bf16, f16]>(%q: view<B x H x N x D x T>,
    %k: view<B x H x N x D x T>, %v: view<B x H x N x D x T>)
    -> (%o: view<B x H x N x D x T>)
    tune(BM in [128, 64], BN in [32, 64, 128] = 16384 / D) grid(cdiv(N, BM), H, B) {
  %m    = program_id(0) * BM
  %past = %m / BN * BN
  %qs   = load %q[program_id(2), program_id(1), %m, 0] : tile<BM x D x T>
  %top0, %sum0, %acc0 = for %n = 0 to %past step BN
      iter(%top = -inf : !column, %sum = 0.0 : !column, %acc = 0.0 : !output) {
    yield @attend<BN, 0>(%qs, %k, %v, %m, %n, %top, %sum, %acc)
  }
  %max, %total, %out = for %n = %past to %m + BM step BN
      iter(%top = %top0, %sum = %sum0, %acc = %acc0) {
    yield @attend<BN, 1>(%qs, %k, %v, %m, %n, %top, %sum, %acc)
  }
  store %out * (1.0 / %total), %o[program_id(2), program_id(1), %m, 0]
}
