// z = x + y

tile.op @add<T in [f32, f16, bf16]>(%x: view<N x T>, %y: view<N x T>)
    -> (%z: view<N x T>)
    tune(BLOCK in [1024, 512, 2048, 4096]) grid(cdiv(N, BLOCK)) {
  %at = program_id(0) * BLOCK
  %a  = load %x[%at] : tile<BLOCK x f32>
  %b  = load %y[%at] : tile<BLOCK x f32>
  store %a + %b, %z[%at]
}
