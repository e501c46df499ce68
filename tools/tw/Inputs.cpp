//===- Inputs.cpp - From the command line to arguments --------------------===//

#include "tools/tw/Inputs.h"

#include "runtime/Convert.h"

#include <charconv>
#include <filesystem>
#include <random>
#include <strings.h>

namespace tilewright::tool {

namespace {

/// Random values repeat after this many, so that gigabytes are quick to make.
/// It is prime, so rows do not repeat with it.
constexpr size_t kPeriod = 1048573;

/// KIND[:SHAPE][:DTYPE][:LOW..HIGH]
struct Recipe {
  std::string kind;
  std::optional<std::vector<int64_t>> shape;
  std::optional<DType> type;
  std::optional<std::pair<double, double>> range;
};

std::optional<Recipe> parseRecipe(std::string_view text) {
  std::vector<std::string_view> parts = split(text, ':');
  if (parts.empty() ||
      (parts[0] != "random" && parts[0] != "zeros" && parts[0] != "ones"))
    return std::nullopt;
  Recipe recipe = {std::string(parts[0])};
  for (std::string_view part : std::span(parts).subspan(1)) {
    bool valid = true;
    if (std::optional<DType> type = parseDType(part)) {
      recipe.type = type;
    } else if (size_t dots = part.find(".."); dots != std::string_view::npos) {
      auto [low, high] =
          recipe.range.emplace(parseReal(part.substr(0, dots)).value_or(NAN),
                               parseReal(part.substr(dots + 2)).value_or(NAN));
      valid = low < high && low > -0x1p62 && high < 0x1p62;
    } else {
      recipe.shape.emplace();
      for (std::string_view size : split(part, 'x'))
        valid &=
            recipe.shape->emplace_back(parseInteger(size).value_or(-1)) >= 0;
    }
    if (!valid)
      fail(ErrorKind::Argument, "in '", text, "', '", part,
           "' is not a shape like 32x8192, a dtype or a range like 0..10");
  }
  return recipe;
}

/// PATH[:DTYPE]
std::pair<std::string, std::optional<DType>>
parsePath(const std::string &text) {
  size_t colon = text.rfind(':');
  std::optional<DType> type = colon == std::string::npos
                                  ? std::nullopt
                                  : parseDType(text.substr(colon + 1));
  return {type ? text.substr(0, colon) : text, type};
}

/// Floats are normal, or uniform in a range; integers uniform, by default in
/// [0, 2), which is a valid index into almost anything.
void fill(Array &array, const Recipe &recipe, std::mt19937_64 &engine) {
  size_t width = byteSize(array.type);
  size_t period = std::min(array.size(), kPeriod);
  auto [low, high] = recipe.range.value_or(std::pair(0.0, 2.0));
  std::normal_distribution<double> normal;
  std::uniform_real_distribution<double> uniform(low, high);
  for (size_t i = 0; i < period; ++i) {
    double value = recipe.kind == "ones";
    if (recipe.kind == "random")
      value = isFloat(array.type) && !recipe.range ? normal(engine)
                                                   : uniform(engine);
    storeBits(array.type, &array.bytes[i * width],
              isFloat(array.type) ? encodeReal(array.type, value)
                                  : static_cast<int64_t>(std::floor(value)));
  }
  for (size_t at = period * width; at < array.bytes.size();
       at += period * width)
    std::memcpy(&array.bytes[at], array.bytes.data(),
                std::min(period * width, array.bytes.size() - at));
}

/// In decimal or, after 0x, in hex.
std::optional<uint64_t> parseUnsigned(std::string_view text) {
  text.remove_prefix(text.starts_with('+'));
  bool isHex = text.starts_with("0x") || text.starts_with("0X");
  const char *begin = text.data(), *end = begin + text.size();
  uint64_t value = 0;
  auto [stop, error] =
      std::from_chars(begin + (isHex ? 2 : 0), end, value, isHex ? 16 : 10);
  return error == std::errc() && stop == end ? std::optional(value)
                                             : std::nullopt;
}

class Reader {
public:
  Reader(const Op &op, uint64_t seed)
      : plan(op.plan()), types(op.settings().symbols.types),
        settings(op.settings()), sizes(plan), seed(seed),
        values(plan.params.size()) {
    for (size_t i = 0; i < plan.sizes.size(); ++i)
      if (std::optional<int64_t> size = settings.symbols.sizes[i])
        sizes.scalars[i] = Scalar::ofInt(*size);
  }

  /// A recipe with no shape waits, since other inputs may give its sizes.
  void read(size_t index, const std::string &text) {
    std::optional<Recipe> recipe = parseRecipe(text);
    if (recipe && !recipe->shape)
      return (void)waiting.emplace(index, *recipe);
    if (recipe)
      return make(index, *recipe);
    tw_arg &number = values[index].number;
    if (std::optional<tw_arg> parsed = parseNumber(index, text))
      number = *parsed;
    else
      load(index, text);
    if (int symbol = plan.params[index].binds;
        symbol >= 0 && number.kind == TW_ARG_INT)
      sizes.scalars[symbol] = Scalar::ofInt(number.as.integer);
  }

  void makeUp(size_t index) {
    const Param &param = plan.params[index];
    if (param.role == Param::Role::Out || param.optional || param.defaultValue)
      return;
    if (param.isView)
      waiting.emplace(index, Recipe{"random"});
    else if (param.binds < 0)
      values[index].number = tw_arg_int(1);
  }

  std::vector<Value> finish() {
    for (auto &[index, recipe] : waiting) {
      recipe.shape.emplace();
      for (const Axis &axis : plan.params[index].axes) {
        for (size_t i = 0; i < plan.sizes.size(); ++i)
          if (symbolsIn(plan, axis.extent) >> i & 1 &&
              !sizes.scalars[i].isSet())
            sizes.reject(index, "has no shape: give one, as in --in ",
                         plan.params[index].name,
                         "=random:32x64, or use --set ", plan.sizes[i].name,
                         "=SIZE");
        recipe.shape->push_back(sizes.integer(axis.extent));
      }
      make(index, recipe);
    }
    return std::move(values);
  }

private:
  std::optional<tw_arg> parseNumber(size_t index,
                                    const std::string &text) const {
    const Param &param = plan.params[index];
    if (!::strcasecmp(text.c_str(), "true"))
      return tw_arg_int(1);
    if (!::strcasecmp(text.c_str(), "false"))
      return tw_arg_int(0);
    if (std::optional<int64_t> integer = parseInteger(text))
      return tw_arg_int(*integer);

    bool fixed = !param.isView && param.type.symbol < 0;
    std::optional<uint64_t> bits = parseUnsigned(text);
    // An i64 or a u64 takes any 64 bits, as of a seed, unless they are a size.
    if (bits && (*bits <= INT64_MAX || (fixed && param.binds < 0 &&
                                        (param.type.fixed == DType::I64 ||
                                         param.type.fixed == DType::U64))))
      return tw_arg_int(static_cast<int64_t>(*bits));
    std::optional<double> real =
        bits ? static_cast<double>(*bits) : parseReal(text);
    if (real && fixed && !isFloat(param.type.fixed) &&
        (bits || text.find_first_not_of("+-0123456789") == std::string::npos))
      sizes.reject(index,
                   param.binds >= 0
                       ? "gives a size, so it must be from 0 to 2^48"
                       : cat("must fit ", param.type.fixed),
                   ", but is ", text);
    return real ? std::optional(tw_arg_float(*real)) : std::nullopt;
  }

  void make(size_t index, const Recipe &recipe) {
    const TypeRef &own = plan.params[index].type;
    DType type =
        own.symbol < 0
            ? own.fixed
            : types[own.symbol].value_or(plan.types[own.symbol].choices[0]);
    Array array(recipe.type.value_or(type), *recipe.shape);
    std::seed_seq sequence = {seed, seed >> 32, uint64_t(index)};
    std::mt19937_64 engine(sequence);
    fill(array, recipe, engine);
    keep(index, std::move(array));
  }

  void load(size_t index, const std::string &text) {
    auto [path, type] = parsePath(text);
    std::error_code ignored;
    if (!plan.params[index].isView && !path.ends_with(".npy") &&
        !std::filesystem::exists(path, ignored))
      sizes.reject(index,
                   "must be a number like -1.5e3, true, false or a .npy file, "
                   "but is '",
                   text, "'");
    Array array = readNpy(path, type);
    // A type that was set asks for floats to be rounded to it, which is how a
    // file that NumPy wrote becomes bf16.
    if (int symbol = plan.params[index].type.symbol; !type && symbol >= 0)
      if (auto set = settings.symbols.types[symbol];
          set && *set != array.type && isFloat(*set) && isFloat(array.type))
        array = array.convertTo(*set);
    keep(index, std::move(array));
  }

  /// Notes what the array says about symbols. The call checks it all later.
  void keep(size_t index, Array array) {
    const Param &param = plan.params[index];
    if (param.isView && param.type.symbol >= 0 && !types[param.type.symbol])
      types[param.type.symbol] = array.type;
    for (size_t i = 0;
         array.shape.size() == param.axes.size() && i < param.axes.size(); ++i)
      if (int symbol = bareSymbol(plan, param.axes[i].extent); symbol >= 0)
        sizes.scalars[symbol] = Scalar::ofInt(array.shape[i]);
    values[index].array = std::move(array);
  }

  const OpPlan &plan;
  std::vector<std::optional<DType>> types;
  const Settings &settings;
  Frame sizes;
  uint64_t seed;
  std::vector<Value> values;
  std::map<size_t, Recipe> waiting;
};

} // namespace

std::pair<size_t, std::string> splitNamed(const OpPlan &op,
                                          const std::string &text) {
  size_t equals = text.find('=');
  if (equals == std::string::npos)
    fail(ErrorKind::Argument, "expected NAME=VALUE, but got '", text, "'");
  std::vector<std::string_view> names;
  for (const Param &param : op.params) {
    if (param.name == text.substr(0, equals))
      return {names.size(), text.substr(equals + 1)};
    names.emplace_back(param.name);
  }
  fail(ErrorKind::Argument, op.name, " has no argument '",
       text.substr(0, equals), "'; it has ", join(names));
}

std::vector<tw_arg> hostArgs(std::vector<Value> &values) {
  std::vector<tw_arg> args;
  args.reserve(values.size());
  for (auto &[array, number] : values)
    args.push_back(
        array ? tw_arg_tensor({array->bytes.data(), tw_dtype(array->type),
                               TW_DEVICE_CPU, int32_t(array->shape.size()),
                               array->shape.data()})
              : number);
  return args;
}

std::string describeInput(const std::string &text) {
  size_t start = std::min(text.find('='), text.size() - 1) + 1;
  std::string name = text.substr(0, start), value = text.substr(start);
  std::optional<Recipe> recipe = parseRecipe(value);
  if (auto [path, type] = parsePath(value); !recipe && path.ends_with(".npy")) {
    Array array = readNpy(path, type);
    recipe = Recipe{.shape = array.shape, .type = array.type};
  }
  if (!recipe || !recipe->shape)
    return recipe ? name : text;
  std::vector<std::string> axes;
  for (int64_t extent : *recipe->shape)
    axes.emplace_back(extent == 1 ? "1" : "_");
  return cat(name, recipe->type ? cat(*recipe->type) : "", "[", join(axes, ","),
             "]");
}

std::vector<Value> readInputs(const Op &op, const Options &options,
                              bool makeUpMissing) {
  const OpPlan &plan = op.plan();
  Reader reader(op, options.seed);
  std::vector<bool> given(plan.params.size());
  for (const std::string &input : options.inputs) {
    auto [index, text] = splitNamed(plan, input);
    if (given[index])
      fail(ErrorKind::Argument, "'", plan.params[index].name,
           "' is given twice");
    given[index] = true;
    reader.read(index, text);
  }
  for (size_t i = 0; makeUpMissing && i < given.size(); ++i)
    if (!given[i])
      reader.makeUp(i);
  std::vector<Value> values = reader.finish();

  std::vector<tw_arg> args = hostArgs(values);
  for (const auto &results : {options.outputs, options.expected}) {
    for (const std::string &result : results) {
      size_t index = splitNamed(plan, result).first;
      if (plan.params[index].role == Param::Role::In)
        fail(ErrorKind::Argument, plan.name, " does not write '",
             plan.params[index].name, "'");
      if (args[index].kind == TW_ARG_NONE &&
          plan.params[index].role == Param::Role::Out)
        args[index].kind = TW_ARG_ALLOCATE;
    }
  }
  std::vector<tw_output> outputs(values.size());
  op.infer(args, outputs.data());
  const tw_output *output = outputs.data();
  for (size_t i = 0; i < values.size(); ++i) {
    if (plan.params[i].role != Param::Role::Out)
      continue;
    if (output->present && !values[i].array)
      values[i].array.emplace(
          DType(output->dtype),
          std::vector(output->shape, output->shape + output->rank));
    ++output;
  }
  return values;
}

} // namespace tilewright::tool
