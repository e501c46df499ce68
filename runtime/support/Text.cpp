//===- Text.cpp - Building messages ---------------------------------------===//

#include "runtime/support/Text.h"

#include <charconv>

namespace tilewright::rt {

namespace {

std::string_view trim(std::string_view text) {
  size_t first = text.find_first_not_of(' ');
  if (first == std::string_view::npos)
    return {};
  return text.substr(first, text.find_last_not_of(' ') - first + 1);
}

template <typename T>
std::optional<T> parseWhole(std::string_view text) {
  // std::from_chars takes only a minus.
  if (text.starts_with('+') && !text.starts_with("+-"))
    text.remove_prefix(1);
  T value{};
  const char *begin = text.data(), *end = begin + text.size();
  auto [stop, error] = std::from_chars(begin, end, value);
  if (error != std::errc() || stop != end)
    return std::nullopt;
  return value;
}

} // namespace

void append(std::string &out, std::string_view text) { out += text; }
void append(std::string &out, DType type) { out += dtypeName(type); }
void append(std::string &out, int64_t value) { out += std::to_string(value); }

void append(std::string &out, double value) {
  char text[32];
  out.append(text, std::to_chars(text, std::end(text), value).ptr);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  if (trim(text).empty())
    return pieces;
  for (size_t start = 0; start <= text.size();) {
    size_t end = std::min(text.find(separator, start), text.size());
    pieces.push_back(trim(text.substr(start, end - start)));
    start = end + 1;
  }
  return pieces;
}

std::optional<int64_t> parseInteger(std::string_view text) {
  return parseWhole<int64_t>(text);
}

std::optional<double> parseReal(std::string_view text) {
  return parseWhole<double>(text);
}

} // namespace tilewright::rt
