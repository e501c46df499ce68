//===- Reverser.h - Reverse-mode differentiation of tiles -------*- C++ -*-===//
//
// The *adjoint* of a value is the gradient of the loss by that value. It has
// the value's shape, in f32 or f64. A value is *active* if it depends on an
// input whose gradient is wanted.
//
// An adjoint of zero stays zero whatever it is multiplied by, so an element
// that a mask leaves out never makes a NaN.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PASSES_GRAD_REVERSER_H
#define TILEWRIGHT_PASSES_GRAD_REVERSER_H

#include "passes/grad/Deriver.h"

namespace tilewright::tile {

/// On an op whose result is never infinite or NaN.
inline constexpr llvm::StringLiteral kFinite = "finite";

class Reverser {
public:
  /// What becomes of adjoints at the kernel's edge.
  struct Memory {
    std::function<bool(AccessOp)> isActive;
    /// The adjoint of what an op writes. Null if it has none.
    std::function<mlir::Value(TileBuilder &, AccessOp)> take;
    /// Hands on the adjoint of what an op reads.
    std::function<void(TileBuilder &, AccessOp, mlir::Value)> give;
  };
  using Ops = llvm::SmallVector<mlir::Operation *>;
  using Values = llvm::SmallVector<mlir::Value>;

  /// It builds with `b`, after the ops that it is given.
  Reverser(Deriver &deriver, TileBuilder &b, const Memory &memory)
      : deriver(deriver), b(b), memory(memory) {}

  void activate(mlir::Value value) { active.insert(value); }
  /// Adds to the adjoint of `value`, if that is active.
  void add(mlir::Value value, mlir::Value adjoint);
  /// Null for zero.
  mlir::Value adjointOf(mlir::Value value) const {
    return adjoints.lookup(value);
  }

  mlir::Value adjointOrZero(mlir::Value value);

  /// Finds which results of `ops` are active.
  void markActive(llvm::ArrayRef<mlir::Operation *> ops);
  /// Passes adjoints back from the results of `ops`, which are marked, to their
  /// operands.
  void reverse(llvm::ArrayRef<mlir::Operation *> ops);

private:
  bool isActive(mlir::Value value) const { return active.contains(value); }
  bool markOne(mlir::Operation *op);
  mlir::Type elementFor(mlir::Value value) const;

  /// The same elements, as a value with an adjoint of its own.
  mlir::Value copyOf(mlir::Value value) {
    return CastOp::create(b, value.getType(), value);
  }
  mlir::Value number(double value, mlir::Value like);
  mlir::Value times(mlir::Value adjoint, mlir::Value factor);
  void reverseOne(mlir::Operation *op);

  // ReverseElements.cpp
  mlir::Value derivative(ElementwiseOp op, unsigned operand);
  void reverseElementwise(ElementwiseOp op, mlir::Value adjoint);

  // ReverseTiles.cpp
  mlir::Value sumTo(mlir::Value adjoint, mlir::Value like);
  mlir::Value reshapedLike(mlir::Value adjoint, mlir::Value like);
  mlir::Value shifted(mlir::Value tile, unsigned axis, int64_t by);
  mlir::Value untake(mlir::Value adjoint, mlir::ValueRange indices,
                     mlir::Value source);
  void reverseSort(SortOp op, mlir::Value adjoint);
  void reverseDot(DotOp op, mlir::Value adjoint);
  void reverseReduce(ReduceOp op);
  void reverseScan(ScanOp op);
  void reverseFold(ScanOp scan, Values upstream);
  Values solveRecurrence(llvm::ArrayRef<Values> factors, Values terms,
                         unsigned axis, bool reverse);

  // ReverseControl.cpp
  struct Loop;
  Values capturedBy(mlir::Operation *op) const;
  Values reverseBody(mlir::Block &block, mlir::ValueRange args,
                     mlir::ValueRange upstream, mlir::ValueRange captured);
  void reverseIf(mlir::scf::IfOp op);
  mlir::scf::ForOp reverseTrips(const Loop &loop, mlir::Value first,
                                mlir::Value count, mlir::ValueRange state,
                                mlir::ValueRange carried,
                                llvm::ArrayRef<mlir::Value> strides);
  void reverseFor(mlir::scf::ForOp op);

  Deriver &deriver;
  TileBuilder &b;
  const Memory &memory;
  llvm::DenseSet<mlir::Value> active;
  llvm::DenseMap<mlir::Value, mlir::Value> adjoints;
};

/// `adjoint` as `element`s. If it was widened from those, it is they.
mlir::Value narrowed(TileBuilder &b, mlir::Value adjoint, mlir::Type element);

/// Rewrites a `while` as one that only counts its trips, and a `for` that makes
/// them.
void countTrips(mlir::scf::WhileOp op);

} // namespace tilewright::tile

#endif
