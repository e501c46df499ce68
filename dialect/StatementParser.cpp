//===- StatementParser.cpp - From expressions to ops ----------------------===//

#include "dialect/tile/Size.h"
#include "dialect/tile/Symbols.h"
#include "dialect/Syntax.h"

using namespace mlir;

namespace tilewright::tile {

StatementParser::StatementParser(OpAsmParser &parser)
    : parser(parser),
      builder(UnknownLoc::get(parser.getContext()), parser.getContext()) {
  ExpressionScope *scope = ExpressionScope::current();
  builder.setInsertionPointToEnd(scope ? &scope->waiting : &orphans);
}

TileBuilder &StatementParser::at(SMLoc loc) {
  builder.setLoc(parser.getEncodedSourceLoc(loc));
  return builder;
}

/// MLIR has no call that gives a named value's type. But asking for the value
/// with a type that none has makes it report the right one.
Value StatementParser::lookup(const OpAsmParser::UnresolvedOperand &operand) {
  if (Value local = locals.lookup(operand.name))
    return local;
  Type probe = builder.getNoneType(), found;
  SmallVector<Value, 1> values;
  {
    ScopedDiagnosticHandler listen(parser.getContext(), [&](Diagnostic &note) {
      for (DiagnosticArgument &arg : note.getArguments())
        if (arg.getKind() == DiagnosticArgument::DiagnosticArgumentKind::Type &&
            arg.getAsType() != probe)
          found = arg.getAsType();
      return success();
    });
    (void)parser.resolveOperand(operand, probe, values);
  }
  values.clear();
  if (!found)
    parser.emitError(operand.location)
        << operand.name << " is not defined here";
  else if (succeeded(parser.resolveOperand(operand, found, values)))
    return values.front();
  return {};
}

static std::optional<RegisteredOperationName> lookupOp(const Expression &call,
                                                       MLIRContext *context) {
  return RegisteredOperationName::lookup(("tile." + call.function).str(),
                                         context);
}

static const ElementwiseOp::Concept *lookupFunction(const Expression &call,
                                                    MLIRContext *context) {
  std::optional<RegisteredOperationName> name = lookupOp(call, context);
  return name ? name->getInterface<ElementwiseOp>() : nullptr;
}

/// Whether the expression takes its element type from its surroundings. Sets
/// `real` if it then has to be a float.
static bool isUntyped(const Expression &expression, MLIRContext *context,
                      bool &real) {
  if (expression.size)
    return true;
  if (isa_and_present<FloatAttr>(expression.number))
    return real = true;
  const auto *function = lookupFunction(expression, context);
  if (!function)
    return false;
  ElementwiseKind kind = function->getKind();
  if (isComparison(kind) || isConversion(kind))
    return false;
  real |= isFloatOnly(kind);
  return llvm::all_of(
      llvm::drop_begin(expression.args, kind == ElementwiseKind::Select),
      [&](const Expression &arg) { return isUntyped(arg, context, real); });
}

ParseResult StatementParser::emitAlike(ArrayRef<Expression> expressions,
                                       Type hint,
                                       SmallVectorImpl<Value> &values) {
  size_t first = values.size();
  values.resize(first + expressions.size());
  MutableArrayRef<Value> results = MutableArrayRef(values).drop_front(first);
  Type common;
  bool real = false;
  for (auto [expression, value] : llvm::zip(expressions, results)) {
    if (isUntyped(expression, parser.getContext(), real))
      continue;
    if (!(value = emit(expression)))
      return failure();
    if (!isValueType(value.getType()))
      return parser.emitError(expression.loc)
             << "expected a tile or a scalar, but this is a "
             << describe(value.getType()) << "; load from it first";
    if (common && common != elementOf(value))
      return parser.emitError(expression.loc)
             << "operands differ in element type: " << describe(common)
             << " and " << describe(elementOf(value)) << "; cast one of them";
    common = elementOf(value);
  }
  if (!common)
    common = hint ? hint : real ? builder.getF32Type() : Type();
  for (auto [expression, value] : llvm::zip(expressions, results))
    if (!value && !(value = emit(expression, common)))
      return failure();
  return success();
}

/// Whether a finite `number` is infinite as a `type`.
static bool overflows(Attribute number, Type type) {
  return isa<FloatType>(type) && std::isinf(toScalar(number, type).real) &&
         !std::isinf(
             toScalar(number, Float64Type::get(type.getContext())).real);
}

Value StatementParser::emitNumber(const Expression &expression, Type hint) {
  TileBuilder &b = at(expression.loc);
  auto constant = [&](Attribute number, Type type) {
    if (!overflows(number, type))
      return b.constant(number, type);
    parser.emitError(expression.loc)
        << "this number is too large for " << describe(type)
        << "; compute in a wider type, or write inf";
    return Value();
  };
  if (auto boolean = dyn_cast_if_present<BoolAttr>(expression.number))
    return b.constant(boolean, b.getI1Type());
  if (expression.number) {
    if (!isa_and_present<IntegerType>(hint))
      return constant(expression.number, hint ? hint : b.getF32Type());
    parser.emitError(expression.loc)
        << "expected an " << describe(hint) << ", but this number is a float";
    return {};
  }
  if (isa_and_present<FloatType, SymbolType>(hint) && expression.divides) {
    parser.emitError(expression.loc, "this divides integers, and so rounds "
                                     "down; write a number with a point, or "
                                     "cast the quotient");
    return {};
  }
  Type type = hint ? hint : b.getI64Type();
  std::optional<int64_t> value = asConstant(expression.size);
  if (!value)
    return b.cast(b.size(expression.size), type);
  if (type.isInteger() && !llvm::isIntN(type.getIntOrFloatBitWidth(), *value) &&
      !llvm::isUIntN(type.getIntOrFloatBitWidth(), *value)) {
    parser.emitError(expression.loc)
        << *value << " does not fit in " << describe(type);
    return {};
  }
  return constant(expression.size, type);
}

/// `program_id(0)`, `present(%x)`, `bits(%x)` and `dim(%x, 0)`.
Value StatementParser::emitQuery(const Expression &call) {
  bool takesView = call.function != "program_id";
  bool takesAxis = call.function != "present" && call.function != "bits";
  Attribute last = call.args.empty() ? Attribute() : call.args.back().size;
  int64_t axis = last ? asConstant(last).value_or(-1) : -1;
  Value view;
  bool wellFormed = call.args.size() == size_t(takesView) + takesAxis &&
                    (!takesAxis || llvm::isUInt<16>(axis));
  if (wellFormed && takesView && !(view = emit(call.args.front())))
    return {};
  if (!wellFormed || (view && !isa<ViewType>(view.getType()))) {
    parser.emitError(call.loc)
        << call.function << " takes " << (takesView ? "a view" : "")
        << (takesView && takesAxis ? " and " : "")
        << (takesAxis ? "the number of an axis" : "");
    return {};
  }
  TileBuilder &b = at(call.loc);
  if (!takesView)
    return ProgramIdOp::create(b, b.getI64Type(), axis);
  if (call.function == "bits")
    return BitsOp::create(b, b.getI64Type(), view);
  if (!takesAxis)
    return PresentOp::create(b, b.getI1Type(), view);
  return DimOp::create(b, b.getI64Type(), view, axis);
}

Value StatementParser::emitFunction(const Expression &call, Type hint) {
  auto fail = [&](const Twine &message) {
    parser.emitError(call.loc, call.function + message);
    return Value();
  };
  const auto *function = lookupFunction(call, parser.getContext());
  if (!function)
    return fail(lookupOp(call, parser.getContext())
                    ? " is not an elementwise op, and so cannot be called "
                      "inside an expression"
                    : " is not an op; a helper's name starts with @");
  ElementwiseKind kind = function->getKind();
  if (call.args.size() != function->getArity())
    return fail(" takes " + Twine(function->getArity()) +
                " operand(s), but was given " + Twine(call.args.size()));
  if (!isConversion(kind) && call.target)
    return fail(" takes no 'to'");
  if (isConversion(kind) && (!call.target || !isScalarType(call.target)))
    return fail(" needs 'to' and an element type");

  SmallVector<Value, 3> operands;
  ArrayRef<Expression> args = call.args;
  if (kind == ElementwiseKind::Select &&
      emitAlike(args.consume_front(), {}, operands))
    return {};
  bool real = false;
  if (isComparison(kind) || isConversion(kind))
    hint = {};
  else if (!hint && isUntyped(call, parser.getContext(), real) && real)
    hint = builder.getF32Type();
  // A number that is cast is rounded once.
  if (kind == ElementwiseKind::Cast && args.front().number)
    hint = builder.getF64Type();
  if (emitAlike(args, hint, operands) || unify(operands, call.loc))
    return {};
  OperationName name(("tile." + call.function).str(), parser.getContext());
  return at(call.loc).elementwise(name, operands, call.target);
}

Operation *StatementParser::emitHelperCall(const Expression &call) {
  auto &helpers =
      parser.getContext()->getLoadedDialect<TileDialect>()->source.helpers;
  auto found = helpers.find(call.helper);
  if (found == helpers.end()) {
    parser.emitError(call.loc) << "no helper @" << call.helper.getValue()
                               << " is defined before this call";
    return nullptr;
  }
  HelperSignature signature = found->second;
  SmallVector<Value> args;
  for (auto [index, arg] : llvm::enumerate(call.args)) {
    Type hint;
    if (index < signature.type.getNumInputs())
      hint = elementOf(signature.type.getInput(index));
    if (isa_and_present<SymbolType>(hint))
      hint = {};
    if (!args.emplace_back(emit(arg, hint)))
      return nullptr;
  }
  FailureOr<HelperBinding> binding =
      bindHelper(signature, call.sizes, ValueRange(args).getTypes(),
                 [&] { return parser.emitError(call.loc); });
  if (failed(binding))
    return nullptr;
  return CallOp::create(at(call.loc), binding->results, call.helper.getValue(),
                        builder.getArrayAttr(call.sizes), args);
}

Value StatementParser::emit(const Expression &expression, Type hint) {
  if (!ExpressionScope::current()) {
    parser.emitError(expression.loc, "this belongs inside an op or a helper");
    return {};
  }
  if (!expression.operand.name.empty())
    return lookup(expression.operand);
  if (expression.size || expression.number)
    return emitNumber(expression, hint);
  if (llvm::is_contained({"program_id", "present", "bits", "dim"},
                         expression.function))
    return emitQuery(expression);
  if (expression.function == "dot")
    return emitDot(expression);
  if (!expression.helper)
    return emitFunction(expression, hint);
  Operation *call = emitHelperCall(expression);
  if (call && call->getNumResults() == 1)
    return call->getResult(0);
  if (call)
    parser.emitError(expression.loc, "only a helper with one result can be "
                                     "called inside an expression");
  return {};
}

Value StatementParser::parseValue(Type hint) {
  FailureOr<Expression> expression = parseExpression(parser);
  SmallVector<Value, 1> values;
  if (failed(expression) || emitAlike(*expression, hint, values))
    return {};
  return values.front();
}

Value StatementParser::parseTypedValue(Type hint) {
  FailureOr<Expression> expression = parseExpression(parser);
  return failed(expression) ? Value() : finishTypedValue(*expression, hint);
}

Value StatementParser::finishTypedValue(const Expression &expression,
                                        Type hint) {
  Type type;
  SmallVector<Value, 1> values;
  if ((succeeded(parser.parseOptionalColon()) &&
       parseShortType(parser, type)) ||
      emitAlike(expression, type ? elementOf(type) : hint, values))
    return {};
  Value value = values.front();
  if (!type)
    return value;
  if (elementOf(value) != elementOf(type) || !isValueType(type)) {
    parser.emitError(expression.loc)
        << "this is a " << describe(value.getType()) << ", not a "
        << describe(type);
    return {};
  }
  return broadcast(value, type, expression.loc);
}

Value StatementParser::parseView() {
  OpAsmParser::UnresolvedOperand operand;
  Value view = parser.parseOperand(operand) ? Value() : lookup(operand);
  if (!view || isa<ViewType>(view.getType()))
    return view;
  parser.emitError(operand.location) << "expected a view, but " << operand.name
                                     << " is a " << describe(view.getType());
  return {};
}

Value StatementParser::parseIndex() {
  SMLoc loc = parser.getCurrentLocation();
  Value index = parseValue(builder.getI64Type());
  if (!index)
    return {};
  if (isa<FloatType>(elementOf(index))) {
    parser.emitError(loc) << "expected an integer, but this is a "
                          << describe(index.getType());
    return {};
  }
  return at(loc).cast(index, builder.getI64Type());
}

ParseResult StatementParser::parseIndices(Value source,
                                          SmallVectorImpl<Value> &indices) {
  SMLoc loc = parser.getCurrentLocation();
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
        return success(indices.emplace_back(parseIndex()) != nullptr);
      }))
    return failure();
  if (indices.size() == shapeOf(source).size())
    return success();
  return parser.emitError(loc) << "a " << describe(source.getType())
                               << " takes " << shapeOf(source).size()
                               << " indices, but was given " << indices.size();
}

ParseResult StatementParser::parseMask(Value &mask) {
  if (parser.parseOptionalKeyword("where"))
    return success();
  return success((mask = parseValue()) != nullptr);
}

Value StatementParser::broadcast(Value value, Type like, SMLoc loc) {
  if (broadcastsTo(shapeOf(value), shapeOf(like)))
    return at(loc).broadcast(value, like);
  parser.emitError(loc) << "cannot broadcast " << describe(value.getType())
                        << " to "
                        << describe(withElement(like, elementOf(value)));
  return {};
}

ParseResult StatementParser::unify(MutableArrayRef<Value> values, SMLoc loc) {
  Type like = builder.getI1Type();
  for (Value value : values) {
    if (!value)
      continue;
    std::optional<Shape> shape = commonShape(shapeOf(like), shapeOf(value));
    if (!shape)
      return parser.emitError(loc) << "shapes do not match: " << describe(like)
                                   << " and " << describe(value.getType());
    if (ShapeRef(*shape) == shapeOf(value))
      like = value.getType();
    else if (ShapeRef(*shape) != shapeOf(like))
      like = valueType(*shape, elementOf(value));
  }
  for (Value &value : values)
    if (value)
      value = at(loc).broadcast(value, like);
  return success();
}

ParseResult StatementParser::finish(Operation *op, OperationState &state) {
  state.name = op->getName();
  state.addOperands(op->getOperands());
  state.addTypes(op->getResultTypes());
  state.addAttributes(op->getAttrDictionary().getValue());
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  op->erase();
  return success();
}

ParseResult StatementParser::finish(Value value, OperationState &state) {
  if (!value)
    return failure();
  Operation *op = value.getDefiningOp();
  if (!op || op->getBlock() != builder.getInsertionBlock())
    op = CastOp::create(build(), value.getType(), value);
  return finish(op, state);
}

} // namespace tilewright::tile
