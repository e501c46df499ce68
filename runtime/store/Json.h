//===- Json.h - The JSON forms of the runtime's data ------------*- C++ -*-===//
//
// Private to this folder. Readers throw `Error` or the JSON library's
// exceptions; `withinFile` turns both into an error that names the file.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_RUNTIME_STORE_JSON_H
#define TILEWRIGHT_RUNTIME_STORE_JSON_H

#include "runtime/support/Text.h"
#include "runtime/tune/Winners.h"

#include <nlohmann/json_fwd.hpp>

#include <functional>
#include <span>

namespace tilewright::rt {

/// Keys keep their order, so the same data gives the same bytes.
using Json = nlohmann::ordered_json;

Json parseJson(std::string_view text);
std::string compactText(const Json &value);

/// `body` as an indented document, between a format and version and a checksum.
std::string sealDocument(std::string_view format, int version,
                         const Json &body);
/// The bytes that `sealDocument` wrote for an opened document. A manifest has
/// their checksum, so their layout is part of the format.
std::string documentText(const Json &document);
/// Undoes what a formatter may have done to the text. Throws an error that
/// starts with `name` and says what is wrong.
Json openDocument(std::string_view format, int version, std::string_view text,
                  std::string_view name);

/// Runs `read`, and reports a failure as damage to the file `name`.
void withinFile(std::string_view name, const std::function<void()> &read);

/// Strict readers: the library's own would truncate a float or a large number.
int64_t readInteger(const Json &value);
int readInt(const Json &value);
/// The position of a string in `names`.
int readName(const Json &value, std::span<const std::string_view> names);
DType readDType(const Json &value);

Json planToJson(const Plan &plan);
Plan planFromJson(const Json &value);

/// These name things as the op file does, not by number.
Json factsToJson(const OpPlan &op, const Facts &facts);
Facts factsFromJson(const OpPlan &op, const Json &value);
Json configToJson(const OpPlan &op, const Config &config);
Config configFromJson(const OpPlan &op, const Json &value);

/// All of a kernel's code but its PTX and cubin.
Json codeToJson(const OpPlan &op, const Facts &facts, const KernelCode &code);
KernelCode codeFromJson(const OpPlan &op, const Facts &facts,
                        const Json &value);

Json winnerToJson(const Plan &plan, const Winner &winner);
/// One for each kernel of `plan` that the entry still fits.
std::vector<Winner> winnersFromJson(const Plan &plan, const Json &entry);

} // namespace tilewright::rt

#endif
