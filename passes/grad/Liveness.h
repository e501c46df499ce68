//===- Liveness.h - Dropping what a backward does not need ------*- C++ -*-===//
//
// A backward starts as a copy of the forward. Here only the effects that it has
// added count, and a loop keeps only the values that those need.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PASSES_GRAD_LIVENESS_H
#define TILEWRIGHT_PASSES_GRAD_LIVENESS_H

#include "dialect/Tile.h"

namespace tilewright::tile {

/// Marks an effect of the backward's own.
void keepEffect(mlir::Operation *op);

/// The values that the kept effects in `root` need, or that its results do.
llvm::DenseSet<mlir::Value> findLive(mlir::Operation *root);

/// Erases all else, and the marks.
void dropDead(KernelOp kernel);

} // namespace tilewright::tile

#endif
