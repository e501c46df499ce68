//===- ShapeOps.cpp - Ops that move a tile's elements ---------------------===//

#include "dialect/tile/Size.h"
#include "dialect/Syntax.h"
#include "dialect/tile/Verify.h"

using namespace mlir;

namespace tilewright::tile {

/// `%source : type`, where the type is the result's.
static ParseResult parseRetyping(OpAsmParser &parser, OperationState &state) {
  StatementParser statement(parser);
  FailureOr<Expression> source = parseExpression(parser);
  Type type;
  if (failed(source) || parser.parseColon() || parseShortType(parser, type) ||
      statement.emitAlike(*source, elementOf(type), state.operands))
    return failure();
  state.addTypes(type);
  return success();
}

static void printShapeOp(OpAsmPrinter &printer, Operation *op) {
  printer << " " << op->getOperands();
  printTrailer(printer, op->getResult(0).getType());
}

/// The type of `results` results: as written after `:`, or else `inferred`.
static ParseResult parseResultTypes(OpAsmParser &parser, OperationState &state,
                                    Type inferred, unsigned results = 1) {
  if (succeeded(parser.parseOptionalColon()) &&
      parseShortType(parser, inferred))
    return failure();
  state.types.append(results, inferred);
  return success();
}

/// Checks the results' shape and element type. Layouts are the passes' concern.
static LogicalResult verifyResults(Operation *op, ShapeRef shape) {
  Type expected = valueType(shape, elementOf(op->getOperand(0)));
  for (Type type : op->getResultTypes())
    if (failed(verifyType(op, "the result",
                          valueType(shapeOf(type), elementOf(type)), expected)))
      return failure();
  return success();
}

ParseResult BroadcastOp::parse(OpAsmParser &parser, OperationState &state) {
  return parseRetyping(parser, state);
}
void BroadcastOp::print(OpAsmPrinter &p) { printShapeOp(p, *this); }

LogicalResult BroadcastOp::verify() {
  if (!broadcastsTo(shapeOf(getSource()), shapeOf(getType())))
    return emitError() << "cannot broadcast " << describe(getSource().getType())
                       << " to " << describe(getType());
  return verifyResults(*this, shapeOf(getType()));
}

OpFoldResult BroadcastOp::fold(FoldAdaptor) {
  if (getSource().getType() == getType())
    return getSource();
  auto inner = getSource().getDefiningOp<BroadcastOp>();
  if (!inner)
    return {};
  getSourceMutable().assign(inner.getSource());
  return getResult();
}

ParseResult ReshapeOp::parse(OpAsmParser &parser, OperationState &state) {
  return parseRetyping(parser, state);
}
void ReshapeOp::print(OpAsmPrinter &p) { printShapeOp(p, *this); }

LogicalResult ReshapeOp::verify() {
  // A size that divides unevenly is known only once symbols have values, and
  // the op's meaning covers that case.
  auto kernel = (*this)->getParentOfType<KernelOp>();
  if (!(kernel && kernel.getSizeFacts()) &&
      !sameElementCount(shapeOf(getSource()), shapeOf(getType())))
    return emitError() << "cannot reshape " << describe(getSource().getType())
                       << " to " << describe(getType())
                       << ", which has another number of elements";
  return verifyResults(*this, shapeOf(getType()));
}

OpFoldResult ReshapeOp::fold(FoldAdaptor) {
  return getSource().getType() == getType() ? getSource() : Value();
}

static Shape permuted(ShapeRef shape, ArrayRef<int32_t> order) {
  return llvm::map_to_vector<4>(order,
                                [&](int32_t axis) { return shape[axis]; });
}

static LogicalResult verifyOrder(Location loc, ArrayRef<int32_t> order,
                                 Type source) {
  if (order.size() != shapeOf(source).size())
    return emitError(loc) << "the order names " << order.size()
                          << " axes for a " << describe(source);
  return verifyAxes(loc, "permute", order, source);
}

ParseResult PermuteOp::parse(OpAsmParser &parser, OperationState &state) {
  StatementParser statement(parser);
  FailureOr<Expression> expression = parseExpression(parser);
  Value source = failed(expression) ? Value() : statement.emit(*expression);
  SmallVector<int32_t> order;
  if (!source || parseAxes(parser, order) ||
      failed(verifyOrder(state.location, order, source.getType())))
    return failure();
  Shape shape = permuted(shapeOf(source), order);
  Type type =
      isa<ViewType>(source.getType())
          ? ViewType::get(parser.getContext(), shape, elementOf(source), 0)
          : valueType(shape, elementOf(source));
  build(statement.build(), state, type, source, order);
  state.types.clear();
  return parseResultTypes(parser, state, type);
}

void PermuteOp::print(OpAsmPrinter &printer) {
  printer << " " << getSource() << " ";
  printAxes(printer, getOrder());
  printTrailer(printer, getType());
}

LogicalResult PermuteOp::verify() {
  if (isa<ViewType>(getType()) != isa<ViewType>(getSource().getType()))
    return emitError("cannot permute between a view and a tile");
  if (failed(verifyOrder(getLoc(), getOrder(), getSource().getType())))
    return failure();
  return verifyResults(*this, permuted(shapeOf(getSource()), getOrder()));
}

static LogicalResult verifySplittable(Location loc, Type source) {
  ShapeRef shape = shapeOf(source);
  if (shape.size() >= 2 && asConstant(shape.back()) == 2)
    return success();
  return emitError(loc) << "split takes a tile of two or more axes whose last "
                        << "extent is 2, not a " << describe(source);
}

ParseResult SplitOp::parse(OpAsmParser &parser, OperationState &state) {
  Value source = StatementParser(parser).parseValue();
  if (!source || failed(verifySplittable(state.location, source.getType())))
    return failure();
  state.addOperands(source);
  return parseResultTypes(
      parser, state, valueType(shapeOf(source).drop_back(), elementOf(source)),
      2);
}
void SplitOp::print(OpAsmPrinter &p) { printShapeOp(p, *this); }

LogicalResult SplitOp::verify() {
  if (failed(verifySplittable(getLoc(), getSource().getType())))
    return failure();
  return verifyResults(*this, shapeOf(getSource()).drop_back());
}

static Shape joined(Value half) {
  Shape shape(shapeOf(half));
  shape.push_back(constantSize(half.getContext(), 2));
  return shape;
}

ParseResult JoinOp::parse(OpAsmParser &parser, OperationState &state) {
  StatementParser statement(parser);
  FailureOr<Expression> first = parseExpression(parser);
  if (failed(first) || parser.parseComma())
    return failure();
  FailureOr<Expression> second = parseExpression(parser);
  if (failed(second) ||
      statement.emitAlike({*first, *second}, {}, state.operands) ||
      statement.unify(state.operands, parser.getNameLoc()))
    return failure();
  Value half = state.operands.front();
  return parseResultTypes(parser, state,
                          valueType(joined(half), elementOf(half)));
}
void JoinOp::print(OpAsmPrinter &p) { printShapeOp(p, *this); }

LogicalResult JoinOp::verify() {
  if (shapeOf(getType()).size() > kMaxRank)
    return emitError() << "the limit is " << kMaxRank << " axes";
  if (failed(verifyType(*this, "each operand", getSecond().getType(),
                        getFirst().getType())))
    return failure();
  return verifyResults(*this, joined(getFirst()));
}

ParseResult TakeOp::parse(OpAsmParser &parser, OperationState &state) {
  StatementParser statement(parser);
  Value source = statement.parseValue();
  SmallVector<Value> indices;
  if (!source || statement.parseIndices(source, indices) ||
      statement.unify(indices, parser.getNameLoc()))
    return failure();
  if (indices.empty() || !isa<TileType>(indices.front().getType()))
    return parser.emitError(parser.getNameLoc(),
                            "take needs a tile, and a tile among its indices");
  build(statement.build(), state,
        withElement(indices.front().getType(), elementOf(source)), source,
        indices);
  return success();
}

void TakeOp::print(OpAsmPrinter &printer) {
  printer << " " << getSource() << "[" << getIndices() << "]";
}

LogicalResult TakeOp::verify() {
  if (getIndices().size() != shapeOf(getSource()).size())
    return emitError("take needs one index for each axis of its source");
  Type index = withElement(getType(), IntegerType::get(getContext(), 64));
  for (Type type : getIndices().getTypes())
    if (failed(verifyType(*this, "each index", type, index)))
      return failure();
  return verifyResults(*this, shapeOf(getType()));
}

} // namespace tilewright::tile
