//===- Reshape.h - Where a reshape finds each element -----------*- C++ -*-===//
//
// A reshape may split a size as `W / 2 x 2`, or merge such a pair into `W`. If
// W is odd, each row of W elements then loses or gains its last one, so an
// element's row-major position is not the same on both sides.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_DIALECT_TILE_RESHAPE_H
#define TILEWRIGHT_DIALECT_TILE_RESHAPE_H

#include "dialect/Tile.h"

namespace tilewright::tile {

/// A position, written in mixed radix with the first size of each pair, becomes
/// the position that has the same digits with the second sizes. It has none if
/// a digit is too large for that.
using Recount = llvm::SmallVector<std::pair<mlir::Attribute, mlir::Attribute>>;

/// The steps from an element's row-major position in a tile of shape `to`, to
/// its position in the tile of shape `from` that was reshaped.
llvm::SmallVector<Recount> reshapeSteps(ShapeRef from, ShapeRef to);

} // namespace tilewright::tile

#endif
