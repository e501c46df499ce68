//===- Session.h - One parsed copy of an op ---------------------*- C++ -*-===//

#ifndef TILEWRIGHT_JIT_SESSION_H
#define TILEWRIGHT_JIT_SESSION_H

#include "frontend/Frontend.h"
#include "runtime/Error.h"

namespace tilewright::jit {

/// An MLIR context with an op file in it, or a Python op: parsed, verified and
/// inlined. One thread uses it at a time; threads that compile at once each get
/// their own.
class Session {
public:
  /// Reads `file` and whatever it imports that `sources` lacks. So a session
  /// that is given the sources of another is a copy of it.
  Session(const frontend::SourceFile &file, frontend::Sources sources,
          bool eagerAlternatives = false);

  /// The op file, then those it imports; or the Python files.
  const frontend::Sources &sources() const { return files; }
  /// The author's ops, inlined, as an op file or in full, with their locations.
  std::string print(bool inFull);
  /// See `Compiler::gradient`.
  std::string printGradient(llvm::StringRef op, llvm::StringRef wanted,
                            llvm::StringRef settings, int level);
  /// What reading the source warned of, each with its place and its line.
  const std::vector<std::string> &warnings() const { return warned; }
  /// See `Translation::results`. Empty for an op file.
  const std::string &results() const { return returned; }

  mlir::MLIRContext *context() { return &mlirContext; }
  /// In the order of the plan, with the kernels that the compiler has added.
  llvm::ArrayRef<tile::KernelOp> ops() const { return kernels; }

  /// Throws the diagnostics reported so far if `result` is a failure.
  void check(mlir::LogicalResult result);
  /// The same for passes, which work on verified ops. Unless they say that the
  /// kernel does not fit, their failure is a fault in the compiler.
  void checkPasses(mlir::LogicalResult result);

private:
  std::string format(mlir::Diagnostic &diagnostic) const;

  mlir::MLIRContext mlirContext{mlir::MLIRContext::Threading::DISABLED};
  frontend::Sources files;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  llvm::SmallVector<tile::KernelOp> authored, kernels;
  std::string messages, returned;
  std::vector<std::string> warned;
  /// Whether an error among the messages says anything but that a kernel does
  /// not fit.
  bool hasFault = false;
};

} // namespace tilewright::jit

#endif
