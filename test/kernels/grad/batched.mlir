// The weights serve every batch, so their gradient is summed by parts.
// CASE: x=f16[1,1,1]:(0) w=f16[1,1]:(2) d_y=f16[1,1,1]:(3) d_x==(6) d_w==(0)
// CASE: x=f16[3,70,40]:-0.3..0.3 w=f16[24,40]:-0.3..0.3 d_y=f16[3,70,24]:-1.0..1.0 --relative=3e-3
tile.op @batched(%x: view<B x M x K x f16>, %w: view<N x K x f16>) -> (%y: view<B x M x N x f16>)
    grid(cdiv(M, 64), B) {
  %m   = program_id(0) * 64
  %sum = for %k = 0 to K step 32 iter(%acc = 0.0 : tile<64 x N x f32>) {
    yield dot(load %x[program_id(1), %m, %k] : tile<64 x 32 x f16>,
              load %w[0, %k] along [1, 0] : tile<32 x N x f16>, %acc)
  }
  store tanh(%sum), %y[program_id(1), %m, 0]
}
