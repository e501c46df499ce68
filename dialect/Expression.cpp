//===- Expression.cpp - The grammar of expressions ------------------------===//
//
//   sum     ::= product ((`+` | `-`) product)*
//   product ::= term ((`*` | `/`) term)*
//   term    ::= `-` term | `(` sum `)` | number | symbol | ssa-value
//             | name `(` sum (`,` sum)* (`to` type)? `)`
//             | `@`name (`<` sizes `>`)? `(` sums `)`
//
//===----------------------------------------------------------------------===//

#include "dialect/tile/Size.h"
#include "dialect/Syntax.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace tilewright::tile {

/// Keeps the recursion over expressions well inside a thread's stack.
static constexpr unsigned kMaxDepth = 200;

namespace {
class Grammar {
public:
  explicit Grammar(AsmParser &parser) : parser(parser) {}
  explicit Grammar(OpAsmParser &parser) : parser(parser), opParser(&parser) {}

  ParseResult sum(Expression &result, bool hasTerm = false) {
    if (product(result, hasTerm))
      return failure();
    while (true) {
      SMLoc loc = parser.getCurrentLocation();
      bool plus = succeeded(parser.parseOptionalPlus());
      if (!plus && parser.parseOptionalMinus())
        return refuseComparison(loc);
      Expression rhs;
      if (product(rhs) || infix(plus ? "add" : "sub", loc, result, rhs))
        return failure();
    }
  }

  ParseResult helperCall(Expression &result) {
    result.loc = parser.getCurrentLocation();
    auto size = [&] { return parseSize(parser, result.sizes.emplace_back()); };
    auto arg = [&] { return sum(result.args.emplace_back()); };
    return failure(
        parser.parseSymbolName(result.helper) ||
        parser.parseCommaSeparatedList(
            AsmParser::Delimiter::OptionalLessGreater, size) ||
        parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, arg) ||
        complete(result));
  }

private:
  ParseResult refuseComparison(SMLoc loc) {
    const char *next = loc.getPointer();
    if (!opParser ||
        (*next != '<' && *next != '>' && (*next != '=' || next[1] != '=')))
      return success();
    return parser.emitError(loc, "a comparison is a function, as in lt(%a, "
                                 "%b); the others are le, gt, ge, eq and ne");
  }

  ParseResult product(Expression &result, bool hasTerm = false) {
    if (!hasTerm && term(result))
      return failure();
    while (true) {
      SMLoc loc = parser.getCurrentLocation();
      bool times = succeeded(parser.parseOptionalStar());
      if (!times && parser.parseOptionalSlash())
        return success();
      Expression rhs;
      if (term(rhs) || infix(times ? "mul" : "div", loc, result, rhs))
        return failure();
    }
  }

  ParseResult term(Expression &result) {
    result.loc = parser.getCurrentLocation();
    // Types hold expressions and expressions hold types, so the count of open
    // terms has to outlive one `Grammar`.
    static thread_local unsigned open = 0;
    llvm::SaveAndRestore nested(open, open + 1);
    if (open > kMaxDepth)
      return tooDeep(result.loc);

    if (succeeded(parser.parseOptionalMinus()))
      return negation(result);
    if (succeeded(parser.parseOptionalLParen()))
      return failure(sum(result) || parser.parseRParen());
    char first = peek(parser);
    if (first == '@')
      return helperCall(result);
    if (llvm::isDigit(first))
      return number(result, false);
    if (opParser && first == '%')
      return opParser->parseOperand(result.operand);
    if (first == '%')
      return parser.emitError(result.loc,
                              "expected a size, which cannot use a value; use "
                              "symbols and integers");
    StringRef name;
    if (parser.parseOptionalKeyword(&name))
      return parser.emitError(result.loc, "expected a value, number or symbol");
    if (succeeded(parser.parseOptionalLParen()))
      return functionCall(name, result);

    // Not every op's name, or a new op would take a symbol from existing files.
    if (opParser && llvm::is_contained<StringRef>(
                        {"reduce", "scan", "iota", "load", "gather"}, name))
      return parser.emitError(result.loc)
             << name << " needs a statement of its own; name its result";

    Builder &builder = parser.getBuilder();
    if (name == "true" || name == "false")
      result.number = builder.getBoolAttr(name == "true");
    else if (name == "inf" || name == "nan")
      result.number = builder.getF64FloatAttr(name == "inf" ? INFINITY : NAN);
    else
      result.size = symbolSize(builder.getStringAttr(name));
    return success();
  }

  ParseResult number(Expression &result, bool negative) {
    const char *end = parser.getCurrentLocation().getPointer();
    while (llvm::isDigit(*end))
      ++end;
    if (*end == 'e' || *end == 'E')
      return parser.emitError(result.loc,
                              "a float needs a point, as in 1.0e-5");
    if (*end == '.') {
      double value = 0;
      if (parser.parseFloat(value))
        return failure();
      result.number =
          parser.getBuilder().getF64FloatAttr(negative ? -value : value);
      return success();
    }
    APInt value;
    if (parser.parseInteger(value))
      return failure();
    if (negative)
      value.negate();
    if (!value.isSignedIntN(64))
      return parser.emitError(result.loc, "this integer does not fit 64 bits");
    result.size = constantSize(parser.getContext(), value.getSExtValue());
    return success();
  }

  ParseResult negation(Expression &result) {
    if (llvm::isDigit(peek(parser)))
      return number(result, true);
    Expression operand;
    if (term(operand))
      return failure();
    if (auto real = dyn_cast_if_present<FloatAttr>(operand.number)) {
      result.number = FloatAttr::get(real.getType(), -real.getValue());
    } else if (operand.size) {
      result.size = binarySize(
          SizeKind::Sub, constantSize(parser.getContext(), 0), operand.size);
      result.depth = operand.depth + 1;
    } else {
      result.function = "neg";
      result.args.push_back(std::move(operand));
    }
    return complete(result);
  }

  ParseResult functionCall(StringRef name, Expression &result) {
    result.function = name;
    auto arg = [&] { return sum(result.args.emplace_back()); };
    return failure(parser.parseCommaSeparatedList(arg) ||
                   (succeeded(parser.parseOptionalKeyword("to")) &&
                    parseShortType(parser, result.target)) ||
                   parser.parseRParen() || complete(result));
  }

  ParseResult infix(StringRef function, SMLoc loc, Expression &lhs,
                    Expression &rhs) {
    Expression result;
    result.loc = loc;
    result.function = function;
    result.args.push_back(std::move(lhs));
    result.args.push_back(std::move(rhs));
    lhs = std::move(result);
    return complete(lhs);
  }

  /// Turns an operator on two sizes into a size.
  ParseResult complete(Expression &call) {
    for (const Expression &arg : call.args)
      call.depth = std::max(call.depth, arg.depth + 1);
    if (call.depth > kMaxDepth)
      return tooDeep(call.loc);
    std::optional<SizeKind> kind = symbolizeSizeKind(call.function);
    if (kind && !call.target && call.args.size() == 2 && call.args[0].size &&
        call.args[1].size) {
      call.size = binarySize(*kind, call.args[0].size, call.args[1].size);
      call.divides = *kind == SizeKind::Div || call.args[0].divides ||
                     call.args[1].divides;
      call.function = {};
      call.args.clear();
    }
    return success();
  }

  ParseResult tooDeep(SMLoc loc) {
    return parser.emitError(loc)
           << "this expression is nested more than " << kMaxDepth
           << " deep; name some of its parts";
  }

  AsmParser &parser;
  /// Null inside a type, where there are no values.
  OpAsmParser *opParser = nullptr;
};
} // namespace

ParseResult parseSize(AsmParser &parser, Attribute &size) {
  SMLoc loc = parser.getCurrentLocation();
  Expression expression;
  if (Grammar(parser).sum(expression))
    return failure();
  size = expression.size;
  if (!size)
    return parser.emitError(loc, "expected a size: integers and symbols, with "
                                 "+ - * /, rem, cdiv, min and max");
  return success();
}

FailureOr<Expression> parseExpression(OpAsmParser &parser,
                                      std::optional<Expression> first) {
  bool hasTerm = first.has_value();
  Expression result = std::move(first).value_or(Expression());
  if (Grammar(parser).sum(result, hasTerm))
    return failure();
  return result;
}

FailureOr<Expression> parseHelperCall(OpAsmParser &parser) {
  Expression result;
  if (Grammar(parser).helperCall(result))
    return failure();
  return result;
}

} // namespace tilewright::tile
