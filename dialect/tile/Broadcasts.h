//===- Broadcasts.h - Looking through broadcasts ----------------*- C++ -*-===//

#ifndef TILEWRIGHT_DIALECT_TILE_BROADCASTS_H
#define TILEWRIGHT_DIALECT_TILE_BROADCASTS_H

#include "dialect/Tile.h"

namespace tilewright::tile {

/// What `value` repeats, or else `value` itself.
inline mlir::Value beforeBroadcasts(mlir::Value value) {
  while (auto broadcast = value.getDefiningOp<BroadcastOp>())
    value = broadcast.getSource();
  return value;
}

/// Whether it is a scalar, or repeats one.
inline bool isScalarAtHeart(mlir::Value value) {
  return !mlir::isa<TileType>(beforeBroadcasts(value).getType());
}

} // namespace tilewright::tile

#endif
