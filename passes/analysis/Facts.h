//===- Facts.h - What is known of a value's elements ------------*- C++ -*-===//
//
// Every count and divisor here is a power of two, and a "group of n" along an
// axis is n elements whose first coordinate is a multiple of n.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PASSES_ANALYSIS_FACTS_H
#define TILEWRIGHT_PASSES_ANALYSIS_FACTS_H

#include "dialect/Tile.h"

namespace tilewright::tile {

/// Stands for "divides by anything", as zero does.
inline constexpr int64_t kMaxDivisor = int64_t(1) << 30;

struct AxisFacts {
  /// Each group of this many counts up by one...
  int64_t contiguity = 1;
  /// ...from a multiple of this.
  int64_t start = 1;
  /// Each group of this many is one value repeated.
  int64_t constancy = 1;

  /// What divides the first element of each group of `count`.
  int64_t startOf(int64_t count) const {
    return count < contiguity ? std::min(start, count) : start;
  }
  bool operator==(const AxisFacts &) const = default;
};

/// Of a float, only the constancy is ever known. Those of a u64 are of the i64
/// that has its bits.
struct Facts {
  int64_t min = std::numeric_limits<int64_t>::min();
  int64_t max = std::numeric_limits<int64_t>::max();
  /// Divides every element.
  int64_t divisor = 1;
  llvm::SmallVector<AxisFacts, 3> axes;

  static Facts unknown(mlir::Type type);
  static Facts constant(int64_t value);
  /// What holds of both.
  static Facts either(const Facts &a, const Facts &b);

  bool within(int64_t low, int64_t high) const {
    return min >= low && max <= high;
  }
  bool fitsInt32() const { return within(INT32_MIN, INT32_MAX); }
  bool operator==(const Facts &) const = default;
};

llvm::raw_ostream &operator<<(llvm::raw_ostream &os, const Facts &facts);

/// The facts of an elementwise result of type `type`.
Facts applyToFacts(ElementwiseKind kind, llvm::ArrayRef<Facts> operands,
                   mlir::Type operandType, mlir::Type type);

Facts factsOfSize(mlir::Attribute size,
                  llvm::function_ref<RangeAttr(mlir::StringAttr)> rangeOf);
/// The same, with the ranges of a specialized kernel.
Facts factsOfSize(mlir::Attribute size, KernelOp kernel);

/// The facts of every value of a padded kernel.
class FactAnalysis {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FactAnalysis)
  explicit FactAnalysis(KernelOp kernel);
  /// Nothing is known of a value that was made after the analysis ran.
  Facts operator[](mlir::Value value) const;

private:
  llvm::DenseMap<mlir::Value, Facts> known;
};

} // namespace tilewright::tile

#endif
