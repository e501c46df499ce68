// What release 0.1 offered through `tile.import "cross_entropy.mlir"`.
// The library no longer uses what is defined here.

tile.import "cross_entropy.mlir"

// For each 1024 rows, the sums of ce, z_loss and w[y], and the count kept.
tile.op private @cross_entropy_parts<I in [i64, i32], W in [f32, f16, bf16]>(
    %target: view<N x I>, %weight: optional view<V x W>, %classes: i64 as V,
    %ignore_index: i64, %lse_square_scale: f32, %ce: optional view<N x f32>,
    %z_loss: optional view<N x f32>)
    -> (%parts: view<cdiv(N, 1024) x 4 x f64>) grid(cdiv(N, 1024)) {
  %part = program_id(0)
  %ces  = load %ce[%part * 1024] : tile<1024 x f64>
  %zs   = load %z_loss[%part * 1024] where %lse_square_scale != 0.0 : tile<1024 x f64>
  %y, %kept, %wy = @targets<1024>(%target, %weight, %ignore_index, %part * 1024)
  %ws = reshape cast(%wy to f64) : tile<1024 x f64>
  %ks = reshape cast(%kept to f64) : tile<1024 x f64>
  %a  = reduce add(%ces)
  %b  = reduce add(%zs)
  %c  = reduce add(%ws)
  %d  = reduce add(%ks)
  store %a, %parts[%part, 0]
  store %b, %parts[%part, 1]
  store %c, %parts[%part, 2]
  store %d, %parts[%part, 3]
}

// The reduced losses, and in `scales` what the reduction multiplies ce and
// z_loss by.
tile.op private @cross_entropy_totals(%parts: view<P x 4 x f64>, %mean: i1)
    -> (%loss: optional view<1 x f32>, %z_loss: optional view<1 x f32>,
        %scales: optional view<2 x f32>) grid(1) {
  %sums = for %part = 0 to P step 1024 iter(%sum = 0.0 : tile<1024 x 4 x f64>) {
    yield %sum + load %parts[%part, 0] : tile<1024 x 4 x f64>
  }
  %quads = reshape reduce add(%sums along 0) : tile<1 x 2 x 2 x f64>
  %of_ce, %of_z = split %quads
  %ces, %ws = split %of_ce
  %zs, %ks  = split %of_z
  %ce      = reduce add(%ces)
  %z       = reduce add(%zs)
  %weights = reduce add(%ws)
  %count   = reduce add(%ks)
  %divides  = %mean & (%count > 0.0)
  %ce_scale = select(%divides, 1.0 / %weights, 1.0)
  %z_scale  = select(%divides, 1.0 / %count, 1.0)
  store %ce * %ce_scale + %z * %z_scale, %loss[0]
  store %z * %z_scale, %z_loss[0]
  store %ce_scale, %scales[0]
  store %z_scale, %scales[1]
}
