//===- Control.cpp - For, if, while and yield -----------------------------===//

#include "frontend/text/Parser.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::text {

static Value expectScalar(Location loc, Value value, unsigned width) {
  if (!value.getType().isSignlessInteger(width))
    refuse(loc, "expected an 'i", width, "', but this is a ",
           describe(value.getType()));
  return value;
}

/// A block of an scf op, which ends with scf's own yield.
void Parser::parseControlBlock(std::optional<TypeRange> expected,
                               const char *start) {
  Block *block = b.getInsertionBlock();
  parseBlock(expected);
  b.setInsertionPointToEnd(block);
  if (!block->mightHaveTerminator())
    scf::YieldOp::create(at(start));
}

/// An optional `iter(%name = value, ...)`.
void Parser::parseCarried(Arguments &args, Values &inits) {
  if (!lex.tryWord("iter"))
    return;
  lex.list("(", ")", [&] {
    Argument arg = parseArgument();
    lex.expect("=");
    arg.type = inits.emplace_back(finishTyped(parseExpression())).getType();
    args.push_back(arg);
  });
}

Values Parser::parseFor(const char *start) {
  auto parseBound = [&] {
    Location loc = lex.loc();
    return expectScalar(loc, parseIndex(), 64);
  };
  Arguments args = {parseArgument()};
  lex.expect("=");
  Value lower = parseBound();
  lex.expectWord("to");
  Value upper = parseBound();
  Value step = lex.tryWord("step") ? parseBound() : at(start).index(1);
  Values inits, values(1);
  parseCarried(args, inits);
  scf::ForOp loop = at(start).openLoop(lower, upper, step, inits, values[0]);
  llvm::append_range(values, loop.getRegionIterArgs());
  Scope scope(*this);
  bind(args, values);
  parseControlBlock(loop.getResultTypes(), start);
  return loop.getResults();
}

/// `expected` is what an earlier branch of an `else if` yields.
Values Parser::parseIf(const char *start, std::optional<TypeRange> expected) {
  Location loc = lex.loc();
  Value condition = expectScalar(loc, parseValue(), 1);
  // The results are known only once the first block has been read.
  auto draft =
      scf::IfOp::create(at(start), TypeRange(), condition, true, false);
  b.setInsertionPointToEnd(draft.thenBlock());
  parseControlBlock(expected, start);
  b.setInsertionPoint(draft);
  auto branch =
      scf::IfOp::create(at(start), draft.thenBlock()->back().getOperandTypes(),
                        condition, false, false);
  branch.getThenRegion().takeBody(draft.getThenRegion());
  draft.erase();

  if (lex.peekWord() == "elif")
    refuse(lex.loc(), "write 'else if'");
  if (!lex.tryWord("else")) {
    if (branch.getNumResults())
      refuse(lex.locOf(start), "an if that yields values needs an else");
    return {};
  }
  Block *other = b.createBlock(&branch.getElseRegion());
  if (const char *next = lex.position(); lex.tryWord("if")) {
    llvm::SaveAndRestore nested(blocks, blocks + 1);
    Values results = parseIf(next, branch.getResultTypes());
    b.setInsertionPointToEnd(other);
    scf::YieldOp::create(at(next), results);
  } else {
    parseControlBlock(branch.getResultTypes(), start);
  }
  return branch.getResults();
}

Values Parser::parseWhile(const char *start) {
  Arguments args;
  Values inits;
  parseCarried(args, inits);
  auto loop =
      scf::WhileOp::create(at(start), ValueRange(inits).getTypes(), inits);
  {
    Scope scope(*this);
    Block *before = addBlock(loop.getBefore(), args);
    Location loc = lex.loc();
    Value condition = expectScalar(loc, parseValue(), 1);
    scf::ConditionOp::create(at(start), condition, before->getArguments());
  }
  Scope scope(*this);
  addBlock(loop.getAfter(), args);
  parseControlBlock(loop.getResultTypes(), start);
  return loop.getResults();
}

void Parser::parseYield(const char *start) {
  Values values;
  auto add = [&](const Expression &expression, Location loc) {
    Type type = yields && values.size() < yields->size()
                    ? (*yields)[values.size()]
                    : Type();
    Value value = finishTyped(expression, type ? elementOf(type) : type);
    if (type && (elementOf(value) != elementOf(type) ||
                 !broadcastsTo(shapeOf(value), shapeOf(type))))
      refuse(loc, "expected a ", describe(type), ", but this is a ",
             describe(value.getType()));
    values.push_back(type ? b.at(loc).broadcast(value, type) : value);
  };
  for (bool more = lex.peek() != '}' && !atLocation(); more;
       more = lex.tryText(",")) {
    Location loc = lex.loc();
    Expression expression = parseExpression();
    if (numResults(expression) < 2) {
      add(expression, loc);
      continue;
    }
    for (Value result : emitHelperCall(expression))
      add({.at = expression.at, .leaf = result}, loc);
  }
  if (yields && yields->size() != values.size())
    refuse(lex.locOf(start), "expected ", yields->size(),
           " value(s), but this yields ", values.size());
  if (isa_and_present<scf::ForOp, scf::IfOp, scf::WhileOp>(
          b.getInsertionBlock()->getParentOp()))
    scf::YieldOp::create(at(start), values);
  else
    YieldOp::create(at(start), values);
}

} // namespace tilewright::frontend::text
