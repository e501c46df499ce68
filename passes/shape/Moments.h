//===- Moments.h - A variance in one round of reductions --------*- C++ -*-===//

#ifndef TILEWRIGHT_PASSES_SHAPE_MOMENTS_H
#define TILEWRIGHT_PASSES_SHAPE_MOMENTS_H

#include "passes/analysis/Notes.h"

namespace tilewright::tile {

/// Whether it folds one tile of floats with `Op`, from `identity`.
template <typename Op>
bool isNamed(ReduceOp op, double identity) {
  mlir::Block &body = *op.getBody();
  auto init = mlir::dyn_cast_if_present<mlir::FloatAttr>(
      splatConstant(op.getInits()[0]));
  return op.getNumResults() == 1 && body.getOperations().size() == 2 &&
         mlir::isa<Op>(body.front()) &&
         llvm::equal(body.front().getOperands(), body.getArguments()) &&
         body.back().getOperand(0) == body.front().getResult(0) &&
         !op->hasAttr(kOrdered) && init && init.getValueAsDouble() == identity;
}

/// A sum of squared distances from a mean has to wait for that mean, so a loop
/// over `extent` would read the elements twice. This makes each such sum
/// independent of it:
///
///     sum((x - c)^2) = M2 + n * (mean - c)^2
///
/// One reduction gives n, the mean and M2, the sum for c = mean. It merges
/// parts as Chan, Golub and LeVeque do, which is as stable as two rounds are.
void mergeVariances(KernelOp kernel, mlir::Attribute extent);

} // namespace tilewright::tile

#endif
