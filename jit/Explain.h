//===- Explain.h - What the passes chose, in words and pictures -*- C++ -*-===//

#ifndef TILEWRIGHT_JIT_EXPLAIN_H
#define TILEWRIGHT_JIT_EXPLAIN_H

#include "frontend/Source.h"

namespace tilewright::jit {

struct Remark {
  mlir::Location loc;
  std::string text;
};

/// Each line of `files` that the passes remarked on, with what they said.
std::string listRemarks(llvm::ArrayRef<Remark> remarks,
                        const std::deque<frontend::SourceFile> &files);

/// The layout of the last of the largest tiles that `line` of `path` makes, as
/// SVG. Empty if it makes none.
std::string drawLayout(tile::KernelOp kernel, llvm::StringRef path,
                       unsigned line);

} // namespace tilewright::jit

#endif
