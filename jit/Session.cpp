//===- Session.cpp - One parsed copy of an op file ------------------------===//

#include "jit/Session.h"

#include "dialect/Source.h"
#include "dialect/tile/Symbols.h"
#include "jit/Library.h"

#include "mlir/Parser/Parser.h"

using namespace mlir;

namespace tilewright::jit {

static tile::SourceState &sourceOf(MLIRContext &context) {
  return context.getOrLoadDialect<tile::TileDialect>()->source;
}

Session::Session() {
  mlirContext.printOpOnDiagnostic(false);
  mlirContext.getDiagEngine().registerHandler(
      [this](Diagnostic &diagnostic) { report(diagnostic); });
  sourceOf(mlirContext).library = [](StringRef file) {
    return file.consume_back(".mlir") ? findLibraryFile(file) : std::nullopt;
  };
}

Session::Session(const tile::SourceFile &file) : Session() {
  check(tile::addSource(&mlirContext, file));
  parse(file.text, file.path);
  check(tile::inlineHelpers(*module));
  kernels = llvm::to_vector(module->getOps<tile::KernelOp>());
}

Session::Session(StringRef snapshot, const std::vector<tile::SourceFile> &files)
    : Session() {
  sourceOf(mlirContext).files = files;
  parse(snapshot, "<snapshot>");
  kernels = llvm::to_vector(module->getOps<tile::KernelOp>());
}

void Session::parse(StringRef text, StringRef path) {
  module = parseSourceString<ModuleOp>(text, ParserConfig(&mlirContext), path);
  check(success(module.get() != nullptr));
}

std::string Session::snapshot() {
  std::string text;
  llvm::raw_string_ostream os(text);
  module->print(os, OpPrintingFlags()
                        .printGenericOpForm()
                        .enableDebugInfo()
                        .assumeVerified());
  return text;
}

const std::vector<tile::SourceFile> &Session::files() {
  return sourceOf(mlirContext).files;
}

/// MLIR's own wording, where it would puzzle an author.
static std::string reword(const std::string &original) {
  StringRef message = original;
  if (message == "expected operation name in quotes")
    return "expected the name of an op; to name an expression, write 'let' "
           "before it";
  if (message.consume_front("custom op '")) {
    auto [name, rest] = message.split("' ");
    if (rest.starts_with("is unknown"))
      return ("there is no op named '" + name + "'").str();
    return rest.str();
  }
  return original;
}

void Session::report(Diagnostic &diagnostic) {
  auto kind = diagnostic.getSeverity() == DiagnosticSeverity::Error
                  ? llvm::SourceMgr::DK_Error
                  : llvm::SourceMgr::DK_Note;
  auto place = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>();
  StringRef path =
      place ? place.getFilename().getValue() : StringRef(files().front().path);
  auto file = llvm::find_if(
      files(), [&](const tile::SourceFile &each) { return each.path == path; });
  llvm::SourceMgr sources;
  SMLoc loc;
  if (place && place.getLine() && file != files().end()) {
    unsigned id = sources.AddNewSourceBuffer(
        llvm::MemoryBuffer::getMemBuffer(file->text, path), SMLoc());
    loc =
        sources.FindLocForLineAndColumn(id, place.getLine(), place.getColumn());
  }
  llvm::raw_string_ostream os(messages);
  std::string message = reword(diagnostic.str());
  if (loc.isValid())
    sources.PrintMessage(os, loc, kind, message, {}, {}, /*ShowColors=*/false);
  else
    llvm::SMDiagnostic(path, kind, message)
        .print(nullptr, os, /*ShowColors=*/false);
  for (Diagnostic &note : diagnostic.getNotes())
    report(note);
}

void Session::check(LogicalResult result, rt::ErrorKind kind) {
  std::string text = std::exchange(messages, {});
  if (failed(result))
    throw rt::Error(kind, StringRef(text).rtrim().str());
}

} // namespace tilewright::jit
