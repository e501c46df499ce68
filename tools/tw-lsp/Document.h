//===- Document.h - What an editor asks of one op file ----------*- C++ -*-===//

#ifndef TILEWRIGHT_TOOLS_TW_LSP_DOCUMENT_H
#define TILEWRIGHT_TOOLS_TW_LSP_DOCUMENT_H

#include "frontend/Frontend.h"

#include "llvm/Support/LSP/Protocol.h"

namespace tilewright::tool {

class Document {
public:
  Document(const llvm::lsp::URIForFile &uri, llvm::StringRef text);

  const std::string &text() const { return source; }
  const std::vector<llvm::lsp::Diagnostic> &diagnostics() const {
    return found;
  }

  /// Null if no name is there.
  const frontend::Mention *mentionAt(llvm::lsp::Position position) const;
  /// Of the same name, its definition first.
  std::vector<llvm::lsp::Range>
  rangesOf(const frontend::Mention &mention) const;
  llvm::lsp::Range rangeOf(const frontend::Mention &mention) const;
  /// The names of ops, and those that the file has defined before `position`.
  std::vector<llvm::lsp::CompletionItem>
  complete(llvm::lsp::Position position) const;

private:
  size_t offsetOf(llvm::lsp::Position position) const;
  llvm::lsp::Position positionOf(size_t offset) const;
  void add(mlir::Diagnostic &diagnostic, llvm::StringRef path);

  std::string source;
  /// The offset at which each starts.
  std::vector<size_t> lines = {0};
  std::vector<frontend::Mention> mentions;
  std::vector<llvm::lsp::Diagnostic> found;
  std::vector<std::string> opNames = {"let", "for", "if", "while"};
};

} // namespace tilewright::tool

#endif
