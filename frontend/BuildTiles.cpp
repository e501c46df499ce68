//===- BuildTiles.cpp - Shapes, products, reductions and loops ------------===//

#include "frontend/Builder.h"

#include "dialect/tile/Size.h"
#include "dialect/tile/Verify.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend {

Value Builder::reshape(Value value, ShapeRef shape) {
  if (shapeOf(value) == shape)
    return value;
  if (shape.size() > kMaxRank)
    refuse(getLoc(), "the limit is ", kMaxRank, " axes");
  Type type = valueType(shape, elementOf(value));
  // Both of these hide less from the passes than a reshape does.
  if (llvm::all_of(
          shape.drop_back(std::min(shape.size(), shapeOf(value).size())),
          isOne) &&
      shape.take_back(shapeOf(value).size()) == shapeOf(value))
    return broadcast(value, type);
  return ReshapeOp::create(*this, type, value);
}

Value Builder::permute(Value value, ArrayRef<int32_t> order) {
  Type source = value.getType();
  if (order.size() != shapeOf(source).size())
    refuse(getLoc(), "the order names ", order.size(), " axes for a ",
           describe(source));
  Axes axes;
  Shape shape;
  for (int32_t axis : order)
    shape.push_back(
        shapeOf(source)[axes.emplace_back(axisOf(axis, source, "permute"))]);
  require(verifyAxes(getLoc(), "permute", axes, source));
  Type type = isa<ViewType>(source)
                  ? ViewType::get(getContext(), shape, elementOf(source), 0)
                  : valueType(shape, elementOf(source));
  return PermuteOp::create(*this, type, value, axes);
}

Value Builder::take(Value source, Values indices) {
  if (!isa<TileType>(source.getType()))
    refuse(getLoc(), "take needs a tile, not a ", describe(source.getType()));
  unify(indices);
  bool single = !isa<TileType>(indices.front().getType());
  for (Value &index : indices)
    index = single ? reshape(index, constantSize(getContext(), 1)) : index;
  Value taken = TakeOp::create(
      *this, withElement(indices.front().getType(), elementOf(source)), source,
      indices);
  return single ? reshape(taken, {}) : taken;
}

Value Builder::count(Attribute extent, size_t axis, size_t rank) {
  Shape shape(rank, constantSize(getContext(), 1));
  shape[axis] = extent;
  return iota(valueType(shape, getI64Type()), axis);
}

Type Builder::sumTypeOf(Type a, Type b) {
  auto isWhole = [&](Type element) {
    SmallVector<Type> types =
        possibleTypes(getInsertionBlock()->getParentOp(), element);
    return !types.empty() && llvm::all_of(types, llvm::IsaPred<IntegerType>);
  };
  if (isWhole(a) && isWhole(b))
    return getI32Type();
  return a.isF64() ? getF64Type() : getF32Type();
}

bool Builder::mixInDot(const Operand &a, const Operand &b) {
  return !a.isNumber() && !b.isNumber() &&
         tile::mixInDot(getInsertionBlock()->getParentOp(), a.element(),
                        b.element());
}

Value Builder::dot(const Operand &a, const Operand &b,
                   const std::optional<Operand> &acc, bool tf32) {
  Values operands = mixInDot(a, b) ? Values{a.value, b.value} : alike({a, b});
  FailureOr<Shape> shape =
      productShape(getLoc(), operands[0].getType(), operands[1].getType());
  require(shape);
  Type sum = sumTypeOf(elementOf(operands[0]), elementOf(operands[1]));
  Value start = acc ? valueOf(*acc, sum) : zero(sum);
  start = broadcastTo(start, valueType(*shape, elementOf(start)));
  return DotOp::create(*this, start.getType(), operands[0], operands[1], start,
                       tf32);
}

Value Builder::unpack(Value packed, int64_t bits, int32_t axis, bool isSigned) {
  Type element = elementOf(packed);
  if (!element.isInteger() || element.isInteger(1))
    refuse(getLoc(), "unpack takes integers of one known type, not ",
           nameOf(element));
  int64_t width = element.getIntOrFloatBitWidth();
  if (bits < 1 || bits >= width || width % bits)
    refuse(getLoc(), "cannot cut ", nameOf(element), " into fields of ", bits,
           " bits");
  Attribute fields = constantSize(getContext(), width / bits);
  Shape spread(shapeOf(packed)), result(spread);
  spread.insert(spread.begin() + axis + 1, constantSize(getContext(), 1));
  auto quotient = dyn_cast<SizeExprAttr>(result[axis]);
  result[axis] = quotient && quotient.getKind() == SizeKind::Div &&
                         quotient.getRhs() == fields
                     ? quotient.getLhs()
                     : binarySize(SizeKind::Mul, result[axis], fields);

  auto number = [&](int64_t value) {
    return constant(getI64IntegerAttr(value), element);
  };
  Value words = reshape(packed, spread);
  Value place = cast(count(fields, axis + 1, spread.size()), element);
  Value field = apply<ShrOp>(words, apply<MulOp>(place, number(bits)));
  field = apply<AndOp>(field, number(llvm::maxIntN(bits + 1)));
  if (isSigned) {
    element = getIntegerType(width);
    Value sign = number(int64_t(1) << (bits - 1));
    field = apply<SubOp>(apply<XorOp>(cast(field, element), sign), sign);
  }
  return reshape(field, result);
}

Value Builder::identity(StringRef kind, Type element) {
  // The cast to the element type saturates infinities.
  return constant(identityOf(kind, *this), element);
}

void Builder::buildCombiner(Region &region, ValueRange inputs,
                            Combiner combine) {
  InsertionGuard guard(*this);
  Location loc = getLoc();
  Block *block = createBlock(&region);
  for (int group = 0; group < 2; ++group)
    for (Value input : inputs)
      block->addArgument(elementOf(input), loc);
  Values results = combine(block->getArguments());
  if (!block->mightHaveTerminator())
    YieldOp::create(at(loc), results);
  setLoc(loc);
}

Values Builder::reduce(Values inputs, ValueRange inits, Axes axes,
                       Region &combiner) {
  // Inner axes first: those are the ones that a thread tends to hold.
  llvm::sort(axes, std::greater<>());
  for (int32_t axis : axes) {
    auto types = llvm::map_to_vector(inputs, [&](Value input) {
      return valueType(reducedShape(input, axis), elementOf(input));
    });
    auto op = ReduceOp::create(*this, types, inputs, inits, axis);
    IRMapping mapping;
    combiner.cloneInto(&op.getCombiner(), mapping);
    inputs = op.getResults();
  }
  return inputs;
}

Values Builder::scan(ValueRange inputs, ValueRange inits, int32_t axis,
                     bool reverse, Region &combiner) {
  auto op =
      ScanOp::create(*this, inputs.getTypes(), inputs, inits, axis, reverse);
  op.getCombiner().takeBody(combiner);
  return op.getResults();
}

scf::ForOp Builder::openLoop(Value lower, Value upper, Value step,
                             ValueRange inits, Value &counter) {
  // scf.for leaves a step below 1 undefined, so a loop that counts down has a
  // negated counter that counts up.
  auto sized = step.getDefiningOp<SizeOp>();
  Attribute known = sized ? sized.getValue() : splatConstant(step);
  Value down;
  auto turned = [&](Value value) {
    return down ? apply<SelectOp>(down, apply<NegOp>(value), value) : value;
  };
  if (!known || !isNeverNegative(known))
    down = apply<LtOp>(step, index(0));
  lower = turned(lower);
  upper = turned(upper);
  step = turned(step);
  if (!known || asConstant(known) < 1) {
    upper = apply<SelectOp>(apply<GtOp>(step, index(0)), upper, lower);
    step = apply<MaxOp>(step, index(1));
  }
  auto loop =
      scf::ForOp::create(*this, lower, upper, step, inits,
                         [](OpBuilder &, Location, Value, ValueRange) {});
  setInsertionPointToStart(loop.getBody());
  counter = turned(loop.getInductionVar());
  return loop;
}

} // namespace tilewright::frontend
