//===- Simulator.cpp - The simulator as a source of code ------------------===//

#include "test/simulator/Simulator.h"

#include "jit/Compiler.h"
#include "runtime/Convert.h"
#include "runtime/api/Handles.h"
#include "runtime/call/Bind.h"
#include "runtime/call/Grid.h"
#include "test/simulator/Fault.h"
#include "test/simulator/Machine.h"
#include "test/simulator/TensorMap.h"

namespace tilewright::sim {

namespace {

/// One launch, as the runtime would make it on a GPU.
class Launch {
public:
  Launch(const rt::OpPlan &op, const rt::HostLaunch &launch,
         const rt::KernelCode &code)
      : op(op), launch(launch), code(code), frame(op) {
    std::ranges::copy(launch.variant.facts.types, frame.types.begin());
    for (size_t i = 0; i < launch.sizes.size(); ++i)
      frame.scalars[i] = rt::Scalar::ofInt(launch.sizes[i]);
    rt::setTunables(frame, code.config);
  }

  void run(bool folded, const Options &options) {
    rt::Grid grid(frame);
    if (grid.empty())
      return;
    int cluster = code.config.cluster;
    Geometry geometry{.blockSize = code.threads(),
                      .clusterSize = cluster,
                      .grid = grid.blocks("the kernel", folded, cluster),
                      .sharedBytes = code.sharedBytes,
                      .dependentLaunch = code.dependentLaunch,
                      .persistent = code.persistent,
                      .producerThreads = code.producerThreads,
                      .backwards = options.backwards};
    if (code.persistent) {
      geometry.grid = grid.persistentBlocks(cluster, options.residentClusters);
    } else if (folded && geometry.grid[1] == 1) {
      // A small grid would fold into one row, with no block to spare.
      uint32_t programs = geometry.grid[0] / cluster;
      geometry.grid = {(programs / 2 + 1) * cluster, 2, 1};
    }

    for (const rt::TensorMap &map : code.tensorMaps)
      tensorMaps.emplace_back(map, launch.args.at(map.view),
                              frame.typeOf(op.params[map.view].type));
    std::vector<uint64_t> params;
    params.reserve(code.params.size());
    for (const rt::KernelParam &param : code.params)
      params.push_back(valueOf(param, grid));
    GlobalMemory memory = exposeMemory();
    Program program = Program::decode(code.ptx);
    Machine(program, geometry, memory).launch(params);
    if (errorWord)
      rt::fail(rt::ErrorKind::Data, code.checks.at(errorWord - 1).message);
  }

private:
  GlobalMemory exposeMemory() {
    GlobalMemory memory;
    memory.addErrorWord(&errorWord);
    for (size_t i = 0; i < op.params.size(); ++i) {
      const rt::Param &param = op.params[i];
      std::optional<DType> stored = launch.variant.facts.args[i].storedAs;
      if (param.isView ? launch.args[i].present : stored.has_value())
        memory.addView(
            launch.args[i],
            tilewright::byteSize(stored.value_or(frame.typeOf(param.type))),
            param.role != rt::Param::Role::In);
    }
    return memory;
  }

  uint64_t valueOf(const rt::KernelParam &param, const rt::Grid &grid) {
    using Kind = rt::KernelParam::Kind;
    auto arg = [&]() -> auto & { return launch.args.at(param.index); };
    switch (param.kind) {
    case Kind::Address:
      return reinterpret_cast<uint64_t>(arg().data);
    case Kind::Stride:
      return arg().axes.at(param.axis).at(param.level).stride;
    case Kind::LevelSize:
      return arg().axes.at(param.axis).at(param.level).size;
    case Kind::Scalar: {
      DType type = frame.typeOf(op.params[param.index].type);
      return tilewright::isFloat(type)
                 ? rt::encodeReal(type, arg().real)
                 : arg().integer &
                       UINT64_MAX >> (64 - 8 * tilewright::byteSize(type));
    }
    case Kind::Size:
      return frame.scalars[param.index].integer;
    case Kind::GridExtent:
      return grid.extents.at(param.index);
    case Kind::TensorMap:
      return reinterpret_cast<uint64_t>(&tensorMaps.at(param.index));
    case Kind::ErrorWord:
      return reinterpret_cast<uint64_t>(&errorWord);
    }
    fault("unknown kind of kernel parameter");
  }

  const rt::OpPlan &op;
  const rt::HostLaunch &launch;
  const rt::KernelCode &code;
  rt::Frame frame;
  std::vector<TensorMap> tensorMaps;
  uint32_t errorWord = 0;
};

class Source : public rt::CodeSource {
public:
  Source(std::shared_ptr<rt::Module> module, Options options)
      : owner(std::move(module)),
        compiler(dynamic_cast<const jit::Compiler &>(owner->source())),
        options(std::move(options)) {}

  const rt::Plan &plan() const override { return compiler.plan(); }
  const std::string &fingerprint() const override {
    return compiler.fingerprint();
  }
  std::vector<rt::Config>
  candidates(const rt::Variant &variant) const override {
    return compiler.candidates(variant);
  }
  rt::KernelCode code(const rt::Variant &variant) const override {
    return compiler.code(variant);
  }

  void runOnHost(const rt::HostLaunch &launch) const override {
    rt::Variant variant = launch.variant;
    variant.target = tilewright::Target::whole(*findArchitecture(options.arch));
    variant.facts.foldedGrid |= options.foldGrids;
    rt::KernelCode code = compiler.emit(variant, jit::Stage::Thread);
    if (options.takePtx)
      options.takePtx(compiler.code(variant).ptx);
    if (options.edit)
      options.edit(code.ptx);
    Launch(plan().ops[variant.op], launch, code)
        .run(variant.facts.foldedGrid, options);
  }

private:
  std::shared_ptr<rt::Module> owner;
  const jit::Compiler &compiler;
  Options options;
};

} // namespace

tw::Module simulate(const tw::Module &compiled, const Options &options) {
  auto source = std::make_shared<Source>(compiled.get()->module, options);
  return tw::Module(new tw_module{std::make_shared<rt::Module>(source, "")});
}

tw::Module Target::prepare(const tw::Module &loaded, test::Random *random,
                           std::string &notes) {
  current = defaults;
  if (random && !current.isFixed) {
    current.arch = random->pick(
        {"sm_80", "sm_86", "sm_90", "sm_120", "sm_90a", "sm_90a", "sm_90a"});
    current.foldGrids = random->oneIn(4);
    current.residentClusters = random->pick({1, 1, 2, 3});
    current.backwards = random->oneIn(2);
  }
  notes += rt::cat("; ", current.arch, current.foldGrids ? ", folded grid" : "",
                   ", ", current.residentClusters, " resident",
                   current.backwards ? ", backwards" : "");
  return simulate(loaded, current);
}

} // namespace tilewright::sim
