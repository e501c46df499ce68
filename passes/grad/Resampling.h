//===- Resampling.h - The gradient of strided and repeated reads *- C++ -*-===//
//
// A pool reads `x[2 * t + k]`, and an upsampling `x[t / 2]`. As for a stencil,
// a program takes a tile of x and works out each term itself. But here the
// positions that reach its tile are no span, so every access becomes a gather.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PASSES_GRAD_RESAMPLING_H
#define TILEWRIGHT_PASSES_GRAD_RESAMPLING_H

#include "passes/grad/Stencils.h"

namespace tilewright::tile {

/// For all the `reads` of one view.
std::optional<Stencil> findResampling(KernelOp forward,
                                      llvm::ArrayRef<AccessOp> reads);

} // namespace tilewright::tile

#endif
