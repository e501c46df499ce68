//===- Intervals.h - Bounds on a tile's integers, at run time ---*- C++ -*-===//
//
// Facts hold for every program. These bounds are scalars that each program
// works out for itself, from the scalars and iotas that a tile is made of.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PASSES_ANALYSIS_INTERVALS_H
#define TILEWRIGHT_PASSES_ANALYSIS_INTERVALS_H

#include "dialect/tile/Build.h"

namespace tilewright::tile {

/// The integer that every element is, if it has at most 16 bits.
std::optional<int64_t> smallConstant(mlir::Value value);

/// That every element of the i1 tile `condition` is `truth`.
struct Claim {
  mlir::Value condition;
  bool truth;
};

/// The claims that together make up `claim`, through `and`, `or` and `not`.
llvm::SmallVector<Claim> conjuncts(Claim claim);

/// A scalar that is true only if `claim` holds. Null if that cannot be told
/// from scalars.
mlir::Value surelyHolds(TileBuilder &b, Claim claim);

/// The positions from `first` up to `end`. Null stands for no bound.
struct Positions {
  mlir::Value first, end;
};

/// The positions along `extent` outside of which no element is as claimed.
/// None unless the claim compares integers that are linear in the position.
std::optional<Positions> mayHoldAt(TileBuilder &b, Claim claim,
                                   mlir::Attribute extent);

} // namespace tilewright::tile

#endif
