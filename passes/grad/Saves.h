//===- Saves.h - The products that a forward keeps --------------*- C++ -*-===//
//
// The backward of `relu(x @ w + b)` needs `x @ w + b`. Computing that again
// would add a fourth product to three, so the forward stores it. That is done
// only where the kernel has an output of the same shape, so an op that was
// written to keep a large product out of memory still does.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PASSES_GRAD_SAVES_H
#define TILEWRIGHT_PASSES_GRAD_SAVES_H

#include "passes/grad/Deriver.h"

namespace tilewright::tile {

/// Gives `op` a parameter for each such product, after the others of its
/// `role`. An output is stored, and an input stands in for the product. Returns
/// how many.
unsigned addSaves(Deriver &deriver, KernelOp op, Role role);

/// Once it has been differentiated, nothing ties such an input to its product.
void cutFromProducts(KernelOp kernel);

} // namespace tilewright::tile

#endif
