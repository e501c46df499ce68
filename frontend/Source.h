//===- Source.h - The text of op files --------------------------*- C++ -*-===//

#ifndef TILEWRIGHT_FRONTEND_SOURCE_H
#define TILEWRIGHT_FRONTEND_SOURCE_H

#include "dialect/Tile.h"

#include "llvm/Support/ErrorOr.h"

#include <deque>

namespace tilewright::frontend {

struct SourceFile {
  std::string path;
  std::string text;
  bool onDisk = true;
};

/// The text of the file at `path`, without a byte order mark. Of one that is
/// too long, or endless, only enough is read for `Sources::add` to refuse it.
llvm::ErrorOr<std::string> readSource(llvm::StringRef path);

/// `text` without the byte order mark that some editors put first.
inline llvm::StringRef withoutByteOrderMark(llvm::StringRef text) {
  text.consume_front("\xEF\xBB\xBF");
  return text;
}

/// How diagnostics name a file of the op library.
inline std::string libraryPath(llvm::StringRef file) {
  return ("<library>/" + file).str();
}

/// The files of one op, the first one first.
class Sources {
public:
  /// The text of a file of the op library, if there is one of this name.
  using Library = std::optional<llvm::StringRef> (*)(llvm::StringRef);
  explicit Sources(Library library = nullptr) : library(library) {}

  const std::deque<SourceFile> &files() const { return all; }
  /// Null if there is none.
  const SourceFile *find(llvm::StringRef path) const;

  /// Refuses a file that takes the op past the limits on source. One that is
  /// already there stays as it is.
  const SourceFile &add(mlir::MLIRContext *context, SourceFile file);

  /// The file that `path` names, for an import in `importer`; null if there is
  /// none. It is read once, so that a copy of these sources never sees an edit.
  const SourceFile *import(mlir::MLIRContext *context, llvm::StringRef path,
                           const SourceFile &importer);

private:
  Library library;
  std::deque<SourceFile> all;
  /// The path of the file that each importer's import has led to.
  std::map<std::pair<std::string, std::string>, std::string> imports;
};

} // namespace tilewright::frontend

#endif
