//===- Context.cpp - What the runtime keeps for a CUDA context ------------===//

#include "runtime/cuda/Context.h"

#include "runtime/cuda/Kernel.h"
#include "runtime/support/Text.h"

namespace tilewright::rt {

namespace {

/// Freed scratch up to this size stays in the pool for the next call.
constexpr cuuint64_t kPoolKeeps = cuuint64_t(256) << 20;

/// Finds contexts by id, since the driver reuses the handles of dead ones.
/// Entries are only ever added, so readers need no lock.
struct Known {
  unsigned long long id;
  /// For a green context that was met as a stream's, the current one.
  const Context *whole;
  Context context;
  Known *older;
  /// The runtime retained it, as its device's primary context.
  std::atomic<bool> primary = false;
};
std::atomic<Known *> newest = nullptr;
std::mutex adding;

Known *find(unsigned long long id, const Context *whole) {
  Known *known = newest.load(std::memory_order_acquire);
  while (known && (known->id != id || known->whole != whole))
    known = known->older;
  return known;
}

/// The entry of `handle`; null if it has been destroyed. It is current, unless
/// it is a part of `whole` and that is.
Known *identify(CUcontext handle, Context *whole = nullptr) {
  unsigned long long id = 0;
  if (driver().ctxGetId(handle, &id) != CUDA_SUCCESS)
    return nullptr;
  if (Known *known = find(id, whole)) [[likely]]
    return known;
  std::lock_guard lock(adding);
  if (!find(id, whole))
    newest = new Known{id, whole, Context(handle, whole), newest};
  return find(id, whole);
}

/// The primary context of `device`, if it was retained and not reset since.
Context *retainedPrimary(int device) {
  for (Known *known = newest; known; known = known->older) {
    if (!known->primary || known->context.gpu().ordinal != device)
      continue;
    unsigned long long id = 0;
    CUresult result = driver().ctxGetId(known->context.handle(), &id);
    if (result == CUDA_SUCCESS && id == known->id)
      return &known->context;
    known->primary = false;
  }
  return nullptr;
}

Context &retainPrimary(int ordinal) {
  if (int count = deviceCount(); ordinal < 0 || ordinal >= count)
    fail(ErrorKind::Argument, "there is no CUDA device ", ordinal,
         "; the driver reports ", count);
  CUdevice device = 0;
  CUcontext handle = nullptr;
  checkCuda(driver().deviceGet(&device, ordinal), "open the GPU");
  checkCuda(driver().primaryCtxRetain(&handle, device), "open the GPU");
  PushedContext pushed(handle);
  Known *known = identify(handle);
  if (!known)
    fail(ErrorKind::Driver, "the context of CUDA device ", ordinal,
         " is not usable");
  known->primary = true;
  return known->context;
}

} // namespace

struct Context::KernelSlot {
  std::mutex mutex;
  std::unique_ptr<Kernel> kernel;
};

Context::Context(CUcontext handle, Context *whole)
    : context(handle), whole(whole ? *whole : *this),
      device(describeGpu(handle)) {}

Context::~Context() = default;

const Target &Context::target() {
  std::lock_guard lock(mutex);
  if (!chosen.arch)
    chosen = chooseTarget(device);
  return chosen;
}

Context &Context::forStream(CUstream stream) {
  CUcontext own = context;
  if (stream && driver().streamGetCtx)
    driver().streamGetCtx(stream, &own);
  Known *known = own == context ? nullptr : identify(own, this);
  return known ? known->context : *this;
}

const Kernel &
Context::kernel(const std::string &key,
                const std::function<std::unique_ptr<Kernel>()> &load) {
  KernelSlot *slot = nullptr;
  {
    std::lock_guard lock(mutex);
    std::unique_ptr<KernelSlot> &entry = kernels[key];
    if (!entry)
      entry = std::make_unique<KernelSlot>();
    slot = entry.get();
  }
  std::lock_guard lock(slot->mutex);
  if (!slot->kernel)
    slot->kernel = load();
  return *slot->kernel;
}

CUmemoryPool Context::scratchPool() {
  if (&whole != this)
    return whole.scratchPool();
  if (CUmemoryPool made = pool; made || !device.hasMemoryPools)
    return made;
  std::lock_guard lock(mutex);
  if (!pool) {
    CUmemPoolProps properties = {};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties.location.id = device.ordinal;
    CUmemoryPool made = nullptr;
    cuuint64_t keeps = kPoolKeeps;
    checkCuda(driver().memPoolCreate(&made, &properties),
              "create a memory pool for scratch");
    checkCuda(driver().memPoolSetAttribute(
                  made, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keeps),
              "create a memory pool for scratch");
    pool = made;
  }
  return pool;
}

ContextScope::ContextScope(int device) {
  CUcontext current = nullptr;
  checkCuda(driver().ctxGetCurrent(&current), "find the current context");
  if (Known *known = current ? identify(current) : nullptr;
      known && known->context.gpu().ordinal == device) [[likely]] {
    active = &known->context;
    return;
  }
  active = retainedPrimary(device);
  if (!active)
    active = &retainPrimary(device);
  checkCuda(driver().ctxPush(active->handle()), "enter the GPU's context");
  pushed = true;
}

ContextScope::ContextScope(Context &context) : active(&context), pushed(true) {
  checkCuda(driver().ctxPush(context.handle()), "enter the GPU's context");
}

ContextScope::~ContextScope() {
  CUcontext popped = nullptr;
  if (pushed)
    driver().ctxPop(&popped);
}

} // namespace tilewright::rt
