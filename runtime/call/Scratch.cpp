//===- Scratch.cpp - The memory of one call's scratch ---------------------===//

#include "runtime/call/Scratch.h"

#include <cstdlib>

namespace tilewright::rt {

void Scratch::acquire(size_t bytes, bool asksAllocator) {
  const tw_call_options &options = run.options;
  const std::string &name = run.op.plan().name;
  if (options.scratch) {
    if (options.scratch_size < bytes)
      fail(ErrorKind::Argument, name, ": this call needs ", bytes,
           " bytes of scratch, but got ", options.scratch_size);
    memory = options.scratch;
  } else if (options.allocate && asksAllocator) {
    auto size = static_cast<int64_t>(bytes);
    int device = run.context ? run.context->gpu().ordinal : TW_DEVICE_CPU;
    tw_allocation request = {-1, TW_I8, device, 1, &size, bytes};
    if (options.allocate(options.user, &request, &memory) != 0)
      memory = nullptr;
  } else if (run.context) {
    RelaxedCapture relaxed;
    CUdeviceptr address = 0;
    CUmemoryPool pool = run.context->scratchPool();
    if (!pool && isCapturing(run.stream()))
      fail(ErrorKind::Unsupported, name, ": ", run.context->gpu().name,
           " has no memory pools, so under graph capture the caller must "
           "supply the ",
           bytes, " bytes of scratch");
    CUresult result =
        pool ? driver().memAllocFromPool(&address, bytes, pool, run.stream())
             : driver().memAlloc(&address, bytes);
    if (result != CUDA_SUCCESS)
      failInDriver(result,
                   cat("allocate ", bytes, " bytes of scratch for ", name));
    memory = reinterpret_cast<void *>(address);
    owned = true;
  } else {
    owned = ::posix_memalign(&memory, kVectorBytes, bytes) == 0;
  }

  if (!memory)
    fail(ErrorKind::OutOfMemory, name, ": cannot allocate ", bytes,
         " bytes of scratch");
  if (reinterpret_cast<uintptr_t>(memory) % kVectorBytes != 0)
    fail(ErrorKind::Argument, name, ": scratch must be aligned to ",
         kVectorBytes, " bytes");
}

void Scratch::release() {
  if (!run.context)
    return std::free(memory);
  RelaxedCapture relaxed;
  if (run.context->scratchPool()) {
    driver().memFreeAsync(devicePointer(memory), run.stream());
    return;
  }
  driver().streamSynchronize(run.stream());
  driver().memFree(devicePointer(memory));
}

} // namespace tilewright::rt
