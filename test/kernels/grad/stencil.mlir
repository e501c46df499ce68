// CASE: x=f32[1,3]:(1,2,3) d_y=f32[1,3]:(1,10,100) d_x==(2,31,20)
// CASE: x=f32[$R,$C] d_y=f32[$R,$C] $R={1|9} $C={5|128|300}
tile.op @stencil(%x: view<R x C x f32>) -> (%y: view<R x C x f32>) tune(BC in [64, 256])
    grid(cdiv(C, BC), R) {
  %c = program_id(0) * BC
  %r = program_id(1)
  store load %x[%r, %c] : tile<BC x f32> * load %x[%r, %c + 1] : tile<BC x f32>
      + load %x[%r - 1, %c - 2] : tile<BC x f32>, %y[%r, %c]
}
