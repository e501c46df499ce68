// The kernels that prepare the operands of dots, ahead of the kernel that has them.
// Each takes a batch of matrices whose last axis is the dot's depth, K.

tile.func @corner<W>() -> (i64, i64) {
  yield program_id(0) / cdiv(W, 64) * 32, program_id(0) % cdiv(W, 64) * 64
}

// A copy whose rows TMA can read.
tile.op private @operand_rows<T in [f32, f16, bf16, f8E4M3FN, f8E5M2, i8, u8]>(
    %x: view<...B x R x K x T>)
    -> (%rows: view<...B x R x W x T>) grid(cdiv(W, 64) * cdiv(R, 32), B) {
  %row, %k = @corner<W>()
  store load %x[program_id(1), %row, %k] : tile<32 x 64 x T>,
      %rows[program_id(1), %row, %k]
}

// Three bf16 values that sum to each element, as tile-prepare-dots makes them.
// If `done` holds 1, the product has been made in another way.
tile.op private @operand_parts(%x: view<...B x R x K x f32>, %done: optional view<i32>)
    -> (%parts: view<3 x ...B x R x W x bf16>) grid(cdiv(W, 64) * cdiv(R, 32), B) {
  if (load %done[] : i32) == 0 {
    %row, %k = @corner<W>()
    %v      = load %x[program_id(1), %row, %k] : tile<32 x 64 x f32>
    %finite = abs(%v) < inf
    %least  = select(%v == 0.0, 0.0, 9.183549615799121e-41)
    %size   = select(%finite, max(abs(%v), %least), 1.0)
    %high   = bitcast(bitcast(select(%v < 0.0, -%size, %size) to i32) & -65536 to f32)
    %middle = cast(select(%finite, %v - %high, 0.0) to bf16)
    store %high, %parts[0, program_id(1), %row, %k]
    store %middle, %parts[1, program_id(1), %row, %k]
    store %v - %high - cast(%middle to f32), %parts[2, program_id(1), %row, %k]
  }
}

// Two f16 values whose sum, times the row's scale, is each element. The scale is
// the power of two that puts the row's largest element, `top`, in [2^14, 2^15).
// Only an element below top / 2^16 loses more than its last bit, and it is off by
// at most top / 2^39.
//
// `spreads` gets two numbers for each row: its mass, sum(abs(x)) / top, and how many
// of its elements are faint, which is below top / 2^12.
tile.op private @operand_halves(%x: view<...B x R x K x f32>)
    -> (%halves: view<2 x ...B x R x K x f16>, %scales: view<...B x R x f32>,
        %spreads: view<2 x ...B x R x f32>)
    tune(ROWS in [1, 2, 4, 8, 16] = 2048 / K) grid(cdiv(R, ROWS), B) {
  %b   = program_id(1)
  %row = program_id(0) * ROWS
  %v   = load %x[%b, %row, 0] : tile<ROWS x K x f32>
  %top = reduce max(abs(%v) along 1)
  %sum = reduce add(abs(%v) along 1)
  // Within 2^-48 and 2^48, the product of two scales is a normal f32.
  %fits  = (%top >= 3.552713678800501e-15) & (%top < 281474976710656.0)
  %power = bitcast(bitcast(%top to i32) & 2139095040 to f32)
  %scale = select(%fits, %power / 16384.0, 1.0)
  %u     = %v * (1.0 / %scale)
  %high  = cast(%u to f16)
  store %high, %halves[0, %b, %row, 0]
  store %u - cast(%high to f32), %halves[1, %b, %row, 0]
  %faint = reduce add(cast(abs(%v) < %top / 4096.0 to f32) along 1)
  store %scale, %scales[%b, %row] along [1, 0]
  store select(%fits, %sum / %top, inf), %spreads[0, %b, %row] along [2, 1]
  store select(%fits | (%top == 0.0), %faint, inf), %spreads[1, %b, %row] along [2, 1]
}

// The least mass of any row, and the most faint elements.
tile.func @worst_spread(%spreads: view<2 x R x f32>) -> (f32, f32) {
  %masses, %faints = for %row = 0 to R step 4096
      iter(%mass = inf : tile<4096 x f32>, %faint = 0.0 : tile<4096 x f32>) {
    yield min(%mass, load %spreads[0, %row] pad inf : tile<4096 x f32>),
        max(%faint, load %spreads[1, %row] : tile<4096 x f32>)
  }
  yield reduce min(%masses), reduce max(%faints)
}

// Whether the halves of two operands give their product to the accuracy of f32,
// as those of any `earlier` pairs do.
//
// For a row and a column whose largest elements are 1, sum(abs(a * b)) is at least
// margin / 2^12. Faint elements are off by at most 2^-39 each, which the second
// term below keeps under 2^-23 of that sum. The first asks for so many terms that
// the rounding of an f32 sum outweighs the last bit that the halves lack.
tile.op private @operand_halves_suffice(%a: view<2 x ...P x f32>,
    %b: view<2 x ...Q x f32>, %earlier: optional view<i32>)
    -> (%suffice: view<i32>) grid(1) {
  %a_mass, %a_faint = @worst_spread(%a)
  %b_mass, %b_faint = @worst_spread(%b)
  %margin = max(%a_mass - %b_faint, %b_mass - %a_faint)
  %faint  = %a_faint + %b_faint
  %holds  = (%faint < inf) & (%margin >= 16.0 + %faint / 16.0)
  store select(%holds, load %earlier[] pad 1 : i32, 0), %suffice[]
}
