//===- Syntax.h - Expressions as operands -----------------------*- C++ -*-===//
//
// MLIR's parser wants each operand's type in the text, and makes one op for
// each statement. This layer lifts both limits, and leaves ordinary IR behind:
// an operand is parsed as an expression, whose ops wait in a holding block
// until the enclosing op or helper is complete, and then move to their users.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_DIALECT_SYNTAX_H
#define TILEWRIGHT_DIALECT_SYNTAX_H

#include "dialect/tile/Build.h"

namespace tilewright::tile {

/// The first character of the next token.
inline char peek(mlir::AsmParser &parser) {
  return *parser.getCurrentLocation().getPointer();
}

/// A type without its `!tile.` prefix.
mlir::ParseResult parseShortType(mlir::AsmParser &parser, mlir::Type &type);
void printShortType(mlir::AsmPrinter &printer, mlir::Type type);
inline void printShortType(mlir::AsmPrinter &printer, mlir::Operation *,
                           mlir::Type type) {
  printShortType(printer, type);
}
/// Prints ` : type`.
void printTrailer(mlir::OpAsmPrinter &printer, mlir::Type type);
void printNumber(mlir::AsmPrinter &printer, mlir::Attribute number);

mlir::ParseResult parseAxes(mlir::AsmParser &parser,
                            llvm::SmallVectorImpl<int32_t> &axes);
void printAxes(mlir::AsmPrinter &printer, llvm::ArrayRef<int32_t> axes);

/// A parsed operand. Numbers and sizes have no type until they meet one, so the
/// whole tree is kept until its use is known.
struct Expression {
  llvm::SMLoc loc;
  /// A leaf is one of these three. `number` is a float or a boolean.
  mlir::OpAsmParser::UnresolvedOperand operand = {};
  mlir::Attribute size;
  mlir::Attribute number;
  /// Anything else applies a function, or a helper, to `args`.
  llvm::StringRef function;
  mlir::StringAttr helper;
  std::vector<Expression> args;
  /// A helper's `<...>`, and the type after a conversion's `to`.
  Shape sizes;
  mlir::Type target;
  /// `size` was written with a `/`, which rounds down.
  bool divides = false;
  unsigned depth = 0;
};

/// `first`, if given, is a term of the expression that was already parsed.
mlir::FailureOr<Expression>
parseExpression(mlir::OpAsmParser &parser,
                std::optional<Expression> first = std::nullopt);
/// `@name<sizes>(args)`.
mlir::FailureOr<Expression> parseHelperCall(mlir::OpAsmParser &parser);

/// Holds the ops of expressions while the body of an op or helper is parsed.
class ExpressionScope {
public:
  ExpressionScope();
  ~ExpressionScope();
  ExpressionScope(const ExpressionScope &) = delete;
  ExpressionScope &operator=(const ExpressionScope &) = delete;

  /// Moves each waiting op to just before its first user in `region`.
  void placeInto(mlir::Region &region);

  /// The innermost scope of this thread, or null.
  static ExpressionScope *current();

  mlir::Block waiting;
  /// What the innermost open block must yield, and how many blocks are open.
  std::optional<mlir::TypeRange> yields;
  unsigned depth = 0;

private:
  void placeOperands(mlir::Operation *user);

  ExpressionScope *outer;
};

/// Parses the operands of one statement. A method that returns a null value
/// has reported an error.
class StatementParser {
public:
  explicit StatementParser(mlir::OpAsmParser &parser);

  /// The value of `expression`. If it is made of numbers and sizes alone, it
  /// gets the element type `hint`, or else i64, f32 or i1 by how it is written.
  mlir::Value emit(const Expression &expression, mlir::Type hint = {});
  /// Emits operands that must share an element type, giving it to numbers.
  mlir::ParseResult emitAlike(llvm::ArrayRef<Expression> expressions,
                              mlir::Type hint,
                              llvm::SmallVectorImpl<mlir::Value> &values);
  mlir::Operation *emitHelperCall(const Expression &call);

  mlir::Value parseValue(mlir::Type hint = {});
  /// An expression, and an optional `: type` that it is broadcast to.
  mlir::Value parseTypedValue(mlir::Type hint = {});
  mlir::Value finishTypedValue(const Expression &expression,
                               mlir::Type hint = {});
  mlir::Value parseView();
  /// An integer expression, cast to i64.
  mlir::Value parseIndex();
  /// `[i, j]`, with one index for each axis of `source`.
  mlir::ParseResult parseIndices(mlir::Value source,
                                 llvm::SmallVectorImpl<mlir::Value> &indices);
  /// An optional `where condition`.
  mlir::ParseResult parseMask(mlir::Value &mask);

  /// Broadcasts the values that are not null to one shape.
  mlir::ParseResult unify(llvm::MutableArrayRef<mlir::Value> values,
                          llvm::SMLoc loc);
  mlir::Value broadcast(mlir::Value value, mlir::Type like, llvm::SMLoc loc);

  /// Makes `op`, which this parser built last, the statement's own op.
  mlir::ParseResult finish(mlir::Operation *op, mlir::OperationState &state);
  mlir::ParseResult finish(mlir::Value value, mlir::OperationState &state);

  /// The builder, set to make ops at `loc`, or at the statement's name.
  TileBuilder &at(llvm::SMLoc loc);
  TileBuilder &build() { return at(parser.getNameLoc()); }

  /// Names that expressions may use before their region is parsed.
  llvm::StringMap<mlir::Value> locals;

private:
  mlir::Value lookup(const mlir::OpAsmParser::UnresolvedOperand &operand);
  mlir::Value emitNumber(const Expression &expression, mlir::Type hint);
  mlir::Value emitQuery(const Expression &call);
  mlir::Value emitDot(const Expression &call);
  mlir::Value emitFunction(const Expression &call, mlir::Type hint);

  mlir::OpAsmParser &parser;
  TileBuilder builder;
  /// Where ops go if there is no enclosing op or helper to take them.
  mlir::Block orphans;
};

mlir::ParseResult parseElementwise(mlir::OpAsmParser &parser,
                                   mlir::OperationState &state);
void printElementwise(mlir::OpAsmPrinter &printer, ElementwiseOp op);

/// Parses a region of one block. `yields`, if known, are the types that its
/// `yield` must give.
mlir::ParseResult parseBlock(mlir::OpAsmParser &parser, mlir::Region &region,
                             llvm::ArrayRef<mlir::OpAsmParser::Argument> args,
                             std::optional<mlir::TypeRange> yields);

} // namespace tilewright::tile

#endif
