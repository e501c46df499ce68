//===- Compare.h - Whether two results agree --------------------*- C++ -*-===//

#ifndef TILEWRIGHT_RUNTIME_TUNE_COMPARE_H
#define TILEWRIGHT_RUNTIME_TUNE_COMPARE_H

#include "target/DType.h"

#include <span>

namespace tilewright::rt {

struct Mismatch {
  size_t index;
  double expected;
  double found;
};

/// The first element that differs by more than rounding and a different order
/// of summation explain. Integers must be equal, and NaN matches only NaN.
std::optional<Mismatch> findMismatch(DType type, std::span<const char> expected,
                                     std::span<const char> found);

} // namespace tilewright::rt

#endif
