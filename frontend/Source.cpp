//===- Source.cpp - The text of op files ----------------------------------===//

#include "frontend/Source.h"

#include "frontend/Refuse.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mlir;

namespace tilewright::frontend {

/// Of an op file together with its imports.
static constexpr size_t kMaxBytes = 1 << 20, kMaxFiles = 64;

llvm::ErrorOr<std::string> readSource(StringRef path) {
  namespace fs = llvm::sys::fs;
  llvm::Expected<fs::file_t> file = fs::openNativeFileForRead(path);
  if (!file)
    return llvm::errorToErrorCode(file.takeError());
  llvm::scope_exit close([&] { std::ignore = fs::closeFile(*file); });
  std::string text;
  std::array<char, 1 << 14> chunk;
  while (text.size() < kMaxBytes + chunk.size()) {
    llvm::Expected<size_t> count = fs::readNativeFile(*file, chunk);
    if (!count)
      return llvm::errorToErrorCode(count.takeError());
    if (*count == 0)
      break;
    text.append(chunk.data(), *count);
  }
  return withoutByteOrderMark(text).str();
}

const SourceFile *Sources::find(StringRef path) const {
  auto found = llvm::find_if(
      all, [&](const SourceFile &each) { return each.path == path; });
  return found == all.end() ? nullptr : &*found;
}

const SourceFile &Sources::add(MLIRContext *context, SourceFile file) {
  if (const SourceFile *known = find(file.path))
    return *known;
  size_t bytes = file.text.size();
  for (const SourceFile &earlier : all)
    bytes += earlier.text.size();
  Location whole = FileLineColLoc::get(context, file.path, 0, 0);
  if (bytes > kMaxBytes)
    refuse(whole, "an op file and its imports may have at most ",
           kMaxBytes >> 20, " MiB");
  if (all.size() == kMaxFiles)
    refuse(whole, "an op file and its imports may be at most ", kMaxFiles,
           " files");
  return all.emplace_back(std::move(file));
}

const SourceFile *Sources::import(MLIRContext *context, StringRef path,
                                  const SourceFile &importer) {
  namespace fs = llvm::sys::fs;
  std::string &found = imports[{importer.path, path.str()}];
  if (!found.empty())
    return find(found);
  SmallString<128> beside(path), real;
  if (!llvm::sys::path::is_absolute(path)) {
    beside = llvm::sys::path::parent_path(importer.path);
    llvm::sys::path::append(beside, path);
  }
  std::optional<SourceFile> file;
  bool isUsers = !StringRef(importer.path).starts_with(libraryPath(""));
  if (isUsers && fs::is_regular_file(beside) && !fs::real_path(beside, real))
    if (llvm::ErrorOr<std::string> text = readSource(real))
      file = {real.str().str(), std::move(*text)};
  // A user's file also gets what the library once offered and has dropped.
  for (const std::string &name :
       {(isUsers ? "released/" : "") + path.str(), path.str()})
    if (std::optional<StringRef> text =
            library && !file ? library(name) : std::nullopt)
      file = {libraryPath(name), text->str(), /*onDisk=*/false};
  if (!file)
    return nullptr;
  found = file->path;
  return &add(context, std::move(*file));
}

} // namespace tilewright::frontend
