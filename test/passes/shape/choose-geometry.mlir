// DEFINE: %{run} = --tile-pad --tile-choose-geometry
// RUN: %{round-trip} %s --tile-specialize=set=D=32 %{run} | FileCheck %s --check-prefix=SMALL
// RUN: %{round-trip} %s --tile-specialize=set=D=262144 %{run} | FileCheck %s --check-prefix=WIDE
// RUN: tw-opt %s --tile-specialize=set=D=4096,warps=2,cluster=4 %{run} | FileCheck %s --check-prefix=GIVEN
// RUN: tw-opt %s --tile-specialize=set=D=32768,max-cluster=1 %{run} | FileCheck %s --check-prefix=ALONE
// RUN: tw-opt %s --tile-specialize=set=D=16384,sms-each=2 %{run} | FileCheck %s --check-prefix=ALONE
// RUN: tw-opt %s --tile-specialize=set=D=16384,sms-each=4 %{run} | FileCheck %s --check-prefix=SPREAD
// RUN: not tw-opt %s --tile-specialize=set=D=32768,warps=1,cluster=1 %{run} 2>&1 \
// RUN:   | FileCheck %s --check-prefix=LARGE

// SMALL: cluster = 1 : i32, {{.*}} warps = 1 : i32
// A block's registers hold 65536 floats at the very most.
// WIDE: {cluster = {{8|16}} : i32
// GIVEN: {cluster = 4 : i32, {{.*}} warps = 2 : i32
// ALONE: {cluster = 1 : i32
// SPREAD: {cluster = 4 : i32, {{.*}} warps = 4 : i32
tile.op @f(%x: view<D x f32>) -> (%y: view<D x f32>) grid(1) {
  // LARGE: [[@LINE+2]]:{{.*}} error: this tile needs {{10[0-9][0-9]}} registers a thread, and the limit is 255
  // LARGE: note: use a smaller tile or more warps, or loop over its parts
  %v = load %x[0] : tile<D x f32>
  %sum = reduce add %v along 0
  store %v / %sum, %y[0]
}
