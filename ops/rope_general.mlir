// The rotary embedding of rope.mlir, in which
//   - the tables may differ along the batch: they are then B tables of equal
//     length, one after the other, and `tables` is B;
//   - the tables may have R < D columns: the first R elements of each head turn
//     as a head of size R would, and the others are copied;
//   - `position_ids` may have one row, for the whole batch;
//   - sin and cos may differ in type.

tile.import "rope.mlir"

tile.op private @turn_tokens<T in [f32, f16, bf16], U in [f32, f16, bf16, f64],
    W in [f32, f16, bf16, f64], I in [i64, i32], ADJACENT in [1, 0]>(
    %q: view<B x S x HQ x D x T>,
    %k: optional view<B x S x HK x D x T>, %v: optional view<B x S x HV x D x T>,
    %sin: optional view<L x D x U>, %cos: optional view<L x D x W>,
    %position_ids: optional view<BP x S x I>, %length: i64, %step: i64,
    %adjacent: i1 as ADJACENT, %transpose: i1, %base: f64)
    -> (%q_out: view<B x S x HQ x D x T>,
        %k_out: optional view<B x S x HK x D x T>,
        %v_out: optional view<B x S x HV x D x T>)
    tune(HEADS in [8, 16, 32, 64] = 4096 / min(D, 256))
    grid(S * cdiv(max(HQ, max(HK, HV)), HEADS), B, cdiv(D, 256)) {
  call @rotate_token<HEADS, ADJACENT>(%q, %k, %v, %sin, %cos, %position_ids,
      %length, %step, %transpose, %base, %q_out, %k_out, %v_out)
}

tile.func @copy_heads<H>(%x: view<B x S x HEADS x D x T>,
    %y: view<B x S x HEADS x D x T>, %batch: i64, %token: i64, %head: i64,
    %column: i64) {
  %v = load %x[%batch, %token, %head, %column] : tile<H x min(D, 128) x T>
  store %v, %y[%batch, %token, %head, %column]
}

tile.op private @copy_unturned<T in [f32, f16, bf16]>(
    %q: view<B x S x HQ x D x T>,
    %k: optional view<B x S x HK x D x T>, %v: optional view<B x S x HV x D x T>)
    -> (%q_out: view<B x S x HQ x D x T>,
        %k_out: optional view<B x S x HK x D x T>,
        %v_out: optional view<B x S x HV x D x T>)
    tune(HEADS in [8, 16, 32, 64] = 2048 / min(D, 128))
    grid(S * cdiv(max(HQ, max(HK, HV)), HEADS), B, cdiv(D, 128)) {
  GROUPS  = cdiv(max(HQ, max(HK, HV)), HEADS)
  %token  = program_id(0) / GROUPS
  %head   = program_id(0) % GROUPS * HEADS
  %batch  = program_id(1)
  %column = program_id(2) * 128
  call @copy_heads<min(HQ, HEADS)>(%q, %q_out, %batch, %token, %head, %column)
  call @copy_heads<min(HK, HEADS)>(%k, %k_out, %batch, %token, %head, %column)
  call @copy_heads<min(HV, HEADS)>(%v, %v_out, %batch, %token, %head, %column)
}

tile.op @rope_general<T in [f32, f16, bf16], U in [f32, f16, bf16, f64],
    W in [f32, f16, bf16, f64], I in [i64, i32]>(
    %q: view<B x S x HQ x D x T>,
    %k: optional view<B x S x HK x D x T>, %v: optional view<B x S x HV x D x T>,
    %sin: optional view<L x R x U>, %cos: optional view<L x R x W>,
    %position_ids: optional view<BP x S x I>, %tables: i64 = 1,
    %adjacent: i1 = true, %transpose: i1 = false, %base: f64 = 10000.0)
    -> (%q_out: view<B x S x HQ x D x T>,
        %k_out: optional view<B x S x HK x D x T>,
        %v_out: optional view<B x S x HV x D x T>) {
  check present(%sin) == present(%cos), "give both sin and cos, or neither"
  check (present(%k) == present(%k_out)) & (present(%v) == present(%v_out)),
      "k and v each go with their output: give both, or neither"
  if present(%position_ids) {
    check (BP == 1) | (BP == B),
        "'position_ids' must have a batch of 1 or {}, but has {}", B, BP
  }
  %length = L / %tables
  if present(%sin) {
    check (%tables == 1) | (%tables == B),
        "'sin' and 'cos' must have a batch of 1 or {}, but have {}", B, %tables
    check %length * %tables == L,
        "'sin' and 'cos' must hold {} tables of one length, but have {} rows",
        %tables, L
    check (R <= D) & (R % 2 == 0),
        "the last axis of 'sin' and 'cos' must be even and at most {}, but is {}", D, R
    check present(%position_ids) | (B == 0) | (%length >= S),
        "'sin' and 'cos' must have at least {} rows, but have {}", S, %length
  } else {
    check D % 2 == 0, "the last axis of 'q' must be even, but is {}", D
    check %base > 0.0, "the base must be positive, but is {}", %base
  }

  %step  = select(%tables == 1, 0, %length)
  %width = select(present(%sin), R, D)
  if %width == D {
    launch @turn_tokens(%q, %k, %v, %sin, %cos, %position_ids, %length, %step,
        %adjacent, %transpose, %base) -> (%q_out, %k_out, %v_out)
  } else {
    %q_front     = slice %q     along 3 from 0 size R
    %k_front     = slice %k     along 3 from 0 size R
    %v_front     = slice %v     along 3 from 0 size R
    %q_out_front = slice %q_out along 3 from 0 size R
    %k_out_front = slice %k_out along 3 from 0 size R
    %v_out_front = slice %v_out along 3 from 0 size R
    launch @turn_tokens(%q_front, %k_front, %v_front, %sin, %cos, %position_ids,
        %length, %step, %adjacent, %transpose, %base)
        -> (%q_out_front, %k_out_front, %v_out_front)

    %q_rest     = slice %q     along 3 from R size D - R
    %k_rest     = slice %k     along 3 from R size D - R
    %v_rest     = slice %v     along 3 from R size D - R
    %q_out_rest = slice %q_out along 3 from R size D - R
    %k_out_rest = slice %k_out along 3 from R size D - R
    %v_out_rest = slice %v_out along 3 from R size D - R
    launch @copy_unturned(%q_rest, %k_rest, %v_rest)
        -> (%q_out_rest, %k_out_rest, %v_out_rest)
  }
}
