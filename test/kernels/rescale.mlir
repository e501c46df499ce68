// Sums of exponentials that share a round with their maximum, with no dot. Variation 2 splits them.

// CASE: x=f32[1,2]:(3) w=f32[2]:(2,6) mean==(4) kept==(3) lse==(3.6931472) --ulps=4
// CASE: $N={700|300000} x=f32[2,$N]:-30.0..30.0 w=f32[$N]:1.0..9.0 --relative=1e-5
// CASE: x=f32[1,700]:{(-inf)|(-inf,-inf,2)|(1,inf)|(1,nan)|(-3e38,-inf)|(3e38,-3e38)}
//   w=f32[700]:{(1,7)|(0)} --relative=1e-5
tile.op @weighted(%x: view<B x N x f32>, %w: view<N x f32>)
    -> (%mean: view<B x f32>, %kept: view<B x f32>, %lse: view<B x f32>) grid(B) {
  %v   = load %x[program_id(0), 0] : tile<N x f32>
  %ws  = load %w[0] : tile<N x f32>
  %top = reduce max(%v)
  %e   = exp(%v - %top)
  %sum = reduce add(%e)
  store %top + log(%sum), %lse[program_id(0)]
  store reduce add(%e / %sum * %ws), %mean[program_id(0)]
  store reduce add(select(%ws > 5.0, %e / %sum * 6.0, 0.0)), %kept[program_id(0)]
}
