// y = gelu(a) * b, with the tanh form of gelu

tile.import "internal/gated.mlir"

tile.op @geglu<T in [f32, f16, bf16]>(%a: view<...N x T>, %b: view<...N x T>)
    -> (%y: view<...N x T>)
    tune(BLOCK in [512, 1024, 2048, 4096, 8192] = 1024) grid(cdiv(N, BLOCK)) {
  call @gate_block<BLOCK, 0>(%a, %b, %y)
}

tile.op @geglu_backward<T in [f32, f16, bf16]>(
    %a: view<...N x T>, %b: view<...N x T>, %dy: view<...N x T>)
    -> (%da: view<...N x T>, %db: view<...N x T>)
    tune(BLOCK in [512, 1024, 2048, 4096] = 1024) grid(cdiv(N, BLOCK)) {
  %at = program_id(0) * BLOCK
  %va = load %a[%at] : tile<BLOCK x f32>
  %vb = load %b[%at] : tile<BLOCK x f32>
  %g  = load %dy[%at] : tile<BLOCK x f32>
  store %g * %vb * @gelu_slope(%va), %da[%at]
  store %g * @gelu(%va), %db[%at]
}
