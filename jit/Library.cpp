//===- Library.cpp - The op library, built in -----------------------------===//

#include "jit/Library.h"

#include "jit/Compiler.h"

#include "llvm/Support/Regex.h"

namespace tilewright::jit {

namespace {
struct LibraryFile {
  llvm::StringRef name, text;

  /// Those in a folder are not for users to call.
  bool isListed() const { return !name.contains('/'); }
};
} // namespace

static constexpr LibraryFile kLibrary[] = {
#include "jit/Library.inc"
};

std::vector<std::string> libraryNames() {
  std::vector<std::string> names;
  for (const LibraryFile &file : kLibrary)
    if (file.isListed())
      names.push_back(file.name.str());
  return names;
}

std::optional<llvm::StringRef> findLibraryFile(llvm::StringRef name) {
  for (const LibraryFile &file : kLibrary)
    if (file.name == name)
      return file.text;
  return std::nullopt;
}

std::optional<llvm::StringRef> findLibraryOp(llvm::StringRef name) {
  llvm::Regex definition("^tile\\.op @" + llvm::Regex::escape(name) + "[<(]",
                         llvm::Regex::Newline);
  for (const LibraryFile &file : kLibrary)
    if (file.name == name || (file.isListed() && file.text.contains(name) &&
                              definition.match(file.text)))
      return file.name;
  return std::nullopt;
}

bool isLibraryOp(const std::string &name) {
  return findLibraryOp(name).has_value();
}

} // namespace tilewright::jit
