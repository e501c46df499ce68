// RUN: %{round-trip} %s --tile-specialize | FileCheck %s --check-prefix=DEFAULT
// RUN: %{round-trip} %s --tile-specialize=set=T=f16,D=512,w=absent,by=bf16 \
// RUN:   | FileCheck %s --check-prefix=FIXED
// RUN: %{round-trip} %s --tile-specialize=set=D=65..128/4,x=transposed,w=misaligned \
// RUN:   | FileCheck %s --check-prefix=RANGE
// RUN: not tw-opt %s --tile-specialize=set=D=many 2>&1 | FileCheck %s --check-prefix=SETTING
// RUN: not tw-opt %s --tile-specialize=set=warps=3 2>&1 | FileCheck %s --check-prefix=WARPS
// RUN: not tw-opt %s --tile-specialize=set=cluster=2,max-cluster=1 2>&1 \
// RUN:   | FileCheck %s --check-prefix=CLUSTER

tile.op @f<T in [f32, f16]>(%x: view<B x D x T>, %w: optional view<D x f32>, %by: f32)
    tune(ROWS in [1, 4, 16] = 2048 / D) grid(cdiv(B, ROWS)) {
  %v = load %x[0, 0] : tile<ROWS x D x T>
  %weights = load %w[0] pad %by : tile<D x f32>
  print "weights", %weights where present(%w)
  print "columns", dim(%x, 1)
}

// DEFAULT: @f(%x: view<B x D x f32>, {{.*}}) grid(B)
// DEFAULT: load %x{{.*}} : tile<1 x D x f32>

// The scalar is read from the device, and the absent view gives its pad value.
// FIXED:      @f(%x: view<B x D x f16>, %w: view<D x f32>, %by: view<bf16>) grid(cdiv(B, 4))
// FIXED-SAME: D = #tile.range<512 to 512
// FIXED:      %[[STORED:.*]] = load %by[]
// FIXED-NEXT: %[[BY:.*]] = cast %[[STORED]] to f32
// FIXED:      load %x{{.*}} : tile<4 x D x f16>
// FIXED-NOT:  load
// FIXED:      broadcast %[[BY]] : tile<D x f32>
// FIXED:      constant false

// D stays a run-time value, and the default suits the top of its range.
// RANGE:      D = #tile.range<65 to 128 by 4>
// RANGE-SAME: w = #tile.view_facts<alignment = 1,
// RANGE-SAME: x = #tile.view_facts<alignment = 16, axes = [<unit = true, divisor = 16>, <divisor = 1>]>
// RANGE:      load %x{{.*}} : tile<16 x D x f32>
// RANGE:      constant true
// RANGE:      size D

// SETTING: error: cannot understand the setting 'D=many'
// WARPS: error: warps must be a power of two up to 32, not 3
// CLUSTER: error: cluster must be a power of two up to 1 here, not 2
