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

// A matrix that an operand's batch does not have counts as zeros.
tile.op private @multiply_batch<T in [f32, f16, bf16]>(%a: view<...A x F x M x K x T>,
    %b: view<...B x G x K x N x T>) -> (%c: view<...C x H x M x N x T>)
    tune(BM in [16, 32, 64, 128, 256] = min(2 * M - 1, 128), BN in [16, 32, 64, 128, 256] = 2 * N - 1)
    grid(cdiv(M, BM), cdiv(N, BN), C * H) {
  %z = program_id(2) / H
  %h = program_id(2) % H
  %m = program_id(0) * BM
  %n = program_id(1) * BN
  store dot(load %a[%z, %h, %m, 0] : tile<BM x K x T>,
            load %b[%z, %h, 0, %n] : tile<K x BN x T>), %c[%z, %h, %m, %n]
}

tile.op private @multiply_rows<T in [f32, f16, bf16]>(%a: view<...M x K x T>,
    %b: view<K x N x T>) -> (%c: view<...M x N x T>)
    tune(BM in [16, 32, 64, 128, 256] = min(2 * M - 1, 128), BN in [16, 32, 64, 128, 256] = 2 * N - 1)
    grid(cdiv(M, BM), cdiv(N, BN)) {
  %m = program_id(0) * BM
  %n = program_id(1) * BN
  store dot(load %a[%m, 0] : tile<BM x K x T>,
            load %b[0, %n] : tile<K x BN x T>), %c[%m, %n]
}

tile.op private @multiply<T in [f32, f16, bf16]>(%a: view<M x ...K x T>,
    %b: view<...K x N x T>) -> (%c: view<M x N x T>)
    tune(BM in [16, 32, 64, 128, 256] = min(2 * M - 1, 128), BN in [16, 32, 64, 128, 256] = 2 * N - 1)
    grid(cdiv(M, BM), cdiv(N, BN)) {
  %m = program_id(0) * BM
  %n = program_id(1) * BN
  store dot(load %a[%m, 0] : tile<BM x K x T>,
            load %b[0, %n] : tile<K x BN x T>), %c[%m, %n]
}

tile.op private @multiply_batch_f64<T in [f64, f32, f16, bf16]>(%a: view<...A x F x M x K x T>,
    %b: view<...B x G x K x N x T>) -> (%c: view<...C x H x M x N x T>)
    grid(cdiv(M, 64), cdiv(N, 64), C * H) {
  %z = program_id(2) / H
  %h = program_id(2) % H
  %m = program_id(0) * 64
  %n = program_id(1) * 64
  store dot(load %a[%z, %h, %m, 0] : tile<64 x K x f64>,
            load %b[%z, %h, 0, %n] : tile<K x 64 x f64>), %c[%z, %h, %m, %n]
}

tile.op private @multiply_rows_f64<T in [f64, f32, f16, bf16]>(%a: view<...M x K x T>,
    %b: view<K x N x T>) -> (%c: view<...M x N x T>)
    grid(cdiv(M, 64), cdiv(N, 64)) {
  %m = program_id(0) * 64
  %n = program_id(1) * 64
  store dot(load %a[%m, 0] : tile<64 x K x f64>,
            load %b[0, %n] : tile<K x 64 x f64>), %c[%m, %n]
}

tile.op private @multiply_f64<T in [f64, f32, f16, bf16]>(%a: view<M x ...K x T>,
    %b: view<...K x N x T>) -> (%c: view<M x N x T>)
    grid(cdiv(M, 64), cdiv(N, 64)) {
  %m = program_id(0) * 64
  %n = program_id(1) * 64
  store dot(load %a[%m, 0] : tile<64 x K x f64>,
            load %b[0, %n] : tile<K x 64 x f64>), %c[%m, %n]
}
