//===- GpuTest.cpp - Cases and random ops on a GPU ------------------------===//

#include "runtime/cuda/Driver.h"
#include "test/kernels/harness/Parallel.h"
#include "test/kernels/harness/Suites.h"

namespace tilewright::test {
namespace {

using rt::checkCuda;
using rt::driver;

bool hasGpu() {
  // Each kernel runs once, so caching it would only make the threads queue.
  setenv("TILEWRIGHT_CACHE_MIB", "0", /*overwrite=*/0);
  setenv("CUDA_CACHE_DISABLE", "1", /*overwrite=*/0);
  int32_t count = 0;
  return tw_device_count(&count) == TW_OK && count > 0;
}

/// The first device, on the default stream.
class Gpu : public Target {
public:
  Gpu() {
    CUdevice device = 0;
    CUcontext context = nullptr;
    checkCuda(driver().deviceGet(&device, 0), "find the GPU");
    checkCuda(driver().deviceGetAttribute(
                  &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device),
              "identify the GPU");
    checkCuda(driver().primaryCtxRetain(&context, device), "make a context");
    checkCuda(driver().ctxPush(context), "enter the context");
  }
  ~Gpu() override {
    release();
    CUcontext context = nullptr;
    driver().ctxPop(&context);
  }

  tw::Module prepare(const tw::Module &loaded, Random *,
                     std::string &) override {
    return loaded;
  }
  bool hasClusters() const override { return major >= 9; }
  bool runsPastFailedChecks() const override { return true; }

  void run(const tw::Op &op, Call &call) override {
    // Freeing memory waits for every thread's work, so the buffer is kept.
    if (call.arena.size() > capacity) {
      release();
      checkCuda(driver().memAlloc(&buffer, 2 * call.arena.size()), "allocate");
      capacity = 2 * call.arena.size();
    }
    Mirror mirror(call.arena, buffer);
    tw::CallOptions options;
    options.tuning = TW_TUNING_OFF;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    op(call.arguments(reinterpret_cast<char *>(mirror.address), 0), options);
    tw::synchronize(0);
  }

private:
  /// An arena's copy on the GPU. It comes back even if a check fails.
  struct Mirror {
    Mirror(Arena &arena, CUdeviceptr address) : arena(arena), address(address) {
      checkCuda(
          driver().copyToDevice(address, arena.data(), arena.size(), nullptr),
          "copy to the GPU");
    }
    ~Mirror() {
      driver().copyToHost(arena.data(), address, arena.size(), nullptr);
      driver().streamSynchronize(nullptr);
    }

    Arena &arena;
    CUdeviceptr address;
  };

  void release() {
    if (std::exchange(capacity, 0))
      driver().memFree(buffer);
  }

  int major = 0;
  CUdeviceptr buffer = 0;
  size_t capacity = 0;
};

void expectAgreementOnGpu(Range numbers,
                          const std::function<Suite(int64_t)> &suiteAt,
                          int64_t variations) {
  Outcome outcome = checkInParallel(
      numbers, suiteAt, [] { return std::make_unique<Gpu>(); },
      Range::fromEnvironment("TILEWRIGHT_VARIATIONS", {0, variations}));
  EXPECT_EQ(outcome.failures.size(), 0U);
  EXPECT_GT(outcome.passed, std::ssize(outcome.skipped));
}

using GpuCases = SuiteTest;

TEST_P(GpuCases, AgreeWithTheInterpreter) {
  if (!hasGpu())
    GTEST_SKIP() << "there is no GPU";
  Suite all = Suite::fromFile(suiteFolder() + "/" + GetParam());
  expectAgreementOnGpu(
      {0, std::ssize(all.cases)},
      [&](int64_t index) {
        return Suite{all.path, all.source, {all.cases[index]}};
      },
      3);
}

INSTANTIATE_TEST_SUITE_P(, GpuCases, testing::ValuesIn(suiteFiles()),
                         SuiteTest::name);

TEST(GpuRandomOps, AgreeWithTheInterpreter) {
  if (!hasGpu())
    GTEST_SKIP() << "there is no GPU";
  expectAgreementOnGpu(Range::fromEnvironment("TILEWRIGHT_SEEDS", {0, 200}),
                       randomSuite, 3);
}

} // namespace
} // namespace tilewright::test
