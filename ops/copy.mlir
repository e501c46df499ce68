// y = x

tile.op @copy<T in [f32, f16, bf16, f64, i1, i8, i16, i32, i64,
                    u8, u16, u32, u64, f8E4M3FN, f8E5M2]>(
    %x: view<...N x T>) -> (%y: view<...N x T>)
    tune(BLOCK in [512, 1024, 2048, 4096, 8192] = 1024) grid(cdiv(N, BLOCK)) {
  %at = program_id(0) * BLOCK
  %v  = load %x[%at] : tile<BLOCK x T>
  store %v, %y[%at]
}
