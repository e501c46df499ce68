// y = gelu(a) * b, with the tanh form of gelu

tile.import "internal/gated.mlir"

tile.op @geglu<T in [f32, f16, bf16]>(%a: view<...N x T>, %b: view<...N x T>)
    -> (%y: view<...N x T>)
    tune(BLOCK in [512, 1024, 2048, 4096, 8192] = 1024) grid(cdiv(N, BLOCK)) {
  call @gate_block<BLOCK, 0>(%a, %b, %y)
}

tile.op @geglu_backward<T in [f32, f16, bf16]>(
    %a: view<...N x T>, %b: view<...N x T>, %dy: view<...N x T>)
    -> (%da: view<...N x T>, %db: view<...N x T>) {
  launch gradient @geglu(%a, %b, %dy) -> (%da, %db)
}
