//===- Accesses.h - What an access becomes in a backward --------*- C++ -*-===//

#ifndef TILEWRIGHT_PASSES_GRAD_ACCESSES_H
#define TILEWRIGHT_PASSES_GRAD_ACCESSES_H

#include "dialect/tile/Build.h"

namespace tilewright::tile {

/// The read of the earlier contents, if `write` only adds to those.
LoadOp addedTo(AccessOp write);
bool overwrites(AccessOp op);

/// An access like `op` to `view`, which has one more axis in front if there is
/// a `part`. It writes `value`, or else reads. With a `kind`, it is an atomic.
mlir::Operation *accessLike(TileBuilder &b, AccessOp op, mlir::Value view,
                            mlir::Value part, mlir::Value value,
                            std::optional<AtomicKind> kind = {});

/// Notes on a store which programs write the same elements, so that only one
/// of them takes their gradient. Returns whether they must take it in turn.
bool noteRepeats(AccessOp write, unsigned sharedAxes);
void dropRepeats(mlir::Operation *op);

/// The gradient of what `write` stores, which its view now holds. With `clears`
/// it is taken out of the view, since what was there before does not count.
mlir::Value takeGradient(TileBuilder &b, AccessOp write, bool clears);

} // namespace tilewright::tile

#endif
