//===- Parser.cpp - Names, blocks and statements --------------------------===//

#include "frontend/text/Parser.h"

#include "dialect/tile/Size.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::text {

static constexpr unsigned kMaxBlockDepth = 64;
static constexpr int64_t kMaxResultNumber = 1023;

Parser::Parser(MLIRContext *context, Unit &unit, const SourceFile &file,
               std::vector<Mention> *mentions)
    : context(context), unit(unit), file(file), mentions(mentions),
      lex(context, file), b(context, Builder::Mixing::Refuse) {}

Parser::Scope::~Scope() {
  for (StringRef name : llvm::drop_begin(parser.defined, defined))
    parser.names.erase(name);
  parser.defined.resize(defined);
}

void Parser::define(StringRef name, Named named) {
  auto [entry, isNew] = names.try_emplace(name, std::move(named));
  if (!isNew) {
    InFlightDiagnostic error = emitError(lex.locOf(name.begin()));
    error << name
          << " is already defined; values never change, so give this one "
             "another name";
    error.attachNote(lex.locOf(entry->second.definition))
        << "it was defined here";
    require(error);
  }
  defined.push_back(name);
  lookup(name, name.begin());
}

const Parser::Named *Parser::lookup(StringRef name, const char *at) {
  auto found = names.find(name);
  if (found == names.end())
    return nullptr;
  const Named &named = found->second;
  if (mentions) {
    auto types = llvm::map_range(named.values, [](Value value) {
      return StringRef(describe(value.getType())).trim('\'').str();
    });
    size_t begin = at - file.text.data();
    mentions->push_back(
        {begin, begin + name.size(),
         size_t(named.definition - file.text.data()),
         name.str() + (named.values.empty()
                           ? " = " + sizeToString(named.size)
                           : ": " + llvm::join(llvm::to_vector(types), ", "))});
  }
  return &named;
}

Value Parser::parseName(Attribute *size) {
  const char *start = lex.position();
  StringRef whole = lex.name('%', "a value"), name = whole;
  // A name may hold a '-', but `%k-1` subtracts unless there is such a name.
  while (!names.contains(name) && name.drop_front(2).contains('-'))
    name = name.rsplit('-').first;
  if (name != whole)
    lex.rewind(name.end());
  const Named *named = lookup(name, start);
  if (!named)
    refuse(lex.locOf(start), name, " is not defined here");
  if (auto [left, right] = name.rsplit('-'); left != name &&
                                             names.contains(left) &&
                                             llvm::all_of(right, llvm::isDigit))
    emitWarning(lex.locOf(start))
        << name << " is one name; to subtract, write " << left << " - " << right
        << ", and otherwise rename it";

  int64_t number = 0;
  if (lex.peek() == '#' && llvm::isDigit(lex.peek(1))) {
    lex.expect("#");
    if ((number = lex.integer()) > kMaxResultNumber)
      refuse(lex.locOf(start), "a result's number is at most ",
             kMaxResultNumber);
  }
  if (size_t(number) >= named->values.size())
    refuse(lex.locOf(start), name, "#", number, " is not defined here; ", name,
           " has ", named->values.size(), " result(s)");
  if (size)
    *size = named->size;
  return named->values[number];
}

Parser::Argument Parser::parseArgument() {
  Location loc = lex.loc();
  StringRef name = lex.name('%', "a name that starts with %");
  parseTrailingLocation();
  return {name, {}, loc};
}

void Parser::bind(ArrayRef<Argument> args, ValueRange values) {
  for (auto [arg, value] : llvm::zip(args, values)) {
    if (isa<BlockArgument>(value))
      value.setLoc(arg.loc);
    define(arg.name, {{value}, arg.name.begin(), {}});
  }
}

Block *Parser::addBlock(Region &region, ArrayRef<Argument> args) {
  Block *block = b.createBlock(&region);
  for (const Argument &arg : args)
    block->addArgument(arg.type, arg.loc);
  bind(args, block->getArguments());
  return block;
}

void Parser::parseStatements(const char *open) {
  Lexer::Nested nested(lex);
  while (!lex.tryText("}")) {
    if (lex.atEnd())
      refuse(lex.locOf(open), "this '{' is never closed");
    if (lex.peek() == '^')
      refuse(lex.locOf(open),
             "expected one block; use for, if and while for control flow");
    parseStatement();
  }
}

void Parser::parseBlock(std::optional<TypeRange> expected) {
  const char *open = lex.position();
  llvm::SaveAndRestore types(yields, expected);
  llvm::SaveAndRestore nested(blocks, blocks + 1);
  if (blocks > kMaxBlockDepth)
    refuse(lex.loc(), "blocks are nested more than ", kMaxBlockDepth, " deep");
  Block *block = b.getInsertionBlock();
  Scope scope(*this);
  lex.expect("{");
  // MLIR lets a block have a label, though nothing can refer to it.
  if (lex.peek() == '^') {
    lex.name('^', "a label");
    lex.expect(":");
  }
  parseStatements(open);
  if (expected && !expected->empty() && !block->mightHaveTerminator())
    refuse(lex.locOf(open), "this block must end with a yield of ",
           expected->size(), " value(s)");
}

/// `!name = type`, `#name = attribute` or `NAME = size`.
bool Parser::parseDefinition() {
  const char *start = lex.position();
  char sigil = lex.peek();
  StringRef name =
      sigil == '!' || sigil == '#' ? lex.peekName(sigil) : lex.peekWord();
  if (name.empty())
    return false;
  lex.rewind(name.end());
  if (lex.startsWith("==") || !lex.tryText("=")) {
    lex.rewind(start);
    return false;
  }
  if (sigil != '!' && sigil != '#') {
    if (symbols.contains(name))
      refuse(lex.locOf(start), name, " is already a symbol of this op");
    if (auto named = names.find(lex.peekName('%'));
        (lex.peek() == '%' && (named == names.end() || !named->second.size)) ||
        lex.peek() == '@' || lex.peekWord() == "load" ||
        lex.peekWord() == "program_id")
      refuse(
          lex.locOf(start),
          "the name of a value starts with %; a bare name stands for a size");
    Attribute size = parseSize(/*mayShift=*/true);
    require(verifyTerms(size, [&] { return emitError(lex.locOf(start)); }));
    define(name, {{}, start, size});
    return true;
  }
  extent = {};
  Attribute value =
      sigil == '!' ? TypeAttr::get(parseType()) : parseAttribute();
  if (!aliases.try_emplace(name, Alias{value, extent.depth, extent.parts})
           .second)
    refuse(lex.locOf(start), name, " is already defined");
  return true;
}

void Parser::parseStatement() {
  if (parseDefinition())
    return;
  SmallVector<std::pair<StringRef, int64_t>> results;
  int64_t total = 0;
  if (lex.peek() == '%') {
    do {
      StringRef name = lex.name('%', "a name that starts with %");
      int64_t count = lex.tryText(":") ? lex.integer() : 1;
      if (count < 1 || count > kMaxResultNumber + 1)
        refuse(lex.locOf(name.begin()), "a name stands for 1 to ",
               kMaxResultNumber + 1, " results");
      total += results.emplace_back(name, count).second;
    } while (lex.tryText(","));
    if (lex.peek() == '[')
      refuse(lex.loc(), "to write a view, use 'store value, %view[...]'; a "
                        "tile never changes");
    if (StringRef("+-*/").contains(lex.peek()) && lex.peek(1) == '=')
      refuse(lex.loc(), "values never change, so give the result a new name; a "
                        "loop carries its state in 'iter'");
    lex.expect("=");
  }

  const char *start = lex.position();
  Block *block = b.getInsertionBlock();
  namedSize = {};
  numNames = total;
  Values values =
      results.empty() || lex.peek() == '"' || !lex.peekWord().empty()
          ? parseOp(start, !results.empty())
          : Values();
  if (lex.position() == start) {
    Expression expression = parseExpression();
    namedSize = expression.sizeOrEqual();
    values = expression.helper && total > 1 ? emitHelperCall(expression)
                                            : Values{finishTyped(expression)};
  }
  b.setInsertionPointToEnd(block);
  if (LocationAttr loc = parseTrailingLocation(); loc && !block->empty())
    block->back().setLoc(loc);
  if (!results.empty() && size_t(total) != values.size())
    refuse(lex.locOf(results[0].first.begin()), "this has ", values.size(),
           " result(s), but names are given for ", total);
  ArrayRef<Value> left = values;
  Attribute size = total == 1 && values[0].getType().isSignlessInteger(64)
                       ? namedSize
                       : Attribute();
  if (size && !hasFewTerms(size))
    size = {};
  namedSize = {};
  for (auto [name, count] : results) {
    define(name, {Values(left.take_front(count)), name.begin(), size});
    left = left.drop_front(count);
  }
}

/// Consumes nothing if an expression stands here that does not start with an
/// op.
Values Parser::parseOp(const char *start, bool isNamed) {
  if (lex.peek() == '"')
    return parseGenericOp();
  if (lex.peek() == '@')
    return emitHelperCall(parseHelperCall());
  StringRef whole = lex.word("the name of an op"), name = whole;
  at(start);
  if (name.consume_front("scf."))
    if (std::optional<Values> results = parseScfOp(name, start))
      return *results;
  name = whole;
  name.consume_front("tile.");
  if (auto parse =
          llvm::StringSwitch<void (Parser::*)()>(name)
              .Case("op", &Parser::parseKernel)
              .Case("func", &Parser::parseHelper)
              .Case("import", &Parser::parseImport)
              .Cases({"module", "builtin.module"}, &Parser::parseModule)
              .Default(nullptr)) {
    if (inBody)
      refuse(lex.locOf(start), whole,
             " cannot stand inside an op or a helper; is a '}' missing before "
             "it?");
    (this->*parse)();
    return {};
  }
  if (!blocks)
    refuse(lex.locOf(start),
           whole.starts_with("tile.")
               ? "this belongs inside an op or a helper"
               : "expected tile.op, tile.func or tile.import");
  if (std::optional<Values> results =
          parseTileOp(name, start, /*inExpression=*/false))
    return *results;
  if (std::optional<Values> results = parseInternalOp(name, start))
    return *results;
  bool isOperand = symbols.contains(name) || names.contains(name) ||
                   isRandomFunction(name) ||
                   llvm::is_contained({"true", "false", "inf", "nan"}, name);
  if (!isOperand || !isNamed)
    refuse(lex.locOf(start), "there is no op named '", whole, "'");
  lex.rewind(start);
  return {};
}

void Parser::parseFile(Block &block) {
  unit.parsed.insert(file.path);
  b.setInsertionPointToEnd(&block);
  while (!lex.atEnd()) {
    // MLIR's metadata, which holds nothing that an op can use.
    if (size_t end =
            lex.startsWith("{-#") ? lex.rest().find("#-}") : StringRef::npos;
        end != StringRef::npos)
      lex.rewind(lex.position() + end + 3);
    else
      parseStatement();
  }
  resolveLocations(block);
}

} // namespace tilewright::frontend::text

namespace tilewright::frontend {

OwningOpRef<ModuleOp> parseOpFile(MLIRContext *context, Sources &sources,
                                  const SourceFile &file,
                                  std::vector<Mention> *mentions) {
  context->getOrLoadDialect<TileDialect>();
  OwningOpRef<ModuleOp> module =
      ModuleOp::create(FileLineColLoc::get(context, file.path, 0, 0));
  try {
    text::Unit unit(sources);
    text::Parser(context, unit, sources.add(context, file), mentions)
        .parseFile(*module->getBody());
  } catch (const Refusal &) {
    return {};
  }
  // Printed IR has a module of its own.
  auto inner = llvm::hasSingleElement(*module->getBody())
                   ? dyn_cast<ModuleOp>(module->getBody()->front())
                   : ModuleOp();
  if (!inner)
    return module;
  inner->remove();
  return inner;
}

} // namespace tilewright::frontend
