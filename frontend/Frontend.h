//===- Frontend.h - From source to the tile dialect -------------*- C++ -*-===//

#ifndef TILEWRIGHT_FRONTEND_FRONTEND_H
#define TILEWRIGHT_FRONTEND_FRONTEND_H

#include "frontend/Source.h"

namespace tilewright::frontend {

/// What an editor wants to know of a name in the first file.
struct Mention {
  /// Byte offsets in the file: of this mention, and of the name's definition.
  size_t begin, end, definition;
  std::string description;
};

/// The ops of `file`, not yet verified. Null after an error.
mlir::OwningOpRef<mlir::ModuleOp>
parseOpFile(mlir::MLIRContext *context, Sources &sources,
            const SourceFile &file, std::vector<Mention> *mentions = nullptr);

/// The first line of a Python op, as the package writes one out. It is
/// internal: only the same build reads it.
inline constexpr llvm::StringLiteral kPythonProgram =
    "# tilewright python op\n";

struct Translation {
  /// Null after an error.
  mlir::OwningOpRef<mlir::ModuleOp> module;
  /// As JSON, the name of the op that a Python function became, and what it
  /// returns: null, a parameter's name, or a list of those.
  std::string results;
};

/// `text` starts with `kPythonProgram`. Its files are added to `sources`.
Translation translatePython(mlir::MLIRContext *context, Sources &sources,
                            llvm::StringRef text);

/// Moves imported ops into `module` as private ones, inlines and removes every
/// helper, and folds the views that kernels slice into their accesses. What is
/// left is a list of verified `tile.op`s.
mlir::LogicalResult inlineHelpers(mlir::ModuleOp module);

/// Moves the ops of an inlined file before `place`, as private ones with the
/// names that `rename` gives. Their launches of one another follow.
void moveOpsBefore(
    mlir::ModuleOp file, mlir::Operation *place,
    llvm::function_ref<mlir::StringAttr(llvm::StringRef)> rename);

} // namespace tilewright::frontend

#endif
