//===- tw.cpp - Compile, run, tune and export ops -------------------------===//

#include "runtime/Error.h"
#include "runtime/cuda/Gpu.h"
#include "tilewright/tilewright.h"
#include "tools/tw/Options.h"

#include <CLI/CLI.hpp>

#include <cinttypes>
#include <cstdio>

using namespace tilewright;
using namespace tilewright::tool;

namespace {

constexpr int kFailure = 1;
constexpr int kUsageError = 2;

/// An option that may be repeated, with one value each time.
CLI::Option *addList(CLI::App &command, const char *name, const char *value,
                     std::vector<std::string> &list, const char *help) {
  return command.add_option(name, list, help)
      ->type_name(value)
      ->allow_extra_args(false);
}

std::string archHelp() {
  return rt::architectureNames() + " or native, which is this machine's GPU";
}

void addArguments(CLI::App &command, Options &options) {
  addList(command, "--arg", "NAME=VALUE", options.arguments,
          "What an argument of a Python op is: a tensor such as float16[M,N], "
          "int, float, or a constant to compile in");
}

void addOp(CLI::App &command, Options &options) {
  command
      .add_option("FILE", options.files,
                  "An op file, FILE.py:NAME, a library op's name or a bundle")
      ->required()
      ->expected(1);
  addArguments(command, options);
  addList(command, "--op", "NAME", options.ops,
          "The op, if not the only one or the one named like the file")
      ->expected(1);
  addList(command, "--set", "NAME=VALUE", options.settings,
          "Fix a type, size, option, tunable, warps, cluster or stages");
  command.add_flag("--line-info", options.lineInfo,
                   "Map PTX to lines of the source");
}

void addCall(CLI::App &command, Options &options) {
  addOp(command, options);
  addList(command, "--in", "NAME=VALUE", options.inputs,
          "A number, FILE.npy[:DTYPE], or KIND[:SHAPE][:DTYPE][:LOW..HIGH] "
          "with KIND "
          "random, zeros or ones, as in x=random:32x8192:f16");
  command.add_option("--device", options.device, "cpu, cuda or cuda:N");
  command.add_option("--seed", options.seed, "The seed of random inputs");
  addList(command, "--tuning", "FILE", options.tuningFiles,
          "Use the winners in a tuning file");
  command.add_flag("--stats", options.stats,
                   "Count compiles, tunings, cache hits and launches");
}

void addCompile(CLI::App &command, Options &options) {
  addOp(command, options);
  command.add_option("--arch", options.arch, archHelp())->capture_default_str();
  command.add_option("--emit", options.emit, "The stage to print")
      ->check(CLI::IsMember({"ptx", "llvm", "mlir", "thread"}))
      ->capture_default_str();
  command.add_option("--kernel", options.kernel,
                     "Only this kernel of a host op");
  command.add_flag("--list-configs", options.listConfigs,
                   "List what tuning would try, the default first");
  command.add_option("-o", options.output,
                     "A file, or a folder (ending in /) for one file a kernel");
}

void addExplain(CLI::App &command, Options &options) {
  addOp(command, options);
  // What a call on an H100 would run.
  command.preparse_callback([&options](size_t) { options.arch = "sm_90a"; });
  command.add_option("--arch", options.arch, archHelp())->default_str("sm_90a");
  command.add_option("--kernel", options.kernel,
                     "Only this kernel of a host op");
  command
      .add_option("--ptxas", options.ptxas, "The ptxas that counts registers")
      ->capture_default_str();
  command
      .add_option("--layout", options.layoutLine,
                  "Instead, draw the layout of this line's tile as SVG")
      ->type_name("LINE")
      ->check(CLI::PositiveNumber);
  command.add_option("-o", options.output, "Write to this file");
}

void addRun(CLI::App &command, Options &options) {
  addCall(command, options);
  addList(command, "--out", "NAME=FILE.npy", options.outputs, "Save a result");
  addList(command, "--expect", "NAME=FILE.npy", options.expected,
          "Fail unless a result agrees with a file");
  command.add_flag("--random", options.random,
                   "Make up the inputs not given, with sizes from --set");
  command.add_flag("--check", options.check,
                   "Fail unless the interpreter agrees");
  command.add_flag("--tune", options.tune, "Tune first");
}

void addTune(CLI::App &command, Options &options) {
  addCall(command, options);
  command.add_option("-o", options.output,
                     "Add the winners to this tuning file");
  command.add_flag("--retune", options.retune, "Time again what has a winner");
}

void addBench(CLI::App &command, Options &options) {
  addCall(command, options);
  command.add_flag("--tune", options.tune, "Tune first");
  command.add_flag(
      "--graph", options.graph,
      "Time calls back to back in a graph, not alone on a cold L2 cache");
  command.add_option("--rounds", options.rounds, "Samples of each")
      ->check(CLI::Range(1, 10000))
      ->capture_default_str();
  command.add_flag("--compile-time", options.compileTime,
                   "Time the compiler on each config; needs no GPU");
  command.add_option("--arch", options.arch, "For --compile-time")
      ->capture_default_str();
  command.add_flag("--json", options.json, "Print one line of JSON");
}

CLI::Option *addWanted(CLI::App &command, Options &options) {
  return addList(
      command, "--wrt", "NAME,...", options.wanted,
      "The inputs whose gradients are wanted; by default, all views of floats");
}

void addGrad(CLI::App &command, Options &options) {
  addOp(command, options);
  addWanted(command, options);
  command
      .add_option("--level", options.level,
                  "1 is faster, but has no gradient itself; 2 may also give a "
                  "forward that saves values for it")
      ->check(CLI::Range(0, 2))
      ->capture_default_str();
  command.add_option("-o", options.output, "Write to this file");
}

void addAot(CLI::App &command, Options &options) {
  command
      .add_option("FILE", options.files,
                  "Op files, FILE.py[:NAME] or library ops' names")
      ->required();
  addArguments(command, options);
  command.add_option("-o", options.output, "The bundle's folder")->required();
  command.add_option(
      "--name", options.name,
      "The prefix of the C functions; by default the first file's name");
  command.add_option("--arch", options.arch, "One or more of " + archHelp())
      ->capture_default_str();
  addList(command, "--op", "NAME", options.ops, "Export only this op");
  addList(
      command, "--set", "NAME=VALUE,...", options.settings,
      "Serve only these types, sizes or options; or fix part of the config");
  addList(command, "--tuning", "FILE", options.tuningFiles,
          "Include the winners in a tuning file");
  CLI::Option *gradients = command.add_flag(
      "--grad", options.gradients,
      "Export each op's derived backward too, as NAME_backward");
  addWanted(command, options)->needs(gradients);
  command.add_flag("--cubin", options.cubin,
                   "Include machine code, made by ptxas");
  command.add_option("--ptxas", options.ptxas, "The ptxas to run")
      ->capture_default_str();
  command.add_flag("--line-info", options.lineInfo,
                   "Map PTX to lines of the source");
  command.add_option("--depfile", options.depfile,
                     "List the files read, for Make or Ninja");
}

void printStats() {
  tw_counters counters = {sizeof(counters)};
  tw_get_counters(&counters);
  std::fprintf(stderr,
               "compiles=%" PRIu64 " tunings=%" PRIu64 " cache_hits=%" PRIu64
               " launches=%" PRIu64 "\n",
               counters.compiles, counters.tunings, counters.cache_hits,
               counters.launches);
}

int run(int argc, char **argv) {
  CLI::App app("Compiles, runs, tunes and exports Tilewright ops.", "tw");
  app.set_version_flag("--version", tw_version());
  app.require_subcommand(1);
  Options options;
  auto add = [&](const char *name, const char *help,
                 void (*command)(const Options &)) -> CLI::App & {
    return *app.add_subcommand(name, help)->callback([&options, command] {
      (options.compileTime ? compileTimeCommand : command)(options);
    });
  };
  addCompile(add("compile", "Print an op's PTX; needs no GPU", compileCommand),
             options);
  addExplain(add("explain",
                 "Say what the compiler chose, and why; needs no GPU",
                 explainCommand),
             options);
  addRun(add("run", "Run an op on the GPU or the interpreter", runCommand),
         options);
  addTune(add("tune", "Find the best config for a call", tuneCommand), options);
  addBench(add("bench", "Time a call beside a copy", benchCommand), options);
  addGrad(
      add("grad", "Print an op's derived backward; needs no GPU", gradCommand),
      options);
  addAot(add("aot", "Compile ops into a bundle; needs no GPU", aotCommand),
         options);
  add("cache", "Show the disk cache", cacheCommand)
      .add_flag("--clear", options.clear, "Empty it first");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError &error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  if (options.stats)
    printStats();
  if (std::fflush(stdout) != 0 || std::ferror(stdout))
    throw rt::Error(rt::ErrorKind::File, "cannot write to standard output");
  return 0;
}

} // namespace

int main(int argc, char **argv) {
  std::string message;
  try {
    return run(argc, argv);
  } catch (const std::bad_alloc &) {
    message = "out of host memory";
  } catch (const std::exception &error) {
    message = error.what();
  }
  // Diagnostics already start with their place and "error:".
  bool located = message.find("error: ") < message.find('\n');
  std::fflush(stdout);
  std::fprintf(stderr, "%s%s%s", located ? "" : "tw: error: ", message.c_str(),
               message.ends_with('\n') ? "" : "\n");
  return kFailure;
}
