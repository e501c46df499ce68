//===- Bundle.cpp - Writing and reading bundles ---------------------------===//

#include "runtime/store/Bundle.h"

#include "runtime/Verify.h"
#include "runtime/store/BundleSource.h"
#include "runtime/store/Json.h"
#include "runtime/support/Digest.h"
#include "runtime/support/Files.h"

#include <nlohmann/json.hpp>

#include <filesystem>
#include <fstream>

namespace tilewright::rt {

namespace fs = std::filesystem;

namespace {

constexpr std::string_view kFormat = "tilewright-bundle";
constexpr std::string_view kPlanFormat = "tilewright-plan";
constexpr int kVersion = 1;
constexpr const char *kManifest = "manifest.json";
constexpr const char *kPlan = "plan.json";

/// Gives a file of the bundle by its relative path.
using FileReader = std::function<std::string(const std::string &)>;

bool isPlain(char c) {
  return c == '_' || (c >= '0' && c <= '9') ||
         ((c | 32) >= 'a' && (c | 32) <= 'z');
}

std::string entryStem(const Bundle &bundle, size_t index) {
  const Variant &variant = bundle.entries[index].variant;
  std::string stem = bundle.plan.ops[variant.op].name.substr(0, 100);
  std::ranges::replace_if(stem, std::not_fn(isPlain), '_');
  for (DType type : variant.facts.types)
    stem += cat("-", type);
  return cat(variant.target.arch->name, "/", stem, "-", index);
}

Json addFile(BundleFiles &files, const std::string &path, std::string bytes) {
  Json record = {
      {"path", path}, {"size", bytes.size()}, {"checksum", digest(bytes)}};
  files[path] = std::move(bytes);
  return record;
}

std::string pathOf(const Json &record) {
  auto path = record.at("path").get<std::string>();
  if (path.starts_with('/') || path.find("..") != std::string::npos)
    fail(ErrorKind::File, "the path '", path, "' leaves the bundle");
  return path;
}

std::string checkedFile(const FileReader &read, const Json &record) {
  std::string path = pathOf(record);
  std::string bytes = read(path);
  int64_t size = readInteger(record.at("size"));
  if (static_cast<int64_t>(bytes.size()) < size)
    fail(ErrorKind::File, path, " is truncated: it holds ", bytes.size(),
         " of ", size, " bytes");
  if (record.at("checksum") != digest(bytes))
    fail(ErrorKind::File, path, " was altered: its checksum does not match");
  return bytes;
}

/// The manifest has the checksum of the plan as it was written, so a plan that
/// was reformatted is written again to compare it.
Json checkedPlan(const FileReader &read, const Json &record) {
  std::string path = pathOf(record);
  std::string text = read(path);
  if (record.at("checksum") == digest(text))
    return parseJson(text);
  Json plan = openDocument(kPlanFormat, kVersion, text, path);
  if (record.at("checksum") != digest(documentText(plan)))
    fail(ErrorKind::File, path, " belongs to another manifest");
  return plan;
}

Bundle::Entry readEntry(const Plan &plan, const FileReader &read,
                        const Json &value) {
  Bundle::Entry entry;
  Variant &variant = entry.variant;
  variant.op = readInt(value.at("op"));
  if (static_cast<size_t>(variant.op) >= plan.ops.size() ||
      !plan.ops[variant.op].isKernel())
    fail(ErrorKind::File, "an entry is for no kernel of the plan");
  const OpPlan &op = plan.ops[variant.op];
  value.at("tuned").get_to(entry.tuned);
  variant.facts = factsFromJson(op, value.at("facts"));
  entry.code = codeFromJson(op, variant.facts, value);
  variant.config = entry.code.config;
  variant.target = {findArchitecture(value.at("arch").get<std::string>()),
                    entry.code.sharedBytes, variant.config.cluster};
  entry.code.ptx = checkedFile(read, value.at("ptx"));
  if (value.contains("cubin"))
    entry.code.cubin = checkedFile(read, value["cubin"]);
  return entry;
}

std::shared_ptr<Module> readBundle(const Json &manifest, const FileReader &read,
                                   std::string_view name) {
  std::shared_ptr<Module> module;
  withinFile(name, [&] {
    Plan plan = planFromJson(checkedPlan(read, manifest.at("plan")).at("ops"));
    verifyPlan(plan);
    std::vector<Bundle::Entry> entries;
    for (const Json &entry : manifest.at("entries"))
      entries.push_back(readEntry(plan, read, entry));
    // A later release may know more architectures.
    std::erase_if(entries, [](const Bundle::Entry &entry) {
      return !entry.variant.target.arch;
    });
    module = std::make_shared<Module>(
        std::make_shared<BundleSource>(std::move(plan), std::move(entries),
                                       manifest["checksum"].get<std::string>()),
        manifest.at("name").get<std::string>());
    for (const Json &entry : manifest.at("winners"))
      for (const Winner &winner : winnersFromJson(module->plan(), entry))
        module->winners().add(winner);
  });
  return module;
}

/// For a folder or a .twb file, where the manifest has its usual name.
std::shared_ptr<Module> readBundle(const FileReader &read,
                                   std::string_view name) {
  return readBundle(openDocument(kFormat, kVersion, read(kManifest),
                                 cat("the manifest of ", name)),
                    read, name);
}

FileReader readerOf(const fs::path &folder) {
  return [folder](const std::string &file) { return readFile(folder / file); };
}

/// No op file starts with a bracket, but for MLIR's `{-#`.
bool startsAsJson(std::string_view text) {
  text.remove_prefix(
      std::min(text.find_first_not_of("\xEF\xBB\xBF \t\r\n"), text.size()));
  return text.starts_with('[') ||
         (text.starts_with('{') && !text.starts_with("{-#"));
}

} // namespace

BundleFiles bundleFiles(const Bundle &bundle) {
  BundleFiles files;
  Json entries = Json::array();
  for (size_t i = 0; i < bundle.entries.size(); ++i) {
    const auto &[variant, code, tuned] = bundle.entries[i];
    const OpPlan &op = bundle.plan.ops[variant.op];
    std::string stem = entryStem(bundle, i);
    Json entry = {{"kernel", op.name},
                  {"op", variant.op},
                  {"arch", variant.target.arch->name},
                  {"tuned", tuned},
                  {"facts", factsToJson(op, variant.facts)},
                  {"ptx", addFile(files, stem + ".ptx", code.ptx)}};
    if (!code.cubin.empty())
      entry["cubin"] = addFile(files, stem + ".cubin", code.cubin);
    entry.update(codeToJson(op, variant.facts, code));
    entries.push_back(std::move(entry));
  }
  Json winners = Json::array();
  for (const Winner &winner : bundle.winners)
    winners.push_back(winnerToJson(bundle.plan, winner));

  Json plan = addFile(
      files, kPlan,
      sealDocument(kPlanFormat, kVersion, {{"ops", planToJson(bundle.plan)}}));
  files[kManifest] = sealDocument(kFormat, kVersion,
                                  {{"name", bundle.name},
                                   {"plan", plan},
                                   {"entries", entries},
                                   {"winners", winners}});
  return files;
}

std::string packBundle(const BundleFiles &files) {
  std::string payload;
  for (const auto &[path, bytes] : files)
    payload += cat(path, " ", bytes.size(), "\n", bytes);
  return seal(kFormat, kVersion, payload);
}

std::shared_ptr<Module> unpackBundle(std::string_view bytes,
                                     std::string_view name) {
  std::map<std::string_view, std::string_view> files;
  for (std::string_view rest = unseal(kFormat, kVersion, bytes, name);
       !rest.empty();) {
    size_t end = rest.find('\n');
    std::vector<std::string_view> fields = split(rest.substr(0, end), ' ');
    fields.resize(2);
    auto size = static_cast<size_t>(parseInteger(fields[1]).value_or(-1));
    if (end == std::string_view::npos || size >= rest.size() - end)
      fail(ErrorKind::File, name, " is damaged: a file in it has a wrong size");
    files[fields[0]] = rest.substr(end + 1, size);
    rest.remove_prefix(end + 1 + size);
  }
  auto read = [&](const std::string &path) {
    auto found = files.find(path);
    if (found == files.end())
      fail(ErrorKind::File, name, " lacks ", path);
    return std::string(found->second);
  };
  return readBundle(read, name);
}

bool isBundle(const std::string &path) {
  std::error_code ignored;
  if (path.ends_with(".twb") || fs::path(path).filename() == kManifest ||
      fs::exists(fs::path(path) / kManifest, ignored))
    return true;
  // A pipe can be read only once.
  if (!fs::is_regular_file(path, ignored))
    return false;
  std::string start(256, '\0');
  std::ifstream(path).read(start.data(), std::ssize(start));
  return start.starts_with(kFormat) || startsAsJson(start);
}

std::shared_ptr<Module> loadBundle(const std::string &path) {
  std::string name = cat("'", path, "'");
  std::error_code ignored;
  if (fs::is_directory(path, ignored))
    return readBundle(readerOf(path), name);
  std::string bytes = readFile(path);
  if (!startsAsJson(bytes))
    return unpackBundle(bytes, name);
  return readBundle(openDocument(kFormat, kVersion, bytes, name),
                    readerOf(fs::path(path).parent_path()), name);
}

} // namespace tilewright::rt
