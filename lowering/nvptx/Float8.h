//===- Float8.h - Conversions to and from FP8 -------------------*- C++ -*-===//
//
// The hardware converts two elements at a time, from sm_89 on. On older GPUs
// the same is done with integer ops. An FP8 value is held as an i8.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_LOWERING_NVPTX_FLOAT8_H
#define TILEWRIGHT_LOWERING_NVPTX_FLOAT8_H

#include "lowering/ThreadBuilder.h"

namespace tilewright::lowering {

/// Rounds two f32. What is too large overflows, unless it `saturates`.
Values emitToFloat8(ThreadBuilder &b, const Target &target,
                    mlir::ValueRange pair, DType type, bool saturates);
/// Gives two f16, which hold every FP8 exactly.
Values emitFromFloat8(ThreadBuilder &b, const Target &target,
                      mlir::ValueRange pair, DType type);

} // namespace tilewright::lowering

#endif
