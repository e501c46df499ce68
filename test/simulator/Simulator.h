//===- Simulator.h - Compiled kernels, run on the CPU -----------*- C++ -*-===//
//
// Where the interpreter runs what an op means, the simulator runs what the
// compiler made of it: the per-thread IR, just before it becomes LLVM's. It
// fails with TW_ERROR_INTERNAL on anything that a GPU leaves undefined.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_TEST_SIMULATOR_SIMULATOR_H
#define TILEWRIGHT_TEST_SIMULATOR_SIMULATOR_H

#include "target/Target.h"
#include "test/kernels/harness/Check.h"

#include <functional>

namespace tilewright::sim {

struct Options {
  std::string arch = "sm_90a";
  /// Folds even a grid that would fit.
  bool foldGrids = false;
  /// The clusters of a persistent kernel, which share out its programs.
  int residentClusters = 2;
  /// Its producers run first, and its last block.
  bool backwards = false;
  /// Variations leave the above as they are.
  bool isFixed = false;
  /// May read or change each kernel's IR before it runs.
  std::function<void(std::string &)> edit;
  /// If set, each kernel is also compiled to PTX, which this is given.
  std::function<void(const std::string &)> takePtx;
};

/// The module that `compiled` is, but with CPU calls going to the simulator.
tw::Module simulate(const tw::Module &compiled, const Options &options);

/// Runs cases on the simulator. Variations draw the architecture, whether
/// grids are folded, and how a persistent kernel is run.
class Target : public test::Target {
public:
  explicit Target(Options options = {}) : defaults(std::move(options)) {}

  tw::Module prepare(const tw::Module &loaded, test::Random *random,
                     std::string &notes) override;
  bool hasClusters() const override {
    return findArchitecture(current.arch)->maxCluster > 1;
  }
  void run(const tw::Op &op, test::Call &call) override {
    op(call.arguments(call.arena.data(), TW_DEVICE_CPU));
  }

private:
  Options defaults, current;
};

} // namespace tilewright::sim

#endif
