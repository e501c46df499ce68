//===- ThreadBuilder.h - Building one thread's IR ---------------*- C++ -*-===//
//
// Lowering unrolls each op over a thread's registers, and most of what that
// makes is constant or made already. This builder folds and reuses ops as they
// are made, so the lowering can be naive and LLVM still gets little to do.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_LOWERING_THREADBUILDER_H
#define TILEWRIGHT_LOWERING_THREADBUILDER_H

#include "dialect/Tile.h"

namespace tilewright::lowering {

using Values = llvm::SmallVector<mlir::Value, 8>;
using Compare = mlir::arith::CmpIPredicate;

/// The type of a thread's values of `element`. FP8 and unsigned integers are
/// plain bits.
mlir::Type registerType(mlir::Type element);

/// Ops must be appended: everything in the enclosing blocks has to dominate the
/// insertion point.
class ThreadBuilder : public mlir::ImplicitLocOpBuilder {
public:
  using Value = mlir::Value;
  using Type = mlir::Type;

  ThreadBuilder(mlir::Location loc, mlir::Block *entry);

  /// Makes an op that has one result and no effect.
  template <typename Op, typename... Args>
  Value pure(Args &&...args) {
    return simplify(Op::create(*this, std::forward<Args>(args)...));
  }
  /// Folds or reuses such an op, which was just made.
  Value simplify(mlir::Operation *op);

  /// These three give a value of the `registerType`.
  Value constant(mlir::Attribute number);
  Value integer(int64_t value, Type type);
  Value real(double value, Type type);
  Value i32(int64_t value) { return integer(value, getI32Type()); }
  Value i64(int64_t value) { return integer(value, getI64Type()); }
  Value boolean(bool value) { return integer(value, getI1Type()); }
  /// An integer of the same type as `other`.
  Value like(Value other, int64_t value) {
    return integer(value, other.getType());
  }
  static std::optional<int64_t> asInteger(Value value);

  Value add(Value a, Value b) { return pure<mlir::arith::AddIOp>(a, b); }
  Value sub(Value a, Value b) { return pure<mlir::arith::SubIOp>(a, b); }
  Value mul(Value a, Value b) { return pure<mlir::arith::MulIOp>(a, b); }
  Value bitAnd(Value a, Value b) { return pure<mlir::arith::AndIOp>(a, b); }
  Value bitOr(Value a, Value b) { return pure<mlir::arith::OrIOp>(a, b); }
  Value bitXor(Value a, Value b) { return pure<mlir::arith::XOrIOp>(a, b); }
  Value bitNot(Value a) { return bitXor(a, like(a, -1)); }
  Value min(Value a, Value b) { return pure<mlir::arith::MinSIOp>(a, b); }
  Value max(Value a, Value b) { return pure<mlir::arith::MaxSIOp>(a, b); }
  Value compare(Compare how, Value a, Value b) {
    return pure<mlir::arith::CmpIOp>(how, a, b);
  }
  Value isZero(Value a) { return compare(Compare::eq, a, like(a, 0)); }
  Value select(Value condition, Value a, Value b) {
    return pure<mlir::arith::SelectOp>(condition, a, b);
  }

  /// Sign-extends or truncates.
  Value resize(Value value, Type type);
  /// Zero-extends or truncates.
  Value resizeUnsigned(Value value, Type type);
  Value narrow(Value value) { return resize(value, getI32Type()); }
  Value widen(Value value) { return resize(value, getI64Type()); }

  /// The XOR of `bases[i]` for each set bit `i` of `bits`, an i32.
  Value applyBases(llvm::ArrayRef<int64_t> bases, Value bits);

  /// Builds `condition ? ifTrue() : otherwise()`, each in its own block.
  Values branch(Value condition, llvm::function_ref<Values()> ifTrue,
                llvm::function_ref<Values()> otherwise);

private:
  struct SameOp : llvm::DenseMapInfo<mlir::Operation *> {
    static unsigned getHashValue(const mlir::Operation *op);
    static bool isEqual(const mlir::Operation *a, const mlir::Operation *b);
  };

  mlir::Block *entry;
  llvm::DenseMap<mlir::Attribute, Value> constants;
  llvm::DenseMap<mlir::Block *, llvm::DenseSet<mlir::Operation *, SameOp>> made;
};

} // namespace tilewright::lowering

#endif
