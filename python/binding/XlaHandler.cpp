//===- XlaHandler.cpp - Running an op for XLA, through its FFI ------------===//
//
// This runs on XLA's threads, and never takes the GIL.
//
//===----------------------------------------------------------------------===//

#include "XlaCall.h"

#ifdef TILEWRIGHT_HAS_XLA

#include "Devices.h"

#include <xla/ffi/api/ffi.h>

#include <cfenv>

namespace tilewright::python::xla {

namespace ffi = ::xla::ffi;

namespace {

/// XLA's threads flush subnormal numbers to zero, which would change what the
/// interpreter computes and the constants that the compiler folds.
class DefaultFloatEnvironment {
public:
  DefaultFloatEnvironment() {
    std::fegetenv(&outer);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatEnvironment() { std::fesetenv(&outer); }

private:
  std::fenv_t outer;
};

} // namespace

static size_t bytesOf(const tw_tensor &tensor) {
  size_t bytes = tw_dtype_size(tensor.dtype);
  for (int64_t extent : std::span(tensor.shape, tensor.rank))
    bytes *= extent;
  return bytes;
}

static ffi::Error run(void *stream, int32_t device, ffi::RemainingArgs operands,
                      ffi::RemainingRets results, int64_t digest,
                      ffi::Span<const int64_t> words) try {
  size_t taken = 0, count = operands.size() + results.size();
  auto nextBuffer = [&] {
    size_t at = taken++;
    return at < operands.size()
               ? *operands.get<ffi::AnyBuffer>(at)
               : **results.get<ffi::AnyBuffer>(at - operands.size());
  };

  Arguments arguments({words.begin(), words.size()}, device);
  for (tw_arg &arg : arguments.args) {
    if (arg.kind != TW_ARG_TENSOR)
      continue;
    if (taken == count)
      return ffi::Error::InvalidArgument("the call has too few buffers");
    ffi::AnyBuffer buffer = nextBuffer();
    if (buffer.size_bytes() != bytesOf(arg.as.tensor))
      return ffi::Error::InvalidArgument(
          "a buffer is not of the size that the op was traced with");
    arg.as.tensor.data = buffer.untyped_data();
  }

  tw_call_options options = TW_CALL_OPTIONS_INIT;
  options.stream = stream;
  if (taken < count) {
    ffi::AnyBuffer scratch = nextBuffer();
    options.scratch = scratch.untyped_data();
    options.scratch_size = scratch.size_bytes();
  }
  DefaultFloatEnvironment environment;
  tw::check(tw_call(findOp(digest).get(), arguments.args.data(),
                    arguments.args.size(), &options));
  return ffi::Error::Success();
} catch (const tw::Error &error) {
  bool isUsers =
      error.status() == TW_ERROR_ARGUMENT || error.status() == TW_ERROR_DATA;
  return isUsers ? ffi::Error::InvalidArgument(error.what())
                 : ffi::Error::Internal(error.what());
} catch (const std::exception &error) {
  return ffi::Error::Internal(error.what());
}

static ffi::Error runOnCpu(ffi::RemainingArgs operands,
                           ffi::RemainingRets results, int64_t digest,
                           ffi::Span<const int64_t> words) {
  return run(nullptr, TW_DEVICE_CPU, operands, results, digest, words);
}

static ffi::Error runOnCuda(void *stream, int32_t device,
                            ffi::RemainingArgs operands,
                            ffi::RemainingRets results, int64_t digest,
                            ffi::Span<const int64_t> words) {
  noteDevice(device);
  return run(stream, device, operands, results, digest, words);
}

template <typename Binding>
static auto withCall(Binding binding) {
  return std::move(binding)
      .RemainingArgs()
      .RemainingRets()
      .template Attr<int64_t>("op")
      .template Attr<ffi::Span<const int64_t>>("words");
}

XLA_FFI_DEFINE_HANDLER(kCpuHandler, runOnCpu, withCall(ffi::Ffi::Bind()));
XLA_FFI_DEFINE_HANDLER(kCudaHandler, runOnCuda,
                       withCall(ffi::Ffi::Bind()
                                    .Ctx<ffi::PlatformStream<void *>>()
                                    .Ctx<ffi::DeviceOrdinal>()));

void *handler(bool forCuda) {
  return reinterpret_cast<void *>(forCuda ? kCudaHandler : kCpuHandler);
}

} // namespace tilewright::python::xla

#else

void *tilewright::python::xla::handler(bool) { return nullptr; }

#endif
