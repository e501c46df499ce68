//===- Compiler.h - The compiler as a source of code ------------*- C++ -*-===//
//
// The one place where the compiler meets the runtime. No MLIR or LLVM type
// crosses this header, so their symbols stay hidden in the shared library.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_JIT_COMPILER_H
#define TILEWRIGHT_JIT_COMPILER_H

#include "runtime/CodeSource.h"

#include <memory>

namespace tilewright::jit {

struct CompileOptions {
  /// Map PTX instructions to lines of the op file.
  bool lineInfo = false;
  /// For tests: see `tile-add-alternatives`.
  bool eagerAlternatives = false;
};

/// How far `Compiler::emit` lowers a variant.
enum class Stage : uint8_t {
  /// What the tile passes chose, in words.
  Choices,
  /// The tile dialect after every tile pass.
  Tile,
  /// The per-thread arith, math, scf and nvvm IR.
  Thread,
  LLVM,
  PTX,
};

/// One op file or Python op, parsed and verified. Diagnostics are thrown as
/// `rt::ErrorKind::Compile`, each with its place and its source line.
class Compiler : public rt::CodeSource {
public:
  /// `path` names the source in diagnostics. Imports are looked up beside it,
  /// then in the op library.
  static std::shared_ptr<Compiler> fromSource(const std::string &source,
                                              const std::string &path,
                                              const CompileOptions &options);

  /// `file` is a library op's name or, if there is no such op, a path. A
  /// library op's file may hold other ops too.
  static std::shared_ptr<Compiler> fromFile(const std::string &file,
                                            const CompileOptions &options);

  /// As `code`, with the text of `stage` in the `ptx` field.
  virtual rt::KernelCode emit(const rt::Variant &variant,
                              Stage stage) const = 0;

  /// The layout of the tile that `line` of the op file makes, as SVG. Empty if
  /// the variant has none there.
  virtual std::string drawLayout(const rt::Variant &variant,
                                 int line) const = 0;

  /// What reading the source warned of, each with its place and its line.
  virtual const std::vector<std::string> &warnings() const = 0;

  /// The ops as one op file, with helpers inlined.
  virtual std::string source() const = 0;

  /// An op file with the backward of `op`. `wanted` lists inputs, and
  /// `settings` may fix types and options, as in "x,w" and "T=f16". See
  /// Gradient.h for `level`.
  virtual std::string gradient(const std::string &op, const std::string &wanted,
                               const std::string &settings,
                               int level) const = 0;

  /// As JSON, the name of the op that a Python function became, and what it
  /// returns: null, a parameter's name, or a list of those.
  virtual std::string results() const = 0;

  /// The files on disk that were read, the op file included.
  virtual const std::vector<std::string> &dependencies() const = 0;
};

/// The names of the op library's files, which are built into the compiler.
std::vector<std::string> libraryNames();

/// Whether `Compiler::fromFile` finds `name` in the op library.
bool isLibraryOp(const std::string &name);

} // namespace tilewright::jit

#endif
