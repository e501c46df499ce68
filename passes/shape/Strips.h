//===- Strips.h - Running a program's product a strip at a time -*- C++ -*-===//

#ifndef TILEWRIGHT_PASSES_SHAPE_STRIPS_H
#define TILEWRIGHT_PASSES_SHAPE_STRIPS_H

#include "dialect/Tile.h"

namespace tilewright::tile {

/// Makes each program loop over two halves of its result, if its sums would not
/// fit the registers and the halves have nothing to do with one another.
void stripWideSums(KernelOp kernel);

} // namespace tilewright::tile

#endif
