// Sorts, top_k, argmax and argmin.

// CASE: x=f32[1,6]:(2,nan,-inf,2,0,1) y==(-inf,0,1,2,2,nan) at==(2,4,5,0,3,1)
// CASE: x=f32[1,4]:(0,-0.0,0,-0.0) y==(0,-0.0,0,-0.0) at==(0,1,2,3) --signed-zeros
// CASE: T={f32|f16|bf16|f64|i1|i8|i16|i32|i64} x=T[3,{1|37}]:edges --signed-zeros
// CASE: x=f32[3,{0|2|256|1000}] ROWS={1|4}
// CASE: T={f16|f64} x=T[1,3000]:-100.0..100.0
// CASE: x=f32[1,4096]:shuffle cluster=2 warps=4
tile.op @ascending<T in [f32, f16, bf16, f64, i1, i8, i16, i32, i64]>(%x: view<B x D x T>)
    -> (%y: view<B x D x T>, %at: view<B x D x i64>)
    tune(ROWS in [1, 4]) grid(cdiv(B, ROWS)) {
  %row = program_id(0) * ROWS
  %sorted, %from = sort load %x[%row, 0] : tile<ROWS x D x T>
  store %sorted, %y[%row, 0]
  store %from, %at[%row, 0]
}

// CASE: x=f32[5,1]:(1,nan,3,1,nan) y==(nan,nan,3,1,1) at==(1,4,2,0,3)
// CASE: T={f32|bf16|f64|i32|i64} x=T[{19|130},5]:edges
tile.op @columns_descending<T in [f32, bf16, f64, i32, i64]>(%x: view<B x D x T>)
    -> (%y: view<B x D x T>, %at: view<B x D x i64>) grid(1) {
  %v = load %x[0, 0] : tile<B x D x T>
  store sort(%v along 0 descending), %y[0, 0]
  store argsort(%v along 0 descending), %at[0, 0]
}

// CASE: x=f32[1,5]:(1,7,nan,7,0) K=3 y==(nan,7,7) at==(2,1,3)
// CASE: x=f32[1,2]:(-1,-2) K=3 y==(-1,-2,0) at==(0,1,0)
// CASE: T={f32|f16|i64} x=T[3,{0|5|64|700}] K={1|3|64}
// CASE: x=f32[2,3000]:shuffle K={3|64|200} warps={1|8}
// CASE: T={f32|f64} x=T[1,40001]:-5000..5000 K={3|200}
tile.op @largest<T in [f32, f16, f64, i64], K in [1, 3, 64, 200]>(%x: view<B x D x T>)
    -> (%y: view<B x K x T>, %at: view<B x K x i64>) grid(B) {
  %best, %from = top_k load %x[program_id(0), 0] : tile<1 x D x T>, K
  store %best, %y[program_id(0), 0]
  store %from, %at[program_id(0), 0]
}

// The count is a size, and a long axis shares its loops with a reduction.
// CASE: x=f32[4,1]:(3,nan,1,2) k=2 y==(-1,0) --relative=0
// CASE: x=f32[{9|20000},3] k={0|5|12}
tile.op @smallest_of_columns(%x: view<B x D x f32>, %k: i64 as K)
    -> (%y: view<K x D x f32>) grid(1) {
  %v = load %x[0, 0] : tile<B x D x f32>
  %count = reduce add cast(%v == %v to f32) along 0
  store top_k(%v, K along 0 smallest) - %count + 1.0, %y[0, 0]
}

// Many short rows are packed, and many long columns are split.
// CASE: x=f32[300,{3|8}]
tile.op @medians(%x: view<B x D x f32>) -> (%y: view<B x f32>) grid(B) {
  %v = load %x[program_id(0), 0] : tile<D x f32>
  store sort(%v)[D / 2], %y[program_id(0)]
}

// CASE: x=f32[300,4]
tile.op @sum_of_sorted_rows(%x: view<B x D x f32>) -> (%y: view<D x f32>) grid(1) {
  store reduce add(sort(load %x[0, 0] : tile<B x D x f32>) along 0)[0, :], %y[0]
}

// CASE: x=f32[1,3]:(1,nan,3) most==(1) least==(1) flat==(1)
// CASE: x=f32[2,4]:(5,nan,1,nan,2,7,7,2) most==(1,1) least==(1,0) flat==(1)
// CASE: x=f32[2,2]:(-inf,-inf,inf,inf) most==(0,0) least==(0,0) flat==(2)
// CASE: T={f32|bf16|i8} x=T[3,{5|1000}]:edges
// CASE: x=f32[2,300001]:-100000..100000
tile.op @places<T in [f32, bf16, i8]>(%x: view<B x D x T>)
    -> (%most: view<B x i64>, %least: view<B x i64>, %flat: view<i64>) grid(1) {
  %v = load %x[0, 0] : tile<B x D x T>
  %at = argmax %v along 1
  store %at, %most[0]
  store argmin(%v along -1), %least[0]
  store argmax(%v), %flat[]
}

// Long enough to be sifted. The elements are computed, and many are equal.
// CASE: T={f32|bf16} D={1024|5003} x=T[3,D]:-40..40 shift=f32[D]:0..2 ROWS={1|2}
// CASE: D=40001 x=f32[1,D]:(nan,1,-inf,inf) shift=f32[D]:0..0
tile.op @sifted<T in [f32, bf16]>(%x: view<B x D x T>, %shift: view<D x f32>)
    -> (%y: view<B x 5 x f32>, %at: view<B x 5 x i64>, %low: view<B x 3 x f32>)
    tune(ROWS in [1, 2]) grid(cdiv(B, ROWS)) {
  %row = program_id(0) * ROWS
  %v = load %x[%row, 0] where iota(D) % 7 != 3 : tile<ROWS x D x f32>
  %z = %v - reduce min(%v along 1) + load %shift[0] : tile<D x f32>
  %best, %from = top_k select(iota(ROWS)[:, None] == 0, %z, %v), 5
  store %best, %y[%row, 0]
  store %from, %at[%row, 0]
  store top_k(%v, 3 smallest), %low[%row, 0]
}

// The few keys that are kept lie in several warps, each of which then uses its own copy.
// CASE: x=f32[24,1024]:shuffle cluster=2 warps=16
// CASE: x=f32[24,1024]:shuffle cluster=4 warps=8
tile.op @kept_in_warps(%x: view<B x D x f32>) -> (%y: view<B x 5 x f32>, %at: view<B x 5 x i64>)
    grid(B / 2) {
  %row = program_id(0) * 2
  %best, %from = top_k load %x[%row, 0] where iota(D) % 7 != 3 : tile<2 x D x f32>, 5
  store %best, %y[%row, 0]
  store %from, %at[%row, 0]
}

// One element needs no bits for its position, and this one still leaves no room.
// CASE: x=i64[1]:(4294967298) y==(4294967298) at==(0)
tile.op @one_wide_key(%x: view<N x i64>) -> (%y: view<N x i64>, %at: view<N x i64>) grid(1) {
  %v = load %x[0] : tile<N x i64>
  %sorted, %places = sort %v along 0
  store %sorted, %y[0]
  store %places, %at[0]
}
