//===- DotLayouts.h - The layouts that tensor cores fix ---------*- C++ -*-===//

#ifndef TILEWRIGHT_PASSES_ANALYSIS_DOTLAYOUTS_H
#define TILEWRIGHT_PASSES_ANALYSIS_DOTLAYOUTS_H

#include "dialect/gpu/Layout.h"

namespace tilewright::tile {

/// `dot` and `start_dot` both have a left operand, right operands and as many
/// accumulators, in that order.
inline bool isDot(mlir::Operation *op) {
  return mlir::isa<DotOp, StartDotOp>(op);
}
inline llvm::MutableArrayRef<mlir::OpOperand>
rightOperands(mlir::Operation *dot) {
  return dot->getOpOperands().slice(1, dot->getNumResults());
}
inline llvm::MutableArrayRef<mlir::OpOperand>
accumulators(mlir::Operation *dot) {
  return dot->getOpOperands().take_back(dot->getNumResults());
}

/// Whether `tile` comes from a ring only to be an operand of one `dot`. That
/// dot then fetches it a piece at a time, which takes far fewer registers.
bool isFetchedByDot(mlir::Value tile);

/// Empty if `dot` can be a wgmma.
llvm::StringRef whyNotWgmma(DotOp dot);

/// The columns that its wgmma will compute, if that leaves out the padding.
std::optional<int64_t> trimmedColumns(DotOp dot);

/// Each warp holds pieces of 16 x 8.
Layout accumulatorLayout(mlir::Operation *dot);
/// The layout in which operand 0 or 1 of `dot` must be, if it is in registers.
Layout fragmentLayout(mlir::Operation *dot, unsigned operand);

/// A matrix in shared memory, as tensor cores and the copy engine know it. It
/// is cut along its contiguous axis into panels, whose lines have 32, 64 or 128
/// bytes. In each line, the 16-byte pieces are swizzled by the line's number.
struct Panels {
  Panels(mlir::Type matrix, unsigned contiguous);
  /// Of a buffer that has such a layout.
  static Panels of(mlir::Value buffer);
  /// For a tile of any rank that is best contiguous along `axis`. Unless it is
  /// a matrix, its other axes are merged into one of lines.
  static Panels holding(mlir::Type tile, unsigned axis);
  /// The same bytes, seen as the transposed matrix.
  Panels transposed() const;

  static constexpr int64_t kAlignment = 1024;
  /// A swizzle repeats after this many lines.
  static constexpr int64_t kLeastLines = 8, kLeastLineBytes = 32;

  Layout layout() const;
  BufferType bufferType() const;
  int64_t lineBytes() const { return width * byteSize(elementOf(matrix)); }
  int64_t panelBytes() const { return lines * lineBytes(); }
  /// How many panels, and how many lines of each, hold the first `columns`, or
  /// all.
  std::pair<int64_t, int64_t> holders(std::optional<int64_t> columns) const;

  mlir::Type matrix;
  unsigned contiguous;
  /// The elements of a line, and the lines of a panel.
  int64_t width, lines;
};

/// The 16-row panel in which a warp stores its part of `tile` in bulk. None
/// unless the tile is laid out as an accumulator.
std::optional<Panels> storedPanel(mlir::Value tile, int64_t widest = INT64_MAX);
inline constexpr int64_t kStoredPanelBytes = 2048;

} // namespace tilewright::tile

#endif
