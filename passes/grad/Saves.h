//===- Saves.h - What a forward keeps for its backward ----------*- C++ -*-===//
//
// Two kinds of value cost much to compute again. One is a sum along a whole
// axis, which may take a pass over memory and is small. The other is a product,
// such as `x @ w + b` in `relu(x @ w + b)`. That is kept only where the kernel
// has an output of the same shape, so an op that was written to keep a large
// product out of memory still does. A weighted mean, such as `softmax(s) @ v`,
// is kept too, since it gives the gradient of its divisor at once.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PASSES_GRAD_SAVES_H
#define TILEWRIGHT_PASSES_GRAD_SAVES_H

#include "passes/grad/Deriver.h"

namespace tilewright::tile {

/// Gives `op` a parameter for each such value, after the others of its `role`.
/// An output is stored, and an input stands in for the value. Returns how many.
unsigned addSaves(Deriver &deriver, KernelOp op, Role role);

/// Once it has been differentiated, nothing ties such an input to its value.
void untieSaves(KernelOp kernel);

} // namespace tilewright::tile

#endif
