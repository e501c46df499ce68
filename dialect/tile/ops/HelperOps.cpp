//===- HelperOps.cpp - Helpers, calls and imports -------------------------===//

#include "dialect/tile/Size.h"
#include "dialect/Source.h"
#include "dialect/tile/Symbols.h"
#include "dialect/Syntax.h"
#include "dialect/tile/Verify.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mlir;

namespace tilewright::tile {

static SourceState &sourceOf(OpAsmParser &parser) {
  return parser.getContext()->getLoadedDialect<TileDialect>()->source;
}

static Operation *lookupIn(Block &block, StringAttr name) {
  for (Operation &op : block) {
    if (auto import = dyn_cast<ImportOp>(op)) {
      if (Operation *found = lookupIn(*import.getBody(), name))
        return found;
    } else if (isa<KernelOp, FuncOp>(op) &&
               SymbolTable::getSymbolName(&op) == name) {
      return &op;
    }
  }
  return nullptr;
}

Operation *lookupDefinition(Operation *from, StringAttr name) {
  auto module = from->getParentOfType<ModuleOp>();
  return module ? lookupIn(*module.getBody(), name) : nullptr;
}

ParseResult FuncOp::parse(OpAsmParser &parser, OperationState &state) {
  OpBuilder builder(parser.getContext());
  StringAttr name;
  SmallVector<StringRef> sizes;
  SmallVector<OpAsmParser::Argument> args;
  SmallVector<Type> inputs, results;
  auto parseArg = [&]() -> ParseResult {
    if (parser.parseArgument(args.emplace_back()) || parser.parseColon() ||
        parseShortType(parser, args.back().type))
      return failure();
    inputs.push_back(args.back().type);
    return success();
  };
  auto parseResult = [&] {
    return parseShortType(parser, results.emplace_back());
  };
  if (parser.parseSymbolName(name) ||
      parser.parseCommaSeparatedList(
          AsmParser::Delimiter::OptionalLessGreater,
          [&] { return parser.parseKeyword(&sizes.emplace_back()); }) ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, parseArg))
    return failure();
  if (succeeded(parser.parseOptionalArrow()) &&
      (peek(parser) == '(' ? parser.parseCommaSeparatedList(
                                 AsmParser::Delimiter::Paren, parseResult)
                           : parseResult()))
    return failure();

  HelperSignature signature = {builder.getStrArrayAttr(sizes),
                               builder.getFunctionType(inputs, results)};
  build(builder, state, name.getValue(), signature.sizes, signature.type);
  Region &body = *state.regions.front();
  ExpressionScope scope;
  if (parseBlock(parser, body, args, TypeRange(results)))
    return failure();
  scope.placeInto(body);
  ensureTerminator(body, builder, state.location);
  sourceOf(parser).helpers[name] = signature;
  return success();
}

void FuncOp::print(OpAsmPrinter &printer) {
  printer << " ";
  printer.printSymbolName(getSymName());
  if (!getSizes().empty()) {
    printer << "<";
    llvm::interleaveComma(getSizes().getAsValueRange<StringAttr>(), printer);
    printer << ">";
  }
  printer << "(";
  llvm::interleaveComma(getBody()->getArguments(), printer, [&](Value arg) {
    printer << arg << ": ";
    printShortType(printer, arg.getType());
  });
  printer << ") -> (";
  llvm::interleaveComma(getSignature().getResults(), printer,
                        [&](Type type) { printShortType(printer, type); });
  printer << ") ";
  printer.printRegion(getBodyRegion(), /*printEntryBlockArgs=*/false);
}

LogicalResult FuncOp::verifyRegions() {
  if (!llvm::equal(getBody()->getArgumentTypes(), getSignature().getInputs()) ||
      !llvm::equal(getBody()->back().getOperandTypes(),
                   getSignature().getResults()))
    return emitError("this helper's body does not match its signature");
  std::array<DenseSet<Attribute>, 2> bound;
  bound[false].insert_range(getSizes());
  for (Type type : getSignature().getInputs()) {
    if (auto symbol = dyn_cast<SymbolType>(elementOf(type)))
      bound[true].insert(symbol.getName());
    for (Attribute extent : shapeOf(type))
      if (auto symbol = dyn_cast<SizeSymbolAttr>(extent))
        bound[false].insert(symbol.getName());
  }
  return verifySymbolUses(*this, [&](StringAttr name, bool isType) {
    return bound[isType].contains(name);
  });
}

ParseResult CallOp::parse(OpAsmParser &parser, OperationState &state) {
  StatementParser statement(parser);
  FailureOr<Expression> expression = parseHelperCall(parser);
  Operation *call =
      failed(expression) ? nullptr : statement.emitHelperCall(*expression);
  return call ? statement.finish(call, state) : ParseResult(failure());
}

void CallOp::print(OpAsmPrinter &printer) {
  printer << " " << getCalleeAttr();
  if (!getSizes().empty())
    printer << "<"
            << llvm::join(llvm::map_to_vector(getSizes(), sizeToString), ", ")
            << ">";
  printer << "(" << getArgs() << ")";
}

LogicalResult CallOp::verify() {
  auto helper = dyn_cast_if_present<FuncOp>(
      lookupDefinition(*this, getCalleeAttr().getAttr()));
  if (!helper || !isDefinedBefore(helper, *this))
    return emitError() << "no helper " << getCalleeAttr()
                       << " is defined before this call";
  // MLIR verifies a caller even if its callee has failed.
  if (failed(helper->getName().verifyInvariants(helper)))
    return failure();
  if (!llvm::all_of(getSizes(), isSize))
    return emitError("expected sizes in <...>");
  FailureOr<HelperBinding> binding = bindHelper(
      {helper.getSizes(), helper.getSignature()}, getSizes().getValue(),
      getArgs().getTypes(), [&] { return emitError(); });
  if (failed(binding))
    return failure();
  if (!llvm::equal(binding->results, getResultTypes()))
    return emitError("the results do not match the helper's signature");
  return success();
}

/// The file that `path` names, for an import in the file `importer`.
static std::optional<SourceFile>
findImport(const SourceState &source, StringRef path, StringRef importer) {
  bool inLibrary = importer.starts_with(libraryPath(""));
  SmallString<128> beside(path), real;
  if (!llvm::sys::path::is_absolute(path)) {
    beside = llvm::sys::path::parent_path(importer);
    llvm::sys::path::append(beside, path);
  }
  if (!inLibrary && llvm::sys::fs::is_regular_file(beside) &&
      !llvm::sys::fs::real_path(beside, real))
    if (llvm::ErrorOr<std::string> text = readSource(real))
      return SourceFile{real.str().str(), std::move(*text)};
  if (std::optional<StringRef> text =
          source.library ? source.library(path) : std::nullopt)
    return SourceFile{libraryPath(path), text->str(), /*onDisk=*/false};
  return std::nullopt;
}

ParseResult ImportOp::parse(OpAsmParser &parser, OperationState &state) {
  SMLoc loc = parser.getCurrentLocation();
  std::string path;
  if (parser.parseString(&path))
    return failure();
  OpBuilder builder(parser.getContext());
  build(builder, state, path);
  Region &body = *state.regions.front();
  // Printed IR carries what was imported, and so stands on its own.
  if (peek(parser) == '{') {
    ParseResult parsed = parser.parseRegion(body);
    if (body.empty())
      body.emplaceBlock();
    return parsed;
  }

  Block &block = body.emplaceBlock();
  SourceState &source = sourceOf(parser);
  auto here = state.location->findInstanceOf<FileLineColLoc>();
  StringRef importer = here ? here.getFilename().getValue() : "";
  // An editor's buffer is not among the files, and is parsed again in the same
  // context after each edit. What it imported before is gone by then.
  if (source.library &&
      llvm::none_of(source.files, [&](const SourceFile &known) {
        return known.path == importer;
      }))
    source.files.clear();
  std::optional<SourceFile> file = findImport(source, path, importer);
  if (!file)
    return parser.emitError(loc) << "cannot find \"" << path
                                 << "\" beside this file or in the op library";
  if (llvm::any_of(source.files, [&](const SourceFile &known) {
        return known.path == file->path;
      }))
    return success();
  if (failed(addSource(parser.getContext(), *file)))
    return failure();
  return parseSourceString(
      file->text, &block,
      ParserConfig(parser.getContext(), /*verifyAfterParse=*/false),
      file->path);
}

void ImportOp::print(OpAsmPrinter &printer) {
  printer << " ";
  printer.printString(getPath());
  printer << " ";
  printer.printRegion(getBodyRegion());
}

} // namespace tilewright::tile
