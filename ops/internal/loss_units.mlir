// An f16 has so little range that a gradient must be scaled before it is rounded. Where the
// loss's own scale is not known yet, these find the largest that cannot overflow.

// The largest magnitude in the rows that are not ignored.
tile.op private @largest_kept<T in [f32, f16, bf16], I in [i64, i32]>(%x: view<R x H x T>,
    %target: optional view<R x I>, %ignore_index: i64, %most: inout view<1 x f32>)
    grid(cdiv(H, 1024), cdiv(R, 16)) {
  %row  = program_id(1) * 16
  %kept = ~present(%target) | (load %target[%row] : tile<16 x i64> != %ignore_index)
  %v    = load %x[%row, program_id(0) * 1024] where %kept[:, None] : tile<16 x 1024 x f32>
  atomic max reduce max(abs(%v)), %most[0]
}

tile.func @power_above(%x: f32) -> f32 {
  yield bitcast((bitcast(min(max(%x, 1e-15), 1e15) to i32) + 0x7fffff) & 0x7f800000 to f32)
}

// A row's gradients add up to at most twice `slope`, so `gain` brings them to 2^15. Then
// the `factors` keep dx, dweight and dbias within that too.
tile.op private @loss_factors<W in [f32, f16, bf16]>(%most: view<2 x f32>, %rows: i64,
    %ce_weight: optional view<V x W>, %classes: i64 as V, %scales: view<2 x f32>)
    -> (%gain: view<1 x f32>, %factors: view<3 x f32>, %units: view<3 x f32>) grid(1) {
  %heaviest = reduce max(abs(load %ce_weight[0] pad 1.0 : tile<V x f32>))
  %slope    = @power_above(abs(load %scales[0] : f32) * %heaviest)
  %terms    = select(iota(3) == 0, 1.0, cast(%rows to f32))
  %reach    = @power_above(%terms * load %most[0] pad 1.0 : tile<3 x f32>)
  store 16384.0 / %slope, %gain[0]
  store 1.0 / %reach, %factors[0]
  store %reach * %slope / 16384.0, %units[0]
}

tile.op private @loss_units<T in [f32, f16, bf16], I in [i64, i32], W in [f32, f16, bf16]>(
    %x: view<N x H x T>, %w: view<V x H x T>, %target: view<N x I>,
    %ce_weight: optional view<V x W>, %ignore_index: i64, %scales: view<2 x f32>)
    -> (%gain: view<1 x f32>, %factors: view<3 x f32>, %units: view<3 x f32>) {
  %most = scratch zeroed : view<2 x f32>
  launch @largest_kept(%w, none, 0, slice %most along 0 from 0 size 1) -> ()
  launch @largest_kept(%x, %target, %ignore_index, slice %most along 0 from 1 size 1) -> ()
  launch @loss_factors(%most, N, %ce_weight, V, %scales) -> (%gain, %factors, %units)
}
