//===- Mma.h - The products that tensor cores offer -------------*- C++ -*-===//

#ifndef TILEWRIGHT_TARGET_MMA_H
#define TILEWRIGHT_TARGET_MMA_H

#include "target/DType.h"

#include <algorithm>

namespace tilewright {

struct Mma {
  DType operand;
  /// The types of the operands and of the sums, as PTX spells them.
  std::string_view ptxOperand, ptxSum;
  /// One `mma.sync` multiplies `rows` x `depth` by `depth` x 8. One wgmma has
  /// the same depth.
  int rows, depth;
};

inline constexpr Mma kMmas[] = {
    {DType::F16, "f16", "f32", 16, 16},
    {DType::BF16, "bf16", "f32", 16, 16},
    {DType::F32, "tf32", "f32", 16, 8},
    {DType::F64, "f64", "f64", 8, 4},
    {DType::F8E4M3FN, "e4m3", "f32", 16, 32},
    {DType::F8E5M2, "e5m2", "f32", 16, 32},
    {DType::I8, "s8", "s32", 16, 32},
    {DType::U8, "u8", "s32", 16, 32},
};

/// Null for a type that tensor cores do not take.
constexpr const Mma *findMma(DType operand) {
  const Mma *found = std::ranges::find(kMmas, operand, &Mma::operand);
  return found == std::end(kMmas) ? nullptr : found;
}

} // namespace tilewright

#endif
