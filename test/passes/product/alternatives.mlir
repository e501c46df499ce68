// RUN: tw-opt %s --tile-add-alternatives | FileCheck %s
// RUN: tw explain %s --ptxas none --set T=bf16,M=1536,N=3072,K=8192 \
// RUN:   | FileCheck %s --check-prefix=WAVES
// RUN: tw explain %s --ptxas none --set T=bf16,M=2048,N=2048,K=2049 \
// RUN:   | FileCheck %s --check-prefix=RAGGED
// RUN: tw explain %s --ptxas none --set T=f32,M=2048,N=2048,K=4096 \
// RUN:   | FileCheck %s --check-prefix=LARGE
// RUN: tw explain %s --ptxas none --set T=f32,M=65536,N=64,K=256 \
// RUN:   | FileCheck %s --check-prefix=TALL --implicit-check-not=halves
// RUN: tw explain %s --ptxas none --set T=bf16,M=1024,N=1024,K=1024 \
// RUN:   | FileCheck %s --check-prefix=SMALL
// RUN: tw explain %s --ptxas none --set T=bf16,M=1024,N=3072,K=1024 \
// RUN:   | FileCheck %s --check-prefix=FITTED
// RUN: tw explain matmul --op matmul --ptxas none --set T=bf16,M=1536,N=3072,K=8192 \
// RUN:   | FileCheck %s --check-prefix=LARGER
// RUN: tw explain %s --ptxas none --set T=f32,M=1,N=8192,K=4096 \
// RUN:   | FileCheck %s --check-prefix=THIN

// CHECK-LABEL: tile.op private @product_rolled_thin{{[<(]}}
// CHECK-NOT: tile.dot
// CHECK: fma
// CHECK-LABEL: tile.op private @product_rolled_halved{{[<(]}}
// CHECK-COUNT-3: tile.dot
// CHECK-NOT: tile.dot
// CHECK-LABEL: tile.op private @product_rolled_fitted<{{.*}} WIDTH in [96, 128, 160, 192, 224]>
// CHECK-LABEL: tile.op private @product_rolled_shares{{[<(]}}
// CHECK: store %{{.*}}, %shares[
// CHECK-LABEL: tile.op private @product_rolled_finish{{[<(]}}
// CHECK-NOT: dot
// CHECK: load %shares[
// CHECK-LABEL: tile.op private @product_rolled_alternatives{{[<(]}}
// CHECK: launch @operand_halves(
// CHECK: launch @operand_halves_suffice(
// CHECK: launch @product_rolled_halved(
// CHECK: launch @operand_parts(
// CHECK: launch @product_rolled_prepared(

// WAVES: product_rolled_shares for
// WAVES: 132 programs
// WAVES: product_rolled_finish for
// WAVES: product_rolled_head for
// WAVES: 132 programs

// Tiles of 256 columns would leave a quarter of the SMs idle.
// FITTED: product_rolled_fitted (WIDTH=192) for
// FITTED: 128 programs

// Tiles of 128 by 256 would be 144, for 132 SMs.
// LARGER: matmul_tiles_larger (WIDTH=144) for sm_90a with BM=256
// LARGER: 132 programs

// THIN: product_rolled_thin for
// THIN-NOT: wgmma

// RAGGED: operand_rows for
// RAGGED: product_rolled_prepared for
// RAGGED: loads %a_rows ahead, by TMA

// LARGE: product_rolled_halved for sm_90a with BM=128,BN=128
// LARGE: loads %a_halves ahead, by TMA

// Each element of a is used only once.
// TALL: product_rolled_prepared for
// TALL-DAG: loads %a ahead
// TALL-DAG: loads %b_parts ahead

// SMALL: product_rolled for sm_90a with BM=64,BN=128,

tile.op @product<T in [f32, bf16]>(%a: view<M x K x T>, %b: view<K x N x T>)
    -> (%c: view<M x N x T>)
    tune(BM in [64, 128] = 128, BN in [64, 128, 256] = 2 * N - 1)
    grid(cdiv(M, BM), cdiv(N, BN)) {
  %x = load %a[program_id(0) * BM, 0] : tile<BM x K x T>
  %y = load %b[0, program_id(1) * BN] : tile<K x BN x T>
  store dot(%x, %y), %c[program_id(0) * BM, program_id(1) * BN]
}
