//===- CompilerApi.cpp - The entry points of compiler.h -------------------===//

#include "aot/Variants.h"
#include "jit/Compiler.h"
#include "runtime/api/Handles.h"
#include "runtime/cuda/Gpu.h"
#include "runtime/store/Bundle.h"
#include "tilewright/compiler.h"

#include <cstdlib>

using namespace tilewright;
using namespace tilewright::rt;

namespace {

jit::CompileOptions compileOptions(const tw_compile_options *options) {
  return {.lineInfo = readOptions(options).line_info != 0};
}

const jit::Compiler &compilerOf(const Module &module) {
  if (!module.source().compiles())
    fail(ErrorKind::Unsupported,
         "this comes from a bundle, which holds no source to compile");
  return static_cast<const jit::Compiler &>(module.source());
}

jit::Stage stageOf(tw_stage stage) {
  constexpr jit::Stage kStages[] = {jit::Stage::PTX, jit::Stage::LLVM,
                                    jit::Stage::Thread, jit::Stage::Tile,
                                    jit::Stage::Choices};
  if (static_cast<size_t>(stage) >= std::size(kStages))
    fail(ErrorKind::Argument, "there is no stage ", static_cast<int>(stage));
  return kStages[stage];
}

std::string emit(const Module &module, const Variant &variant,
                 jit::Stage stage) {
  KernelCode code = compilerOf(module).emit(variant, stage);
  if (stage != jit::Stage::Choices)
    return code.ptx;
  const OpPlan &kernel = module.plan().ops[variant.op];
  return cat(kernel.name, " for ", variant.target.arch->name, " with ",
             configText(kernel, code.config), "\n", code.ptx);
}

char *duplicate(const std::string &text) {
  char *copy = ::strdup(text.c_str());
  if (!copy)
    throw std::bad_alloc();
  return copy;
}

} // namespace

tw_status tw_module_load(const char *file, const tw_compile_options *options,
                         tw_module **module) {
  return guardedOnOwnStack([&] {
    *nonNull(module, "module") = nullptr;
    jit::CompileOptions chosen = compileOptions(options);
    bool bundled = !jit::isLibraryOp(nonNull(file, "file")) && isBundle(file);
    *module = new tw_module{
        bundled ? loadBundle(file)
                : std::make_shared<Module>(
                      jit::Compiler::fromFile(file, chosen), file)};
  });
}

tw_status tw_module_from_source(const char *source, size_t size,
                                const char *path,
                                const tw_compile_options *options,
                                tw_module **module) {
  return guardedOnOwnStack([&] {
    *nonNull(module, "module") = nullptr;
    auto compiler = jit::Compiler::fromSource({nonNull(source, "source"), size},
                                              path ? path : "<source>",
                                              compileOptions(options));
    *module = new tw_module{
        std::make_shared<Module>(std::move(compiler), path ? path : "")};
  });
}

const char *tw_module_warning(const tw_module *module, size_t index) {
  if (!module || !module->module->source().compiles())
    return nullptr;
  const std::vector<std::string> &all = compilerOf(*module->module).warnings();
  return index < all.size() ? all[index].c_str() : nullptr;
}

tw_status tw_module_source(const tw_module *module, char **text) {
  return guarded([&] {
    *nonNull(text, "text") = nullptr;
    *text = duplicate(compilerOf(*nonNull(module, "module")->module).source());
  });
}

tw_status tw_module_gradient(const tw_module *module, const char *name,
                             const char *wanted, const char *settings,
                             int level, char **text) {
  return guarded([&] {
    *nonNull(text, "text") = nullptr;
    const Module &own = *nonNull(module, "module")->module;
    *text = duplicate(compilerOf(own).gradient(
        own.plan().ops[own.findOp(name ? name : "")].name, wanted ? wanted : "",
        settings ? settings : "", level));
  });
}

tw_status tw_internal_python_results(const tw_module *module, char **text) {
  return guarded([&] {
    *nonNull(text, "text") = nullptr;
    *text = duplicate(compilerOf(*nonNull(module, "module")->module).results());
  });
}

const char *tw_library_name(size_t index) {
  static const std::vector<std::string> names = jit::libraryNames();
  return index < names.size() ? names[index].c_str() : nullptr;
}

tw_status tw_emit(const tw_op *op, const char *arch, tw_stage stage,
                  char **text) {
  return guardedOnOwnStack([&] {
    *nonNull(text, "text") = nullptr;
    const Op &own = nonNull(op, "op")->op;
    std::vector<std::string> parts;
    for (const Variant &variant :
         aot::denseVariants(own, parseTarget(nonNull(arch, "arch"))))
      parts.push_back(emit(own.module(), variant, stageOf(stage)));
    *text = duplicate(join(parts, "\n"));
  });
}

tw_status tw_list_configs(const tw_op *op, const char *arch, char **text) {
  return guardedOnOwnStack([&] {
    *nonNull(text, "text") = nullptr;
    const Op &own = nonNull(op, "op")->op;
    std::string lines;
    for (const Variant &variant :
         aot::denseVariants(own, parseTarget(nonNull(arch, "arch")))) {
      const OpPlan &kernel = own.module().plan().ops[variant.op];
      for (const Config &config : own.module().source().candidates(variant))
        lines += cat(kernel.name, " ", configText(kernel, config), "\n");
    }
    *text = duplicate(lines);
  });
}

void tw_text_release(char *text) { std::free(text); }
