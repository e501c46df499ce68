//===- Definitions.cpp - Ops, helpers and imports -------------------------===//

#include "frontend/text/Parser.h"

#include "dialect/tile/Size.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::text {

/// `T in [f32, f16]` or `ROWS in [1, 2] = size`.
void Parser::parseChoice(SmallVectorImpl<Attribute> &choices) {
  StringRef name = lex.word("the name of a symbol");
  symbols.insert(name);
  SmallVector<Attribute> values;
  lex.expectWord("in");
  lex.list("[", "]", [&] {
    bool isSize =
        lex.atNumber() || lex.peek() == '-' || names.contains(lex.peekWord());
    values.push_back(isSize ? parseSize() : TypeAttr::get(parseType()));
  });
  Attribute preferred = lex.tryText("=") ? parseSize() : Attribute();
  choices.push_back(ChoiceAttr::get(context, nameAttr(name),
                                    b.getArrayAttr(values), preferred));
}

/// `%x: inout optional type reuses %y as N = 1`
Attribute Parser::parseParam(Role role, Arguments &args) {
  Argument &arg = args.emplace_back(parseArgument());
  lex.expect(":");
  bool optional = lex.tryWord("optional");
  if (role == Role::In && lex.tryWord("inout"))
    role = Role::InOut;
  optional = optional || lex.tryWord("optional");
  arg.isZeroed = lex.tryWord("zeroed");
  optional = optional || lex.tryWord("optional");
  arg.type = parseType();
  arg.isZeroed = arg.isZeroed || lex.tryWord("zeroed");
  StringAttr reused, binds;
  Attribute value;
  if (lex.tryWord("reuses"))
    reused = nameAttr(lex.name('%', "the name of an input").drop_front());
  if (lex.tryWord("as"))
    symbols.insert(binds = nameAttr(lex.word("the name of a symbol")));
  if (lex.tryText("=")) {
    Expression number = parseExpression();
    value = number.leaf.number;
    if (!isa_and_present<IntegerAttr, FloatAttr>(value))
      refuse(lex.locOf(number.at), "a default must be a number");
  }
  return ParamAttr::get(context, nameAttr(arg.name.drop_front()), role,
                        optional, reused, binds, value);
}

void Parser::parseKernel() {
  OperationState state(b.getLoc(), KernelOp::getOperationName());
  Scope scope(*this);
  llvm::SaveAndRestore body(inBody, true);
  llvm::SaveAndRestore own(symbols, {});
  llvm::SaveAndRestore declaring(inSignature, true);
  if (lex.tryWord("private"))
    state.addAttribute(KernelOp::getSymVisibilityAttrName(state.name),
                       nameAttr("private"));
  state.addAttribute(KernelOp::getSymNameAttrName(state.name),
                     nameAttr(lex.symbol()));
  SmallVector<Attribute> choices, tunables, params, grid;
  Arguments args;
  auto parseClause = [&](StringRef keyword, function_ref<void()> item) {
    if (!lex.tryWord(keyword))
      return;
    lex.expect("(");
    do
      item();
    while (lex.tryText(","));
    lex.expect(")");
  };
  if (lex.peek() == '<')
    lex.list("<", ">", [&] { parseChoice(choices); });
  lex.list("(", ")", [&] { params.push_back(parseParam(Role::In, args)); });
  if (lex.tryText("->"))
    lex.list("(", ")", [&] { params.push_back(parseParam(Role::Out, args)); });
  parseClause("tune", [&] { parseChoice(tunables); });
  parseClause("grid", [&] { grid.push_back(parseSize()); });
  if (lex.tryWord("attributes"))
    parseAttributes(state.attributes);
  inSignature = false;
  for (auto [name, list] :
       {std::pair(KernelOp::getChoicesAttrName(state.name), &choices),
        {KernelOp::getTunablesAttrName(state.name), &tunables},
        {KernelOp::getParamsAttrName(state.name), &params},
        {KernelOp::getGridAttrName(state.name), &grid}})
    state.attributes.set(name, b.getArrayAttr(*list));
  require(state.name.verifyInherentAttrs(
      state.attributes, [&] { return emitError(state.location); }));

  state.addRegion();
  auto kernel = cast<KernelOp>(b.OpBuilder::create(state));
  addBlock(kernel.getBodyRegion(), args);
  parseBlock(std::nullopt);
  if (!hasGenericOps)
    widenNumbers(kernel);
  record(zeroOutputs(kernel, args));
}

void Parser::parseHelper() {
  Location loc = b.getLoc();
  Scope scope(*this);
  llvm::SaveAndRestore body(inBody, true);
  llvm::SaveAndRestore own(symbols, {});
  llvm::SaveAndRestore declaring(inSignature, true);
  std::string name = lex.symbol();
  SmallVector<StringRef> sizes;
  SmallVector<Type> inputs, results;
  Arguments args;
  if (lex.peek() == '<')
    lex.list("<", ">", [&] {
      symbols.insert(sizes.emplace_back(lex.word("the name of a size")));
    });
  lex.list("(", ")", [&] {
    Argument &arg = args.emplace_back(parseArgument());
    lex.expect(":");
    inputs.push_back(arg.type = parseType());
  });
  if (lex.tryText("->"))
    results = parseTypes();
  inSignature = false;

  auto helper = FuncOp::create(b.at(loc), name, b.getStrArrayAttr(sizes),
                               b.getFunctionType(inputs, results));
  addBlock(helper.getBodyRegion(), args);
  parseBlock(TypeRange(results));
  FuncOp::ensureTerminator(helper.getBodyRegion(), b, loc);
  if (!hasGenericOps)
    widenNumbers(helper);
  record(helper);
}

static void recordSignature(Unit &unit, Operation *op) {
  if (auto helper = dyn_cast<FuncOp>(op))
    unit.helpers[helper.getSymNameAttr()] = {helper.getSizes(),
                                             helper.getSignature()};
  else if (auto kernel = dyn_cast<KernelOp>(op))
    unit.ops[kernel.getSymNameAttr()] = kernel.getParams();
}

bool Parser::isInLibrary() const {
  return StringRef(file.path).starts_with(libraryPath(""));
}

StringAttr Parser::parseCallee() {
  StringAttr name = nameAttr(lex.symbol());
  Operation *own = isInLibrary() ? unit.library.lookup(name) : nullptr;
  return own ? SymbolTable::getSymbolName(own) : name;
}

void Parser::setAside(Operation *op) {
  std::string name = SymbolTable::getSymbolName(op).str();
  do
    name += "_";
  while (unit.helpers.contains(nameAttr(name)) ||
         unit.ops.contains(nameAttr(name)));
  SymbolTable::setSymbolName(op, name);
}

/// A user's file may define any name, so that the library is free to add some.
void Parser::record(Operation *op) {
  if (!isa<FuncOp, KernelOp>(op))
    return;
  StringAttr name = SymbolTable::getSymbolName(op);
  Operation *taken = unit.library.lookup(name);
  if (isInLibrary() && !taken) {
    unit.library[name] = op;
    if (unit.helpers.contains(name) || unit.ops.contains(name))
      setAside(op);
  } else if (!isInLibrary() && taken &&
             SymbolTable::getSymbolName(taken) == name) {
    setAside(taken);
    auto from = FlatSymbolRefAttr::get(name),
         to = FlatSymbolRefAttr::get(taken);
    Operation *root = op;
    while (root->getParentOp())
      root = root->getParentOp();
    root->walk([&](Operation *user) {
      if (user->getAttr("callee") == from)
        user->setAttr("callee", to);
    });
    unit.helpers.erase(name);
    unit.ops.erase(name);
    recordSignature(unit, taken);
  }
  recordSignature(unit, op);
}

void Parser::parseImport() {
  Location loc = lex.loc();
  std::string path = lex.string();
  auto import = ImportOp::create(b, path);
  // Printed IR carries what was imported, and so stands on its own.
  if (lex.peek() == '{')
    return parseRegion(import.getBodyRegion());
  Block &block = import.getBodyRegion().emplaceBlock();
  const SourceFile *found = unit.sources.import(context, path, file);
  if (!found)
    refuse(loc, "cannot find \"", path,
           "\" beside this file or in the op library");
  if (!unit.parsed.contains(found->path))
    Parser(context, unit, *found, nullptr).parseFile(block);
}

void Parser::parseModule() {
  auto module = ModuleOp::create(b.getLoc());
  b.insert(module);
  if (lex.peek() == '@')
    module.setName(lex.symbol());
  if (NamedAttrList attributes; lex.tryWord("attributes")) {
    parseAttributes(attributes);
    module->setDiscardableAttrs(attributes);
  }
  const char *open = lex.position();
  lex.expect("{");
  b.setInsertionPointToEnd(module.getBody());
  parseStatements(open);
}

} // namespace tilewright::frontend::text
