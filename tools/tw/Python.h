//===- Python.h - Ops that are written in Python ----------------*- C++ -*-===//

#ifndef TILEWRIGHT_TOOLS_TW_PYTHON_H
#define TILEWRIGHT_TOOLS_TW_PYTHON_H

#include "tools/tw/Common.h"

namespace tilewright::tool {

struct PythonOp {
  /// What the compiler takes as source.
  std::string program;
  /// What `tilewright.op` was given; `settings` is "NAME=VALUE,...".
  std::string settings;
  bool lineInfo = false;
};

struct PythonFile {
  std::vector<PythonOp> ops;
  /// The file, and those of the user's modules that it imported.
  std::vector<std::string> dependencies;
};

/// If `file` is "PATH.py" or "PATH.py:NAME", runs it. That gives one op; but
/// with `everyOp` and no name, all that are public or that --op names.
std::optional<PythonFile> readPythonFile(const std::string &file,
                                         const Options &options, bool everyOp);

} // namespace tilewright::tool

#endif
