//===- Moments.h - A variance in one round of reductions --------*- C++ -*-===//

#ifndef TILEWRIGHT_PASSES_SHAPE_MOMENTS_H
#define TILEWRIGHT_PASSES_SHAPE_MOMENTS_H

#include "dialect/Tile.h"

namespace tilewright::tile {

/// A sum of squared distances from a mean has to wait for that mean, so a loop
/// over `extent` would read the elements twice. This makes each such sum
/// independent of it:
///
///     sum((x - c)^2) = M2 + n * (mean - c)^2
///
/// One reduction gives n, the mean and M2, the sum for c = mean. It merges
/// parts as Chan, Golub and LeVeque do, which is as stable as two rounds are.
void mergeVariances(KernelOp kernel, mlir::Attribute extent);

} // namespace tilewright::tile

#endif
