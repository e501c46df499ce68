//===- Settings.cpp - What a caller fixes by name -------------------------===//

#include "runtime/call/Settings.h"

#include "runtime/support/Text.h"

#include <algorithm>
#include <bit>
#include <set>

namespace tilewright::rt {

namespace {

struct Setting {
  /// Empty unless the setting is written `kernel.name=value`.
  std::string_view kernel;
  std::string_view name;
  std::string_view value;

  explicit Setting(std::string_view text) {
    std::vector<std::string_view> sides = split(text, '=');
    if (sides.size() != 2 || sides[0].empty())
      fail(ErrorKind::Argument, "a setting is NAME=VALUE, but got '", text,
           "'");
    name = sides[0];
    value = sides[1];
    if (size_t dot = name.rfind('.'); dot && dot != std::string_view::npos) {
      kernel = name.substr(0, dot);
      name.remove_prefix(dot + 1);
    }
  }

  [[noreturn]] void reject(const OpPlan &op, const std::string &wanted) const {
    fail(ErrorKind::Argument, op.name, ": ", name, " must be ", wanted,
         ", but it is set to '", value, "'");
  }

  int64_t size(const OpPlan &op, const SizeSymbol &symbol) const {
    std::optional<int64_t> number = parseInteger(value);
    if (symbol.kind == SizeSymbol::Kind::Size) {
      if (!number || *number < 0 || *number > kMaxSize)
        reject(op, "a size from 0 to 2^48");
    } else if (!number || !std::ranges::count(symbol.choices, *number)) {
      reject(op, "one of " + join(symbol.choices));
    }
    return *number;
  }

  int powerOfTwo(const OpPlan &op, int most) const {
    int64_t number = parseInteger(value).value_or(0);
    if (number < 1 || number > most || !std::has_single_bit(uint64_t(number)))
      reject(op, cat("a power of two up to ", most));
    return static_cast<int>(number);
  }

  int count(const OpPlan &op, int most) const {
    int64_t number = parseInteger(value).value_or(0);
    if (number < 1 || number > most)
      reject(op, cat("from 1 to ", most));
    return static_cast<int>(number);
  }

  /// Each returns whether the op has something of this name.
  bool applyTo(const OpPlan &op, Config &config) const {
    size_t position = 0;
    for (const SizeSymbol &symbol : op.sizes) {
      if (symbol.kind != SizeSymbol::Kind::Tunable)
        continue;
      if (symbol.name == name) {
        config.tunables[position] = size(op, symbol);
        return true;
      }
      ++position;
    }
    if (name == "warps")
      config.warps = powerOfTwo(op, 32);
    else if (name == "cluster")
      config.cluster = powerOfTwo(op, 16);
    else if (name == "stages" && op.multiplies)
      config.stages = count(op, 16);
    else
      return false;
    return true;
  }

  bool applyTo(const OpPlan &op, FixedSymbols &fixed) const {
    for (size_t i = 0; i < op.types.size(); ++i) {
      if (op.types[i].name != name)
        continue;
      std::optional<DType> type = parseDType(value);
      if (!type || !std::ranges::count(op.types[i].choices, *type))
        reject(op, "one of " + join(op.types[i].choices));
      fixed.types[i] = type;
      return true;
    }
    for (size_t i = 0; i < op.sizes.size(); ++i) {
      if (op.sizes[i].name != name ||
          op.sizes[i].kind == SizeSymbol::Kind::Tunable)
        continue;
      fixed.sizes[i] = size(op, op.sizes[i]);
      return true;
    }
    return false;
  }
};

void addCallees(const std::vector<Step> &steps, std::vector<bool> &reached) {
  for (const Step &step : steps) {
    if (step.kind == Step::Kind::Launch)
      reached[step.callee] = true;
    addCallees(step.body, reached);
    addCallees(step.elseBody, reached);
  }
}

} // namespace

std::vector<std::string_view> settingNames(const Plan &plan, int index) {
  std::vector<std::string_view> names;
  for (const TypeSymbol &symbol : plan.ops[index].types)
    names.emplace_back(symbol.name);
  for (int reached : reachableOps(plan, index))
    for (const SizeSymbol &symbol : plan.ops[reached].sizes)
      if ((reached == index || symbol.kind == SizeSymbol::Kind::Tunable) &&
          !std::ranges::count(names, symbol.name))
        names.emplace_back(symbol.name);
  names.insert(names.end(), {"warps", "cluster"});
  if (std::ranges::any_of(reachableOps(plan, index), [&](int reached) {
        return plan.ops[reached].multiplies;
      }))
    names.emplace_back("stages");
  return names;
}

std::vector<std::string> kernelSettingNames(const Plan &plan, int index) {
  std::vector<std::string> names;
  for (int reached : reachableOps(plan, index)) {
    const OpPlan &kernel = plan.ops[reached];
    if (!kernel.isKernel())
      continue;
    for (const SizeSymbol &symbol : kernel.sizes)
      if (symbol.kind == SizeSymbol::Kind::Tunable)
        names.push_back(cat(kernel.name, ".", symbol.name));
    for (std::string_view knob : {"warps", "cluster", "stages"})
      if (knob != "stages" || kernel.multiplies)
        names.push_back(cat(kernel.name, ".", knob));
  }
  return names;
}

Settings::Settings(const Plan &plan, int index, std::string_view text) {
  const OpPlan &op = plan.ops[index];
  symbols.types.resize(op.types.size());
  symbols.sizes.resize(op.sizes.size());
  for (const OpPlan &each : plan.ops)
    configs.push_back(defaultConfig(each));

  std::vector<Setting> settings;
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (std::string_view item : split(text, ',')) {
    const Setting &setting = settings.emplace_back(item);
    if (!seen.emplace(setting.kernel, setting.name).second)
      fail(ErrorKind::Argument, op.name, ": ", item.substr(0, item.find('=')),
           " is set twice");
  }

  std::vector<int> kernels = reachableOps(plan, index);
  std::erase_if(kernels, [&](int each) { return !plan.ops[each].isKernel(); });
  for (const Setting &setting : settings) {
    bool isPlain = setting.kernel.empty();
    if (isPlain && setting.applyTo(op, symbols))
      continue;
    for (int each : kernels) {
      const OpPlan &kernel = plan.ops[each];
      // A setting that names its kernel wins over one that does not.
      if (isPlain ? seen.contains({kernel.name, setting.name})
                  : kernel.name != setting.kernel)
        continue;
      try {
        setting.applyTo(kernel, configs[each]);
      } catch (const Error &error) {
        if (!isPlain || kernels.size() == 1)
          throw;
        fail(error.kind(), error.what(),
             "; to set it for one kernel alone, write KERNEL.", setting.name);
      }
    }
    if (isPlain ? !std::ranges::count(settingNames(plan, index), setting.name)
                : !std::ranges::count(kernelSettingNames(plan, index),
                                      cat(setting.kernel, ".", setting.name)))
      fail(ErrorKind::Argument, op.name, " has no setting '", setting.kernel,
           isPlain ? "" : ".", setting.name, "'; it has ",
           isPlain ? join(settingNames(plan, index))
                   : join(kernelSettingNames(plan, index)));
  }
}

std::vector<int> reachableOps(const Plan &plan, int index) {
  std::vector<bool> reached(index + 1);
  reached[index] = true;
  std::vector<int> ops;
  for (int i = index; i >= 0; --i) {
    if (!reached[i])
      continue;
    ops.push_back(i);
    addCallees(plan.ops[i].steps, reached);
  }
  std::ranges::reverse(ops);
  return ops;
}

Config defaultConfig(const OpPlan &kernel) {
  Config config;
  config.tunables.resize(std::ranges::count(
      kernel.sizes, SizeSymbol::Kind::Tunable, &SizeSymbol::kind));
  return config;
}

bool isDefault(const Config &config) {
  return !config.warps && !config.cluster && !config.stages &&
         std::ranges::count(config.tunables, 0) == std::ssize(config.tunables);
}

std::string configText(const OpPlan &kernel, const Config &config) {
  std::vector<std::string> items;
  auto add = [&](std::string_view name, int64_t value) {
    if (value)
      items.push_back(cat(name, "=", value));
  };
  size_t position = 0;
  for (const SizeSymbol &symbol : kernel.sizes)
    if (symbol.kind == SizeSymbol::Kind::Tunable &&
        position < config.tunables.size())
      add(symbol.name, config.tunables[position++]);
  add("warps", config.warps);
  add("cluster", config.cluster);
  add("stages", config.stages);
  return join(items, ",");
}

std::optional<Config> parseConfig(const OpPlan &kernel, std::string_view text) {
  Config config = defaultConfig(kernel);
  try {
    for (std::string_view item : split(text, ','))
      if (!Setting(item).applyTo(kernel, config))
        return std::nullopt;
  } catch (const Error &) {
    return std::nullopt;
  }
  return config;
}

bool honours(const Config &config, const Config &fixed) {
  auto agree = [](int64_t value, int64_t wanted) {
    return wanted == 0 || value == wanted;
  };
  return agree(config.warps, fixed.warps) &&
         agree(config.cluster, fixed.cluster) &&
         agree(config.stages, fixed.stages) &&
         std::ranges::equal(config.tunables, fixed.tunables, agree);
}

} // namespace tilewright::rt
