//===- Mode.cpp - When calls tune -----------------------------------------===//

#include "runtime/tune/Mode.h"

#include "runtime/support/Text.h"

#include <atomic>
#include <cstdlib>

namespace tilewright::rt {

namespace {

std::atomic<tw_tuning> processMode = TW_TUNING_DEFAULT;

tw_tuning readEnvironment() {
  const char *value = std::getenv("TILEWRIGHT_TUNING");
  std::string_view name = value ? value : "";
  if (name.empty() || name == "explicit")
    return TW_TUNING_EXPLICIT;
  if (name == "off")
    return TW_TUNING_OFF;
  if (name == "first-use")
    return TW_TUNING_FIRST_USE;
  fail(ErrorKind::Argument,
       "TILEWRIGHT_TUNING must be off, first-use or explicit, but is '", name,
       "'");
}

} // namespace

tw_tuning resolveTuning(tw_tuning mode) {
  if (static_cast<unsigned>(mode) > TW_TUNING_EXPLICIT)
    fail(ErrorKind::Argument, "there is no tuning mode ",
         static_cast<int>(mode));
  if (mode != TW_TUNING_DEFAULT)
    return mode;
  mode = processMode.load(std::memory_order_relaxed);
  if (mode == TW_TUNING_DEFAULT)
    processMode.compare_exchange_strong(mode, readEnvironment());
  return mode == TW_TUNING_DEFAULT ? resolveTuning(mode) : mode;
}

double tuningSeconds() {
  constexpr double byDefault = 20;
  const char *text = std::getenv("TILEWRIGHT_TUNING_SECONDS");
  if (!text || !*text)
    return byDefault;
  double seconds = parseReal(text).value_or(-1);
  if (!(seconds >= 0))
    fail(ErrorKind::Argument,
         "TILEWRIGHT_TUNING_SECONDS must be a number that is not negative, but "
         "is '",
         text, "'");
  return seconds;
}

void setProcessTuning(tw_tuning mode) {
  processMode = mode == TW_TUNING_DEFAULT ? mode : resolveTuning(mode);
}

} // namespace tilewright::rt
