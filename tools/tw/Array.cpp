//===- Array.cpp - A dense tensor on the host -----------------------------===//

#include "tools/tw/Array.h"

#include "runtime/Convert.h"

namespace tilewright::tool {

std::optional<size_t> denseBytes(DType type,
                                 const std::vector<int64_t> &shape) {
  int64_t count = 1;
  for (int64_t size : shape)
    if (size < 0 || __builtin_mul_overflow(count, size, &count) ||
        count > kMaxSize)
      return std::nullopt;
  if (shape.size() > TW_MAX_RANK)
    return std::nullopt;
  return count * byteSize(type);
}

Array::Array(DType type, std::vector<int64_t> sizes)
    : type(type), shape(std::move(sizes)) {
  std::optional<size_t> total = denseBytes(type, shape);
  if (!total)
    fail(ErrorKind::Argument, "no tensor can be ", describe());
  bytes.resize(*total);
}

double Array::at(size_t index) const {
  return loadReal(type, &bytes[index * byteSize(type)]);
}

std::string Array::describe() const { return cat(type, "[", join(shape), "]"); }

Array Array::convertTo(DType other, bool isUnsigned) const {
  Array result(other, shape);
  size_t width = byteSize(type);
  for (size_t i = 0; i < size(); ++i) {
    uint64_t bits = 0;
    std::memcpy(&bits, &bytes[i * width], width);
    double real = isUnsigned ? static_cast<double>(bits) : at(i);
    char *element = &result.bytes[i * byteSize(other)];
    if (isFloat(other)) {
      storeBits(other, element, encodeReal(other, real));
      continue;
    }
    auto reject = [&](const auto &value) {
      fail(ErrorKind::Argument, "the value ", value, " at element ", i,
           " does not fit ", other);
    };
    if (isUnsigned && bits > INT64_MAX)
      reject(std::to_string(bits));
    if (isFloat(type) &&
        (std::trunc(real) != real || real < -0x1p63 || real >= 0x1p63))
      reject(real);
    int64_t value = isFloat(type) ? static_cast<int64_t>(real)
                    : isUnsigned  ? static_cast<int64_t>(bits)
                                  : loadInteger(type, &bits);
    storeBits(other, element, value);
    if (loadInteger(other, element) != value)
      reject(value);
  }
  return result;
}

} // namespace tilewright::tool
