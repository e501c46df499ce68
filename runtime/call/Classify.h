//===- Classify.h - The facts of a call -------------------------*- C++ -*-===//
//
// The policy is coarse on purpose: it keeps only what changes the code, so
// that a new size rarely means a new compile.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_RUNTIME_CALL_CLASSIFY_H
#define TILEWRIGHT_RUNTIME_CALL_CLASSIFY_H

#include "runtime/call/Frame.h"

namespace tilewright::rt {

/// The widest access, and so the most alignment that is worth knowing.
inline constexpr int kVectorBytes = 16;
/// Larger tile extents share one bucket.
inline constexpr int64_t kMaxTileBucket = int64_t(1) << 20;

/// The bucket of a size, with a divisor of 1.
SizeFacts sizeBucket(const SizeSymbol &symbol, int64_t value);

/// The whole bucket, if `facts` single out one size of it.
SizeFacts widened(const SizeSymbol &symbol, SizeFacts facts);

/// What classifying needs of a kernel's signature, worked out once.
struct KeyLayout {
  explicit KeyLayout(const OpPlan &op);

  size_t bytes = 0;
  /// The symbols whose divisor always matters.
  uint64_t alwaysDivided = 0;
  /// For each axis of each view in turn, the symbols in its extent.
  std::vector<uint64_t> axisSymbols;
};

/// A call's facts and tuning buckets, packed so that a warm call can find its
/// kernel by comparing a few bytes.
class CallKey {
public:
  CallKey(const KeyLayout &layout, const Frame &frame, bool foldedGrid);

  std::string_view bytes() const { return {packed.data(), packed.size()}; }
  Facts facts() const;
  /// For each size, the least power of two that is not below it. Zero for a
  /// size of zero, an option or a tunable.
  std::vector<int64_t> tuningBuckets() const;

private:
  const Frame &frame;
  SmallArray<char, 512> packed;
};

/// Text that two variants of one plan share only if they are equal.
std::string variantKey(const Variant &variant);

} // namespace tilewright::rt

#endif
