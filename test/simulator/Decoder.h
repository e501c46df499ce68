//===- Decoder.h - From per-thread IR to instructions -----------*- C++ -*-===//
//
// The decoder knows just what lowering emits, and faults on anything else. It
// shares no arithmetic with the interpreter, which it is compared against.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_TEST_SIMULATOR_DECODER_H
#define TILEWRIGHT_TEST_SIMULATOR_DECODER_H

#include "runtime/Convert.h"
#include "test/simulator/Fault.h"
#include "test/simulator/Machine.h"

#include "mlir/IR/BuiltinOps.h"

namespace tilewright::sim {

/// Of a scalar, or of a vector's elements.
unsigned widthOf(mlir::Type type);
DType floatTypeOf(mlir::Type type);

inline double asReal(DType type, uint64_t bits) {
  return rt::loadReal(type, &bits);
}

class Decoder {
public:
  /// One scalar from the bits of up to three.
  using Function = std::function<Word(const uint64_t *)>;

  explicit Decoder(Program &program) : program(program) {}

  void decodeKernel(mlir::Block &entry);

private:
  // Decoder.cpp
  Slots &slotsOf(mlir::Value value) { return slots.find(value)->second; }
  Slots slotsOf(mlir::ValueRange values);
  /// Gives `values` new slots, and returns them.
  Slots define(mlir::ValueRange values);
  /// Makes `values` other names for `existing`.
  void alias(mlir::ValueRange values, llvm::ArrayRef<Slot> existing);
  Instruction &emit(Slots operands, Slots results, Instruction::Action action);
  void emitConstant(Slot result, Word word);
  void emitCopy(const Slots &from, const Slots &to);
  /// Poison in any operand gives poison.
  void emitFunction(Slots operands, Slot result, Function function);
  /// Applies `function` to each element of the op's operands.
  void emitElementwise(mlir::Operation *op, const Function &function);
  void decodeOps(mlir::Block &block);
  bool decodeVector(mlir::Operation *op);

  // DecodeControl.cpp
  /// Whatever `build` emits.
  Block collect(llvm::function_ref<void()> build);
  void emitLoop(Slot condition, Block before, Block after);
  bool decodeControl(mlir::Operation *op);
  void decodeIf(mlir::Operation *op);
  void decodeFor(mlir::Operation *op);
  void decodeWhile(mlir::Operation *op);

  // DecodeArithmetic.cpp
  bool decodeArithmetic(mlir::Operation *op);

  // DecodeGpu.cpp
  static mlir::MLIRContext &context();
  bool decodeGpu(mlir::Operation *op);
  bool decodeRegister(mlir::Operation *op);
  bool decodePrinting(mlir::Operation *op);

  // DecodeSignals.cpp
  bool decodeSync(mlir::Operation *op);
  /// For `size` threads or, if that is zero, the whole block.
  void emitBlockBarrier(int64_t number, int size);
  /// One whose number is in a register.
  void emitTurnBarrier(Slot number, int size, bool waits);

  // DecodeAssembly.cpp
  void decodeAssembly(mlir::Operation *op);

  friend Program;
  Program &program;
  Block *current = &program.body;
  unsigned line = 0;
  llvm::DenseMap<mlir::Value, Slots> slots;
};

} // namespace tilewright::sim

#endif
