//===- Exchange.h - Exchanging a backward's grid and loop -------*- C++ -*-===//
//
// Each program of an attention takes some queries and all of the keys, so the
// keys' gradient is a sum over programs. It gets a kernel of its own, whose
// programs take some keys and all of the queries, and which sums in registers.
// What was reduced along the keys comes from the first kernel, through scratch.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PASSES_GRAD_EXCHANGE_H
#define TILEWRIGHT_PASSES_GRAD_EXCHANGE_H

#include "dialect/Tile.h"

namespace tilewright::tile {

struct Exchange {
  /// The grid's axis, which cuts `spanned` into programs of `span` each.
  unsigned axis;
  mlir::Attribute span, spanned;
  /// The extent that each of them takes whole.
  mlir::Attribute whole;

  /// For `reads`, which the programs of `forward` share along the `shared`
  /// axes.
  static std::optional<Exchange> find(KernelOp forward, unsigned shared,
                                      llvm::ArrayRef<AccessOp> reads);

  /// Moves the stores to `totals` from `backward` to a new kernel. Each view of
  /// scratch between the two is a parameter of both, and is passed to
  /// `allocate`.
  mlir::OwningOpRef<KernelOp>
  apply(KernelOp backward, llvm::ArrayRef<mlir::Value> totals,
        llvm::function_ref<void(mlir::StringAttr, mlir::Type)> allocate) const;
};

} // namespace tilewright::tile

#endif
