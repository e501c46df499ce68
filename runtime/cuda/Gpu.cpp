//===- Gpu.cpp - What a device offers -------------------------------------===//

#include "runtime/cuda/Gpu.h"

#include "runtime/cuda/Context.h"
#include "runtime/support/Text.h"

#include <cstdlib>

namespace tilewright::rt {

Gpu describeGpu(CUcontext partition) {
  const Driver &api = driver();
  CUdevice device = 0;
  checkCuda(api.ctxGetDevice(&device), "find the context's GPU");
  auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    checkCuda(api.deviceGetAttribute(&value, which, device), "query the GPU");
    return value;
  };

  Gpu gpu;
  // A CUdevice is a handle, which the driver does not promise is the ordinal.
  for (int ordinal = 0, count = deviceCount(); ordinal < count; ++ordinal) {
    CUdevice other = 0;
    checkCuda(api.deviceGet(&other, ordinal), "query the GPU");
    if (other == device)
      gpu.ordinal = ordinal;
  }
  char name[256] = {};
  checkCuda(api.deviceGetName(name, sizeof(name) - 1, device), "query the GPU");
  gpu.name = name;
  gpu.major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  gpu.minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  gpu.maxSharedBytes =
      attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  gpu.multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  gpu.l2Bytes = attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  gpu.hasMemoryPools = attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED);
  if (CUdevResource share = {};
      api.ctxGetResource &&
      api.ctxGetResource(partition, &share, CU_DEV_RESOURCE_TYPE_SM) ==
          CUDA_SUCCESS)
    gpu.multiprocessors = static_cast<int>(share.sm.smCount);
  checkCuda(api.getVersion(&gpu.driverVersion), "query the driver");
  // Graphs gained the edges for it in CUDA 12.3.
  gpu.dependentLaunch = gpu.major >= 9 && gpu.driverVersion >= 12030;
  return gpu;
}

Target chooseTarget(const Gpu &gpu) {
  int capability = 10 * gpu.major + gpu.minor;
  std::vector<std::string_view> runs;
  for (const Architecture &arch : kArchitectures)
    if (arch.runsOn(capability) && arch.driverVersion <= gpu.driverVersion)
      runs.push_back(arch.name);
  if (runs.empty())
    fail(ErrorKind::Unsupported, gpu.name, " has compute capability ",
         gpu.major, ".", gpu.minor, ", and Tilewright needs 8.0 or later");

  Target target = Target::whole(*findArchitecture(runs.back()));
  target.sharedBytes = gpu.maxSharedBytes;
  if (target.arch->capability != capability)
    target = target.withCluster(kPortableCluster);
  const char *forced = std::getenv("TILEWRIGHT_ARCH");
  if (!forced || !*forced)
    return target;
  if (!std::ranges::count(runs, forced))
    fail(ErrorKind::Unsupported, "TILEWRIGHT_ARCH is ", forced, ", but ",
         gpu.name, " runs only ", join(runs));
  Target older = Target::named(*findArchitecture(forced));
  older.sharedBytes = std::min(older.sharedBytes, target.sharedBytes);
  return older.withCluster(target.maxCluster);
}

Target parseTarget(std::string_view name) {
  if (const Architecture *arch = findArchitecture(name))
    return Target::named(*arch);
  if (name != "native")
    fail(ErrorKind::Argument, "the architecture must be one of ",
         architectureNames(), " or native, but is '", name, "'");
  try {
    return ContextScope(0).context().target();
  } catch (const Error &error) {
    fail(error.kind(),
         "the architecture 'native' is that of this machine's GPU: ",
         error.what());
  }
}

std::string architectureNames() {
  std::vector<std::string_view> names;
  for (const Architecture &arch : kArchitectures)
    names.push_back(arch.name);
  return join(names);
}

} // namespace tilewright::rt
