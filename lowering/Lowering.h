//===- Lowering.h - From a laid-out kernel to PTX ---------------*- C++ -*-===//

#ifndef TILEWRIGHT_LOWERING_LOWERING_H
#define TILEWRIGHT_LOWERING_LOWERING_H

#include "dialect/Tile.h"
#include "runtime/Variant.h"

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace tilewright::lowering {

/// On inline assembly in the per-thread IR: its last operand is what it
/// computes, and is dropped on the way to LLVM.
inline constexpr llvm::StringLiteral kHasMeaning = "has_meaning";

/// Makes the IR that one thread runs, from a kernel that has been through every
/// tile pass. `sizes` names the plan's size symbols. Sets the entry,
/// parameters, checks and launch settings of `code`.
mlir::OwningOpRef<mlir::ModuleOp>
lowerToThreads(tile::KernelOp kernel, llvm::ArrayRef<mlir::StringAttr> sizes,
               rt::KernelCode &code);

/// Consumes the ops of `threads`. Null after a diagnostic.
std::unique_ptr<llvm::Module> translateToLLVM(mlir::ModuleOp threads,
                                              llvm::LLVMContext &context,
                                              bool lineInfo);

/// Links the math functions that `module` calls, and optimizes it.
llvm::Error optimize(llvm::Module &module, const Target &target, bool hasDot);

llvm::Expected<std::string> emitPtx(llvm::Module &module, const Target &target,
                                    bool hasDot);

/// "file.mlir:3:5"
std::string describeLocation(mlir::Location loc);

/// NVIDIA's math library, as bitcode.
llvm::StringRef libdevice();

} // namespace tilewright::lowering

#endif
