//===- Parser.h - The state of reading one op file --------------*- C++ -*-===//
//
// A recursive-descent parser for the tile dialect: for what authors write, and
// for all that MLIR's printer writes, the generic form included. It knows the
// type of every name, so that operands need none, and it leaves the rules to
// `Builder`.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_FRONTEND_TEXT_PARSER_H
#define TILEWRIGHT_FRONTEND_TEXT_PARSER_H

#include "dialect/tile/Symbols.h"
#include "frontend/Builder.h"
#include "frontend/Frontend.h"
#include "frontend/text/Lexer.h"

#include "llvm/ADT/StringSet.h"

namespace tilewright::frontend::text {

/// A parsed operand. Numbers and sizes have no type until they meet one, so a
/// whole tree is kept until its use is known.
struct Expression {
  const char *at = nullptr;
  /// A leaf: a value or a number.
  Operand leaf;
  /// Anything else applies a function, or a helper, to `args`.
  llvm::StringRef function;
  mlir::StringAttr helper;
  std::vector<Expression> args;
  /// A helper's `<...>`, and the type after a conversion's `to`.
  Shape sizes;
  mlir::Type target;
  unsigned depth = 0;
  /// It ends with an operator's operand, not with a bracket of its own.
  bool isOpen = false;
  /// The size that it equals, if it is made of sizes and of values that name
  /// them. Unlike a size, it has the type i64.
  mlir::Attribute equals;

  /// Null unless it is a size.
  mlir::Attribute size() const;
  mlir::Attribute sizeOrEqual() const { return size() ? size() : equals; }
};

inline bool isRandomFunction(llvm::StringRef name) {
  return name.consume_front("random_") && Builder::randomArity(name);
}

/// What all the files of an op share.
struct Unit {
  explicit Unit(Sources &sources) : sources(sources) {}
  Sources &sources;
  llvm::StringSet<> parsed;
  llvm::DenseMap<mlir::StringAttr, tile::HelperSignature> helpers;
  /// The parameters of each op.
  llvm::DenseMap<mlir::StringAttr, mlir::ArrayAttr> ops;
  /// The library's definitions, by the names that its own files use.
  llvm::DenseMap<mlir::StringAttr, mlir::Operation *> library;
};

class Parser {
public:
  Parser(mlir::MLIRContext *context, Unit &unit, const SourceFile &file,
         std::vector<Mention> *mentions);
  /// Adds the file's ops to `block`.
  void parseFile(mlir::Block &block);

private:
  struct Argument {
    llvm::StringRef name;
    mlir::Type type;
    mlir::LocationAttr loc;
    bool isZeroed = false;
  };
  using Arguments = llvm::SmallVector<Argument>;
  struct Named {
    Values values;
    const char *definition;
    /// Set if the value is that of a size expression, and so can be an extent.
    mlir::Attribute size;
  };
  /// Forgets the names that are defined during its life.
  class Scope {
  public:
    explicit Scope(Parser &parser)
        : parser(parser), defined(parser.defined.size()) {}
    ~Scope();
    Scope(const Scope &) = delete;

  private:
    Parser &parser;
    size_t defined;
  };

  Builder &at(const char *where) { return b.at(lex.locOf(where)); }
  mlir::StringAttr nameAttr(llvm::StringRef name) {
    return b.getStringAttr(name);
  }

  // Names, blocks and statements: Parser.cpp.
  void define(llvm::StringRef name, Named named);
  const Named *lookup(llvm::StringRef name, const char *at);
  /// Sets `size` if the value is that of a size.
  mlir::Value parseName(mlir::Attribute *size = nullptr);
  Argument parseArgument();
  void bind(llvm::ArrayRef<Argument> args, mlir::ValueRange values);
  mlir::Block *addBlock(mlir::Region &region, llvm::ArrayRef<Argument> args);
  /// `{ ... }` into the builder's block. `yields`, if known, are the types that
  /// its `yield` must give.
  void parseBlock(std::optional<mlir::TypeRange> yields);
  void parseStatements(const char *open);
  bool parseDefinition();
  void parseStatement();
  Values parseOp(const char *start, bool isNamed);

  // Ops, helpers and imports: Definitions.cpp.
  void parseChoice(llvm::SmallVectorImpl<mlir::Attribute> &choices);
  mlir::Attribute parseParam(tile::Role role, Arguments &args);
  void parseKernel();
  void parseHelper();
  void parseImport();
  void parseModule();

  // Types and attributes: Attributes.cpp.
  mlir::Type tryBuiltinType();
  mlir::Type parseShapedType(llvm::StringRef kind);
  /// `tile<...>` and `T`, as well as what MLIR writes as `!tile.tile<...>`.
  mlir::Type parseType();
  llvm::SmallVector<mlir::Type> parseTypes();
  mlir::Attribute parseAttribute();
  mlir::Attribute parseNumberAttribute();
  mlir::Attribute parseDialectAttribute(llvm::StringRef name);
  void parseAttributes(mlir::NamedAttrList &attributes);
  mlir::LocationAttr parseLocation();
  /// An optional `loc(...)`. An alias gives a placeholder, which
  /// `resolveLocations` replaces at the end of the file.
  mlir::LocationAttr parseTrailingLocation();
  bool atLocation() const;
  void resolveLocations(mlir::Block &block);

  // Expressions.cpp.
  Expression parseExpression();
  /// Goes on from a term that was already parsed.
  Expression parseExpression(Expression first);
  /// A `>` ends it, so a shift needs parentheses unless it `mayShift`.
  mlir::Attribute parseSize(bool mayShift = false);
  mlir::Attribute parseExtent();
  Expression parseOperators(Expression left, int least, bool isSize);
  Expression parseTerm(bool isSize);
  Expression parsePrimary(bool isSize);
  Expression parseWord(bool isSize);
  Expression parseHelperCall();
  Expression parsePostfix(Expression term, bool isSize);
  Expression applied(llvm::StringRef function, const char *at,
                     std::vector<Expression> args, mlir::Type target = {});
  void warnOfFloorDivision();

  // Subscripts.cpp.

  /// What a subscript takes along one axis: one element, or `length` of them.
  struct Part {
    mlir::Value start;
    mlir::Attribute length;
    int64_t step = 1;
  };
  Part parsePart(mlir::Attribute extent);
  Expression parseSubscript(const Expression &source);
  /// A null start stands for the whole axis.
  mlir::Value takeParts(mlir::Value tile, llvm::ArrayRef<Part> parts);

  // Zeroed.cpp.

  /// Launches a kernel that fills `view` with zeros.
  void launchZeroFill(mlir::Value view);
  /// Fills the outputs that ask for it, and gives the op that callers launch.
  tile::KernelOp zeroOutputs(tile::KernelOp op, llvm::ArrayRef<Argument> args);

  // From expressions to values: Emit.cpp.
  bool isUntyped(const Expression &expression, bool &real);
  llvm::SmallVector<Operand> operandsOf(llvm::ArrayRef<Expression> expressions,
                                        mlir::Type hint);
  /// If it is made of numbers and sizes alone, it gets the element type `hint`.
  /// It may be a view.
  mlir::Value emit(const Expression &expression, mlir::Type hint = {});
  mlir::Value emitQuery(const Expression &call);
  mlir::Value emitFunction(const Expression &call, mlir::Type hint);
  Values emitHelperCall(const Expression &call);
  /// Only a call of a helper may have other than one.
  size_t numResults(const Expression &expression) const;
  mlir::Value emitValue(const Expression &expression, mlir::Type hint = {});
  mlir::Value parseValue(mlir::Type hint = {}) {
    return emitValue(parseExpression(), hint);
  }
  /// With the optional `: type` after it, to which it is broadcast.
  mlir::Value finishTyped(const Expression &expression, mlir::Type hint = {});
  mlir::Value parseIndex();
  mlir::Value parseView();

  // The ops that authors write: Ops.cpp, Order.cpp, Accesses.cpp and
  // Control.cpp.
  /// Nothing if no such op has this name. `start` is that of the name.
  std::optional<Values> parseTileOp(llvm::StringRef name, const char *start,
                                    bool inExpression);
  mlir::Value parseElementwise(llvm::StringRef name, const char *start);
  mlir::Value parseQuery(llvm::StringRef name, const char *start);
  mlir::Value parseIota(const char *start);
  mlir::Value parseUnpack(const char *start);
  mlir::Value parsePtx(const char *start);
  mlir::Value parseDot(const char *start, bool inExpression);
  Values parseShapeOp(llvm::StringRef name, const char *start);
  Values parseCombining(llvm::StringRef verb, const char *start,
                        bool inExpression);
  static bool isOrderOp(llvm::StringRef name);
  Values parseOrderOp(llvm::StringRef name, const char *start,
                      bool inExpression);
  mlir::Value parseSlice(const char *start);
  void parseLaunch(const char *start);
  Axes parseAxes(mlir::Type shaped, llvm::StringRef verb);
  Values parseIndices(mlir::Value source,
                      llvm::SmallVectorImpl<bool> *runs = nullptr);
  Place parsePlace(bool isBlock);
  void parseAccessTail(Place &place);
  mlir::Value parseRead(bool isBlock, const char *start);
  Values parseWrite(llvm::StringRef name, const char *start);
  void parseCarried(Arguments &args, Values &inits);
  void parseControlBlock(std::optional<mlir::TypeRange> yields,
                         const char *start);
  Values parseFor(const char *start);
  Values parseIf(const char *start,
                 std::optional<mlir::TypeRange> expected = {});
  Values parseWhile(const char *start);
  void parseYield(const char *start);

  // The forms that only the printer writes: Printed.cpp.
  Values parseNames(llvm::StringRef open, llvm::StringRef close);
  void parseRegion(mlir::Region &region, llvm::ArrayRef<Argument> args = {});
  Values parseGenericOp();
  std::optional<Values> parseScfOp(llvm::StringRef name, const char *start);
  std::optional<Values> parseInternalOp(llvm::StringRef name,
                                        const char *start);
  void record(mlir::Operation *op);
  bool isInLibrary() const;
  /// Reads the name of a helper or an op, and gives the one that it now has.
  mlir::StringAttr parseCallee();
  /// Renames a definition of the library, out of the way of a user's.
  void setAside(mlir::Operation *op);

  mlir::MLIRContext *context;
  Unit &unit;
  const SourceFile &file;
  std::vector<Mention> *mentions;
  Lexer lex;
  Builder b;

  llvm::StringMap<Named> names;
  std::vector<llvm::StringRef> defined;
  /// The symbols that the open op or helper declares.
  llvm::StringSet<> symbols;
  bool inSignature = false;
  /// A `[` ends the operand, as in `take %v[...]`, and is no subscript.
  bool endsAtBracket = false;
  /// The last comment that was warned of.
  const char *warned = nullptr;
  /// How many names the statement being parsed gives.
  int64_t numNames = 0;
  /// The size that the statement being parsed names, if it only names one.
  mlir::Attribute namedSize;
  std::optional<mlir::TypeRange> yields;
  unsigned blocks = 0, terms = 0;
  bool inBody = false;
  /// The file has ops in generic form, which may be malformed in any way.
  bool hasGenericOps = false;

  /// With how deep each is, and how many parts it has, once written out.
  struct Alias {
    mlir::Attribute value;
    size_t depth, parts;
  };
  llvm::StringMap<Alias> aliases;
  /// The same measures, of the attribute being parsed so far.
  Alias extent = {};
  unsigned attributeDepth = 0;
  /// The aliases that placeholders stand for, by number.
  std::vector<llvm::StringRef> laterLocations;
};

} // namespace tilewright::frontend::text

#endif
