//===- Compare.cpp - Whether two results agree ----------------------------===//

#include "runtime/tune/Compare.h"

#include "runtime/Convert.h"

#include <vector>

namespace tilewright::rt {

namespace {

/// Relative to the values: two units in the last place of a 16-bit type, and
/// one of FP8.
double tolerance(DType type) {
  if (byteSize(type) >= 4)
    return type == DType::F32 ? 1e-4 : 1e-10;
  return std::ldexp(byteSize(type), -infoOf(type).fraction);
}

/// The median magnitude of some of the finite values that are not zero. A sum
/// that cancels is off by a share of this, however small it is itself.
double typicalMagnitude(DType type, std::span<const char> bytes) {
  size_t width = byteSize(type);
  size_t step = width * (bytes.size() / width / 4096 | 1);
  std::vector<double> values;
  for (size_t at = 0; at < bytes.size(); at += step)
    if (double value = std::fabs(loadReal(type, &bytes[at]));
        std::isfinite(value) && value != 0)
      values.push_back(value);
  std::ranges::sort(values);
  return values.empty() ? 0 : values[values.size() / 2];
}

} // namespace

std::optional<Mismatch> findMismatch(DType type, std::span<const char> expected,
                                     std::span<const char> found) {
  if (std::ranges::equal(expected, found))
    return std::nullopt;
  size_t width = byteSize(type);
  double typical = typicalMagnitude(type, expected);
  for (size_t at = 0; at < expected.size(); at += width) {
    while (at < expected.size() && expected[at] == found[at])
      ++at;
    if (at == expected.size())
      break;
    at -= at % width;
    double a = loadReal(type, &expected[at]);
    double b = loadReal(type, &found[at]);
    bool agree = type == DType::I1 && a == b;
    if (isFloat(type))
      agree = std::isnan(a)
                  ? std::isnan(b)
                  : std::isfinite(a) &&
                        std::fabs(a - b) <=
                            tolerance(type) * (std::fabs(a) + typical);
    if (!agree)
      return Mismatch{at / width, a, b};
  }
  return std::nullopt;
}

} // namespace tilewright::rt
