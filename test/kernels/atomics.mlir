// Atomics that need a loop of compare-and-swap or 16-bit instructions, and zeroed memory.

// CASE: x=f32[4]:(1,nan,-3,-0.0) at=i64[4]:(0,1,2,2) low=f32[4]:(nan,0,5,2)
//   high=f32[4]:(-1,0,-9,2) low==(nan,nan,-3,2) high==(1,nan,-0.0,2) --signed-zeros
// CASE: T={f32|f16|bf16|f64|i16} x=T[{7|700}]:edges at=i64[{7|700}]:-1..12 low=T[12] high=T[12]
//   --signed-zeros
tile.op @extremes<T in [f32, f16, bf16, f64, i16]>(%x: view<N x T>, %at: view<M x i64>,
    %low: inout view<B x T>, %high: inout view<B x T>) grid(cdiv(min(N, M), 128)) {
  %i = program_id(0) * 128 + iota(128)
  %v = gather %x[%i]
  %bin = gather %at[%i] pad -1 where %i < N
  atomic min %v, %low[%bin]
  atomic max %v, %high[%bin]
}

// CASE: x=f16[2,2]:(1,2,3,4) y==(4,6)
// CASE: T={f16|bf16|i16} x=T[9,{5|256|1002}]
tile.op @column_sums<T in [f16, bf16, i16]>(%x: view<B x D x T>) -> (%y: zeroed view<D x T>)
    grid(B) {
  atomic add load %x[program_id(0), 0] : tile<D x T>, %y[:]
}

// CASE: T={f16|bf16|i16} x=T[250]:0..1 at=i64[250]:0..9
tile.op @weighted_counts<T in [f16, bf16, i16]>(%x: view<N x T>, %at: view<N x i64>)
    -> (%y: view<10 x T> zeroed) grid(cdiv(N, 64)) {
  %i = program_id(0) * 64
  atomic add load %x[%i] : tile<64 x T>, %y[load %at[%i] pad -1 : tile<64 x i64>]
}

// CASE: T={f16|bf16|i16} x=T[{3|300}] y=T[{3|300}]
tile.op @earlier_values<T in [f16, bf16, i16]>(%x: view<N x T>, %y: inout view<M x T>)
    -> (%old: view<3 x N x T>) grid(1) {
  %v = load %x[0] : tile<N x T>
  store atomic add %v, %y[:], %old[0, 0]
  store atomic max %v, %y[:], %old[1, 0]
  store atomic exchange %v, %y[:], %old[2, 0]
}

// The comparison is of bits, so -0 is not +0.
// CASE: x=f32[3]:(0,-0.0,2) y=f32[3]:(0,0,1) y==(7,0,1) old==(0,0,1)
// CASE: T={f32|f16|bf16|f64|i16|i32|i64} x=T[200]:0..2 y=T[200]:0..2
tile.op @swap_if_equal<T in [f32, f16, bf16, f64, i16, i32, i64]>(%x: view<N x T>,
    %y: inout view<N x T>) -> (%old: view<N x T>) grid(N) {
  %i = program_id 0
  store atomic cas load %x[%i] : T, 7, %y[%i], %old[%i]
}

// Each slot has one winner, whichever that is.
// CASE: at=i64[500]:0..19 winners==(20)
tile.op @claims(%at: view<N x i64>) -> (%taken: zeroed view<20 x i32>, %winners: zeroed view<i32>)
    grid(cdiv(N, 32)) {
  %slot = load %at[program_id(0) * 32] pad -1 : tile<32 x i64>
  %old = atomic cas 0, 1, %taken[%slot]
  atomic add reduce add(cast((%old == 0) & (%slot >= 0) to i32)), %winners[]
}

// An option reaches the kernel, and an output that is left out is not filled.
// CASE: x=i32[2*2,3]:(1) BY=3 y==(3,0,0,3,0,0,3,0,0,3,0,0)
// CASE: x=i32[5,4097] z=new
tile.op @first_columns<BY in [1, 3]>(%x: view<...B x D x i32>)
    -> (%y: zeroed view<...B x D x i32>, %z: optional zeroed view<D x i1>) grid(B) {
  store BY * load %x[program_id(0), 0] : i32, %y[program_id(0), 0]
}

tile.op private @count(%at: view<N x i64>, %counts: inout view<B x i32>) grid(N) {
  atomic add 1, %counts[load %at[program_id(0)] : i64]
}

tile.op private @largest(%counts: view<B x i32>) -> (%y: view<i64>) grid(1) {
  store argmax(load %counts[0] : tile<B x i32>), %y[]
}

// CASE: at=i64[5]:(3,1,3,0,1) y==(1)
tile.op @mode(%at: view<N x i64>) -> (%y: view<i64>) {
  %counts = scratch zeroed : view<8 x i32>
  launch @count(%at, %counts)
  launch @largest(%counts) -> (%y)
}

// Lanes that contend leave the atomic's loop at different times. The sort's
// shuffles then went wrong, which only a GPU shows.
// CASE: x=f16[64,64] y=f16[67,64] warps=2
tile.op @shuffles_after_contention(%x: view<64 x 64 x f16>, %y: inout view<N x 64 x f16>)
    -> (%sorted: view<8 x 64 x f32>) grid(1) {
  %v    = load %x[0, 0] : tile<64 x 64 x f16>
  %sums = dot(broadcast 1.0 : tile<8 x 64 x f16>, %v)
  atomic min %v, %y[iota(64)[:, None] + iota(64), 0]
  %values, %places = sort %sums along 1
  store %values, %sorted[0, 0]
}
