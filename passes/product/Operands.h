//===- Operands.h - The views that only dots read ---------------*- C++ -*-===//

#ifndef TILEWRIGHT_PASSES_PRODUCT_OPERANDS_H
#define TILEWRIGHT_PASSES_PRODUCT_OPERANDS_H

#include "passes/op/Alternatives.h"

namespace tilewright::tile {

/// A load that reaches a dot through nothing but transposes and exact casts.
struct OperandLoad {
  LoadOp load;
  /// The view's axes along which the dot's operand runs.
  std::array<int32_t, 2> axes;

  mlir::Value view() const { return LoadOp(load).getView(); }
};
std::optional<OperandLoad> loadOf(DotOp dot, unsigned side);

/// A view that only such loads read, all with the same depth and rows.
struct Operand {
  mlir::Value view;
  int32_t rowAxis, depthAxis;
  /// Each dot that takes it, and on which side.
  llvm::SmallVector<DotOp> dots;
  llvm::SmallVector<unsigned> sides;

  unsigned side() const { return sides.front(); }
  mlir::Attribute depth() const { return shapeOf(view)[depthAxis]; }
  /// The view's other axes, then its rows, then its depth.
  llvm::SmallVector<int32_t> order() const;
  /// Whether a loop moves its first load along `axis`.
  bool isSwept(unsigned axis) const;
  /// How far that load reaches along `axis`.
  mlir::Attribute tileExtent(unsigned axis) const;
  /// Whether that load takes all the depth at once. It then needs no mask only
  /// if its view ends where the depth does.
  bool isWhole() const { return tileExtent(depthAxis) == depth(); }
  /// Whether it may be f32, and its dots then need that accuracy.
  bool maySplit() const;
  bool isTf32() const { return DotOp(dots.front()).getTf32(); }

  mlir::StringAttr name() const;
  /// For a parameter or a size that stands for it.
  mlir::StringAttr name(const Alternatives &all, llvm::StringRef suffix) const {
    return all.fresh(name().getValue() + "_" + suffix);
  }
};

llvm::SmallVector<Operand> findOperands(KernelOp kernel);

/// A copy of `source` that takes each operand as it is, or as `NAME_rows` or as
/// `NAME_parts`, whichever is given. It does nothing if `done` holds 1.
Alternatives::Kernel withPreparedOperands(const Alternatives &all,
                                          KernelOp source,
                                          llvm::ArrayRef<Operand> operands);

/// A copy that takes them as `NAME_halves` and `NAME_scales`, and does nothing
/// unless `suffice` holds 1. Null unless each dot multiplies two whole
/// operands.
Alternatives::Kernel withHalvedOperands(const Alternatives &all,
                                        KernelOp source,
                                        llvm::ArrayRef<Operand> operands);

} // namespace tilewright::tile

#endif
