//===- Dispatch.h - Choosing and launching a variant ------------*- C++ -*-===//

#ifndef TILEWRIGHT_RUNTIME_CALL_DISPATCH_H
#define TILEWRIGHT_RUNTIME_CALL_DISPATCH_H

#include "runtime/call/Run.h"

#include <set>

namespace tilewright::rt {

/// Runs kernel number `index` on a bound frame, on the run's device. The
/// frame's tunables hold some valid choice, and are changed.
void dispatch(const Run &run, int index, Frame &frame);

/// The kernels that a call on a GPU will launch, and has yet to load.
class MissingKernels {
public:
  explicit MissingKernels(const Run &run) : run(run) {}

  /// Takes what `dispatch` will.
  void note(int index, const Frame &frame);
  /// Compiles and loads them side by side.
  void load() const;

private:
  const Run &run;
  std::set<const KernelTable::Entry *> noted;
  std::vector<std::function<void()>> loads;
};

} // namespace tilewright::rt

#endif
