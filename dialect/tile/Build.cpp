//===- Build.cpp - Making tile ops with inferred types --------------------===//

#include "dialect/tile/Build.h"

#include "dialect/tile/Size.h"

using namespace mlir;

namespace tilewright::tile {

std::optional<Shape> commonShape(ShapeRef a, ShapeRef b) {
  if (a.size() < b.size())
    std::swap(a, b);
  Shape shape(a);
  for (auto [extent, other] : llvm::zip(llvm::reverse(shape), reverse(b))) {
    if (isOne(extent))
      extent = other;
    else if (extent != other && !isOne(other))
      return std::nullopt;
  }
  return shape;
}

bool broadcastsTo(ShapeRef from, ShapeRef to) {
  std::optional<Shape> common = commonShape(from, to);
  return common && ShapeRef(*common) == to;
}

Value TileBuilder::constant(Attribute number, Type type) {
  if (!isa<SymbolType>(type))
    number = toAttribute(toScalar(number, type), type);
  return ConstantOp::create(*this, type, number);
}

Value TileBuilder::index(int64_t value) {
  return constant(getI64IntegerAttr(value), getI64Type());
}

Value TileBuilder::zero(Type type) {
  return constant(getI64IntegerAttr(0), type);
}

Value TileBuilder::size(Attribute size) {
  if (std::optional<int64_t> value = asConstant(size))
    return index(*value);
  return SizeOp::create(*this, getI64Type(), size);
}

Value TileBuilder::iota(Type like, unsigned axis) {
  return IotaOp::create(*this, withElement(like, getI64Type()), axis);
}

Value TileBuilder::broadcast(Value value, Type like) {
  if (shapeOf(value) == shapeOf(like))
    return value;
  return BroadcastOp::create(*this, withElement(like, elementOf(value)), value);
}

Value TileBuilder::cast(Value value, Type element) {
  if (elementOf(value) == element)
    return value;
  return CastOp::create(*this, withElement(value.getType(), element), value);
}

/// The type that all of `values` broadcast to, with any element type.
static Type commonType(ValueRange values) {
  Shape shape;
  for (Value value : values)
    shape = commonShape(shape, shapeOf(value)).value_or(shape);
  for (Value value : values)
    if (shapeOf(value) == ShapeRef(shape))
      return value.getType();
  return valueType(shape, elementOf(values.front()));
}

Value TileBuilder::elementwise(OperationName name, ValueRange operands,
                               Type element) {
  Type like = commonType(operands);
  ElementwiseKind kind = name.getInterface<ElementwiseOp>()->getKind();
  if (!isConversion(kind))
    element = isComparison(kind) ? getI1Type() : elementOf(operands.back());
  OperationState state(getLoc(), name);
  for (Value operand : operands)
    state.addOperands(broadcast(operand, like));
  state.addTypes(withElement(like, element));
  return OpBuilder::create(state)->getResult(0);
}

Value TileBuilder::both(Value a, Value b) {
  if (!a || !b)
    return a ? a : b;
  return apply<AndOp>(a, b);
}

SmallVector<Value> TileBuilder::mapBlock(Block &block, ValueRange args) {
  IRMapping mapping;
  mapping.map(block.getArguments(), args);
  auto mapped = [&](Operation &op) {
    return llvm::map_to_vector(op.getOperands(), [&](Value operand) {
      return mapping.lookupOrDefault(operand);
    });
  };
  Location outer = getLoc();
  for (Operation &op : block.without_terminator()) {
    if (!isa<ElementwiseOp>(op)) {
      clone(op, mapping);
      continue;
    }
    setLoc(op.getLoc());
    Value result = op.getResult(0);
    mapping.map(result,
                elementwise(op.getName(), mapped(op), elementOf(result)));
  }
  setLoc(outer);
  SmallVector<Value> results = mapped(block.back());
  Type like = commonType(args);
  for (Value &result : results)
    result = broadcast(result, like);
  return results;
}

} // namespace tilewright::tile
