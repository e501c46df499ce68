//===- Assembly.h - One instruction of inline assembly ----------*- C++ -*-===//

#ifndef TILEWRIGHT_LOWERING_NVPTX_ASSEMBLY_H
#define TILEWRIGHT_LOWERING_NVPTX_ASSEMBLY_H

#include "lowering/ThreadBuilder.h"

namespace tilewright::lowering {

/// Each method declares values and gives their text. Results come first.
class Assembly {
public:
  explicit Assembly(ThreadBuilder &b) : b(b) {}

  std::string results(mlir::TypeRange types);
  std::string operands(mlir::ValueRange values);
  std::string address(mlir::Value value) { return "[" + operands(value) + "]"; }
  /// Values in braces, even if there is only one.
  std::string list(mlir::ValueRange values) {
    return values.size() == 1 ? "{" + operands(values) + "}" : operands(values);
  }
  /// The results start out as `values`.
  void tie(mlir::ValueRange values);
  /// The guard, after which the results are `fallbacks` if it does not hold.
  std::string guard(mlir::Value predicate, mlir::ValueRange fallbacks = {});

  Values emit(const std::string &text, bool hasEffects);
  /// An instruction that has only effects, if `predicate` holds.
  void emitIf(mlir::Value predicate, const std::string &text);

  /// Several instructions that have one result and no effects. In the
  /// per-thread IR, which may be simulated, `meaning` is one more operand: see
  /// `kHasMeaning`.
  mlir::Value emitBlock(llvm::StringRef text, mlir::Value meaning);

private:
  std::string next(const std::string &constraint);

  ThreadBuilder &b;
  llvm::SmallVector<mlir::Type> resultTypes;
  Values inputs;
  llvm::SmallVector<std::string> constraints;
};

} // namespace tilewright::lowering

#endif
