//===- Gradient.h - An op's backward, derived from the op -------*- C++ -*-===//
//
// The backward of an op is another op. It has the op's parameters, with each
// view that the op writes replaced by that view's gradient. Its outputs are the
// gradients of the inputs that were asked for, which it sets in full.
//
// The backward computes again what it needs of the forward, but for the
// values of Saves.h.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PASSES_GRAD_GRADIENT_H
#define TILEWRIGHT_PASSES_GRAD_GRADIENT_H

#include "dialect/Tile.h"

#include "llvm/ADT/StringMap.h"

namespace tilewright::tile {

/// A file with the public op `NAME_backward`, for the op `name` among the
/// inlined `ops`. `wanted` names inputs; if empty, it is every view of floats.
/// `settings` may fix types and options. Null after an error.
///
/// With a `level` of 1, the backward is faster but must not be differentiated
/// itself. With 2, the file may also have a `NAME_forward` to take the op's
/// place. That has more outputs, which the backward takes after the op's
/// inputs.
mlir::OwningOpRef<mlir::ModuleOp>
deriveGradient(llvm::ArrayRef<KernelOp> ops, llvm::StringRef name,
               llvm::ArrayRef<std::string> wanted,
               const llvm::StringMap<std::string> &settings, int level);

/// Derives the backward for each `launch gradient` of an inlined file, and
/// launches that.
mlir::LogicalResult expandGradients(mlir::ModuleOp module);

} // namespace tilewright::tile

#endif
