//===- Coarsen.h - One variant for many kinds of call -----------*- C++ -*-===//

#ifndef TILEWRIGHT_JIT_COARSEN_H
#define TILEWRIGHT_JIT_COARSEN_H

#include "runtime/Plan.h"
#include "runtime/Variant.h"

namespace tilewright::jit {

/// For a kernel with a dot, whose code is slow to compile: the variant's facts,
/// less those that hardly matter once its config is chosen. Those are the sizes
/// that only pick tiles, and most of any alignment short of a vector.
rt::Facts coarsened(const rt::OpPlan &op, const rt::Variant &variant);

} // namespace tilewright::jit

#endif
