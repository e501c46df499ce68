// CASE: x=f32[1,2]:(1,-1) w=f32[2]:(0) d_y=f32[1,2]:(3,2) d_x==(0,0) d_w==(3,-2) --ulps=4
// CASE: T={f32|bf16} $D={40|1000|20000} x=T[9,$D]:-1.0..1.0 w=T[$D]:-1.0..1.0 d_y=T[9,$D]:-1.0..1.0
//   --relative=1e-2
// CASE: x=f32[1100,8]:-1.0..1.0 w=f32[8]:-1.0..1.0 d_y=f32[1100,8]:-1.0..1.0 --relative=1e-4
// CASE: x=f32[2,70000]:-1.0..1.0 w=f32[70000]:-1.0..1.0 d_y=f32[2,70000]:-1.0..1.0 --relative=1e-4
tile.op @layer_norm<T in [f32, bf16]>(%x: view<B x D x T>, %w: view<D x T>) -> (%y: view<B x D x T>)
    tune(ROWS in [1, 2]) grid(cdiv(B, ROWS)) {
  %v = load %x[program_id(0) * ROWS, 0] : tile<ROWS x D x f32>
  %c = %v - reduce add(%v along 1) / D
  store %c * rsqrt(reduce add(%c * %c along 1) / D) * load %w[0] : tile<D x f32>,
      %y[program_id(0) * ROWS, 0]
}
