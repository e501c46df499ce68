//===- AlternativesTest.cpp - Other kernels in place of one ---------------===//

#include "aot/Build.h"
#include "runtime/cuda/Gpu.h"
#include "test/runtime/Fixture.h"

namespace tilewright::test {

namespace {

/// From four rows on, `scale` may run as two launches of `part`, with scratch
/// between them.
Plan planWithAlternative() {
  OpPlan part = scalePlan(), scale = scalePlan();
  part.name = "part";
  part.isPublic = false;
  int scratch = scale.numViewSlots++;
  Expr factor = slot(static_cast<int>(scale.sizes.size()) + 1);
  Step take = {.kind = Step::Kind::Scratch,
               .result = scratch,
               .type = {0},
               .exprs = {slot(0), slot(1)}};
  Step first = {.kind = Step::Kind::Launch,
                .callee = 0,
                .args = {{0}, {-1, factor}, {}, {scratch}}};
  Step second = {.kind = Step::Kind::Launch,
                 .callee = 0,
                 .args = {{scratch}, {-1, constant(1)}, {2}, {3}}};
  scale.steps = {{.kind = Step::Kind::If,
                  .exprs = {apply(Expr::Kind::Le, constant(4), slot(0))},
                  .body = {take, first, second}}};
  return {{part, scale}};
}

class Alternatives : public RuntimeTest {
protected:
  Alternatives() { module = load(planWithAlternative()); }

  /// Checks the result, and gives the number of launches.
  size_t call(const tw::Op &op, int64_t rows,
              tw_call_options options = TW_CALL_OPTIONS_INIT) {
    std::vector<float> x = ramp(rows * 16), y(x.size());
    std::array<Tensor, 2> tensors = {onGpu(x.data(), {rows, 16}),
                                     onGpu(y.data(), {rows, 16})};
    std::array<tw::Arg, 4> args = {tensors[0], 3.0, tw::Arg(), tensors[1]};
    launches.clear();
    tw::check(tw_call(op.get(), args.data(), args.size(), &options));
    EXPECT_EQ(y, scaled(x, 3));
    return launches.size();
  }
};

TEST_F(Alternatives, RunWhenTheSizesSuit) {
  tw::Op op = scale();
  for (int repeat = 0; repeat < 3; ++repeat) {
    EXPECT_EQ(call(op, 3), 1);
    EXPECT_EQ(call(op, 4), 2);
  }
}

TEST_F(Alternatives, AreAllCompiledOnceBeforeTheFirstLaunch) {
  source->edit = [&](const Variant &, KernelCode &) {
    EXPECT_THAT(launches, IsEmpty());
  };
  std::vector<float> x = ramp(64), bias(16), y(64);
  scale()({onGpu(x.data(), {4, 16}), 3.0, onGpu(bias.data(), {16}),
           onGpu(y.data(), {4, 16})});
  EXPECT_EQ(y, scaled(x, 3));
  EXPECT_EQ(source->compiled.size(), 2U);
}

TEST_F(Alternatives, GiveWayToSettings) {
  EXPECT_EQ(call(scale("ROWS=2"), 4), 1);
  EXPECT_EQ(call(scale("part.ROWS=2"), 4), 2);
}

TEST_F(Alternatives, NeedNoScratchOfTheCallers) {
  auto needed = [&](int64_t rows) {
    return scale().scratchSize({onGpu(fakeAddress(1), {rows, 16}),
                                3.0,
                                {},
                                onGpu(fakeAddress(2), {rows, 16})});
  };
  EXPECT_EQ(needed(3), 0);
  ASSERT_EQ(needed(4), 256);

  alignas(16) std::array<char, 256> block;
  tw_call_options options = TW_CALL_OPTIONS_INIT;
  options.scratch = block.data();
  options.scratch_size = 256;
  EXPECT_EQ(call(scale(), 4, options), 2);
  options.scratch_size = 255;
  EXPECT_EQ(call(scale(), 4, options), 1);

  options = TW_CALL_OPTIONS_INIT;
  options.allocate = [](void *, const tw_allocation *, void **) { return 1; };
  EXPECT_EQ(call(scale(), 4, options), 2);
}

TEST_F(Alternatives, AreTunedWithoutTouchingTheCallersData) {
  std::vector<float> x = ramp(64), y(64);
  scale().tune({onGpu(x.data(), {4, 16}), 3.0, {}, onGpu(y.data(), {4, 16})});
  EXPECT_EQ(y, std::vector<float>(64));
  ASSERT_FALSE(source->compiled.empty());
  for (const Variant &variant : source->compiled)
    EXPECT_EQ(variant.op, 0);
}

TEST_F(Alternatives, ComeLastInAManifest) {
  Bundle bundle = aot::buildBundle({"sample",
                                    {module.get()->module},
                                    {},
                                    {parseTarget("sm_90")},
                                    {{"D", {"16"}}},
                                    {}},
                                   [](const std::string &) {});
  EXPECT_EQ(bundle.entries.front().variant.op, 1);
  EXPECT_EQ(bundle.entries.back().variant.op, 0);
}

TEST_F(Alternatives, AreInABundleIfTheirTilesAreKnown) {
  auto exported = [&](aot::Choices choices) {
    std::string bytes =
        packBundle(bundleFiles(aot::buildBundle({"sample",
                                                 {module.get()->module},
                                                 {},
                                                 {parseTarget("sm_90")},
                                                 std::move(choices),
                                                 {}},
                                                [](const std::string &) {})));
    tw_module *opened = nullptr;
    tw::check(tw_module_from_bundle(bytes.data(), bytes.size(), &opened));
    return tw::Module(opened).op("scale");
  };
  tw::Op sized = exported({{"T", {"f32"}}, {"D", {"16"}}});
  EXPECT_EQ(call(sized, 3), 1);
  EXPECT_EQ(call(sized, 4), 2);
  EXPECT_EQ(call(exported({{"T", {"f32"}}}), 4), 1);
}

} // namespace

} // namespace tilewright::test
