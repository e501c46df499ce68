//===- TunerTest.cpp - The autotuner --------------------------------------===//

#include "runtime/support/Files.h"
#include "test/runtime/Fixture.h"

namespace tilewright::test {

namespace {

class Tuning : public RuntimeTest {
protected:
  Tuning() {
    cost = [](const Config &config) {
      return config == Config{{4}, 8, 1} ? 3 : 5;
    };
    options.user = this;
    options.on_progress = [](void *user, const tw_progress *progress) {
      auto &self = *static_cast<Tuning *>(user);
      if (progress->kind == TW_PROGRESS_DROPPED ||
          progress->kind == TW_PROGRESS_DONE)
        self.notes[progress->config] = progress->detail;
    };
    options.on_launch = [](void *user, const tw_launch *launch) {
      static_cast<Tuning *>(user)->launched = launch->config;
    };
  }

  std::string configOf(const tw::Op &op, int64_t rows = 6) {
    op({onGpu(x.data(), {rows, 4}), 1, {}, onGpu(y.data(), {rows, 4})},
       options);
    return launched;
  }

  static constexpr const char *kDefault = "ROWS=2,warps=4,cluster=1";
  static constexpr const char *kBest = "ROWS=4,warps=8,cluster=1";
  tw::CallOptions options;
  std::map<std::string, std::string> notes;
  std::string launched;
  std::vector<float> x = ramp(24);
  std::vector<float> y = std::vector<float>(24);
  Tensor in = onGpu(x.data(), {6, 4});
};

TEST_F(Tuning, FindsTheFastestAndUsesItAsTheModeSays) {
  tw::Op op = scale();
  EXPECT_EQ(configOf(op), kDefault);
  int modules = mock::state().modulesLoaded;
  size_t memory = mock::state().memoryInUse;
  scale().tune({in}, options);
  EXPECT_EQ(mock::state().modulesLoaded, modules + 1);
  EXPECT_EQ(mock::state().memoryInUse, memory);

  EXPECT_EQ(configOf(op), kBest);
  EXPECT_EQ(configOf(op, 5), kBest);
  EXPECT_EQ(configOf(op, 4), kDefault);
  EXPECT_EQ(configOf(scale("warps=4")), kDefault);
  options.tuning = TW_TUNING_OFF;
  EXPECT_EQ(configOf(op), kDefault);
  options.tuning = TW_TUNING_FIRST_USE;
  EXPECT_EQ(configOf(op, 4), kBest);
}

TEST_F(Tuning, RepeatedCallsSeeANewWinner) {
  tw::Op op = scale();
  for (int i = 0; i < 3; ++i)
    op({in, 1, {}, in});
  EXPECT_EQ(launches.back().threads, 128U);
  op.tune({in, 1, {}, in});
  op({in, 1, {}, in});
  EXPECT_EQ(launches.back().threads, 256U);
}

TEST_F(Tuning, KeepsTheDefaultAgainstNoise) {
  cost = [](const Config &config) { return config.warps == 8 ? 4.99 : 5; };
  options.tuning = TW_TUNING_FIRST_USE;
  EXPECT_EQ(configOf(scale()), kDefault);
}

TEST_F(Tuning, DropsWhatFailsSpillsOrDisagrees) {
  source->edit = [](const Variant &variant, KernelCode &code) {
    if (variant.config == Config{{1}, 4, 1})
      throw Error(ErrorKind::Resources, "too many registers");
    if (variant.config == Config{{1}, 8, 1})
      code.ptx = " .local";
  };
  cost = [](const Config &config) {
    return config == Config{{2}, 4, 1} ? 9 : config.warps == 8 ? 1 : 5;
  };
  bug = [](const Config &config) {
    return config.warps == 8 ? 0.01F : 1e-6F * float(config.tunables[0]);
  };
  scale().tune({in}, options);
  EXPECT_EQ(notes["ROWS=1,warps=4,cluster=1"], "too many registers");
  EXPECT_THAT(notes["ROWS=1,warps=8,cluster=1"], HasSubstr("spills"));
  EXPECT_THAT(notes[kBest], HasSubstr("in 'y' where the default config gives"));
  EXPECT_EQ(configOf(scale()), "ROWS=4,warps=4,cluster=1");
}

TEST_F(Tuning, DropsWhatTheDriverWillNotLaunch) {
  mock::state().refusal = [](const mock::Launch &launch) {
    return launch.threads > 128 ? CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES
                                : CUDA_SUCCESS;
  };
  options.tuning = TW_TUNING_FIRST_USE;
  EXPECT_EQ(configOf(scale()), kDefault);
  EXPECT_THAT(notes[kBest], HasSubstr("cannot launch"));
  EXPECT_EQ(y, x);
}

TEST_F(Tuning, ComparesAllOfAWinnersLargeOutput) {
  computes = false;
  options.retune = 1;
  cost = [](const Config &config) { return config.warps == 8 ? 100 : 200; };
  constexpr int64_t kRows = 17 << 16;
  int64_t wrong = -1;
  mock::state().kernel =
      [&, run = mock::state().kernel](const mock::Launch &launch) {
        // The address of y, then its rows' size and stride, and its columns'
        // size.
        if (launch.threads == 256 && wrong >= 0)
          reinterpret_cast<float *>(launch.params.end()[-4])[wrong] = 1;
        return run(launch);
      };
  Tensor large = onGpu(fakeAddress(1), {kRows, 4});
  scale("ROWS=4").tune({large}, options);
  EXPECT_EQ(notes, (decltype(notes){{kBest, ""}}));
  // Both lie between the windows of the first comparison.
  for (int64_t index : {int64_t(50000), 4 * kRows - 50000}) {
    wrong = index;
    notes.clear();
    scale("ROWS=4").tune({large}, options);
    EXPECT_THAT(notes[kBest], HasSubstr("it gives 1 in 'y'"));
    EXPECT_TRUE(notes.contains("ROWS=4,warps=4,cluster=1"));
  }
}

TEST_F(Tuning, AnOpThatAccumulatesRunsOnceOnTheCallersData) {
  Plan plan = {{scalePlan()}};
  plan.ops[0].params[3].role = Param::Role::InOut;
  plan.ops[0].params[3].reuses = -1;
  computes = false;
  mock::state().kernel =
      [run = mock::state().kernel](const mock::Launch &launch) {
        *reinterpret_cast<float *>(launch.params.end()[-4]) += 1;
        return run(launch);
      };
  y[0] = 10;
  options.tuning = TW_TUNING_FIRST_USE;
  EXPECT_EQ(configOf(load(plan).op("scale")), kBest);
  EXPECT_EQ(y[0], 11);
}

TEST_F(Tuning, LeavesTheCallersDataAlone) {
  // In place, misaligned and backwards.
  Tensor view(&x[21], {6, 2}, {-4, 1}, 0);
  scale().tune({view, 3, {}, view}, options);
  module.op().tune({in, 3, 4, in}, options);
  EXPECT_EQ(x, ramp(24));
  EXPECT_EQ(launches[0].params[4] % 16,
            reinterpret_cast<uintptr_t>(view.data) % 16);

  options.tuning = TW_TUNING_FIRST_USE;
  uint64_t tunings = tw::counters().tunings;
  scale()({in, 3, {}, in}, options);
  EXPECT_EQ(x, scaled(ramp(24), 3));
  EXPECT_EQ(tw::counters().tunings, tunings + 1);
}

TEST_F(Tuning, KeepsItsDataErrorsToItself) {
  x[0] = NAN;
  module.op().tune({in, 1, 6}, options);
  EXPECT_EQ(tw_check(0), TW_OK);
  EXPECT_EQ(notes[kBest], "");
  EXPECT_EQ(notes.size(), 1U);
}

TEST_F(Tuning, FallsBackWhenMemoryIsShort) {
  mock::state().memoryLimit = mock::state().memoryInUse + 64;
  options.tuning = TW_TUNING_FIRST_USE;
  tw::Op op = scale();
  EXPECT_EQ(configOf(op), kDefault);
  EXPECT_THAT(notes[""], HasSubstr("out of memory"));
  EXPECT_EQ(y, x);

  mock::state().memoryLimit = SIZE_MAX;
  EXPECT_EQ(configOf(op), kDefault);
  op.tune({in}, options);
  EXPECT_EQ(configOf(op), kBest);
}

TEST_F(Tuning, TimesEvenTinyWorkOnAColdCache) {
  int replays = mock::state().graphLaunches;
  scale().tune({in});
  EXPECT_EQ(mock::state().graphLaunches, replays);
  EXPECT_EQ(configOf(scale()), kBest);
}

TEST_F(Tuning, GoesOnFromTheFastest) {
  source->near = [](Config config) {
    config.warps = std::min(2 * config.warps, 32);
    return std::vector{config};
  };
  cost = [](const Config &config) {
    return 1000.0 / double(config.warps * config.tunables[0]);
  };
  scale().tune({in});
  EXPECT_EQ(configOf(scale()), "ROWS=4,warps=32,cluster=1");
  // The six guesses, and a neighbour at each of two stages.
  EXPECT_EQ(source->compiled.size(), 8U);
}

TEST_F(Tuning, StopsWhenItsTimeIsUp) {
  ::setenv("TILEWRIGHT_TUNING_SECONDS", "0", 1);
  scale().tune({in}, options);
  EXPECT_EQ(notes[kBest], "the time for tuning is up");
  EXPECT_EQ(configOf(scale()), kDefault);

  ::setenv("TILEWRIGHT_TUNING_SECONDS", "soon", 1);
  options.retune = 1;
  EXPECT_THAT(failure(TW_ERROR_ARGUMENT, [&] { scale().tune({in}, options); }),
              HasSubstr("but is 'soon'"));
}

TEST_F(Tuning, JudgesScratchByTheResultsThatComeOfIt) {
  // The first kernel's error is multiplied by the second one's factor.
  auto dropsBest = [&](double factor) {
    Plan plan = samplePlan();
    plan.ops.insert(plan.ops.begin(), scalePlan())->name = "first";
    std::vector<Step> &body = plan.ops[2].steps[1].body;
    body[4].callee = 1;
    body[4].args[1].scalar = {Expr::Kind::Float, 0, factor};
    options.retune = 1;
    notes.clear();
    module = load(plan);
    module.op("twice", "scale.warps=4").tune({in, 1, 6}, options);
    return !notes.at(kBest).empty();
  };
  bug = [](const Config &config) { return config.warps == 8 ? 1.0F : 0.0F; };
  EXPECT_TRUE(dropsBest(1));
  EXPECT_FALSE(dropsBest(0));
}

TEST_F(Tuning, AWinnerForABucketServesASizeWithCodeOfItsOwn) {
  computes = false;
  auto wide = [](int64_t columns) {
    return onGpu(fakeAddress(1), {6, columns});
  };
  scale().tune({wide(1000)});
  scale()({wide(768), 1, {}, onGpu(fakeAddress(2), {6, 768})}, options);
  EXPECT_EQ(source->compiled.back().facts.sizes[1], (SizeFacts{768, 768, 4}));
  EXPECT_EQ(launched, kBest);
}

TEST_F(Tuning, ASecondProcessNeitherCompilesNorTunes) {
  options.tuning = TW_TUNING_FIRST_USE;
  configOf(scale());
  tw_counters before = tw::counters();
  CUcontext context = mock::makeContext(0);
  cuCtxPushCurrent(context);
  EXPECT_EQ(configOf(load().op("scale")), kBest);
  cuCtxPopCurrent(&context);
  EXPECT_EQ(tw::counters().compiles, before.compiles);
  EXPECT_EQ(tw::counters().tunings, before.tunings);
  EXPECT_EQ(tw::counters().cache_hits, before.cache_hits + 2);
}

TEST_F(Tuning, AFileCarriesWinnersElsewhere) {
  ::setenv("TILEWRIGHT_CACHE_MIB", "0", 1);
  scale().tune({in});
  module.saveTuning(path("tuning.json"));
  module = load();
  scale().tune({onGpu(x.data(), {2, 4})});
  module.saveTuning(path("tuning.json"));

  module = load();
  EXPECT_EQ(configOf(scale()), kDefault);
  module.loadTuning(path("tuning.json"));
  EXPECT_EQ(configOf(scale()), kBest);
  EXPECT_EQ(configOf(scale(), 2), kBest);

  // An op that has lost the winning choice ignores the entry.
  Plan edited = samplePlan();
  edited.ops[0].sizes[2].choices = {1, 2};
  module = load(edited);
  module.loadTuning(path("tuning.json"));
  EXPECT_EQ(configOf(scale()), kDefault);

  std::string text = readFile(path("tuning.json"));
  writeFile(path("tuning.json"),
            text.replace(text.find("\"ROWS\":4"), 8, "\"ROWS\":1"));
  EXPECT_THAT(
      failure(TW_ERROR_FILE, [&] { module.loadTuning(path("tuning.json")); }),
      HasSubstr("altered"));
}

} // namespace

} // namespace tilewright::test
