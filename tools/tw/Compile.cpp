//===- Compile.cpp - tw compile, and timing it ----------------------------===//

#include "aot/Build.h"
#include "aot/CSource.h"
#include "aot/Variants.h"
#include "runtime/cuda/Kernel.h"
#include "tools/tw/GpuCall.h"

#include <algorithm>
#include <chrono>
#include <set>

namespace tilewright::tool {

namespace {

struct Format {
  std::string_view name;
  jit::Stage stage;
  std::string_view extension;
  std::string_view comment;
};
constexpr Format kFormats[] = {{"ptx", jit::Stage::PTX, ".ptx", "//"},
                               {"llvm", jit::Stage::LLVM, ".ll", ";"},
                               {"mlir", jit::Stage::Tile, ".mlir", "//"},
                               {"thread", jit::Stage::Thread, ".mlir", "//"}};

template <typename Work>
double milliseconds(const Work &work) {
  auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(
             std::chrono::steady_clock::now() - start)
      .count();
}

} // namespace

std::vector<Variant> chosenVariants(const Op &op, const Options &options) {
  std::vector<Variant> variants =
      aot::denseVariants(op, parseTarget(options.arch));
  std::set<std::string_view> names;
  std::erase_if(variants, [&](const Variant &variant) {
    const std::string &name = op.module().plan().ops[variant.op].name;
    names.insert(name);
    return !options.kernel.empty() && name != options.kernel;
  });
  if (variants.empty())
    fail(ErrorKind::Argument, op.plan().name, " launches no kernel '",
         options.kernel, "'; it launches ", join(names));
  return variants;
}

std::string optionsText(const OpPlan &kernel, const Variant &variant) {
  std::vector<std::string> chosen;
  for (size_t i = 0; i < kernel.sizes.size(); ++i)
    if (kernel.sizes[i].kind == SizeSymbol::Kind::Option)
      chosen.push_back(
          cat(kernel.sizes[i].name, "=", variant.facts.sizes[i].min));
  return chosen.empty() ? "" : cat(" (", join(chosen, ","), ")");
}

void compileCommand(const Options &options) {
  std::unique_ptr<Op> op = loadOp(options);
  const jit::Compiler &compiler = compilerOf(op->module(), "tw compile");
  const Format &format =
      *std::ranges::find(kFormats, options.emit, &Format::name);
  std::vector<Variant> variants = chosenVariants(*op, options);
  bool toFolder = options.output.ends_with('/') && !options.listConfigs;

  for (const Variant &variant : variants) {
    if (auto warning = aot::lostWgmma(compiler.plan(), variant)) {
      say(stderr, "tw: warning: ", *warning);
      break;
    }
  }

  std::string text;
  std::map<std::string, int> repeats;
  for (const Variant &variant : variants) {
    const OpPlan &kernel = compiler.plan().ops[variant.op];
    if (options.listConfigs) {
      for (const Config &config : compiler.candidates(variant))
        text += cat(kernel.name, " ", configText(kernel, config), "\n");
      continue;
    }
    std::string code = compiler.emit(variant, format.stage).ptx;
    std::string name = aot::toIdentifier(kernel.name);
    if (int earlier = repeats[name]++)
      name += cat("-", earlier + 1);
    if (toFolder) {
      makeFolder(options.output);
      writeOutput(cat(options.output, name, format.extension), code);
    } else if (variants.size() > 1) {
      text += cat(format.comment, " ----- ", name, optionsText(kernel, variant),
                  "\n", code, "\n");
    } else {
      text = code;
    }
  }
  if (options.output.empty() || options.output == "-")
    std::fwrite(text.data(), 1, text.size(), stdout);
  else if (!toFolder)
    writeOutput(options.output, text);
}

void compileTimeCommand(const Options &options) {
  std::unique_ptr<Op> op;
  double parse = milliseconds([&] { op = loadOp(options); });
  const jit::Compiler &compiler = compilerOf(op->module(), "--compile-time");
  std::optional<ContextScope> gpu;
  if (!options.device.empty() && options.device != "cpu")
    gpu.emplace(chooseDevice(options, nullptr));
  std::FILE *log = options.json ? stderr : stdout;
  say(log, "parse and verify: ", fixed(parse, 1), " ms");

  // Straight from the compiler, one at a time, so no cache or thread helps.
  std::vector<double> times;
  for (Variant variant : chosenVariants(*op, options)) {
    const OpPlan &kernel = compiler.plan().ops[variant.op];
    for (const Config &config : compiler.candidates(variant)) {
      variant.config = config;
      std::string line =
          cat(kernel.name, " ", configText(kernel, config), ": ");
      try {
        KernelCode code;
        times.push_back(milliseconds([&] { code = compiler.code(variant); }));
        line += cat(fixed(times.back(), 1), " ms to PTX");
        if (gpu)
          line += cat(", ",
                      fixed(milliseconds([&] {
                              Kernel(gpu->context(), kernel, variant, code);
                            }),
                            1),
                      " ms in the driver");
      } catch (const Error &error) {
        if (error.kind() != ErrorKind::Resources)
          throw;
        line += " does not fit";
      }
      say(log, line);
    }
  }
  if (times.empty())
    fail(ErrorKind::Resources, "no config of ", op->plan().name,
         " fits the GPU");
  double first = times[0];
  std::ranges::sort(times);
  double median = times[times.size() / 2];
  if (options.json)
    say(stdout, "{\"variants\": ", times.size(), ", \"parse_ms\": ", parse,
        ", \"first_ms\": ", first, ", \"median_ms\": ", median,
        ", \"max_ms\": ", times.back(), "}");
  else
    say(stdout, times.size(), " variants: first ", fixed(first, 1),
        " ms, median ", fixed(median, 1), " ms, slowest ",
        fixed(times.back(), 1), " ms");
}

} // namespace tilewright::tool
