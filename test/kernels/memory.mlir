// Loads and stores: ranges, offsets, masks, axes, and the order of accesses.

// CASE: x=i32[3]:(1,2,3) from=-2 to=0 y=i32[8] y==(9,9,1,2,3,9,_,_) BLOCK=6
// CASE: x=i32[3]:(1,2,3) from=1 to=-1 y=i32[4] y==(3,9,9,9) BLOCK=6
// CASE: x=i32[3] y=i32[2] y==(9,9) to=0
//   from={9223372036854775807|-9223372036854775808|4294967296|-4294967296}
// CASE: x=i32[3] y=i32[2] y==(_,_) from=0
//   to={9223372036854775806|-9223372036854775807|4294967296}
// CASE: T={i32|i1|i8|f16|f64} x=T[1000] y=T[1008] BLOCK=1024
//   {from=0 to=0|from=-3 to=5|from=16 to=-16|from=999 to=1}
// CASE: x=i32[0] from=0 to=0 y=i32[2] y==(9,9)
tile.op @shift<T in [i32, i1, i8, f16, f64], BLOCK in [6, 1024]>(
    %x: view<N x T>, %from: i64, %to: i64) -> (%y: view<M x T>) grid(1) {
  %v = load %x[%from] pad 9 : tile<BLOCK x T>
  store %v, %y[%to]
}

// CASE: x=f32[2,3]:(1,2,3,4,5,6) i=-1 j=1 y==(0,0,0, 2,3,0)
// CASE: T={f32|bf16|i8} x=T[{16,64|37,50}] {i=0 j=0|i=3 j=-5|i=-8 j=16}
tile.op @window<T in [f32, bf16, i8]>(%x: view<R x C x T>, %i: i64, %j: i64)
    -> (%y: view<R x C x T>) grid(cdiv(R, 8), cdiv(C, 24)) {
  %r = let program_id(0) * 8
  %c = let program_id(1) * 24
  %v = load %x[%r + %i, %c + %j] : tile<8 x 24 x T>
  store %v, %y[%r, %c]
}

// Whole rows, which start at every alignment when D is odd.
// CASE: T={f32|f16|i8} x=T[5,{1|3|127|1001|4099}] ROWS={1|4}
tile.op @rows<T in [f32, f16, i8]>(%x: view<B x D x T>) -> (%y: view<B x D x T>)
    tune(ROWS in [1, 4]) grid(cdiv(B, ROWS)) {
  %row = let program_id(0) * ROWS
  %v   = load %x[%row, 0] : tile<ROWS x D x T>
  %at  = iota : tile<D x i64>
  store %v + cast(rem(%at, 5) to T), %y[%row, 0]
}

// CASE: x=f32[2,2,3]:(1,2,3,4,5,6,7,8,9,10,11,12)
//   column==(6,12) swapped==(4,10, 5,11, 6,12) one==(8)
// CASE: x=f32[{33,2,70|64,3,32}]
tile.op @along(%x: view<A x B x C x f32>)
    -> (%column: view<A x f32>, %swapped: view<C x A x f32>, %one: view<f32>)
    grid(1) {
  %c = load %x[0, 1, 2] along [0] : tile<A x f32>
  %s = load %x[0, 1, 0] along [2, 0] : tile<C x A x f32>
  %o = load %x[1, 0, 1] : f32
  store %c, %column[0]
  store %s, %swapped[0, 0]
  store %o, %one[]
}

// CASE: x=f32[2,3]:(1,2,3,4,5,6) y==(1,4, 2,5, 3,6)
// CASE: T={f32|f16|i8|f64} x=T[{64,64|45,70}]
tile.op @transpose_by_store<T in [f32, f16, i8, f64]>(%x: view<R x C x T>)
    -> (%y: view<C x R x T>) grid(cdiv(R, 32), cdiv(C, 64)) {
  %r = let program_id(0) * 32
  %c = let program_id(1) * 64
  %v = load %x[%r, %c] : tile<32 x 64 x T>
  store %v, %y[%c, %r] along [1, 0]
}

// CASE: x=f32[2,2]:(1,2,3,4) keep=i1[2,2]:(1,0,0,1) rows=i1[2]:(1,0)
//   y==(1,-1,_,_) z==(1,_,_,4)
// CASE: T={f32|f16} R=6 C={128|100} x=T[R,C] keep=i1[R,C] rows=i1[R]
tile.op @masks<T in [f32, f16]>(%x: view<R x C x T>, %keep: view<R x C x i1>,
    %rows: view<R x i1>) -> (%y: view<R x C x T>, %z: view<R x C x T>) grid(1) {
  %each = load %keep[0, 0] : tile<R x C x i1>
  %is   = iota along 0 : tile<R x 1 x i64>
  %row  = gather %rows[%is]
  %v    = load %x[0, 0] pad -1.0 where %each : tile<R x C x T>
  store %v, %y[0, 0] where %row
  store %v, %z[0, 0] where %each
}

// CASE: x=f32[2,3]:(1,2,3,4,5,6) y==(1,2,3,4,5,6) was==(0,0,2)
// CASE: x=f32[2,3]:(1,2,3,4,5,6) bias=f32[3]:(10,20,30) twice=new
//   y==(11,22,33,14,25,36) twice==(2,4,6,8,10,12) was==(1,1,2)
// CASE: x=f32[9,200] {bias=f32[200]|twice=new}
tile.op @optional(%x: view<R x C x f32>, %bias: optional view<C x f32>)
    -> (%y: view<R x C x f32>, %twice: optional view<R x C x f32>,
        %was: view<3 x i32>) grid(R) {
  %row = program_id 0
  %v   = load %x[%row, 0] : tile<C x f32>
  %b   = load %bias[0] : tile<C x f32>
  store %v + %b, %y[%row, 0]
  store %v * 2.0, %twice[%row, 0]
  if eq(%row, 0) {
    %has_bias  = present %bias
    %has_twice = present %twice
    %rows      = dim %x, 0
    store %has_bias, %was[0]
    store %has_twice, %was[1]
    store %rows, %was[2]
  }
}

// Each access must see the ones before it, though other threads made them.
// CASE: x=i32[4]:(1,2,3,4) y==(8,6,4,2) z==(3,4,5,6)
// CASE: x=i32[{33|1024|3000}]
tile.op @store_then_load(%x: view<N x i32>) -> (%y: view<N x i32>, %z: view<N x i32>)
    grid(1) {
  %v  = load %x[0] : tile<N x i32>
  %is = iota : tile<N x i64>
  store %v, %y[0]
  %reversed = gather %y[N - 1 - %is]
  %second   = load %y[1] : i32
  store %reversed * 2, %y[0]
  store %v + %second, %z[0]
}

// CASE: x=i32[4]:(1,2,3,4) x==(2,3,4,0)
// CASE: x=i32[{100|2048}]
tile.op @shift_in_place(%x: inout view<N x i32>) grid(1) {
  %v = load %x[1] : tile<N x i32>
  store %v, %x[0]
}

// The later of two stores wins.
// CASE: y=i32[4] y==(1,2,2,2)
// CASE: y=i32[{64|777}]
tile.op @overwrite() -> (%y: view<N x i32>) grid(1) {
  %ones = let 1 : tile<N x i32>
  store %ones, %y[0]
  store %ones * 2, %y[1]
}

// Every thread holds the scalar, and each must read it before any writes it.
// CASE: count=i32[]:(5) y=i32[{3|500}] count==(8)
tile.op @increment(%count: inout view<i32>) -> (%y: view<N x i32>) grid(1) {
  for %i = 0 to 3 {
    %old = load %count[] : i32
    store %old + 1, %count[]
    %all = broadcast %old : tile<N x i32>
    store %all, %y[0]
  }
}

// CASE: x=f32[1,3]:(1,2,3) y=%x y==(-5,-4,-3)
// CASE: T={f32|f16} x=T[3,{5|64|1500}]:-1..1 y={%x|new}
tile.op @reused<T in [f32, f16]>(%x: view<B x D x T>)
    -> (%y: view<B x D x T> reuses %x) grid(B) {
  %row = program_id 0
  %v   = load %x[%row, 0] : tile<1 x D x f32>
  %sum = reduce add %v along 1
  store %v - %sum, %y[%row, 0]
}

// A row is shorter than a warp, so several threads hold each element.
// CASE: x=f32[{1|4|20}] y=%x
tile.op @reused_by_copies(%x: view<N x f32>) -> (%y: view<N x f32> reuses %x)
    grid(1) {
  %v = load %x[0] : tile<N x f32>
  store %v + 1.0, %y[0]
}

// CASE: x=i16[2*2,1*2]:(1,2,3,4,5,6,7,8) y=i16[4,2] y==(1,2,4,5,7,8,10,11)
// CASE: x=i16[{3*5,4*16|2*3*4,7*3}] y=new
// CASE: x=i16[6*5,64] y=i16[3*10,8*8]
tile.op @folded_axes(%x: view<...B x ...D x i16>) -> (%y: view<...B x ...D x i16>)
    grid(cdiv(B, 4)) {
  %row = let program_id(0) * 4
  %v   = load %x[%row, 0] : tile<4 x D x i16>
  %is  = iota along 0 : tile<4 x 1 x i64>
  store %v + cast(%row + %is to i16), %y[%row, 0]
}

// An index that a loop carries need not move by the loop's step, so one trip's
// elements may be other threads' in the next.
// CASE: x=i32[3]:(1,2,3) x==(2,4,5)
// CASE: x=i32[1100] warps={1|4}
tile.op @carried_overlap(%x: inout view<N x i32>) grid(1) {
  %end = for %i = 0 to 2048 step 1024 iter(%at = 0) {
    %v = load %x[%at] : tile<1024 x i32>
    store %v + 1, %x[%at]
    yield %at + 1
  }
}

// Halves at any offset are cut from aligned vectors.
// CASE: x=f16[2,{64|2048}] by={-9|-3|0|1|2|5|7|8|100}
tile.op @shifted(%x: view<B x N x f16>, %by: i64) -> (%y: view<B x N x f16>)
    grid(cdiv(N, 1024), B) {
  %at = program_id(0) * 1024
  %v = load %x[program_id(1), %at + %by] pad 9.0 : tile<1024 x f16>
  store %v, %y[program_id(1), %at]
}
