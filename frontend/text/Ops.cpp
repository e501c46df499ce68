//===- Ops.cpp - The statements that authors write ------------------------===//

#include "frontend/text/Parser.h"

#include "dialect/tile/Size.h"
#include "dialect/tile/Verify.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::text {

static bool atArithmetic(const Lexer &lex) {
  return StringRef("+-*/").contains(lex.peek()) && !lex.startsWith("**");
}

static bool atOperator(const Lexer &lex) {
  return StringRef("+-*/<>&|").contains(lex.peek()) || lex.startsWith("==") ||
         lex.startsWith("!=") || lex.startsWith("% ") || lex.startsWith("^ ");
}

/// Both `add %a, %b` and `add(%a, %b)`. A leading parenthesis may also just
/// open the first operand, as in `mul (%a + %b), %c`.
Value Parser::parseElementwise(StringRef name, const char *start) {
  std::vector<Expression> args;
  Type target;
  auto parseRest = [&] {
    while (lex.tryText(","))
      args.push_back(parseExpression());
    target = lex.tryWord("to") ? parseType() : Type();
  };
  bool isCall = lex.isAttached(), hasParenthesis = lex.tryText("(");
  args.push_back(parseExpression());
  parseRest();
  if (hasParenthesis) {
    lex.expect(")");
    if (args.size() == 1 && !target &&
        (b.findFunction(name)->getArity() > 1 || lex.peekWord() == "to")) {
      args.front() = parseExpression(std::move(args.front()));
      parseRest();
      isCall = false;
    }
  }
  Expression call = {
      .at = start, .function = name, .args = std::move(args), .target = target};
  Expression folded = applied(name, start, call.args, target);
  call.equals = folded.sizeOrEqual();
  // Alone, `div(N, 2) : f32` is an op on floats and not a size.
  if (isCall && hasParenthesis)
    call =
        parseExpression(atOperator(lex) ? std::move(folded) : std::move(call));
  else if (atOperator(lex))
    // Whether `sqrt (%a) + 1` is the root of the sum would be anyone's guess.
    refuse(lex.loc(), "an operator cannot follow this op; write it as a call, "
                      "with no space before the '('");
  NamedAttrList notes;
  if (lex.peek() == '{')
    parseAttributes(notes);
  Value result = finishTyped(call);
  if (!notes.empty() && result.getDefiningOp())
    result.getDefiningOp()->setDiscardableAttrs(notes);
  namedSize = call.sizeOrEqual();
  return result;
}

/// `dim %x, 1`. An operator after it applies to the result, not to the axis.
Value Parser::parseQuery(StringRef name, const char *start) {
  Expression call = {.at = start, .function = name};
  if (lex.peek() == '(') {
    lex.list("(", ")", [&] { call.args.push_back(parseExpression()); });
  } else {
    do
      call.args.push_back(parseTerm(/*isSize=*/false));
    while (lex.tryText(","));
  }
  return emitValue(parseExpression(std::move(call)));
}

/// `iota along 0 : type`, or `iota(N)` for a `tile<N x i64>`.
Value Parser::parseIota(const char *start) {
  if (lex.tryText("(")) {
    Attribute extent = parseExtent();
    lex.expect(")");
    return at(start).count(extent, 0, 1);
  }
  int64_t axis = lex.tryWord("along") ? lex.integer() : -1;
  lex.expect(":");
  Type type = parseType();
  if (!isa<TileType>(type))
    refuse(lex.locOf(start), "iota makes a tile, not a ", describe(type));
  return IotaOp::create(b, type, at(start).axisOf(axis, type, "count"))
      ->getResult(0);
}

Value Parser::parseDot(const char *start, bool inExpression) {
  bool tf32 = lex.tryWord("tf32");
  Expression call = {.at = start, .function = "dot"};
  if (inExpression || lex.peek() == '(') {
    lex.list("(", ")", [&] { call.args.push_back(parseExpression()); });
    // In `dot (%a + %b), %c` the parenthesis only opens the first operand.
    if (call.args.size() == 1)
      call.args[0] = parseExpression(std::move(call.args[0]));
  } else {
    call.args.push_back(parseExpression());
  }
  while (!inExpression && lex.tryText(","))
    call.args.push_back(parseExpression());
  NamedAttrList notes;
  if (!inExpression && lex.peek() == '{')
    parseAttributes(notes);
  auto product = emit(call).getDefiningOp<DotOp>();
  product->setDiscardableAttrs(notes);
  product.setTf32(tf32);
  return product;
}

/// Both `unpack %w, 4 along 0 signed` and `unpack(%w, 4 along 0 signed)`.
Value Parser::parseUnpack(const char *start) {
  bool isCall = lex.isAttached() && lex.tryText("(");
  Value packed = parseValue();
  lex.expect(",");
  int64_t bits = lex.integer();
  int64_t axis = lex.tryWord("along") ? lex.integer() : -1;
  bool isSigned = lex.tryWord("signed");
  if (isCall)
    lex.expect(")");
  return b.unpack(packed, bits,
                  at(start).axisOf(axis, packed.getType(), "unpack"), isSigned);
}

/// `ptx "text" (operands) as meaning`.
Value Parser::parsePtx(const char *start) {
  std::string text = lex.string();
  Values inputs;
  lex.list("(", ")", [&] { inputs.push_back(parseValue()); });
  if (!lex.tryWord("as"))
    refuse(lex.loc(), "expected 'as' and an expression that means the same as "
                      "this ptx, for the interpreter");
  Value meaning = parseValue();
  return at(start).ptx(text, inputs, meaning);
}

Axes Parser::parseAxes(Type shaped, StringRef verb) {
  Axes axes;
  auto parseOne = [&] {
    axes.push_back(b.axisOf(lex.integer(), shaped, verb));
  };
  lex.peek() == '[' ? lex.list("[", "]", parseOne) : parseOne();
  require(verifyAxes(b.getLoc(), verb, axes, shaped));
  return axes;
}

Values Parser::parseShapeOp(StringRef name, const char *start) {
  // Brackets after these are theirs, not a subscript.
  endsAtBracket = name == "take" || name == "permute";
  std::vector<Expression> sources = {parseExpression()};
  endsAtBracket = false;
  if (name == "broadcast" || name == "reshape") {
    lex.expect(":");
    Type type = parseType();
    Value source = emitValue(sources[0], elementOf(type));
    if (name == "reshape")
      return {ReshapeOp::create(at(start), type, source)};
    return {BroadcastOp::create(at(start), type, source)->getResult(0)};
  }
  if (name == "take") {
    Value source = emitValue(sources[0]);
    Values indices = parseIndices(source);
    return {at(start).take(source, indices)};
  }

  Operation *op = nullptr;
  if (name == "permute") {
    Value source = emit(sources[0]);
    Axes order;
    lex.list("[", "]", [&] {
      order.push_back(static_cast<int32_t>(
          std::clamp<int64_t>(lex.integer(), INT32_MIN, INT32_MAX)));
    });
    op = at(start).permute(source, order).getDefiningOp();
  } else if (name == "split") {
    Value source = emitValue(sources[0]);
    require(verifySplittable(lex.locOf(start), source.getType()));
    Type half = valueType(shapeOf(source).drop_back(), elementOf(source));
    op = SplitOp::create(at(start), half, half, source);
  } else {
    lex.expect(",");
    sources.push_back(parseExpression());
    Values halves = b.alike(operandsOf(sources, {}));
    at(start).unify(halves);
    op = JoinOp::create(b,
                        valueType(joinedShape(halves[0]), elementOf(halves[0])),
                        halves[0], halves[1]);
  }
  // Only the passes' output has a type here, for the sake of its layout.
  if (Type type = lex.tryText(":") ? parseType() : Type())
    for (Value result : op->getResults())
      result.setType(type);
  return op->getResults();
}

Values Parser::parseCombining(StringRef verb, const char *start,
                              bool inExpression) {
  StringRef kind = identityOf(lex.peekWord(), b) ? lex.word("a kind") : "";
  Location loc = lex.loc();
  if (StringRef word = lex.peekWord();
      kind.empty() && !word.empty() &&
      !RegisteredOperationName::lookup(("tile." + word).str(), context) &&
      (lex.peek(word.size()) == '(' ||
       (lex.peek(word.size()) == ' ' && lex.peek(word.size() + 1) == '%' &&
        lex.peek(word.size() + 2) != ' ')))
    refuse(loc, "expected a tile, or a kind: add, mul, min, max, and, or, xor");

  // `reduce add(%v)` is a call. But if it starts a statement, released op files
  // have `+ - * /` after it apply to `%v`.
  bool isAttached = lex.isAttached(), isCall = false, isUnclear = false;
  Values inputs;
  bool isOpen = false;
  if (!kind.empty() && lex.tryText("(")) {
    Expression operand = parseExpression();
    if (lex.peekWord() == "along") {
      isCall = true;
    } else {
      lex.expect(")");
      operand.isOpen = false;
      if (!isAttached || (!inExpression && atArithmetic(lex))) {
        isUnclear = atOperator(lex);
        operand = parseExpression(std::move(operand));
      }
    }
    isOpen = operand.isOpen;
    inputs.push_back(emitValue(operand));
  } else {
    do {
      Expression operand = parseExpression();
      isOpen = operand.isOpen;
      inputs.push_back(emitValue(operand));
    } while (!(inExpression && !kind.empty()) && lex.tryText(","));
  }
  b.at(loc).unify(inputs);
  Type type = inputs.front().getType();
  if (!isa<TileType>(type))
    refuse(loc, verb, " takes tiles, not a ", describe(type));
  if (!kind.empty() && inputs.size() > 1)
    refuse(loc, "a named kind takes one tile; for several, write a combiner");

  at(start);
  bool allAxes = !lex.tryWord("along");
  Axes axes =
      allAxes ? llvm::to_vector<12>(llvm::seq<int32_t>(shapeOf(type).size()))
              : parseAxes(type, verb);
  if (axes.empty())
    refuse(loc, "'along' needs at least one axis");
  if (verb == "scan" && axes.size() != 1)
    refuse(b.getLoc(), "scan needs 'along' and one axis");
  bool reverse = verb == "scan" && lex.tryWord("reverse");
  NamedAttrList notes;
  if (!inExpression && !isCall && lex.peek() == '{')
    parseAttributes(notes);
  if (isCall)
    lex.expect(")");
  if (allAxes && isOpen && inExpression)
    refuse(loc, "it is unclear where this ", verb,
           " ends; write its operand in parentheses, as in ", verb,
           " add(%a * %b)");
  if (allAxes && isUnclear)
    emitWarning(loc) << "this " << verb
                     << " takes in the operators after the parentheses too; to "
                        "apply them to its result, write 'let "
                     << verb << " " << kind
                     << "(...) / ...', and to keep them inside, '" << verb
                     << " " << kind << "((...) / ...)'";

  Values inits;
  loc = lex.loc();
  if (lex.tryWord("init"))
    lex.list("(", ")", [&] {
      inits.push_back(
          parseValue(elementOf(inputs[inits.size() % inputs.size()])));
    });
  else if (!kind.empty())
    inits.push_back(at(start).identity(kind, elementOf(type)));
  else
    refuse(lex.locOf(start),
           "expected init(...) and a combiner, or a kind before the operand: "
           "add, mul, min, max, and, or, xor");
  if (inits.size() != inputs.size())
    refuse(loc, "init needs one value for each tile");

  Region combiner;
  at(start).buildCombiner(combiner, inputs, [&](ValueRange scalars) -> Values {
    if (!kind.empty())
      return {b.call(kind, {scalars[0], scalars[1]})};
    Arguments args;
    Location open = lex.loc();
    lex.list("(", ")", [&] { args.push_back(parseArgument()); });
    if (args.size() != scalars.size())
      refuse(open, "the combiner takes ", scalars.size(),
             " arguments: two groups of ", inputs.size());
    Scope scope(*this);
    bind(args, scalars);
    parseBlock(scalars.take_front(inputs.size()).getTypes());
    return {};
  });
  bool isScan = verb == "scan";
  if (!isScan && allAxes && inputs.size() > 1)
    refuse(b.getLoc(), "a reduce of several tiles needs 'along'");
  Values results = isScan
                       ? b.scan(inputs, inits, axes.front(), reverse, combiner)
                       : b.reduce(inputs, inits, axes, combiner);
  results.front().getDefiningOp()->setDiscardableAttrs(notes);
  if (isScan)
    return results;
  if (allAxes)
    return {ReshapeOp::create(b, elementOf(type), results.front())};
  // Only the passes' output has a type here, for the sake of its layout.
  if (Type laidOut = !inExpression && lex.tryText(":") ? parseType() : Type())
    for (Value result : results)
      result.setType(withElement(laidOut, elementOf(result)));
  return results;
}

/// The parameters of the backward of an op that has `params`.
static ArrayAttr backwardParams(ArrayAttr params) {
  SmallVector<Attribute> inputs, outputs;
  MLIRContext *context = params.getContext();
  for (ParamAttr param : params.getAsRange<ParamAttr>()) {
    auto gradient = [&](Role role, bool optional) {
      return ParamAttr::get(
          context, StringAttr::get(context, "d_" + param.getName().getValue()),
          role, optional, {}, {}, {});
    };
    bool isOutput = param.getRole() == Role::Out;
    inputs.push_back(isOutput ? gradient(Role::In, param.getOptional())
                              : param);
    if (!isOutput)
      outputs.push_back(gradient(Role::Out, /*optional=*/true));
  }
  inputs.append(outputs);
  return ArrayAttr::get(context, inputs);
}

void Parser::parseLaunch(const char *start) {
  bool isGradient = lex.tryWord("gradient");
  StringAttr name = parseCallee();
  ArrayAttr callee = unit.ops.lookup(name);
  if (callee && isGradient)
    callee = backwardParams(callee);
  Values args;
  size_t numInputs = 0;
  auto parseArgs = [&](bool outputs) {
    SmallVector<ParamAttr> params;
    if (callee)
      llvm::copy_if(callee.getAsRange<ParamAttr>(), std::back_inserter(params),
                    [&](ParamAttr param) {
                      return (param.getRole() == Role::Out) == outputs;
                    });
    Values given;
    llvm::SmallDenseSet<size_t> filled;
    bool hasKeywords = false;
    auto parseArg = [&] {
      const char *first = lex.position();
      size_t index = given.size();
      StringRef key = lex.peekWord();
      if (!key.empty() && lex.tryWord(key) && !lex.startsWith("==") &&
          lex.tryText("=")) {
        hasKeywords = true;
        index = llvm::find_if(
                    params,
                    [&](ParamAttr param) { return param.getName() == key; }) -
                params.begin();
        if (!callee)
          refuse(lex.locOf(start), "no op @", name.getValue(),
                 " is defined before this launch");
        if (index == params.size())
          refuse(lex.locOf(first), "@", name.getValue(), " has no ",
                 outputs ? "output" : "input", " named ", key);
      } else if (lex.rewind(first); hasKeywords) {
        refuse(lex.loc(), "an argument after a named one needs a name too");
      }
      if (!filled.insert(index).second)
        refuse(lex.locOf(first), key, " is given twice");
      given.resize(std::max(given.size(), index + 1));
      if (lex.tryWord("none"))
        return;
      // The runtime rounds a number to its parameter's type.
      Expression arg = parseExpression();
      given[index] =
          emit(arg, isa_and_present<FloatAttr>(arg.leaf.number) ? b.getF64Type()
                                                                : Type());
    };
    if (!outputs || lex.tryText("->"))
      lex.list("(", ")", parseArg);
    if (given.size() < params.size() &&
        (hasKeywords || llvm::all_of(ArrayRef(params).drop_front(given.size()),
                                     [](ParamAttr param) {
                                       return param.getOptional() ||
                                              param.getDefaultValue();
                                     })))
      given.resize(params.size());
    args.append(given);
  };
  parseArgs(/*outputs=*/false);
  numInputs = args.size();
  parseArgs(/*outputs=*/true);
  auto given =
      llvm::map_to_vector(args, [](Value arg) { return arg != nullptr; });
  llvm::erase(args, Value());
  LaunchOp::create(at(start), name.getValue(), args, given, numInputs,
                   isGradient);
}

std::optional<Values> Parser::parseTileOp(StringRef name, const char *start,
                                          bool inExpression) {
  auto is = [&](std::initializer_list<StringRef> names) {
    return llvm::is_contained(names, name);
  };
  // A statement may go on after an op, as in `%m = reduce add %v along 1 / D`.
  auto andOperators = [&](Values results) -> Values {
    if (inExpression || results.size() != 1 ||
        !isValueType(results[0].getType()))
      return results;
    return {emitValue(parseExpression({.at = start, .leaf = results[0]}))};
  };
  at(start);
  if (b.findFunction(name))
    return Values{parseElementwise(name, start)};
  if (is({"program_id", "dim", "present", "bits"}))
    return Values{parseQuery(name, start)};
  if (is({"load", "gather"}))
    return andOperators({parseRead(name == "load", start)});
  if (is({"store", "scatter", "atomic"}))
    return parseWrite(name, start);
  if (is({"reduce", "scan"}))
    return andOperators(parseCombining(name, start, inExpression));
  if (is({"broadcast", "reshape", "permute", "split", "join", "take"}))
    return andOperators(parseShapeOp(name, start));
  if (is({"for", "if", "while"}))
    return name == "for"  ? parseFor(start)
           : name == "if" ? parseIf(start)
                          : parseWhile(start);

  if (is({"let", "constant"})) {
    Expression expression = parseExpression();
    if (name == "constant" &&
        !isa_and_present<IntegerAttr, FloatAttr>(expression.leaf.number))
      refuse(lex.locOf(expression.at), "expected a number");
    Value value = finishTyped(expression);
    namedSize = expression.sizeOrEqual();
    return Values{value};
  }
  if (name == "size") {
    namedSize = parseSize();
    return Values{SizeOp::create(at(start), b.getI64Type(), namedSize)};
  }
  if (name == "iota")
    return andOperators({parseIota(start)});
  if (name == "dot")
    return andOperators({parseDot(start, inExpression)});
  if (name == "call")
    return emitHelperCall(parseHelperCall());
  if (name == "scratch") {
    bool isZeroed = lex.tryWord("zeroed");
    Value condition =
        !isZeroed && lex.tryWord("where") ? parseValue() : Value();
    lex.expect(":");
    Type type = parseType();
    Value memory = ScratchOp::create(at(start), type, condition)->getResult(0);
    if (isZeroed)
      launchZeroFill(memory);
    return Values{memory};
  }
  if (name == "slice")
    return Values{parseSlice(start)};
  // Released op files may have symbols of these names.
  if (!symbols.contains(name) && !names.contains(name)) {
    if (isOrderOp(name))
      return andOperators(parseOrderOp(name, start, inExpression));
    if (name == "unpack")
      return andOperators({parseUnpack(start)});
    if (name == "ptx")
      return Values{parsePtx(start)};
  }

  if (name == "yield") {
    parseYield(start);
  } else if (name == "launch") {
    parseLaunch(start);
  } else if (name == "scratch_limit") {
    Value bytes = parseValue();
    ScratchLimitOp::create(at(start), bytes);
  } else if (name == "check") {
    Value condition = parseValue();
    lex.expect(",");
    std::string message = lex.string();
    Values args;
    while (lex.tryText(","))
      args.push_back(parseValue());
    CheckOp::create(at(start), condition, message, args);
  } else if (name == "print") {
    std::string label = lex.string();
    lex.expect(",");
    Values values = {parseValue()};
    values.push_back(lex.tryWord("where") ? parseValue() : Value());
    at(start).unify(values);
    PrintOp::create(b, label, values[0], values[1]);
  } else {
    return std::nullopt;
  }
  return Values();
}

} // namespace tilewright::frontend::text
