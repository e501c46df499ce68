//===- VariantJson.cpp - Facts, configs and code as JSON ------------------===//

#include "runtime/Verify.h"
#include "runtime/call/Frame.h"
#include "runtime/call/Settings.h"
#include "runtime/store/CodeFormat.h"
#include "runtime/store/Json.h"

#include <nlohmann/json.hpp>

#include <bit>

namespace tilewright::rt {

namespace {

using ParamKind = KernelParam::Kind;
constexpr std::string_view kParamKinds[] = {
    "address", "stride",      "level_size", "scalar",
    "size",    "grid_extent", "tensor_map", "error_word"};
static_assert(std::size(kParamKinds) == size_t(ParamKind::ErrorWord) + 1);

void require(bool holds, std::string_view otherwise) {
  if (!holds)
    fail(ErrorKind::File, otherwise);
}

int readPowerOfTwo(const Json &value) {
  int number = readInt(value);
  require(number > 0 && std::has_single_bit(unsigned(number)),
          "a divisor is not a power of two");
  return number;
}

template <typename Named>
int indexOf(const std::vector<Named> &items, const Json &name) {
  auto found = std::ranges::find(items, name.get<std::string>(), &Named::name);
  require(found != items.end(), "a kernel parameter has an unknown source");
  return static_cast<int>(found - items.begin());
}

Json argToJson(const Param &param, const ArgFacts &arg) {
  if (!param.isView)
    return {
        {"stored_as", arg.storedAs ? Json(dtypeName(*arg.storedAs)) : Json()}};
  if (!arg.present)
    return nullptr;
  Json axes = Json::array();
  for (const AxisFacts &axis : arg.axes)
    axes.push_back({{"levels", axis.levels},
                    {"unit", axis.unit},
                    {"divisor", axis.divisor}});
  Json object = {
      {"alignment", arg.alignment}, {"reused", arg.reused}, {"axes", axes}};
  if (arg.mappable)
    object["mappable"] = true;
  return object;
}

ArgFacts argFromJson(const Param &param, const Json &value) {
  ArgFacts arg;
  arg.axes.resize(param.axes.size());
  if (!param.isView) {
    if (const Json &type = value.at("stored_as"); !type.is_null())
      arg.storedAs = readDType(type);
    return arg;
  }
  arg.present = !value.is_null();
  if (!arg.present) {
    require(param.optional, "a required view is absent");
    return arg;
  }
  arg.alignment = readPowerOfTwo(value.at("alignment"));
  value.at("reused").get_to(arg.reused);
  arg.mappable = value.value("mappable", false);
  const Json &axes = value.at("axes");
  require(axes.size() == arg.axes.size(), "a view has the wrong rank");
  for (size_t i = 0; i < arg.axes.size(); ++i) {
    const Json &axis = axes.at(i);
    arg.axes[i] = {readInt(axis.at("levels")), axis.at("unit").get<bool>(),
                   readPowerOfTwo(axis.at("divisor"))};
    require(arg.axes[i].levels >= 1 && arg.axes[i].levels <= TW_MAX_RANK,
            "an axis has an impossible number of levels");
  }
  return arg;
}

bool hasLevel(ParamKind kind) {
  return kind == ParamKind::Stride || kind == ParamKind::LevelSize;
}

Json paramToJson(const OpPlan &op, const Facts &facts, const KernelCode &code,
                 const KernelParam &param) {
  Json object = {{"kind", kParamKinds[size_t(param.kind)]}};
  if (param.kind == ParamKind::TensorMap) {
    const TensorMap &map = code.tensorMaps[param.index];
    object["of"] = op.params[map.view].name;
    object["axes"] = map.axes;
    object["box"] = map.box;
    if (map.typed)
      object["typed"] = true;
    return object;
  }
  if (param.kind == ParamKind::GridExtent)
    object["axis"] = param.index;
  else if (param.kind == ParamKind::Size)
    object["of"] = op.sizes[param.index].name;
  else if (param.kind != ParamKind::ErrorWord)
    object["of"] = op.params[param.index].name;
  if (hasLevel(param.kind)) {
    object["axis"] = param.axis;
    object["level"] = param.level;
  }
  DType type = DType::I64;
  if (param.kind == ParamKind::Scalar) {
    const TypeRef &own = op.params[param.index].type;
    type = own.symbol < 0 ? own.fixed : facts.types[own.symbol];
  }
  object["type"] = dtypeName(type);
  return object;
}

std::vector<int> readInts(const Json &list) {
  std::vector<int> numbers;
  for (const Json &number : list)
    numbers.push_back(readInt(number));
  return numbers;
}

KernelParam paramFromJson(const OpPlan &op, const Json &value,
                          std::vector<TensorMap> &maps) {
  KernelParam param;
  param.kind = ParamKind(readName(value.at("kind"), kParamKinds));
  if (param.kind == ParamKind::TensorMap) {
    param.index = static_cast<int>(maps.size());
    maps.push_back({indexOf(op.params, value.at("of")),
                    readInts(value.at("axes")), readInts(value.at("box")),
                    value.value("typed", false)});
    return param;
  }
  if (param.kind == ParamKind::GridExtent)
    param.index = readInt(value.at("axis"));
  else if (param.kind == ParamKind::Size)
    param.index = indexOf(op.sizes, value.at("of"));
  else if (param.kind != ParamKind::ErrorWord)
    param.index = indexOf(op.params, value.at("of"));
  if (hasLevel(param.kind)) {
    param.axis = readInt(value.at("axis"));
    param.level = readInt(value.at("level"));
  }
  return param;
}

} // namespace

Json factsToJson(const OpPlan &op, const Facts &facts) {
  Json types = Json::object();
  Json sizes = Json::object();
  Json args = Json::object();
  for (size_t i = 0; i < op.types.size(); ++i)
    types[op.types[i].name] = dtypeName(facts.types[i]);
  for (size_t i = 0; i < op.sizes.size(); ++i)
    if (auto [min, max, divisor] = facts.sizes[i];
        op.sizes[i].kind != SizeSymbol::Kind::Tunable)
      sizes[op.sizes[i].name] = {
          {"min", min}, {"max", max}, {"divisor", divisor}};
  for (size_t i = 0; i < op.params.size(); ++i)
    args[op.params[i].name] = argToJson(op.params[i], facts.args[i]);
  return {{"types", types},
          {"sizes", sizes},
          {"args", args},
          {"folded_grid", facts.foldedGrid}};
}

Facts factsFromJson(const OpPlan &op, const Json &value) {
  Facts facts;
  for (const TypeSymbol &symbol : op.types) {
    facts.types.push_back(readDType(value.at("types").at(symbol.name)));
    require(std::ranges::count(symbol.choices, facts.types.back()),
            "a type is not among its symbol's choices");
  }
  for (const SizeSymbol &symbol : op.sizes) {
    SizeFacts &size = facts.sizes.emplace_back();
    if (symbol.kind == SizeSymbol::Kind::Tunable)
      continue;
    const Json &range = value.at("sizes").at(symbol.name);
    size = {readInteger(range.at("min")), readInteger(range.at("max")),
            readPowerOfTwo(range.at("divisor"))};
    require(symbol.kind == SizeSymbol::Kind::Size
                ? 0 <= size.min && size.min <= size.max && size.max <= kMaxSize
                : size.min == size.max &&
                      std::ranges::count(symbol.choices, size.min),
            "a size has an impossible range");
  }
  for (const Param &param : op.params)
    facts.args.push_back(argFromJson(param, value.at("args").at(param.name)));
  value.at("folded_grid").get_to(facts.foldedGrid);
  return facts;
}

Json configToJson(const OpPlan &op, const Config &config) {
  Json object = Json::object();
  std::string text = configText(op, config);
  for (std::string_view item : split(text, ',')) {
    std::vector<std::string_view> sides = split(item, '=');
    object[std::string(sides[0])] = parseInteger(sides.back()).value_or(0);
  }
  return object;
}

Config configFromJson(const OpPlan &op, const Json &value) {
  std::vector<std::string> items;
  for (const auto &[name, number] : value.get_ref<const Json::object_t &>())
    items.push_back(cat(name, "=", readInteger(number)));
  std::optional<Config> config = parseConfig(op, join(items, ","));
  if (!config)
    fail(ErrorKind::File, op.name, " has no config ", join(items, ","));
  return *config;
}

Json codeToJson(const OpPlan &op, const Facts &facts, const KernelCode &code) {
  Json grid = Json::array();
  Json params = Json::array();
  Json checks = Json::array();
  for (const Expr &extent : op.grid)
    grid.push_back(exprText(op, extent));
  for (const KernelParam &param : code.params)
    params.push_back(paramToJson(op, facts, code, param));
  for (const DataCheck &check : code.checks)
    checks.push_back(
        {{"message", check.message}, {"location", check.location}});
  Json object = {{"entry", code.entry},
                 {"config", configToJson(op, code.config)},
                 {"grid", grid},
                 {"threads", code.threads()},
                 {"shared_bytes", code.sharedBytes},
                 {"dependent_launch", code.dependentLaunch},
                 {"params", params},
                 {"checks", checks}};
  if (code.persistent)
    object["persistent"] = true;
  return object;
}

KernelCode codeFromJson(const OpPlan &op, const Facts &facts,
                        const Json &value) {
  KernelCode code;
  value.at("entry").get_to(code.entry);
  code.config = configFromJson(op, value.at("config"));
  code.sharedBytes = readInt(value.at("shared_bytes"));
  code.producerThreads = std::clamp(readInt(value.at("threads")), 0, 2048) -
                         32 * code.config.warps;
  code.persistent = value.value("persistent", false);
  value.at("dependent_launch").get_to(code.dependentLaunch);
  for (const Json &param : value.at("params"))
    code.params.push_back(paramFromJson(op, param, code.tensorMaps));
  for (const Json &check : value.at("checks"))
    code.checks.push_back({check.at("message").get<std::string>(),
                           check.at("location").get<std::string>()});
  verifyCode(op, facts, code);
  return code;
}

std::string encodeCode(const OpPlan &op, const Facts &facts,
                       const KernelCode &code) {
  return cat(compactText(codeToJson(op, facts, code)), "\n", code.ptx);
}

std::optional<KernelCode> decodeCode(const OpPlan &op, const Facts &facts,
                                     std::string_view text) {
  size_t end = text.find('\n');
  try {
    KernelCode code = codeFromJson(op, facts, parseJson(text.substr(0, end)));
    code.ptx = text.substr(end + 1);
    return code;
  } catch (const std::exception &) {
    return std::nullopt;
  }
}

} // namespace tilewright::rt
