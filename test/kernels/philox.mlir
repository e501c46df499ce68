// Random numbers.

// The first case is the published answer of Philox4x32-10 to a key and a counter of zero:
// 6627e8d5 e169c58d bc57ac4c 9b00dbd8.
// CASE: seed=0 n=4 y==(1713891541,-513161843,-1135104948,-1694442536)
// CASE: seed={-7|123456789012345} n={5|1030} start={0|3|-9|8589934592} BLOCK={64|512}
tile.op @bits(%seed: i64, %n: i64 as N, %start: i64 = 0) -> (%y: view<N x i32>)
    tune(BLOCK in [64, 512]) grid(cdiv(N, BLOCK)) {
  %at = program_id(0) * BLOCK
  store random_bits(%seed, %start + %at + iota(BLOCK)), %y[%at]
}

// CASE: seed=i64[] x=f32[3,{7|256}]
tile.op @dropout(%seed: i64, %x: view<B x D x f32>) -> (%y: view<B x D x f32>) grid(B) {
  %row = program_id 0
  %u = random_uniform(%seed, %row * D + iota(D), 1)
  store select(%u < 0.25, 0.0, load %x[%row, 0] : tile<D x f32>), %y[%row, 0]
}

// CASE: seed=5 --relative=1e-6
tile.op @normal(%seed: i64) -> (%y: view<1000 x f32>) grid(1) {
  store random_normal(%seed, iota(1000)), %y[0]
}

// CASE: low=3 high={3|2|4} y==(3,3,3,3,3)
// CASE: low={-5|-9223372036854775807} high={6|9223372036854775807}
tile.op @integers(%low: i64, %high: i64) -> (%y: view<5 x i64>) grid(1) {
  store random_integers(9, iota(5), %low, %high), %y[0]
}
