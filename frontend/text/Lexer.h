//===- Lexer.h - The tokens of an op file -----------------------*- C++ -*-===//
//
// What a character starts depends on where it stands: `x` separates extents,
// `<` opens a type or compares, and `%` names a value or takes a remainder. So
// the parser asks for the kind of token that it can use.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_FRONTEND_TEXT_LEXER_H
#define TILEWRIGHT_FRONTEND_TEXT_LEXER_H

#include "frontend/Refuse.h"
#include "frontend/Source.h"

namespace tilewright::frontend::text {

/// Between tokens, it stands at the start of the next one. The `try` methods
/// consume something only if it is there; the others refuse if it is not.
class Lexer {
public:
  /// `file` must outlive the lexer.
  Lexer(mlir::MLIRContext *context, const SourceFile &file);

  const char *position() const { return next; }
  void rewind(const char *to);
  mlir::Location locOf(const char *at) const;
  mlir::Location loc() const { return locOf(next); }

  llvm::StringRef rest() const { return {next, size_t(end - next)}; }
  bool atEnd() const { return next == end; }
  char peek(size_t ahead = 0) const {
    return next + ahead < end ? next[ahead] : '\0';
  }
  /// Whether no space, or no line break, lies between the last token and the
  /// next.
  bool isAttached() const { return last == next; }
  bool isOnSameLine() const;
  /// The comment that follows the last token on its line, with its `//`.
  llvm::StringRef trailingComment() const;

  bool startsWith(llvm::StringRef text) const {
    return rest().starts_with(text);
  }
  bool tryText(llvm::StringRef text);
  void expect(llvm::StringRef text);

  /// A letter or `_`, then those, digits, `$` and `.`. Empty if there is none.
  llvm::StringRef peekWord() const;
  bool tryWord(llvm::StringRef word);
  void expectWord(llvm::StringRef word);
  llvm::StringRef word(llvm::StringRef what);

  /// `%x`, `#x`, `!x` or `^x`, with its sigil. As in MLIR, it may hold a `-`.
  llvm::StringRef peekName(char sigil) const;
  llvm::StringRef name(char sigil, llvm::StringRef what);
  /// `@x`, without its sigil.
  std::string symbol();
  std::string string();

  bool atNumber() const;
  /// An f64 or an i64 attribute. The sign, if any, has been consumed.
  mlir::Attribute number(bool negative, bool mayBeU64 = false);
  /// With its sign, if it has one.
  int64_t integer();

  /// `open item, item close`, perhaps with no items.
  void list(llvm::StringRef open, llvm::StringRef close,
            llvm::function_ref<void()> item);

  /// Refuses the next token, as not being `what`.
  [[noreturn]] void expected(const llvm::Twine &what) const;

  /// Holds one level of nesting, and refuses too many.
  class Nested {
  public:
    explicit Nested(Lexer &lexer);
    ~Nested() { --lexer.depth; }
    Nested(const Nested &) = delete;

  private:
    Lexer &lexer;
  };

private:
  /// Consumes a token, and the space and comments after it.
  llvm::StringRef take(size_t count);

  mlir::StringAttr path;
  const char *next, *last, *end;
  std::vector<const char *> lines;
  unsigned depth = 0;
};

} // namespace tilewright::frontend::text

#endif
