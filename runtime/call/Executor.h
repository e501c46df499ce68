//===- Executor.h - Running host bodies -------------------------*- C++ -*-===//

#ifndef TILEWRIGHT_RUNTIME_CALL_EXECUTOR_H
#define TILEWRIGHT_RUNTIME_CALL_EXECUTOR_H

#include "runtime/call/Run.h"

namespace tilewright::rt {

/// How a call will run.
struct Rehearsal {
  /// The most scratch that is live at once.
  size_t scratchBytes = 0;
  /// Whether some kernel gives way to an alternative.
  bool takesAlternatives = false;
};

/// Goes through the op's steps, checks included, but launches no kernel and
/// touches no view.
Rehearsal rehearse(const Op &op, Frame &frame, bool allowAlternatives);

/// Runs the op on a bound frame, as rehearsed. On the CPU it has a stack of its
/// own, and the caller can interrupt it.
void execute(Run &run, Frame &frame, const Rehearsal &rehearsal, char *scratch);

} // namespace tilewright::rt

#endif
