// More dots in a row than shared memory has room for the operands of.

tile.func @four(%a: view<M x K x T>, %b: view<K x N x T>, %k: i64,
    %d0: tile<128 x 128 x f32>) -> tile<128 x 128 x f32> {
  %x0 = load %a[0, %k + 0] : tile<128 x 64 x T>
  %y0 = load %b[%k + 0, 0] : tile<64 x 128 x T>
  %d1 = dot %x0, %y0, %d0
  %x1 = load %a[0, %k + 64] : tile<128 x 64 x T>
  %y1 = load %b[%k + 64, 0] : tile<64 x 128 x T>
  %d2 = dot %x1, %y1, %d1
  %x2 = load %a[0, %k + 128] : tile<128 x 64 x T>
  %y2 = load %b[%k + 128, 0] : tile<64 x 128 x T>
  %d3 = dot %x2, %y2, %d2
  %x3 = load %a[0, %k + 192] : tile<128 x 64 x T>
  %y3 = load %b[%k + 192, 0] : tile<64 x 128 x T>
  %d4 = dot %x3, %y3, %d3
  yield %d4
}

// CASE: a=f16[1,2]:(1,2) b=f16[2,1]:(3,4) c==(11)
// CASE: $K={512|500} a=f16[128,$K] b=f16[$K,128]
tile.op @in_a_row(%a: view<M x K x f16>, %b: view<K x N x f16>) -> (%c: view<M x N x f32>)
    grid(1) {
  %zero = let 0.0 : tile<128 x 128 x f32>
  store @four(%a, %b, 256, @four(%a, %b, 0, %zero)), %c[0, 0]
}

// CASE: a=f16[128,600] b=f16[600,128]
tile.op @in_a_loop(%a: view<M x K x f16>, %b: view<K x N x f16>) -> (%c: view<M x N x f32>)
    grid(1) {
  %sum = for %k = 0 to K step 256 iter(%acc = 0.0 : tile<128 x 128 x f32>) {
    yield @four(%a, %b, %k, %acc)
  }
  store %sum, %c[0, 0]
}
