//===- Document.cpp - What an editor asks of one op file ------------------===//

#include "tools/tw-lsp/Document.h"

#include "jit/Library.h"

#include "mlir/IR/Verifier.h"

using namespace mlir;
namespace lsp = llvm::lsp;

namespace tilewright::tool {

Document::Document(const lsp::URIForFile &uri, StringRef text)
    : source(frontend::withoutByteOrderMark(text)) {
  for (auto [offset, c] : llvm::enumerate(source))
    if (c == '\n')
      lines.push_back(offset + 1);
  MLIRContext context(MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler(
      [&](Diagnostic &diagnostic) { add(diagnostic, uri.file()); });
  frontend::Sources sources(jit::findLibraryImport);
  OwningOpRef<ModuleOp> module = frontend::parseOpFile(
      &context, sources, {uri.file().str(), source}, &mentions);
  if (module && succeeded(verify(*module)))
    std::ignore = frontend::inlineHelpers(*module);
  for (RegisteredOperationName name :
       context.getRegisteredOperationsByDialect("tile"))
    if (!name.hasTrait<OpTrait::TileInternal>())
      opNames.push_back(name.stripDialect().str());
}

void Document::add(Diagnostic &diagnostic, StringRef path) {
  auto place = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>();
  bool isHere = place && place.getFilename() == path &&
                place.getLine() - 1 < lines.size();
  size_t begin =
      isHere ? std::min(lines[place.getLine() - 1] + place.getColumn() - 1,
                        source.size())
             : 0;
  size_t length =
      StringRef(source)
          .substr(begin + 1)
          .take_while([](char c) { return llvm::isAlnum(c) || c == '_'; })
          .size();
  lsp::Diagnostic &added = found.emplace_back();
  added.range = {positionOf(begin),
                 positionOf(std::min(begin + 1 + length, source.size()))};
  added.severity = diagnostic.getSeverity() == DiagnosticSeverity::Warning
                       ? lsp::DiagnosticSeverity::Warning
                       : lsp::DiagnosticSeverity::Error;
  added.source = "tilewright";
  if (place && place.getFilename() != path)
    added.message =
        (place.getFilename().getValue() + ":" + Twine(place.getLine()) + ": ")
            .str();
  added.message += diagnostic.str();
  for (Diagnostic &note : diagnostic.getNotes())
    added.message += "\n" + note.str();
  if (!llvm::json::isUTF8(added.message))
    added.message = llvm::json::fixUTF8(added.message);
}

size_t Document::offsetOf(lsp::Position position) const {
  return size_t(position.line) < lines.size()
             ? lines[position.line] + position.character
             : source.size();
}

lsp::Position Document::positionOf(size_t offset) const {
  auto line = std::prev(llvm::upper_bound(lines, offset));
  return {static_cast<int>(line - lines.begin()),
          static_cast<int>(offset - *line)};
}

const frontend::Mention *Document::mentionAt(lsp::Position position) const {
  size_t offset = offsetOf(position);
  auto at = llvm::find_if(mentions, [&](const frontend::Mention &each) {
    return each.begin <= offset && offset <= each.end;
  });
  return at == mentions.end() ? nullptr : &*at;
}

lsp::Range Document::rangeOf(const frontend::Mention &mention) const {
  return {positionOf(mention.begin), positionOf(mention.end)};
}

std::vector<lsp::Range>
Document::rangesOf(const frontend::Mention &mention) const {
  std::vector<lsp::Range> ranges;
  for (const frontend::Mention &other : mentions)
    if (other.definition == mention.definition &&
        !llvm::is_contained(ranges, rangeOf(other)))
      ranges.push_back(rangeOf(other));
  return ranges;
}

std::vector<lsp::CompletionItem>
Document::complete(lsp::Position position) const {
  std::map<StringRef, StringRef> names;
  for (const frontend::Mention &each : mentions)
    if (each.end < offsetOf(position))
      names[StringRef(source).slice(each.begin, each.end)] = each.description;
  std::vector<lsp::CompletionItem> items;
  for (auto [name, description] : names)
    items.emplace_back(name, lsp::CompletionItemKind::Variable).detail =
        description;
  for (const std::string &name : opNames)
    items.emplace_back(name, lsp::CompletionItemKind::Function);
  return items;
}

} // namespace tilewright::tool
