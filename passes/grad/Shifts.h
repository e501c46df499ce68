//===- Shifts.h - Maxima that no result depends on --------------*- C++ -*-===//
//
// A softmax subtracts its row's maximum only so that nothing overflows: any
// other number would give the same result. The gradient through that maximum is
// zero, and computing it would take two more reductions.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PASSES_GRAD_SHIFTS_H
#define TILEWRIGHT_PASSES_GRAD_SHIFTS_H

#include "dialect/Tile.h"

namespace tilewright::tile {

/// Whether, but for rounding, its block does the same whatever `op` gives.
bool cancelsOut(ReduceOp op);

/// On such a maximum.
inline constexpr llvm::StringLiteral kCancels = "cancels";

/// Notes them. Beside a dot, the exponentials that follow become the fast ones
/// that the forward has. A division by their sum, or by a constant, becomes a
/// product if that changes results by no more than its rounding.
void findShifts(KernelOp kernel);

} // namespace tilewright::tile

#endif
