//===- Common.h - What the commands share -----------------------*- C++ -*-===//

#ifndef TILEWRIGHT_TOOLS_TW_COMMON_H
#define TILEWRIGHT_TOOLS_TW_COMMON_H

#include "jit/Compiler.h"
#include "runtime/call/Op.h"
#include "tools/tw/Options.h"

#include <cstdio>

namespace tilewright::tool {

using namespace rt;

/// Writes a line.
template <typename... Parts>
void say(std::FILE *stream, const Parts &...parts) {
  std::string line = cat(parts..., "\n");
  std::fwrite(line.data(), 1, line.size(), stream);
}

/// `value` with this many digits after the point.
std::string fixed(double value, int digits);

struct Loaded {
  std::shared_ptr<Module> module;
  /// A Python op's own, each as "NAME=VALUE". Those of --set win over them.
  std::vector<std::string> settings;
  /// Files that were read, and that the compiler does not know of.
  std::vector<std::string> dependencies;
};

/// An op file, a library op, a bundle or a Python op. Only a Python file gives
/// other than one module, and only with `everyOp`: one for each of its ops.
std::vector<Loaded> loadModules(const std::string &file, const Options &options,
                                bool everyOp);

/// The op that the command line names, with its settings and tuning files.
std::unique_ptr<Op> loadOp(const Options &options);

/// Throws for a bundle; `purpose` completes "needs the op's source".
const jit::Compiler &compilerOf(const Module &module, std::string_view purpose);

/// The op file of the backward of one of a module's ops.
std::string gradientSource(const Module &module, int op,
                           const Options &options);

/// The kernels that a dense call launches, or the one that --kernel names.
std::vector<Variant> chosenVariants(const Op &op, const Options &options);

/// " (CAP=0,SMOOTH=1)", to tell one kernel's variants apart; or nothing.
std::string optionsText(const OpPlan &kernel, const Variant &variant);

/// Makes a folder and its parents.
void makeFolder(const std::string &path);

/// Writes through a link or to a device, which `writeFile` would replace.
void writeOutput(const std::string &path, std::string_view bytes);

} // namespace tilewright::tool

#endif
