//===- Printed.cpp - The forms that only the printer writes ---------------===//
//
// MLIR's generic form, the scf ops that loops and conditions become, and the
// ops that the passes make. They are read so that printed IR can go through
// tw-opt again.
//
//===----------------------------------------------------------------------===//

#include "frontend/text/Parser.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::text {

Values Parser::parseNames(StringRef open, StringRef close) {
  Values values;
  lex.list(open, close, [&] { values.push_back(parseName()); });
  return values;
}

/// `{ ^label(%a: type): ... }`. With `args`, there is no label.
void Parser::parseRegion(Region &region, ArrayRef<Argument> args) {
  OpBuilder::InsertionGuard guard(b);
  Scope scope(*this);
  llvm::SaveAndRestore unknown(yields, std::optional<TypeRange>());
  llvm::SaveAndRestore inside(blocks, std::max(blocks, 1U));
  const char *open = lex.position();
  lex.expect("{");
  // Its op is not made yet, but its ops must find the symbols around it.
  OwningOpRef<scf::ExecuteRegionOp> holder =
      scf::ExecuteRegionOp::create(b, lex.loc(), TypeRange());
  Block *block = addBlock(holder->getRegion(), args);
  if (args.empty() && lex.peek() == '^') {
    lex.name('^', "a label");
    if (lex.peek() == '(')
      lex.list("(", ")", [&] {
        Argument arg = parseArgument();
        lex.expect(":");
        Value value = block->addArgument(parseType(), arg.loc);
        bind(arg, value);
        if (LocationAttr loc = parseTrailingLocation())
          value.setLoc(loc);
      });
    lex.expect(":");
  }
  parseStatements(open);
  region.takeBody(holder->getRegion());
}

/// `"name"(operands) <{properties}> (regions) {attributes} : type`
Values Parser::parseGenericOp() {
  Location loc = lex.loc();
  std::string name = lex.string();
  std::optional<RegisteredOperationName> known =
      RegisteredOperationName::lookup(name, context);
  if (!known || isa<arith::ArithDialect>(known->getDialect()))
    refuse(loc, "there is no op named '", name, "'");
  hasGenericOps = true;
  OperationState state(loc, *known);
  state.addOperands(parseNames("(", ")"));
  if (lex.tryText("<")) {
    parseAttributes(state.attributes);
    lex.expect(">");
  }
  if (lex.peek() == '(') {
    lex.list("(", ")", [&] {
      Region *region = state.addRegion();
      const char *open = lex.position();
      lex.expect("{");
      if (lex.tryText("}"))
        return;
      lex.rewind(open);
      parseRegion(*region);
    });
  }
  if (lex.peek() == '{')
    parseAttributes(state.attributes);
  lex.expect(":");
  if (!llvm::equal(parseTypes(), ValueRange(state.operands).getTypes()))
    refuse(loc, "these are not the types of the operands");
  lex.expect("->");
  state.addTypes(parseTypes());
  // In release 0.1 an atomic had no expected value, its last group of operands.
  if (auto groups = dyn_cast_if_present<DenseI32ArrayAttr>(
          state.attributes.get("operandSegmentSizes"));
      groups && groups.size() == 4 && name == AtomicOp::getOperationName())
    state.attributes.set("operandSegmentSizes",
                         b.getDenseI32ArrayAttr(
                             {groups[0], groups[1], groups[2], groups[3], 0}));
  require(known->verifyInherentAttrs(state.attributes,
                                     [&] { return emitError(loc); }));
  Operation *op = b.OpBuilder::create(state);
  // The builder looks through these.
  if (isa<BroadcastOp, CastOp>(op) && op->getNumOperands() != 1)
    require(known->verifyInvariants(op));
  // Calls and launches look at its signature before the whole file is verified.
  if (isa<FuncOp, KernelOp>(op)) {
    require(isa<FuncOp>(op) ? cast<FuncOp>(op).verifyInvariantsImpl()
                            : cast<KernelOp>(op).verifyInvariantsImpl());
    record(op);
  }
  return op->getResults();
}

std::optional<Values> Parser::parseScfOp(StringRef name, const char *start) {
  if (!llvm::is_contained({"for", "if", "while", "yield", "condition"}, name))
    return std::nullopt;
  OperationState state(lex.locOf(start), ("scf." + name).str());
  Arguments args;
  auto parseCarried = [&] {
    lex.list("(", ")", [&] {
      Argument &arg = args.emplace_back(parseArgument());
      lex.expect("=");
      arg.type = state.operands.emplace_back(parseName()).getType();
    });
  };
  auto parseBody = [&](ArrayRef<Argument> given, bool yieldsByItself) {
    Region &region = *state.addRegion();
    parseRegion(region, given);
    OpBuilder end(context);
    end.setInsertionPointToEnd(&region.front());
    if (yieldsByItself && !region.front().mightHaveTerminator())
      scf::YieldOp::create(end, state.location);
  };

  if (name == "for") {
    args.push_back(parseArgument());
    for (StringRef before : {"=", "to", "step"}) {
      lex.expect(before);
      args[0].type = state.operands.emplace_back(parseName()).getType();
    }
    if (lex.tryWord("iter_args")) {
      parseCarried();
      lex.expect("->");
      state.addTypes(parseTypes());
    }
    if (lex.tryText(":"))
      parseType();
    parseBody(args, true);
  } else if (name == "if") {
    state.addOperands(parseName());
    if (lex.tryText("->"))
      state.addTypes(parseTypes());
    parseBody({}, true);
    lex.tryWord("else") ? parseBody({}, true) : void(state.addRegion());
  } else if (name == "while") {
    if (lex.peek() == '(')
      parseCarried();
    lex.expect(":");
    parseTypes();
    lex.expect("->");
    state.addTypes(parseTypes());
    parseBody(args, false);
    lex.expectWord("do");
    parseBody({}, false);
  } else {
    if (name == "condition")
      state.addOperands(parseNames("(", ")"));
    if (lex.peek() == '{')
      parseAttributes(state.attributes);
    for (bool more = lex.peek() == '%'; more; more = lex.tryText(","))
      state.addOperands(parseName());
    for (bool more = lex.tryText(":"); more; more = lex.tryText(","))
      parseType();
  }
  if (!state.regions.empty() &&
      (lex.tryWord("attributes") || lex.peek() == '{'))
    parseAttributes(state.attributes);
  return Values(b.OpBuilder::create(state)->getResults());
}

/// How each internal op's operands and attributes stand, as its
/// `assemblyFormat` prints them. `%` is an operand and `%*` a list, `$name` an
/// integer and `[$name]` a list, `?name` a flag, and what follows `?` and a
/// space may be left out.
static constexpr std::pair<StringLiteral, StringLiteral> kInternalFormats[] = {
    {"convert", "%"},
    {"relabel", "%"},
    {"misalignment", "% [ %* ] width $width"},
    {"exchange", "% [$bases] flip $flip"},
    {"sort_keys", "%* along $axis"},
    {"stage", "% ? at $offset"},
    {"fetch", "% ? [ % : ! ]"},
    {"open_mailboxes", ""},
    {"barrier", ""},
    {"cluster_arrive", ""},
    {"cluster_wait", ""},
    {"ring", ""},
    {"producer", "warps $warps"},
    {"acquire", "% ?held"},
    {"release", "% ?previous"},
    {"part", "% ?previous at $offset"},
    {"bulk_load", "% [ %* ] along [$axes] into % ?multicast"},
    {"deposit", "?async % into % [ % ]"},
    {"start_dot", "% , ( %* ) , ( %* )"},
    {"commit_dots", ""},
    {"await_dots", "( %* ) reading ( %* ) sparing ( %* )"},
    {"take_turn", ""},
    {"pass_turn", ""},
    {"bulk_store", "?adds % , % [ %* ] along [$axes]"}};

std::optional<Values> Parser::parseInternalOp(StringRef name,
                                              const char *start) {
  const auto *format = llvm::find_if(
      kInternalFormats, [&](const auto &each) { return each.first == name; });
  if (format == std::end(kInternalFormats))
    return std::nullopt;
  OperationState state(lex.locOf(start), ("tile." + name).str());
  SmallVector<StringRef> items;
  SmallVector<int32_t> lengths;
  format->second.split(items, ' ', -1, /*KeepEmpty=*/false);
  for (auto [index, whole] : llvm::enumerate(items)) {
    StringRef item = whole;
    if (item == "?") {
      StringRef next = items[index + 1];
      if (llvm::isAlpha(next[0]) ? lex.peekWord() != next
                                 : !lex.startsWith(next))
        break;
    } else if (item == "%") {
      state.addOperands(parseName());
    } else if (item == "%*") {
      lengths.push_back(0);
      for (bool more = lex.peek() == '%'; more;
           more = lex.tryText(","), ++lengths.back())
        state.addOperands(parseName());
    } else if (item == "!") {
      parseType();
    } else if (item.consume_front("?")) {
      if (lex.tryWord(item))
        state.addAttribute(item, b.getUnitAttr());
    } else if (item.consume_front("$")) {
      state.addAttribute(
          item, b.getI32IntegerAttr(static_cast<int32_t>(lex.integer())));
    } else if (item.consume_front("[$")) {
      Axes axes;
      lex.list("[", "]",
               [&] { axes.push_back(static_cast<int32_t>(lex.integer())); });
      state.addAttribute(item.drop_back(), b.getDenseI32ArrayAttr(axes));
    } else {
      lex.expect(item);
    }
  }
  if (name == "producer")
    parseRegion(*state.addRegion());
  if (name == "await_dots")
    state.addAttribute("operandSegmentSizes", b.getDenseI32ArrayAttr(lengths));
  if (lex.peek() == '{')
    parseAttributes(state.attributes);

  // The operands' types are known, so only the last ones can be news.
  SmallVector<Type> last;
  if (lex.tryText(":")) {
    do
      last = parseTypes();
    while (lex.peek() == '(' || lex.tryText("->"));
  }
  if (name == "ring")
    state.addTypes(b.getType<RingType>());
  else if (name == "commit_dots")
    state.addTypes(b.getType<TokenType>());
  else if (name == "misalignment")
    state.addTypes(b.getI64Type());
  else if (!state.name.hasTrait<OpTrait::ZeroResults>())
    state.addTypes(last);
  require(state.name.verifyInherentAttrs(
      state.attributes, [&] { return emitError(state.location); }));
  return Values(b.OpBuilder::create(state)->getResults());
}

} // namespace tilewright::frontend::text
