//===- Kept.h - Passing a tile to another kernel ----------------*- C++ -*-===//

#ifndef TILEWRIGHT_PASSES_GRAD_KEPT_H
#define TILEWRIGHT_PASSES_GRAD_KEPT_H

#include "dialect/tile/Build.h"

namespace tilewright::tile {

/// `shape`, without its extents of 1.
Shape longAxes(ShapeRef shape);

/// How each program's tile lies in a view whose shape no config changes. So a
/// kernel with the same grid can read it, though it is tuned apart.
class Kept {
public:
  /// Empty if a tunable decides more than where an axis is cut.
  static std::optional<Kept> of(KernelOp kernel, ShapeRef tile);

  void store(TileBuilder &b, mlir::Value tile, mlir::Value view) const;
  mlir::Value load(TileBuilder &b, mlir::Type tile, mlir::Value view) const;

  /// The view's.
  Shape shape;

private:
  llvm::SmallVector<mlir::Value> indices(TileBuilder &b) const;

  /// For each axis of the view: that of the grid which moves along it, or -1,
  /// and by how much if that is not 1.
  llvm::SmallVector<std::pair<int, mlir::Attribute>> steps;
};

} // namespace tilewright::tile

#endif
