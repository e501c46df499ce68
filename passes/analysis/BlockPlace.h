//===- BlockPlace.h - Tiles of indices that name a block --------*- C++ -*-===//

#ifndef TILEWRIGHT_PASSES_ANALYSIS_BLOCKPLACE_H
#define TILEWRIGHT_PASSES_ANALYSIS_BLOCKPLACE_H

#include "dialect/tile/Build.h"

namespace tilewright::tile {

/// The indices and axes of a load or store.
struct BlockPlace {
  llvm::SmallVector<mlir::Value> offsets;
  llvm::SmallVector<int32_t> axes;
};

/// Whether each element of `index` is its own coordinate along `axis`.
bool countsFromZero(mlir::Value index, unsigned axis);

/// For a padded gather, scatter or atomic whose indices each are a scalar, or
/// count up from one along an axis of their own. The offsets are made with `b`.
std::optional<BlockPlace> asBlock(TileBuilder &b, AccessOp op);

} // namespace tilewright::tile

#endif
