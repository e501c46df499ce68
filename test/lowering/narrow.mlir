// DEFINE: %{ptx} = tw compile %s --set K=512
// RUN: %{ptx} --op casts --arch sm_89 | FileCheck %s --check-prefix=CASTS
// RUN: %{ptx} --op casts --arch sm_80 | FileCheck %s --check-prefix=BY-HAND
// RUN: %{ptx} --op bytes --arch sm_90a | FileCheck %s --check-prefix=FP8
// RUN: %{ptx} --op bytes --arch sm_90a --set T=i8 | FileCheck %s --check-prefix=INT8
// RUN: %{ptx} --op bytes --arch sm_120 | FileCheck %s --check-prefix=WARPS
// RUN: %{ptx} --op bytes --arch sm_80 | FileCheck %s --check-prefix=WIDENED
// RUN: %{ptx} --op nibbles | FileCheck %s --check-prefix=NIBBLES --implicit-check-not=cvt.rn

// CASTS: cvt.rn.f16x2.e5m2x2
// CASTS: cvt.rn.satfinite.e4m3x2.f32
// BY-HAND: .target sm_80
// BY-HAND-NOT: e4m3
tile.op @casts(%x: view<K x f8E5M2>) -> (%y: view<K x f8E4M3FN>) grid(1) {
  store load %x[0] : tile<K x f32>, %y[0]
}

// Each 128 of a depth of 256 starts from zero.
// FP8-COUNT-2: m64n64k32.f32.e4m3.e4m3 {{.*}}, 0, 1, 1;
// INT8: m64n64k32.s32.s8.s8
// WARPS: mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32
// WIDENED: mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32
tile.op @bytes<T in [f8E4M3FN, i8]>(%a: view<64 x K x T>, %b: view<64 x K x T>)
    -> (%c: view<64 x 64 x f32>) grid(1) {
  %sum = for %k = 0 to K step 256 iter(%acc = 0.0 : tile<64 x 64 x f32>) {
    yield dot(load %a[0, %k] : tile<64 x 256 x T>,
              load %b[0, %k] along [1, 0] : tile<256 x 64 x T>, %acc)
  }
  store %sum, %c[0, 0]
}

// NIBBLES: lop3.b32
// NIBBLES: bf16x2
tile.op @nibbles(%w: view<K x i32>) -> (%y: view<K * 8 x bf16>) grid(1) {
  store unpack(load %w[0] : tile<K x i32>, 4) - 8, %y[0]
}
