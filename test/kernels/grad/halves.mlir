// The last element of an odd row is not read.
// CASE: x=f32[1,3]:(2,5,7) d_y=f32[1,1]:(3) d_x==(15,6,0)
// CASE: x=f32[3,128] d_y=f32[3,64]
tile.op @halves(%x: view<R x C x f32>) -> (%y: view<R x C / 2 x f32>) grid(R) {
  %r = program_id 0
  store load %x[%r, 0] : tile<C / 2 x f32> * load %x[%r, C / 2] : tile<C / 2 x f32>, %y[%r, 0]
}
