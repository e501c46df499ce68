//===- Session.cpp - What tuning adds to a call ---------------------------===//

#include "runtime/tune/Session.h"

#include "runtime/call/Bind.h"
#include "runtime/tune/Shadow.h"

namespace tilewright::rt {

void TuningSession::tune(const Run &run, Frame &frame,
                         const Rehearsal &rehearsal) {
  Frame call(frame.op);
  call.assign(frame);
  TuningSession session = {call, rehearsal};
  // The kernels of a host body feed each other, so they must really run. A
  // lone kernel need not, and the tuner makes its own copies.
  session.isLone = frame.op.isKernel() && !rehearsal.takesAlternatives;
  Shadow shadow(frame,
                session.isLone ? Shadow::Of::Pending : Shadow::Of::Written);
  shadow.reset(run.stream());
  checkOverlaps(frame);
  DeviceMemory scratch = allocateOnDevice(rehearsal.scratchBytes);
  DeviceMemory errorWord = allocateOnDevice(sizeof(uint32_t));
  session.scratch = scratch.get();
  session.errorWord = devicePointer(errorWord.get());
  Run tuning{run.op, run.options, TW_TUNING_FIRST_USE, run.context, &session};
  execute(tuning, frame, rehearsal, scratch.get());
  synchronize(run.stream());
}

bool TuningSession::isScratch(const void *address) const {
  return reinterpret_cast<uintptr_t>(address) -
             reinterpret_cast<uintptr_t>(scratch) <
         rehearsal.scratchBytes;
}

std::optional<std::string>
TuningSession::compareResults(const Run &run, const KernelTable::Entry &entry,
                              const Kernel &expected,
                              const Kernel &found) const {
  Frame frame(call.op);
  frame.assign(call);
  Shadow shadow(frame, Shadow::Of::Written);
  DeviceMemory own = allocateOnDevice(rehearsal.scratchBytes);
  auto runWith = [&](const Kernel &kernel) {
    TuningSession trial = {.call = call,
                           .errorWord = errorWord,
                           .replaced = &entry,
                           .replacement = &kernel};
    Run again{run.op, run.options, TW_TUNING_EXPLICIT, run.context, &trial};
    execute(again, frame, rehearsal, own.get());
  };
  return shadow.compare(
      run.stream(), [&] { runWith(expected); }, [&] { runWith(found); });
}

} // namespace tilewright::rt
