//===- Context.h - What the runtime keeps for a CUDA context ----*- C++ -*-===//

#ifndef TILEWRIGHT_RUNTIME_CUDA_CONTEXT_H
#define TILEWRIGHT_RUNTIME_CUDA_CONTEXT_H

#include "runtime/cuda/ErrorWords.h"
#include "runtime/cuda/Gpu.h"

#include <functional>
#include <memory>

namespace tilewright::rt {

class Kernel;

/// Lives as long as the process, as do its kernels: a captured graph may
/// launch one at any later time.
class Context {
public:
  /// Describes `handle`, which must be current. Or it is a green context, a
  /// share of the multiprocessors of `whole`, and that is current.
  Context(CUcontext handle, Context *whole);
  ~Context();

  /// What to make current.
  CUcontext handle() const { return whole.context; }
  /// What decides how many blocks fit at once.
  CUcontext partition() const { return context; }
  const Gpu &gpu() const { return device; }
  /// What to compile for. Throws if the GPU is too old.
  const Target &target();
  ErrorWords &errorWords() { return whole.words; }

  /// This context or, for a stream of a green context, one that has kernels of
  /// its own, since a cluster that fits the whole GPU may not fit there.
  Context &forStream(CUstream stream);

  /// The kernel known by `key`. Of the threads that ask for a new one, one
  /// calls `load` and the others wait.
  const Kernel &kernel(const std::string &key,
                       const std::function<std::unique_ptr<Kernel>()> &load);

  /// The pool for scratch that the caller does not supply. Null if the GPU has
  /// no pools.
  CUmemoryPool scratchPool();

private:
  struct KernelSlot;

  CUcontext context;
  Context &whole;
  Gpu device;
  Target chosen;
  ErrorWords words;
  std::mutex mutex;
  std::map<std::string, std::unique_ptr<KernelSlot>> kernels;
  std::atomic<CUmemoryPool> pool = nullptr;
};

/// Makes a context current, and restores the thread's own afterwards.
class ContextScope {
public:
  /// The thread's context if it is on `device`, else that device's primary.
  explicit ContextScope(int device);
  explicit ContextScope(Context &context);
  ~ContextScope();
  ContextScope(const ContextScope &) = delete;

  Context &context() const { return *active; }

private:
  Context *active = nullptr;
  bool pushed = false;
};

} // namespace tilewright::rt

#endif
