// RUN: tw-opt %s --verify-diagnostics

// Spellings that may not mean what they seem to, each beside the plain ones, which
// get no warning. kernels/syntax.mlir checks their values.

tile.op @floor_division(%x: view<N x f32>) grid(1) {
  // expected-warning @+1 {{'// 2' is a comment; to divide integers and round down, write '/ 2', and to keep a comment, put it on a line of its own}}
  %a = N // 2
  // expected-warning @+1 {{write '/ N + 1'}}
  %b = program_id(0) // N + 1
  // expected-warning @+1 {{write '/ (N - 1)'}}
  %c = dim %x, 0 // (N - 1)
  %d = N / 2
  %e = N // 2 rows for each program
  %f = N // rows
}

tile.op @reduce_then_operator(%x: view<N x f32>) grid(1) {
  %v = load %x[0] : tile<N x f32>
  // expected-warning @+1 {{write 'let reduce add(...) / ...', and to keep them inside, 'reduce add((...) / ...)'}}
  %a = reduce add(%v) / N
  %b = let reduce add(%v) / N
  %c = reduce add((%v) / N)
  %d = reduce add (%v) / N along 0
  %e = reduce add(%v along 0) / N
}

tile.op @stuck_index(%x: inout view<B x D x f32>, %at: i64) grid(1) {
  %rows = iota(4)[:, None]
  // expected-warning @+1 {{index 1 of this gather names one element for a whole axis of the tile; if it is an offset, as in a load, write '%at:', and if one element is meant, write 'broadcast %at : tile<4 x 8 x i64>'}}
  %v = gather %x[%rows, %at] : tile<4 x 8 x f32>
  // expected-warning @+1 {{index 1 of this scatter}}
  scatter %v, %x[%rows, %at]
  // expected-warning @+1 {{index 0 of this atomic}}
  atomic add %v, %x[%at, iota(8)]
  atomic add %v, %x[%at:, iota(8)]
  atomic add %v, %x[broadcast %at : tile<4 x 8 x i64>, iota(8)]
  %column = gather %x[%rows, %at]
}

tile.op @name_with_a_minus(%k: i64) grid(1) {
  %k-1 = %k + 7
  // expected-warning @+1 {{%k-1 is one name; to subtract, write %k - 1}}
  %a = %k-1
}

tile.op @huge_float() grid(1) {
  // expected-warning @+1 {{this number is too large for any float; write inf}}
  %a = 1.0e999
}
