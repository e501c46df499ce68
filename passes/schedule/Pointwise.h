//===- Pointwise.h - A tile as a function of its coordinates ----*- C++ -*-===//
//
// The producer has no shared memory or barrier of its own with which to move
// elements between its threads. So it works out a tile of indices where each is
// needed: a reshape or a broadcast becomes arithmetic on the coordinates, and a
// load becomes a gather.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PASSES_SCHEDULE_POINTWISE_H
#define TILEWRIGHT_PASSES_SCHEDULE_POINTWISE_H

#include "dialect/tile/Build.h"

namespace tilewright::tile {

/// Makes a gather of the type `matrix` that reads what `load` does, in
/// row-major order. `scalars` maps the scalars that it depends on. Each new
/// tile has the matrix's two axes, or an extent of 1 where it does not change
/// along one.
GatherOp gatherPointwise(TileBuilder &b, AccessOp load, mlir::Type matrix,
                         const mlir::IRMapping &scalars);

} // namespace tilewright::tile

#endif
