//===- Scratch.h - The memory of one call's scratch -------------*- C++ -*-===//

#ifndef TILEWRIGHT_RUNTIME_CALL_SCRATCH_H
#define TILEWRIGHT_RUNTIME_CALL_SCRATCH_H

#include "runtime/call/Run.h"

namespace tilewright::rt {

/// Takes memory from the first of: the caller's block, the caller's allocator,
/// the heap or the context's pool. What it owns it frees in stream order or, on
/// a GPU without pools, once the stream has finished.
class Scratch {
public:
  Scratch(const Run &run, size_t bytes, bool asksAllocator) : run(run) {
    if (bytes)
      acquire(bytes, asksAllocator);
  }
  ~Scratch() {
    if (owned)
      release();
  }
  Scratch(const Scratch &) = delete;

  char *data() const { return static_cast<char *>(memory); }

private:
  void acquire(size_t bytes, bool asksAllocator);
  void release();

  const Run &run;
  void *memory = nullptr;
  bool owned = false;
};

} // namespace tilewright::rt

#endif
