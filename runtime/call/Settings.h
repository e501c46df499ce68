//===- Settings.h - What a caller fixes by name -----------------*- C++ -*-===//

#ifndef TILEWRIGHT_RUNTIME_CALL_SETTINGS_H
#define TILEWRIGHT_RUNTIME_CALL_SETTINGS_H

#include "runtime/Plan.h"
#include "runtime/Variant.h"

namespace tilewright::rt {

/// Follows the symbols of the op that is called.
struct FixedSymbols {
  std::vector<std::optional<DType>> types;
  std::vector<std::optional<int64_t>> sizes;
};

struct Settings {
  /// Reads "T=f32,ROWS=4" for op number `index`. Throws on anything that the
  /// op and its kernels do not have.
  Settings(const Plan &plan, int index, std::string_view text);

  FixedSymbols symbols;
  /// For each op of the plan, the part of its config that is fixed.
  std::vector<Config> configs;
};

/// The names that settings for op number `index` may use.
std::vector<std::string_view> settingNames(const Plan &plan, int index);

/// The names, such as "sum.warps", that set part of one kernel's config.
std::vector<std::string> kernelSettingNames(const Plan &plan, int index);

/// Op number `index` and all that it can launch, in the plan's order.
std::vector<int> reachableOps(const Plan &plan, int index);

/// A config for `kernel` that leaves everything at its default.
Config defaultConfig(const OpPlan &kernel);

/// Whether `config` fixes nothing.
bool isDefault(const Config &config);

/// "ROWS=4,warps=8,cluster=1", without what is left at its default.
std::string configText(const OpPlan &kernel, const Config &config);

/// The inverse. Nothing if `kernel` has no such config.
std::optional<Config> parseConfig(const OpPlan &kernel, std::string_view text);

/// Whether `config` agrees with all that `fixed` fixes.
bool honours(const Config &config, const Config &fixed);

} // namespace tilewright::rt

#endif
