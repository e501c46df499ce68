//===- Spans.h - Tunables that only cut an axis -----------------*- C++ -*-===//

#ifndef TILEWRIGHT_PASSES_PRODUCT_SPANS_H
#define TILEWRIGHT_PASSES_PRODUCT_SPANS_H

#include "dialect/Tile.h"

namespace tilewright::tile {

/// The size that `extent` cuts into spans, one for each program along an axis
/// of the grid. Null unless `extent` is a tunable and no result depends on
/// where the cuts lie. It may then take values that the author did not list.
/// Unless it `keepsChoices`, no other tunable's default may follow from it.
mlir::Attribute sizeCutBy(KernelOp kernel, mlir::Attribute extent,
                          bool keepsChoices = false);

} // namespace tilewright::tile

#endif
