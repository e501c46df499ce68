//===- ValueOps.cpp - Constants, sizes, iota, check and print -------------===//

#include "dialect/tile/Size.h"
#include "dialect/Syntax.h"
#include "dialect/tile/Verify.h"

using namespace mlir;

namespace tilewright::tile {

ParseResult ConstantOp::parse(OpAsmParser &parser, OperationState &state) {
  StatementParser statement(parser);
  FailureOr<Expression> number = parseExpression(parser);
  if (failed(number))
    return failure();
  if (!number->number && !(number->size && asConstant(number->size)))
    return parser.emitError(number->loc, "expected a number");
  return statement.finish(statement.finishTypedValue(*number), state);
}

void ConstantOp::print(OpAsmPrinter &printer) {
  printer << " ";
  printNumber(printer, getValue());
  printTrailer(printer, getType());
}

LogicalResult ConstantOp::verify() {
  Type given = cast<TypedAttr>(getValue()).getType();
  if (isa<SymbolType>(getType()) && isScalarType(given))
    return success();
  return verifyType(*this, "the value", given, getType());
}

OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValue(); }

ParseResult SizeOp::parse(OpAsmParser &parser, OperationState &state) {
  Attribute size;
  if (parseSize(parser, size))
    return failure();
  OpBuilder builder(parser.getContext());
  build(builder, state, builder.getI64Type(), size);
  return success();
}

void SizeOp::print(OpAsmPrinter &printer) {
  printer << " " << sizeToString(getValue());
}

LogicalResult SizeOp::verify() {
  return isSize(getValue()) ? success() : emitError("expected a size");
}

OpFoldResult SizeOp::fold(FoldAdaptor) {
  return asConstant(getValue()) ? getValue() : Attribute();
}

/// The queries are parsed as the calls that expressions may hold.
static ParseResult parseQuery(OpAsmParser &parser, OperationState &state) {
  Expression call;
  call.loc = parser.getNameLoc();
  call.function = state.name.stripDialect();
  auto delimiter = peek(parser) == '(' ? AsmParser::Delimiter::Paren
                                       : AsmParser::Delimiter::None;
  if (parser.parseCommaSeparatedList(delimiter, [&] {
        FailureOr<Expression> arg = parseExpression(parser);
        if (succeeded(arg))
          call.args.push_back(std::move(*arg));
        return ParseResult(arg);
      }))
    return failure();
  StatementParser statement(parser);
  return statement.finish(statement.emit(call), state);
}

ParseResult ProgramIdOp::parse(OpAsmParser &parser, OperationState &state) {
  return parseQuery(parser, state);
}

void ProgramIdOp::print(OpAsmPrinter &printer) { printer << " " << getAxis(); }

LogicalResult ProgramIdOp::verify() {
  auto kernel = (*this)->getParentOfType<KernelOp>();
  if (!kernel || getAxis() < kernel.getGrid().size())
    return success();
  return emitError() << "there is no axis " << getAxis()
                     << " in a grid of rank " << kernel.getGrid().size();
}

ParseResult DimOp::parse(OpAsmParser &parser, OperationState &state) {
  return parseQuery(parser, state);
}

void DimOp::print(OpAsmPrinter &printer) {
  printer << " " << getView() << ", " << getAxis();
}

LogicalResult DimOp::verify() {
  return verifyAxis(getLoc(), "measure", getAxis(), getView().getType());
}

ParseResult PresentOp::parse(OpAsmParser &parser, OperationState &state) {
  return parseQuery(parser, state);
}

void PresentOp::print(OpAsmPrinter &printer) { printer << " " << getView(); }

ParseResult BitsOp::parse(OpAsmParser &parser, OperationState &state) {
  return parseQuery(parser, state);
}

void BitsOp::print(OpAsmPrinter &printer) { printer << " " << getView(); }

ParseResult IotaOp::parse(OpAsmParser &parser, OperationState &state) {
  int32_t axis = 0;
  Type type;
  bool named = succeeded(parser.parseOptionalKeyword("along"));
  if ((named && parser.parseInteger(axis)) || parser.parseColon() ||
      parseShortType(parser, type))
    return failure();
  OpBuilder builder(parser.getContext());
  build(builder, state, type, named ? axis : shapeOf(type).size() - 1);
  return success();
}

void IotaOp::print(OpAsmPrinter &printer) {
  printer << " along " << getAxis();
  printTrailer(printer, getType());
}

LogicalResult IotaOp::verify() {
  if (failed(verifyAxis(getLoc(), "count", getAxisAttr().getInt(), getType())))
    return failure();
  return verifyElement(
      *this, elementOf(getType()),
      [](Type type) { return type.isInteger(32) || type.isInteger(64); },
      "i32 or i64");
}

ParseResult CheckOp::parse(OpAsmParser &parser, OperationState &state) {
  StatementParser statement(parser);
  Value condition = statement.parseValue();
  std::string message;
  if (!condition || parser.parseComma() || parser.parseString(&message))
    return failure();
  SmallVector<Value> args;
  while (succeeded(parser.parseOptionalComma()))
    if (!args.emplace_back(statement.parseValue()))
      return failure();
  build(statement.build(), state, condition, message, args);
  return success();
}

void CheckOp::print(OpAsmPrinter &printer) {
  printer << " " << getCondition() << ", ";
  printer.printString(getMessage());
  for (Value arg : getArgs())
    printer << ", " << arg;
}

LogicalResult CheckOp::verify() {
  Type type = getCondition().getType();
  if (failed(verifyType(*this, "the condition", type,
                        withElement(type, IntegerType::get(getContext(), 1)))))
    return failure();
  auto kernel = (*this)->getParentOfType<KernelOp>();
  if (kernel && kernel.isKernel() && !getArgs().empty())
    return emitError(
        "only a check in a host body can put values in its message");
  if (getMessage().count("{}") != getArgs().size())
    return emitError() << "the message has " << getMessage().count("{}")
                       << " '{}', but " << getArgs().size()
                       << " value(s) follow";
  return success();
}

ParseResult PrintOp::parse(OpAsmParser &parser, OperationState &state) {
  StatementParser statement(parser);
  std::string label;
  std::array<Value, 2> values;
  if (parser.parseString(&label) || parser.parseComma() ||
      !(values[0] = statement.parseValue()) || statement.parseMask(values[1]) ||
      statement.unify(values, parser.getNameLoc()))
    return failure();
  build(statement.build(), state, label, values[0], values[1]);
  return success();
}

void PrintOp::print(OpAsmPrinter &printer) {
  printer << " ";
  printer.printString(getLabel());
  printer << ", " << getValue();
  if (getMask())
    printer << " where " << getMask();
}

LogicalResult PrintOp::verify() {
  return verifyMask(*this, getMask(), getValue());
}

} // namespace tilewright::tile
