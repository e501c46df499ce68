//===- Compare.cpp - Finding wrong elements -------------------------------===//

#include "runtime/Convert.h"
#include "runtime/support/Text.h"
#include "test/kernels/harness/Call.h"

namespace tilewright::test {

static bool isFiller(DType type, const char *element) {
  return std::all_of(element, element + tilewright::byteSize(type),
                     [](char byte) { return byte == kFiller; });
}

/// The gap between `value` and its neighbour away from zero.
static double ulpAt(DType type, double value) {
  uint64_t next = rt::encodeReal(type, std::fabs(value)) + 1;
  double gap = rt::loadReal(type, &next) - std::fabs(value);
  next -= 2;
  return !std::isfinite(gap) ? std::fabs(value) - rt::loadReal(type, &next)
                             : gap;
}

static bool agree(DType type, const char *got, const char *wanted,
                  Tolerance tolerance, double scale) {
  if (std::memcmp(got, wanted, tilewright::byteSize(type)) == 0)
    return true;
  if (!tilewright::isFloat(type) || isFiller(type, wanted))
    return false;
  double a = rt::loadReal(type, got), b = rt::loadReal(type, wanted);
  if (!std::isfinite(a) || !std::isfinite(b))
    return std::isnan(a) && std::isnan(b);
  if (a == b)
    return !tolerance.signedZeros;
  // The least error before the final rounding can change the last place.
  double ulps = std::max<double>(tolerance.ulps, tolerance.relative > 0);
  return std::fabs(a - b) <= ulps * ulpAt(type, b) + tolerance.relative * scale;
}

static std::string elementText(DType type, const char *element) {
  if (isFiller(type, element))
    return "unwritten";
  if (type == DType::I1)
    return rt::cat(*element);
  return tilewright::isFloat(type) ? rt::cat(rt::loadReal(type, element))
                                   : rt::cat(rt::loadInteger(type, element));
}

static std::string compareTensor(const std::string &name, const Tensor &tensor,
                                 const Arena &got, const Arena &wanted,
                                 Tolerance tolerance) {
  static constexpr int kShown = 6;
  DType type = tensor.type;
  std::vector<size_t> positions = tensor.positions();
  double scale = 0;
  for (size_t at : positions)
    if (double value = rt::loadReal(type, &wanted[at]);
        std::isfinite(value) && !isFiller(type, &wanted[at]))
      scale = std::max(scale, std::fabs(value));

  std::string report;
  int64_t wrong = 0;
  for (size_t i = 0; i < positions.size(); ++i) {
    size_t at = positions[i];
    if (agree(type, &got[at], &wanted[at], tolerance, scale) ||
        (tolerance.mayWriteMore && isFiller(type, &wanted[at])) ||
        ++wrong > kShown)
      continue;
    std::vector<size_t> index(tensor.shape.size());
    for (size_t axis = index.size(), rest = i; axis-- > 0;
         rest /= tensor.shape[axis])
      index[axis] = rest % tensor.shape[axis];
    report += rt::cat(name, "[", rt::join(index), "] is ",
                      elementText(type, &got[at]), ", but should be ",
                      elementText(type, &wanted[at]), "\n");
  }
  if (wrong > kShown)
    report += rt::cat(wrong, " of ", name, "'s ", positions.size(),
                      " elements are wrong\n");
  return report;
}

std::string Call::compareWithExpected(const Case &test) const {
  std::string report;
  for (const auto &[name, list] : test.expected) {
    const Tensor &tensor = find(name).tensor.value();
    std::vector<size_t> positions = tensor.positions();
    std::vector<uint64_t> elements = parseElements(tensor.type, list);
    if (elements.size() != positions.size())
      return rt::cat(name, " has ", positions.size(), " elements, not ",
                     elements.size(), "\n");
    Arena wanted = arena;
    for (size_t i = 0; i < positions.size(); ++i)
      rt::storeBits(tensor.type, &wanted[positions[i]], elements[i]);
    report += compareTensor(name, tensor, arena, wanted, test.tolerance);
  }
  return report;
}

std::string Call::compareWith(const Call &reference,
                              Tolerance tolerance) const {
  std::string report;
  Arena rest = arena;
  for (const Argument &arg : args) {
    if (!arg.written || !arg.tensor)
      continue;
    report +=
        compareTensor(arg.name, *arg.tensor, arena, reference.arena, tolerance);
    for (size_t at : arg.tensor->positions())
      std::memcpy(&rest[at], &reference.arena[at],
                  tilewright::byteSize(arg.tensor->type));
  }
  auto stray = std::ranges::mismatch(rest, reference.arena).in1;
  if (stray != rest.end())
    report += rt::cat("byte ", stray - rest.begin(),
                      " of the arena is in no output, but was written\n");
  return report;
}

} // namespace tilewright::test
