//===- OperandKernels.h - The kernels of operands.mlir ----------*- C++ -*-===//

#ifndef TILEWRIGHT_PASSES_PRODUCT_OPERANDKERNELS_H
#define TILEWRIGHT_PASSES_PRODUCT_OPERANDKERNELS_H

#include "dialect/Tile.h"

#include "llvm/ADT/StringMap.h"

namespace tilewright::tile {

/// Adds those kernels to a file as they are asked for, for all its ops to
/// share.
class OperandKernels {
public:
  explicit OperandKernels(mlir::ModuleOp module) : module(module) {}

  KernelOp get(llvm::StringRef name);

private:
  mlir::ModuleOp module;
  mlir::OwningOpRef<mlir::ModuleOp> parsed;
  llvm::StringMap<KernelOp> added;
};

} // namespace tilewright::tile

#endif
