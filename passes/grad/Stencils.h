//===- Stencils.h - The gradient of shifted reads ---------------*- C++ -*-===//
//
// In `y[t] = x[t + 1] - x[t]`, two programs read the element where their spans
// meet. Rather than add to the gradient from both, a program takes a span of x
// and works out each term itself: it runs the backward once for each read, at
// the place from which that read reaches its span.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PASSES_GRAD_STENCILS_H
#define TILEWRIGHT_PASSES_GRAD_STENCILS_H

#include "dialect/Tile.h"

namespace tilewright::tile {

struct Stencil {
  struct Axis {
    /// Which of the view's axes it is, and which of the grid's runs along it.
    unsigned along, program;
    /// Null if a program has one position.
    mlir::Attribute span;
  };
  llvm::SmallVector<Axis> axes;
  /// Whether the gradient is then stored in full.
  bool covers = true;

  /// For all the `reads` of one view.
  static std::optional<Stencil> find(KernelOp forward,
                                     llvm::ArrayRef<AccessOp> reads);

  /// Makes `backward` store the gradient in `view`, from each read's adjoint.
  void apply(KernelOp backward,
             llvm::ArrayRef<std::pair<AccessOp, mlir::Value>> terms,
             mlir::Value view) const;
};

} // namespace tilewright::tile

#endif
