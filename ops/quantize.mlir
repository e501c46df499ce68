// scale = max(abs(x)) / the largest number of Q, over each block of x
// q     = x / scale, rounded to Q

// The scale is at least the smallest normal f32, so that its inverse is finite.
tile.func @scale_for(%top: f32, %largest: f32) -> f32 {
  yield max(%top / %largest, 1.1754943508222875e-38)
}

// A cast to an integer would round toward zero.
tile.func @scaled(%x: f32, %scale: f32, %largest: f32) -> f32 {
  %v = %x * (1.0 / %scale)
  yield select(%largest == 127.0, round(%v), %v)
}

// A block is W elements of a row.
tile.op @quantize_rows<T in [f32, f16, bf16], Q in [f8E4M3FN, f8E5M2, i8]>(
    %x: view<...M x ...K x T>, %width: i64 as W)
    -> (%q: view<...M x ...K x Q>, %scale: view<...M x max(cdiv(K, W), 1) x f32>)
    tune(ROWS in [1, 2, 4, 8, 16, 32, 64] = 4096 / W) grid(cdiv(M, ROWS), max(cdiv(K, W), 1)) {
  %row     = program_id(0) * ROWS
  %largest = cast(saturating_cast(inf to Q) to f32)
  %v = load %x[%row, program_id(1) * W] : tile<ROWS x W x f32>
  %s = @scale_for(reduce max(abs(%v) along 1), %largest)
  store %s, %scale[%row, program_id(1)]
  store saturating_cast(@scaled(%v, %s, %largest) to Q), %q[%row, program_id(1) * W]
}

// A block is 128 x 128.
tile.op @quantize_squares<T in [f32, f16, bf16], Q in [f8E4M3FN, f8E5M2, i8]>(
    %x: view<M x K x T>)
    -> (%q: view<M x K x Q>, %scale: view<cdiv(M, 128) x cdiv(K, 128) x f32>)
    grid(cdiv(M, 128), cdiv(K, 128)) {
  %largest = cast(saturating_cast(inf to Q) to f32)
  %v = load %x[program_id(0) * 128, program_id(1) * 128] : tile<128 x 128 x f32>
  %s = @scale_for(reduce max(abs(%v)), %largest)
  store %s, %scale[program_id(0), program_id(1)]
  store saturating_cast(@scaled(%v, %s, %largest) to Q),
      %q[program_id(0) * 128, program_id(1) * 128]
}
