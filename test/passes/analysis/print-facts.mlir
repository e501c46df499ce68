// RUN: tw-opt %s --tile-specialize=set=N=64..1024/16 --tile-print-facts 2>&1 >/dev/null \
// RUN:   | grep remark: | FileCheck %s

tile.op @f(%x: view<N x i32>, %any: i64) grid(8) {
  // CHECK: [[@LINE+1]]:{{.*}} program_id: range [0, 7], divisor 1
  %program = program_id 0
  // CHECK: [[@LINE+1]]:{{.*}} mul: range [0, 448], divisor 64
  %at = mul %program, 64
  // CHECK: [[@LINE+1]]:{{.*}} size: range [64, 1024], divisor 16
  %n = size N
  // CHECK: [[@LINE+1]]:{{.*}} iota: range [0, 63], divisor 1; axis 0: contiguity 64
  %k = iota : tile<64 x i64>
  // CHECK: [[@LINE+1]]:{{.*}} add: range [0, 511], divisor 1; axis 0: contiguity 64 from 64, constancy 1
  %i = add %k, %at
  // CHECK: [[@LINE+1]]:{{.*}} add: range [2, 513], divisor 1; axis 0: contiguity 64 from 2, constancy 1
  %shifted = add %i, 2
  // CHECK: [[@LINE+1]]:{{.*}} div: range [0, 127], divisor 1; axis 0: contiguity 1 from 1, constancy 4
  %quarter = div %i, 4
  // CHECK: [[@LINE+1]]:{{.*}} rem: range [0, 7], divisor 1; axis 0: contiguity 8
  %within = rem %i, 8
  // CHECK: [[@LINE+1]]:{{.*}} lt: range [0, 1], {{.*}} constancy 16
  %inside = lt %i, %n

  // What may wrap has no range, but keeps its low bits.
  // CHECK: [[@LINE+1]]:{{.*}} mul: range [-9223372036854775808, 9223372036854775807], divisor 4
  %wraps = mul %any, 4
  // CHECK: [[@LINE+1]]:{{.*}} load: range [-2147483648, 2147483647], divisor 1; axis 0: contiguity 1
  %v = load %x[0] : tile<64 x i32>

  for %start = 0 to %n step 32 {
    // CHECK: [[@LINE+1]]:{{.*}} add: range [8, {{10[0-9][0-9]}}], divisor 8
    %next = add %start, 8
  }
}
