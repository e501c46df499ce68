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

Array Array::convertTo(DType other) const {
  Array result(other, shape);
  for (size_t i = 0; i < size(); ++i) {
    double real = at(i);
    char *element = &result.bytes[i * byteSize(other)];
    if (isFloat(other)) {
      storeBits(other, element, encodeReal(other, real));
      continue;
    }
    __int128_t value = 0;
    const char *own = &bytes[i * byteSize(type)];
    auto reject = [&](const auto &text) {
      fail(ErrorKind::Argument, "the value ", text, " at element ", i,
           " does not fit ", other);
    };
    if (!isFloat(type))
      value = isUnsigned(type) ? __int128_t(loadBits(type, own))
                               : loadInteger(type, own);
    else if (std::trunc(real) == real && std::fabs(real) <= 0x1p64)
      value = static_cast<__int128_t>(real);
    else
      reject(real);
    auto bits = static_cast<int64_t>(value);
    if (other == DType::U64 ? value >> 64 != 0
                            : value != bits || !holds(other, bits))
      isFloat(type) ? reject(real)
      : value < 0   ? reject(bits)
                    : reject(std::to_string(uint64_t(bits)));
    storeBits(other, element, bits);
  }
  return result;
}

} // namespace tilewright::tool
