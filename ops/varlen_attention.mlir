// Attention within each of many sequences that lie end to end
//
// Sequence s has the rows of q from q_offsets[s] to q_offsets[s + 1], and likewise of k and v.

tile.import "internal/attention.mlir"

// Cuts the rows into blocks of 128 that stay within a sequence. For each block it gives
// the sequence's first row and length, the block's place in it, and the first row and
// length on the other side. The rows before and after all sequences are two more, with
// nothing on the other side.
tile.op private @sequence_blocks<I in [i32, i64]>(%own: view<N x I>, %other: view<N x I>,
    %rows: i64, %other_rows: i64) -> (%blocks: view<X x 5 x i64>) grid(N + 1) {
  %s     = program_id 0
  %start = load %own[%s - 1] : i64
  %end   = select(%s < N, load %own[%s] : i64, %rows)
  %from  = load %other[%s - 1] : i64
  %to    = select((%s > 0) & (%s < N), load %other[%s] : i64, %from)
  %valid = (%start >= 0) & (%start <= %end) & (%end <= %rows)
      & (%from >= 0) & (%from <= %to) & (%to <= %other_rows)
  check %valid, "offsets must not decrease, and must lie from 0 to the number of rows"
  for %place = 0 to select(%valid, %end - %start, 0) step 128 {
    %at = (%start + %place) / 128 + %s
    store %start, %blocks[%at, 0]
    store %end - %start, %blocks[%at, 1]
    store %place, %blocks[%at, 2]
    store %from, %blocks[%at, 3]
    store %to - %from, %blocks[%at, 4]
  }
}

// The same for this program's BM rows of a block. Past its end there is no other side.
tile.func @block<BM>(%blocks: view<X x 5 x i64>) -> (i64, i64, i64, i64, i64) {
  %at     = program_id(0) * BM / 128
  %length = load %blocks[%at, 1] : i64
  %place  = load %blocks[%at, 2] : i64 + program_id(0) * BM % 128
  yield load %blocks[%at, 0] : i64, %length, %place, load %blocks[%at, 3] : i64,
      select(%place < %length, load %blocks[%at, 4] : i64, 0)
}

// N rows of a head from row `first`, with zeros after `count` of them.
tile.func @rows<N>(%x: view<R x H x D x T>, %first: i64, %count: i64, %h: i64) -> tile<N x D x T> {
  yield load %x[%first, %h, 0] along [0, 2] where iota(N)[:, None] < %count : tile<N x D x T>
}

tile.op private @attend_within<T in [bf16, f16, f32], CAPS in [0, 1], DROPS in [0, 1]>(
    %q: view<L x H x D x T>, %k: view<S x G x D x T>, %v: view<S x G x E x T>,
    %blocks: view<X x 5 x i64>, %scale: f32, %ahead: i64, %behind: i64, %caps: i64 as CAPS,
    %cap: f32, %drops: i64 as DROPS, %rate: f32, %seed: i64)
    -> (%o: view<L x H x E x T>, %lse: optional view<H x L x f32>, %rest: optional view<H x L x f32>)
    tune(BM in [16, 32, 64, 128] = 128) grid(X * (128 / BM), H) {
  %start, %length, %m, %from, %keys = @block<BM>(%blocks)
  %h = program_id 1
  %i = (%m + iota(BM))[:, None]
  %s, %_ = @score(dot(load %q[%start + %m, %h, 0] along [0, 2] : tile<BM x D x T>,
                      permute @rows<S>(%k, %from, %keys, %h * G / H) [1, 0]), %scale, CAPS == 1, %cap)
  %p, %logs, %rests = @softmax(select(@sees(%i, iota(S), %ahead, %behind) & (iota(S) < %keys), %s, -inf))
  %dropped = @is_dropped(DROPS == 1, %rate, %seed, (%h * L + %start + %i) * S + iota(S))
  store dot(cast(@dropout(%p, DROPS == 1, %dropped, %rate) to T), @rows<S>(%v, %from, %keys, %h * G / H)),
      %o[%start + %m, %h, 0] along [0, 2] where %i < %length
  store %logs[:, 0], %lse[%h, %start + %m] where %m + iota(BM) < %length
  store %rests[:, 0], %rest[%h, %start + %m] where %m + iota(BM) < %length
}

tile.op @varlen_attention<T in [bf16, f16, f32], I in [i32, i64]>(%q: view<L x H x D x T>,
    %k: view<S x G x D x T>, %v: view<S x G x E x T>, %q_offsets: view<N x I>,
    %k_offsets: view<N x I>, %scale: f32, %causal: i1 = false, %window: i64 = 0,
    %softcap: f32 = 0.0, %dropout: f32 = 0.0, %seed: i64 = 0)
    -> (%o: view<L x H x E x T>, %lse: optional view<H x L x f32>, %rest: optional view<H x L x f32>) {
  check (H == 0) | ((G > 0) & (H % G == 0)),
      "the {} heads of 'q' must be a multiple of the {} of 'k'", H, G
  check max(D, E) <= 256, "a head may have at most 256 elements, but has {}", max(D, E)
  %ahead, %behind = @reach(%causal, %window, max(L, S))
  %blocks = scratch zeroed : view<L / 128 + N + 1 x 5 x i64>
  launch @sequence_blocks(%q_offsets, %k_offsets, L, S) -> (%blocks)
  launch @attend_within(%q, %k, %v, %blocks, %scale, %ahead, %behind,
      select(%softcap > 0.0, 1, 0), %softcap, select(%dropout > 0.0, 1, 0), %dropout, %seed)
      -> (%o, %lse, %rest)
}

tile.op private @query_gradient_within<T in [bf16, f16, f32], CAPS in [0, 1], DROPS in [0, 1]>(
    %q: view<L x H x D x T>, %k: view<S x G x D x T>, %v: view<S x G x E x T>,
    %blocks: view<X x 5 x i64>, %scale: f32, %ahead: i64, %behind: i64, %caps: i64 as CAPS,
    %cap: f32, %drops: i64 as DROPS, %rate: f32, %seed: i64, %lse: view<H x L x f32>,
    %rest: view<H x L x f32>, %mean: view<H x L x f32>, %do: view<L x H x E x T>)
    -> (%dq: view<L x H x D x T>) tune(BM in [16, 32, 64, 128] = 128) grid(X * (128 / BM), H) {
  %start, %length, %m, %from, %keys = @block<BM>(%blocks)
  %h  = program_id 1
  %at = %start + %m
  %i  = (%m + iota(BM))[:, None]
  %ks = @rows<S>(%k, %from, %keys, %h * G / H)
  %s, %slope = @score(dot(load %q[%at, %h, 0] along [0, 2] : tile<BM x D x T>, permute %ks [1, 0]),
                      %scale, CAPS == 1, %cap)
  %dp = dot(load %do[%at, %h, 0] along [0, 2] : tile<BM x E x T>,
            permute @rows<S>(%v, %from, %keys, %h * G / H) [1, 0])
  %p = @probability(select(@sees(%i, iota(S), %ahead, %behind) & (iota(S) < %keys), %s, -inf),
                    load %lse[%h, %at] along [1] : tile<BM x 1 x f32>,
                    load %rest[%h, %at] along [1] : tile<BM x 1 x f32>)
  %dropped = @is_dropped(DROPS == 1, %rate, %seed, (%h * L + %start + %i) * S + iota(S))
  %d = %p * (@dropout(%dp, DROPS == 1, %dropped, %rate) - load %mean[%h, %at] along [1] : tile<BM x 1 x f32>)
  store dot(cast(%d * %slope to T), %ks) * %scale,
      %dq[%at, %h, 0] along [0, 2] where %i < %length
}

tile.op private @key_gradients_within<T in [bf16, f16, f32], CAPS in [0, 1], DROPS in [0, 1]>(
    %q: view<L x H x D x T>, %k: view<S x G x D x T>, %v: view<S x G x E x T>,
    %blocks: view<X x 5 x i64>, %scale: f32, %ahead: i64, %behind: i64, %caps: i64 as CAPS,
    %cap: f32, %drops: i64 as DROPS, %rate: f32, %seed: i64, %lse: view<H x L x f32>,
    %rest: view<H x L x f32>, %mean: view<H x L x f32>, %do: view<L x H x E x T>)
    -> (%dk: view<S x G x D x T>, %dv: view<S x G x E x T>)
    tune(BK in [16, 32, 64, 128] = 32768 / (D + E)) grid(X * (128 / BK), G) {
  %start, %length, %n, %from, %queries = @block<BK>(%blocks)
  %g = program_id 1
  %j = (%n + iota(BK))[:, None]
  %keys   = load %k[%start + %n, %g, 0] along [0, 2] : tile<BK x D x T>
  %values = load %v[%start + %n, %g, 0] along [0, 2] : tile<BK x E x T>
  %dks, %dvs = for %h = %g * (H / G) to (%g + 1) * (H / G)
      iter(%dk_so_far = 0.0 : tile<BK x D x f32>, %dv_so_far = 0.0 : tile<BK x E x f32>) {
    %holds = iota(L) < %queries
    %qs    = @rows<L>(%q, %from, %queries, %h)
    %dos   = @rows<L>(%do, %from, %queries, %h)
    %s, %slope = @score(dot(%keys, permute %qs [1, 0]), %scale, CAPS == 1, %cap)
    %dp = dot(%values, permute %dos [1, 0])
    %p  = @probability(select(@sees(iota(L), %j, %ahead, %behind) & %holds, %s, -inf),
                       load %lse[%h, %from] where %holds : tile<L x f32>,
                       load %rest[%h, %from] where %holds : tile<L x f32>)
    %dropped = @is_dropped(DROPS == 1, %rate, %seed, (%h * L + %from + iota(L)) * S + %j)
    %d = %p * (@dropout(%dp, DROPS == 1, %dropped, %rate) - load %mean[%h, %from] where %holds : tile<L x f32>)
    yield dot(cast(%d * %slope to T), %qs, %dk_so_far),
        dot(cast(@dropout(%p, DROPS == 1, %dropped, %rate) to T), %dos, %dv_so_far)
  }
  store %dks * %scale, %dk[%start + %n, %g, 0] along [0, 2] where %j < %length
  store %dvs, %dv[%start + %n, %g, 0] along [0, 2] where %j < %length
}

// `o`, `lse` and `rest` are the forward's. 
tile.op @varlen_attention_backward<T in [bf16, f16, f32], I in [i32, i64]>(
    %q: view<L x H x D x T>, %k: view<S x G x D x T>, %v: view<S x G x E x T>,
    %q_offsets: view<N x I>, %k_offsets: view<N x I>, %o: view<L x H x E x T>,
    %lse: view<H x L x f32>, %rest: view<H x L x f32>, %do: view<L x H x E x T>,
    %dlse: optional view<H x L x f32>, %scale: f32, %causal: i1 = false, %window: i64 = 0,
    %softcap: f32 = 0.0, %dropout: f32 = 0.0, %seed: i64 = 0)
    -> (%dq: view<L x H x D x T>, %dk: view<S x G x D x T>, %dv: view<S x G x E x T>) {
  %ahead, %behind = @reach(%causal, %window, max(L, S))
  %caps    = select(%softcap > 0.0, 1, 0)
  %drops   = select(%dropout > 0.0, 1, 0)
  %mean    = scratch : view<H x L x f32>
  %queries = scratch zeroed : view<L / 128 + N + 1 x 5 x i64>
  %keys    = scratch zeroed : view<S / 128 + N + 1 x 5 x i64>
  launch @attention_means(permute %o [1, 0, 2], permute %do [1, 0, 2], %dlse) -> (%mean)
  launch @sequence_blocks(%q_offsets, %k_offsets, L, S) -> (%queries)
  launch @sequence_blocks(%k_offsets, %q_offsets, S, L) -> (%keys)
  launch @query_gradient_within(%q, %k, %v, %queries, %scale, %ahead, %behind, %caps, %softcap,
      %drops, %dropout, %seed, %lse, %rest, %mean, %do) -> (%dq)
  launch @key_gradients_within(%q, %k, %v, %keys, %scale, %ahead, %behind, %caps, %softcap,
      %drops, %dropout, %seed, %lse, %rest, %mean, %do) -> (%dk, %dv)
}
