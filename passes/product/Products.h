//===- Products.h - Alternatives for kernels that have dots -----*- C++ -*-===//
//
// Each offer makes a copy of the kernel, to which those after it are offered in
// turn:
//
//   rolled    A dot over a whole axis becomes a loop over its depth.
//   swept     A whole axis of a dot's result becomes a loop too.
//   thin      A product of a few rows of f32 uses plain FMAs.
//   operands  Earlier kernels split or align the operands that are used often.
//   tall      A right operand that is computed serves more rows.
//   larger    Tiles that would just overflow one wave grow until they fit it.
//   fitted    The tiles get a width with which they fill their last wave.
//   shares    The last, partly filled wave of programs is cut along the depth.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PASSES_PRODUCT_PRODUCTS_H
#define TILEWRIGHT_PASSES_PRODUCT_PRODUCTS_H

#include "passes/op/Alternatives.h"

namespace tilewright::tile {

/// An extent that a dot's result has and no store does. Null if there is none.
mlir::Attribute sweptExtent(KernelOp kernel);
/// Returns the kernels that may take prepared operands.
llvm::SmallVector<KernelOp> offerSweeps(Alternatives &all);
void offerThin(Alternatives &all);
void offerTall(Alternatives &all);
void offerFitted(Alternatives &all);
void offerOperands(Alternatives &all, OperandKernels &kernels);
/// A kernel whose operands were worth preparing does not have a narrow result.
void offerShares(Alternatives &all, bool mayBeNarrow);

/// The size that `value` is, if at most `depth` levels of arithmetic make it
/// one.
mlir::Attribute asSize(mlir::Value value, unsigned depth = 4);

/// The depth that `loop` covers, if it counts from zero up to a size.
mlir::Attribute depthCoveredBy(mlir::scf::ForOp loop);

/// The loops that hold the kernel's dots, if each sums over a known depth, runs
/// at most once, and writes nothing. Otherwise there are none.
llvm::SmallVector<mlir::scf::ForOp> findProductLoops(KernelOp kernel);

/// Whether `dot` is split into six products if its operands are f32.
bool mayBeSplit(DotOp dot);

/// The bits of `element`, as a value of the host body. Null if no view has it.
mlir::Value bitsOf(Alternatives &all, mlir::Type element);

} // namespace tilewright::tile

#endif
