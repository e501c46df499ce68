//===- Tensor.cpp - Test data in guarded memory ---------------------------===//

#include "test/kernels/harness/Tensor.h"

#include "runtime/Convert.h"
#include "runtime/support/Text.h"

#include <numeric>

namespace tilewright::test {

static constexpr int64_t kGuardBytes = 256;

std::string_view placementName(Placement placement) {
  static constexpr std::array<std::string_view, 8> kNames = {
      "dense",   "transposed", "pitched",  "sliced",
      "stepped", "misaligned", "reversed", "repeated"};
  return kNames[static_cast<size_t>(placement)];
}

static int64_t roundUp(int64_t value, int64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

void Tensor::place(Placement how, Arena &arena) {
  placement = how;
  int64_t bytes = tilewright::byteSize(type), rank = std::ssize(shape);
  int64_t span = how == Placement::Stepped ? 2 : 1;
  strides.resize(rank);
  for (int64_t i = 0; i < rank; ++i) {
    int64_t axis = how == Placement::Transposed ? i : rank - 1 - i;
    strides[axis] = span;
    span *= std::max<int64_t>(shape[axis], 1) + (how == Placement::Sliced);
    if (how == Placement::Pitched)
      span = roundUp(span + 1, 16 / bytes);
  }

  int64_t first = how == Placement::Misaligned ? 1
                  : how == Placement::Sliced   ? 3
                                               : 0;
  if (how == Placement::Reversed) {
    first = span - 1;
    for (int64_t &stride : strides)
      stride = -stride;
  }
  if (how == Placement::Repeated && rank > 0)
    strides[0] = 0;
  start = arena.size() + kGuardBytes + first * bytes;
  arena.resize(arena.size() + roundUp((span + 3) * bytes, kGuardBytes) +
                   2 * kGuardBytes,
               kFiller);
}

std::vector<size_t> Tensor::positions() const {
  std::vector<size_t> result = {start};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    std::vector<size_t> grown;
    for (size_t outer : result)
      for (int64_t i = 0; i < shape[axis]; ++i)
        grown.push_back(outer + i * strides[axis] * tilewright::byteSize(type));
    result = std::move(grown);
  }
  return result;
}

std::vector<uint64_t> parseElements(DType type, std::string_view list) {
  if (!list.starts_with('(') || !list.ends_with(')'))
    throw std::invalid_argument(rt::cat("expected a list, not ", list));
  std::vector<uint64_t> elements;
  for (std::string_view item :
       rt::split(list.substr(1, list.size() - 2), ',')) {
    std::string text(item);
    if (text == "_")
      elements.push_back(0x0101010101010101 * kFiller);
    else if (tilewright::isFloat(type))
      elements.push_back(rt::encodeReal(type, rt::parseReal(text).value()));
    else
      elements.push_back(std::stoll(text));
  }
  return elements;
}

/// The values at which arithmetic goes wrong: 32 of them, or fewer.
static std::vector<uint64_t> edges(DType type) {
  int bits = 8 * tilewright::byteSize(type);
  uint64_t sign = uint64_t{1} << (bits - 1);
  if (type == DType::I1)
    return {0, 1, 2, 0xff};
  if (!tilewright::isFloat(type)) {
    std::vector<uint64_t> values =
        parseElements(type, "(0, 1, -1, 2, -2, 3, -3, 7, -7, 8, 100, -100, "
                            "257, 2049, 65520, 16777217, 4294967296, "
                            "9007199254740993, 1157425104234217473)");
    values.insert(values.end(), {sign, sign + 1, sign - 1, sign / 2,
                                 uint64_t(bits), uint64_t(bits) - 1});
    return values;
  }
  std::vector<uint64_t> values = parseElements(
      type, "(0, -0.0, 1, -1, 0.5, -0.5, 1.5, 2.5, -2.5, 3, -7, 0.1, 0.001, "
            "20, -88, 89, -104, 127.5, -129, 32768, 65520, 2147483648, "
            "-9223372036854775808, 1.00390625000001, 1.00048828125001, "
            "inf, -inf, nan)");
  // The largest value, and the smallest and some other subnormals.
  values.insert(values.end(), {infoOf(type).largestBits(), 1, sign | 5,
                               uint64_t{1} << (bits * 3 / 4 - 6)});
  return values;
}

std::vector<uint64_t> makeElements(DType type, size_t count,
                                   std::string_view recipe, Random &random) {
  auto fromInteger = [&](int64_t value) {
    return tilewright::isFloat(type)
               ? rt::encodeReal(type, static_cast<double>(value))
               : static_cast<uint64_t>(value);
  };
  std::vector<uint64_t> elements(count);
  if (recipe.starts_with('(') || recipe == "edges") {
    std::vector<uint64_t> cycle =
        recipe == "edges" ? edges(type) : parseElements(type, recipe);
    for (size_t i = 0; i < count; ++i)
      elements[i] = cycle.at(i % std::max<size_t>(cycle.size(), 1));
    return elements;
  }
  if (recipe == "shuffle") {
    std::iota(elements.begin(), elements.end(), 0);
    random.shuffle(elements);
    std::ranges::transform(elements, elements.begin(), fromInteger);
    return elements;
  }

  if (recipe.empty())
    recipe = type == DType::I1 ? "0..1" : "-8..8";
  size_t dots = recipe.find("..");
  if (dots == std::string_view::npos)
    throw std::invalid_argument(rt::cat("cannot make elements from ", recipe));
  std::string low(recipe.substr(0, dots)), high(recipe.substr(dots + 2));
  if (std::optional<int64_t> from = rt::parseInteger(low)) {
    int64_t to = std::stoll(high);
    for (uint64_t &element : elements)
      element = fromInteger(random.between(*from, to));
  } else {
    double least = std::stod(low), most = std::stod(high);
    for (uint64_t &element : elements)
      element = rt::encodeReal(type, random.real(least, most));
  }
  return elements;
}

} // namespace tilewright::test
