//===- Addressing.h - Where an access's elements are ------------*- C++ -*-===//

#ifndef TILEWRIGHT_LOWERING_OPS_ADDRESSING_H
#define TILEWRIGHT_LOWERING_OPS_ADDRESSING_H

#include "lowering/KernelLowering.h"
#include "passes/analysis/Access.h"

namespace tilewright::lowering {

/// The address of the view's element at `indices`, in or out of range.
mlir::Value emitAddress(KernelLowering &k, mlir::Value view,
                        mlir::ValueRange indices);

/// Finds the address of each of a thread's elements, and whether to touch it.
class Addressing {
public:
  /// Moves a load along one of its view's axes.
  struct Displacement {
    unsigned axis;
    mlir::Value by;
    /// How far that may take its index out of the range that is known of it.
    int64_t margin = 0;
  };

  /// A load that is displaced ignores its mask.
  Addressing(KernelLowering &k, tile::AccessOp op,
             std::optional<Displacement> displacement = {});

  /// Unless `mayWrap`, the element must not be one that a rotation has moved
  /// from the row's end to its start.
  Destination at(int64_t reg, bool mayWrap);

  /// Whether a rotation can move the element in `reg` from the row's end.
  bool canWrap(int64_t reg, unsigned tileAxis);
  /// Whether this warp has a vector that is misaligned or only partly in range
  /// or, if `mayWrap`, wrapped.
  mlir::Value hasBrokenVector(unsigned tileAxis, int64_t width, bool mayWrap);
  /// Whether the vector that starts at `reg` is aligned, and in one piece.
  mlir::Value isUnbroken(int64_t reg, unsigned tileAxis, int64_t width);

private:
  /// One axis of the view, for a load or store.
  struct Axis {
    /// The tile's axis along it, if any.
    std::optional<tile::AxisBits> bits;
    mlir::Value offset;
    /// The thread's part of the coordinate in the tile, less the rotation.
    mlir::Value thread;
    /// The coordinates in [first, end) are in range. Null if there is no limit.
    mlir::Value first, end;
    bool rotated = false;
  };

  Axis describeAxis(unsigned viewAxis);
  Destination inBlock(int64_t reg, bool mayWrap);
  Destination indexed(int64_t reg);
  mlir::Value isAligned(int64_t width);

  KernelLowering &k;
  ThreadBuilder &b;
  tile::AccessOp op;
  tile::Layout layout;
  std::optional<Displacement> displacement;
  llvm::SmallVector<tile::BoundsTests> tests;
  llvm::SmallVector<Axis> axes;
};

} // namespace tilewright::lowering

#endif
