// RUN: tw-opt %s --tile-add-alternatives | FileCheck %s
// RUN: tw explain %s --set M=65536,N=4096 | FileCheck %s --check-prefix=CHOSEN
// RUN: tw explain %s --set M=64,N=4096 | FileCheck %s --check-prefix=FEW

// One loop carries the maximum, the sum and the product.
// CHECK-LABEL: @causal_swept(
// CHECK:         :3 = scf.for {{.*}} iter_args
// CHECK:           %[[SCORES:.*]] = tile.dot
// CHECK:           scf.if
// CHECK-NEXT:        scf.yield %[[SCORES]]
// CHECK:             tile.select
// CHECK-NOT:       tile.div
// CHECK:           tile.fast_exp2
// CHECK:           tile.dot
// CHECK-NOT:     scf.for
// CHECK:         store

// CHOSEN: causal_swept for sm_90a
// CHOSEN: 0 bytes spilled
// CHOSEN-COUNT-2: by wgmma
// FEW: causal_parts for
// FEW: causal_combine for
tile.op @causal(%q: view<M x 64 x f16>, %k: view<N x 64 x f16>, %v: view<N x 64 x f16>)
    -> (%o: view<M x 64 x f16>) grid(cdiv(M, 128)) {
  %m = program_id(0) * 128
  %s = dot(load %q[%m, 0] : tile<128 x 64 x f16>, load %k[0, 0] along [1, 0] : tile<64 x N x f16>)
  %t = select(iota(N) <= (%m + iota(128))[:, None], %s / 8.0, -inf)
  %e = exp(%t - reduce max(%t along 1))
  store dot(cast(%e / reduce add(%e along 1) to f16), load %v[0, 0] : tile<N x 64 x f16>), %o[%m, 0]
}
