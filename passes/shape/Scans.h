//===- Scans.h - Building a long scan from short ones -----------*- C++ -*-===//

#ifndef TILEWRIGHT_PASSES_SHAPE_SCANS_H
#define TILEWRIGHT_PASSES_SHAPE_SCANS_H

#include "dialect/tile/Build.h"

namespace tilewright::tile {

/// Combines all of a scan's elements, in its order, at the builder's place.
ReduceOp totalOf(TileBuilder &b, ScanOp scan);

/// Makes each use of `scan`'s results take in `earlier` first.
void seedScan(ScanOp scan, mlir::ValueRange earlier);

/// The two groups of a combiner's arguments.
inline llvm::SmallVector<mlir::Value> inOrder(mlir::ValueRange first,
                                              mlir::ValueRange second) {
  return llvm::to_vector(llvm::concat<mlir::Value>(first, second));
}

} // namespace tilewright::tile

#endif
