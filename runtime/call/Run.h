//===- Run.h - One call in progress -----------------------------*- C++ -*-===//

#ifndef TILEWRIGHT_RUNTIME_CALL_RUN_H
#define TILEWRIGHT_RUNTIME_CALL_RUN_H

#include "runtime/call/Op.h"
#include "runtime/cuda/Context.h"

namespace tilewright::rt {

struct TuningSession;

struct Run {
  /// The last launch on a GPU.
  struct Launched {
    const Kernel *kernel = nullptr;
    /// The same call would pick it again, until the winners change.
    bool lasting = false;
  };

  CUstream stream() const { return static_cast<CUstream>(options.stream); }
  void failIfStopped() const {
    if (stop)
      fail(ErrorKind::Interrupted, op.plan().name, " was interrupted");
  }

  const Op &op;
  const tw_call_options &options;
  /// Never TW_TUNING_DEFAULT.
  tw_tuning tuning;
  /// Current on this thread. Null on the CPU.
  Context *context = nullptr;
  TuningSession *session = nullptr;
  /// Called at the first kernel that is not loaded, to load those to come too.
  mutable std::function<void()> loadAhead;
  mutable Launched launched;
  /// Set once the caller has interrupted a call on the CPU.
  std::atomic<bool> stop = false;
};

} // namespace tilewright::rt

#endif
