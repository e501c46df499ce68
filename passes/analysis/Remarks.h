//===- Remarks.h - What passes say of their choices -------------*- C++ -*-===//
//
// A pass says what it did, and what it could not do and why, as MLIR remarks at
// the author's lines. `tw explain` prints them. They are made only for a kernel
// that asks, with the note `kRemarks`.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PASSES_ANALYSIS_REMARKS_H
#define TILEWRIGHT_PASSES_ANALYSIS_REMARKS_H

#include "passes/analysis/Notes.h"

#include "llvm/Support/FormatVariadic.h"

namespace tilewright::tile {

/// `format` is as for `llvm::formatv`.
template <typename... Args>
void remark(KernelOp kernel, mlir::Location loc, const char *format,
            Args &&...args) {
  if (kernel->hasAttr(kRemarks))
    mlir::emitRemark(loc,
                     llvm::formatv(format, std::forward<Args>(args)...).str());
}

template <typename... Args>
void remark(mlir::Operation *op, const char *format, Args &&...args) {
  auto kernel = mlir::dyn_cast<KernelOp>(op);
  remark(kernel ? kernel : op->getParentOfType<KernelOp>(), op->getLoc(),
         format, std::forward<Args>(args)...);
}

/// "48 KiB" or "100 bytes"
std::string amount(int64_t bytes);

/// "%x"
std::string nameOfView(mlir::Value view);

/// Says which levels of the hardware hold `axis` of the tile `input`, as in
/// "reduces 4 registers in each thread, then 32 lanes by shuffles".
void remarkOnLevels(mlir::Operation *op, llvm::StringRef verb,
                    mlir::Value input, unsigned axis);

} // namespace tilewright::tile

#endif
