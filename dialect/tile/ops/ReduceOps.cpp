//===- ReduceOps.cpp - Reduce and scan ------------------------------------===//
//
// A named kind is only a spelling: the parser writes out its combiner and its
// identity, so that everything later deals with one form.
//
//===----------------------------------------------------------------------===//

#include "dialect/tile/Size.h"
#include "dialect/Syntax.h"
#include "dialect/tile/Verify.h"

using namespace mlir;

namespace tilewright::tile {

/// The identity of a named kind, before the cast to the element type, which
/// saturates infinities. Null for an unknown name.
static Attribute identityOf(StringRef kind, Builder &builder) {
  return llvm::StringSwitch<Attribute>(kind)
      .Cases({"add", "or", "xor"}, builder.getI64IntegerAttr(0))
      .Case("mul", builder.getI64IntegerAttr(1))
      .Case("and", builder.getI64IntegerAttr(-1))
      .Case("min", builder.getF64FloatAttr(INFINITY))
      .Case("max", builder.getF64FloatAttr(-INFINITY))
      .Default({});
}

static Shape reducedShape(Value input, unsigned axis) {
  Shape shape(shapeOf(input));
  shape[axis] = constantSize(input.getContext(), 1);
  return shape;
}

/// A word and then a value, as in `sum %v`, is no expression.
static bool startsWithBareWord(const char *text) {
  const char *end = text;
  while (llvm::isAlpha(*end))
    ++end;
  return end != text && end[0] == ' ' && end[1] == '%';
}

namespace {
/// What reduce and scan have in common.
struct CombiningParser {
  explicit CombiningParser(OpAsmParser &parser)
      : parser(parser), statement(parser) {}

  ParseResult parseOperands(StringRef verb) {
    for (StringRef name : {"add", "mul", "min", "max", "and", "or", "xor"})
      if (kind.empty() && succeeded(parser.parseOptionalKeyword(name)))
        kind = name;
    SMLoc loc = parser.getCurrentLocation();
    if (kind.empty() && startsWithBareWord(loc.getPointer()))
      return parser.emitError(loc, "expected a tile, or a kind: add, mul, min, "
                                   "max, and, or, xor");
    if (parser.parseCommaSeparatedList([&] {
          return success(inputs.emplace_back(statement.parseValue()) !=
                         nullptr);
        }) ||
        statement.unify(inputs, loc))
      return failure();
    Type type = inputs.front().getType();
    if (!isa<TileType>(type))
      return parser.emitError(loc)
             << verb << " takes tiles, not a " << describe(type);
    if (!kind.empty() && inputs.size() > 1)
      return parser.emitError(loc)
             << "a named kind takes one tile; for several, write a combiner";

    allAxes = failed(parser.parseOptionalKeyword("along"));
    if (allAxes)
      axes = llvm::to_vector(llvm::seq<int32_t>(shapeOf(type).size()));
    else if (peek(parser) == '[' ? parseAxes(parser, axes)
                                 : parser.parseInteger(axes.emplace_back()))
      return failure();
    if (axes.empty())
      return parser.emitError(loc, "'along' needs at least one axis");
    return verifyAxes(statement.build().getLoc(), verb, axes, type);
  }

  ParseResult parseInits() {
    SMLoc loc = parser.getCurrentLocation();
    if (parser.parseOptionalKeyword("init")) {
      if (kind.empty())
        return parser.emitError(parser.getNameLoc(),
                                "expected init(...) and a combiner, or a kind "
                                "before the operand: add, mul, min, max, and, "
                                "or, xor");
      TileBuilder &b = statement.build();
      inits.push_back(b.constant(identityOf(kind, b), elementOf(inputs[0])));
      return success();
    }
    if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, [&] {
          Type hint = elementOf(inputs[inits.size() % inputs.size()]);
          return success(inits.emplace_back(statement.parseValue(hint)) !=
                         nullptr);
        }))
      return failure();
    if (inits.size() != inputs.size())
      return parser.emitError(loc, "init needs one value for each tile");
    return success();
  }

  ParseResult parseCombiner(Region &region) {
    auto types =
        llvm::map_to_vector(inputs, [](Value v) { return elementOf(v); });
    if (!kind.empty()) {
      TileBuilder b(statement.build().getLoc(), parser.getContext());
      Block *block = b.createBlock(&region, {}, {types[0], types[0]},
                                   {b.getLoc(), b.getLoc()});
      OperationName name(("tile." + kind).str(), parser.getContext());
      YieldOp::create(b, b.elementwise(name, block->getArguments()));
      return success();
    }
    SMLoc loc = parser.getCurrentLocation();
    SmallVector<OpAsmParser::Argument> args;
    if (parser.parseArgumentList(args, AsmParser::Delimiter::Paren))
      return failure();
    if (args.size() != 2 * types.size())
      return parser.emitError(loc)
             << "the combiner takes " << 2 * types.size()
             << " arguments: two groups of " << types.size();
    for (auto [index, arg] : llvm::enumerate(args))
      arg.type = types[index % types.size()];
    if (parseBlock(parser, region, args, TypeRange(types)))
      return failure();
    // The combiner may be copied, so its expressions have to be inside it.
    ExpressionScope::current()->placeInto(region);
    return success();
  }

  OpAsmParser &parser;
  StatementParser statement;
  StringRef kind;
  SmallVector<Value> inputs, inits;
  SmallVector<int32_t> axes;
  bool allAxes = false;
};
} // namespace

template <typename Op>
static void printCombining(OpAsmPrinter &printer, Op op, StringRef flags) {
  Block &body = *op.getBody();
  Operation &first = body.front();
  Builder builder(op.getContext());
  bool named = body.getOperations().size() == 2 &&
               identityOf(first.getName().stripDialect(), builder) &&
               llvm::equal(first.getOperands(), body.getArguments()) &&
               llvm::equal(first.getResults(), body.back().getOperands());
  if (named)
    printer << " " << first.getName().stripDialect();
  printer << " " << op.getInputs() << " along " << op.getAxis() << flags
          << " init(" << op.getInits() << ")";
  if (!named) {
    printer << " (" << body.getArguments() << ") ";
    printer.printRegion(op.getCombiner(), /*printEntryBlockArgs=*/false);
  }
}

template <typename Op>
static LogicalResult verifyCombining(Op op) {
  StringRef verb = op->getName().stripDialect();
  size_t count = op.getInputs().size();
  Block &body = *op.getBody();
  auto yield = body.empty() ? nullptr : dyn_cast<YieldOp>(body.back());
  if (count == 0 || op.getNumResults() != count ||
      op.getNumOperands() != 2 * count || body.getNumArguments() != 2 * count ||
      !yield || yield.getNumOperands() != count)
    return op.emitError() << verb << " needs, for each tile, an init, two "
                          << "combiner arguments, a yielded value and a result";
  Value first = op.getInputs().front();
  if (failed(verifyAxis(op.getLoc(), verb, op.getAxisAttr().getInt(),
                        first.getType())))
    return failure();
  Shape shape = isa<ReduceOp>(op) ? reducedShape(first, op.getAxis())
                                  : Shape(shapeOf(first));
  for (auto [i, input] : llvm::enumerate(op.getInputs())) {
    Type element = elementOf(input);
    Value result = op->getResult(i);
    if (failed(verifyType(op, "each operand", input.getType(),
                          withElement(first.getType(), element))) ||
        failed(verifyType(op, "the result",
                          valueType(shapeOf(result), elementOf(result)),
                          valueType(shape, element))) ||
        failed(verifyType(op, "the init", op.getInits()[i].getType(), element)))
      return failure();
    for (Value scalar :
         {Value(body.getArgument(i)), Value(body.getArgument(count + i)),
          yield.getOperand(i)})
      if (failed(verifyType(op, "the combiner's value", scalar.getType(),
                            element)))
        return failure();
  }
  for (Operation &inner : body.without_terminator())
    if (!isa<ElementwiseOp, ConstantOp, SizeOp, CallOp>(inner) ||
        !llvm::all_of(inner.getResultTypes(), isScalarType))
      return inner.emitError(
          "a combiner may only use elementwise ops on scalars");
  return success();
}

ParseResult ReduceOp::parse(OpAsmParser &parser, OperationState &state) {
  CombiningParser c(parser);
  Region &combiner = *state.addRegion();
  if (c.parseOperands("reduce") || c.parseInits() || c.parseCombiner(combiner))
    return failure();
  if (c.allAxes && c.inputs.size() > 1)
    return parser.emitError(parser.getNameLoc(),
                            "a reduce of several tiles needs 'along'");

  // Inner axes first: those are the ones that a thread tends to hold.
  llvm::sort(c.axes, std::greater<>());
  TileBuilder &b = c.statement.build();
  ReduceOp last;
  for (int32_t axis : c.axes) {
    auto types = llvm::map_to_vector(c.inputs, [&](Value input) {
      return valueType(reducedShape(input, axis), elementOf(input));
    });
    last = create(b, types, c.inputs, c.inits, axis);
    IRMapping mapping;
    combiner.cloneInto(&last.getCombiner(), mapping);
    c.inputs = last.getResults();
  }
  state.regions.clear();
  Value result = c.inputs.front();
  if (c.allAxes)
    return c.statement.finish(
        ReshapeOp::create(b, elementOf(result), result).getResult(), state);

  // Only the passes' output has a type here, for the sake of its layout.
  Type type;
  if (succeeded(parser.parseOptionalColon()) && parseShortType(parser, type))
    return failure();
  for (Value value : last.getResults())
    if (type)
      value.setType(withElement(type, elementOf(value)));
  return c.statement.finish(last.getOperation(), state);
}

void ReduceOp::print(OpAsmPrinter &printer) {
  printCombining(printer, *this, "");
  printTrailer(printer, getType(0));
}
LogicalResult ReduceOp::verifyRegions() { return verifyCombining(*this); }

ParseResult ScanOp::parse(OpAsmParser &parser, OperationState &state) {
  CombiningParser c(parser);
  if (c.parseOperands("scan"))
    return failure();
  if (c.axes.size() != 1)
    return parser.emitError(parser.getNameLoc(),
                            "scan needs 'along' and one axis");
  bool reverse = succeeded(parser.parseOptionalKeyword("reverse"));
  if (c.parseInits())
    return failure();
  build(c.statement.build(), state, ValueRange(c.inputs).getTypes(), c.inputs,
        c.inits, c.axes.front(), reverse);
  return c.parseCombiner(*state.regions.front());
}

void ScanOp::print(OpAsmPrinter &printer) {
  printCombining(printer, *this, getReverse() ? " reverse" : "");
}
LogicalResult ScanOp::verifyRegions() { return verifyCombining(*this); }

} // namespace tilewright::tile
