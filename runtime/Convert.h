//===- Convert.h - Elements to and from memory ------------------*- C++ -*-===//

#ifndef TILEWRIGHT_RUNTIME_CONVERT_H
#define TILEWRIGHT_RUNTIME_CONVERT_H

#include "target/DType.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace tilewright::rt {

static_assert(std::endian::native == std::endian::little);

/// A 16-bit float with `kFraction` stored fraction bits.
template <int kFraction>
struct Float16 {
  static constexpr int kBias = (1 << (14 - kFraction)) - 1;
  static constexpr unsigned kOne = 1U << kFraction;
  static constexpr unsigned kInfinity = (2 * kBias + 1) * kOne;

  /// Rounds once, to nearest and ties to even.
  static uint16_t encode(double value) {
    unsigned sign = std::signbit(value) ? 0x8000 : 0;
    if (std::isnan(value))
      return sign | kInfinity | kOne / 2;
    if (value == 0)
      return sign;
    int exponent = std::max(std::ilogb(value), 1 - kBias);
    if (exponent > kBias)
      return sign | kInfinity;
    auto significand = static_cast<unsigned>(
        std::nearbyint(std::ldexp(std::fabs(value), kFraction - exponent)));
    // The leading one, and any carry from rounding, add into the exponent.
    return sign | ((exponent + kBias - 1) * kOne + significand);
  }

  static double decode(uint16_t bits) {
    unsigned rest = bits & 0x7fff;
    int exponent = static_cast<int>(rest >> kFraction);
    double magnitude = rest == kInfinity ? INFINITY : NAN;
    if (rest < kInfinity)
      magnitude = std::ldexp(rest % kOne + (exponent ? kOne : 0),
                             std::max(exponent, 1) - kBias - kFraction);
    return bits & 0x8000 ? -magnitude : magnitude;
  }
};
using Half = Float16<10>;
using BFloat = Float16<7>;

template <typename T>
T loadAs(const void *address) {
  T value;
  std::memcpy(&value, address, sizeof(T));
  return value;
}

/// Reads an element of an integer type.
inline int64_t loadInteger(DType type, const void *address) {
  switch (type) {
  case DType::I1:
    return loadAs<uint8_t>(address) != 0;
  case DType::I8:
    return loadAs<int8_t>(address);
  case DType::I16:
    return loadAs<int16_t>(address);
  case DType::I32:
    return loadAs<int32_t>(address);
  default:
    return loadAs<int64_t>(address);
  }
}

/// Reads an element of any type.
inline double loadReal(DType type, const void *address) {
  switch (type) {
  case DType::F16:
    return Half::decode(loadAs<uint16_t>(address));
  case DType::BF16:
    return BFloat::decode(loadAs<uint16_t>(address));
  case DType::F32:
    return loadAs<float>(address);
  case DType::F64:
    return loadAs<double>(address);
  default:
    return static_cast<double>(loadInteger(type, address));
  }
}

/// The bits of `value` rounded to a float type, in the low bytes.
inline uint64_t encodeReal(DType type, double value) {
  switch (type) {
  case DType::F16:
    return Half::encode(value);
  case DType::BF16:
    return BFloat::encode(value);
  case DType::F32:
    return std::bit_cast<uint32_t>(static_cast<float>(value));
  default:
    return std::bit_cast<uint64_t>(value);
  }
}

/// The nearest value that a float type holds.
inline double roundTo(DType type, double value) {
  uint64_t bits = encodeReal(type, value);
  return loadReal(type, &bits);
}

/// Writes the low bytes of `bits` as one element.
inline void storeBits(DType type, void *address, uint64_t bits) {
  std::memcpy(address, &bits, byteSize(type));
}

} // namespace tilewright::rt

#endif
