// y = silu(a) * b, where silu(a) = a * sigmoid(a)

tile.op @swiglu<T in [f32, f16, bf16]>(%a: view<...N x T>, %b: view<...N x T>)
    -> (%y: view<...N x T>)
    tune(BLOCK in [512, 1024, 2048, 4096, 8192] = 1024) grid(cdiv(N, BLOCK)) {
  %at = program_id(0) * BLOCK
  %va = load %a[%at] : tile<BLOCK x f32>
  store %va * sigmoid(%va) * load %b[%at] : tile<BLOCK x f32>, %y[%at]
}
