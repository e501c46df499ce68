//===- Winners.h - The best configs known -----------------------*- C++ -*-===//

#ifndef TILEWRIGHT_RUNTIME_TUNE_WINNERS_H
#define TILEWRIGHT_RUNTIME_TUNE_WINNERS_H

#include "runtime/Plan.h"
#include "runtime/Variant.h"

#include <atomic>
#include <map>
#include <mutex>

namespace tilewright::rt {

/// The calls that one tuning result serves.
struct TuningCase {
  /// Its config holds what the caller fixed.
  Variant variant;
  /// See `CallKey::tuningBuckets`.
  std::vector<int64_t> buckets;
  std::string gpu;

  std::string key() const;
};

struct Winner {
  TuningCase subject;
  Config config;
  /// Zero if there was nothing to compare it with.
  double microseconds = 0;
};

/// One module's winners, in front of those in the disk cache.
class Winners {
public:
  Winners(const Plan &plan, std::string fingerprint)
      : plan(plan), fingerprint(std::move(fingerprint)) {}

  std::optional<Config> find(const TuningCase &subject);

  /// For this process only.
  void add(const Winner &winner);
  /// For later processes too.
  void record(const Winner &winner);

  /// Those added, recorded or found so far.
  std::vector<Winner> all() const;

  /// Changes when a winner does, so that calls know to choose again.
  uint32_t epoch() const { return changes.load(std::memory_order_acquire); }

private:
  std::optional<Config> findExactly(const TuningCase &subject);

  const Plan &plan;
  std::string fingerprint;
  mutable std::mutex mutex;
  std::map<std::string, Winner> known;
  std::atomic<uint32_t> changes = 0;
};

} // namespace tilewright::rt

#endif
