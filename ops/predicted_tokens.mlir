// Each row's likeliest class, or -1 if its target is ignore_index.

tile.op @predicted_tokens<T in [f32, f16, bf16], I in [i64, i32]>(
    %logits: view<...N x V x T>, %target: optional view<...N x I>, %ignore_index: i64 = -100)
    -> (%predicted: view<...N x i64>)
    tune(ROWS in [1, 2, 4, 8, 16, 32, 64, 128] = 1024 / V) grid(cdiv(N, ROWS)) {
  %row  = program_id(0) * ROWS
  %best = argmax(load %logits[%row, 0] : tile<ROWS x V x f32> along 1)
  %y    = load %target[%row] : tile<ROWS x i64>
  store select(present(%target) & (%y == %ignore_index), -1, %best[:, 0]), %predicted[%row]
}
