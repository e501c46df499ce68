//===- Array.h - A dense tensor on the host ---------------------*- C++ -*-===//

#ifndef TILEWRIGHT_TOOLS_TW_ARRAY_H
#define TILEWRIGHT_TOOLS_TW_ARRAY_H

#include "tools/tw/Common.h"

namespace tilewright::tool {

struct Array {
  /// Zeroed. Throws if it is too large to be a tensor.
  Array(DType type, std::vector<int64_t> shape);

  size_t size() const { return bytes.size() / byteSize(type); }
  double at(size_t index) const;
  /// "f32[32, 8192]"
  std::string describe() const;

  /// Rounds to a float type. Throws if an integer type cannot hold a value.
  Array convertTo(DType other) const;

  DType type;
  std::vector<int64_t> shape;
  std::vector<char> bytes;
};

/// The size of such an array, or nothing if it could not be a tensor.
std::optional<size_t> denseBytes(DType type, const std::vector<int64_t> &shape);

/// Reads formats 1 to 3, in either order and byte order. NumPy has no bf16, so
/// the two-byte void type that its extensions write stands for that. The
/// elements are converted to `wanted`, which unsigned integers need.
Array readNpy(const std::string &path,
              std::optional<DType> wanted = std::nullopt);

/// Writes bf16 and FP8 as f32, which is exact and which NumPy can read.
void writeNpy(const std::string &path, const Array &array);

} // namespace tilewright::tool

#endif
