//===- Dots.h - What the passes that rewrite dots share ---------*- C++ -*-===//

#ifndef TILEWRIGHT_PASSES_PRODUCT_DOTS_H
#define TILEWRIGHT_PASSES_PRODUCT_DOTS_H

#include "dialect/tile/Build.h"

namespace tilewright::tile {

/// The axis of a dot's operand 0 or 1 that the product sums over.
inline unsigned depthAxis(DotOp dot, unsigned operand) {
  return shapeOf(dot->getOperand(operand)).size() - 1 - operand;
}
inline mlir::Attribute depthOf(DotOp dot) { return shapeOf(dot.getA()).back(); }

/// Its operands in the type of its sum, as tiles of rows, depth and columns.
std::pair<mlir::Value, mlir::Value> factorsOf(TileBuilder &b, DotOp dot);
/// What `dot` gives, as plain products and sums.
mlir::Value sumOfTerms(TileBuilder &b, DotOp dot);

/// Whether `tile` is a load, perhaps rearranged, which tensor cores can read in
/// shared memory.
bool isLoaded(mlir::Value tile);

/// The value that a loop carries only for `dot` to add to, if any.
mlir::BlockArgument carriedSum(DotOp dot);

/// Another form in which to hold a dot's accumulator.
struct SumForm {
  using Tiles = llvm::SmallVector<mlir::Value>;
  /// From the accumulator to this form.
  std::function<Tiles(TileBuilder &, mlir::Value)> enter;
  /// Adds the product to it.
  std::function<Tiles(TileBuilder &, Tiles)> add;
  std::function<mlir::Value(TileBuilder &, Tiles)> leave;
};

/// Replaces `dot` with those three steps. If a loop carries the sum, the first
/// and the last stand outside it.
void replaceDot(DotOp dot, const SumForm &form);

} // namespace tilewright::tile

#endif
