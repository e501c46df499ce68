//===- Places.h - Which programs and trips meet in an access ----*- C++ -*-===//

#ifndef TILEWRIGHT_PASSES_GRAD_PLACES_H
#define TILEWRIGHT_PASSES_GRAD_PLACES_H

#include "dialect/tile/Build.h"

namespace tilewright::tile {

/// Each integer of a tile is `offset`, plus `slope` times its position along
/// one axis.
struct AxisLine {
  /// Null for zero.
  mlir::Value offset;
  int64_t slope = 0;
  unsigned axis = 0;
};
/// The offset is built with `b`.
std::optional<AxisLine> lineOf(TileBuilder &b, mlir::Value index);

struct Place {
  /// A bit for each axis of the grid along which programs reach the same
  /// elements.
  unsigned shared = 0;
  /// Nothing shows that the other programs stay apart, or that one tile names
  /// no element twice.
  bool isScattered = false;
  /// Neither do two trips of a loop meet.
  bool isOnce = false;
  /// Together the programs reach every element.
  bool covers = false;
  /// For each axis of the view: the first index, and how many from there the
  /// tile spans. The span is null if it is not known.
  llvm::SmallVector<std::pair<mlir::Value, mlir::Attribute>> spans;
  /// The same, for only the axes that keep programs apart. Accesses that agree
  /// in this never meet across programs.
  llvm::SmallVector<std::pair<mlir::Value, mlir::Attribute>> owner;
};

/// Moves the numbers that are the same on all trips out of `loop`.
void hoistScalars(mlir::scf::ForOp loop);
void mergeEqualOps(KernelOp kernel);

/// Where the grid has room, makes two axes of one whose program is only used as
/// a quotient and a remainder.
void unflattenGrid(KernelOp kernel);

/// Whether `size` is sure to be at most `bound`.
bool isAtMost(mlir::Attribute size, mlir::Attribute bound);

/// Of a kernel whose equal ops are merged. It may leave unused ops behind.
Place placeOf(AccessOp op);

/// Whether the tiles of `span` from each `first`, over a grid axis or a loop,
/// make up `extent`.
bool coversAxis(KernelOp kernel, mlir::Value first, mlir::Attribute span,
                mlir::Attribute extent);

/// For reads that stay apart, and that are pieces of one axis: how much of that
/// they leave out. Null unless they cover the other axes.
mlir::Attribute lengthLeftOut(llvm::ArrayRef<AccessOp> reads);

/// Whether one program's two accesses are sure to have no element in common.
bool staysApart(AccessOp a, AccessOp b);

/// A bit for each axis of the grid that decides whether `op` takes effect.
unsigned decidingAxes(AccessOp op);

} // namespace tilewright::tile

#endif
