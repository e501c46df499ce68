// Ops that move a tile's elements.

// CASE: y=i32[2,3,2] y==(0,1,10,11,20,21, 100,101,110,111,120,121)
// CASE: T={i32|i64} y=T[{3,5,7|4,16,32|1,1,300}]
tile.op @iota<T in [i32, i64]>() -> (%y: view<A x B x C x T>) grid(1) {
  %a = iota along 0 : tile<A x 1 x 1 x T>
  %b = iota along 1 : tile<A x B x C x T>
  %c = iota : tile<C x T>
  store %a * 100 + %b * 10 + %c, %y[0, 0, 0]
}

// CASE: a=f32[2]:(1,2) b=f32[3]:(3,4,5) y==(3,4,5, 6,8,10)
// CASE: T={f32|f16} a=T[{1|9|64}] b=T[{1|33|128}]
tile.op @outer<T in [f32, f16]>(%a: view<N x T>, %b: view<M x T>)
    -> (%y: view<N x M x T>) grid(1) {
  %p = load %a[0] : tile<N x T>
  %q = load %b[0] : tile<M x T>
  %column = reshape %p : tile<N x 1 x T>
  store %column * %q, %y[0, 0]
}

// CASE: x=i32[2,3]:(1,2,3,4,5,6) flat==(1,2,3,4,5,6) turned==(1,2,3,4,5,6)
// CASE: T={i32|i8|f64|i1} x=T[{16,32|5,7|3,64|32,3|1,100|0,4}]
tile.op @reshape<T in [i32, i8, f64, i1]>(%x: view<R x C x T>)
    -> (%flat: view<R * C x T>, %turned: view<C x R x T>) grid(1) {
  %v = load %x[0, 0] : tile<R x C x T>
  %f = reshape %v : tile<R * C x T>
  %t = reshape %v : tile<C x R x T>
  store %f, %flat[0]
  store %t, %turned[0, 0]
}

// What an uneven split leaves over of each row is dropped, and what it lacks is zero.
// CASE: x=i32[2,4]:(1,2,3,4,5,6,7,8) less==(1,2,3,5,6,7) back==(1,2,3,0,5,6,7,0)
// CASE: x=i32[{1|4},{2|96|100|257}]
tile.op @reshape_uneven(%x: view<R x C x i32>)
    -> (%less: view<R x C / 3 x 3 x i32>, %back: view<R x C x i32>) grid(1) {
  %v = load %x[0, 0] : tile<R x C x i32>
  %l = reshape %v : tile<R x C / 3 x 3 x i32>
  %b = reshape %l : tile<R x C x i32>
  store %l, %less[0, 0, 0]
  store %b, %back[0, 0]
}

// Max pooling splits two axes at once.
// CASE: x=i32[3,5]:(1,2,3,4,99, 5,6,7,8,99, 99,99,99,99,99) y==(6,8)
// CASE: x=i32[{1|4|7},{2|9|33}]
tile.op @reshape_pool(%x: view<H x W x i32>) -> (%y: view<H / 2 x 1 x W / 2 x 1 x i32>)
    grid(1) {
  %v = load %x[0, 0] : tile<H x W x i32>
  %q = reshape %v : tile<H / 2 x 2 x W / 2 x 2 x i32>
  %a = reduce max %q along 3
  %b = reduce max %a along 1
  store %b, %y[0, 0, 0, 0]
}

// Rows stay whole when they are merged too, and when a tunable is their length.
// CASE: x=i32[2,3]:(0,1,2,3,4,5) merged==(0,1,3,4) flat==(0,1,2,3,4,5) tuned==(0,1,3,4)
// CASE: x=i32[3,3]:(0,1,2,3,4,5,6,7,8) merged==(0,1,3,4,6,7) flat==(0,1,2,3,4,5,6,7)
// CASE: x=i32[{1|5},{1|4|7}] BLOCK={3|4}
tile.op @reshape_merged(%x: view<R x W x i32>)
    -> (%merged: view<R * (W / 2) x 2 x i32>, %flat: view<R * W / 2 x 2 x i32>,
        %tuned: view<2 x 1 x 2 x i32>) tune(BLOCK in [3, 4]) grid(1) {
  %v = load %x[0, 0] : tile<R x W x i32>
  %m = reshape %v : tile<R * (W / 2) x 2 x i32>
  %f = reshape %v : tile<R * W / 2 x 2 x i32>
  %w = load %x[0, 0] : tile<2 x BLOCK x i32>
  %t = reshape %w : tile<2 x BLOCK / 2 x 2 x i32>
  store %m, %merged[0, 0]
  store %f, %flat[0, 0]
  store %t, %tuned[0, 0, 0]
}

// CASE: x=f32[2,1,3]:(1,2,3,4,5,6) y==(1,4,2,5,3,6) z==(1,2,3,4,5,6)
// CASE: T={f32|f16|i8|i64|i1} x=T[{4,8,32|3,5,7|32,1,32|2,33,2}]
tile.op @permute<T in [f32, f16, i8, i64, i1]>(%x: view<A x B x C x T>)
    -> (%y: view<C x A x B x T>, %z: view<B x A x C x T>) grid(1) {
  %v = load %x[0, 0, 0] : tile<A x B x C x T>
  %p = permute %v [2, 0, 1]
  %q = permute %v [1, 0, 2]
  store %p, %y[0, 0, 0]
  store %q, %z[0, 0, 0]
}

// No one layout suits both operands.
// CASE: x=f32[2,2]:(1,2,3,4) y==(0,-1,1,0)
// CASE: T={f32|bf16} N={4|30|64} x=T[N,N]
tile.op @antisymmetric<T in [f32, bf16]>(%x: view<N x N x T>)
    -> (%y: view<N x N x T>) grid(1) {
  %v = load %x[0, 0] : tile<N x N x T>
  %t = permute %v [1, 0]
  store %v - %t, %y[0, 0]
}

// CASE: x=f32[1,4]:(1,2,3,4) y==(2,-1,4,-3) evens==(1,3)
// CASE: T={f32|f16|i8} x=T[{1,2|3,10|8,128|2,1000|3,7}]
tile.op @split_and_join<T in [f32, f16, i8]>(%x: view<R x C x T>)
    -> (%y: view<R x C x T>, %evens: view<R x C / 2 x T>) grid(1) {
  %v     = load %x[0, 0] : tile<R x C x T>
  %pairs = reshape %v : tile<R x C / 2 x 2 x T>
  %even, %odd = split %pairs
  %swapped = join %odd, -%even
  %flat    = reshape %swapped : tile<R x C x T>
  store %flat, %y[0, 0]
  store %even, %evens[0, 0]
}

// The pairs lie along the slowest axis in memory.
// CASE: x=i32[2,3]:(1,2,3,4,5,6) y==(4,5,6,1,2,3)
// CASE: x=i32[2,{16|500}]
tile.op @split_across_threads(%x: view<2 x N x i32>) -> (%y: view<2 x N x i32>)
    grid(1) {
  %v = load %x[0, 0] along [1, 0] : tile<N x 2 x i32>
  %a, %b = split %v
  %swapped = join %b, %a
  store %swapped, %y[0, 0] along [1, 0]
}

// CASE: x=f32[2,3]:(1,2,3,4,5,6) at=i64[2,2]:(2,3,-1,0)
//   picked==(3,0,0,4) reversed==(3,2,1,6,5,4)
// CASE: T={f32|i8|f16|i1|i64} x=T[4,{8|50|256}] at=i64[4,37]:-2..60
// CASE: x=f32[1,2]:(1,2) at=i64[1,2]:(4294967296,-4294967295) picked==(0,0)
tile.op @take<T in [f32, i8, f16, i1, i64]>(%x: view<R x C x T>, %at: view<R x K x i64>)
    -> (%picked: view<R x K x T>, %reversed: view<R x C x T>) grid(1) {
  %v    = load %x[0, 0] pad 1 : tile<R x C x T>
  %ks   = load %at[0, 0] : tile<R x K x i64>
  %rows = iota along 0 : tile<R x 1 x i64>
  %columns = iota : tile<C x i64>
  %p = take %v[%rows, %ks]
  %r = take %v[%rows, C - 1 - %columns]
  store %p, %picked[0, 0]
  store %r, %reversed[0, 0]
}

// A negative extent counts as zero.
// CASE: x=i32[5]:(1,2,3,4,5) y==(1,2,_,_,_) sum==(3)
// CASE: x=i32[{2|3}] sum==(0)
// CASE: x=i32[{67|68|200}]
tile.op @computed_extent(%x: view<N x i32>) -> (%y: view<N x i32>, %sum: view<i32>)
    grid(1) {
  %v = load %x[0] : tile<N - 3 x i32>
  %s = reduce add %v
  store %v, %y[0]
  store %s, %sum[]
}

// The steps of a butterfly: within a thread, a warp and a block, and out of range.
// CASE: x=i32[4,{512|300}] FLIP={1|4|21|256|600}
tile.op @butterfly<FLIP in [1, 4, 21, 256, 600]>(%x: view<4 x N x i32>)
    -> (%y: view<4 x N x i32>) grid(1) {
  %v = load %x[0, 0] : tile<4 x N x i32>
  %rows = iota along 0 : tile<4 x N x i64>
  %columns = iota : tile<N x i64>
  %other = take %v[%rows ^ 1, %columns ^ FLIP]
  store %v * 3 + %other, %y[0, 0]
}

// CASE: x=f32[1,6]:(0,1,2,3,4,5) y==(2,3,4,4,5,_,0,2,4,5,4,3,4,5,0)
// CASE: x=f32[3,{6|64|100|1024}]
tile.op @slices(%x: view<B x D x f32>, %at: i64 = 4) -> (%y: view<B x 5 x D / 2 x f32>) grid(B) {
  %row = program_id 0
  %v = load %x[%row, 0] : tile<1 x D x f32>
  store %v[0, 2:5], %y[%row, 0, 0]
  store %v[0, -2:], %y[%row, 1, 0]
  store %v[0, ::2], %y[%row, 2, 0]
  store %v[0][::-1], %y[%row, 3, 0]
  store (slice %v along 1 from %at size 3)[0], %y[%row, 4, 0]
}

// Takes whose indices only move and flip bits, which are shuffles where the layouts allow.
// CASE: T={f32|f16|i64} x=T[8,64] warps={1|2|8}
tile.op @linear_takes<T in [f32, f16, i64]>(%x: view<8 x 64 x T>)
    -> (%y: view<4 x 8 x 64 x T>) grid(1) {
  %v = load %x[0, 0] : tile<8 x 64 x T>
  %i = iota(8)[:, None]
  %j = iota(64)
  store %v[:, :32] + %v[:, 32:], %y[0, 0, 0]
  store %v[::-1, ::-1], %y[1, 0, 0]
  store take %v[%i, %j / 4 * 4], %y[2, 0, 0]
  store take %v[%i ^ (%j % 2), ((%j & 7) << 3) | (%j >> 3)], %y[3, 0, 0]
}
