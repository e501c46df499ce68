//===- Common.cpp - What the commands share -------------------------------===//

#include "tools/tw/Common.h"

#include "runtime/store/Bundle.h"
#include "runtime/store/TuningFile.h"
#include "runtime/support/Files.h"
#include "tools/tw/Python.h"

#include <cstring>
#include <filesystem>

namespace tilewright::tool {

namespace fs = std::filesystem;

std::string fixed(double value, int digits) {
  char text[400];
  std::snprintf(text, sizeof(text), "%.*f", digits, value);
  return text;
}

static std::shared_ptr<Module>
withWarnings(const std::shared_ptr<jit::Compiler> &compiler,
             const std::string &file) {
  for (const std::string &warning : compiler->warnings())
    say(stderr, warning);
  return std::make_shared<Module>(compiler, file);
}

std::vector<Loaded> loadModules(const std::string &file, const Options &options,
                                bool everyOp) {
  std::optional<PythonFile> python = readPythonFile(file, options, everyOp);
  if (!python) {
    if (!options.arguments.empty() && options.files.size() == 1)
      fail(ErrorKind::Argument,
           "--arg is for an op in Python; for an op file, use --set or --in");
    if (isBundle(file))
      return {{.module = loadBundle(file)}};
    return {{.module = withWarnings(
                 jit::Compiler::fromFile(file, {.lineInfo = options.lineInfo}),
                 file)}};
  }
  std::vector<Loaded> all;
  for (const PythonOp &op : python->ops) {
    Loaded &loaded = all.emplace_back();
    loaded.module = withWarnings(
        jit::Compiler::fromSource(
            op.program, file, {.lineInfo = options.lineInfo || op.lineInfo}),
        file);
    for (std::string_view item : split(op.settings, ','))
      loaded.settings.emplace_back(item);
    loaded.dependencies = python->dependencies;
  }
  return all;
}

std::unique_ptr<Op> loadOp(const Options &options) {
  Loaded loaded = loadModules(options.files[0], options, false).at(0);
  const std::shared_ptr<Module> &module = loaded.module;
  for (const std::string &path : options.tuningFiles)
    for (const Winner &winner : readTuningFile(module->plan(), path))
      module->winners().add(winner);
  std::string name = options.ops.empty() ? "" : options.ops[0];
  // With --kernel, a part of a config is that kernel's alone.
  std::vector<std::string> own = kernelSettingNames(module->plan(),
                                                    module->findOp(name)),
                           settings;
  for (const std::string &list : options.settings) {
    for (std::string_view item : split(list, ',')) {
      std::string narrow = cat(options.kernel, ".", item);
      bool isOwn = std::ranges::count(own, narrow.substr(0, narrow.find('=')));
      settings.emplace_back(isOwn ? narrow : item);
    }
  }
  for (const std::string &item : loaded.settings)
    if (std::ranges::none_of(settings, [&](const std::string &given) {
          return given.starts_with(item.substr(0, item.find('=') + 1));
        }))
      settings.push_back(item);
  return std::make_unique<Op>(module, name, join(settings, ","));
}

const jit::Compiler &compilerOf(const Module &module,
                                std::string_view purpose) {
  if (!module.source().compiles())
    fail(ErrorKind::Argument, purpose, " needs the op's source, not a bundle");
  return static_cast<const jit::Compiler &>(module.source());
}

void makeFolder(const std::string &path) {
  std::error_code error;
  if (fs::create_directories(path, error); error)
    fail(ErrorKind::File, "cannot make the folder '", path,
         "': ", error.message());
}

void writeOutput(const std::string &path, std::string_view bytes) {
  std::error_code ignored;
  fs::file_status status = fs::symlink_status(path, ignored);
  if (!fs::exists(status) || fs::is_regular_file(status))
    return writeFile(path, bytes);
  std::FILE *file = std::fopen(path.c_str(), "wb");
  bool written =
      file && std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
  if ((file && std::fclose(file) != 0) || !written)
    fail(ErrorKind::File, "cannot write '", path, "': ", std::strerror(errno));
}

} // namespace tilewright::tool
