//===- BundleTest.cpp - Exporting, loading and dispatch -------------------===//

#include "aot/Build.h"
#include "aot/Variants.h"
#include "runtime/cuda/Gpu.h"
#include "runtime/support/Files.h"
#include "test/runtime/Fixture.h"

namespace tilewright::test {

namespace {

class Bundles : public RuntimeTest {
protected:
  Bundle build(aot::Choices choices = {{"T", {"f32"}}},
               const std::vector<std::string> &archs = {"sm_90"}) {
    std::vector<Target> targets(archs.size());
    std::ranges::transform(archs, targets.begin(), parseTarget);
    return aot::buildBundle(
        {"sample",
         {module.get()->module},
         {},
         targets,
         std::move(choices),
         tuningFiles},
        [&](const std::string &warning) { warnings.push_back(warning); });
  }

  static tw::Module open(const std::string &bytes) {
    tw_module *opened = nullptr;
    tw::check(tw_module_from_bundle(bytes.data(), bytes.size(), &opened));
    return tw::Module(opened);
  }
  static tw::Module open(const Bundle &bundle) {
    return open(packBundle(bundleFiles(bundle)));
  }

  /// The entry that the last launch came from.
  Variant launched(const Bundle &bundle) const {
    return std::ranges::find(
               bundle.entries, *launches.back().ptx,
               [](const Bundle::Entry &entry) { return entry.code.ptx; })
        ->variant;
  }

  std::vector<std::string> tuningFiles;
  std::vector<std::string> warnings;
  std::vector<float> x = ramp(2000);
  std::vector<float> y = std::vector<float>(2000);
  Tensor in = onGpu(x.data(), {5, 400});
  Tensor out = onGpu(y.data(), {5, 400});
};

TEST_F(Bundles, ServeEveryCallAsTheCompilerDoes) {
  Bundle bundle = build();
  tw::Module loaded = open(bundle);
  float a = 3;
  auto check = [&](const char *name, const Tensor &input, tw::Arg scalar,
                   tw::Arg third) {
    std::vector<float> expected(2000);
    module.op(name)(
        {input, scalar, third, onGpu(expected.data(), input.shape)});
    std::ranges::fill(y, 0);
    uint64_t compiles = tw::counters().compiles;
    loaded.op(name)({input, scalar, third, onGpu(y.data(), input.shape)});
    EXPECT_EQ(y, expected);
    EXPECT_EQ(tw::counters().compiles, compiles);
    return launched(bundle).facts;
  };
  EXPECT_EQ(check("scale", in, 2, {}).sizes[1], (SizeFacts{257, 511, 4}));
  EXPECT_EQ(check("scale", onGpu(x.data(), {3, 64}), 2, onGpu(x.data(), {64}))
                .sizes[1],
            (SizeFacts{64, 64, 4}));
  EXPECT_TRUE(
      check("scale", onGpu(&x[1], {3, 64}), 2, {}).args[0].axes[1].unit);
  EXPECT_TRUE(check("scale", onGpu(x.data(), {3, 63}), 2, {}).foldedGrid);
  EXPECT_EQ(check("scale", Tensor(x.data(), {3, 2, 5}, {1, 3, 6}, 0), 2, {})
                .args[0]
                .axes[0]
                .levels,
            4);
  EXPECT_TRUE(check("scale", in, onGpu(&a, {}), {}).args[1].storedAs);
  EXPECT_EQ(check("twice", in, 2, 3).args[0].alignment, 16);
  EXPECT_TRUE(check("twice", in, onGpu(&a, {}), 3).args[1].storedAs);
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Bundles, NameWhatTheyCannotServe) {
  tw::Op op =
      open(build({{"T", {"f32"}}, {"D", {"400"}}, {"bias", {"absent"}}}))
          .op("scale");
  auto refusal = [&](tw::Args args) {
    return failure(TW_ERROR_UNSUPPORTED, [&] { op(args); });
  };
  Tensor half(x.data(), {5, 400}, {}, 0, TW_F16);
  EXPECT_EQ(refusal({half, 1, {}, half}),
            "the bundle has no variant of scale for T=f16; it has T=f32");
  Tensor narrow = onGpu(x.data(), {5, 64});
  EXPECT_THAT(refusal({narrow, 1, {}, narrow}),
              HasSubstr("for D=64; it has D in [257, 511]"));
  EXPECT_THAT(refusal({in, 1, onGpu(x.data(), {400}), out}),
              HasSubstr("it has 'bias' left out"));
  Tensor older = onGpu(x.data(), {5, 400}, 1);
  EXPECT_THAT(refusal({older, 1, {}, older}),
              HasSubstr("for sm_80; it has sm_90"));
  Tensor host(x.data(), {5, 400});
  EXPECT_THAT(refusal({host, 1, {}, host}), HasSubstr("only GPU code"));
}

TEST_F(Bundles, PreferTheNewestArchitectureThatRuns) {
  Bundle bundle = build({{"T", {"f32"}}, {"D", {"400"}}}, {"sm_80", "sm_90a"});
  tw::Op op = open(bundle).op("scale");
  for (auto [device, arch] :
       {std::pair(0, "sm_90a"), {1, "sm_80"}, {2, "sm_80"}}) {
    in.device = device;
    op({in, 1, {}, in});
    EXPECT_EQ(launched(bundle).target.arch->name, arch);
  }
}

TEST_F(Bundles, CarryTuningResults) {
  cost = [](const Config &config) {
    return 10.0 / double(config.warps + config.tunables[0]);
  };
  computes = false;
  scale().tune({in});
  computes = true;
  module.saveTuning(tuningFiles.emplace_back(path("tuning.json")));
  Bundle bundle = build();
  tw::Op op = open(bundle).op("scale");
  op({in, 2, {}, out});
  EXPECT_EQ(launched(bundle).config, (Config{{4}, 8, 1}));
  EXPECT_EQ(y, scaled(x, 2));
  in.shape[0] = out.shape[0] = 2;
  op({in, 2, {}, out});
  EXPECT_EQ(launched(bundle).config, (Config{{2}, 4, 1}));
}

TEST_F(Bundles, BoundTilesThatCannotBeUnbounded) {
  source->edit = [](const Variant &variant, KernelCode &) {
    if (variant.facts.sizes[1].max > 4096)
      throw Error(ErrorKind::Resources, "the tile is too large");
  };
  Bundle bundle = build();
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("the tile is too large")));
  open(bundle).op("scale")(
      {onGpu(&x[1], {3, 100}), 1, {}, onGpu(y.data(), {3, 100})});
  EXPECT_EQ(launched(bundle).facts.sizes[1], (SizeFacts{0, 256, 1}));
}

TEST_F(Bundles, AreRefusedWithTheCause) {
  BundleFiles files = bundleFiles(build({{"T", {"f32"}}, {"D", {"4"}}}));
  std::string good = packBundle(files);
  auto refusal = [&](const std::string &bytes) {
    return failure(TW_ERROR_FILE, [&] { open(bytes); });
  };
  for (size_t size : {size_t(0), size_t(20), good.size() / 2, good.size() - 1})
    EXPECT_THAT(refusal(good.substr(0, size)), HasSubstr("truncated"));
  EXPECT_THAT(refusal(std::string(good).replace(good.size() / 2, 1, "~")),
              HasSubstr("altered"));
  EXPECT_THAT(refusal(std::string(good).replace(good.find(" 1 "), 3, " 2 ")),
              HasSubstr("version 2, which is newer"));
  EXPECT_THAT(refusal("\x7f"
                      "ELF"),
              HasSubstr("not a tilewright-bundle file"));
  files.rbegin()->second[0] = '~';
  EXPECT_THAT(refusal(packBundle(files)), HasSubstr(".ptx was altered"));
}

TEST_F(Bundles, KeepThePlanExactly) {
  Bundle bundle = {"sample", samplePlan()};
  bundle.plan.ops[0].params[1].defaultValue->real = -INFINITY;
  tw::Module loaded = open(bundle);
  EXPECT_EQ(loaded.op("scale").param(1).default_value.as.real, -INFINITY);
  EXPECT_EQ(bundleFiles({"sample", loaded.get()->module->plan()}),
            bundleFiles(bundle));
}

TEST_F(Bundles, DenseVariantsAreThoseOfARealCall) {
  scale()({in, 1, onGpu(x.data(), {400}), out});
  EXPECT_EQ(
      aot::denseVariants(scale("B=5,D=400").get()->op, parseTarget("sm_90a")),
      source->compiled);

  std::vector<Variant> variants = aot::denseVariants(
      module.op("twice", "D=6").get()->op, parseTarget("sm_80"));
  ASSERT_EQ(variants.size(), 1U);
  EXPECT_EQ(variants[0].facts.sizes[0], SizeFacts());
  EXPECT_EQ(variants[0].facts.sizes[1], (SizeFacts{5, 7, 2}));
  EXPECT_FALSE(variants[0].facts.args[2].present);
}

} // namespace

} // namespace tilewright::test
