// DEFINE: %{compile} = tw compile %s --set M=4096,K=4096,N=4096,warps=8
// RUN: %{compile} --arch sm_90a --set cluster=1 \
// RUN:   | FileCheck %s --check-prefix=WGMMA --implicit-check-not="{{(ld|st).global}}" --implicit-check-not=ldmatrix
// RUN: %{compile} --arch sm_90a --set cluster=2 --emit thread | FileCheck %s --check-prefix=PAIR
// RUN: %{compile} --arch sm_90a --set T=f32 | FileCheck %s --check-prefix=TF32
// RUN: %{compile} --arch sm_90 \
// RUN:   | FileCheck %s --check-prefix=SM90 --implicit-check-not=wgmma --implicit-check-not=setmaxnreg
// RUN: %{compile} --arch sm_80 \
// RUN:   | FileCheck %s --check-prefix=SM80 --implicit-check-not=bulk --implicit-check-not=try_wait
// RUN: %{compile} --arch sm_80 --set T=f32 | FileCheck %s --check-prefix=SM80-TF32

// Each view is a tensor map, and the block has four more warps.
// WGMMA-COUNT-3: .param .align 64 .b8 {{.*}}[128]
// WGMMA:     .reqntid 384
// WGMMA:     .maxnreg 168
// WGMMA:     mbarrier.init
// WGMMA:     griddepcontrol.wait
// WGMMA-DAG: setmaxnreg.dec.sync.aligned.u32 24
// WGMMA-DAG: setmaxnreg.inc.sync.aligned.u32 240
// WGMMA-DAG: mbarrier.arrive.expect_tx.shared::cta.b64 _, [{{.*}}], 32768
// WGMMA-DAG: cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [
// WGMMA-DAG: wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 {{.*}}, 1, 1, 1, 0, 1;
// WGMMA-DAG: wgmma.wait_group.sync.aligned 1
// WGMMA-DAG: cp.async.bulk.tensor.2d.global.shared::cta.bulk_group

// A slot is empty once the warps of both blocks have released it.
// PAIR: mbarrier.init.shared::cta.b64 [$0], 1;
// PAIR: mbarrier.init.shared::cta.b64 [$0], 16;
// PAIR: nvvm.fence.mbarrier.init
// PAIR: nvvm.cluster.wait
// PAIR: complete_tx::bytes [
// PAIR: complete_tx::bytes.multicast::cluster [
// PAIR: wgmma.fence
// PAIR-COUNT-4: wgmma.mma_async
// PAIR: wgmma.commit_group
// PAIR-NEXT: wgmma.wait_group.sync.aligned 1
// PAIR: mbarrier.arrive.shared::cluster

// TF32: wgmma.mma_async.sync.aligned.m64n128k8.f32.tf32.tf32 {{.*}}, 1, 1, 1;

// SM90-DAG: cp.async.bulk.tensor.2d.shared::cluster.global
// SM90-DAG: ldmatrix.sync.aligned.m8n8.x4.shared.b16
// SM90-DAG: mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32
// SM90-DAG: cp.async.bulk.tensor.2d.global.shared::cta.bulk_group

// SM80-DAG: cp.async.cg.shared.global [{{.*}}], [{{.*}}], 16,
// SM80-DAG: cp.async.mbarrier.arrive
// SM80-DAG: mbarrier.test_wait.parity
// SM80-DAG: ldmatrix.sync.aligned.m8n8.x{{2|4}}.trans.shared.b16
// SM80-DAG: mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32
// SM80-DAG: st.global

// SM80-TF32: mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32
tile.op @product<T in [bf16, f32]>(%a: view<M x K x T>, %b: view<K x N x T>)
    -> (%c: view<M x N x T>) grid(cdiv(M, 128), cdiv(N, 128)) {
  %m = let program_id(0) * 128
  %n = let program_id(1) * 128
  %total = for %k = 0 to K step 64 iter(%sum = 0.0 : tile<128 x 128 x f32>) {
    %x = load %a[%m, %k] : tile<128 x 64 x T>
    %y = load %b[%k, %n] : tile<64 x 128 x T>
    %next = dot tf32 %x, %y, %sum
    yield %next
  }
  store %total, %c[%m, %n]
}
