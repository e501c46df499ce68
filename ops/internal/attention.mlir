// What the kinds of attention share. A query at i and a key at j are the same in every
// helper of scalars, so those serve tiles of either orientation.

// A query sees `ahead` keys after its own, and `behind` up to its own. With these and the
// lengths below 2^29, a kernel can compare positions in 32 bits.
tile.func @reach(%causal: i1, %window: i64, %longest: i64) -> (i64, i64) {
  check %longest < (1 << 29), "a sequence must be shorter than 2^29, but has {} rows", %longest
  yield select(%causal | (%window > 0), 0, 1 << 29), select(%window > 0, %window, 1 << 29)
}

tile.func @sees(%i: i64, %j: i64, %ahead: i64, %behind: i64) -> i1 {
  yield (%j - %i <= min(max(%ahead, 0), 1 << 29)) & (%i - %j < min(max(%behind, 0), 1 << 29))
}

// The score of a product of query and key, and its derivative but for the scale.
tile.func @score(%product: f32, %scale: f32, %caps: i1, %cap: f32) -> (f32, f32) {
  %t = tanh(%product * (%scale / %cap))
  yield select(%caps, %t * %cap, %product * %scale),
      select(%caps, fma(-%t, %t, 1.0), 1.0)
}

tile.func @is_dropped(%drops: i1, %rate: f32, %seed: i64, %position: i64) -> i1 {
  yield select(%drops, random_uniform(%seed, %position) < %rate, false)
}

tile.func @dropout(%p: f32, %drops: i1, %dropped: i1, %rate: f32) -> f32 {
  %gain = select(%drops, select(%rate < 1.0, 1.0 / (1.0 - %rate), 0.0), 1.0)
  yield select(%dropped, 0.0, %p * %gain)
}

// The softmax of each row, which is zeros if the row is all -inf. Then the log of its
// sum of exponentials, and what rounding took from that.
tile.func @softmax(%s: tile<M x N x f32>)
    -> (tile<M x N x f32>, tile<M x 1 x f32>, tile<M x 1 x f32>) {
  %top   = reduce max(%s along 1)
  %empty = %top == -inf
  %e     = exp(%s - select(%empty, 0.0, %top))
  %sum   = reduce add(%e along 1)
  %lse   = %top + log(%sum)
  yield %e / select(%empty, 1.0, %sum), %lse, select(%empty, 0.0, %top - %lse + log(%sum))
}

// One element of that softmax again.
tile.func @probability(%s: f32, %lse: f32, %rest: f32) -> f32 {
  %past = %s - select(%lse == -inf, 0.0, %lse)
  yield fast_exp2(fma(%past, 1.442695, %rest * -1.442695))
}

// The mean gradient of a row's probabilities, which the softmax takes from each.
tile.op private @attention_means<T in [bf16, f16, f32]>(%o: view<...B x H x L x E x T>,
    %do: view<...B x H x L x E x T>, %dlse: optional view<...B x H x L x f32>)
    -> (%mean: view<...B x H x L x f32>) grid(cdiv(L, 16), H, B) {
  %m = program_id(0) * 16
  %h = program_id 1
  %b = program_id 2
  %terms = load %o[%b, %h, %m, 0] : tile<16 x E x f32> * load %do[%b, %h, %m, 0] : tile<16 x E x f32>
  store reduce add(%terms along 1)[:, 0] - load %dlse[%b, %h, %m] : tile<16 x f32>, %mean[%b, %h, %m]
}
