//===- Skipping.h - What a mask saves a loop --------------------*- C++ -*-===//
//
// An element that a mask turns into 0 or -inf adds nothing to a sum, a product
// of matrices or a maximum. So a loop need not visit a chunk that has no other,
// nor apply the mask to one that it leaves whole.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PASSES_SHAPE_SKIPPING_H
#define TILEWRIGHT_PASSES_SHAPE_SKIPPING_H

#include "passes/analysis/Intervals.h"

namespace tilewright::tile {

/// A scale from its inverse to this is far from both zero and infinity in f32.
inline constexpr double kMostScale = 1 << 15;

/// Whether every element is sure to be above zero.
bool isPositive(mlir::Value value);

/// The claims that must hold of some element at a position along `extent`, for
/// that position to change any of `sinks`. `slice` has the ops that they use.
llvm::SmallVector<Claim> findMasks(llvm::ArrayRef<mlir::Operation *> sinks,
                                   llvm::ArrayRef<mlir::Operation *> slice,
                                   mlir::Attribute extent);

/// The positions that all of `masks` leave, as far as their indices tell.
Positions positionsLeft(TileBuilder &b, llvm::ArrayRef<Claim> masks,
                        mlir::Attribute extent);

/// Puts each mask of a dot's result in `loop` under an `if`, which passes it by
/// on the trips where it would change nothing.
void guardMasks(mlir::scf::ForOp loop);

} // namespace tilewright::tile

#endif
