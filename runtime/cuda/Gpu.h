//===- Gpu.h - What a device offers -----------------------------*- C++ -*-===//

#ifndef TILEWRIGHT_RUNTIME_CUDA_GPU_H
#define TILEWRIGHT_RUNTIME_CUDA_GPU_H

#include "runtime/cuda/Driver.h"
#include "target/Target.h"

namespace tilewright::rt {

struct Gpu {
  int ordinal = 0;
  std::string name;
  int major = 0;
  int minor = 0;
  /// Those that the context may use, which in a green context is only some.
  int multiprocessors = 0;
  int maxSharedBytes = 0;
  size_t l2Bytes = 0;
  int driverVersion = 0;
  /// Programmatic stream serialization works, under graph capture too.
  bool dependentLaunch = false;
  /// A virtual GPU may have none.
  bool hasMemoryPools = false;

  bool isBlackwell() const { return major >= 10 && major <= 12; }
};

/// The device of the current context, as `partition` sees it. That is the same
/// context, or a green one made from it.
Gpu describeGpu(CUcontext partition);

/// The newest architecture that runs on `gpu`, or the one that TILEWRIGHT_ARCH
/// names, within the device's limits. Throws if the GPU is too old.
Target chooseTarget(const Gpu &gpu);

/// The target of an architecture's name or, for "native", of the first GPU.
Target parseTarget(std::string_view name);

/// "sm_80, sm_86, ...".
std::string architectureNames();

} // namespace tilewright::rt

#endif
