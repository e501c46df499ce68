// CASE: table=f32[1,3]:(1,2,3) ids=i64[1]:(0) d_y=f32[1,3]:(0) d_best=f32[1,3]:(1,10,100)
//   d_table==(100,10,1)
// CASE: table=f32[7,40]:-1.0..1.0 ids=i64[20]:-1..7 d_y=f32[20,40] d_best=f32[20,3] --relative=1e-5
tile.op @picks(%table: view<V x D x f32>, %ids: view<B x i64>)
    -> (%y: view<B x D x f32>, %best: view<B x 3 x f32>) grid(cdiv(B, 4)) {
  %row = program_id(0) * 4
  %v   = gather %table[load %ids[%row] : tile<4 x 1 x i64>, :] : tile<4 x D x f32>
  store sort(%v along 1) * %v[:, ::-1], %y[%row, 0]
  store top_k(%v, 3 along 1), %best[%row, 0]
}
