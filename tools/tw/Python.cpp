//===- Python.cpp - Ops that are written in Python ------------------------===//

#include "tools/tw/Python.h"

#include "runtime/support/Files.h"
#include "tools/tw/Inputs.h"
#include "tools/tw/Process.h"

#include <filesystem>

namespace tilewright::tool {

/// It runs python/tilewright/_lang/command.py. Its first argument is where a
/// build has the package.
static constexpr const char *kScript = R"(
import sys
build = sys.argv.pop(1)
sys.path = [build, *filter(None, sys.path)]
try:
    import tilewright
except ImportError as error:
    sys.exit(f"{sys.executable} cannot import tilewright ({error}); "
             "name a Python that can in TILEWRIGHT_PYTHON")
from tilewright._lang.command import main
sys.exit(main(*sys.argv[1:]))
)";

/// Each field ends in a zero byte: three for each op, an empty one, and then
/// the dependencies.
static PythonFile parseReply(std::string_view reply) {
  auto next = [&] {
    std::string field(reply.substr(0, reply.find('\0')));
    reply.remove_prefix(std::min(field.size() + 1, reply.size()));
    return field;
  };
  PythonFile file;
  for (std::string program; !(program = next()).empty();)
    file.ops.push_back({program, next(), next() == "1"});
  while (!reply.empty())
    file.dependencies.push_back(next());
  return file;
}

std::optional<PythonFile> readPythonFile(const std::string &file,
                                         const Options &options, bool everyOp) {
  size_t end = file.ends_with(".py") ? file.size() - 3 : file.rfind(".py:");
  if (end == std::string::npos || file.find('/', end) != std::string::npos)
    return std::nullopt;
  std::string path = file.substr(0, end + 3),
              name = file.substr(std::min(end + 4, file.size()));
  if (name.empty() && !everyOp && options.ops.size() == 1)
    name = options.ops[0];
  // This reports a file that cannot be read.
  readFile(path);

  TemporaryFolder folder;
  const char *python = std::getenv("TILEWRIGHT_PYTHON");
  std::error_code ignored;
  std::vector<std::string> words = {
      python && *python ? python : "python3",
      "-c",
      kScript,
      std::filesystem::read_symlink("/proc/self/exe", ignored)
              .parent_path()
              .parent_path() /
          "python",
      folder.file("reply"),
      path,
      name};
  if (everyOp)
    words.emplace_back("every:");
  if (options.files.size() > 1)
    words.emplace_back("shared:");
  for (const std::string &op : options.ops)
    words.push_back("op:" + op);
  for (const std::string &argument : options.arguments)
    words.push_back("arg:" + argument);
  for (const std::string &input : options.inputs)
    words.push_back("in:" + describeInput(input));
  bool succeeded = runProgram(words, folder.file("log"),
                              "name a Python in TILEWRIGHT_PYTHON");
  std::string log = readFile(folder.file("log"));
  if (!succeeded || !std::filesystem::exists(folder.file("reply"), ignored))
    fail(ErrorKind::Compile, log.empty() || succeeded
                                 ? cat("Python ended while it ran '", path, "'")
                                 : log);
  std::fputs(log.c_str(), stderr);
  return parseReply(readFile(folder.file("reply")));
}

} // namespace tilewright::tool
