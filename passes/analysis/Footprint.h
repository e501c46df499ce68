//===- Footprint.h - How much of the chip a kernel's tiles need -*- C++ -*-===//

#ifndef TILEWRIGHT_PASSES_ANALYSIS_FOOTPRINT_H
#define TILEWRIGHT_PASSES_ANALYSIS_FOOTPRINT_H

#include "dialect/Tile.h"

namespace tilewright::tile {

/// The rows of one tensor-core instruction, and the columns of two.
inline constexpr int64_t kLeastDotExtent = 16;

/// The power of two that holds every value of `extent` in a specialized kernel.
int64_t paddedExtent(mlir::Attribute extent, KernelOp kernel);
/// The product of a type's padded extents. It saturates rather than overflow.
int64_t paddedCount(mlir::Type type, KernelOp kernel);

/// The tiles that are computed from scalars and coordinates alone. Any thread
/// can make any of their elements, so they need no registers and no conversion.
llvm::DenseSet<mlir::Value> findComputedTiles(KernelOp kernel);

/// A width of 768 is padded to 1024, which is four parts of 256. If those parts
/// lie in different registers, the last takes no instructions and no lane is
/// idle.
struct Raggedness {
  /// The bits of a padded tile's index that pick the part.
  int64_t bits = 0;
  /// The share of the parts that hold elements.
  double fill = 1;
};
Raggedness raggednessOf(mlir::Type tile, KernelOp kernel);

struct Footprint {
  /// The elements of the largest tile, and the op that makes it.
  int64_t elements = 1;
  mlir::Operation *largest = nullptr;
  Raggedness ragged;
  /// The share of its dots' columns that are computed, and so take registers.
  double computedShare = 1;
  /// The most 32-bit registers, over all threads, that tiles hold at once.
  int64_t registers = 0;
  /// What they hold at each op where threads wait for one another.
  llvm::SmallVector<int64_t> held;
  /// The size of an element of the largest tile that is read or written.
  int64_t accessBytes = 4;
  /// The elements of the largest result of a dot.
  int64_t accumulator = 0;
  /// The elements of all the operands of dots that threads compute.
  int64_t computedOperands = 0;
  /// Whether threads exchange values on each trip of a loop.
  bool meetsInLoop = false;
  /// Whether threads exchange nothing but one total for each reduction.
  bool onlyReduces = true;
  /// It has a reduce.
  bool combines = false;
  /// The most keys that one trip of a loop sorts at once.
  int64_t sortedInLoop = 0;
};

/// Only what is live where threads wait counts: after loads, reductions, dots
/// and scans, and between a loop's trips. Elementwise ops between those points
/// are scheduled an element at a time.
Footprint measureFootprint(KernelOp kernel);

} // namespace tilewright::tile

#endif
