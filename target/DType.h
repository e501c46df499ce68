//===- DType.h - The table of element types ---------------------*- C++ -*-===//

#ifndef TILEWRIGHT_TARGET_DTYPE_H
#define TILEWRIGHT_TARGET_DTYPE_H

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tilewright {

/// An `i1` takes one byte in memory: zero is false, anything else true. The
/// numbers are those of `tw_dtype`.
enum class DType : uint8_t {
  // clang-format off
  I1, I8, I16, I32, I64, F16, BF16, F32, F64,
  U8, U16, U32, U64, F8E4M3FN, F8E5M2,
  // clang-format on
};

enum class NumberKind : uint8_t { Boolean, Signed, Unsigned, Float };

struct DTypeInfo {
  /// As the dialect spells it.
  std::string_view name;
  /// As the Python array API standard does, or else PyTorch.
  std::string_view arrayApiName;
  int bits;
  NumberKind kind;
  /// A float's stored bits of fraction.
  int fraction = 0;
  /// With none, its top exponent holds numbers too, and all ones is NaN.
  bool hasInfinity = false;

  constexpr int bias() const { return (1 << (bits - fraction - 2)) - 1; }
  /// The bits of a float's largest number. The next are what it overflows to.
  constexpr uint64_t largestBits() const {
    return (uint64_t(1) << (bits - 1)) - 1 -
           (uint64_t(1) << (hasInfinity ? fraction : 0));
  }
};

/// In the order of `DType`.
inline constexpr std::array<DTypeInfo, 15> kDTypes = {{
    {"i1", "bool", 1, NumberKind::Boolean},
    {"i8", "int8", 8, NumberKind::Signed},
    {"i16", "int16", 16, NumberKind::Signed},
    {"i32", "int32", 32, NumberKind::Signed},
    {"i64", "int64", 64, NumberKind::Signed},
    {"f16", "float16", 16, NumberKind::Float, 10, true},
    {"bf16", "bfloat16", 16, NumberKind::Float, 7, true},
    {"f32", "float32", 32, NumberKind::Float, 23, true},
    {"f64", "float64", 64, NumberKind::Float, 52, true},
    {"u8", "uint8", 8, NumberKind::Unsigned},
    {"u16", "uint16", 16, NumberKind::Unsigned},
    {"u32", "uint32", 32, NumberKind::Unsigned},
    {"u64", "uint64", 64, NumberKind::Unsigned},
    {"f8E4M3FN", "float8_e4m3fn", 8, NumberKind::Float, 3, false},
    {"f8E5M2", "float8_e5m2", 8, NumberKind::Float, 2, true},
}};

constexpr const DTypeInfo &infoOf(DType type) {
  return kDTypes[static_cast<size_t>(type)];
}
constexpr std::string_view dtypeName(DType type) { return infoOf(type).name; }
constexpr int bitWidth(DType type) { return infoOf(type).bits; }
constexpr int byteSize(DType type) { return (bitWidth(type) + 7) / 8; }
constexpr bool isFloat(DType type) {
  return infoOf(type).kind == NumberKind::Float;
}
constexpr bool isUnsigned(DType type) {
  return infoOf(type).kind == NumberKind::Unsigned;
}

/// Whether an integer type holds `value`. A `u64` is given by its bits.
constexpr bool holds(DType type, int64_t value) {
  int bits = bitWidth(type);
  if (bits == 64)
    return true;
  return infoOf(type).kind == NumberKind::Signed
             ? value >> (bits - 1) == value >> 63
             : value >> bits == 0;
}

constexpr std::optional<DType> parseDType(std::string_view name) {
  for (size_t i = 0; i < kDTypes.size(); ++i)
    if (kDTypes[i].name == name)
      return static_cast<DType>(i);
  return std::nullopt;
}

} // namespace tilewright

#endif
