// tw-opt reads the op library's files, which import each other.

// RUN: tw-opt %S/../../../ops/geglu_mlp.mlir --tile-inline | FileCheck %s -DOP=geglu_mlp
// RUN: tw-opt %S/../../../ops/fused_linear_cross_entropy.mlir --tile-inline \
// RUN:   | FileCheck %s -DOP=fused_linear_cross_entropy

// CHECK: tile.op @[[OP]]{{[<(]}}
