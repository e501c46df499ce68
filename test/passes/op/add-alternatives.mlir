// RUN: tw-opt %s --tile-add-alternatives | FileCheck %s

// Each program of the first kernel reduces one part; the second combines the parts.
// CHECK-LABEL: tile.op private @total_parts(
// CHECK-SAME: %parts_0_0_0: inout view<PROGRAMS x PARTS x f32>
// CHECK-SAME: grid(1, cdiv(N, LENGTH))
// CHECK: scf.for
// CHECK: load %x
// CHECK: store %{{.*}}, %parts_0_0_0
// CHECK-NOT: store
// CHECK-LABEL: tile.op private @total_combine(
// CHECK-NOT: load %x
// CHECK: load %parts_0_0_0
// CHECK: store %{{.*}}, %y[]
// CHECK-LABEL: tile.op private @total_alternatives(
// CHECK: scf.if
// CHECK: scratch
// CHECK: launch @total_parts
// CHECK: launch @total_combine
// CHECK-LABEL: tile.op @total(
tile.op @total(%x: view<N x f32>) -> (%y: view<f32>) grid(1) {
  %v = load %x[0] : tile<N x f32>
  store reduce add(%v), %y[]
}

// A scan is the totals of the parts, a scan of those, and the parts again.
// CHECK-LABEL: tile.op private @running_parts1(
// CHECK: reduce add {{.*}}ordered
// CHECK-LABEL: tile.op private @running_combine1(
// CHECK: scan add
// CHECK-LABEL: tile.op private @running_parts2(
// CHECK: load %total_0_0_0
// CHECK: scan add
// CHECK-LABEL: tile.op @running(
tile.op @running(%x: view<N x f32>) -> (%y: view<N x f32>) grid(1) {
  %v = load %x[0] : tile<N x f32>
  %s = scan add %v along 0
  store %s, %y[0]
}

// Another part might already have overwritten the first element.
// CHECK-NOT: @relative_parts
// CHECK-LABEL: tile.op @relative(
tile.op @relative(%x: inout view<N x f32>) grid(1) {
  %first = load %x[0] : f32
  %v = load %x[0] : tile<N x f32>
  store %v - %first, %x[0]
}

// CHECK-LABEL: tile.op private @small_packed(
// CHECK-SAME: grid(cdiv(B, PACK))
// CHECK: load %a{{.*}} : tile<PACK x 4 x 4 x f32>
// CHECK-NOT: dot
// CHECK: reduce add {{.*}} along 2
// CHECK-LABEL: tile.op @small(
tile.op @small(%a: view<B x 4 x 4 x f32>) -> (%y: view<B x 4 x 4 x f32>) grid(B) {
  %v = load %a[program_id(0), 0, 0] : tile<4 x 4 x f32>
  store dot(%v, %v), %y[program_id(0), 0, 0]
}

// CHECK-LABEL: tile.op private @count_grouped(
// CHECK-SAME: grid(GROUPS)
// CHECK: scf.for
// CHECK: atomic add {{.*}}table = 0
// CHECK-LABEL: tile.op @count(
tile.op @count(%ids: view<N x i64>, %y: inout view<BINS x i32>) grid(cdiv(N, 1024)) {
  %v = load %ids[program_id(0) * 1024] pad -1 : tile<1024 x i64>
  atomic add 1, %y[%v]
}
