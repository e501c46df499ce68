//===- Driver.cpp - The CUDA driver, loaded on first use ------------------===//

#include "runtime/cuda/Driver.h"

#include "runtime/support/Text.h"

#include <cstdlib>
#include <dlfcn.h>

namespace tilewright::rt {

namespace {

/// The compiler emits PTX 8.1, which came with CUDA 12.1 and driver 530.
constexpr int kOldestCuda = 12010;
constexpr const char *kNeeded =
    "; running on a GPU needs NVIDIA's driver, release 530 or later";

std::string describe(const Driver &api, CUresult result) {
  const char *name = nullptr;
  const char *meaning = nullptr;
  if (api.getErrorName(result, &name) != CUDA_SUCCESS ||
      api.getErrorString(result, &meaning) != CUDA_SUCCESS || !name || !meaning)
    return cat("CUDA error ", static_cast<int>(result));
  return cat(meaning, " (", name, ")");
}

Driver loadDriver() {
  const char *name = ::secure_getenv("TILEWRIGHT_DRIVER");
  if (!name || !*name)
    name = "libcuda.so.1";
  void *library = ::dlopen(name, RTLD_NOW | RTLD_LOCAL);
  if (!library)
    fail(ErrorKind::Driver, "cannot load the CUDA driver: ", ::dlerror(),
         kNeeded);

  auto find = [&](const char *symbol) {
    void *address = ::dlsym(library, symbol);
    if (!address)
      fail(ErrorKind::Driver, "the CUDA driver ", name, " lacks ", symbol,
           kNeeded);
    return address;
  };
  Driver api;
#define X(field, symbol)                                                       \
  api.field = reinterpret_cast<decltype(api.field)>(find(#symbol));
  TILEWRIGHT_DRIVER_FUNCTIONS(X)
#undef X
  if (void *resource = ::dlsym(library, "cuCtxGetDevResource")) {
    api.ctxGetResource =
        reinterpret_cast<decltype(api.ctxGetResource)>(resource);
    api.streamGetCtx =
        reinterpret_cast<decltype(api.streamGetCtx)>(find("cuStreamGetCtx"));
  }

  if (int version = 0;
      api.getVersion(&version) == CUDA_SUCCESS && version < kOldestCuda)
    fail(ErrorKind::Driver, "the driver is that of CUDA ", version / 1000, ".",
         version % 1000 / 10, kNeeded);
  if (CUresult result = api.init(0); result != CUDA_SUCCESS)
    fail(ErrorKind::Driver,
         "cannot start the CUDA driver: ", describe(api, result));
  return api;
}

} // namespace

const Driver &driver() {
  static const Driver api = loadDriver();
  return api;
}

void failInDriver(CUresult result, std::string_view doing) {
  ErrorKind kind = ErrorKind::Driver;
  if (result == CUDA_ERROR_OUT_OF_MEMORY)
    kind = ErrorKind::OutOfMemory;
  else if (result == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES ||
           result == CUDA_ERROR_INVALID_CLUSTER_SIZE)
    kind = ErrorKind::Resources;
  fail(kind, "cannot ", doing, ": ", describe(driver(), result));
}

int deviceCount() {
  int count = 0;
  checkCuda(driver().deviceGetCount(&count), "count the GPUs");
  return count;
}

bool isCapturing(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  CUresult result = driver().streamIsCapturing(stream, &status);
  if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)
    return true;
  checkCuda(result, "query the stream");
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

} // namespace tilewright::rt
