//===- Expressions.cpp - The grammar of expressions -----------------------===//
//
//   expression ::= term (operator term)*          with Python's precedence
//   term       ::= (`-` | `~`) term | primary subscript* (`**` term)?
//   primary    ::= `(` expression `)` | number | symbol | value | op
//                | name `(` expressions (`to` type)? `)`
//                | `@`name (`<` sizes `>`)? `(` expressions `)`
//
//===----------------------------------------------------------------------===//

#include "frontend/text/Parser.h"

#include "dialect/tile/Size.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::text {

/// Keeps the recursion over expressions well inside a thread's stack.
static constexpr unsigned kMaxDepth = 200;

namespace {
enum Strength : uint8_t {
  kComparison,
  kOr,
  kXor,
  kAnd,
  kShift,
  kSum,
  kProduct
};
struct Operator {
  StringLiteral text, function;
  Strength strength;
};
} // namespace

/// Each stands before those that it starts with.
static constexpr Operator kOperators[] = {
    {"<<", "shl", kShift},     {">>", "shr", kShift},
    {"<=", "le", kComparison}, {">=", "ge", kComparison},
    {"==", "eq", kComparison}, {"!=", "ne", kComparison},
    {"<", "lt", kComparison},  {">", "gt", kComparison},
    {"|", "or", kOr},          {"^", "xor", kXor},
    {"&", "and", kAnd},        {"+", "add", kSum},
    {"-", "sub", kSum},        {"*", "mul", kProduct},
    {"/", "div", kProduct},    {"%", "rem", kProduct}};

Attribute Expression::size() const {
  return isa_and_present<FloatAttr, BoolAttr>(leaf.number) ? Attribute()
                                                           : leaf.number;
}

[[noreturn]] static void refuseDepth(Location loc) {
  refuse(loc, "this expression is nested more than ", kMaxDepth,
         " deep; name some of its parts");
}

Expression Parser::applied(StringRef function, const char *at,
                           std::vector<Expression> args, Type target) {
  Expression call = {.at = at,
                     .function = function,
                     .args = std::move(args),
                     .target = target};
  for (const Expression &arg : call.args)
    call.depth = std::max(call.depth, arg.depth + 1);
  if (call.depth > kMaxDepth)
    refuseDepth(lex.locOf(at));
  // An operator on two sizes gives a size.
  if (target || call.args.size() != 2)
    return call;
  std::optional<SizeKind> kind = symbolizeSizeKind(function);
  Attribute left = call.args[0].sizeOrEqual(),
            right = call.args[1].sizeOrEqual();
  if (!left || !right)
    return call;
  // So does `<<` or `>>` by a constant.
  if (int64_t count = asConstant(right).value_or(-1);
      (*at == '<' || *at == '>') && (function == "shl" || function == "shr") &&
      count >= 0 && count < 63) {
    kind = function == "shl" ? SizeKind::Mul : SizeKind::Div;
    right = constantSize(context, int64_t(1) << count);
  }
  if (!kind)
    return call;
  call.equals = binarySize(*kind, left, right);
  if (!call.args[0].size() || !call.args[1].size())
    return call;
  Operand size(call.equals);
  size.divides = *kind == SizeKind::Div || call.args[0].leaf.divides ||
                 call.args[1].leaf.divides;
  return {.at = at, .leaf = size, .depth = call.depth};
}

static std::vector<Expression> pairOf(Expression left, Expression right) {
  std::vector<Expression> both;
  both.push_back(std::move(left));
  both.push_back(std::move(right));
  return both;
}

/// In Python `N // 2` divides. Here the divisor would be a comment.
void Parser::warnOfFloorDivision() {
  StringRef comment = lex.trailingComment(), rest = comment.substr(2).trim();
  if (rest.empty() || std::exchange(warned, comment.begin()) == comment.begin())
    return;
  StringRef divisor = rest.take_while(
      [](char c) { return llvm::isAlnum(c) || c == '_' || c == '%'; });
  rest = rest.drop_front(divisor.size()).ltrim();
  bool isOperand = llvm::all_of(divisor, llvm::isDigit) ||
                   symbols.contains(divisor) || names.contains(divisor);
  bool endsThere =
      rest.empty() || StringRef("+-*/%,)]{").contains(rest.front());
  if (divisor.empty() ? rest.starts_with("(") && rest.ends_with(")") &&
                            rest.find_first_of("+-*%") != StringRef::npos
                      : isOperand && endsThere)
    emitWarning(lex.locOf(comment.begin()))
        << "'" << comment.rtrim()
        << "' is a comment; to divide integers and round down, write '/ "
        << comment.substr(2).trim()
        << "', and to keep a comment, put it on a line of its own";
}

/// Whether `text` starts with the names of results, as in `%a, %b:2 =`.
static bool startsStatement(StringRef text) {
  constexpr size_t kLookAhead = 1024;
  text = text.take_front(kLookAhead);
  do {
    if (!text.consume_front("%"))
      return false;
    text = text.drop_while([](char c) {
                 return llvm::isAlnum(c) || StringRef("_$.-").contains(c);
               })
               .ltrim();
    if (text.consume_front(":"))
      text = text.ltrim().drop_while(llvm::isDigit).ltrim();
  } while (text.consume_front(",") && !(text = text.ltrim()).empty());
  return text.starts_with("=") && !text.starts_with("==");
}

Expression Parser::parseOperators(Expression left, int least, bool isSize) {
  bool compared = false;
  while (true) {
    const char *at = lex.position();
    const Operator *found =
        llvm::find_if(kOperators, [&](const Operator &each) {
          return lex.startsWith(each.text);
        });
    // A name or a label starts the next statement.
    if (found == std::end(kOperators) || found->strength < least ||
        lex.startsWith("->") || lex.startsWith("/*") || lex.startsWith("^bb") ||
        (!lex.isOnSameLine() && !lex.peekName('^').empty()))
      return left;
    // `%k%2` and `%k %2` take a remainder.
    if (StringRef name = lex.peekName('%');
        !name.empty() &&
        (!lex.isOnSameLine() || !(lex.isAttached() || llvm::isDigit(name[1])) ||
         startsStatement(lex.rest())))
      return left;
    if (lex.startsWith("&&") || lex.startsWith("||"))
      refuse(lex.loc(), "write '", found->text,
             "' once, with each comparison in parentheses");
    if (found->strength == kComparison && std::exchange(compared, true))
      refuse(lex.loc(), "comparisons do not chain, and bind less tightly than "
                        "& and |; write (%a < %b) & (%b < %c)");
    lex.expect(found->text);
    Expression right =
        parseOperators(parseTerm(isSize), found->strength + 1, isSize);
    left =
        applied(found->function, at, pairOf(std::move(left), std::move(right)));
    left.isOpen = true;
  }
}

Expression Parser::parseExpression() {
  return parseOperators(parseTerm(false), 0, false);
}

Expression Parser::parseExpression(Expression first) {
  return parseOperators(parsePostfix(std::move(first), false), 0, false);
}

Attribute Parser::parseSize(bool mayShift) {
  Location loc = lex.loc();
  Attribute size =
      parseOperators(parseTerm(true), mayShift ? kShift : kSum, true).size();
  if (!size)
    refuse(loc, "expected a size: integers and symbols, with + - * /, rem, "
                "cdiv, min and max");
  return size;
}

Attribute Parser::parseExtent() {
  Location loc = lex.loc();
  Attribute extent = parseSize(/*mayShift=*/true);
  if (asConstant(extent).value_or(0) < 0)
    refuse(loc, "an extent cannot be negative");
  return extent;
}

/// A power binds more tightly than a sign on its left, as in Python.
Expression Parser::parseTerm(bool isSize) {
  const char *at = lex.position();
  llvm::SaveAndRestore nested(terms, terms + 1);
  if (terms > kMaxDepth)
    refuseDepth(lex.loc());
  if (lex.tryText("~"))
    return applied("not", at, {parseTerm(isSize)});
  if (lex.tryText("-")) {
    // Only with its sign does the least integer fit.
    if (lex.startsWith("9223372036854775808"))
      return {.at = at, .leaf = Operand(lex.number(/*negative=*/true))};
    Expression operand = parseTerm(isSize);
    if (auto real = dyn_cast_if_present<FloatAttr>(operand.leaf.number))
      return {.at = at,
              .leaf =
                  Operand(FloatAttr::get(real.getType(), -real.getValue()))};
    if (!operand.size())
      return applied("neg", at, {std::move(operand)});
    Expression zero = {.at = at, .leaf = Operand(constantSize(context, 0))};
    operand.leaf.divides = false;
    return applied("sub", at, pairOf(std::move(zero), std::move(operand)));
  }

  return parsePostfix(parsePrimary(isSize), isSize);
}

/// Whether `base` to the power `count` is sure to fit an i64, if it is known.
static bool powerFits(Attribute base, int64_t count) {
  int64_t factor = asConstant(base).value_or(1), power = 1;
  for (; count > 0; --count)
    if (llvm::MulOverflow(power, factor, power))
      return false;
  return true;
}

/// The subscripts and the `**` after a primary.
Expression Parser::parsePostfix(Expression term, bool isSize) {
  while (!isSize && !endsAtBracket && lex.isAttached() && lex.peek() == '[')
    term = parseSubscript(term);
  warnOfFloorDivision();
  const char *at = lex.position();
  if (!lex.tryText("**"))
    return term;
  Expression exponent = parseTerm(isSize);
  // A whole power of a size is a size.
  int64_t count = term.size() && exponent.size()
                      ? asConstant(exponent.size()).value_or(-1)
                      : -1;
  if (count < 0 || count > 62 || !powerFits(term.size(), count))
    return applied("**", at, pairOf(std::move(term), std::move(exponent)));
  Expression power = {.at = at, .leaf = Operand(constantSize(context, 1))};
  for (; count > 0; --count)
    power = applied("mul", at, pairOf(std::move(power), term));
  require(verifyTerms(power.size(), [&] { return emitError(lex.locOf(at)); }));
  return power;
}

Expression Parser::parsePrimary(bool isSize) {
  const char *at = lex.position();
  llvm::SaveAndRestore enclosed(endsAtBracket, false);
  if (lex.tryText("(")) {
    Expression inner = parseOperators(parseTerm(isSize), 0, isSize);
    lex.expect(")");
    inner.isOpen = false;
    return inner;
  }
  if (lex.atNumber())
    return {.at = at, .leaf = Operand(lex.number(/*negative=*/false))};
  if (lex.peek() == '@' && !isSize) {
    Expression call = parseHelperCall();
    // It may write a view, and so must come before a load to its right.
    FunctionType type = unit.helpers.lookup(call.helper).type;
    if (type && type.getNumResults() == 1 &&
        llvm::any_of(type.getInputs(), llvm::IsaPred<ViewType>))
      return {.at = at, .leaf = emit(call)};
    return call;
  }
  if (lex.peek() != '%')
    return parseWord(isSize);
  Attribute size;
  Value value = inSignature && isSize ? Value() : parseName(&size);
  if (!isSize)
    return {.at = at, .leaf = value, .equals = size};
  if (!size)
    refuse(
        lex.locOf(at),
        "expected a size, which cannot use a value; use symbols and integers");
  return {.at = at, .leaf = Operand(size)};
}

Expression Parser::parseWord(bool isSize) {
  const char *at = lex.position();
  StringRef name = lex.word("a value, number or symbol");
  // These five were never symbols. The others are only where no op could stand.
  bool isOp =
      llvm::is_contained({"reduce", "scan", "iota", "load", "gather"}, name) ||
      (name == "dot" && lex.peekWord() == "tf32") ||
      ((isOrderOp(name) ||
        llvm::is_contained({"take", "reshape", "permute", "broadcast", "slice",
                            "atomic", "unpack", "ptx"},
                           name)) &&
       !symbols.contains(name) && !names.contains(name));
  if (isOp && !isSize && !inSignature) {
    Values results = *parseTileOp(name, at, /*inExpression=*/true);
    if (results.size() != 1)
      refuse(lex.locOf(at), "only a ", name,
             " of one tile can stand inside an expression");
    return {.at = at, .leaf = results.front()};
  }
  if (lex.tryText("(")) {
    std::vector<Expression> args;
    do
      args.push_back(parseOperators(parseTerm(isSize), 0, isSize));
    while (lex.tryText(","));
    Type target = lex.tryWord("to") ? parseType() : Type();
    lex.expect(")");
    return applied(name, at, std::move(args), target);
  }

  Attribute number;
  if (name == "true" || name == "false")
    number = b.getBoolAttr(name == "true");
  else if (name == "inf" || name == "nan")
    number = b.getF64FloatAttr(name == "inf" ? INFINITY : NAN);
  else if (const Named *named =
               symbols.contains(name) ? nullptr : lookup(name, at))
    number = named->size;
  else if ((name == "True" || name == "False") && !isSize &&
           !symbols.contains(name))
    refuse(lex.locOf(at), "write ", name.lower(), ", in lower case");
  else
    number = symbolSize(nameAttr(name));
  if (inSignature && isa<SizeSymbolAttr>(number))
    symbols.insert(cast<SizeSymbolAttr>(number).getName());
  return {.at = at, .leaf = Operand(number)};
}

Expression Parser::parseHelperCall() {
  const char *at = lex.position();
  StringAttr helper = parseCallee();
  Shape sizes;
  std::vector<Expression> args;
  if (lex.peek() == '<')
    lex.list("<", ">", [&] { sizes.push_back(parseSize()); });
  lex.expect("(");
  for (bool more = lex.peek() != ')'; more; more = lex.tryText(","))
    args.push_back(parseExpression());
  lex.expect(")");
  Expression call = applied({}, at, std::move(args));
  call.helper = helper;
  call.sizes = sizes;
  return call;
}

} // namespace tilewright::frontend::text
