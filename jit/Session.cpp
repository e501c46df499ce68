//===- Session.cpp - One parsed copy of an op -----------------------------===//

#include "jit/Session.h"

#include "passes/Passes.h"
#include "passes/grad/Gradient.h"
#include "passes/op/Alternatives.h"

#include "mlir/IR/Verifier.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;

namespace tilewright::jit {

Session::Session(const frontend::SourceFile &file, frontend::Sources sources,
                 bool eagerAlternatives)
    : files(std::move(sources)) {
  mlirContext.printOpOnDiagnostic(false);
  mlirContext.getDiagEngine().registerHandler([this](Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() == DiagnosticSeverity::Warning)
      return warned.push_back(StringRef(format(diagnostic)).rtrim().str());
    hasFault |= diagnostic.getSeverity() == DiagnosticSeverity::Error &&
                !tile::saysDoesNotFit(diagnostic);
    messages += format(diagnostic);
  });
  if (StringRef(file.text).starts_with(frontend::kPythonProgram)) {
    frontend::Translation translation =
        frontend::translatePython(&mlirContext, files, file.text);
    module = std::move(translation.module);
    returned = translation.results;
  } else {
    module = frontend::parseOpFile(&mlirContext, files, file);
  }
  check(success(module && succeeded(verify(*module)) &&
                succeeded(frontend::inlineHelpers(*module)) &&
                succeeded(tile::expandGradients(*module))));
  authored = llvm::to_vector(module->getOps<tile::KernelOp>());
  tile::addAlternatives(*module, eagerAlternatives);
  for (tile::KernelOp op : module->getOps<tile::KernelOp>())
    if (!op->hasAttr(tile::kInsteadOf))
      kernels.push_back(op);
}

static std::string printOps(ArrayRef<tile::KernelOp> ops, bool inFull) {
  std::string text;
  llvm::raw_string_ostream os(text);
  OpPrintingFlags flags = OpPrintingFlags().assumeVerified().useLocalScope();
  flags = inFull ? flags.printGenericOpForm().enableDebugInfo()
                 : flags.printNameLocAsPrefix();
  for (tile::KernelOp op : ops) {
    op->print(os, flags);
    os << "\n";
  }
  return text;
}

std::string Session::print(bool inFull) { return printOps(authored, inFull); }

std::string Session::printGradient(StringRef op, StringRef wanted,
                                   StringRef settings, int level) {
  std::vector<std::string> names;
  for (StringRef name : llvm::split(wanted, ','))
    if (!name.trim().empty())
      names.push_back(name.trim().str());
  // A type that is given several values keeps all its choices.
  llvm::StringMap<std::string> values;
  StringRef last;
  for (StringRef item : llvm::split(settings, ','))
    if (auto [name, value] = item.split('='); item.contains('='))
      values[last = name.trim()] += value.trim();
    else
      values.erase(last);
  OwningOpRef<ModuleOp> derived =
      tile::deriveGradient(authored, op, names, values, level);
  check(success(derived.get() != nullptr));
  return printOps(llvm::to_vector(derived->getOps<tile::KernelOp>()),
                  /*inFull=*/false);
}

std::string Session::format(Diagnostic &diagnostic) const {
  auto kind = diagnostic.getSeverity() == DiagnosticSeverity::Error
                  ? llvm::SourceMgr::DK_Error
              : diagnostic.getSeverity() == DiagnosticSeverity::Warning
                  ? llvm::SourceMgr::DK_Warning
                  : llvm::SourceMgr::DK_Note;
  auto place = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>();
  StringRef path = place ? place.getFilename().getValue()
                   : files.files().empty()
                       ? ""
                       : StringRef(files.files().front().path);
  llvm::SourceMgr manager;
  SMLoc loc;
  if (const frontend::SourceFile *file = files.find(path);
      file && place && place.getLine()) {
    unsigned id = manager.AddNewSourceBuffer(
        llvm::MemoryBuffer::getMemBuffer(file->text, path), SMLoc());
    loc =
        manager.FindLocForLineAndColumn(id, place.getLine(), place.getColumn());
  }
  std::string text;
  llvm::raw_string_ostream os(text);
  if (loc.isValid())
    manager.PrintMessage(os, loc, kind, diagnostic.str(), {}, {},
                         /*ShowColors=*/false);
  else
    llvm::SMDiagnostic(path, kind, diagnostic.str())
        .print(nullptr, os, /*ShowColors=*/false);
  for (Diagnostic &note : diagnostic.getNotes())
    text += format(note);
  return text;
}

void Session::check(LogicalResult result) {
  std::string text = StringRef(std::exchange(messages, {})).rtrim().str();
  hasFault = false;
  if (failed(result))
    throw rt::Error(rt::ErrorKind::Compile, text);
}

void Session::checkPasses(LogicalResult result) {
  std::string text = StringRef(std::exchange(messages, {})).rtrim().str();
  bool isFault = std::exchange(hasFault, false) || text.empty();
  if (succeeded(result))
    return;
  if (isFault)
    throw rt::Error(
        rt::ErrorKind::Internal,
        "a fault in the compiler, not in the op; please report it\n" + text);
  throw rt::Error(rt::ErrorKind::Resources, text);
}

} // namespace tilewright::jit
