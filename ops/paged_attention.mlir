// Attention of one query for each sequence and head, over keys and values in pages
//
// Position j of sequence b is row j % R of the page table[b, j / R].

tile.import "internal/attention.mlir"

tile.op private @check_pages<I in [i32, i64], J in [i32, i64]>(%table: view<B x M x I>,
    %lengths: view<B x J>, %pages: i64, %rows: i64) grid(B) {
  %length = load %lengths[program_id(0)] : i64
  %page   = load %table[program_id(0), 0] : tile<M x i64>
  check (%length >= 0) & (%length <= M * %rows),
      "'lengths' must lie from 0 to the positions that a row of 'block_table' covers"
  check (iota(M) * %rows >= %length) | ((%page >= 0) & (%page < %pages)),
      "'block_table' names a page that is outside the cache"
}

// A program takes the heads that share a head of the cache.
tile.op private @attend_to_pages<T in [bf16, f16, f32], I in [i32, i64], J in [i32, i64]>(
    %q: view<B x H x D x T>, %k: view<P x R x G x D x T>, %v: view<P x R x G x E x T>,
    %table: view<B x M x I>, %lengths: view<B x J>, %scale: f32) -> (%o: view<B x H x E x T>)
    tune(BM in [16, 64] = 2 * (H / G) - 1) grid(cdiv(H / G, BM), G, B) {
  %g     = program_id 1
  %b     = program_id 2
  %first = %g * (H / G) + program_id(0) * BM
  %j     = iota(M * R)[:, None]
  %holds = %j < load %lengths[%b] : i64
  %page  = gather %table[%b, %j / R] : tile<M * R x 1 x i64>
  %keys  = gather %k[%page, %j % R, %g, :] where %holds : tile<M * R x D x T>
  %s     = dot(load %q[%b, %first, 0] : tile<BM x D x T>, permute %keys [1, 0]) * %scale
  %p, %_, %__ = @softmax(select(iota(M * R) < load %lengths[%b] : i64, %s, -inf))
  store dot(cast(%p to T), gather %v[%page, %j % R, %g, :] where %holds : tile<M * R x E x T>),
      %o[%b, %first, 0] where (%first + iota(BM))[:, None] < (%g + 1) * (H / G)
}

tile.op @paged_attention<T in [bf16, f16, f32], I in [i32, i64], J in [i32, i64]>(
    %q: view<B x H x D x T>, %k_cache: view<P x R x G x D x T>, %v_cache: view<P x R x G x E x T>,
    %block_table: view<B x M x I>, %lengths: view<B x J>, %scale: f32)
    -> (%o: view<B x H x E x T>) {
  check (H == 0) | ((G > 0) & (H % G == 0)),
      "the {} heads of 'q' must be a multiple of the {} of 'k_cache'", H, G
  check max(D, E) <= 256, "a head may have at most 256 elements, but has {}", max(D, E)
  launch @check_pages(%block_table, %lengths, P, R)
  launch @attend_to_pages(%q, %k_cache, %v_cache, %block_table, %lengths, %scale) -> (%o)
}
