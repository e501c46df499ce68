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

int64_t broadcastSource(int64_t number, ArrayRef<int64_t> to,
                        ArrayRef<int64_t> from) {
  int64_t found = 0, weight = 1;
  for (auto [whole, own] : llvm::zip(llvm::reverse(to), llvm::reverse(from))) {
    found += number % whole % own * weight;
    number /= whole;
    weight *= own;
  }
  return found;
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
  if (kind == ElementwiseKind::Ptx)
    element = elementOf(operands.front());
  else if (!isConversion(kind))
    element = isComparison(kind) ? getI1Type() : elementOf(operands.back());
  OperationState state(getLoc(), name);
  for (Value operand : operands)
    state.addOperands(broadcast(operand, like));
  state.addTypes(withElement(like, element));
  return OpBuilder::create(state)->getResult(0);
}

Value TileBuilder::elementwiseLike(Operation *op, ValueRange operands) {
  Value result =
      elementwise(op->getName(), operands, elementOf(op->getResult(0)));
  result.getDefiningOp()->setDiscardableAttrs(
      op->getDiscardableAttrDictionary());
  return result;
}

Value TileBuilder::reduce(StringRef name, Value tile, Value init,
                          unsigned axis) {
  Type element = elementOf(tile);
  Shape shape(shapeOf(tile));
  shape[axis] = constantSize(getContext(), 1);
  auto op =
      ReduceOp::create(*this, valueType(shape, element), tile, init, axis);
  InsertionGuard guard(*this);
  Block *body = createBlock(&op.getCombiner(), {}, {element, element},
                            {getLoc(), getLoc()});
  YieldOp::create(*this, elementwise(OperationName(name, getContext()),
                                     body->getArguments()));
  return op.getResult(0);
}

Value TileBuilder::both(Value a, Value b) {
  if (!a || !b)
    return a ? a : b;
  return apply<AndOp>(a, b);
}

SmallVector<Value> TileBuilder::mapBlock(Block &block, ValueRange args) {
  IRMapping mapping;
  mapping.map(block.getArguments(), args);
  return mapOps(block, mapping, commonType(args));
}

SmallVector<Value> TileBuilder::mapOps(Block &block, IRMapping &mapping,
                                       Type like) {
  auto mapped = [&](ValueRange values) {
    return llvm::map_to_vector(
        values, [&](Value value) { return mapping.lookupOrDefault(value); });
  };
  auto spread = [&](ValueRange values) {
    return llvm::map_to_vector(
        mapped(values), [&](Value value) { return broadcast(value, like); });
  };
  Location outer = getLoc();
  for (Operation &op : block.without_terminator()) {
    setLoc(op.getLoc());
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      SmallVector<Value> bounds = mapped(op.getOperands().take_front(3));
      auto made = scf::ForOp::create(
          *this, bounds[0], bounds[1], bounds[2], spread(loop.getInitArgs()),
          [](OpBuilder &, Location, Value, ValueRange) {});
      InsertionGuard guard(*this);
      setInsertionPointToStart(made.getBody());
      mapping.map(loop.getBody()->getArguments(),
                  made.getBody()->getArguments());
      scf::YieldOp::create(*this, mapOps(*loop.getBody(), mapping, like));
      mapping.map(loop.getResults(), made.getResults());
    } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
      // Elements may take different sides, and neither side has an effect.
      if (!branch.getNumResults())
        continue;
      SmallVector<Value> yes = mapOps(*branch.thenBlock(), mapping, like),
                         no = mapOps(*branch.elseBlock(), mapping, like);
      for (auto [result, first, second] :
           llvm::zip(branch.getResults(), yes, no))
        mapping.map(result, apply<SelectOp>(mapped(branch.getCondition())[0],
                                            first, second));
    } else if (isa<ElementwiseOp>(op)) {
      mapping.map(op.getResult(0),
                  elementwiseLike(&op, mapped(op.getOperands())));
    } else {
      clone(op, mapping);
    }
  }
  setLoc(outer);
  return spread(block.back().getOperands());
}

} // namespace tilewright::tile
