// FP8: its casts, and the ops that never round.

// CASE: F=f8E4M3FN x=f32[10]:(448,464,465,-1e9,inf,nan,0.0009765625,0.001,17,-0.0) --signed-zeros
//   y==(448,448,nan,nan,nan,nan,0,0.001953125,16,-0.0)
//   z==(448,448,448,-448,448,nan,0,0.001953125,16,-0.0)
// CASE: F=f8E5M2 x=f32[6]:(57344,61439,61440,-inf,nan,9)
//   y==(57344,57344,inf,-inf,nan,8) z==(57344,57344,57344,-57344,nan,8)
// CASE: F={f8E4M3FN|f8E5M2} T={f32|f16|bf16|f64|i32|u8} x=T[{32|1000}]:edges --signed-zeros
// CASE: F={f8E4M3FN|f8E5M2} x=f32[4000]:{-0.02..0.02|-0.0001..0.0001|-500.0..500.0|-70000.0..70000.0}
//   --signed-zeros
// CASE: F={f8E4M3FN|f8E5M2} x=f32[2000]:-1000..1000
tile.op @narrow<T in [f32, f16, bf16, f64, i32, u8], F in [f8E4M3FN, f8E5M2]>(%x: view<N x T>)
    -> (%y: view<N x F>, %z: view<N x F>) grid(1) {
  %v = load %x[0] : tile<N x T>
  store %v, %y[0]
  store saturating_cast(%v to F), %z[0]
}

// Every value, together and one at a time.
// CASE: F={f8E4M3FN|f8E5M2} T={f32|f16|bf16|f64|i16|u8|i1} --signed-zeros
tile.op @widen<F in [f8E4M3FN, f8E5M2], T in [f32, f16, bf16, f64, i16, u8, i1]>()
    -> (%y: view<256 x 8 x T>, %z: view<256 x T>, %other: view<256 x 8 x f8E5M2>) grid(256) {
  %i = program_id 0
  store bitcast(cast(%i to u8) to F), %z[%i]
  if %i == 0 {
    %v = bitcast(cast(iota(256)[:, None] ^ iota(8) to u8) to F)
    store %v, %y[0, 0]
    store %v, %other[0, 0]
  }
}

// CASE: x=f8E4M3FN[4]:(-2,-448,-3,-2.5) low=-3 y==(2,448,3,2.5, -2,-3,-3,-2.5, -448,-3,-2.5,-2)
//   top==(-2) at==(0)
// CASE: F={f8E4M3FN|f8E5M2} x=F[{29|300}]:{edges|-9..-1} low=1.5
tile.op @exact<F in [f8E4M3FN, f8E5M2]>(%x: view<N x F>, %low: F)
    -> (%y: view<3 x N x F>, %top: view<F>, %at: view<i64>) grid(1) {
  %v = load %x[0] : tile<N x F>
  store abs(%v), %y[0, 0]
  store select(%v > %low, %v, %low), %y[1, 0]
  store sort(%v), %y[2, 0]
  store reduce max(load %x[0] pad -inf : tile<512 x F>), %top[]
  store argmax(%v), %at[]
}

// CASE: T=i32 S=i8 x=T[4]:(-200,-128,127,200) y==(-128,-128,127,127)
// CASE: T=u64 S=i64 x=T[2]:(-1,5) y==(9223372036854775807,5)
// CASE: T=f32 S=f16 x=T[3]:(1e9,-inf,nan) y==(65504,-65504,nan)
// CASE: T={i8|u8|i32|u32|i64|u64|f16|f32|f64} S={i8|u8|u16|i64|u64|f16|bf16|f32} x=T[32]:edges
tile.op @saturate<T in [i8, u8, i32, u32, i64, u64, f16, f32, f64],
    S in [i8, u8, u16, i64, u64, f16, bf16, f32]>(%x: view<N x T>) -> (%y: view<N x S>) grid(1) {
  store saturating_cast(load %x[0] : tile<N x T> to S), %y[0]
}
