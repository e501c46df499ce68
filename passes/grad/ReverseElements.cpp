//===- ReverseElements.cpp - The derivatives of elementwise ops -----------===//
//
// Where a function has no derivative, the choice is PyTorch's.
//
//===----------------------------------------------------------------------===//

#include "dialect/tile/Broadcasts.h"
#include "passes/grad/Reverser.h"

#include <numbers>

using namespace mlir;

namespace tilewright::tile {

using Kind = ElementwiseKind;

/// Null where it is zero.
Value Reverser::derivative(ElementwiseOp op, unsigned operand) {
  using std::numbers::ln2, std::numbers::pi;
  auto wide = [&](Value value) { return b.cast(value, elementFor(value)); };
  Value x = wide(op->getOperand(operand)), y = wide(op->getResult(0)),
        other = wide(op->getOperand(op->getNumOperands() > 1 && operand == 0));
  auto n = [&](double value) { return number(value, x); };
  auto mul = [&](Value p, Value q) { return b.apply<MulOp>(p, q); };
  auto over = [&](Value p, Value q) { return b.apply<DivOp>(p, q); };
  auto select = [&](Value test, Value p, Value q) {
    return b.apply<SelectOp>(test, p, q);
  };
  auto isZero = [&](Value value) { return b.apply<EqOp>(value, n(0)); };
  switch (op.getKind()) {
  case Kind::Mul:
  case Kind::Fma:
    return other;
  case Kind::Div:
  case Kind::FastDiv:
    // A divisor that is repeated is inverted once.
    if (Value divisor = beforeBroadcasts(op->getOperand(1));
        divisor != op->getOperand(1) || !operand) {
      Value inverse = over(n(1), wide(divisor));
      return operand ? mul(y, b.apply<NegOp>(inverse)) : inverse;
    }
    return over(b.apply<NegOp>(y), x);
  case Kind::Abs:
    return select(b.apply<GtOp>(x, n(0)), n(1),
                  select(b.apply<LtOp>(x, n(0)), n(-1), n(0)));
  case Kind::Sqrt:
    return over(n(0.5), y);
  case Kind::Rsqrt:
    return mul(mul(y, y), mul(y, n(-0.5)));
  case Kind::Exp:
  case Kind::FastExp:
    return y;
  case Kind::Exp2:
  case Kind::FastExp2:
    return mul(y, n(ln2));
  case Kind::Expm1:
    return b.apply<AddOp>(y, n(1));
  case Kind::Log:
  case Kind::FastLog:
    return over(n(1), x);
  case Kind::Log2:
    return over(n(1 / ln2), x);
  case Kind::Log1p:
    return over(n(1), b.apply<AddOp>(x, n(1)));
  case Kind::Pow:
    return operand
               ? select(b.both(isZero(other), b.apply<GeOp>(x, n(0))), n(0),
                        mul(y, b.apply<LogOp>(other)))
               : select(isZero(other), n(0),
                        mul(other,
                            b.apply<PowOp>(x, b.apply<SubOp>(other, n(1)))));
  case Kind::Sin:
    return b.apply<CosOp>(x);
  case Kind::FastSin:
    return b.apply<FastCosOp>(x);
  case Kind::Cos:
    return b.apply<NegOp>(b.apply<SinOp>(x));
  case Kind::FastCos:
    return b.apply<NegOp>(b.apply<FastSinOp>(x));
  case Kind::SinPi:
    return mul(b.apply<CosPiOp>(x), n(pi));
  case Kind::CosPi:
    return mul(b.apply<SinPiOp>(x), n(-pi));
  case Kind::Tanh:
  case Kind::FastTanh:
    return b.apply<FmaOp>(b.apply<NegOp>(y), y, n(1));
  case Kind::Erf:
    return mul(b.apply<ExpOp>(b.apply<NegOp>(mul(x, x))),
               n(2 * std::numbers::inv_sqrtpi));
  case Kind::Sigmoid:
    // 1 - y cancels for large x. The exponential is the sigmoid's own.
    return mul(y, select(b.apply<LtOp>(x, n(0)), b.apply<SubOp>(n(1), y),
                         mul(b.apply<ExpOp>(b.apply<NegOp>(x)), y)));
  case Kind::Floor:
  case Kind::Ceil:
  case Kind::Round:
    return {};
  default:
    llvm_unreachable("any other op is linear, or gives no float");
  }
}

void Reverser::reverseElementwise(ElementwiseOp op, Value adjoint) {
  OperandRange x = op->getOperands();
  Value zero = number(0, adjoint);
  switch (op.getKind()) {
  case Kind::Add:
  case Kind::Sub:
    add(x[0], adjoint);
    return add(x[1],
               op.getKind() == Kind::Add ? adjoint : b.apply<NegOp>(adjoint));
  case Kind::Neg:
    return add(x[0], b.apply<NegOp>(adjoint));
  case Kind::Select:
    add(x[1], b.apply<SelectOp>(x[0], adjoint, zero));
    return add(x[2], b.apply<SelectOp>(x[0], zero, adjoint));
  case Kind::Min:
  case Kind::Max: {
    Value shared = b.apply<SelectOp>(
        b.apply<EqOp>(x[0], x[1]),
        b.apply<MulOp>(adjoint, number(0.5, adjoint)), adjoint);
    for (unsigned side : {0, 1})
      add(x[side], b.apply<SelectOp>(op.getKind() == Kind::Max
                                         ? b.apply<LtOp>(x[side], x[1 - side])
                                         : b.apply<GtOp>(x[side], x[1 - side]),
                                     zero, shared));
    return;
  }
  case Kind::Ptx:
    return add(x[0], adjoint);
  case Kind::WithDerivative:
    add(x[0], adjoint);
    return add(x[1], times(adjoint, x[2]));
  case Kind::Cast:
  case Kind::SaturatingCast:
  case Kind::Bitcast:
    if (isa<IntegerType>(elementOf(x[0])) ||
        (op.getKind() == Kind::Bitcast &&
         x[0].getType() != op->getResult(0).getType())) {
      deriver.refuse(op.getLoc())
          << "this float is made from the bits of another; put stop_gradient "
             "around it, and declare its derivative with with_derivative";
    } else if (op.getKind() == Kind::SaturatingCast) {
      Type wide = elementFor(x[0]);
      Value most =
          b.cast(b.elementwiseLike(op, number(INFINITY, adjoint)), wide);
      adjoint = b.apply<SelectOp>(
          b.apply<GtOp>(b.apply<AbsOp>(b.cast(x[0], wide)), most), zero,
          adjoint);
    }
    return add(x[0], adjoint);
  case Kind::Fma:
    add(x[2], adjoint);
    x = x.drop_back();
    break;
  default:
    break;
  }
  for (auto [place, operand] : llvm::enumerate(x))
    if (Value slope = isActive(operand) ? derivative(op, place) : Value())
      add(operand, times(adjoint, slope));
}

} // namespace tilewright::tile
