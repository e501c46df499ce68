// A scan of pairs within each chunk, and a state that a loop carries through a tanh.
// CASE: a=f32[1,2]:(0.5) x=f32[1,2]:(2,4) d_y=f32[1,2]:(0,1) d_a==(0,2) d_x==(0.5,1)
// CASE: $N={5|300} a=f32[3,$N]:-0.9..0.9 x=f32[3,$N]:-1.0..1.0 d_y=f32[3,$N]:-1.0..1.0 --relative=1e-4
tile.op @recurrence(%a: view<B x N x f32>, %x: view<B x N x f32>) -> (%y: view<B x N x f32>) grid(B) {
  %row = program_id 0
  %_ = for %at = 0 to N step 32 iter(%h = 0.0) {
    %as, %xs = scan load %a[%row, %at] : tile<32 x f32>, load %x[%row, %at] : tile<32 x f32>
        along 0 init(1.0, 0.0) (%a1, %x1, %a2, %x2) {
      yield %a1 * %a2, fma(%x1, %a2, %x2)
    }
    %hs = fma(%as, %h, %xs)
    store %hs, %y[%row, %at]
    yield tanh(%hs[31])
  }
}
