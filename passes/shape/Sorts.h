//===- Sorts.h - Finding the least keys a chunk at a time -------*- C++ -*-===//
//
// Each trip of a rolled loop cuts its chunk into runs that a warp can hold, and
// keeps the least K of each run so far. So threads meet only once, at the end.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PASSES_SHAPE_SORTS_H
#define TILEWRIGHT_PASSES_SHAPE_SORTS_H

#include "dialect/tile/Build.h"

namespace tilewright::tile {

/// The key that sorts after all others, in the element type of `tile`.
mlir::Value lastKey(TileBuilder &b, mlir::Value tile);

/// Whether `op` keeps only some of its keys.
inline bool selects(SortKeysOp op) {
  return shapeOf(op.getResult(0)) != shapeOf(op.getKeys()[0]);
}

class RunningSelection {
public:
  /// `chunk` is a power of two, and at least `leastChunk`.
  RunningSelection(SortKeysOp op, int64_t chunk);
  static int64_t leastChunk(SortKeysOp op);

  /// What the loop carries into its first trip.
  llvm::SmallVector<mlir::Value> start(TileBuilder &b);
  /// What it carries on, once it has seen `chunks` too.
  llvm::SmallVector<mlir::Value> add(TileBuilder &b, mlir::ValueRange kept,
                                     mlir::ValueRange chunks);
  /// Makes the op choose from what the last trip kept.
  void finish(TileBuilder &b, mlir::ValueRange kept);

private:
  /// The op's shape, with `extents` in place of its axis.
  Shape shape(llvm::ArrayRef<int64_t> extents);
  llvm::SmallVector<mlir::Value>
  keepLeast(TileBuilder &b, mlir::ValueRange keys, int64_t length);

  SortKeysOp op;
  int64_t chunk, count, runs;
};

} // namespace tilewright::tile

#endif
