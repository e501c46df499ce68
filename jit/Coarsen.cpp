//===- Coarsen.cpp - One variant for many kinds of call -------------------===//

#include "jit/Coarsen.h"

namespace tilewright::jit {

rt::Facts coarsened(const rt::OpPlan &op, const rt::Variant &variant) {
  constexpr int64_t vectorBytes = 16, smallSize = 512;
  bool isSmall = !variant.typical.empty() &&
                 std::ranges::max(variant.typical) <= smallSize;
  // What is kept of an alignment short of a vector.
  int64_t keptBytes = isSmall ? 1 : 4, leastBytes = vectorBytes;
  auto coarsen = [&](int64_t &divisor, int64_t bytes) {
    if (divisor * bytes < vectorBytes)
      divisor = std::clamp<int64_t>(keptBytes / bytes, 1, divisor);
  };
  rt::Facts facts = variant.facts;
  for (size_t i = 0; i < op.params.size(); ++i) {
    const rt::Param &param = op.params[i];
    if (!param.isView || !facts.args[i].present)
      continue;
    int64_t bytes =
        byteSize(param.type.symbol < 0 ? param.type.fixed
                                       : facts.types[param.type.symbol]);
    leastBytes = std::min(leastBytes, bytes);
    for (rt::AxisFacts &axis : facts.args[i].axes)
      coarsen(axis.divisor, bytes);
  }
  for (size_t i = 0; i < op.sizes.size(); ++i) {
    rt::SizeFacts &size = facts.sizes[i];
    if (op.sizes[i].onlyPicksTiles)
      size = {0, size.max <= INT32_MAX ? INT32_MAX : rt::kMaxSize,
              size.divisor};
    coarsen(size.divisor, leastBytes);
  }
  return facts;
}

} // namespace tilewright::jit
