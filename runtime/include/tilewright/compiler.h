/*===- compiler.h - The C API of the Tilewright compiler ----------*- C -*-===*\
|*
|* Modules that compile each variant when a call first needs it. These functions
|* are in libtilewright, which holds the runtime too, and not in
|* libtilewright_rt.
|*
\*===----------------------------------------------------------------------===*/

#ifndef TILEWRIGHT_COMPILER_H
#define TILEWRIGHT_COMPILER_H

#include "tilewright/tilewright.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tw_compile_options {
  size_t size;
  /** If nonzero, PTX instructions are mapped to lines of the op file. */
  int32_t line_info;
} tw_compile_options;

#define TW_COMPILE_OPTIONS_INIT {sizeof(tw_compile_options), 0}

/** Parses and verifies an op file. `file` is a name from the op library or
 * else a path; that of a bundle loads it, as tw_module_load_bundle() does.
 * `options` may be NULL. */
TW_API tw_status tw_module_load(const char *file,
                                const tw_compile_options *options,
                                tw_module **module);

/** The same for `size` bytes of source. `path`, which may be NULL, names it in
 * diagnostics; imports are looked up beside it, then in the op library. */
TW_API tw_status tw_module_from_source(const char *source, size_t size,
                                       const char *path,
                                       const tw_compile_options *options,
                                       tw_module **module);

/** A warning about the module's source, with its place and its line, which
 * lives as long as the module; NULL past the last. A warning is about source
 * that compiles, but may not mean what it seems to. */
TW_API const char *tw_module_warning(const tw_module *module, size_t index);

/** The module's ops as one op file, with helpers inlined. Pass `*text` to
 * tw_text_release() afterwards. */
TW_API tw_status tw_module_source(const tw_module *module, char **text);

/** An op file whose op `NAME_backward` gives the gradients of the op `name`, or
 * with NULL of the only one. `wanted` lists inputs, as in "x,w"; NULL stands
 * for every view of floats. `settings`, which may be NULL, fixes types and
 * options. `level` is 0, 1 or 2, as for `tw grad`. Pass `*text` to
 * tw_text_release() afterwards. */
TW_API tw_status tw_module_gradient(const tw_module *module, const char *name,
                                    const char *wanted, const char *settings,
                                    int level, char **text);

/** Internal to the Python package, and may change in any release: what a Python
 * op returns. Pass `*text` to tw_text_release() afterwards. */
TW_API tw_status tw_internal_python_results(const tw_module *module,
                                            char **text);

/** The name of a file in the op library; NULL past the last. */
TW_API const char *tw_library_name(size_t index);

typedef enum tw_stage {
  TW_STAGE_PTX = 0,
  TW_STAGE_LLVM = 1,
  /** The per-thread arith, math, scf and nvvm IR. */
  TW_STAGE_THREAD = 2,
  /** The tile dialect after every tile pass. */
  TW_STAGE_TILE = 3,
  /** What the compiler chose for each line, in words that may change. */
  TW_STAGE_EXPLANATION = 4
} tw_stage;

/** Compiles each kernel that `op` can launch for `arch` (a name such as "sm_80"
 * or "sm_90a", which needs no GPU, or "native" for that of GPU 0). The code is
 * that of a dense, aligned call with the op's settings; sizes that they leave
 * unset stay general. Pass `*text` to tw_text_release() afterwards. */
TW_API tw_status tw_emit(const tw_op *op, const char *arch, tw_stage stage,
                         char **text);

/** The configs that tuning would try for the same call, a line each and the
 * default first: the kernel's name, a space, and the config as settings. */
TW_API tw_status tw_list_configs(const tw_op *op, const char *arch,
                                 char **text);

TW_API void tw_text_release(char *text);

#ifdef __cplusplus
}
#endif

#endif
