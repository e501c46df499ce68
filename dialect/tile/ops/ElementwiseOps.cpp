//===- ElementwiseOps.cpp - Checks and folds of elementwise ops -----------===//

#include "dialect/tile/Broadcasts.h"
#include "dialect/tile/Print.h"
#include "dialect/tile/Verify.h"

using namespace mlir;

namespace tilewright::tile {

using Kind = ElementwiseKind;

void printElementwise(OpAsmPrinter &printer, ElementwiseOp op) {
  printer << " " << op->getOperands();
  Type type = op->getResult(0).getType();
  if (isConversion(op.getKind())) {
    printer << " to ";
    printShortType(printer, elementOf(type));
  }
  printer.printOptionalAttrDict(op->getAttrs());
  printTrailer(printer, type);
}

static LogicalResult verifyBitcast(Operation *op, Type from, Type to) {
  for (Type a : possibleTypes(op, from))
    for (Type b : possibleTypes(op, to))
      if (from != to && a.getIntOrFloatBitWidth() != b.getIntOrFloatBitWidth())
        return op->emitError() << "cannot bitcast " << describe(a) << " to "
                               << describe(b) << ", which has another width";
  return success();
}

LogicalResult verifyElementwise(ElementwiseOp op) {
  Kind kind = op.getKind();
  Type i1 = IntegerType::get(op->getContext(), 1);
  Type data = op->getOperands().back().getType();
  Type result = op->getResult(0).getType();
  for (auto [index, type] : llvm::enumerate(op->getOperandTypes())) {
    bool condition = kind == Kind::Select && index == 0;
    if (failed(verifyType(op, condition ? "the condition" : "each operand",
                          type, condition ? withElement(data, i1) : data)))
      return failure();
  }
  Type element = elementOf(data);
  Type produced = isComparison(kind)   ? i1
                  : isConversion(kind) ? elementOf(result)
                                       : element;
  if (failed(verifyType(op, "the result", result, withElement(data, produced))))
    return failure();

  if (kind == Kind::Bitcast)
    return verifyBitcast(op, element, produced);
  if (!isExact(kind) && !isComparison(kind) && !isConversion(kind) &&
      llvm::any_of(possibleTypes(op, element), isFloat8))
    return op->emitError() << op->getName().stripDialect()
                           << " does not take FP8, which is too coarse to "
                              "compute in; cast it to f32 first";
  if (isFloatOnly(kind))
    return verifyElement(op, element, llvm::IsaPred<FloatType>, "floats");
  if (isBitwise(kind))
    return verifyElement(op, element, llvm::IsaPred<IntegerType>,
                         "integers or booleans");
  if (isIntegerOnly(kind))
    return verifyElement(
        op, element, [&](Type type) { return type.isInteger() && type != i1; },
        "integers");
  if (llvm::is_contained({Kind::Select, Kind::Eq, Kind::Ne}, kind) ||
      isConversion(kind))
    return success();
  return verifyElement(
      op, element, [&](Type type) { return type != i1; }, "integers or floats");
}

Attribute splatConstant(Value value) {
  auto constant = beforeBroadcasts(value).getDefiningOp<ConstantOp>();
  if (!constant || isa<SymbolType>(constant.getType()))
    return {};
  return constant.getValue();
}

/// `op(x, k)` where the constant `k` leaves `x` alone, or decides the result.
static Value foldIdentity(Kind kind, Value x, Value k) {
  Attribute constant = splatConstant(k);
  if (!constant)
    return {};
  if (matchPattern(constant, m_OneFloat()))
    return kind == Kind::Mul || kind == Kind::Div ? x : Value();
  auto integer = dyn_cast<IntegerAttr>(constant);
  if (!integer)
    return {};
  APInt value = integer.getValue();
  switch (kind) {
  case Kind::Add:
  case Kind::Sub:
  case Kind::Xor:
    return value.isZero() ? x : Value();
  case Kind::Mul:
  case Kind::Div:
  case Kind::CeilDiv:
    return value.isOne() ? x : value.isZero() ? k : Value();
  case Kind::And:
    return value.isAllOnes() ? x : value.isZero() ? k : Value();
  case Kind::Or:
    return value.isZero() ? x : value.isAllOnes() ? k : Value();
  default:
    return {};
  }
}

OpFoldResult foldElementwise(ElementwiseOp op) {
  Kind kind = op.getKind();
  OperandRange operands = op->getOperands();
  Type from = operands.back().getType(), to = op->getResult(0).getType();
  if (isConversion(kind) && kind != Kind::SaturatingCast && from == to)
    return operands[0];
  if (kind == Kind::Select) {
    if (auto condition =
            dyn_cast_if_present<BoolAttr>(splatConstant(operands[0])))
      return operands[condition.getValue() ? 1 : 2];
    return operands[1] == operands[2] ? operands[1] : Value();
  }

  if (to.isIntOrFloat() && llvm::all_of(operands, splatConstant)) {
    auto values = llvm::map_to_vector<3>(operands, [](Value operand) {
      return toScalar(splatConstant(operand), operand.getType());
    });
    return toAttribute(
        evaluate(kind, ScalarType(from), ScalarType(to), values.data()), to);
  }
  if (operands.size() != 2)
    return {};
  if (Value folded = foldIdentity(kind, operands[0], operands[1]))
    return folded;
  if (kind == Kind::Add || kind == Kind::Mul || isBitwise(kind))
    return foldIdentity(kind, operands[1], operands[0]);
  return {};
}

} // namespace tilewright::tile
