//===- Builder.cpp - Element types, numbers and broadcasting --------------===//

#include "frontend/Builder.h"

#include "dialect/tile/Broadcasts.h"
#include "dialect/tile/Size.h"
#include "dialect/tile/Verify.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend {

Type Operand::element() const {
  if (value)
    return elementOf(value);
  auto typed = dyn_cast<TypedAttr>(number);
  return typed ? typed.getType() : IntegerType::get(number.getContext(), 64);
}

static bool isNarrowFloat(Type type) {
  return isa<FloatType>(type) && tile::byteSize(type) < 4;
}

/// Whether a finite `number` is infinite as a `type`.
static bool overflows(Attribute number, Type type) {
  return isa<FloatType>(type) && !std::isfinite(toScalar(number, type).real) &&
         std::isfinite(
             toScalar(number, Float64Type::get(type.getContext())).real);
}

std::string Builder::nameOf(Type element) const {
  return mixing == Mixing::Refuse
             ? describe(element)
             : std::string(infoOf(toDType(element)).arrayApiName);
}

Value Builder::valueOf(const Operand &operand, Type hint) {
  Location loc = locOf(operand);
  if (!operand.isNumber()) {
    if (!isValueType(operand.value.getType()))
      refuse(loc, "expected a tile or a scalar, but this is a ",
             describe(operand.value.getType()), "; load from it first");
    return operand.value;
  }
  Type own = operand.element();
  Type type = own.isInteger(1) && mixing == Mixing::Refuse ? own
              : hint                                       ? hint
              : own.isF64()                                ? getF32Type()
                                                           : own;
  if (own.isF64() && isa<IntegerType>(type))
    refuse(loc, "expected an ", describe(type), ", but this number is a float");
  if (operand.divides && isa<FloatType, SymbolType>(type))
    refuse(loc,
           "this divides integers, and so rounds down; if that is not meant, "
           "write a number with a point, and if it is, write cast(",
           asConstant(operand.number) ? "... / ..."
                                      : sizeToString(operand.number),
           " to ", StringRef(describe(type)).trim('\''), ")");

  TileBuilder b(loc, *this);
  if (!isa_and_present<IntegerAttr, FloatAttr>(operand.number)) {
    Value result =
        b.cast(operand.value ? operand.value : b.size(operand.number), type);
    if (isNarrowFloat(type) || isa<SymbolType>(type))
      result.getDefiningOp()->setAttr(kWeak, getUnitAttr());
    return result;
  }
  if (overflows(operand.number, type))
    refuse(loc, "this number is too large for ", nameOf(type),
           "; compute in a wider type, or write inf");
  if (std::optional<int64_t> value = asConstant(operand.number);
      value && type.isInteger()) {
    unsigned width = type.getIntOrFloatBitWidth();
    if (!holds(toDType(type), *value) && !llvm::isUIntN(width, *value) &&
        !(width == 1 && *value == -1))
      refuse(loc, *value, " does not fit in ", nameOf(type));
  }
  return b.constant(operand.number, type);
}

Type Builder::promote(Type a, Type b) {
  if (isa<FloatType>(a) != isa<FloatType>(b))
    return isa<FloatType>(a) ? a : b;
  if (a.getIntOrFloatBitWidth() < b.getIntOrFloatBitWidth())
    std::swap(a, b);
  unsigned width = a.getIntOrFloatBitWidth();
  bool isWider = width > b.getIntOrFloatBitWidth();
  if (isa<FloatType>(a))
    return isWider ? a : getF32Type();
  if (b.isInteger(1) || a.isUnsignedInteger() == b.isUnsignedInteger() ||
      (isWider && !a.isUnsignedInteger()))
    return a;
  if (width == 64)
    refuse(getLoc(), "no dtype holds both ", nameOf(a), " and ", nameOf(b),
           "; convert one of them");
  return getIntegerType(2 * width);
}

Type Builder::commonElement(ArrayRef<Operand> operands) {
  Type common;
  for (const Operand &operand : operands) {
    if (operand.isNumber() && !operand.element().isInteger(1))
      continue;
    if (operand.isNumber() && mixing == Mixing::Promote)
      continue;
    Type own = operand.number ? operand.element() : elementOf(valueOf(operand));
    if (common && common != own && mixing == Mixing::Refuse)
      refuse(locOf(operand),
             "operands differ in element type: ", describe(common), " and ",
             describe(own), "; cast one of them");
    common = common && common != own ? promote(common, own) : own;
  }
  // A number keeps its kind: 0.5 times integers is a float.
  for (const Operand &operand : operands) {
    if (!common || mixing == Mixing::Refuse || !operand.isNumber())
      continue;
    if (operand.element().isF64() && !isa<FloatType>(common))
      common = getF32Type();
    else if (common.isInteger(1))
      common = operand.element();
  }
  return common;
}

Values Builder::alike(ArrayRef<Operand> operands, Type hint) {
  Type common = commonElement(operands);
  auto has = [&](auto test) {
    return llvm::any_of(
        operands, [&](const Operand &each) { return test(each.element()); });
  };
  if (!common)
    common = hint                                          ? hint
             : has([](Type type) { return type.isF64(); }) ? Type(getF32Type())
             : has([](Type type) { return type.isInteger(64); }) ? getI64Type()
                                                                 : getI1Type();
  return llvm::map_to_vector<6>(operands, [&](const Operand &operand) {
    return cast(valueOf(operand, common), common);
  });
}

Value Builder::asIndex(const Operand &operand) {
  Value index = valueOf(operand, getI64Type());
  if (isa<FloatType>(elementOf(index)))
    refuse(locOf(operand), "expected an integer, but this is a ",
           describe(index.getType()));
  return cast(index, getI64Type());
}

void Builder::unify(MutableArrayRef<Value> values) {
  Type like = getI1Type();
  for (Value value : values) {
    if (!value)
      continue;
    std::optional<Shape> shape = commonShape(shapeOf(like), shapeOf(value));
    if (!shape)
      refuse(getLoc(), "shapes do not match: ", describe(like), " and ",
             describe(value.getType()));
    if (ShapeRef(*shape) == shapeOf(value))
      like = value.getType();
    else if (ShapeRef(*shape) != shapeOf(like))
      like = valueType(*shape, elementOf(value));
  }
  for (Value &value : values)
    if (value)
      value = broadcast(value, like);
}

Value Builder::broadcastTo(Value value, Type like) {
  if (!broadcastsTo(shapeOf(value), shapeOf(like)))
    refuse(getLoc(), "cannot broadcast ", describe(value.getType()), " to ",
           describe(withElement(like, elementOf(value))));
  return broadcast(value, like);
}

int32_t Builder::axisOf(int64_t axis, Type shaped, StringRef verb) {
  auto rank = static_cast<int64_t>(shapeOf(shaped).size());
  if (axis < 0 && axis >= -rank)
    axis += rank;
  require(verifyAxis(getLoc(), verb, axis, shaped));
  return static_cast<int32_t>(axis);
}

const ElementwiseOp::Concept *Builder::findFunction(StringRef name) const {
  auto op =
      RegisteredOperationName::lookup(("tile." + name).str(), getContext());
  return op && name != "ptx" ? op->getInterface<ElementwiseOp>() : nullptr;
}

Value Builder::call(StringRef name, ArrayRef<Operand> operands, Type target,
                    Type hint) {
  const ElementwiseOp::Concept &function = *findFunction(name);
  ElementwiseKind kind = function.getKind();
  if (operands.size() != function.getArity())
    refuse(getLoc(), name, " takes ", function.getArity(),
           " operand(s), but was given ", operands.size());
  if (!isConversion(kind) && target)
    refuse(getLoc(), name, " takes no 'to'");
  if (isConversion(kind) && (!target || !isScalarType(target)))
    refuse(getLoc(), name, " needs 'to' and an element type");

  Values values;
  if (kind == ElementwiseKind::Select)
    values.push_back(valueOf(operands.consume_front()));
  // A number that is cast is rounded once.
  if (isConversion(kind) && kind != ElementwiseKind::Bitcast &&
      operands[0].isNumber())
    hint = operands[0].element();
  else if (!hint && isFloatOnly(kind))
    hint = getF32Type();
  values.append(alike(operands, hint));
  unify(values);
  return elementwise(OperationName(("tile." + name).str(), getContext()),
                     values, target);
}

Value Builder::power(const Operand &base, const Operand &exponent, Type hint) {
  constexpr int64_t kMostProducts = 64;
  int64_t count =
      exponent.number ? asConstant(exponent.number).value_or(-1) : -1;
  Value factor = valueOf(base, hint);
  // Each product of floats rounds, so only a square or a cube is as good as
  // pow.
  if (count < 0 ||
      count > (isa<IntegerType>(elementOf(factor)) ? kMostProducts : 3) ||
      (count == 3 && isNarrowFloat(elementOf(factor))))
    return call("pow", {base, exponent}, {}, hint);
  Value result =
      count ? factor
            : broadcast(constant(getI64IntegerAttr(1), elementOf(factor)),
                        factor.getType());
  for (; count > 1; --count)
    result = apply<MulOp>(result, factor);
  return result;
}

Value Builder::ptx(StringRef text, Values inputs, Value meaning) {
  inputs.insert(inputs.begin(), meaning);
  unify(inputs);
  auto op = PtxOp::create(*this, inputs[0].getType(), inputs[0],
                          ArrayRef(inputs).drop_front());
  op->setAttr(PtxOp::kText, getStringAttr(text));
  return op;
}

/// The number that `value` was made from, if it is a weak cast.
static Value numberBehind(Value value) {
  auto cast = beforeBroadcasts(value).getDefiningOp<CastOp>();
  return cast && cast->hasAttr(kWeak) ? cast.getA() : Value();
}

static void widen(ElementwiseOp op) {
  SmallVector<Type> types =
      possibleTypes(op, elementOf(op->getOperands().back()));
  if (isConversion(op.getKind()) || isa<SelectOp, PtxOp>(op) ||
      llvm::none_of(op->getOperands(), numberBehind) ||
      llvm::none_of(types, isNarrowFloat) ||
      !llvm::all_of(types, llvm::IsaPred<FloatType>))
    return;
  TileBuilder b(op);
  Type wide = llvm::is_contained(types, b.getF64Type()) ? b.getF64Type()
                                                        : b.getF32Type();
  Values operands;
  for (Value operand : op->getOperands())
    operands.push_back(
        b.cast(numberBehind(operand) ? numberBehind(operand) : operand, wide));
  Value result = op->getResult(0);
  Value rounded =
      b.cast(b.elementwise(op->getName(), operands), elementOf(result));
  // What is made of numbers alone, such as `N - 1.0`, is a number too.
  if (!isComparison(op.getKind()) &&
      llvm::all_of(op->getOperands(), [](Value operand) {
        return numberBehind(operand) ||
               beforeBroadcasts(operand).getDefiningOp<ConstantOp>();
      }))
    rounded.getDefiningOp()->setAttr(kWeak, b.getUnitAttr());
  result.replaceAllUsesWith(b.broadcast(rounded, result.getType()));
  op->erase();
}

void widenNumbers(Operation *root) {
  root->walk(widen);
  root->walk([](CastOp op) {
    if (!possibleTypes(op, elementOf(op.getType())).empty())
      op->removeAttr(kWeak);
  });
}

} // namespace tilewright::frontend
