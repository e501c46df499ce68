//===- Call.cpp - A case's arguments in memory ----------------------------===//

#include "test/kernels/harness/Call.h"

#include "runtime/Convert.h"
#include "runtime/support/Text.h"

namespace tilewright::test {

std::string settingsOf(const Case &test, const tw::Op &op) {
  std::map<std::string, std::string> rest = test.values;
  for (size_t i = 0; i < op.numParams(); ++i)
    rest.erase(op.param(i).name);
  std::vector<std::string> settings;
  for (const auto &[name, value] : rest)
    if (!name.starts_with('$'))
      settings.push_back(rt::cat(name, "=", value));
  return rt::join(settings, ",");
}

/// Reads "f32[2*3,D]". A name stands for the value that the case gives it.
static Tensor parseTensor(const Case &test, std::string_view text) {
  auto resolve = [&](std::string_view word) {
    auto found = test.values.find(std::string(word));
    return found == test.values.end() ? std::string(word) : found->second;
  };
  size_t open = text.find('[');
  std::optional<DType> type =
      tilewright::parseDType(resolve(text.substr(0, open)));
  if (!type || !text.ends_with(']'))
    throw std::invalid_argument(rt::cat("expected a tensor, not ", text));
  Tensor tensor;
  tensor.type = *type;
  for (std::string_view axis :
       rt::split(text.substr(open + 1, text.size() - open - 2), ',')) {
    std::string extent = resolve(axis);
    std::vector<std::string_view> levels = rt::split(extent, '*');
    tensor.fold.push_back(static_cast<int32_t>(levels.size()));
    for (std::string_view level : levels) {
      std::optional<int64_t> size = rt::parseInteger(resolve(level));
      if (!size)
        throw std::invalid_argument(
            rt::cat("the extent ", level, " of ", text, " has no value"));
      tensor.shape.push_back(*size);
    }
  }
  if (tensor.fold.size() == tensor.shape.size())
    tensor.fold.clear();
  return tensor;
}

static Placement choosePlacement(bool scattered, bool mayRepeat,
                                 Random &random) {
  // Dense is the likeliest, since one odd argument can turn off a fast path.
  if (!scattered || random.oneIn(3))
    return Placement::Dense;
  auto last = mayRepeat ? Placement::Repeated : Placement::Reversed;
  return static_cast<Placement>(random.between(1, static_cast<int>(last)));
}

Call::Argument Call::makeArgument(const Case &test, const tw_param &param,
                                  bool scattered, Random &random) {
  Argument arg;
  arg.name = param.name;
  arg.written = param.role != TW_ROLE_IN;
  auto given = test.values.find(arg.name);
  if (given == test.values.end())
    return arg;
  const std::string &text = given->second;
  if (text == "new") {
    arg.other = tw_arg_of_kind(TW_ARG_ALLOCATE);
    return arg;
  }
  if (text.starts_with('%')) {
    arg.tensor = find(text.substr(1)).tensor;
    return arg;
  }
  if (text.find('[') == std::string::npos) {
    std::optional<int64_t> integer = rt::parseInteger(text);
    arg.other = integer ? tw::Arg(*integer) : tw::Arg(std::stod(text));
    return arg;
  }

  size_t colon = text.find(':');
  std::string recipe = colon == std::string::npos ? "" : text.substr(colon + 1);
  bool mayRepeat = !arg.written &&
                   test.text.find("%" + arg.name) == std::string::npos &&
                   (recipe.empty() || recipe.find("..") != std::string::npos);
  Tensor &tensor = arg.tensor.emplace(parseTensor(test, text.substr(0, colon)));
  tensor.place(choosePlacement(scattered, mayRepeat, random), arena);
  if (param.role == TW_ROLE_OUT)
    return arg;
  std::vector<size_t> positions = tensor.positions();
  std::vector<uint64_t> elements =
      makeElements(tensor.type, positions.size(), recipe, random);
  for (size_t i = 0; i < positions.size(); ++i)
    rt::storeBits(tensor.type, &arena[positions[i]], elements[i]);
  return arg;
}

Call::Call(const Case &test, const tw::Op &op, bool scattered, Random &random) {
  for (size_t i = 0; i < op.numParams(); ++i)
    args.push_back(makeArgument(test, op.param(i), scattered, random));

  std::vector<tw_output> outputs =
      op.infer(arguments(arena.data(), TW_DEVICE_CPU));
  Argument *arg = args.data() + (args.size() - outputs.size());
  for (const tw_output &output : outputs) {
    if (output.present && !arg->tensor) {
      Tensor &tensor = arg->tensor.emplace();
      tensor.type = static_cast<DType>(output.dtype);
      tensor.shape.assign(output.shape, output.shape + output.rank);
      tensor.place(choosePlacement(scattered, false, random), arena);
    }
    ++arg;
  }
}

const Call::Argument &Call::find(const std::string &name) const {
  auto found = std::ranges::find(args, name, &Argument::name);
  if (found == args.end() || !found->tensor)
    throw std::invalid_argument("there is no tensor named " + name);
  return *found;
}

std::vector<tw::Arg> Call::arguments(char *base, int32_t device) const {
  std::vector<tw::Arg> result;
  for (const Argument &arg : args) {
    const std::optional<Tensor> &t = arg.tensor;
    result.push_back(
        !t ? arg.other
           : tw_tensor{base + t->start, static_cast<tw_dtype>(t->type), device,
                       static_cast<int32_t>(t->shape.size()), t->shape.data(),
                       t->strides.data(),
                       t->fold.empty() ? nullptr : t->fold.data()});
  }
  return result;
}

std::string Call::describe() const {
  std::vector<std::string> parts;
  for (const Argument &arg : args)
    if (arg.tensor)
      parts.push_back(
          rt::cat(arg.name, " is ", placementName(arg.tensor->placement)));
  return rt::join(parts);
}

} // namespace tilewright::test
