//===- Main.cpp - tw-sim: cases and random ops on the simulator -----------===//

#include "test/kernels/random/Generator.h"
#include "test/simulator/Simulator.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"

#include <fstream>

using namespace tilewright;
namespace cl = llvm::cl;

static cl::OptionCategory category("tw-sim options");
static cl::list<std::string>
    files(cl::Positional, cl::desc("<files with cases>"), cl::cat(category));
static cl::opt<std::string> words("case", cl::cat(category),
                                  cl::desc("Run this, not the files' cases"));
static cl::opt<std::string> only("only", cl::cat(category),
                                 cl::desc("Run the cases that hold this text"));
static cl::opt<std::string> seeds("seeds", cl::init("0"), cl::cat(category),
                                  cl::desc("Random ops: a count, or A..B"));
static cl::opt<std::string> variations("variations", cl::init("3"),
                                       cl::cat(category),
                                       cl::desc("A count, or A..B"));
static cl::opt<std::string>
    ptxFolder("save-ptx", cl::cat(category), cl::value_desc("folder"),
              cl::desc("Also compile each kernel to PTX"));
static cl::opt<bool> printSource("print-source", cl::cat(category),
                                 cl::desc("Print each op file"));
static cl::opt<bool> printIR("print-ir", cl::cat(category),
                             cl::desc("Print the IR of each kernel that runs"));
static cl::opt<bool> asGpu("as-gpu", cl::cat(category),
                           cl::desc("Draw variations as on an H100"));
static cl::opt<bool> printSkipped("print-skipped", cl::cat(category),
                                  cl::desc("Say why a config does not fit"));

static void savePtx(const std::string &ptx) {
  static int count = 0;
  std::string path = ptxFolder + "/" + std::to_string(count++) + ".ptx";
  if (!(std::ofstream(path) << ptx))
    throw std::runtime_error("cannot write " + path);
}

static void run(test::Suite suite, test::Outcome &total) {
  if (!words.empty())
    suite.cases = test::expand(words);
  std::erase_if(suite.cases, [](const test::Case &each) {
    return each.text.find(only) == std::string::npos;
  });
  if (printSource)
    (llvm::outs() << suite.source).flush();
  sim::Options options;
  options.isFixed = asGpu;
  if (printIR)
    options.edit = [](std::string &text) { (llvm::outs() << text).flush(); };
  if (!ptxFolder.empty())
    options.takePtx = savePtx;
  sim::Target target(options);

  llvm::PrettyStackTraceString crashNote(suite.path.c_str());
  test::Outcome outcome =
      test::check(suite, &target, test::Range::parse(variations));
  total.passed += outcome.passed;
  for (const std::string &reason : outcome.skipped) {
    total.skipped.push_back(reason);
    if (printSkipped)
      llvm::errs() << "skipped: " << reason << "\n";
  }
  for (const std::string &failure : outcome.failures)
    llvm::errs() << total.failures.emplace_back(failure) << "\n";
}

int main(int argc, char **argv) try {
  llvm::InitLLVM init(argc, argv);
  cl::HideUnrelatedOptions(category);
  cl::ParseCommandLineOptions(
      argc, argv, "Compares compiled kernels with the interpreter, on the CPU");
  test::Outcome total;
  for (const std::string &file : files)
    run(test::Suite::fromFile(file), total);
  test::Range range = test::Range::parse(seeds);
  for (int64_t seed = range.first; seed < range.end; ++seed)
    run(test::randomSuite(seed), total);
  llvm::outs() << total.passed << " passed, " << total.failures.size()
               << " failed, " << total.skipped.size()
               << " did not fit the GPU\n";
  return total.passed == 0 || !total.failures.empty();
} catch (const std::exception &error) {
  llvm::errs() << "error: " << error.what() << "\n";
  return 1;
}
