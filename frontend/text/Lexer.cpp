//===- Lexer.cpp - The tokens of an op file -------------------------------===//

#include "frontend/text/Lexer.h"

#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace tilewright::frontend::text {

/// Above what the deepest expression in the deepest block needs.
static constexpr unsigned kMaxNesting = 300;
static constexpr size_t kMaxWordBytes = 1024;

static bool isLineBreak(char c) { return c == '\n' || c == '\r'; }
static bool startsWord(char c) { return llvm::isAlpha(c) || c == '_'; }
static bool isInWord(char c) {
  return llvm::isAlnum(c) || c == '_' || c == '$' || c == '.';
}

Lexer::Lexer(MLIRContext *context, const SourceFile &file)
    : path(StringAttr::get(context, file.path)), next(file.text.data()),
      last(next), end(next + file.text.size()), lines{next} {
  for (const char *at = next; at != end; ++at)
    if (*at == '\n')
      lines.push_back(at + 1);
  if (startsWith("ML\xEFR") || startsWith("\xFF\xFE") || startsWith("\xFE\xFF"))
    refuse(FileLineColLoc::get(path, 0, 0), "an op file must be text in UTF-8");
  take(0);
}

StringRef Lexer::take(size_t count) {
  StringRef token(next, count);
  if (count > kMaxWordBytes && token.front() != '"')
    refuse(loc(), "a name or number has at most ", kMaxWordBytes,
           " characters");
  last = next + count;
  StringRef left(last, end - last);
  while ((left = left.ltrim(StringLiteral::withInnerNUL(" \t\r\n\f\v\0")))
             .starts_with("//"))
    left = left.drop_until(isLineBreak);
  next = end - left.size();
  return token;
}

void Lexer::rewind(const char *to) {
  next = to;
  take(0);
}

Location Lexer::locOf(const char *at) const {
  auto line = std::prev(llvm::upper_bound(lines, at));
  return FileLineColLoc::get(path, line - lines.begin() + 1, at - *line + 1);
}

bool Lexer::isOnSameLine() const {
  return std::none_of(last, next, isLineBreak);
}

StringRef Lexer::trailingComment() const {
  StringRef gap = StringRef(last, next - last).ltrim(" \t");
  return gap.starts_with("//") ? gap.take_until(isLineBreak) : StringRef();
}

bool Lexer::tryText(StringRef text) {
  if (!startsWith(text))
    return false;
  take(text.size());
  return true;
}

void Lexer::expect(StringRef text) {
  if (!tryText(text))
    expected("'" + text + "'");
}

StringRef Lexer::peekWord() const {
  return startsWord(peek()) ? rest().take_while(isInWord) : StringRef();
}

bool Lexer::tryWord(StringRef word) {
  return peekWord() == word && tryText(word);
}

void Lexer::expectWord(StringRef word) {
  if (!tryWord(word))
    expected("'" + word + "'");
}

StringRef Lexer::word(StringRef what) {
  if (peekWord().empty())
    expected(what);
  return take(peekWord().size());
}

StringRef Lexer::peekName(char sigil) const {
  if (peek() != sigil)
    return {};
  StringRef after = rest().drop_front();
  size_t size =
      llvm::isDigit(peek(1))
          ? after.take_while(llvm::isDigit).size()
          : after.take_while([](char c) { return isInWord(c) || c == '-'; })
                .size();
  return size ? rest().take_front(size + 1) : StringRef();
}

StringRef Lexer::name(char sigil, StringRef what) {
  if (peekName(sigil).empty())
    expected(what);
  return take(peekName(sigil).size());
}

std::string Lexer::symbol() {
  if (peek() != '@' || !(peek(1) == '"' || startsWord(peek(1))))
    expected("a name that starts with @");
  ++next;
  return peek() == '"' ? string() : word("a name").str();
}

std::string Lexer::string() {
  if (peek() != '"')
    expected("string");
  std::string text;
  size_t size = 1;
  for (; peek(size) != '"'; ++size) {
    char c = peek(size), escaped = peek(size + 1);
    if (next + size >= end || c == '\n' || c == '\f' || c == '\v')
      refuse(loc(), "this string has no closing '\"' on its line");
    if (c != '\\') {
      text += c;
    } else if (StringRef("\"\\nt").contains(escaped)) {
      text += escaped == 'n' ? '\n' : escaped == 't' ? '\t' : escaped;
      ++size;
    } else if (uint8_t byte = 0;
               llvm::tryGetHexFromNibbles(escaped, peek(size + 2), byte)) {
      text += static_cast<char>(byte);
      size += 2;
    } else {
      refuse(locOf(next + size), "unknown escape; a string may have \\\", "
                                 "\\\\, \\n, \\t and two hex digits");
    }
  }
  take(size + 1);
  return text;
}

bool Lexer::atNumber() const { return llvm::isDigit(peek(peek() == '.')); }

Attribute Lexer::number(bool negative, bool mayBeU64) {
  mlir::Builder b(path.getContext());
  Location start = loc();
  size_t size = 0;
  auto skip = [&](bool (*test)(char)) {
    while (test(peek(size)))
      ++size;
  };
  bool isHex = startsWith("0x") && llvm::isHexDigit(peek(2)), isReal = false;
  size = isHex ? 2 : 0;
  skip(isHex ? llvm::isHexDigit : llvm::isDigit);
  if (!isHex && peek(size) == '.') {
    isReal = true;
    ++size;
    skip(llvm::isDigit);
  }
  size_t signs = peek(size + 1) == '-' || peek(size + 1) == '+';
  if (!isHex && llvm::toLower(peek(size)) == 'e' &&
      llvm::isDigit(peek(size + 1 + signs))) {
    isReal = true;
    size += 1 + signs;
    skip(llvm::isDigit);
  }
  StringRef digits = take(size);
  if (double real = 0; isReal) {
    if (digits.getAsDouble(real))
      refuse(start, "cannot read this number");
    if (std::isinf(real))
      emitWarning(start, "this number is too large for any float; write inf");
    return b.getF64FloatAttr(negative ? -real : real);
  }
  uint64_t value = 0;
  if (digits.drop_front(isHex ? 2 : 0).getAsInteger(isHex ? 16 : 10, value) ||
      (value > uint64_t(INT64_MAX) + negative && !isHex && !mayBeU64))
    refuse(start, "this integer does not fit 64 bits");
  return b.getI64IntegerAttr(static_cast<int64_t>(negative ? -value : value));
}

int64_t Lexer::integer() {
  Location start = loc();
  bool negative = tryText("-");
  if (!atNumber())
    expected("an integer");
  auto value = dyn_cast<IntegerAttr>(number(negative));
  if (!value)
    refuse(start, "expected an integer");
  return value.getInt();
}

void Lexer::list(StringRef open, StringRef close, function_ref<void()> item) {
  Nested nested(*this);
  expect(open);
  if (tryText(close))
    return;
  do
    item();
  while (tryText(","));
  expect(close);
}

/// What is wrong with the character that `text` starts with, wherever it
/// stands.
static std::string explainStray(StringRef text) {
  char first = text.front();
  if (first == ';')
    return "unexpected ';'; a statement needs nothing to end it";
  if (first == '#' && (text.size() == 1 || !llvm::isDigit(text[1])))
    return "unexpected '#'; a comment starts with //";
  if (text.starts_with("!%") || text.starts_with("!("))
    return "unexpected '!'; to negate a condition, write '~'";
  if (text.starts_with("/*"))
    return "unexpected '/*'; a comment starts with //";
  if (first == '\'')
    return "unexpected \"'\"; a string has double quotes";
  if (llvm::isPrint(first))
    return {};
  const auto *bytes = text.bytes_begin();
  llvm::UTF32 code = 0;
  if (llvm::convertUTF8Sequence(&bytes, text.bytes_end(), &code,
                                llvm::strictConversion))
    return llvm::formatv(
        "unexpected byte {0:X2}; an op file must be text in UTF-8",
        text.bytes_begin()[0]);
  bool isSpace = code == 0xA0 || code == 0x202F || code == 0x3000 ||
                 code == 0xFEFF || (code >= 0x2000 && code <= 0x200D);
  return llvm::formatv(
      "unexpected character U+{0:X-4}{1}", code,
      isSpace ? ", which is an unusual or invisible space; type a plain one"
              : "; outside strings and comments, use ASCII");
}

void Lexer::expected(const Twine &what) const {
  if (std::string stray = atEnd() ? "" : explainStray(rest()); !stray.empty())
    refuse(loc(), stray);
  if (StringRef word = peekWord();
      isOnSameLine() && (word == "and" || word == "or"))
    refuse(loc(), "write '", word == "and" ? "&" : "|", "' for '", word,
           "', with each comparison in parentheses");
  // What is missing belongs after the last token, not on a later line.
  refuse(locOf(isOnSameLine() ? next : last), "expected ", what.str(),
         atEnd() ? ", but the file ends" : "");
}

Lexer::Nested::Nested(Lexer &lexer) : lexer(lexer) {
  if (lexer.depth == kMaxNesting)
    refuse(lexer.loc(), "brackets are nested more than ", kMaxNesting, " deep");
  ++lexer.depth;
}

} // namespace tilewright::frontend::text
