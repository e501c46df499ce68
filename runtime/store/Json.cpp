//===- Json.cpp - Sealed JSON documents -----------------------------------===//

#include "runtime/store/Json.h"

#include "runtime/support/Digest.h"
#include "runtime/support/Files.h"

#include <nlohmann/json.hpp>

#include <cmath>

namespace tilewright::rt {

namespace {

/// Far above any real plan, and far below what would exhaust a stack.
constexpr int kMaxDepth = 512;

/// Names and messages come from op files, which need not be valid UTF-8.
std::string dump(const Json &value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

/// Indents only what does not fit on a line, so that a manifest stays short.
void print(const Json &value, size_t indent, std::string &out) {
  std::string line = dump(value, -1);
  if (!value.is_structured() || indent + line.size() <= 88) {
    out += line;
    return;
  }
  out += value.is_object() ? "{" : "[";
  std::string_view before = "\n";
  for (const auto &item : value.items()) {
    out += cat(before, std::string(indent + 2, ' '));
    if (value.is_object())
      out += cat(dump(item.key(), -1), ": ");
    print(item.value(), indent + 2, out);
    before = ",\n";
  }
  out += cat("\n", std::string(indent, ' '), value.is_object() ? "}" : "]");
}

/// Checked before parsing, since copying and printing a value recurse.
bool nestsTooDeep(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size() && depth <= kMaxDepth; ++i) {
    if (text[i] == '"')
      quoted = !quoted;
    else if (quoted)
      i += text[i] == '\\';
    else
      depth += (text[i] == '[' || text[i] == '{') -
               (text[i] == ']' || text[i] == '}');
  }
  return depth > kMaxDepth;
}

void makeWholeNumbersIntegers(Json &value) {
  if (value.is_structured()) {
    for (Json &item : value)
      makeWholeNumbersIntegers(item);
  } else if (value.is_number_float()) {
    double number = value.get<double>();
    if (std::trunc(number) == number && std::fabs(number) <= 0x1p53)
      value = static_cast<int64_t>(number);
  }
}

/// JSON has one kind of number, so a formatter may write 2.0 as 2, or 2 as 2.0.
/// In our documents a winner's time is a float, and all else is an integer.
void restoreNumbers(Json &document) {
  makeWholeNumbersIntegers(document);
  if (!document.contains("winners"))
    return;
  for (Json &winner : document["winners"])
    if (auto time = winner.find("microseconds");
        time != winner.end() && time->is_number())
      *time = time->get<double>();
}

/// What a user would call a document of this format.
std::string_view kindOf(const Json &format) {
  if (format == "tilewright-bundle")
    return "a bundle's manifest";
  if (format == "tilewright-plan")
    return "a bundle's plan";
  if (format == "tilewright-tuning")
    return "a tuning file";
  return "JSON that Tilewright did not write";
}

} // namespace

Json parseJson(std::string_view text) {
  if (nestsTooDeep(text))
    fail(ErrorKind::File, "it nests more than ", kMaxDepth, " deep");
  return Json::parse(text);
}

std::string compactText(const Json &value) { return dump(value, -1); }

std::string sealDocument(std::string_view format, int version,
                         const Json &body) {
  Json document = {{"format", format}, {"version", version}};
  document.update(body);
  document["checksum"] = digest(compactText(document));
  return documentText(document);
}

std::string documentText(const Json &document) {
  std::string text;
  print(document, 0, text);
  return text + "\n";
}

Json openDocument(std::string_view format, int version, std::string_view text,
                  std::string_view name) {
  Json document;
  try {
    document = parseJson(text);
  } catch (const Json::parse_error &error) {
    if (error.byte > text.size())
      fail(ErrorKind::File, name, " is truncated: it ends after ", text.size(),
           " bytes");
    fail(ErrorKind::File, name, " is not a ", format,
         " file: it is not JSON at byte ", error.byte);
  } catch (const std::exception &error) {
    fail(ErrorKind::File, name, " is damaged: ", error.what());
  }
  if (Json found = document.contains("format") ? document["format"] : Json();
      found != format)
    fail(ErrorKind::File, name, " is not a ", format, " file: it is ",
         kindOf(found));
  Json checksum = document["checksum"];
  document.erase("checksum");
  bool intact = checksum == digest(compactText(document));
  restoreNumbers(document);
  Json found = document.value("version", Json());
  checkVersion(found.is_number_integer() ? found.get<int64_t>() : 0, version,
               name);
  if (!intact && checksum != digest(compactText(document)))
    fail(ErrorKind::File, name, " was altered: its checksum does not match");
  document["checksum"] = checksum;
  return document;
}

void withinFile(std::string_view name, const std::function<void()> &read) {
  try {
    read();
  } catch (const Error &error) {
    fail(ErrorKind::File, name, " is damaged: ", error.what());
  } catch (const Json::exception &error) {
    fail(ErrorKind::File, name, " is damaged: ", error.what());
  }
}

int64_t readInteger(const Json &value) {
  if (!value.is_number_integer() ||
      (value.is_number_unsigned() && value.get<uint64_t>() > INT64_MAX))
    fail(ErrorKind::File, compactText(value), " is not a 64-bit integer");
  return value.get<int64_t>();
}

int readInt(const Json &value) {
  int64_t number = readInteger(value);
  if (number != static_cast<int>(number))
    fail(ErrorKind::File, number, " is out of range");
  return static_cast<int>(number);
}

int readName(const Json &value, std::span<const std::string_view> names) {
  auto found = std::ranges::find(names, value.get_ref<const std::string &>());
  if (found == names.end())
    fail(ErrorKind::File, compactText(value), " is none of ", join(names));
  return static_cast<int>(found - names.begin());
}

DType readDType(const Json &value) {
  std::array<std::string_view, kDTypes.size()> names;
  std::ranges::transform(kDTypes, names.begin(), &DTypeInfo::name);
  return static_cast<DType>(readName(value, names));
}

} // namespace tilewright::rt
