//===- Tuner.h - Finding a kernel's best config -----------------*- C++ -*-===//

#ifndef TILEWRIGHT_RUNTIME_TUNE_TUNER_H
#define TILEWRIGHT_RUNTIME_TUNE_TUNER_H

#include "runtime/call/Run.h"

namespace tilewright::rt {

/// Times the candidates for one launch on copies of what it writes, and gives
/// the winner to the module. With too little memory there is no winner.
///
/// False if it did not try, and a later call should: the stream is being
/// captured or, on first use, another thread is tuning.
bool tuneKernel(const Run &run, const TuningCase &subject, const Frame &frame,
                const KernelTable::Entry &entry);

/// Tells the caller that `op` keeps its default config, and why.
void reportUntuned(const tw_call_options &options, const OpPlan &op,
                   const char *reason);

} // namespace tilewright::rt

#endif
