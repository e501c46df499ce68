//===- Process.h - Running other programs -----------------------*- C++ -*-===//

#ifndef TILEWRIGHT_TOOLS_TW_PROCESS_H
#define TILEWRIGHT_TOOLS_TW_PROCESS_H

#include <string>
#include <vector>

namespace tilewright::tool {

/// A new folder, which goes with all that is in it.
class TemporaryFolder {
public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder &) = delete;
  TemporaryFolder &operator=(const TemporaryFolder &) = delete;
  ~TemporaryFolder();

  std::string file(const std::string &name) const { return path + "/" + name; }

private:
  std::string path;
};

/// Whether the program succeeded. All that it prints goes to the file `log`.
/// `remedy` ends the error if it cannot be started.
bool runProgram(std::vector<std::string> words, const std::string &log,
                const std::string &remedy);

} // namespace tilewright::tool

#endif
