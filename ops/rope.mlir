// Rotary position embedding. Each head's elements form pairs (a, b): adjacent
// ones (2i, 2i + 1), or one from each half (i, i + D / 2).
//   y[a] = x[a] * cos[a] - x[b] * sin[a]
//   y[b] = x[b] * cos[b] + x[a] * sin[b]
// Without tables, pair i turns by position * base^(-2i / D). With `transpose`,
// the op is its own backward. rope_general.mlir takes more shapes of table.

// A program takes P pairs of each head, starting at pair %pair. They lie in one
// run of 2P elements, or in two runs of P.
tile.func @unzip<P>(%run: tile<H x 2 * P x f32>)
    -> (tile<H x P x f32>, tile<H x P x f32>) {
  %a, %b = split reshape %run : tile<H x P x 2 x f32>
  yield %a, %b
}

tile.func @table_pairs<P, ADJACENT>(%table: view<L x D x U>, %position: i64,
    %pair: i64) -> (tile<1 x P x f32>, tile<1 x P x f32>) {
  %a, %b = if ADJACENT == 1 {
    yield @unzip<P>(load %table[%position, 2 * %pair] : tile<1 x 2 * P x f32>)
  } else {
    yield load %table[%position, %pair] : tile<1 x P x f32>,
        load %table[%position, D / 2 + %pair] : tile<1 x P x f32>
  }
  yield %a, %b
}

tile.func @rotate<H, ADJACENT>(
    %x: view<B x S x HEADS x D x T>, %y: view<B x S x HEADS x D x T>,
    %batch: i64, %token: i64, %head: i64, %pair: i64,
    %cos_a: tile<1 x P x f32>, %cos_b: tile<1 x P x f32>,
    %sin_a: tile<1 x P x f32>, %sin_b: tile<1 x P x f32>) {
  %a, %b = if ADJACENT == 1 {
    yield @unzip<P>(load %x[%batch, %token, %head, 2 * %pair] : tile<H x 2 * P x f32>)
  } else {
    yield load %x[%batch, %token, %head, %pair] : tile<H x P x f32>,
        load %x[%batch, %token, %head, D / 2 + %pair] : tile<H x P x f32>
  }
  %ya = fma(%a, %cos_a, %b * -%sin_a)
  %yb = fma(%b, %cos_b, %a * %sin_b)
  if ADJACENT == 1 {
    %pairs = join %ya, %yb
    %run   = reshape %pairs : tile<H x 2 * P x f32>
    store %run, %y[%batch, %token, %head, 2 * %pair]
  } else {
    store %ya, %y[%batch, %token, %head, %pair] where %pair + iota(P) < D / 2
    store %yb, %y[%batch, %token, %head, D / 2 + %pair]
  }
}

// One program's work. Batch entry b uses `length` rows of the tables, from row
// b * `step`. If `position_ids` has one row, all entries share it.
tile.func @rotate_token<HEADS, ADJACENT>(%q: view<B x S x HQ x D x T>,
    %k: view<B x S x HK x D x T>, %v: view<B x S x HV x D x T>,
    %sin: view<L x D x U>, %cos: view<L x D x W>, %position_ids: view<BP x S x I>,
    %length: i64, %step: i64, %transpose: i1, %base: f64,
    %q_out: view<B x S x HQ x D x T>, %k_out: view<B x S x HK x D x T>,
    %v_out: view<B x S x HV x D x T>) {
  GROUPS = cdiv(max(HQ, max(HK, HV)), HEADS)
  PAIRS  = min(D / 2, 128)
  %token = program_id(0) / GROUPS
  %head  = program_id(0) % GROUPS * HEADS
  %batch = program_id(1)
  %pair  = program_id(2) * 128

  %given    = load %position_ids[min(%batch, BP - 1), %token] : i64
  %position = select(present(%position_ids), %given, %token)
  %cos_a, %cos_b, %sin_a, %sin_b = if present(%sin) {
    if present(%position_ids) {
      check (%position >= 0) & (%position < %length),
          "position_ids holds a position that is outside the sin and cos tables"
    }
    %row = %batch * %step + %position
    yield @table_pairs<PAIRS, ADJACENT>(%cos, %row, %pair),
        @table_pairs<PAIRS, ADJACENT>(%sin, %row, %pair)
  } else {
    // Whole turns are dropped in f64, so that far positions keep their angle.
    %speed = exp2(cast(%pair + iota(PAIRS)[None] to f64) * (log2(%base) * (-2.0 / D)))
    %turns = %speed * (cast(%position to f64) * 0.15915494309189535)
    %angle = cast(2.0 * (%turns - round(%turns)) to f32)
    %c = cospi(%angle)
    %s = sinpi(%angle)
    yield %c, %c, %s, %s
  }
  %turn_a = select(%transpose, -%sin_b, %sin_a)
  %turn_b = select(%transpose, -%sin_a, %sin_b)

  call @rotate<min(HQ, HEADS), ADJACENT>(%q, %q_out, %batch, %token, %head,
      %pair, %cos_a, %cos_b, %turn_a, %turn_b)
  call @rotate<min(HK, HEADS), ADJACENT>(%k, %k_out, %batch, %token, %head,
      %pair, %cos_a, %cos_b, %turn_a, %turn_b)
  call @rotate<min(HV, HEADS), ADJACENT>(%v, %v_out, %batch, %token, %head,
      %pair, %cos_a, %cos_b, %turn_a, %turn_b)
}

tile.op private @rope_tokens<T in [f32, f16, bf16], U in [f32, f16, bf16, f64],
    I in [i64, i32], ADJACENT in [1, 0]>(
    %q: view<B x S x HQ x D x T>,
    %k: optional view<B x S x HK x D x T>, %v: optional view<B x S x HV x D x T>,
    %sin: optional view<L x D x U>, %cos: optional view<L x D x U>,
    %position_ids: optional view<B x S x I>,
    %adjacent: i1 as ADJACENT, %transpose: i1, %base: f64)
    -> (%q_out: view<B x S x HQ x D x T>,
        %k_out: optional view<B x S x HK x D x T>,
        %v_out: optional view<B x S x HV x D x T>)
    tune(HEADS in [8, 16, 32, 64] = 4096 / min(D, 256))
    grid(S * cdiv(max(HQ, max(HK, HV)), HEADS), B, cdiv(D, 256)) {
  call @rotate_token<HEADS, ADJACENT>(%q, %k, %v, %sin, %cos, %position_ids,
      L, 0, %transpose, %base, %q_out, %k_out, %v_out)
}

tile.op @rope<T in [f32, f16, bf16], U in [f32, f16, bf16, f64], I in [i64, i32]>(
    %q: view<B x S x HQ x D x T>,
    %k: optional view<B x S x HK x D x T>, %v: optional view<B x S x HV x D x T>,
    %sin: optional view<L x D x U>, %cos: optional view<L x D x U>,
    %position_ids: optional view<B x S x I>,
    %adjacent: i1 = true, %transpose: i1 = false, %base: f64 = 10000.0)
    -> (%q_out: view<B x S x HQ x D x T>,
        %k_out: optional view<B x S x HK x D x T>,
        %v_out: optional view<B x S x HV x D x T>) {
  check D % 2 == 0, "the last axis of q must be even, but is {}", D
  check present(%sin) == present(%cos), "give both sin and cos, or neither"
  check (present(%k) == present(%k_out)) & (present(%v) == present(%v_out)),
      "k and v each go with their output: give both, or neither"
  if present(%sin) {
    check L >= S, "sin and cos must have at least {} rows, but have {}", S, L
  } else {
    check %base > 0.0, "the base must be positive, but is {}", %base
  }
  launch @rope_tokens(%q, %k, %v, %sin, %cos, %position_ids, %adjacent,
      %transpose, %base) -> (%q_out, %k_out, %v_out)
}
