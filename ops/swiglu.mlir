// y = silu(a) * b, where silu(a) = a * sigmoid(a)

tile.import "internal/gated.mlir"

tile.op @swiglu<T in [f32, f16, bf16]>(%a: view<...N x T>, %b: view<...N x T>)
    -> (%y: view<...N x T>)
    tune(BLOCK in [512, 1024, 2048, 4096, 8192] = 1024) grid(cdiv(N, BLOCK)) {
  call @gate_block<BLOCK, 1>(%a, %b, %y)
}
