//===- Scalar.h - The meaning of elementwise ops ----------------*- C++ -*-===//
//
// The folders and the interpreter both compute with these functions.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_DIALECT_TILE_SCALAR_H
#define TILEWRIGHT_DIALECT_TILE_SCALAR_H

#include "mlir/IR/Attributes.h"
#include "mlir/IR/Types.h"
#include "llvm/ADT/APFloat.h"

namespace tilewright::tile {

/// In the groups of ElementwiseOps.td, which the predicates below rely on.
enum class ElementwiseKind : uint8_t {
  // clang-format off
  Add, Sub, Mul, Div, Neg, Abs, Min, Max,
  Rem, CeilDiv, Shl, Shr,
  And, Or, Xor, Not,
  Eq, Ne, Lt, Le, Gt, Ge,
  Fma, Floor, Ceil, Round, Sqrt, Rsqrt, Exp, Exp2, Expm1, Log, Log2, Log1p,
  Pow, Sin, Cos, SinPi, CosPi, Tanh, Erf, Sigmoid,
  FastDiv, FastExp, FastExp2, FastLog, FastSin, FastCos, FastTanh,
  Select, Cast, SaturatingCast, Bitcast, Ptx,
  StopGradient, WithDerivative,
  After,
  // clang-format on
};

constexpr bool isComparison(ElementwiseKind kind) {
  return kind >= ElementwiseKind::Eq && kind <= ElementwiseKind::Ge;
}
constexpr bool isBitwise(ElementwiseKind kind) {
  return kind >= ElementwiseKind::And && kind <= ElementwiseKind::Not;
}
constexpr bool isIntegerOnly(ElementwiseKind kind) {
  return kind >= ElementwiseKind::Rem && kind <= ElementwiseKind::Not;
}
constexpr bool isFloatOnly(ElementwiseKind kind) {
  return kind >= ElementwiseKind::Fma && kind <= ElementwiseKind::FastTanh;
}
constexpr bool isConversion(ElementwiseKind kind) {
  return kind >= ElementwiseKind::Cast && kind <= ElementwiseKind::Bitcast;
}
/// Whether the op's operands and result are numbers of one type, and it never
/// has to round.
constexpr bool isExact(ElementwiseKind kind) {
  return (kind >= ElementwiseKind::Neg && kind <= ElementwiseKind::Max) ||
         kind == ElementwiseKind::Select ||
         kind == ElementwiseKind::StopGradient;
}

/// A concrete element type, cheap to test.
struct ScalarType {
  explicit ScalarType(mlir::Type type);
  uint8_t bits;
  bool isFloat;
  bool isUnsigned;
  /// Null for an integer.
  const llvm::fltSemantics *semantics;
};

/// A value whose type is known from elsewhere. A signed integer is
/// sign-extended, a u64 is its bits, and a boolean is 0 or 1. A float is one
/// that its type can hold.
union Scalar {
  int64_t integer;
  double real;
};

/// A value's bits in memory, in the low end of the word.
uint64_t toBits(Scalar value, ScalarType type);
Scalar fromBits(uint64_t bits, ScalarType type);

Scalar castScalar(Scalar value, ScalarType from, ScalarType to);
/// The least or the largest finite value.
Scalar limitOf(ScalarType type, bool largest);

/// `from` is the type of the last operand, and `to` that of the result.
Scalar evaluate(ElementwiseKind kind, ScalarType from, ScalarType to,
                const Scalar *operands);

/// The value of an integer or float attribute, cast to `type`. If that has no
/// infinities, they become its limits.
Scalar toScalar(mlir::Attribute number, mlir::Type type);
mlir::Attribute toAttribute(Scalar value, mlir::Type type);

} // namespace tilewright::tile

#endif
