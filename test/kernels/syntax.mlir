// Each spelling gives the value that it reads as.

// CASE: x=i32[4]:(-7,0,5,12)
//   y==(2,0,2,0,-28,0,20,48,-4,0,2,6,6,-1,-6,-13,-343,0,125,1728,-5,2,7,14,-8,-1,4,11,-49,0,-25,-144,1,0,5,4)
tile.op @integer_operators(%x: view<4 x i32>) -> (%y: view<9 x 4 x i32>) grid(1) {
  %k = load %x[0] : tile<4 x i32>
  store %k % 3, %y[0, 0]
  store %k << 1 + 1, %y[1, 0]
  store %k >> 1, %y[2, 0]
  store ~%k, %y[3, 0]
  store %k ** 3, %y[4, 0]
  store %k | 3 ^ 1 & 5, %y[5, 0]
  store %k-1, %y[6, 0]
  store -%k**2, %y[7, 0]
  store %k%8, %y[8, 0]
}

// CASE: x=f32[4]:(1,2,3,nan)
//   y==(1,0,0,0,1,1,0,0,0,1,0,0,1,0,1,1,0,1,1,0,0,0,1,0,0,1,0,0,0,1,1,1)
tile.op @comparisons(%x: view<4 x f32>) -> (%y: view<8 x 4 x i32>) grid(1) {
  %v = load %x[0] : tile<4 x f32>
  store %v < 2, %y[0, 0]
  store %v <= 2, %y[1, 0]
  store %v == 2, %y[2, 0]
  store %v != 2, %y[3, 0]
  store %v >= 2, %y[4, 0]
  store %v - 1 > 1, %y[5, 0]
  store (%v > 1) & (%v < 3), %y[6, 0]
  store ~(%v < 2), %y[7, 0]
}

// CASE: x=f32[2]:(4,16) y==(2,8,2,4,3,15,0,0,0.25,0.0625,400,1600,512,512,2,2)
//   --ulps=4
tile.op @float_operators(%x: view<2 x f32>, %half: f32 = .5)
    -> (%y: view<8 x 2 x f32>) grid(1) {
  %v = load %x[0] : tile<2 x f32>
  store %v * %half, %y[0, 0]
  store %v ** .5, %y[1, 0]
  store %v-1.0, %y[2, 0]
  store %v-%v, %y[3, 0]
  store %v ** -1, %y[4, 0]
  store %v * 1e2, %y[5, 0]
  store %v * 0 + 2 ** 3 ** 2, %y[6, 0]
  store %v * 0 + 2e-20 * 10 ** 20, %y[7, 0]
}

// CASE: k=-5 y==(-1)
// CASE: k=0 y==(0)
// CASE: k=3 y==(1)
// CASE: k=30 y==(2)
tile.op @else_if(%k: i64) -> (%y: view<1 x i64>) grid(1) {
  %class = if %k < 0 {
    yield -1
  } else if %k == 0 {
    yield 0
  } else if %k < 10 {
    yield 1
  } else {
    yield 2
  }
  store %class, %y[0]
}

// CASE: x=f32[2,3]:(1,2,3,4,5,6) sums==(6,15) turned==(1,4,2,5,3,6)
//   running==(1,2,3,5,7,9) width==(3)
tile.op @negative_axes(%x: view<2 x 3 x f32>)
    -> (%sums: view<2 x f32>, %turned: view<3 x 2 x f32>, %running: view<2 x 3 x f32>,
        %width: view<1 x i64>) grid(1) {
  %v = load %x[0, 0] along [-2, -1] : tile<2 x 3 x f32>
  store reduce add %v along -1, %sums[0]
  store permute %v [-1, -2], %turned[0, 0]
  store scan add(%v along -2), %running[0, 0]
  store dim(%x, -1), %width[0]
}

// CASE: x=f32[4]:(1,2,3,6) y==(-2,-1,0,3,1,3,5,9,1,1,1,1,4,4,4,4)
tile.op @ops_in_expressions(%x: view<N x f32>) -> (%y: view<4 x N x f32>) grid(1) {
  %v = load %x[0] : tile<N x f32>
  store %v - reduce add(%v) / N, %y[0, 0]
  store load %x[0] : tile<N x f32> + cast(iota(N) to f32), %y[1, 0]
  %any = reduce max(%v) > 5.0
  store broadcast %any : tile<N x i1>, %y[2, 0]
  %more = reduce add(%v along 0) / N + 1.0
  store %more + %v * 0.0, %y[3, 0]
}

// A statement that starts with `reduce add(...)` takes in the arithmetic after it.
// CASE: x=f32[8]:(1) y==(9,2,9)
tile.op @reduce_then_operator(%x: view<N x f32>) -> (%y: view<3 x f32>) grid(1) {
  %v      = load %x[0] : tile<N x f32>
  %warned = reduce add(%v * %v) / N + 1.0
  %after  = let reduce add(%v * %v) / N + 1.0
  %inside = reduce add((%v * %v) / N + 1.0)
  store %warned, %y[0]
  store %after, %y[1]
  store %inside, %y[2]
}

// CASE: x=f32[8]:(1,2,3,4,5,6,7,8) y==(6,8,10,12,1,2,_,_,8,4,_,_)
tile.op @named_sizes(%x: view<N x f32>) -> (%y: view<3 x 4 x f32>) grid(1) {
  HALF     = N >> 1
  %half    = N / 2
  %quarter = %half / 2
  store load %x[0] : tile<HALF x f32> + load %x[HALF] : tile<%half x f32>, %y[0, 0]
  store load %x[0] : tile<%quarter x f32>, %y[1, 0]
  %whole = N // 2
  store %whole, %y[2, 0]
  store 1.0 * HALF, %y[2, 1]
}

// CASE: x=f32[16]:(1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16)
//   y==(1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16)
tile.op @program_id_times(%x: view<N x f32>) -> (%y: view<N x f32>) grid(cdiv(N, 8)) {
  %at = program_id 0 * 8
  store load %x[%at] : tile<8 x f32>, %y[%at]
}

// CASE: x=f32[3,10] y==(9)
tile.op @dim_minus_one(%x: view<A x B x f32>) -> (%y: view<1 x i64>) grid(1) {
  %last = dim %x, 1 - 1
  store %last, %y[0]
}

// 65,536 is infinite as an f16, and 257 is 256 as a bf16.
// CASE: T=f16 x=T[1]:(32768) n=65536 y==(0.5,0.5,1)
// CASE: T=bf16 x=T[1]:(256) n=257 y==(0.99609375,1,1)
tile.op @size_meets_narrow_float<T in [f16, bf16]>(%x: view<1 x T>, %n: i64 as N)
    -> (%y: view<3 x T>) grid(1) {
  %v = load %x[0] : T
  store %v / N, %y[0]
  store %v / (N - 1.0), %y[1]
  store %v < N, %y[2]
}

tile.func @per_element(%v: T, %x: view<N x T>) -> T {
  yield %v / N
}

// CASE: x=f16[65536]:(32768) y==(0.5)
tile.op @size_in_a_helper(%x: view<N x f16>) -> (%y: view<1 x f16>) grid(1) {
  store @per_element(load %x[0] : f16, %x), %y[0]
}

// CASE: first=3 end=-1 step=-1 y==(3210,3210)
// CASE: first=7 end=1 step=-3 y==(74,3210)
// CASE: first=1 end=7 step=-1 y==(0,3210)
// CASE: first=1 end=7 step=2 y==(135,3210)
// CASE: first=1 end=7 step=0 y==(0,3210)
tile.op @count_down(%first: i64, %end: i64, %step: i64) -> (%y: view<2 x i64>) grid(1) {
  %given = for %i = %first to %end step %step iter(%digits = 0) {
    yield %digits * 10 + %i
  }
  %fixed = for %i = 3 to -1 step -1 iter(%digits = 0) {
    yield %digits * 10 + %i
  }
  store %given, %y[0]
  store %fixed, %y[1]
}

tile.func @rounds(%x: i32) -> i32 {
  %r = for %i = 0 to 3 iter(%c = %x) {
    %next = if %c % 2 == 0 {
      yield %c / 2
    } else {
      yield %c * 3 + 1
    }
    yield %next
  }
  yield %r
}

// CASE: x=i32[4]:(1,3,8,7) y==(1,16,1,34)
tile.op @loop_in_scalar_helper(%x: view<4 x i32>) -> (%y: view<4 x i32>) grid(1) {
  store @rounds(load %x[0] : tile<4 x i32>), %y[0]
}

tile.func @both_ways(%a: i64) -> (i64, i64) {
  yield %a + 1, %a * 2
}

// CASE: y==(4,6)
tile.op @yield_all_results() -> (%y: view<2 x i64>) grid(1) {
  %a, %b = for %i = 0 to 3 iter(%p = 1, %q = 0) {
    yield @both_ways(%p)
  }
  store %a, %y[0]
  store %b, %y[1]
}

tile.func @bump(%x: view<1 x f32>) -> f32 {
  store 5.0, %x[0]
  yield 1.0
}

// CASE: x=f32[1]:(0) y==(6)
tile.op @effects_from_left_to_right(%x: inout view<1 x f32>) -> (%y: view<1 x f32>)
    grid(1) {
  store @bump(%x) + load %x[0] : f32, %y[0]
}

// CASE: x=f32[2,3]:(1,2,3,4,5,6)
//   y==(4,5,6,3,6,_,2,_,_,5,7,9,6,7,8,7,8,9,8,9,10,6,4,2)
tile.op @subscripts(%x: view<2 x 3 x f32>) -> (%y: view<8 x 3 x f32>) grid(1) {
  %v = load %x[0, 0] : tile<2 x 3 x f32>
  store %v[1], %y[0, 0]
  store %v[:, -1], %y[1, 0]
  store take %v[0, 3 - 2], %y[2, 0]
  store %v[0] + %v[1], %y[3, 0]
  store %v[0][:, None] + %v[1][None] + 1.0, %y[4, 0]
  // These brackets are those of `take`, and not of `%row`.
  %row = %v[0]
  %reversed = take %row + %row[2 - iota(3)]
  store %reversed, %y[7, 0]
}

// CASE: x=f32[3]:(1,2,3) y==(3,6,9) z==(1,2,3)
tile.op @unit_axes(%x: view<B x f32>) -> (%y: view<B x f32>, %z: view<B x f32>) grid(1) {
  %column = load %x[0] : tile<4 x 1 x f32>
  store reduce add(%column * cast(iota(3) to f32) along 1), %y[0]
  store load %x[0] : tile<1 x 1 x 4 x f32>, %z[0]
}

// CASE: x=f32[2,4]:(1,2,3,4,5,6,7,8) y==(2,3,0,0,6,7,0,0) z==(_,_,1,5,_,_) n==(2,1,1)
tile.op @views_in_a_kernel(%x: view<2 x 4 x f32>)
    -> (%y: view<2 x 4 x f32>, %z: view<3 x 2 x f32>, %n: view<3 x i64>) grid(1) {
  %middle = slice %x along -1 from 1 size 2
  store load %middle[0, 0] : tile<2 x 4 x f32>, %y[0, 0]
  %turned = permute %x [1, 0]
  %row    = slice %z along 0 from 1 size 1
  store load %turned[0, 0] : tile<4 x 2 x f32>, %row[0, 0]
  store dim(%middle, 1), %n[0]
  store dim(slice %turned along 0 from 3 size 5, 0), %n[1]
  store dim(slice %x along 1 from -2 size 3, 1), %n[2]
}

// CASE: x=f32[4]:(1,2,3,4) y=f32[4]:(10) total=f32[1]:(0) y==(11,12,13,14) total==(10)
tile.op @atomic_offset(%x: view<4 x f32>, %y: inout view<4 x f32>,
    %total: inout view<1 x f32>) grid(2) {
  %at = program_id(0) * 2
  %v  = load %x[%at] : tile<2 x f32>
  atomic add %v, %y[%at:]
  atomic add %v, %total[broadcast 0 : tile<2 x i64>]
}

// CASE: x=f32[3,3]:(1,2,3,4,5,6,7,8,9) i=i64[2]:(2,0)
//   y==(7,8,9,1,2,3) z==(_,2,3,_,_,_,_,8,9) first==(7,7,7,1,1,1)
tile.op @gather_offset(%x: view<3 x 3 x f32>, %i: view<2 x i64>)
    -> (%y: view<2 x 3 x f32>, %z: view<3 x 3 x f32>, %first: view<2 x 3 x f32>) grid(1) {
  %rows = load %i[0] : tile<2 x 1 x i64>
  store gather %x[%rows, :] : tile<2 x 3 x f32>, %y[0, 0]
  scatter gather %x[%rows, 1:] : tile<2 x 2 x f32>, %z[%rows, 1:]
  store gather %x[%rows, 0] : tile<2 x 3 x f32>, %first[0, 0]
}

// CASE: a=f32[1]:(0) b=f32[1]:(0) a==(1) b==(2)
tile.op @optional_inout(%a: optional inout view<1 x f32>, %b: inout optional view<1 x f32>)
    grid(1) {
  store 1.0, %a[0]
  store 2.0, %b[0]
}

tile.op private @affine(%x: view<N x f32>, %by: f32 = 2.0, %plus: f32 = 0.0)
    -> (%y: optional view<N x f32>, %z: optional view<N x f32>) grid(N) {
  %v = load %x[program_id(0)] : f32 * %by + %plus
  store %v, %y[program_id(0)]
  store -%v, %z[program_id(0)]
}

// CASE: x=f32[2]:(1,2) y==(2,4) z==(-12,-14)
tile.op @named_arguments(%x: view<N x f32>) -> (%y: view<N x f32>, %z: view<N x f32>) {
  launch @affine(%x) -> (%y)
  launch @affine(plus = 10.0, x = %x) -> (z = %z)
}

// CASE: x=f32[2]:(1,2) y==(7,8)
tile.op @host_counts_down(%x: view<N x f32>) -> (%y: view<N x f32>) {
  for %i = 9 to 5 step -1 {
    launch @affine(%x, 1.0, cast(%i to f64)) -> (%y)
  }
}

tile.func @sum_of(%part: view<? x D x f32>) -> f32 {
  yield reduce add(load %part[0, 0] : tile<4 x D x f32>)
}

// CASE: x=f32[5,2]:(1,2,3,4,5,6,7,8,9,10) y==(10,26,19)
// CASE: x=f32[2*3,{1|100}]
tile.op @slice_into_a_helper(%x: view<...B x D x f32>) -> (%y: view<3 x f32>) grid(1) {
  for %i = 0 to 3 {
    store @sum_of(slice %x along 0 from 2 * %i size 2), %y[%i]
  }
}

// CASE: x=i32[6]:(1,2,3,4,5,6) x==(1,2,13,14,5,6) y==(-1,3,4,-1)
tile.op @indexed_slice(%x: inout view<N x i32>) -> (%y: view<4 x i32>) grid(1) {
  %inner = slice (slice %x along 0 from 1 size 3) along 0 from 1 size 9
  %at    = iota(4) - 1
  store gather %inner[%at] pad -1, %y[0]
  atomic add 10, %inner[%at]
}

// CASE: x=f32[3,{5|300}] at={0|2}
// CASE: x=f32[2,3]:(1,2,3,4,5,6) at=1 y==(0,0,0,3,3,3) last==(3,6)
tile.op @subscripts_of_any_extent(%x: view<B x D x f32>, %at: i64)
    -> (%y: view<B x D x f32>, %last: view<B x f32>) grid(1) {
  %v = load %x[0, 0] : tile<B x D x f32>
  store %v - %v[%at - 1], %y[0, 0]
  store %v[:, -1], %last[0]
}

// CASE: x=f32[3]:(1,2,3) y==(1,_,3)
tile.op @unit_axis_with_a_mask(%x: view<B x f32>) -> (%y: view<B x f32>) grid(1) {
  %kept = iota(4)[:, None] != 1
  store load %x[0] where %kept : tile<4 x 1 x f32>, %y[0] where %kept
}
