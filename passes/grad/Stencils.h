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

/// A way to store a view's gradient, in a kernel of its own.
struct Stencil {
  /// A read, and its adjoint.
  using Term = std::pair<AccessOp, mlir::Value>;

  /// Whether the gradient is then stored in full.
  bool covers = true;
  std::function<void(KernelOp backward, llvm::ArrayRef<Term> terms,
                     mlir::Value view)>
      apply;
};

/// Each term is another copy of the backward.
inline constexpr int64_t kMostTerms = 27;

/// For all the `reads` of one view.
std::optional<Stencil> findStencil(KernelOp forward,
                                   llvm::ArrayRef<AccessOp> reads);

/// Where each program's span begins, along one axis of the grid.
struct SpanStart {
  unsigned program;
  /// Null if a program has one position.
  mlir::Attribute span;

  bool hasLength(mlir::Attribute length) const;
};
std::optional<SpanStart> spanStartedBy(mlir::Value start);

/// Whether all programs have the same.
bool isFixed(mlir::Value value);

/// Whether `programs` names each axis of the grid once, or leaves out one that
/// has a single program.
bool servesEachAxisOnce(KernelOp kernel, llvm::ArrayRef<unsigned> programs);

} // namespace tilewright::tile

#endif
