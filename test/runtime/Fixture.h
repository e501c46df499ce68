//===- Fixture.h - A fake compiler on the mock driver -----------*- C++ -*-===//

#ifndef TILEWRIGHT_TEST_RUNTIME_FIXTURE_H
#define TILEWRIGHT_TEST_RUNTIME_FIXTURE_H

#include "runtime/api/Handles.h"
#include "test/runtime/MockDriver.h"
#include "tilewright/tilewright.hpp"

#include <gmock/gmock.h>

#include <filesystem>
#include <mutex>

namespace tilewright::test {

using namespace rt;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

inline Expr constant(int64_t value) { return {Expr::Kind::Int, value}; }
inline Expr slot(int index) { return {Expr::Kind::Slot, index}; }
inline Expr apply(Expr::Kind kind, Expr a, Expr b) {
  return {kind, 0, 0, {std::move(a), std::move(b)}};
}

/// scale<T in [f32, f16]>(%x: view<...B x D x T>, %a: f32 = 2.0,
///     %bias: optional view<D x T>) -> (%y: view<...B x D x T> reuses %x)
///     tune(ROWS in [1, 2, 4]) grid(cdiv(B, ROWS))
/// y = a * x + bias, and a check that x holds no NaN.
OpPlan scalePlan();

/// `scale`, then a host op:
/// twice<T>(%x: view<...B x D x T>, %a: f32, %chunk: i64 as C = 2) -> %y
/// scales each chunk of C rows into scratch, and from there into y.
Plan samplePlan();

/// Compiles `scale` to text that names a variant, and runs it on the host.
class FakeSource : public CodeSource {
public:
  explicit FakeSource(Plan plan, std::string id)
      : ops(std::move(plan)), id(std::move(id)) {}

  const Plan &plan() const override { return ops; }
  const std::string &fingerprint() const override { return id; }
  std::vector<Config> candidates(const Variant &variant) const override;
  std::vector<Config> neighbours(const Variant &,
                                 const Config &centre) const override {
    return near ? near(centre) : std::vector<Config>();
  }
  KernelCode code(const Variant &variant) const override;
  void runOnHost(const HostLaunch &launch) const override;

  std::function<std::vector<Config>(const Config &)> near;
  /// May change the code, or throw.
  std::function<void(const Variant &, KernelCode &)> edit;
  /// If false, `runOnHost` only records, so tensors need no memory.
  bool computes = true;
  mutable std::mutex mutex;
  mutable std::vector<Variant> compiled;
  mutable std::vector<HostLaunch> interpreted;

private:
  Plan ops;
  std::string id;
};

/// A tensor that owns its shape and strides.
struct Tensor {
  Tensor(const void *data, std::vector<int64_t> shape,
         std::vector<int64_t> strides = {}, int device = TW_DEVICE_CPU,
         tw_dtype dtype = TW_F32)
      : data(const_cast<void *>(data)), shape(std::move(shape)),
        strides(std::move(strides)), device(device), dtype(dtype) {}
  operator tw::Arg() const {
    return tw_tensor{data,
                     dtype,
                     device,
                     int32_t(shape.size()),
                     shape.data(),
                     strides.empty() ? nullptr : strides.data(),
                     fold.empty() ? nullptr : fold.data()};
  }

  void *data;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  int device;
  tw_dtype dtype;
  std::vector<int32_t> fold;
};

inline Tensor onGpu(const void *data, std::vector<int64_t> shape,
                    int device = 0) {
  return {data, std::move(shape), {}, device};
}

/// An address for a tensor that nothing will read.
inline void *fakeAddress(int number, int offset = 0) {
  return reinterpret_cast<void *>((uintptr_t(number) << 52) + offset);
}

/// 1, 2, 3 and so on.
std::vector<float> ramp(size_t size);
std::vector<float> scaled(std::vector<float> values, float factor);

/// The message of the `tw::Error` that `body` throws, which must have `status`.
std::string failure(tw_status status, const std::function<void()> &body);

class RuntimeTest : public testing::Test {
protected:
  RuntimeTest();
  ~RuntimeTest() override;

  /// A new module, as another process would make it, and its `source`.
  tw::Module load(Plan plan = samplePlan());
  tw::Op scale(const char *settings = nullptr) {
    return module.op("scale", settings);
  }
  std::string path(const std::string &name) const { return folder / name; }

  /// The microseconds that a launch takes on the mock GPU.
  std::function<double(const Config &)> cost = [](const Config &) { return 5; };
  /// Added to each result, to make a config wrong.
  std::function<float(const Config &)> bug = [](const Config &) { return 0; };
  /// If false, launches are only recorded, so tensors need no memory.
  bool computes = true;
  std::mutex mutex;
  std::vector<mock::Launch> launches;

  std::filesystem::path folder;
  std::shared_ptr<FakeSource> source;
  tw::Module module;
};

} // namespace tilewright::test

#endif
