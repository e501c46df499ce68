// Two rows of y read each row of x, and its windows overlap.
// CASE: x=f32[1,3]:(1,2,3) d_y=f32[2,1]:(1,10) d_x==(33,0,11)
// CASE: x=f32[9,{128|129}] d_y=f32[18,64]
// CASE: x=f32[3,300] d_y=f32[6,150]
tile.op @resampling(%x: view<R x C x f32>) -> (%y: view<R * 2 x C / 2 x f32>)
    tune(BR in [2, 8]) grid(cdiv(R * 2, BR)) {
  %r = program_id(0) * BR
  %rows = (%r + iota(BR))[:, None] / 2
  %at = iota(C / 2) * 2
  store gather %x[%rows, %at] * gather %x[%rows, %at + 2], %y[%r, 0]
}
