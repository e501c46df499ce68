//===- Text.h - Building messages -------------------------------*- C++ -*-===//

#ifndef TILEWRIGHT_RUNTIME_SUPPORT_TEXT_H
#define TILEWRIGHT_RUNTIME_SUPPORT_TEXT_H

#include "runtime/Error.h"
#include "target/DType.h"

#include <concepts>
#include <string>
#include <vector>

namespace tilewright::rt {

void append(std::string &out, std::string_view text);
void append(std::string &out, DType type);
void append(std::string &out, int64_t value);
/// The shortest text that reads back as `value`, whatever the locale.
void append(std::string &out, double value);
template <std::integral T>
void append(std::string &out, T value) {
  append(out, static_cast<int64_t>(value));
}

template <typename... Parts>
std::string cat(const Parts &...parts) {
  std::string out;
  (append(out, parts), ...);
  return out;
}

template <typename Range>
std::string join(const Range &items, std::string_view separator = ", ") {
  std::string out;
  std::string_view before;
  for (const auto &item : items) {
    out += before;
    append(out, item);
    before = separator;
  }
  return out;
}

/// Out of line, so that building the message costs a hot caller nothing.
template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorKind kind,
                                                 const Parts &...parts) {
  throw Error(kind, cat(parts...));
}

/// The pieces between separators, less surrounding spaces; none for no text.
std::vector<std::string_view> split(std::string_view text, char separator);

/// Each accepts the whole text or nothing.
std::optional<int64_t> parseInteger(std::string_view text);
std::optional<double> parseReal(std::string_view text);

} // namespace tilewright::rt

#endif
