//===- Layout.h - Where a tile's elements live ------------------*- C++ -*-===//
//
// After padding, a tile has 2^n elements, so an element's row-major index is n
// bits: the bits of its coordinates, side by side. A place on the GPU is bits
// too: those of a register number, a lane, a warp and a block of the cluster.
//
// A layout gives each bit of the place a basis, an index. The element in a
// place is the XOR of the bases of the bits that are set. For a tile of 256
// elements,
//
//   registers = [1, 2], lanes = [4, 8, 16, 32, 64], warps = [128, 0]
//
// puts elements 0 to 3 in lane 0 and 4 to 7 in lane 1, and the second half in
// warp 1. The basis 0 means that its bit does not matter: warps 2 and 3 hold
// copies of what warps 0 and 1 hold.
//
// So a layout is a linear map over GF(2), and layouts compose and invert.
// Shared memory is described the same way, with address bits in place of
// registers; there a basis with two bits set is a swizzle.
//
// In a tile's layout, every basis has at most one bit set, each bit of the
// index appears exactly once, and no register's basis is 0.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_DIALECT_GPU_LAYOUT_H
#define TILEWRIGHT_DIALECT_GPU_LAYOUT_H

#include "dialect/Tile.h"

namespace tilewright::tile {

inline constexpr unsigned kLaneBits = 5;

using Bases = llvm::SmallVector<int64_t, 8>;

/// The XOR of the bases whose bit is set in `bits`.
int64_t applyBases(llvm::ArrayRef<int64_t> bases, int64_t bits);

/// The bits of a row-major index that hold one coordinate.
struct AxisBits {
  /// `shape` holds powers of two.
  AxisBits(ShapeRef shape, unsigned axis);
  int64_t mask() const { return (extent - 1) << shift; }
  int64_t coordinate(int64_t index) const { return (index & mask()) >> shift; }

  int64_t extent;
  unsigned shift = 0;
};

/// The number of elements of a padded shape.
int64_t elementCount(ShapeRef shape);

/// A place, or one bit of one.
struct Place {
  int64_t reg = 0, lane = 0, warp = 0, block = 0;
  bool operator==(const Place &) const = default;
};

struct Layout {
  Bases registers, lanes, warps, blocks;

  Layout() = default;
  explicit Layout(LayoutAttr attr);
  /// The layout of a tile or a buffer.
  static Layout of(mlir::Value value);
  LayoutAttr toAttr(mlir::MLIRContext *context) const;
  bool operator==(const Layout &) const = default;

  int64_t numRegisters() const { return int64_t(1) << registers.size(); }
  /// The element that `place` holds.
  int64_t element(Place place) const;
  /// A place that holds `index`. Bits that do not matter are 0 in it, and the
  /// function is linear.
  Place locate(int64_t index) const;

  /// The layout with each basis replaced; registers that become 0 are dropped.
  Layout map(llvm::function_ref<int64_t(int64_t)> replace) const;
};

/// The tile type `type`, in `layout`.
mlir::Type withLayout(mlir::Type type, const Layout &layout);

/// The row-major index in `to` of the element that index `index` of `from` is
/// broadcast from or reduced into. Both shapes are padded.
int64_t projectIndex(int64_t index, ShapeRef from, ShapeRef to);

/// Where index `index` of `shape` goes when axis i becomes `order[i]`'s.
int64_t permuteIndex(int64_t index, ShapeRef shape,
                     llvm::ArrayRef<int32_t> order);

} // namespace tilewright::tile

#endif
