// The divisor is a size. At 0 the quotient is 0, as for one larger than any index.
// CASE: x=f32[1,3] r=2 m=5 d_y=f32[1,5]:(1,2,4,8,16) d_x==(3,12,16)
// CASE: x=f32[1,3] r={0|1000000000000} m=5 d_y=f32[1,5]:(1,2,4,8,16) d_x==(31,0,0)
// CASE: x=f32[3,70] r={1|3|40} m=200 d_y=f32[3,200]
tile.op @repeats(%x: view<B x N x f32>, %r: i64 as R, %m: i64 as M) -> (%y: view<B x M x f32>)
    tune(SPAN in [4, 64]) grid(cdiv(M, SPAN) * B) {
  %row = program_id(0) / cdiv(M, SPAN)
  %at  = program_id(0) % cdiv(M, SPAN) * SPAN
  store gather %x[%row, (%at + iota(SPAN)) / R], %y[%row, %at]
}
