//===- Arithmetic.cpp - Operators and functions of numbers and arrays -----===//

#include "frontend/python/Translator.h"

#include "dialect/tile/Size.h"
#include "dialect/tile/Symbols.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::python {

Operand Translator::operandOf(const Object &object) {
  if (const auto *number = object.as<Number>()) {
    bool isSymbolic = number->size() && !number->constant();
    return isSymbolic ? Operand(valueOfSize(number->size()), /*weak=*/true)
                      : number->operand;
  }
  if (const auto *tensor = object.as<Tensor>())
    return operandOf(read(*tensor, {}));
  if (object.is<Span>())
    fail("a span can index, and be shifted by an int; to compute with its "
         "positions, use its '.index'");
  return expect<Array>(object, "this", "an array or a number").value;
}

Value Translator::arrayOf(const Object &object) {
  return b.valueOf(operandOf(object));
}

Value Translator::indexOf(const Object &object) {
  Operand operand = operandOf(object);
  if (operand.element().isInteger(1))
    fail("an index cannot be a bool or a mask; choose with tw.where, or pass "
         "where= to tw.store");
  if (!operand.element().isInteger())
    fail("this must be an integer, but is ", kindName(object),
         "; divide with '//', or convert it");
  return b.asIndex(operand);
}

/// With `weak`, the result is a Python number, of one element.
Object Translator::convert(const Object &object, Type type, bool weak) {
  const auto *number = object.as<Number>();
  if (number && weak && number->operand.element() == type)
    return object;
  Operand operand = operandOf(object);
  if (operand.number && weak)
    return Number{Operand(toAttribute(toScalar(operand.number, type), type))};
  Value value = b.valueOf(operand, operand.element());
  if (!weak)
    return Array{b.cast(value, type)};
  if (!llvm::all_of(shapeOf(value), isOne))
    fail("this needs one value, but is an array of shape ",
         shapeText(shapeOf(value)),
         type.isInteger(1)
             ? "; use tw.where to choose by element, or tw.any or tw.all"
             : "; convert it with astype");
  return Number{Operand(b.cast(b.reshape(value, {}), type), true)};
}

/// A constant such as 0xFF may stand for the bits of an int8, but not where its
/// value is kept.
void Translator::checkFits(const Operand &operand, Type element) {
  std::optional<int64_t> value = Number{operand}.constant();
  if (value && element.isInteger() && !element.isInteger(1) &&
      !holds(toDType(element), *value))
    fail(*value, " does not fit in ", dtypeName(element),
         "; convert the array to a wider dtype");
}

/// Whether Python's own result would need more than 64 bits.
static bool overflows(StringRef name, int64_t x, int64_t y) {
  __int128 wide = x;
  wide = name == "add"   ? wide + y
         : name == "sub" ? wide - y
         : name == "mul" ? wide * y
         : name == "shl" ? wide * (__int128(1) << std::clamp<int64_t>(y, 0, 64))
                         : 0;
  return wide < INT64_MIN || wide > INT64_MAX;
}

Object Translator::onNumbers(StringRef name, const Objects &args) {
  const Number &first = *args.front().as<Number>(),
               &last = *args.back().as<Number>();
  if (first.constant() && last.constant() &&
      overflows(name, *first.constant(), *last.constant()))
    fail("an op's ints have 64 bits and a sign, and this result does not fit; "
         "write a float, as in 2.0 ** 64, or use tw.iinfo(tw.int64).max");
  Object result = foldNumbers(name, args);
  bool negates = name == "neg" || name == "not" ||
                 (name == "mul" && (first.constant().value_or(0) < 0 ||
                                    last.constant().value_or(0) < 0));
  std::get<Number>(result).isCounter =
      !negates && (first.isCounter || (last.isCounter && name != "sub"));
  return result;
}

/// Python's numbers are i64 and f64, and what is known of them now is worked
/// out.
Object Translator::foldNumbers(StringRef name, const Objects &args) {
  ElementwiseKind kind = b.findFunction(name)->getKind();
  auto numbers = llvm::map_to_vector(
      args, [](const Object &arg) { return *arg.as<Number>(); });
  if (kind == ElementwiseKind::Select && numbers[0].constant())
    return args[*numbers[0].constant() ? 1 : 2];
  if (kind == ElementwiseKind::Select &&
      !numbers[0].operand.element().isInteger(1))
    return foldNumbers(name, {Number{truth(args[0])}, args[1], args[2]});
  if (numbers.size() == 2 && isComparison(kind) && numbers[0].span &&
      numbers[0].span == numbers[1].span)
    return boolean(llvm::is_contained({"eq", "le", "ge"}, name));
  if (kind == ElementwiseKind::Neg && numbers[0].size())
    return onNumbers("sub", {integer(0), args[0]});
  if (numbers.size() == 2 && numbers[0].size() && numbers[1].size()) {
    Attribute x = numbers[0].size(), y = numbers[1].size();
    if (llvm::is_contained({"div", "rem", "cdiv"}, name) && asConstant(y) == 0)
      fail("division by zero");
    if (std::optional<SizeKind> sizeKind = symbolizeSizeKind(name);
        sizeKind && hasFewTerms(binarySize(*sizeKind, x, y)))
      return Number{Operand(binarySize(*sizeKind, x, y))};
    if (x == y && isComparison(kind))
      return boolean(llvm::is_contained({"eq", "le", "ge"}, name));
  }

  Type type = b.getI1Type();
  for (const Number &number :
       llvm::drop_begin(numbers, kind == ElementwiseKind::Select))
    if (Type own = number.operand.element(); own.isF64() || type.isInteger(1))
      type = own;
  if (isFloatOnly(kind))
    type = b.getF64Type();
  else if (type.isInteger(1) && !isBitwise(kind) &&
           kind != ElementwiseKind::Select && name != "eq" && name != "ne")
    type = b.getI64Type();
  if (type.isF64() && isIntegerOnly(kind))
    fail("this operation takes integers, not floats");
  if (type.isInteger(1) && (name == "and" || name == "or"))
    for (int side : {0, 1})
      if (std::optional<int64_t> known = numbers[side].constant())
        return args[(*known != 0) == (name == "and") ? !side : side];

  SmallVector<Operand> operands;
  for (const Object &arg : args)
    operands.push_back(operandOf(arg));
  if (llvm::all_of(operands,
                   [](const Operand &operand) { return operand.number; })) {
    auto scalars = llvm::map_to_vector(operands, [&](const Operand &operand) {
      return toScalar(operand.number, type);
    });
    Type result = isComparison(kind) ? b.getI1Type() : type;
    return Number{
        Operand(toAttribute(tile::evaluate(kind, ScalarType(type),
                                           ScalarType(result), scalars.data()),
                            result))};
  }
  return Number{Operand(b.call(name, operands, {}, type), /*weak=*/true)};
}

Object Translator::elementwise(StringRef name, const Objects &args) {
  const ElementwiseOp::Concept *function = b.findFunction(name);
  if (!function || function->getArity() != args.size() ||
      isConversion(function->getKind()))
    fail("there is no function '", name, "' of ", args.size(), " arguments");
  ElementwiseKind kind = function->getKind();
  if (llvm::all_of(args, [](const Object &arg) { return arg.is<Number>(); }))
    return onNumbers(name, args);

  SmallVector<Operand> operands;
  Shape shape;
  for (const Object &arg : args)
    if (Value value = operands.emplace_back(operandOf(arg)).value)
      shape = broadcastShapes(shape, shapeOf(value));
  MutableArrayRef<Operand> data = operands;
  if (kind == ElementwiseKind::Select)
    data.consume_front() =
        b.cast(b.valueOf(operands[0], operands[0].element()), b.getI1Type());

  Type common = b.commonElement(data), wanted = common;
  // FP8 is too coarse to compute in, or to hold a number that it is compared
  // with.
  if (common && ((isFloatOnly(kind) && !isa<FloatType>(common)) ||
                 (isFloat8(common) && !isExact(kind))))
    wanted = b.getF32Type();
  if (common && isIntegerOnly(kind) && isa<FloatType>(common))
    fail("this operation takes integers, but is given ", dtypeName(common));
  if (common && common.isInteger(1) && wanted == common && !isBitwise(kind) &&
      !llvm::is_contained({"select", "eq", "ne"}, name)) {
    if (name == "min" || name == "max")
      return elementwise(name == "min" ? "and" : "or", args);
    wanted = b.getI64Type();
  }
  // A size or an int may not fit the array's type, and must still compare
  // and divide right.
  bool narrows =
      wanted == common &&
      llvm::is_contained({"min", "max", "div", "rem", "cdiv", "shr"}, name);
  if (common && common.isInteger() && tile::byteSize(common) < 8 &&
      (isComparison(kind) || narrows) &&
      llvm::any_of(data, [&](const Operand &each) {
        return each.isNumber() && each.element().isInteger(64) &&
               (each.weak || !holds(toDType(common), *asConstant(each.number)));
      }))
    wanted = b.getI64Type();
  for (Operand &operand : data) {
    if (common && kind == ElementwiseKind::Select)
      checkFits(operand, common);
    if (common && common.isUnsignedInteger(64) &&
        (isComparison(kind) || narrows) &&
        Number{operand}.constant().value_or(0) < 0)
      fail(*Number{operand}.constant(), " does not fit in uint64");
    if (wanted != common && !operand.isNumber())
      operand = b.cast(operand.value, wanted);
  }
  Value result = b.call(name, operands);
  return Array{narrows && common ? b.cast(result, common) : result};
}

Object Translator::arithmetic(StringRef op, const Object &left,
                              const Object &right) {
  auto isReal = [&](const Object &object) {
    return isa<FloatType>(object.is<Number>()
                              ? object.as<Number>()->operand.element()
                              : operandOf(object).element());
  };
  for (const Object *side : {&left, &right})
    if (!side->is<Number>() && !side->is<Array>() && !side->is<Tensor>() &&
        !side->is<Span>())
      fail("this operator cannot take ", kindName(left), " and ",
           kindName(right));
  bool real = isReal(left) || isReal(right);
  StringRef name = llvm::StringSwitch<StringRef>(op)
                       .Case("Add", "add")
                       .Case("Sub", "sub")
                       .Case("Mult", "mul")
                       .Case("LShift", "shl")
                       .Case("RShift", "shr")
                       .Case("BitAnd", "and")
                       .Case("BitOr", "or")
                       .Case("BitXor", "xor")
                       .Case("FloorDiv", real ? "" : "div")
                       .Case("Mod", real ? "" : "rem")
                       .Case("Div", real ? "div" : "")
                       .Default("");
  if (!name.empty())
    return elementwise(name, {left, right});
  bool areNumbers = left.is<Number>() && right.is<Number>();
  auto toFloat = [&](const Object &object) {
    return object.is<Number>() ? convert(object, b.getF64Type(), true)
                               : convert(object, b.getF32Type(), false);
  };
  if (op == "Div")
    return elementwise("div", {toFloat(left), toFloat(right)});
  if (op == "FloorDiv" || op == "Mod")
    return call(decode(program["methods"][op == "Mod" ? "_float_remainder"
                                                      : "_float_floor_divide"]),
                {left, right});

  // What is left is a power.
  const auto *exponent = right.as<Number>();
  std::optional<int64_t> count = exponent ? exponent->constant() : std::nullopt;
  if (auto given =
          exponent ? dyn_cast_if_present<FloatAttr>(exponent->operand.number)
                   : nullptr;
      given && isReal(left) && given.getValueAsDouble() == 2)
    count = 2;
  if (count >= 0 && count <= 64 && areNumbers && !isReal(left)) {
    Object power = integer(1);
    for (int64_t done = 0; done < *count; ++done)
      power = elementwise("mul", {power, left});
    return power;
  }
  if (count >= 0 && count <= 64 && !areNumbers)
    return Array{b.power(elementOf(arrayOf(left)).isInteger(1)
                             ? indexOf(convert(left, b.getI64Type(), false))
                             : arrayOf(left),
                         integer(*count).operand)};
  if (!real && !(areNumbers && count.value_or(0) < 0))
    fail("the exponent of an integer must be a constant from 0 to 64; for 2 ** "
         "n write 1 << n, and otherwise make the base a float");
  return elementwise("pow", {left, right});
}

} // namespace tilewright::frontend::python
