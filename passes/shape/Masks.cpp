//===- Masks.cpp - Keeping added elements out of sight --------------------===//

#include "passes/shape/Masks.h"
#include "dialect/tile/Broadcasts.h"

using namespace mlir;

namespace tilewright::tile {

Value observedValue(Operation *op) {
  return TypeSwitch<Operation *, Value>(op)
      .Case([](AccessOp access) { return access.getData(); })
      .Case([](CheckOp check) { return check.getCondition(); })
      .Case([](PrintOp print) { return print.getValue(); })
      .Default(Value());
}

void maskOut(Operation *op, Value valid) {
  TileBuilder b(op);
  TypeSwitch<Operation *>(op)
      .Case<AccessOp, PrintOp>([&](auto masked) {
        masked.getMaskMutable().assign(b.both(masked.getMask(), valid));
      })
      .Case([&](CheckOp check) {
        check.getConditionMutable().assign(
            b.apply<OrOp>(check.getCondition(), b.apply<NotOp>(valid)));
      });
}

static std::optional<Scalar> paddingOf(Value tile, unsigned depth) {
  Operation *op = tile.getDefiningOp();
  if (isa_and_present<PermuteOp>(op))
    return paddingOf(op->getOperand(0), depth);
  auto load = dyn_cast_if_present<LoadOp>(op);
  if (Attribute constant = splatConstant(load ? load.getPad() : tile))
    return toScalar(constant, elementOf(tile));
  auto elementwise = dyn_cast_if_present<ElementwiseOp>(op);
  if (!elementwise || depth == 0)
    return std::nullopt;
  SmallVector<Scalar, 3> operands;
  for (Value operand : op->getOperands()) {
    std::optional<Scalar> padding = paddingOf(operand, depth - 1);
    if (!padding)
      return std::nullopt;
    operands.push_back(*padding);
  }
  // The GPU's transcendental functions may differ from these in the last bit.
  if (isFloatOnly(elementwise.getKind()) &&
      elementwise.getKind() != ElementwiseKind::Fma)
    return std::nullopt;
  return evaluate(elementwise.getKind(),
                  ScalarType(elementOf(op->getOperands().back())),
                  ScalarType(elementOf(tile)), operands.data());
}

bool isZeroConstant(Value value) {
  auto constant = beforeBroadcasts(value).getDefiningOp<ConstantOp>();
  return constant && (matchPattern(constant.getValue(), m_Zero()) ||
                      matchPattern(constant.getValue(), m_PosZeroFloat()));
}

bool readsZerosOutside(Operation *op) {
  return TypeSwitch<Operation *, bool>(op)
      .Case<LoadOp, GatherOp>(
          [](auto read) { return isZeroConstant(read.getPad()); })
      .Default(false);
}

bool isPaddedWithZeros(Value tile) {
  while (isa_and_present<PermuteOp, CastOp>(tile.getDefiningOp()))
    tile = tile.getDefiningOp()->getOperand(0);
  auto load = tile.getDefiningOp<LoadOp>();
  return load && readsZerosOutside(load);
}

bool isPaddedWith(Value tile, Value value) {
  if (isZeroConstant(value) && isPaddedWithZeros(tile))
    return true;
  Attribute constant = splatConstant(value);
  std::optional<Scalar> padding = paddingOf(tile, /*depth=*/5);
  return constant && padding &&
         toAttribute(*padding, value.getType()) == constant;
}

Value isBelow(TileBuilder &b, Type like, unsigned axis, Attribute extent) {
  return b.apply<LtOp>(b.iota(like, axis), b.size(extent));
}

} // namespace tilewright::tile
