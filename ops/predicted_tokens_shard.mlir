// predicted_tokens for classes that are split into shards, as over several GPUs.

// Each row's largest logit among the Q classes from `start` on, and its class.
tile.op @predicted_tokens_shard<T in [f32, f16, bf16]>(%logits: view<...N x Q x T>,
    %start: i64) -> (%top: view<...N x f32>, %best: view<...N x i64>)
    tune(ROWS in [1, 2, 4, 8, 16, 32, 64, 128] = 1024 / Q) grid(cdiv(N, ROWS)) {
  %row = program_id(0) * ROWS
  %z   = load %logits[%row, 0] : tile<ROWS x Q x f32>
  store reduce max(%z along 1), %top[%row]
  store %start + argmax(%z along 1), %best[%row]
}

// The best class of each row's best shard, or -1 if its target is ignore_index.
tile.op @predicted_tokens_merge<I in [i64, i32]>(%tops: view<P x ...N x f32>,
    %bests: view<P x ...N x i64>, %target: optional view<...N x I>, %ignore_index: i64 = -100)
    -> (%predicted: view<...N x i64>) grid(cdiv(N, 64)) {
  %row   = program_id(0) * 64
  %shard = argmax(load %tops[0, %row] : tile<P x 64 x f32> along 0)[0]
  %y     = load %target[%row] : tile<64 x i64>
  store select(present(%target) & (%y == %ignore_index), -1,
      gather %bests[%shard, %row + iota(64)]), %predicted[%row]
}
