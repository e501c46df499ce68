//===- ControlSyntax.cpp - let, for, if, while and yield ------------------===//

#include "dialect/tile/Size.h"
#include "dialect/Syntax.h"

using namespace mlir;

namespace tilewright::tile {

/// Parses a block of an scf op, and ends it with scf's own yield.
static ParseResult parseScfBlock(OpAsmParser &parser, Region &region,
                                 ArrayRef<OpAsmParser::Argument> args,
                                 std::optional<TypeRange> yields) {
  if (parseBlock(parser, region, args, yields))
    return failure();
  Block &block = region.front();
  OpBuilder builder(parser.getContext());
  builder.setInsertionPointToEnd(&block);
  if (!block.mightHaveTerminator()) {
    scf::YieldOp::create(builder,
                         parser.getEncodedSourceLoc(parser.getNameLoc()));
  } else if (auto yield = dyn_cast<YieldOp>(block.back())) {
    scf::YieldOp::create(builder, yield.getLoc(), yield.getValues());
    yield.erase();
  }
  return success();
}

/// An optional `iter(%name = value, ...)`. The values become operands, and
/// their types the results'.
static ParseResult parseCarried(OpAsmParser &parser, StatementParser &statement,
                                SmallVectorImpl<OpAsmParser::Argument> &args,
                                OperationState &state) {
  if (parser.parseOptionalKeyword("iter"))
    return success();
  return parser.parseCommaSeparatedList(
      AsmParser::Delimiter::Paren, [&]() -> ParseResult {
        Value init;
        if (parser.parseArgument(args.emplace_back()) || parser.parseEqual() ||
            !(init = statement.parseTypedValue()))
          return failure();
        args.back().type = init.getType();
        state.addOperands(init);
        state.addTypes(init.getType());
        return success();
      });
}

static Value expectScalar(OpAsmParser &parser, SMLoc loc, Value value,
                          unsigned width) {
  if (!value || value.getType().isInteger(width))
    return value;
  parser.emitError(loc) << "expected an 'i" << width << "', but this is a "
                        << describe(value.getType());
  return {};
}

template <typename Op>
static void become(OperationState &state) {
  state.name = OperationName(Op::getOperationName(), state.getContext());
}

ParseResult LetSpelling::parse(OpAsmParser &parser, OperationState &state) {
  StatementParser statement(parser);
  return statement.finish(statement.parseTypedValue(), state);
}

ParseResult ForSpelling::parse(OpAsmParser &parser, OperationState &state) {
  StatementParser statement(parser);
  auto parseBound = [&] {
    SMLoc loc = parser.getCurrentLocation();
    return expectScalar(parser, loc, statement.parseIndex(), 64);
  };
  SmallVector<OpAsmParser::Argument> args(1);
  args.front().type = parser.getBuilder().getI64Type();
  Value lower, upper, step;
  if (parser.parseArgument(args.front()) || parser.parseEqual() ||
      !(lower = parseBound()) || parser.parseKeyword("to") ||
      !(upper = parseBound()) ||
      (succeeded(parser.parseOptionalKeyword("step")) &&
       !(step = parseBound())))
    return failure();

  // scf.for leaves a step below 1 undefined.
  TileBuilder &b = statement.build();
  Attribute constant = step ? splatConstant(step) : Attribute();
  if (!step) {
    step = b.index(1);
  } else if (!constant || asConstant(constant) < 1) {
    upper = b.apply<SelectOp>(b.apply<GtOp>(step, b.index(0)), upper, lower);
    step = b.apply<MaxOp>(step, b.index(1));
  }
  become<scf::ForOp>(state);
  state.addOperands({lower, upper, step});
  if (parseCarried(parser, statement, args, state))
    return failure();
  return parseScfBlock(parser, *state.addRegion(), args,
                       TypeRange(state.types));
}

ParseResult IfSpelling::parse(OpAsmParser &parser, OperationState &state) {
  SMLoc loc = parser.getCurrentLocation();
  Value condition =
      expectScalar(parser, loc, StatementParser(parser).parseValue(), 1);
  Region &thenRegion = *state.addRegion(), &elseRegion = *state.addRegion();
  if (!condition || parseScfBlock(parser, thenRegion, {}, std::nullopt))
    return failure();
  become<scf::IfOp>(state);
  state.addOperands(condition);
  state.addTypes(thenRegion.front().back().getOperandTypes());
  if (succeeded(parser.parseOptionalKeyword("else")))
    return parseScfBlock(parser, elseRegion, {}, TypeRange(state.types));
  if (!state.types.empty())
    return parser.emitError(parser.getNameLoc(),
                            "an if that yields values needs an else");
  return success();
}

ParseResult WhileSpelling::parse(OpAsmParser &parser, OperationState &state) {
  StatementParser statement(parser);
  SmallVector<OpAsmParser::Argument> args;
  if (parseCarried(parser, statement, args, state))
    return failure();
  become<scf::WhileOp>(state);
  Block &before = state.addRegion()->emplaceBlock();
  for (OpAsmParser::Argument &arg : args)
    statement.locals[arg.ssaName.name] =
        before.addArgument(arg.type, state.location);
  SMLoc loc = parser.getCurrentLocation();
  Value condition = expectScalar(parser, loc, statement.parseValue(), 1);
  if (!condition)
    return failure();
  OpBuilder builder(parser.getContext());
  builder.setInsertionPointToEnd(&before);
  scf::ConditionOp::create(builder, state.location, condition,
                           before.getArguments());
  return parseScfBlock(parser, *state.addRegion(), args,
                       TypeRange(state.types));
}

// A spelling can be made only by naming it in MLIR's generic syntax.
#define TILE_SPELLING(Op)                                                      \
  void Op::print(OpAsmPrinter &) {}                                            \
  LogicalResult Op::verify() { return emitOpError("has no generic form"); }
TILE_SPELLING(LetSpelling)
TILE_SPELLING(ForSpelling)
TILE_SPELLING(IfSpelling)
TILE_SPELLING(WhileSpelling)
#undef TILE_SPELLING

ParseResult YieldOp::parse(OpAsmParser &parser, OperationState &state) {
  StatementParser statement(parser);
  ExpressionScope *scope = ExpressionScope::current();
  std::optional<TypeRange> types = scope ? scope->yields : std::nullopt;
  auto parseOne = [&]() -> ParseResult {
    SMLoc loc = parser.getCurrentLocation();
    size_t index = state.operands.size();
    Type type = types && index < types->size() ? (*types)[index] : Type();
    Value value = statement.parseTypedValue(type ? elementOf(type) : type);
    if (!value)
      return failure();
    if (type && (elementOf(value) != elementOf(type) ||
                 !broadcastsTo(shapeOf(value), shapeOf(type))))
      return parser.emitError(loc)
             << "expected a " << describe(type) << ", but this is a "
             << describe(value.getType());
    state.addOperands(type ? statement.broadcast(value, type, loc) : value);
    return success();
  };
  const char *next = parser.getCurrentLocation().getPointer();
  if (*next != '}' && std::strncmp(next, "loc(", 4) != 0 &&
      parser.parseCommaSeparatedList(parseOne))
    return failure();
  if (types && types->size() != state.operands.size())
    return parser.emitError(parser.getNameLoc())
           << "expected " << types->size() << " value(s), but this yields "
           << state.operands.size();
  return success();
}

void YieldOp::print(OpAsmPrinter &printer) {
  if (getNumOperands())
    printer << " " << getValues();
}

} // namespace tilewright::tile
