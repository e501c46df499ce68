//===- Machine.h - The interpreter's state ----------------------*- C++ -*-===//

#ifndef TILEWRIGHT_DIALECT_INTERPRETER_MACHINE_H
#define TILEWRIGHT_DIALECT_INTERPRETER_MACHINE_H

#include "dialect/interpreter/Interpreter.h"

namespace tilewright::tile::interpreter {

using Extents = llvm::SmallVector<int64_t, 4>;

/// The home of one SSA value. Symbols do not change during a run, so its type
/// and shape are resolved once.
struct Tile {
  mlir::Type element;
  Extents shape;
  /// The product of the extents, saturated.
  int64_t count = 1;
  /// In row-major order. In a combiner, which runs on many groups at once, a
  /// scalar has one element for each group.
  std::vector<Scalar> elements;

  ScalarType type() const { return ScalarType(element); }
};

/// How far apart neighbours along each axis are, in row-major order.
Extents rowMajorStrides(llvm::ArrayRef<int64_t> shape);
/// Where each line of `tile` along `axis` starts, in row-major order.
std::vector<int64_t> lineStarts(const Tile &tile, unsigned axis);

/// Runs the programs of one launch, one after another.
class Machine {
public:
  Machine(KernelOp kernel, const Substitution &symbols,
          llvm::ArrayRef<InterpreterArg> args, const std::atomic<bool> *stop);

  std::optional<InterpreterError> runGrid();

private:
  Tile &operator[](mlir::Value value) { return tiles.find(value)->second; }
  Scalar scalar(mlir::Value value) { return (*this)[value].elements.front(); }
  void setInteger(mlir::Value value, int64_t integer) {
    (*this)[value].elements.assign(1, {.integer = integer});
  }
  const InterpreterArg &argument(mlir::Value view) const {
    return args[llvm::cast<mlir::BlockArgument>(view).getArgNumber()];
  }
  bool stopped() const { return stop && *stop; }

  // Interpreter.cpp
  int64_t evaluate(mlir::Attribute size) const;
  void declare(mlir::Value value);
  void assign(mlir::ValueRange targets, mlir::ValueRange sources);
  /// Runs all but the terminator. False if the run has hit a limit or stopped.
  bool run(mlir::Block &block);
  bool run(mlir::Operation *op);
  bool run(mlir::scf::ForOp op);
  bool run(mlir::scf::IfOp op);
  bool run(mlir::scf::WhileOp op);
  void execute(ElementwiseOp op);
  void execute(CheckOp op);
  void execute(PrintOp op);

  // Memory.cpp
  /// The address of each element of the access; null where it has none.
  std::vector<char *> addresses(AccessOp op);
  void read(AccessOp op, mlir::Value pad);
  void write(AccessOp op);
  void execute(AtomicOp op);

  // Shapes.cpp
  void execute(IotaOp op);
  void execute(BroadcastOp op);
  void execute(ReshapeOp op);
  void execute(PermuteOp op);
  void execute(SplitOp op);
  void execute(JoinOp op);
  void execute(TakeOp op);

  // Combine.cpp
  struct Pair {
    int64_t earlier, later, result;
  };
  void combine(mlir::Block &combiner, llvm::ArrayRef<Pair> pairs,
               llvm::MutableArrayRef<std::vector<Scalar>> data);
  void execute(ReduceOp op);
  void execute(ScanOp op);

  // Sort.cpp
  void execute(SortOp op);

  // Dot.cpp
  void execute(DotOp op);

  KernelOp kernel;
  const Substitution &symbols;
  llvm::ArrayRef<InterpreterArg> args;
  const std::atomic<bool> *stop;
  llvm::DenseMap<mlir::Value, Tile> tiles;
  /// The large tiles that nothing reads after an op.
  llvm::DenseMap<mlir::Operation *, llvm::SmallVector<mlir::Value, 2>> deaths;
  std::array<int64_t, 3> program = {};
  std::optional<InterpreterError> error;
};

} // namespace tilewright::tile::interpreter

#endif
