//===- MemoryOps.cpp - Load, store, gather, scatter and atomic ------------===//

#include "dialect/Syntax.h"
#include "dialect/tile/Verify.h"

using namespace mlir;

namespace tilewright::tile {

std::optional<ArrayRef<int32_t>> blockAxes(AccessOp op) {
  if (auto load = dyn_cast<LoadOp>(*op))
    return load.getAxes();
  if (auto store = dyn_cast<StoreOp>(*op))
    return store.getAxes();
  return std::nullopt;
}

Value rotationOf(AccessOp op) {
  if (auto load = dyn_cast<LoadOp>(*op))
    return load.getRotation();
  if (auto store = dyn_cast<StoreOp>(*op))
    return store.getRotation();
  return {};
}

/// The view's last axes, as many as the tile has.
static SmallVector<int32_t> defaultAxes(Value view, Type tile) {
  auto end = static_cast<int32_t>(shapeOf(view).size());
  auto rank = static_cast<int32_t>(shapeOf(tile).size());
  return llvm::to_vector(llvm::seq(std::max(end - rank, 0), end));
}

namespace {
/// `%view[indices] along [...] pad p where m`, and for a write, its value.
struct AccessParser {
  explicit AccessParser(OpAsmParser &parser)
      : parser(parser), statement(parser) {}

  ParseResult parseRead(bool block) {
    if (parsePlace(block))
      return failure();
    pad = parser.parseOptionalKeyword("pad")
              ? statement.build().zero(elementOf(view))
              : statement.parseValue(elementOf(view));
    if (!pad || parseTail())
      return failure();
    pad = statement.build().cast(pad, elementOf(view));
    if (!block && peek(parser) != ':')
      return success();
    if (parser.parseColon() || parseShortType(parser, type))
      return failure();
    if (!isValueType(type))
      return parser.emitError(parser.getNameLoc())
             << "cannot read a " << describe(type);
    return success();
  }

  ParseResult parseWrite(bool block, OperationState &state) {
    FailureOr<Expression> written = parseExpression(parser);
    SmallVector<Value, 1> values;
    if (failed(written) || parser.parseComma() || parsePlace(block) ||
        parseTail() || statement.emitAlike(*written, elementOf(view), values))
      return failure();
    value = statement.at(written->loc).cast(values[0], elementOf(view));
    state.addAttributes(notes);
    return unify(block);
  }

  /// Gives the value, the mask and any tiles of indices one shape.
  ParseResult unify(bool block) {
    SmallVector<Value> all = {value, mask};
    if (!block)
      llvm::append_range(all, indices);
    if (statement.unify(all, parser.getNameLoc()))
      return failure();
    value = all[0];
    mask = all[1];
    if (!block)
      indices.assign(all.begin() + 2, all.end());
    return success();
  }

  ParseResult broadcastToType(Value &operand) {
    return success(!operand || (operand = statement.broadcast(
                                    operand, type, parser.getNameLoc())));
  }

  ParseResult finishRead(Value read, OperationState &state) {
    read.getDefiningOp()->setDiscardableAttrs(notes);
    return statement.finish(
        statement.build().cast(read, elementOf(type ? type : read.getType())),
        state);
  }

  ParseResult parseTail() {
    return failure(statement.parseMask(mask) ||
                   parser.parseOptionalAttrDict(notes));
  }

  ParseResult parsePlace(bool block) {
    if (!(view = statement.parseView()) ||
        statement.parseIndices(view, indices))
      return failure();
    if (!block)
      return success();
    if (!llvm::all_of(ValueRange(indices).getTypes(), isScalarType))
      return parser.emitError(parser.getNameLoc(),
                              "offsets must be scalars; for tiles of indices, "
                              "use gather or scatter");
    return failure((succeeded(parser.parseOptionalKeyword("along")) &&
                    parseAxes(parser, axes.emplace())) ||
                   (succeeded(parser.parseOptionalKeyword("rotate")) &&
                    !(rotation = statement.parseIndex())));
  }

  OpAsmParser &parser;
  StatementParser statement;
  Value view, value, pad, mask, rotation;
  SmallVector<Value> indices;
  std::optional<SmallVector<int32_t>> axes;
  Type type;
  /// What the passes have noted on the op.
  NamedAttrList notes;
};
} // namespace

static void printAccess(OpAsmPrinter &printer, AccessOp op, Value pad = {}) {
  printer << " ";
  if (writes(op))
    printer << op.getData() << ", ";
  printer << op.getView() << "[" << op.getIndices() << "]";
  std::optional<ArrayRef<int32_t>> axes = blockAxes(op);
  if (axes &&
      !llvm::equal(*axes, defaultAxes(op.getView(), op.getData().getType()))) {
    printer << " along ";
    printAxes(printer, *axes);
  }
  if (Value rotation = rotationOf(op))
    printer << " rotate " << rotation;
  if (pad)
    printer << " pad " << pad;
  if (op.getMask())
    printer << " where " << op.getMask();
  printer.printOptionalAttrDict(op->getDiscardableAttrDictionary().getValue());
  if (pad)
    printTrailer(printer, op.getData().getType());
}

static LogicalResult verifyAccess(AccessOp op, Value pad = {}) {
  ViewType view = op.getView().getType();
  Type data = op.getData().getType();
  if (op.getIndices().size() != view.getRank())
    return op.emitError() << "a " << describe(view) << " takes "
                          << view.getRank() << " indices, but was given "
                          << op.getIndices().size();
  if (failed(verifyType(op, "the data", data,
                        withElement(data, elementOf(view)))) ||
      failed(verifyMask(op, op.getMask(), op.getData())) ||
      (pad && failed(verifyType(op, "the pad value", pad.getType(),
                                elementOf(view)))) ||
      (writes(op) && failed(verifyWritable(op, op.getView()))))
    return failure();

  if (std::optional<ArrayRef<int32_t>> axes = blockAxes(op)) {
    if (shapeOf(data).size() > view.getRank())
      return op.emitError() << "a " << describe(data)
                            << " has more axes than a " << describe(view);
    if (axes->size() != shapeOf(data).size())
      return op.emitError() << "'along' names " << axes->size()
                            << " axes for a " << describe(data);
    return verifyAxes(op.getLoc(), op->getName().stripDialect(), *axes, view);
  }
  Type index = withElement(data, IntegerType::get(op.getContext(), 64));
  for (Type type : op.getIndices().getTypes())
    if (failed(verifyType(op, "each index", type, index)))
      return failure();
  return success();
}

ParseResult LoadOp::parse(OpAsmParser &parser, OperationState &state) {
  AccessParser a(parser);
  if (a.parseRead(true) || a.broadcastToType(a.mask))
    return failure();
  return a.finishRead(
      create(a.statement.build(), withElement(a.type, elementOf(a.view)),
             a.view, a.indices, a.axes.value_or(defaultAxes(a.view, a.type)),
             a.pad, a.mask, a.rotation),
      state);
}
void LoadOp::print(OpAsmPrinter &p) { printAccess(p, *this, getPad()); }
LogicalResult LoadOp::verify() { return verifyAccess(*this, getPad()); }

ParseResult StoreOp::parse(OpAsmParser &parser, OperationState &state) {
  AccessParser a(parser);
  if (a.parseWrite(true, state))
    return failure();
  build(a.statement.build(), state, a.value, a.view, a.indices,
        a.axes.value_or(defaultAxes(a.view, a.value.getType())), a.mask,
        a.rotation);
  return success();
}
void StoreOp::print(OpAsmPrinter &p) { printAccess(p, *this); }
LogicalResult StoreOp::verify() { return verifyAccess(*this); }

ParseResult GatherOp::parse(OpAsmParser &parser, OperationState &state) {
  AccessParser a(parser);
  if (a.parseRead(false) || a.unify(false))
    return failure();
  Value first = a.indices.empty() ? a.mask : a.indices.front();
  if (!a.type)
    a.type = withElement((first ? first : a.pad).getType(), elementOf(a.view));
  for (Value &index : a.indices)
    if (a.broadcastToType(index))
      return failure();
  if (a.broadcastToType(a.mask))
    return failure();
  return a.finishRead(create(a.statement.build(),
                             withElement(a.type, elementOf(a.view)), a.view,
                             a.indices, a.pad, a.mask),
                      state);
}
void GatherOp::print(OpAsmPrinter &p) { printAccess(p, *this, getPad()); }
LogicalResult GatherOp::verify() { return verifyAccess(*this, getPad()); }

ParseResult ScatterOp::parse(OpAsmParser &parser, OperationState &state) {
  AccessParser a(parser);
  if (a.parseWrite(false, state))
    return failure();
  build(a.statement.build(), state, a.value, a.view, a.indices, a.mask);
  return success();
}
void ScatterOp::print(OpAsmPrinter &p) { printAccess(p, *this); }
LogicalResult ScatterOp::verify() { return verifyAccess(*this); }

ParseResult AtomicOp::parse(OpAsmParser &parser, OperationState &state) {
  SMLoc loc = parser.getCurrentLocation();
  StringRef name;
  if (parser.parseKeyword(&name))
    return failure();
  std::optional<AtomicKind> kind = symbolizeAtomicKind(name);
  if (!kind)
    return parser.emitError(loc, "expected add, min, max, and, or, xor or "
                                 "exchange");
  AccessParser a(parser);
  if (a.parseWrite(false, state))
    return failure();
  build(a.statement.build(), state, a.value.getType(), *kind, a.value, a.view,
        a.indices, a.mask);
  return success();
}

void AtomicOp::print(OpAsmPrinter &p) {
  p << " " << stringifyAtomicKind(getKind());
  printAccess(p, *this);
}

LogicalResult AtomicOp::verify() {
  if (failed(verifyAccess(*this)) ||
      failed(verifyType(*this, "the result", getType(), getValue().getType())))
    return failure();
  bool floats =
      getKind() == AtomicKind::Add || getKind() == AtomicKind::Exchange;
  return verifyElement(
      *this, elementOf(getType()),
      [&](Type type) {
        return byteSize(type) >= 4 && (floats || type.isInteger());
      },
      floats ? "i32, i64, f32 or f64" : "i32 or i64");
}

} // namespace tilewright::tile
