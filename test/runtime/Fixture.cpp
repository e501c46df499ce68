//===- Fixture.cpp - A fake compiler on the mock driver -------------------===//

#include "test/runtime/Fixture.h"

#include "runtime/Convert.h"

#include <numeric>

namespace tilewright::test {

namespace {

using Kind = KernelParam::Kind;
enum { kX, kA, kBias, kY };

/// Every variant that was compiled; its code holds its index.
struct Compiled {
  Variant variant;
  std::vector<KernelParam> params;
};
std::mutex registryMutex;
std::deque<Compiled> registry;

float &element(const HostArg &view, std::initializer_list<int64_t> indices) {
  auto *address = static_cast<float *>(view.data);
  auto axis = view.axes.begin();
  for (int64_t index : indices) {
    for (auto level = axis->rbegin(); level != axis->rend();
         index /= level++->size)
      address += index % level->size * level->stride;
    ++axis;
  }
  return *address;
}

/// False if the check fails.
bool computeScale(const HostLaunch &launch, float error) {
  const std::vector<HostArg> &args = launch.args;
  bool passes = true;
  for (int64_t row = 0; row < launch.sizes[0]; ++row) {
    for (int64_t column = 0; column < launch.sizes[1]; ++column) {
      float x = element(args[kX], {row, column});
      passes &= !std::isnan(x);
      element(args[kY], {row, column}) =
          x * float(args[kA].real) + error +
          (args[kBias].present ? element(args[kBias], {column}) : 0);
    }
  }
  return passes;
}

/// Rebuilds the arguments from the kernel's parameters alone, as a GPU must.
void runOnMock(const Compiled &compiled, const mock::Launch &launch,
               float error) {
  HostLaunch call = {.sizes = {0, 0}};
  for (const ArgFacts &facts : compiled.variant.facts.args) {
    HostArg &arg = call.args.emplace_back(HostArg{facts.present});
    for (const AxisFacts &axis : facts.axes)
      arg.axes.emplace_back(axis.levels, HostArg::Level{1, 1});
  }
  uint32_t *errorWord = nullptr;
  for (size_t i = 0; i < compiled.params.size(); ++i) {
    auto [kind, index, axis, level] = compiled.params[i];
    auto value = static_cast<int64_t>(launch.params[i]);
    if (kind == Kind::Address)
      call.args[index].data = reinterpret_cast<void *>(value);
    else if (kind == Kind::Stride)
      call.args[index].axes[axis][level].stride = value;
    else if (kind == Kind::LevelSize)
      call.args[index].axes[axis][level].size = value;
    else if (kind == Kind::Scalar)
      call.args[index].real = loadReal(DType::F32, &value);
    else if (kind == Kind::Size)
      call.sizes[index] = value;
    else if (kind == Kind::ErrorWord)
      errorWord = reinterpret_cast<uint32_t *>(value);
  }
  if (std::optional<DType> type = compiled.variant.facts.args[kA].storedAs)
    call.args[kA].real = loadReal(*type, call.args[kA].data);
  if (!computeScale(call, error))
    std::atomic_ref<uint32_t>(*errorWord).store(1);
}

std::filesystem::path makeFolder() {
  std::string name = std::filesystem::temp_directory_path() / "tw-test-XXXXXX";
  return ::mkdtemp(name.data());
}

} // namespace

OpPlan scalePlan() {
  std::vector<Axis> rows = {{slot(0), true}, {slot(1)}};
  return {
      .name = "scale",
      .types = {{"T", {DType::F32, DType::F16}}},
      .sizes = {{"B"},
                {.name = "D", .sizesTile = true},
                {"ROWS", SizeSymbol::Kind::Tunable, {1, 2, 4}}},
      .params = {{.name = "x", .isView = true, .type = {0}, .axes = rows},
                 {.name = "a", .defaultValue = Expr{Expr::Kind::Float, 0, 2.0}},
                 {.name = "bias",
                  .isView = true,
                  .type = {0},
                  .axes = {{slot(1)}},
                  .optional = true},
                 {.name = "y",
                  .role = Param::Role::Out,
                  .isView = true,
                  .type = {0},
                  .axes = rows,
                  .reuses = kX}},
      .grid = {apply(Expr::Kind::CeilDiv, slot(0), slot(2))},
      .numScalarSlots = 7,
      .numViewSlots = 4};
}

Plan samplePlan() {
  OpPlan twice = scalePlan();
  twice.name = "twice";
  twice.sizes[2] = {"C"};
  twice.params[1].defaultValue.reset();
  twice.params[2] = {.name = "chunk",
                     .type = {-1, DType::I64},
                     .binds = 2,
                     .defaultValue = constant(2)};
  twice.grid.clear();
  twice.numScalarSlots = 8;
  twice.numViewSlots = 7;

  Expr row = slot(7);
  LaunchArg a = {.scalar = slot(4)};
  std::vector<Step> body = {
      {.kind = Step::Kind::Slice,
       .result = 4,
       .source = kX,
       .exprs = {row, slot(2)},
       .axes = {0}},
      {.kind = Step::Kind::Slice,
       .result = 5,
       .source = kY,
       .exprs = {row, slot(2)},
       .axes = {0}},
      {.kind = Step::Kind::Scratch,
       .result = 6,
       .type = {0},
       .exprs = {{Expr::Kind::Dim, 4, 0, {constant(0)}}, slot(1)}},
      {.kind = Step::Kind::Launch, .callee = 0, .args = {{4}, a, {}, {6}}},
      {.kind = Step::Kind::Launch, .callee = 0, .args = {{6}, a, {}, {5}}}};
  twice.steps = {
      {.kind = Step::Kind::Check,
       .exprs = {apply(Expr::Kind::Lt, constant(0), slot(2)), slot(2)},
       .message = "chunk must be positive, not {}",
       .location = "twice.mlir:2:3"},
      {.kind = Step::Kind::For,
       .result = 7,
       .exprs = {constant(0), slot(0), slot(2)},
       .body = body}};
  return {{scalePlan(), twice}};
}

std::vector<Config> FakeSource::candidates(const Variant &variant) const {
  std::vector<Config> configs;
  for (int warps : {4, 8})
    for (int64_t rows : {2, 1, 4})
      if (Config config = {{rows}, warps, 1}; honours(config, variant.config))
        configs.push_back(config);
  return configs;
}

KernelCode FakeSource::code(const Variant &variant) const {
  const Config &asked = variant.config;
  KernelCode code = {.entry = "scale",
                     .config = {{asked.tunables[0] ? asked.tunables[0] : 2},
                                asked.warps ? asked.warps : 4,
                                asked.cluster ? asked.cluster : 1},
                     .params = {{Kind::GridExtent, 0},
                                {Kind::Size, 0},
                                {Kind::Size, 1},
                                {Kind::ErrorWord}},
                     .checks = {{"x holds a NaN", "scale.mlir:4:3"}}};
  for (int i : {kX, kA, kBias, kY}) {
    const ArgFacts &arg = variant.facts.args[i];
    if (!arg.present)
      continue;
    code.params.push_back(
        {i != kA || arg.storedAs ? Kind::Address : Kind::Scalar, i});
    for (int axis = 0; axis < int(arg.axes.size()); ++axis) {
      for (int level = 0; level < arg.axes[axis].levels; ++level) {
        code.params.push_back({Kind::LevelSize, i, axis, level});
        if (!arg.axes[axis].unit || level + 1 < arg.axes[axis].levels)
          code.params.push_back({Kind::Stride, i, axis, level});
      }
    }
  }
  if (edit)
    edit(variant, code);

  std::scoped_lock lock(mutex, registryMutex);
  compiled.push_back(variant);
  code.ptx = cat(
      registry.size(), code.ptx, " .entry scale(",
      join(std::vector<std::string>(code.params.size(), ".param .u64 p")), ")");
  registry.push_back({variant, code.params});
  registry.back().variant.config = code.config;
  return code;
}

void FakeSource::runOnHost(const HostLaunch &launch) const {
  std::lock_guard lock(mutex);
  interpreted.push_back(launch);
  if (computes && !computeScale(launch, 0))
    throw Error(ErrorKind::Data, "x holds a NaN");
}

std::vector<float> ramp(size_t size) {
  std::vector<float> values(size);
  std::iota(values.begin(), values.end(), 1.0F);
  return values;
}

std::vector<float> scaled(std::vector<float> values, float factor) {
  for (float &value : values)
    value *= factor;
  return values;
}

std::string failure(tw_status status, const std::function<void()> &body) {
  try {
    body();
  } catch (const tw::Error &error) {
    EXPECT_EQ(error.status(), status) << error.what();
    return error.what();
  }
  return "it did not fail";
}

RuntimeTest::RuntimeTest() : folder(makeFolder()), module(load()) {
  // The loader finds the library that this program is linked with.
  ::setenv("TILEWRIGHT_DRIVER", "libtilewright_mock_driver.so", 1);
  ::setenv("TILEWRIGHT_CACHE_DIR", path("cache").c_str(), 1);
  ::unsetenv("TILEWRIGHT_CACHE_MIB");
  ::unsetenv("TILEWRIGHT_ARCH");
  ::unsetenv("TILEWRIGHT_TUNING_SECONDS");
  tw_set_tuning(TW_TUNING_EXPLICIT);
  mock::state().memoryLimit = SIZE_MAX;
  mock::state().ignoreLaunches = false;
  mock::state().largestCluster = 16;
  mock::state().refusal = nullptr;
  mock::state().kernel = [this](const mock::Launch &launch) {
    const Compiled *compiled = nullptr;
    {
      std::scoped_lock lock(mutex, registryMutex);
      launches.push_back(launch);
      compiled = &registry[std::stoi(*launch.ptx)];
    }
    if (computes)
      runOnMock(*compiled, launch, bug(compiled->variant.config));
    return cost(compiled->variant.config);
  };
}

RuntimeTest::~RuntimeTest() {
  mock::state().kernel = nullptr;
  std::filesystem::remove_all(folder);
}

tw::Module RuntimeTest::load(Plan plan) {
  source = std::make_shared<FakeSource>(std::move(plan), folder.filename());
  return tw::Module(
      new tw_module{std::make_shared<Module>(source, "dir/twice.mlir")});
}

} // namespace tilewright::test
