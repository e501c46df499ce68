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

/// The bits of `value` in a float of under 32 bits. It is rounded once, to
/// nearest and ties to even.
inline uint64_t encodeNarrow(const DTypeInfo &type, double value) {
  uint64_t sign = uint64_t(std::signbit(value)) << (type.bits - 1),
           one = uint64_t(1) << type.fraction,
           overflow = type.largestBits() + 1;
  if (std::isnan(value))
    return sign | overflow | one / 2;
  if (value == 0)
    return sign;
  int exponent = std::max(std::ilogb(value), 1 - type.bias());
  if (exponent > type.bias() + 1)
    return sign | overflow;
  auto significand = static_cast<uint64_t>(
      std::nearbyint(std::ldexp(std::fabs(value), type.fraction - exponent)));
  // The leading one, and any carry from rounding, add into the exponent.
  return sign |
         std::min((exponent + type.bias() - 1) * one + significand, overflow);
}

inline double decodeNarrow(const DTypeInfo &type, uint64_t bits) {
  uint64_t sign = uint64_t(1) << (type.bits - 1), rest = bits & (sign - 1),
           one = uint64_t(1) << type.fraction;
  auto exponent = static_cast<int>(rest >> type.fraction);
  double magnitude =
      type.hasInfinity && rest == type.largestBits() + 1 ? INFINITY : NAN;
  if (rest <= type.largestBits())
    magnitude =
        std::ldexp(static_cast<double>(rest % one + (exponent ? one : 0)),
                   std::max(exponent, 1) - type.bias() - type.fraction);
  return bits & sign ? -magnitude : magnitude;
}

template <typename T>
T loadAs(const void *address) {
  T value;
  std::memcpy(&value, address, sizeof(T));
  return value;
}

/// One element, in the low bytes.
inline uint64_t loadBits(DType type, const void *address) {
  uint64_t bits = 0;
  std::memcpy(&bits, address, byteSize(type));
  return bits;
}

/// Reads an element of an integer type. A `u64` gives its bits.
inline int64_t loadInteger(DType type, const void *address) {
  uint64_t bits = loadBits(type, address);
  if (type == DType::I1)
    return bits != 0;
  int spare = isUnsigned(type) ? 0 : 64 - bitWidth(type);
  return static_cast<int64_t>(bits << spare) >> spare;
}

/// Reads an element of any type.
inline double loadReal(DType type, const void *address) {
  if (type == DType::F32)
    return loadAs<float>(address);
  if (type == DType::F64)
    return loadAs<double>(address);
  if (isFloat(type))
    return decodeNarrow(infoOf(type), loadBits(type, address));
  return isUnsigned(type) ? static_cast<double>(loadBits(type, address))
                          : static_cast<double>(loadInteger(type, address));
}

/// The bits of `value` rounded to a float type, in the low bytes. It reaches
/// FP8 by way of f32, as in a `cast`.
inline uint64_t encodeReal(DType type, double value) {
  if (type == DType::F32)
    return std::bit_cast<uint32_t>(static_cast<float>(value));
  if (type == DType::F64)
    return std::bit_cast<uint64_t>(value);
  return encodeNarrow(infoOf(type),
                      byteSize(type) == 1 ? static_cast<float>(value) : value);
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
