//===- Explain.cpp - What the passes chose, by source line ----------------===//

#include "jit/Explain.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Support/FormatVariadic.h"

#include <map>

using namespace mlir;
using llvm::formatv;

namespace tilewright::jit {

std::string listRemarks(ArrayRef<Remark> remarks,
                        const std::deque<frontend::SourceFile> &files) {
  using frontend::SourceFile;
  // By file and line, each remark and how often it was made.
  std::map<std::pair<size_t, unsigned>, llvm::MapVector<StringRef, int>> lines;
  for (const Remark &remark : remarks) {
    auto place = remark.loc->findInstanceOf<FileLineColLoc>();
    auto file = llvm::find_if(files, [&](const SourceFile &each) {
      return place && each.path == place.getFilename();
    });
    if (file != files.end())
      ++lines[{file - files.begin(), place.getLine()}][remark.text];
  }

  std::string text;
  for (const auto &[place, said] : lines) {
    const SourceFile &file = files[place.first];
    StringRef rest = file.text;
    for (unsigned line = 1; line < place.second; ++line)
      rest = rest.split('\n').second;
    text += formatv("{0}:{1}: {2}\n", file.path, place.second,
                    rest.split('\n').first.trim());
    for (const auto &[words, count] : said)
      text += "    " + words.str() +
              (count > 1 ? formatv(" ({0} times)\n", count).str() : "\n");
  }
  return text;
}

} // namespace tilewright::jit
