//===- TuningFile.cpp - Winners that users can commit ---------------------===//

#include "runtime/store/TuningFile.h"

#include "runtime/call/Settings.h"
#include "runtime/store/Json.h"
#include "runtime/support/Files.h"

#include <nlohmann/json.hpp>

#include <unistd.h>

namespace tilewright::rt {

namespace {

constexpr std::string_view kFormat = "tilewright-tuning";
constexpr int kVersion = 1;

Json readEntries(const std::string &path) {
  std::string name = cat("'", path, "'");
  Json document = openDocument(kFormat, kVersion, readFile(path), name);
  Json entries = std::move(document["winners"]);
  if (!entries.is_array() || !std::ranges::all_of(entries, [](const Json &e) {
        return e.is_object();
      }))
    fail(ErrorKind::File, name, " is damaged: it has no list of winners");
  return entries;
}

Winner winnerFromJson(const OpPlan &op, int index, const Json &entry) {
  Winner winner;
  TuningCase &subject = winner.subject;
  const Architecture *arch =
      findArchitecture(entry.at("arch").get<std::string>());
  if (!arch)
    fail(ErrorKind::File, "a winner is for an unknown architecture");
  subject.variant = {index, factsFromJson(op, entry.at("facts")),
                     configFromJson(op, entry.at("fixed")),
                     Target::whole(*arch)};
  for (const SizeSymbol &symbol : op.sizes)
    subject.buckets.push_back(
        symbol.kind == SizeSymbol::Kind::Size
            ? readInteger(entry.at("sizes_up_to").at(symbol.name))
            : 0);
  entry.at("gpu").get_to(subject.gpu);
  winner.config = configFromJson(op, entry.at("config"));
  entry.at("microseconds").get_to(winner.microseconds);
  if (!honours(winner.config, subject.variant.config))
    fail(ErrorKind::File, "a winner changes what was fixed");
  return winner;
}

} // namespace

Json winnerToJson(const Plan &plan, const Winner &winner) {
  const Variant &variant = winner.subject.variant;
  const OpPlan &op = plan.ops[variant.op];
  Json buckets = Json::object();
  for (size_t i = 0; i < op.sizes.size(); ++i)
    if (op.sizes[i].kind == SizeSymbol::Kind::Size)
      buckets[op.sizes[i].name] = winner.subject.buckets[i];
  return {{"kernel", op.name},
          {"gpu", winner.subject.gpu},
          {"arch", variant.target.arch->name},
          {"sizes_up_to", buckets},
          {"facts", factsToJson(op, variant.facts)},
          {"fixed", configToJson(op, variant.config)},
          {"config", configToJson(op, winner.config)},
          {"microseconds", std::round(winner.microseconds * 100) / 100}};
}

std::vector<Winner> winnersFromJson(const Plan &plan, const Json &entry) {
  std::vector<Winner> winners;
  for (size_t i = 0; i < plan.ops.size(); ++i) {
    const OpPlan &op = plan.ops[i];
    if (!op.isKernel() || !entry.contains("kernel") ||
        entry["kernel"] != op.name)
      continue;
    try {
      winners.push_back(winnerFromJson(op, static_cast<int>(i), entry));
    } catch (const std::exception &) {
      // The kernel's signature or tunables have changed since.
      continue;
    }
  }
  return winners;
}

std::vector<Winner> readTuningFile(const Plan &plan, const std::string &path) {
  std::vector<Winner> winners;
  for (const Json &entry : readEntries(path))
    for (Winner &winner : winnersFromJson(plan, entry))
      winners.push_back(std::move(winner));
  return winners;
}

void writeTuningFile(const Plan &plan, const std::vector<Winner> &winners,
                     const std::string &path) {
  Json entries =
      ::access(path.c_str(), F_OK) == 0 ? readEntries(path) : Json::array();
  for (const Winner &winner : winners)
    entries.push_back(winnerToJson(plan, winner));

  // Sorted by case, so that tuning again makes a small diff.
  std::map<std::string, Json> byCase;
  for (const Json &entry : entries) {
    Json subject = entry;
    subject.erase("config");
    subject.erase("microseconds");
    byCase[compactText(subject)] = entry;
  }
  entries.clear();
  for (auto &[subject, entry] : byCase)
    entries.push_back(std::move(entry));
  writeFile(path, sealDocument(kFormat, kVersion, {{"winners", entries}}));
}

} // namespace tilewright::rt
