//===- Explain.cpp - tw explain -------------------------------------------===//

#include "aot/Variants.h"
#include "runtime/call/Settings.h"
#include "tools/tw/Common.h"
#include "tools/tw/Ptxas.h"

namespace tilewright::tool {

namespace {

/// The number that stands before `words` in what ptxas said.
std::string numberBefore(const std::string &log, std::string_view words) {
  size_t end = log.find(words);
  if (end == std::string::npos)
    return "?";
  size_t start = log.find_last_not_of("0123456789", end - 1) + 1;
  return log.substr(start, end - start);
}

std::string describeRegisters(const Options &options, const Variant &variant,
                              const std::string &ptx) {
  try {
    std::string log = assemble(options.ptxas, *variant.target.arch, ptx).log;
    return cat(
        numberBefore(log, " registers"), " registers a thread, and ",
        numberBefore(log, " bytes spill stores"), " bytes spilled",
        ptx.find("setmaxnreg") == std::string::npos
            ? ""
            : "; the producer hands most of its registers to the others");
  } catch (const Error &error) {
    if (error.kind() != ErrorKind::File)
      throw;
    return cat("registers and spills are unknown: ", error.what());
  }
}

bool launches(const std::vector<Step> &steps, int kernel) {
  return std::ranges::any_of(steps, [&](const Step &step) {
    return (step.kind == Step::Kind::Launch && step.callee == kernel) ||
           launches(step.body, kernel);
  });
}

std::string describeOrigin(const Plan &plan, int kernel) {
  for (const OpPlan &other : plan.ops)
    if (other.isKernel() && launches(other.steps, kernel))
      return cat("the compiler added this kernel, to run in place of ",
                 other.name, " at these sizes\n    ");
  return "";
}

std::string describeGrid(const Op &op, int kernel, const KernelCode &code) {
  std::optional<Grid> grid = aot::settledGrid(op, kernel, code.config);
  if (!grid || !grid->fits(code.config.cluster))
    return "";
  return cat(
      grid->programs(), " programs",
      code.persistent
          ? ""
          : cat(" in ", grid->programs() * code.config.cluster, " blocks"),
      ", ");
}

std::string explain(const Op &op, const jit::Compiler &compiler,
                    const Variant &variant, const Options &options) {
  const OpPlan &kernel = compiler.plan().ops[variant.op];
  KernelCode code = compiler.code(variant);
  return cat(
      kernel.name, optionsText(kernel, variant), " for ",
      variant.target.arch->name, " with ", configText(kernel, code.config),
      "\n    ", describeOrigin(compiler.plan(), variant.op),
      describeGrid(op, variant.op, code), code.threads(), " threads a block",
      code.producerThreads
          ? cat(", of which ", code.producerThreads, " are the producer")
          : "",
      code.persistent ? "; each block runs programs in turn" : "", "\n    ",
      code.sharedBytes, " bytes of shared memory\n    ",
      describeRegisters(options, variant, code.ptx), "\n",
      compiler.emit(variant, jit::Stage::Choices).ptx);
}

} // namespace

void explainCommand(const Options &options) {
  std::unique_ptr<Op> op = loadOp(options);
  const jit::Compiler &compiler = compilerOf(op->module(), "tw explain");
  std::string text;
  for (const Variant &variant : chosenVariants(*op, options)) {
    if (!options.layoutLine)
      text +=
          (text.empty() ? "" : "\n") + explain(*op, compiler, variant, options);
    else if (text.empty())
      text = compiler.drawLayout(variant, options.layoutLine);
  }
  if (text.empty())
    fail(ErrorKind::Argument, "line ", options.layoutLine, " of '",
         options.files[0],
         "' leaves no tile in registers; pick a line that loads or computes "
         "one");
  if (options.output.empty() || options.output == "-")
    std::fwrite(text.data(), 1, text.size(), stdout);
  else
    writeOutput(options.output, text);
}

} // namespace tilewright::tool
