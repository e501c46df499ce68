//===- Mode.h - When calls tune ---------------------------------*- C++ -*-===//

#ifndef TILEWRIGHT_RUNTIME_TUNE_MODE_H
#define TILEWRIGHT_RUNTIME_TUNE_MODE_H

#include "tilewright/tilewright.h"

namespace tilewright::rt {

/// `mode`, or the process's mode for TW_TUNING_DEFAULT. Throws on a value, or
/// a TILEWRIGHT_TUNING, that names no mode.
tw_tuning resolveTuning(tw_tuning mode);

/// TW_TUNING_DEFAULT goes back to the environment's.
void setProcessTuning(tw_tuning mode);

/// How long the search for one kernel may go on: TILEWRIGHT_TUNING_SECONDS.
double tuningSeconds();

} // namespace tilewright::rt

#endif
