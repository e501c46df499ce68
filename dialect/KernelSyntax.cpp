//===- KernelSyntax.cpp - The signature of a tile.op ----------------------===//

#include "dialect/tile/Size.h"
#include "dialect/Syntax.h"

using namespace mlir;

namespace tilewright::tile {

using Delimiter = AsmParser::Delimiter;

static ParseResult parseName(OpAsmParser &parser, StringAttr &name) {
  StringRef keyword;
  if (parser.parseKeyword(&keyword))
    return failure();
  name = parser.getBuilder().getStringAttr(keyword);
  return success();
}

/// `T in [f32, f16]` or `ROWS in [1, 2] = size`.
static ParseResult parseChoice(OpAsmParser &parser,
                               SmallVectorImpl<Attribute> &choices) {
  StringAttr name;
  SmallVector<Attribute> values;
  Attribute preferred;
  auto parseValue = [&]() -> ParseResult {
    if (llvm::isDigit(peek(parser)) || peek(parser) == '-')
      return parseSize(parser, values.emplace_back());
    Type type;
    if (parseShortType(parser, type))
      return failure();
    values.push_back(TypeAttr::get(type));
    return success();
  };
  if (parseName(parser, name) || parser.parseKeyword("in") ||
      parser.parseCommaSeparatedList(Delimiter::Square, parseValue) ||
      (succeeded(parser.parseOptionalEqual()) && parseSize(parser, preferred)))
    return failure();
  choices.push_back(ChoiceAttr::get(parser.getContext(), name,
                                    parser.getBuilder().getArrayAttr(values),
                                    preferred));
  return success();
}

static ParseResult parseDefault(OpAsmParser &parser, Attribute &value) {
  FailureOr<Expression> number = parseExpression(parser);
  if (failed(number))
    return failure();
  value =
      number->size && asConstant(number->size) ? number->size : number->number;
  if (!value)
    return parser.emitError(number->loc, "a default must be a number");
  return success();
}

/// `%x: inout optional type reuses %y as N = 1`
static ParseResult parseParam(OpAsmParser &parser, Role role,
                              OpAsmParser::Argument &arg,
                              SmallVectorImpl<Attribute> &params) {
  Builder &builder = parser.getBuilder();
  if (parser.parseArgument(arg) || parser.parseColon())
    return failure();
  if (role == Role::In && succeeded(parser.parseOptionalKeyword("inout")))
    role = Role::InOut;
  bool optional = succeeded(parser.parseOptionalKeyword("optional"));
  OpAsmParser::UnresolvedOperand reused = {};
  StringAttr binds;
  Attribute defaultValue;
  if (parseShortType(parser, arg.type) ||
      (succeeded(parser.parseOptionalKeyword("reuses")) &&
       parser.parseOperand(reused)) ||
      (succeeded(parser.parseOptionalKeyword("as")) &&
       parseName(parser, binds)) ||
      (succeeded(parser.parseOptionalEqual()) &&
       parseDefault(parser, defaultValue)))
    return failure();
  auto nameOf = [&](const OpAsmParser::UnresolvedOperand &operand) {
    return operand.name.empty()
               ? StringAttr()
               : builder.getStringAttr(operand.name.drop_front());
  };
  params.push_back(ParamAttr::get(parser.getContext(), nameOf(arg.ssaName),
                                  role, optional, nameOf(reused), binds,
                                  defaultValue));
  return success();
}

ParseResult KernelOp::parse(OpAsmParser &parser, OperationState &state) {
  Builder &builder = parser.getBuilder();
  if (succeeded(parser.parseOptionalKeyword("private")))
    state.addAttribute(getSymVisibilityAttrName(state.name),
                       builder.getStringAttr("private"));
  StringAttr name;
  SmallVector<Attribute> choices, tunables, params, grid;
  SmallVector<OpAsmParser::Argument> args;
  auto parseParams = [&](Role role) {
    return parser.parseCommaSeparatedList(Delimiter::Paren, [&] {
      return parseParam(parser, role, args.emplace_back(), params);
    });
  };
  auto parseClause = [&](StringRef keyword, function_ref<ParseResult()> item) {
    if (parser.parseOptionalKeyword(keyword))
      return ParseResult(success());
    return ParseResult(failure(parser.parseLParen() ||
                               parser.parseCommaSeparatedList(item) ||
                               parser.parseRParen()));
  };
  if (parser.parseSymbolName(name, getSymNameAttrName(state.name),
                             state.attributes) ||
      parser.parseCommaSeparatedList(
          Delimiter::OptionalLessGreater,
          [&] { return parseChoice(parser, choices); }) ||
      parseParams(Role::In) ||
      (succeeded(parser.parseOptionalArrow()) && parseParams(Role::Out)) ||
      parseClause("tune", [&] { return parseChoice(parser, tunables); }) ||
      parseClause("grid",
                  [&] { return parseSize(parser, grid.emplace_back()); }) ||
      parser.parseOptionalAttrDictWithKeyword(state.attributes))
    return failure();
  state.attributes.set(getChoicesAttrName(state.name),
                       builder.getArrayAttr(choices));
  state.attributes.set(getTunablesAttrName(state.name),
                       builder.getArrayAttr(tunables));
  state.attributes.set(getParamsAttrName(state.name),
                       builder.getArrayAttr(params));
  state.attributes.set(getGridAttrName(state.name), builder.getArrayAttr(grid));

  Region &body = *state.addRegion();
  ExpressionScope scope;
  if (parseBlock(parser, body, args, std::nullopt))
    return failure();
  scope.placeInto(body);
  return success();
}

static void printChoices(OpAsmPrinter &printer, StringRef open,
                         ArrayAttr choices, StringRef close) {
  if (choices.empty())
    return;
  printer << open;
  llvm::interleaveComma(
      choices.getAsRange<ChoiceAttr>(), printer, [&](ChoiceAttr choice) {
        printer << choice.getName().getValue() << " in [";
        llvm::interleaveComma(
            choice.getValues(), printer,
            [&](Attribute value) { printer.printAttributeWithoutType(value); });
        printer << "]";
        if (choice.getPreferred())
          printer << " = " << sizeToString(choice.getPreferred());
      });
  printer << close;
}

static void printParams(OpAsmPrinter &printer, KernelOp op, bool outputs) {
  auto args = llvm::make_filter_range(
      op.getBody()->getArguments(), [&](BlockArgument arg) {
        return (op.getParam(arg.getArgNumber()).getRole() == Role::Out) ==
               outputs;
      });
  if (outputs && args.empty())
    return;
  printer << (outputs ? " -> (" : "(");
  llvm::interleaveComma(args, printer, [&](BlockArgument arg) {
    ParamAttr param = op.getParam(arg.getArgNumber());
    printer << arg << ": " << (param.getRole() == Role::InOut ? "inout " : "")
            << (param.getOptional() ? "optional " : "");
    printShortType(printer, arg.getType());
    if (param.getReuses())
      printer << " reuses %" << param.getReuses().getValue();
    if (param.getBinds())
      printer << " as " << param.getBinds().getValue();
    if (param.getDefaultValue()) {
      printer << " = ";
      printNumber(printer, param.getDefaultValue());
    }
  });
  printer << ")";
}

void KernelOp::print(OpAsmPrinter &printer) {
  printer << (isPublic() ? " " : " private ");
  printer.printSymbolName(getSymName());
  printChoices(printer, "<", getChoices(), ">");
  printParams(printer, *this, false);
  printParams(printer, *this, true);
  printChoices(printer, " tune(", getTunables(), ")");
  if (isKernel())
    printer << " grid("
            << llvm::join(llvm::map_to_vector(getGrid(), sizeToString), ", ")
            << ")";
  printer.printOptionalAttrDictWithKeyword(
      (*this)->getAttrs(),
      {getSymNameAttrName(), getSymVisibilityAttrName(), getChoicesAttrName(),
       getTunablesAttrName(), getParamsAttrName(), getGridAttrName()});
  printer << " ";
  printer.printRegion(getBodyRegion(), /*printEntryBlockArgs=*/false);
}

void KernelOp::getAsmBlockArgumentNames(Region &region,
                                        OpAsmSetValueNameFn setName) {
  for (auto [arg, param] :
       llvm::zip(region.getArguments(), getParams().getAsRange<ParamAttr>()))
    setName(arg, param.getName());
}

} // namespace tilewright::tile
