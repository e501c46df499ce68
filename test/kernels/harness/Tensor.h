//===- Tensor.h - Test data in guarded memory -------------------*- C++ -*-===//

#ifndef TILEWRIGHT_TEST_KERNELS_HARNESS_TENSOR_H
#define TILEWRIGHT_TEST_KERNELS_HARNESS_TENSOR_H

#include "target/DType.h"
#include "test/kernels/harness/Random.h"

#include <string>

namespace tilewright::test {

/// The memory of all of a call's tensors, with guard zones between them. One
/// copy moves it to a GPU, and one comparison shows any stray write.
using Arena = std::vector<char>;

/// What an arena starts as. It is a large number in every type, so a stray read
/// shows in the results.
inline constexpr char kFiller = 0x7b;

enum class Placement : uint8_t {
  Dense,
  /// The first axis is the fastest.
  Transposed,
  /// Rows are apart by a multiple of 16 bytes.
  Pitched,
  /// A window of a larger tensor: rows start at any alignment.
  Sliced,
  /// Every second element.
  Stepped,
  /// Dense, one element past a multiple of 16 bytes.
  Misaligned,
  /// Every stride is negative.
  Reversed,
  /// The first axis has stride 0. Only for inputs.
  Repeated,
};

std::string_view placementName(Placement placement);

struct Tensor {
  /// Adds room for the tensor to the end of `arena`.
  void place(Placement how, Arena &arena);

  /// Where each element is in the arena, in row-major order.
  std::vector<size_t> positions() const;

  DType type = DType::F32;
  std::vector<int64_t> shape;
  /// As in `tw_tensor`, or empty.
  std::vector<int32_t> fold;
  Placement placement = Placement::Dense;
  std::vector<int64_t> strides;
  size_t start = 0;
};

/// The bits of the elements of a list such as "(1, -0.5, nan, _)", where `_` is
/// the filler.
std::vector<uint64_t> parseElements(DType type, std::string_view list);

/// The bits of `count` elements, as `recipe` asks: a list, "low..high",
/// "edges", "shuffle", or nothing for a default range.
std::vector<uint64_t> makeElements(DType type, size_t count,
                                   std::string_view recipe, Random &random);

} // namespace tilewright::test

#endif
