// CASE: x=f16[1,2]:(0,5) w=f16[1,2]:(2,0) d_y=f16[1,1]:(3) d_x==(6,0) d_w==(0,15)
// CASE: T={f16|f32} x=T[100,72]:-0.3..0.3 $N={40|130} w=T[$N,72]:-0.3..0.3 d_y=T[100,$N]:-1.0..1.0
//   --relative=3e-3
tile.op @linear<T in [f16, f32]>(%x: view<M x K x T>, %w: view<N x K x T>) -> (%y: view<M x N x T>)
    grid(cdiv(M, 64), cdiv(N, 64)) {
  %m   = program_id(0) * 64
  %n   = program_id(1) * 64
  %sum = for %k = 0 to K step 32 iter(%acc = 0.0 : tile<64 x 64 x f32>) {
    yield dot(load %x[%m, %k] : tile<64 x 32 x T>, load %w[%n, %k] along [1, 0] : tile<32 x 64 x T>, %acc)
  }
  store tanh(%sum), %y[%m, %n]
}
