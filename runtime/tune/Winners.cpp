//===- Winners.cpp - The best configs known -------------------------------===//

#include "runtime/tune/Winners.h"

#include "runtime/call/Classify.h"
#include "runtime/call/Settings.h"
#include "runtime/store/DiskCache.h"
#include "runtime/support/Counters.h"

namespace tilewright::rt {

std::string TuningCase::key() const {
  // The GPU's name stands for the rest of the target.
  Variant coarse = variant;
  coarse.target = {findArchitecture(variant.target.arch->family)};
  return cat(variantKey(coarse), " [", join(buckets), "] ", gpu);
}

std::optional<Config> Winners::find(const TuningCase &subject) {
  if (std::optional<Config> config = findExactly(subject))
    return config;
  // Release 0.1 stored every winner under its whole buckets.
  TuningCase wider = subject;
  const OpPlan &op = plan.ops[subject.variant.op];
  for (size_t i = 0; i < op.sizes.size(); ++i)
    wider.variant.facts.sizes[i] =
        widened(op.sizes[i], subject.variant.facts.sizes[i]);
  return wider.variant == subject.variant ? std::nullopt : findExactly(wider);
}

std::optional<Config> Winners::findExactly(const TuningCase &subject) {
  std::string key = subject.key();
  std::lock_guard lock(mutex);
  if (auto found = known.find(key); found != known.end())
    return found->second.config;

  std::string text =
      DiskCache()
          .find(DiskCache::Kind::Winner, cat(fingerprint, " ", key))
          .value_or("");
  std::vector<std::string_view> fields = split(text, ' ');
  if (fields.size() != 2)
    return std::nullopt;
  std::optional<Config> config =
      parseConfig(plan.ops[subject.variant.op], fields[0]);
  if (config) {
    count(Counter::CacheHits);
    known[key] = {subject, *config, parseReal(fields[1]).value_or(0)};
  }
  return config;
}

void Winners::add(const Winner &winner) {
  std::lock_guard lock(mutex);
  known[winner.subject.key()] = winner;
  ++changes;
}

void Winners::record(const Winner &winner) {
  add(winner);
  const OpPlan &op = plan.ops[winner.subject.variant.op];
  DiskCache().store(
      DiskCache::Kind::Winner, cat(fingerprint, " ", winner.subject.key()),
      cat(configText(op, winner.config), " ", winner.microseconds));
}

std::vector<Winner> Winners::all() const {
  std::lock_guard lock(mutex);
  std::vector<Winner> winners;
  winners.reserve(known.size());
  for (const auto &[key, winner] : known)
    winners.push_back(winner);
  return winners;
}

} // namespace tilewright::rt
