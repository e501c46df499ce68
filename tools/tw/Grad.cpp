//===- Grad.cpp - tw grad -------------------------------------------------===//

#include "tools/tw/Common.h"

namespace tilewright::tool {

std::string gradientSource(const Module &module, int op,
                           const Options &options) {
  return compilerOf(module, "a gradient")
      .gradient(module.plan().ops[op].name, join(options.wanted, ","),
                join(options.settings, ","), options.level);
}

void gradCommand(const Options &options) {
  std::unique_ptr<Op> op = loadOp(options);
  const Module &module = op->module();
  std::string source =
      gradientSource(module, module.findOp(op->plan().name), options);
  if (options.output.empty())
    std::fwrite(source.data(), 1, source.size(), stdout);
  else
    writeOutput(options.output, source);
}

} // namespace tilewright::tool
