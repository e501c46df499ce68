//===- Session.h - What tuning adds to a call -------------------*- C++ -*-===//

#ifndef TILEWRIGHT_RUNTIME_TUNE_SESSION_H
#define TILEWRIGHT_RUNTIME_TUNE_SESSION_H

#include "runtime/call/Executor.h"

#include <set>

namespace tilewright::rt {

struct TuningSession {
  /// Runs the call on copies of what it writes, and tunes each kernel on the
  /// way.
  static void tune(const Run &run, Frame &frame, const Rehearsal &rehearsal);

  bool isScratch(const void *address) const;
  /// Runs the whole call twice, with each kernel in the place of `entry`, and
  /// says where the op's results differ by more than rounding.
  std::optional<std::string> compareResults(const Run &run,
                                            const KernelTable::Entry &entry,
                                            const Kernel &expected,
                                            const Kernel &found) const;

  /// The call as it was made.
  const Frame &call;
  Rehearsal rehearsal;
  const char *scratch = nullptr;
  /// Takes failed checks, which are not the caller's to hear of.
  CUdeviceptr errorWord = 0;
  /// The call is one kernel, whose results no other needs.
  bool isLone = false;
  /// A kernel in a loop is tuned once.
  std::set<const KernelTable::Entry *> visited;
  /// Set in a run for `compareResults`, which tunes nothing.
  const KernelTable::Entry *replaced = nullptr;
  const Kernel *replacement = nullptr;
};

} // namespace tilewright::rt

#endif
