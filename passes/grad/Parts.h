//===- Parts.h - Summing over programs, in a fixed order --------*- C++ -*-===//
//
// The gradient of a weight is a sum over all the programs that read it. The
// grid's axes that share it are cut into parts. Each part is a loop with a
// total of its own, and a later kernel adds those up.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PASSES_GRAD_PARTS_H
#define TILEWRIGHT_PASSES_GRAD_PARTS_H

#include "passes/op/Alternatives.h"

namespace tilewright::tile {

// In these, `axes` and `shared` have a bit for each axis of the grid.

/// How many programs there are along `axes`, or 1 if there are none.
Count programsAlong(KernelOp kernel, unsigned axes);
/// This program's number among those.
mlir::Value programAlong(TileBuilder &b, KernelOp kernel, unsigned axes);

/// Enough parts to fill the GPU, as far as memory allows. Each holds one total
/// for each of `elements`, of that size.
Count countParts(KernelOp kernel, unsigned shared,
                 llvm::ArrayRef<Count> elements);

/// A loop would keep a few programs with long tiles from being split. So there
/// is also a kernel without it, unless this is null: whether to launch that.
mlir::Value prefersOwnParts(TileBuilder &host, KernelOp kernel, unsigned shared,
                            Count parts);
/// Makes that kernel. The arguments are those of `loopOverShared`.
void giveOwnParts(KernelOp kernel, unsigned shared, mlir::StringAttr parts,
                  mlir::Value part);

/// Makes a loop of the `shared` axes. Their number of parts is a new input for
/// the size `parts`, and `part` is replaced by this program's.
void loopOverShared(KernelOp kernel, unsigned shared, mlir::StringAttr parts,
                    mlir::Value part);

} // namespace tilewright::tile

#endif
