//===- Scope.cpp - The calls that a bundle is to serve --------------------===//

#include "aot/Scope.h"

#include "runtime/support/Text.h"

#include <algorithm>

namespace tilewright::aot {

using namespace rt;

namespace {

constexpr size_t kMaxCalls = 1 << 14;

/// Replaces each use by one for each value.
template <typename Values, typename Apply>
void multiply(const OpPlan &op, std::vector<Use> &uses, const Values &values,
              const Apply &apply) {
  if (uses.size() * values.size() > kMaxCalls)
    fail(ErrorKind::Argument, op.name, " has more than ", kMaxCalls,
         " combinations of types, options and optional views; narrow them "
         "with --set");
  std::vector<Use> product;
  for (const Use &use : uses)
    for (const auto &value : values)
      apply(product.emplace_back(use), value);
  uses = std::move(product);
}

DType typeOf(const Param &param, const Use &use) {
  return param.type.symbol < 0 ? param.type.fixed
                               : use.types[param.type.symbol];
}

void place(const OpPlan &op, size_t index, const std::string &where, Use &use) {
  const Param &param = op.params[index];
  ArgUse &arg = use.args[index];
  if (param.isView) {
    arg.present = where == "present";
    if (!arg.present && where != "absent")
      fail(ErrorKind::Argument, op.name, ": ", param.name,
           " must be present or absent, but it is set to '", where, "'");
    return;
  }
  arg.storedAs = where == "device" ? typeOf(param, use) : parseDType(where);
  if (arg.storedAs ? isFloat(*arg.storedAs) && !isFloat(typeOf(param, use))
                   : where != "value")
    fail(ErrorKind::Argument, op.name, ": ", param.name,
         " must be value, device or a dtype of its kind, but it is set to '",
         where, "'");
}

/// With `scalars` on the device: each alone, then all the floats, in their own
/// type and in each float type of the call, as a model's parameters would be.
void addStoredScalars(const OpPlan &op, const Use &call,
                      const std::vector<size_t> &scalars,
                      std::vector<Use> &uses) {
  std::vector<Use> added;
  std::vector<std::optional<DType>> types = {std::nullopt};
  types.insert(types.end(), call.types.begin(), call.types.end());
  for (size_t index : scalars)
    place(op, index, "device", added.emplace_back(call));
  for (std::optional<DType> type : types) {
    Use &use = added.emplace_back(call);
    for (size_t index : scalars)
      if (DType own = typeOf(op.params[index], call);
          isFloat(own) && isFloat(type.value_or(own)))
        use.args[index].storedAs = type.value_or(own);
  }
  for (auto use = added.begin(); use != added.end(); ++use)
    if (*use != call && std::find(added.begin(), use, *use) == use)
      uses.push_back(*use);
}

} // namespace

Scope::Scope(const Plan &plan, int index, const Choices &choices,
             std::set<std::string> &used)
    : common{plainUse(plan, index)} {
  const OpPlan &op = plan.ops[index];
  Choices left = choices;
  auto take = [&](const std::string &name) {
    auto node = left.extract(name);
    if (!node)
      return std::vector<std::string>();
    used.insert(name);
    return node.mapped();
  };
  auto parse = [&](const std::string &name, const std::string &value) {
    return Settings(plan, index, cat(name, "=", value)).symbols;
  };

  for (size_t i = 0; i < op.types.size(); ++i) {
    std::vector<DType> types;
    for (const std::string &value : take(op.types[i].name))
      types.push_back(*parse(op.types[i].name, value).types[i]);
    multiply(op, common, types.empty() ? op.types[i].choices : types,
             [&](Use &use, DType type) { use.types[i] = type; });
  }
  for (size_t i = 0; i < op.sizes.size(); ++i) {
    const SizeSymbol &symbol = op.sizes[i];
    if (symbol.kind == SizeSymbol::Kind::Tunable)
      continue;
    std::vector<int64_t> values;
    for (const std::string &value : take(symbol.name))
      values.push_back(*parse(symbol.name, value).sizes[i]);
    if (values.empty())
      values = symbol.choices;
    if (!values.empty())
      multiply(op, common, values,
               [&](Use &use, int64_t value) { use.sizes[i] = value; });
  }

  std::vector<size_t> unplaced;
  for (size_t i = 0; i < op.params.size(); ++i) {
    const Param &param = op.params[i];
    if (param.isView ? !param.optional : param.binds >= 0)
      continue;
    std::vector<std::string> places = take(param.name);
    if (places.empty() && param.isView)
      places = {"present", "absent"};
    if (places.empty())
      unplaced.push_back(i);
    else
      multiply(op, common, places, [&](Use &use, const std::string &where) {
        place(op, i, where, use);
      });
  }
  for (const Use &call : common)
    addStoredScalars(op, call, unplaced, rare);

  std::vector<std::string> fixed;
  std::vector<std::string> names = kernelSettingNames(plan, index);
  for (std::string_view name : settingNames(plan, index))
    names.emplace_back(name);
  for (const std::string &name : names) {
    std::vector<std::string> values = take(name);
    if (values.size() > 1)
      fail(ErrorKind::Argument, op.name, ": ", name,
           " is part of the config, so it takes one value");
    if (!values.empty())
      fixed.push_back(cat(name, "=", values[0]));
  }
  configs = Settings(plan, index, join(fixed, ",")).configs;

  for (int reached : reachableOps(plan, index)) {
    for (const SizeSymbol &symbol : plan.ops[reached].sizes) {
      if (symbol.kind != SizeSymbol::Kind::Option)
        continue;
      for (const std::string &value : take(symbol.name)) {
        Settings checked(plan, reached, cat(symbol.name, "=", value));
        kernelOptions[symbol.name].push_back(cat(*parseInteger(value)));
      }
    }
  }
}

bool Scope::admits(const OpPlan &kernel, const Use &use) const {
  for (size_t i = 0; i < kernel.sizes.size(); ++i)
    if (auto found = kernelOptions.find(kernel.sizes[i].name);
        found != kernelOptions.end() && use.sizes[i] &&
        !std::ranges::count(found->second, cat(*use.sizes[i])))
      return false;
  return true;
}

} // namespace tilewright::aot
