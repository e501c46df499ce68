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
enum class DType : uint8_t { I1, I8, I16, I32, I64, F16, BF16, F32, F64 };

struct DTypeInfo {
  /// As the dialect spells it.
  std::string_view name;
  /// As the Python array API standard does.
  std::string_view arrayApiName;
  int bits;
  bool isFloat;
};

/// In the order of `DType`.
inline constexpr std::array<DTypeInfo, 9> kDTypes = {{
    {"i1", "bool", 1, false},
    {"i8", "int8", 8, false},
    {"i16", "int16", 16, false},
    {"i32", "int32", 32, false},
    {"i64", "int64", 64, false},
    {"f16", "float16", 16, true},
    {"bf16", "bfloat16", 16, true},
    {"f32", "float32", 32, true},
    {"f64", "float64", 64, true},
}};

constexpr const DTypeInfo &infoOf(DType type) {
  return kDTypes[static_cast<size_t>(type)];
}
constexpr std::string_view dtypeName(DType type) { return infoOf(type).name; }
constexpr int bitWidth(DType type) { return infoOf(type).bits; }
constexpr int byteSize(DType type) { return (bitWidth(type) + 7) / 8; }
constexpr bool isFloat(DType type) { return infoOf(type).isFloat; }

constexpr std::optional<DType> parseDType(std::string_view name) {
  for (size_t i = 0; i < kDTypes.size(); ++i)
    if (kDTypes[i].name == name)
      return static_cast<DType>(i);
  return std::nullopt;
}

} // namespace tilewright

#endif
