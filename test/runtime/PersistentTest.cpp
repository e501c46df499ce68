//===- PersistentTest.cpp - Launching kernels that multiply ---------------===//

#include "runtime/store/Json.h"
#include "test/runtime/Fixture.h"

#include <nlohmann/json.hpp>

namespace tilewright::test {

namespace {

using Kind = KernelParam::Kind;
enum { kX, kA, kBias, kY };

Plan multiplyingPlan() {
  Plan plan = samplePlan();
  plan.ops[0].multiplies = true;
  return plan;
}

/// `scale` stands in for a kernel with a dot. The mock GPU has room for 132
/// blocks, or one cluster. Its tensor maps start with their address.
class Persistent : public RuntimeTest {
protected:
  Persistent() {
    computes = false;
    reload();
  }

  void reload() {
    module = load(multiplyingPlan());
    source->edit = [](const Variant &variant, KernelCode &code) {
      code.persistent = true;
      code.producerThreads = 128;
      code.config.stages = variant.config.stages ? variant.config.stages : 4;
      for (int view : {kY, kX}) {
        if (!variant.facts.args[view].mappable)
          continue;
        code.params.push_back(
            {Kind::TensorMap, static_cast<int>(code.tensorMaps.size())});
        code.tensorMaps.push_back({view, {1, 0}, {32, 8}});
      }
    };
  }

  static void call(const tw::Op &op, int64_t rows, int x = 1, int y = 2) {
    op({onGpu(fakeAddress(x), {rows, 64}),
        1,
        {},
        onGpu(fakeAddress(y), {rows, 64})});
  }

  /// The fact that a call on the CPU gives `x`.
  bool isMappable(const Tensor &x) {
    source->computes = false;
    scale()({x, 1, {}, Tensor(fakeAddress(9), x.shape)});
    return source->interpreted.back().variant.facts.args[kX].mappable;
  }

  std::vector<void *> lastMaps() const {
    const std::vector<uint64_t> &params = launches.back().params;
    return {reinterpret_cast<void *>(params.end()[-2]),
            reinterpret_cast<void *>(params.back())};
  }
};

TEST_F(Persistent, TakesNoMoreBlocksThanTheGpuHolds) {
  for (auto [rows, blocks] : {std::pair(10, 5), {264, 132}, {100001, 132}}) {
    call(scale(), rows);
    EXPECT_THAT(launches.back().grid, ElementsAre(blocks, 1, 1));
    EXPECT_EQ(launches.back().params[0], uint64_t(rows + 1) / 2);
  }
  EXPECT_EQ(source->compiled.size(), 1U);
}

TEST_F(Persistent, AddsTheProducersThreads) {
  call(scale("warps=8"), 10);
  EXPECT_EQ(launches[0].threads, 384U);
}

TEST_F(Persistent, LaunchesWholeClusters) {
  for (int64_t rows : {1, 5, 1000}) {
    call(scale("cluster=4"), rows);
    EXPECT_THAT(launches.back().grid, ElementsAre(4, 1, 1));
    EXPECT_EQ(launches.back().cluster, 4U);
  }
  mock::state().largestCluster = 1;
  EXPECT_THAT(
      failure(TW_ERROR_RESOURCES, [&] { call(scale("cluster=2"), 10); }),
      HasSubstr("no room for one cluster"));
}

TEST_F(Persistent, CountsTheProgramsOfAHugeGridIn64Bits) {
  call(scale(), int64_t{1} << 34);
  EXPECT_TRUE(source->compiled.back().facts.foldedGrid);
  EXPECT_THAT(launches.back().grid, ElementsAre(132, 1, 1));
  EXPECT_EQ(launches.back().params[0], uint64_t{1} << 33);
}

TEST_F(Persistent, EncodesTensorMapsForEachCall) {
  tw::Op op = scale();
  for (int x : {1, 3, 5, 1}) {
    call(op, 10, x, x + 1);
    EXPECT_THAT(lastMaps(), ElementsAre(fakeAddress(x + 1), fakeAddress(x)));
  }
  EXPECT_EQ(source->compiled.size(), 1U);
}

TEST_F(Persistent, MendsTheMapsOfSmallTensorsOnBlackwell) {
  bool isSet = false;
  mock::state().refusal = [&](const mock::Launch &) {
    isSet = mock::state().lastTensorMap.load()->opaque[1] >> 21 & 1;
    return CUDA_SUCCESS;
  };
  auto keepsBit85 = [&](std::string_view name, int64_t rows) {
    int device = mock::ordinalOf(name);
    scale()({onGpu(fakeAddress(1), {rows, 64}, device),
             1,
             {},
             onGpu(fakeAddress(2), {rows, 64}, device)});
    return isSet;
  };
  EXPECT_FALSE(keepsBit85("B200", 511));
  EXPECT_FALSE(keepsBit85("RTX5090", 511));
  EXPECT_TRUE(keepsBit85("B200", 512));
  EXPECT_TRUE(keepsBit85("H100", 511));
  EXPECT_TRUE(keepsBit85("future", 511));
}

TEST_F(Persistent, AViewIsMappableIfItsLinesAreWholeVectorsApart) {
  void *x = fakeAddress(1);
  EXPECT_TRUE(isMappable({x, {5, 8}}));
  EXPECT_TRUE(isMappable({x, {5, 7}, {12, 1}}));
  EXPECT_TRUE(isMappable({x, {5, 7}, {1, 8}}));
  EXPECT_TRUE(isMappable({x, {1, 7}}));
  EXPECT_TRUE(isMappable({x, {2, 3, 8}}));
  EXPECT_TRUE(isMappable({x, {kMaxMappedExtent, 8}}));

  EXPECT_FALSE(isMappable({x, {5, 7}}));
  EXPECT_FALSE(isMappable({fakeAddress(1, 8), {5, 8}}));
  EXPECT_FALSE(isMappable({x, {5, 8}, {32, 4}}));
  EXPECT_FALSE(isMappable({x, {5, 8}, {-8, 1}}));
  EXPECT_FALSE(isMappable({x, {5, 8}, {0, 1}}));
  EXPECT_FALSE(isMappable({x, {5, 8}, {int64_t{1} << 38, 1}}));
  EXPECT_FALSE(isMappable({x, {2, 3, 8}, {32, 8, 1}}));
  EXPECT_FALSE(isMappable({x, {5, 0}}));
  EXPECT_FALSE(isMappable({x, {kMaxMappedExtent + 1, 8}}));
}

TEST_F(Persistent, OnlyAKernelThatMultipliesIsToldOfThat) {
  module = load();
  EXPECT_FALSE(isMappable({fakeAddress(1), {5, 8}}));
}

TEST_F(Persistent, AViewThatCannotBeMappedHasItsOwnVariant) {
  // Both strides are multiples of a vector.
  for (int64_t stride : {64, -64})
    scale()({Tensor(fakeAddress(1), {10, 64}, {stride, 1}, 0),
             1,
             {},
             onGpu(fakeAddress(2), {10, 64})});
  ASSERT_EQ(source->compiled.size(), 2U);
  EXPECT_EQ(launches[0].params.size(), launches[1].params.size() + 1);
}

TEST_F(Persistent, RefusesCodeWithABadTensorMap) {
  for (const TensorMap &map : {TensorMap{kBias, {0}, {32}},
                               {kX, {1}, {32}},
                               {kX, {1, 2}, {32, 8}},
                               {kX, {1, 0}, {32, 257}}}) {
    module = load(multiplyingPlan());
    source->edit = [&](const Variant &, KernelCode &code) {
      code.params.push_back({Kind::TensorMap, 0});
      code.tensorMaps = {map};
    };
    EXPECT_THAT(failure(TW_ERROR_INTERNAL, [&] { call(scale(), 10); }),
                HasSubstr("names nothing"));
  }
}

TEST_F(Persistent, StagesAreASetting) {
  call(scale("stages=3"), 10);
  call(scale(), 10);
  call(scale("stages=3"), 10);
  ASSERT_EQ(source->compiled.size(), 2U);
  EXPECT_EQ(source->compiled[0].config.stages, 3);
  EXPECT_EQ(source->compiled[1].config.stages, 0);

  for (const char *setting : {"stages=0", "stages=17", "stages=many"})
    EXPECT_THAT(failure(TW_ERROR_ARGUMENT, [&] { scale(setting); }),
                HasSubstr("from 1 to 16"));
  module = load();
  EXPECT_THAT(failure(TW_ERROR_ARGUMENT, [&] { scale("stages=3"); }),
              HasSubstr("has no setting 'stages'"));
}

TEST_F(Persistent, AHostOpHandsItsStagesOn) {
  module.op("twice", "stages=5")(
      {onGpu(fakeAddress(1), {2, 64}), 1, 2, onGpu(fakeAddress(2), {2, 64})});
  EXPECT_EQ(source->compiled.at(0).config.stages, 5);
}

TEST_F(Persistent, LaunchesTheSameFromTheDiskCache) {
  call(scale("stages=3,cluster=2"), 1000);
  reload();
  call(scale("stages=3,cluster=2"), 1000);
  EXPECT_THAT(source->compiled, IsEmpty());
  EXPECT_EQ(launches[1].grid, launches[0].grid);
  EXPECT_EQ(launches[1].threads, launches[0].threads);
  EXPECT_THAT(lastMaps(), ElementsAre(fakeAddress(2), fakeAddress(1)));
}

TEST_F(Persistent, SurvivesJson) {
  call(scale("stages=3"), 10);
  Variant variant = source->compiled.at(0);
  KernelCode code = source->code(variant);
  OpPlan op = planFromJson(planToJson(source->plan())).ops[0];
  EXPECT_TRUE(op.multiplies);

  Facts facts = factsFromJson(op, factsToJson(op, variant.facts));
  EXPECT_TRUE(facts.args[kX].mappable);
  EXPECT_EQ(facts.args, variant.facts.args);

  KernelCode read = codeFromJson(op, facts, codeToJson(op, facts, code));
  EXPECT_TRUE(read.persistent);
  EXPECT_EQ(read.producerThreads, 128);
  EXPECT_EQ(read.config.stages, 3);
  EXPECT_EQ(read.params, code.params);
  EXPECT_EQ(read.tensorMaps, code.tensorMaps);
}

} // namespace

} // namespace tilewright::test
