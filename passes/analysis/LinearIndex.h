//===- LinearIndex.h - Indices that only move and flip bits -----*- C++ -*-===//

#ifndef TILEWRIGHT_PASSES_ANALYSIS_LINEARINDEX_H
#define TILEWRIGHT_PASSES_ANALYSIS_LINEARINDEX_H

#include "dialect/gpu/Layout.h"

namespace tilewright::tile {

/// A tile of integers whose element `i` is `constant`, XORed with the basis of
/// each bit that is set in `i`. Reversals, butterflies, transposes and aligned
/// slices are all such.
struct LinearIndex {
  Bases bases;
  int64_t constant = 0;
};

/// The row-major position in its source of each element of a padded take.
std::optional<LinearIndex> findLinearIndex(TakeOp op);

} // namespace tilewright::tile

#endif
