//===- Library.h - What is built into the compiler --------------*- C++ -*-===//

#ifndef TILEWRIGHT_JIT_LIBRARY_H
#define TILEWRIGHT_JIT_LIBRARY_H

#include "llvm/ADT/StringRef.h"

#include <optional>

namespace tilewright::jit {

/// The text of the op library's file `name`, given without its `.mlir`.
std::optional<llvm::StringRef> findLibraryFile(llvm::StringRef name);

/// The same for `file`, with its `.mlir`, as an import names it.
inline std::optional<llvm::StringRef> findLibraryImport(llvm::StringRef file) {
  return file.consume_back(".mlir") ? findLibraryFile(file) : std::nullopt;
}

/// The name of the library's file that is called `name`, or has such an op.
std::optional<llvm::StringRef> findLibraryOp(llvm::StringRef name);

/// Bytes that differ between any two builds of the compiler.
llvm::StringRef buildId();

} // namespace tilewright::jit

#endif
