//===- Interpreter.h - The dialect's executable meaning ---------*- C++ -*-===//

#ifndef TILEWRIGHT_DIALECT_INTERPRETER_INTERPRETER_H
#define TILEWRIGHT_DIALECT_INTERPRETER_INTERPRETER_H

#include "dialect/tile/Symbols.h"

#include <atomic>

namespace tilewright::tile {

/// One argument of an interpreted kernel, already checked against its type.
struct InterpreterArg {
  /// A size, and a stride in elements.
  struct Level {
    int64_t size = 1;
    int64_t stride = 0;
  };
  bool present = true;
  void *data = nullptr;
  /// For each axis of a view, the levels that it folds, outermost first.
  llvm::SmallVector<llvm::SmallVector<Level, 1>, 4> axes;
  /// A scalar's value, in its parameter's type.
  Scalar scalar = {};
};

struct InterpreterError {
  /// A `check` failed; otherwise, the kernel is past a limit.
  bool isFailedCheck;
  mlir::Location location;
  std::string message;
};

/// Runs every program of `kernel`, whose helpers are inlined. `symbols` gives
/// each type, and a constant for each size, option and tunable. As on a GPU, a
/// failed check does not stop the run. Setting `stop`, which may be null,
/// does, and is no error.
std::optional<InterpreterError> interpret(KernelOp kernel,
                                          const Substitution &symbols,
                                          llvm::ArrayRef<InterpreterArg> args,
                                          const std::atomic<bool> *stop);

} // namespace tilewright::tile

#endif
