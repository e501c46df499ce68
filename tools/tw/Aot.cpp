//===- Aot.cpp - tw aot ---------------------------------------------------===//

#include "aot/Build.h"
#include "aot/CNames.h"
#include "aot/CSource.h"
#include "runtime/call/Settings.h"
#include "runtime/cuda/Gpu.h"
#include "runtime/support/Files.h"
#include "runtime/support/Parallel.h"
#include "tools/tw/Common.h"
#include "tools/tw/Ptxas.h"

#include <filesystem>
#include <set>
#include <unistd.h>

namespace tilewright::tool {

namespace fs = std::filesystem;

namespace {

/// In "T=f32,bf16,D=8", an item with no name is another value of the last.
aot::Choices parseChoices(const std::vector<std::string> &settings) {
  aot::Choices choices;
  for (const std::string &setting : settings) {
    std::string name;
    for (std::string_view item : split(setting, ',')) {
      if (size_t equals = item.find('='); equals != std::string_view::npos) {
        name = item.substr(0, equals);
        item.remove_prefix(equals + 1);
      }
      if (name.empty())
        fail(ErrorKind::Argument, "a setting is NAME=VALUE,..., but got '",
             setting, "'");
      choices[name].emplace_back(item);
    }
  }
  return choices;
}

/// Adds a Python op's own settings, where --set has not overruled them. A part
/// of a config is named by its kernel, which keeps it from the other ops.
void addOwnSettings(const Loaded &loaded, bool isAlone, aot::Choices &choices) {
  const Plan &plan = loaded.module->plan();
  for (const std::string &item : loaded.settings) {
    int op = loaded.module->findOp("");
    std::string name = item.substr(0, item.find('='));
    if (choices.contains(name))
      continue;
    std::vector<std::string> names = kernelSettingNames(plan, op);
    std::erase_if(names, [&](const std::string &each) {
      return each != name && !each.ends_with("." + name);
    });
    if (names.empty() && !isAlone)
      fail(ErrorKind::Argument, plan.ops[op].name, " has the setting ", item,
           ", which would apply to the whole bundle; give it with --set, or "
           "fix the axis with --arg");
    if (names.empty())
      names.push_back(name);
    for (const std::string &each : names)
      choices.insert({each, {item.substr(name.size() + 1)}});
  }
}

/// Adds the backward of each op that is exported.
void addGradients(const Options &options, aot::Request &request) {
  for (const std::shared_ptr<Module> &module : std::vector(request.modules)) {
    const std::vector<OpPlan> &ops = module->plan().ops;
    for (int op = 0; op < std::ssize(ops); ++op) {
      const std::string &name = ops[op].name;
      if (!ops[op].isPublic ||
          (!options.ops.empty() && !std::ranges::count(options.ops, name)))
        continue;
      std::string file = name + "_backward.mlir";
      request.modules.push_back(std::make_shared<Module>(
          jit::Compiler::fromSource(gradientSource(*module, op, options), file,
                                    {}),
          file));
      if (!options.ops.empty())
        request.ops.push_back(name + "_backward");
    }
  }
}

void addCubins(Bundle &bundle, const std::string &ptxas) {
  parallelFor(bundle.entries.size(), [&](size_t index) {
    Bundle::Entry &entry = bundle.entries[index];
    entry.code.cubin =
        assemble(ptxas, *entry.variant.target.arch, entry.code.ptx).cubin;
  });
}

/// Removes the code of an earlier bundle in `folder` that `files` lacks.
void removeStaleCode(const fs::path &folder, const BundleFiles &files) {
  std::error_code ignored;
  if (!fs::exists(folder / "manifest.json", ignored))
    return;
  std::string manifest = readFile(folder / "manifest.json");
  for (const Architecture &arch : kArchitectures) {
    for (const fs::path &path :
         fs::directory_iterator(folder / arch.name, ignored)) {
      std::string name = cat(arch.name, "/", path.filename().string());
      if (!files.contains(name) &&
          manifest.find(cat("\"", name, "\"")) != std::string::npos)
        fs::remove(path, ignored);
    }
    ::rmdir((folder / arch.name).c_str());
  }
}

std::string escapeForMake(const std::string &path) {
  std::string text;
  for (char c : fs::absolute(path).string()) {
    if (c == ' ' || c == '#' || c == '$')
      text += c == '$' ? '$' : '\\';
    text += c;
  }
  return text;
}

void writeDepfile(const Options &options, const aot::Request &request,
                  const std::vector<Loaded> &modules) {
  std::string text =
      escapeForMake(cat(options.output, "/", request.name, ".c")) + ":";
  std::set<std::string> seen;
  auto add = [&](const std::vector<std::string> &paths) {
    for (const std::string &path : paths)
      if (std::string word = escapeForMake(path); seen.insert(word).second)
        text += " " + word;
  };
  add(options.tuningFiles);
  for (const Loaded &loaded : modules) {
    add(compilerOf(*loaded.module, "tw aot").dependencies());
    add(loaded.dependencies);
  }
  writeOutput(options.depfile, text + "\n");
}

} // namespace

void aotCommand(const Options &options) {
  aot::Request request = {.name = options.name,
                          .ops = options.ops,
                          .choices = parseChoices(options.settings),
                          .tuningFiles = options.tuningFiles};
  if (request.name.empty())
    request.name = aot::toIdentifier(fileStem(options.files[0]));
  if (!aot::isIdentifier(request.name))
    fail(ErrorKind::Argument, "--name must be a C identifier, but is '",
         request.name, "'");
  if (aot::hidesSystemHeader(request.name))
    say(stderr, "tw: warning: on an include path, ", request.name,
        ".h would hide the C library's header; choose another with --name");
  for (std::string_view arch : split(options.arch, ','))
    request.targets.push_back(parseTarget(arch));
  if (request.targets.empty())
    fail(ErrorKind::Argument, "--arch names no architecture");
  std::vector<Loaded> modules;
  for (const std::string &file : options.files)
    for (Loaded &loaded : loadModules(file, options, /*everyOp=*/true))
      modules.push_back(std::move(loaded));
  for (const Loaded &loaded : modules) {
    compilerOf(*request.modules.emplace_back(loaded.module), "tw aot");
    addOwnSettings(loaded, modules.size() == 1, request.choices);
  }

  if (options.gradients)
    addGradients(options, request);

  Bundle bundle = aot::buildBundle(request, [](const std::string &warning) {
    say(stderr, "tw: warning: ", warning);
  });
  if (options.cubin)
    addCubins(bundle, options.ptxas);

  BundleFiles files = bundleFiles(bundle);
  std::string packed = packBundle(files);
  files[bundle.name + ".h"] = aot::cHeader(bundle);
  files[bundle.name + ".c"] = aot::cSource(bundle, packed);
  files[bundle.name + ".twb"] = packed;

  fs::path folder = options.output;
  removeStaleCode(folder, files);
  for (const auto &[name, bytes] : files) {
    makeFolder((folder / name).parent_path());
    writeFile(folder / name, bytes);
  }
  if (!options.depfile.empty())
    writeDepfile(options, request, modules);
  say(stdout, bundle.name, ": ", bundle.entries.size(), " variants, ",
      bundle.winners.size(), " tuning results, ", (packed.size() + 1023) / 1024,
      " KiB");
}

} // namespace tilewright::tool
