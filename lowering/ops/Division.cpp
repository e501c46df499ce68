//===- Division.cpp - Integer division ------------------------------------===//

#include "lowering/KernelLowering.h"

using namespace mlir;

namespace tilewright::lowering {

using Kind = tile::ElementwiseKind;

/// `n / d` for `n >= 0` and `d > 0`. The GPU has no divide instruction. With
/// m = (2^w - 1) / d, the high half of n * m is the quotient or one less.
static Value unsignedQuotient(ThreadBuilder &b, Value n, Value d,
                              bool invertOnce) {
  std::optional<int64_t> known = ThreadBuilder::asInteger(d);
  if (known && llvm::isPowerOf2_64(*known))
    return b.pure<arith::ShRUIOp>(n, b.like(n, llvm::Log2_64(*known)));
  // LLVM may leave out this shift. ptxas 13.0 then merges the product with a
  // 64-bit subtraction, and loses the carry where that subtracts zero.
  if (known && n.getType().isInteger(32) && !ThreadBuilder::asInteger(n)) {
    unsigned shift = llvm::Log2_64(*known);
    auto inverse = int32_t((uint64_t(1) << (32 + shift)) / *known + 1);
    return b.pure<arith::ShRUIOp>(
        emitIntrinsic(b, "nvvm.mulhi.ui", n.getType(), {n, b.i32(inverse)}),
        b.i32(int32_t(shift)));
  }
  if (!invertOnce || known)
    return b.pure<arith::DivUIOp>(n, d);
  Value inverse = b.pure<arith::DivUIOp>(b.like(d, -1), d);
  Value estimate = emitIntrinsic(
      b, n.getType().isInteger(32) ? "nvvm.mulhi.ui" : "nvvm.mulhi.ull",
      n.getType(), {n, inverse});
  Value isShort = b.compare(Compare::uge, b.sub(n, b.mul(estimate, d)), d);
  return b.add(estimate, b.resize(isShort, n.getType()));
}

Value emitDivision(ThreadBuilder &b, Kind kind, const Bounded &dividend,
                   const Bounded &divisor, bool divisorIsShared) {
  Value n = dividend.value, d = divisor.value;
  Type type = n.getType();
  Value zero = b.like(n, 0), one = b.like(n, 1);
  bool mayBeZero = divisor.facts.min <= 0 && divisor.facts.max >= 0;
  Value byZero = mayBeZero ? b.isZero(d) : b.boolean(false);
  d = b.select(byZero, one, d);

  // The quotient, and whether that is a negative one that was rounded toward
  // zero.
  Value quotient, negative = b.boolean(false);
  unsigned bits = type.getIntOrFloatBitWidth();
  if (divisor.facts.min >= 0) {
    // Below zero, n / d rounded down is ~(~n / d), and so never has to be
    // mended.
    Value sign = dividend.facts.min >= 0
                     ? zero
                     : b.pure<arith::ShRSIOp>(n, b.like(n, bits - 1));
    quotient = b.bitXor(unsignedQuotient(b, b.bitXor(n, sign), d,
                                         divisorIsShared && bits >= 32),
                        sign);
  } else {
    // The lowest integer divided by -1 wraps, which LLVM leaves undefined.
    Value byMinusOne = b.compare(Compare::eq, d, b.like(d, -1));
    quotient =
        b.select(byMinusOne, b.sub(zero, n),
                 b.pure<arith::DivSIOp>(n, b.select(byMinusOne, one, d)));
    negative = b.compare(Compare::slt, b.bitXor(n, d), zero);
  }
  Value remainder = b.sub(n, b.mul(quotient, d));
  Value inexact = b.bitNot(b.isZero(remainder));
  Value roundsDown = b.bitAnd(inexact, negative);
  if (kind == Kind::Rem)
    return b.select(roundsDown, b.add(remainder, d), remainder);
  Value result =
      kind == Kind::Div
          ? b.sub(quotient, b.resize(roundsDown, type))
          : b.add(quotient,
                  b.resize(b.bitAnd(inexact, b.bitNot(negative)), type));
  return b.select(byZero, zero, result);
}

} // namespace tilewright::lowering
