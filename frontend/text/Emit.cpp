//===- Emit.cpp - From expressions to values ------------------------------===//

#include "frontend/text/Parser.h"

#include "dialect/tile/Size.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::text {

/// Whether the expression takes its element type from its surroundings. Sets
/// `real` if it then has to be a float.
bool Parser::isUntyped(const Expression &expression, bool &real) {
  if (expression.size())
    return true;
  if (isa_and_present<FloatAttr>(expression.leaf.number))
    return real = true;
  const auto *function =
      b.findFunction(expression.function == "**" ? "pow" : expression.function);
  if (!function)
    return false;
  ElementwiseKind kind = function->getKind();
  if (isComparison(kind) || isConversion(kind))
    return false;
  real |= isFloatOnly(kind);
  return llvm::all_of(
      llvm::drop_begin(expression.args, kind == ElementwiseKind::Select),
      [&](const Expression &arg) { return isUntyped(arg, real); });
}

/// For operands that must share an element type. Those that have one come
/// first, and hand it down into the others.
SmallVector<Operand> Parser::operandsOf(ArrayRef<Expression> expressions,
                                        Type hint) {
  SmallVector<Operand> operands(expressions.size()), typed;
  bool real = false;
  for (auto [expression, operand] : llvm::zip(expressions, operands)) {
    if (isUntyped(expression, real))
      continue;
    operand = emit(expression);
    operand.loc = lex.locOf(expression.at);
    typed.push_back(operand);
  }
  if (Type common = b.commonElement(typed))
    hint = common;
  else if (!hint && real)
    hint = b.getF32Type();
  for (auto [expression, operand] : llvm::zip(expressions, operands))
    if (!operand.value)
      operand = emit(expression, hint);
  return operands;
}

Value Parser::emitValue(const Expression &expression, Type hint) {
  return operandsOf(expression, hint).front().value;
}

/// `program_id(0)`, `present(%x)`, `bits(%x)` and `dim(%x, 0)`.
Value Parser::emitQuery(const Expression &call) {
  bool takesView = call.function != "program_id";
  bool takesAxis = call.function != "present" && call.function != "bits";
  Attribute last = call.args.empty() ? Attribute() : call.args.back().size();
  std::optional<int64_t> axis = last ? asConstant(last) : std::nullopt;
  bool wellFormed =
      call.args.size() == size_t(takesView) + takesAxis &&
      (!takesAxis || (axis && (takesView || llvm::isUInt<16>(*axis))));
  Value view = wellFormed && takesView ? emit(call.args.front()) : Value();
  if (!wellFormed || (view && !isa<ViewType>(view.getType())))
    refuse(lex.locOf(call.at), call.function, " takes ",
           takesView ? "a view" : "", takesView && takesAxis ? " and " : "",
           takesAxis ? "the number of an axis" : "");
  at(call.at);
  if (!takesView)
    return ProgramIdOp::create(b, b.getI64Type(), *axis);
  if (call.function == "bits")
    return BitsOp::create(b, b.getI64Type(), view);
  if (!takesAxis)
    return PresentOp::create(b, b.getI1Type(), view);
  return DimOp::create(b, b.getI64Type(), view,
                       b.axisOf(*axis, view.getType(), "measure"));
}

Value Parser::emitFunction(const Expression &call, Type hint) {
  ArrayRef<Expression> args = call.args;
  if (call.function == "**" && args[1].size()) {
    Value base = emitValue(args[0], hint ? hint : b.getF32Type());
    return at(call.at).power(base, args[1].leaf);
  }
  StringRef name = call.function == "**" ? "pow" : call.function;
  const auto *function = b.findFunction(name);
  if (!function)
    refuse(lex.locOf(call.at), name,
           RegisteredOperationName::lookup(("tile." + name).str(), context)
               ? " is not an elementwise op, and so cannot be called inside an "
                 "expression"
               : " is not an op; a helper's name starts with @");
  ElementwiseKind kind = function->getKind();
  SmallVector<Operand> operands;
  if (kind == ElementwiseKind::Select && !args.empty())
    operands.push_back(emitValue(args.consume_front()));
  bool real = false;
  if (isComparison(kind) || isConversion(kind))
    hint = {};
  else if (!hint && isUntyped(call, real) && real)
    hint = b.getF32Type();
  if (isConversion(kind) && kind != ElementwiseKind::Bitcast &&
      args.size() == 1 && args[0].leaf.number)
    operands.push_back(args[0].leaf);
  else
    operands.append(operandsOf(args, hint));
  return at(call.at).call(name, operands, call.target);
}

size_t Parser::numResults(const Expression &expression) const {
  FunctionType type = unit.helpers.lookup(expression.helper).type;
  return type ? type.getNumResults() : 1;
}

Values Parser::emitHelperCall(const Expression &call) {
  Location loc = lex.locOf(call.at);
  auto found = unit.helpers.find(call.helper);
  if (found == unit.helpers.end())
    refuse(loc, "no helper @", call.helper.getValue(),
           " is defined before this call");
  HelperSignature signature = found->second;
  Values args;
  for (auto [index, arg] : llvm::enumerate(call.args)) {
    Type hint = index < signature.type.getNumInputs()
                    ? elementOf(signature.type.getInput(index))
                    : Type();
    args.push_back(
        emit(arg, isa_and_present<SymbolType>(hint) ? Type() : hint));
  }
  FailureOr<HelperBinding> binding =
      bindHelper(signature, call.sizes, ValueRange(args).getTypes(),
                 [&] { return emitError(loc); });
  require(binding);
  return CallOp::create(b.at(loc), binding->results, call.helper.getValue(),
                        b.getArrayAttr(call.sizes), args)
      .getResults();
}

Value Parser::emit(const Expression &expression, Type hint) {
  if (!blocks)
    refuse(lex.locOf(expression.at), "this belongs inside an op or a helper");
  if (expression.leaf.value)
    return expression.leaf.value;
  if (expression.leaf.number)
    return at(expression.at).valueOf(expression.leaf, hint);
  if (llvm::is_contained({"program_id", "present", "bits", "dim"},
                         expression.function))
    return emitQuery(expression);
  if (StringRef name = expression.function;
      isRandomFunction(name) && !expression.target) {
    auto operands =
        llvm::map_to_vector(expression.args, [&](const Expression &arg) {
          Operand operand = emitValue(arg, b.getI64Type());
          operand.loc = lex.locOf(arg.at);
          return operand;
        });
    return at(expression.at).random(name.split('_').second, operands);
  }
  if (expression.function == "dot") {
    ArrayRef<Expression> args = expression.args;
    if (args.size() < 2 || args.size() > 3 || expression.target)
      refuse(lex.locOf(expression.at),
             "dot takes two tiles and, if wanted, an accumulator");
    // The two may differ in type, unless one is a number.
    SmallVector<Operand> factors;
    bool real = false;
    if (isUntyped(args[0], real) || isUntyped(args[1], real))
      factors = operandsOf(args.take_front(2), {});
    else
      factors = {operandsOf(args[0], {}).front(),
                 operandsOf(args[1], {}).front()};
    std::optional<Operand> acc;
    if (args.size() == 3)
      acc = emitValue(args[2],
                      b.sumTypeOf(factors[0].element(), factors[1].element()));
    return at(expression.at).dot(factors[0], factors[1], acc, /*tf32=*/false);
  }
  if (!expression.helper)
    return emitFunction(expression, hint);
  Values results = emitHelperCall(expression);
  if (results.size() != 1)
    refuse(lex.locOf(expression.at),
           "only a helper with one result can be called inside an expression");
  return results.front();
}

Value Parser::finishTyped(const Expression &expression, Type hint) {
  Type type = lex.tryText(":") ? parseType() : Type();
  Value value = emitValue(expression, type ? elementOf(type) : hint);
  if (!type)
    return value;
  if (elementOf(value) != elementOf(type) || !isValueType(type))
    refuse(lex.locOf(expression.at), "this is a ", describe(value.getType()),
           ", not a ", describe(type));
  return at(expression.at).broadcastTo(value, type);
}

Value Parser::parseIndex() {
  const char *start = lex.position();
  Value index = parseValue(b.getI64Type());
  return at(start).asIndex(index);
}

Value Parser::parseView() {
  Location loc = lex.loc();
  StringRef name = lex.peekName('%');
  Value view = parseName();
  if (!isa<ViewType>(view.getType()))
    refuse(loc, "expected a view, but ", name, " is a ",
           describe(view.getType()));
  return view;
}

} // namespace tilewright::frontend::text
