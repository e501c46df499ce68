// The kernels that any derived gradient may launch.

tile.op private @zero_gradient<T in [f32, f16, bf16, f64]>() -> (%y: optional view<...N x T>)
    grid(cdiv(N, 4096)) {
  store broadcast 0 : tile<4096 x T>, %y[program_id(0) * 4096]
}

tile.op private @add_gradient<A in [f32, f16, bf16, f64], T in [f32, f16, bf16, f64],
    KEEPS in [0, 1]>(%terms: optional view<...M x A>, %keeps: i64 as KEEPS,
    %y: optional inout view<...N x T>) grid(cdiv(N, 2048)) {
  %at = program_id(0) * 2048
  %v  = load %terms[%at] : tile<2048 x A>
  if KEEPS == 1 {
    store load %y[%at] : tile<2048 x A> + %v, %y[%at]
  } else {
    store %v, %y[%at]
  }
}

tile.op private @add_parts<A in [f32, f64], T in [f32, f16, bf16, f64], KEEPS in [0, 1]>(
    %parts: view<P x ...M x A>, %keeps: i64 as KEEPS, %y: optional inout view<...N x T>)
    tune(BLOCK in [16, 64, 256, 1024] = 4096 / P) grid(cdiv(N, BLOCK)) {
  %at  = program_id(0) * BLOCK
  %sum = reshape reduce add(load %parts[0, %at] : tile<P x BLOCK x A> along 0) : tile<BLOCK x A>
  if KEEPS == 1 {
    store load %y[%at] : tile<BLOCK x A> + %sum, %y[%at]
  } else {
    store %sum, %y[%at]
  }
}
