// o = dropout(softmax(mask(cap(q k^T * scale) + bias))) v
//
// H / G neighbouring heads of q share one of k and v.

tile.import "internal/attention.mlir"

tile.op private @attend<T in [bf16, f16, f32], U in [bf16, f16, f32], CAPS in [0, 1],
    DROPS in [0, 1]>(%q: view<...B x H x L x D x T>, %k: view<...B x G x S x D x T>,
    %v: view<...B x G x S x E x T>, %keep: optional view<...B x H x L x S x i1>,
    %bias: optional view<...B x H x L x S x U>, %scale: f32, %ahead: i64, %behind: i64,
    %caps: i64 as CAPS, %cap: f32, %drops: i64 as DROPS, %rate: f32, %seed: i64)
    -> (%o: view<...B x H x L x E x T>, %lse: optional view<...B x H x L x f32>,
        %rest: optional view<...B x H x L x f32>)
    tune(BM in [16, 32, 64, 128, 256] = min(2 * L - 1, 128)) grid(cdiv(L, BM), H, B) {
  %m = program_id(0) * BM
  %h = program_id 1
  %b = program_id 2
  %i = (%m + iota(BM))[:, None]
  %raw, %_ = @score(dot(load %q[%b, %h, %m, 0] : tile<BM x D x T>,
                        load %k[%b, %h * G / H, 0, 0] along [3, 2] : tile<D x S x T>),
                    %scale, CAPS == 1, %cap)
  %s = select(present(%bias), %raw + load %bias[%b, %h, %m, 0] : tile<BM x S x f32>, %raw)
  %kept = select(present(%keep), load %keep[%b, %h, %m, 0] : tile<BM x S x i1>, true)
  %p, %logs, %rests = @softmax(select(@sees(%i, iota(S), %ahead, %behind),
                                      select(%kept, %s, -inf), -inf))
  %dropped = @is_dropped(DROPS == 1, %rate, %seed, ((%b * H + %h) * L + %i) * S + iota(S))
  store dot(cast(@dropout(%p, DROPS == 1, %dropped, %rate) to T),
            load %v[%b, %h * G / H, 0, 0] : tile<S x E x T>), %o[%b, %h, %m, 0]
  store %logs[:, 0], %lse[%b, %h, %m]
  store %rests[:, 0], %rest[%b, %h, %m]
}

tile.op @scaled_dot_product_attention<T in [bf16, f16, f32], U in [bf16, f16, f32]>(
    %q: view<...B x H x L x D x T>, %k: view<...B x G x S x D x T>,
    %v: view<...B x G x S x E x T>, %keep: optional view<...B x H x L x S x i1>,
    %bias: optional view<...B x H x L x S x U>, %scale: f32, %causal: i1 = false,
    %window: i64 = 0, %softcap: f32 = 0.0, %dropout: f32 = 0.0, %seed: i64 = 0)
    -> (%o: view<...B x H x L x E x T>, %lse: optional view<...B x H x L x f32>,
        %rest: optional view<...B x H x L x f32>) {
  check (H == 0) | ((G > 0) & (H % G == 0)), "the {} heads of 'q' must be a multiple of the {} of 'k'", H, G
  check max(D, E) <= 256, "a head may have at most 256 elements, but has {}", max(D, E)
  %ahead, %behind = @reach(%causal, %window, max(L, S))
  launch @attend(%q, %k, %v, %keep, %bias, %scale, %ahead, %behind,
      select(%softcap > 0.0, 1, 0), %softcap, select(%dropout > 0.0, 1, 0), %dropout, %seed)
      -> (%o, %lse, %rest)
}

// The gradients of the scores of BM queries from m and BN keys from n, and of their
// products but for the scale.
tile.func @score_gradients<BM, BN>(%q: view<...B x H x L x D x T>, %k: view<...B x G x S x D x T>,
    %v: view<...B x G x S x E x T>, %keep: view<...B x H x L x S x i1>,
    %bias: view<...B x H x L x S x U>, %scale: f32, %ahead: i64, %behind: i64, %caps: i1,
    %cap: f32, %drops: i1, %rate: f32, %seed: i64, %lse: view<...B x H x L x f32>,
    %rest: view<...B x H x L x f32>, %mean: view<...B x H x L x f32>,
    %do: view<...B x H x L x E x T>, %b: i64, %h: i64, %m: i64, %n: i64)
    -> (tile<BM x BN x f32>, tile<BM x BN x f32>) {
  %i = (%m + iota(BM))[:, None]
  %j = %n + iota(BN)
  %raw, %slope = @score(dot(load %q[%b, %h, %m, 0] : tile<BM x D x T>,
                            load %k[%b, %h * G / H, %n, 0] along [3, 2] : tile<D x BN x T>),
                        %scale, %caps, %cap)
  %s = select(present(%bias), %raw + load %bias[%b, %h, %m, %n] : tile<BM x BN x f32>, %raw)
  %kept = select(present(%keep), load %keep[%b, %h, %m, %n] : tile<BM x BN x i1>, true)
  %p = @probability(select(@sees(%i, %j, %ahead, %behind), select(%kept, %s, -inf), -inf),
                    load %lse[%b, %h, %m] along [2] : tile<BM x 1 x f32>,
                    load %rest[%b, %h, %m] along [2] : tile<BM x 1 x f32>)
  %dp = dot(load %do[%b, %h, %m, 0] : tile<BM x E x T>,
            load %v[%b, %h * G / H, %n, 0] along [3, 2] : tile<E x BN x T>)
  %dropped = @is_dropped(%drops, %rate, %seed, ((%b * H + %h) * L + %i) * S + %j)
  %ds = %p * (@dropout(%dp, %drops, %dropped, %rate)
              - load %mean[%b, %h, %m] along [2] : tile<BM x 1 x f32>)
  yield %ds, %ds * %slope
}

tile.op private @query_gradient<T in [bf16, f16, f32], U in [bf16, f16, f32], CAPS in [0, 1],
    DROPS in [0, 1]>(%q: view<...B x H x L x D x T>, %k: view<...B x G x S x D x T>,
    %v: view<...B x G x S x E x T>, %keep: optional view<...B x H x L x S x i1>,
    %bias: optional view<...B x H x L x S x U>, %scale: f32, %ahead: i64, %behind: i64,
    %caps: i64 as CAPS, %cap: f32, %drops: i64 as DROPS, %rate: f32, %seed: i64,
    %lse: view<...B x H x L x f32>, %rest: view<...B x H x L x f32>,
    %mean: view<...B x H x L x f32>, %do: view<...B x H x L x E x T>)
    -> (%dq: view<...B x H x L x D x T>)
    tune(BM in [16, 32, 64, 128] = 2 * L - 1) grid(cdiv(L, BM), H, B) {
  %m = program_id(0) * BM
  %h = program_id 1
  %b = program_id 2
  %_, %d = @score_gradients<BM, S>(%q, %k, %v, %keep, %bias, %scale, %ahead, %behind, CAPS == 1,
      %cap, DROPS == 1, %rate, %seed, %lse, %rest, %mean, %do, %b, %h, %m, 0)
  store dot(cast(%d to T), load %k[%b, %h * G / H, 0, 0] : tile<S x D x T>) * %scale,
      %dq[%b, %h, %m, 0]
}

tile.op private @bias_gradient<T in [bf16, f16, f32], U in [bf16, f16, f32], CAPS in [0, 1],
    DROPS in [0, 1]>(%q: view<...B x H x L x D x T>, %k: view<...B x G x S x D x T>,
    %v: view<...B x G x S x E x T>, %keep: optional view<...B x H x L x S x i1>,
    %bias: optional view<...B x H x L x S x U>, %scale: f32, %ahead: i64, %behind: i64,
    %caps: i64 as CAPS, %cap: f32, %drops: i64 as DROPS, %rate: f32, %seed: i64,
    %lse: view<...B x H x L x f32>, %rest: view<...B x H x L x f32>,
    %mean: view<...B x H x L x f32>, %do: view<...B x H x L x E x T>)
    -> (%dbias: view<...B x H x L x S x U>) grid(cdiv(L, 64) * cdiv(S, 32), H, B) {
  %m = program_id(0) / cdiv(S, 32) * 64
  %n = program_id(0) % cdiv(S, 32) * 32
  %ds, %_ = @score_gradients<64, 32>(%q, %k, %v, %keep, %bias, %scale, %ahead, %behind, CAPS == 1,
      %cap, DROPS == 1, %rate, %seed, %lse, %rest, %mean, %do, program_id(2), program_id(1), %m, %n)
  store %ds, %dbias[program_id(2), program_id(1), %m, %n]
}

// Here the keys are the rows, so that the left operands of their gradients are in registers
// already. With `sums`, each program also adds its part of the queries' gradient to that.
tile.op private @key_gradients<T in [bf16, f16, f32], U in [bf16, f16, f32], CAPS in [0, 1],
    DROPS in [0, 1]>(%q: view<...B x H x L x D x T>, %k: view<...B x G x S x D x T>,
    %v: view<...B x G x S x E x T>, %keep: optional view<...B x H x L x S x i1>,
    %bias: optional view<...B x H x L x S x U>, %scale: f32, %ahead: i64, %behind: i64,
    %caps: i64 as CAPS, %cap: f32, %drops: i64 as DROPS, %rate: f32, %seed: i64,
    %lse: view<...B x H x L x f32>, %rest: view<...B x H x L x f32>,
    %mean: view<...B x H x L x f32>, %do: view<...B x H x L x E x T>,
    %sums: optional inout view<...B x H x L x D x f32>)
    -> (%dk: view<...B x G x S x D x T>, %dv: view<...B x G x S x E x T>)
    tune(BK in [16, 32, 64, 128] = min(2 * S - 1, 32768 / (D + E))) grid(cdiv(S, BK), G, B) {
  %n = program_id(0) * BK
  %g = program_id 1
  %b = program_id 2
  %j = (%n + iota(BK))[:, None]
  %keys   = load %k[%b, %g, %n, 0] : tile<BK x D x T>
  %values = load %v[%b, %g, %n, 0] : tile<BK x E x T>
  %dks, %dvs = for %h = %g * (H / G) to (%g + 1) * (H / G)
      iter(%dk_so_far = 0.0 : tile<BK x D x f32>, %dv_so_far = 0.0 : tile<BK x E x f32>) {
    %qs  = load %q[%b, %h, 0, 0] : tile<L x D x T>
    %dos = load %do[%b, %h, 0, 0] : tile<L x E x T>
    %logs  = load %lse[%b, %h, 0] : tile<L x f32>
    %rests = load %rest[%b, %h, 0] : tile<L x f32>
    %means = load %mean[%b, %h, 0] : tile<L x f32>
    %raw, %slope = @score(dot(%keys, permute %qs [1, 0]), %scale, CAPS == 1, %cap)
    %dp = dot(%values, permute %dos [1, 0])
    %s = select(present(%bias), %raw + load %bias[%b, %h, 0, %n] along [3, 2] : tile<BK x L x f32>, %raw)
    %kept = select(present(%keep), load %keep[%b, %h, 0, %n] along [3, 2] : tile<BK x L x i1>, true)
    // A key past the end has a score of 0, which may be far above all others.
    %seen = @sees(iota(L), %j, %ahead, %behind) & (%j < S)
    %p = @probability(select(%seen, select(%kept, %s, -inf), -inf), %logs, %rests)
    %dropped = @is_dropped(DROPS == 1, %rate, %seed, ((%b * H + %h) * L + iota(L)) * S + %j)
    %d = cast(%p * (@dropout(%dp, DROPS == 1, %dropped, %rate) - %means) * %slope to T)
    %dv_next = dot(cast(@dropout(%p, DROPS == 1, %dropped, %rate) to T), %dos, %dv_so_far)
    atomic add dot(permute %d [1, 0], %keys), %sums[%b, %h, :, :]
    yield dot(%d, %qs, %dk_so_far), %dv_next
  }
  store %dks * %scale, %dk[%b, %g, %n, 0]
  store %dvs, %dv[%b, %g, %n, 0]
}

tile.op private @round_sums<T in [bf16, f16, f32]>(%sums: view<...B x H x L x D x f32>,
    %scale: f32) -> (%dq: view<...B x H x L x D x T>) grid(cdiv(L, 32), H, B) {
  %m = program_id(0) * 32
  store load %sums[program_id(2), program_id(1), %m, 0] : tile<32 x D x f32> * %scale,
      %dq[program_id(2), program_id(1), %m, 0]
}

// `o`, `lse` and `rest` are the forward's. `dk` and `dv` are given together or not at all.
// If `unordered`, `dq` may be summed with atomics, which saves two products of seven.
tile.op @scaled_dot_product_attention_backward<T in [bf16, f16, f32], U in [bf16, f16, f32]>(
    %q: view<...B x H x L x D x T>, %k: view<...B x G x S x D x T>,
    %v: view<...B x G x S x E x T>, %keep: optional view<...B x H x L x S x i1>,
    %bias: optional view<...B x H x L x S x U>, %o: view<...B x H x L x E x T>,
    %lse: view<...B x H x L x f32>, %rest: view<...B x H x L x f32>,
    %do: view<...B x H x L x E x T>, %dlse: optional view<...B x H x L x f32>, %scale: f32,
    %causal: i1 = false, %window: i64 = 0, %softcap: f32 = 0.0, %dropout: f32 = 0.0,
    %seed: i64 = 0, %unordered: i1 = false)
    -> (%dq: optional view<...B x H x L x D x T>, %dk: optional view<...B x G x S x D x T>,
        %dv: optional view<...B x G x S x E x T>, %dbias: optional view<...B x H x L x S x U>) {
  check present(%dk) == present(%dv), "'dk' and 'dv' must be given together"
  %ahead, %behind = @reach(%causal, %window, max(L, S))
  %caps  = select(%softcap > 0.0, 1, 0)
  %drops = select(%dropout > 0.0, 1, 0)
  %mean  = scratch : view<B x H x L x f32>
  launch @attention_means(%o, %do, %dlse) -> (%mean)
  if %unordered & present(%dq) & present(%dk) & (bits(%q) == 16) & (D + E <= 256) {
    %sums = scratch zeroed : view<B x H x L x D x f32>
    launch @key_gradients(%q, %k, %v, %keep, %bias, %scale, %ahead, %behind, %caps, %softcap,
        %drops, %dropout, %seed, %lse, %rest, %mean, %do, %sums) -> (%dk, %dv)
    launch @round_sums(%sums, %scale) -> (%dq)
  } else {
    if present(%dq) {
      launch @query_gradient(%q, %k, %v, %keep, %bias, %scale, %ahead, %behind, %caps, %softcap,
          %drops, %dropout, %seed, %lse, %rest, %mean, %do) -> (%dq)
    }
    if present(%dk) {
      launch @key_gradients(%q, %k, %v, %keep, %bias, %scale, %ahead, %behind, %caps, %softcap,
          %drops, %dropout, %seed, %lse, %rest, %mean, %do) -> (%dk, %dv)
    }
  }
  if present(%dbias) {
    launch @bias_gradient(%q, %k, %v, %keep, %bias, %scale, %ahead, %behind, %caps, %softcap,
        %drops, %dropout, %seed, %lse, %rest, %mean, %do) -> (%dbias)
  }
}
