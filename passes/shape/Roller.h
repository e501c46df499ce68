//===- Roller.h - Turning a tile's axis into a loop -------------*- C++ -*-===//
//
// A tile is "wide" if it has the extent being rolled. An op that turns wide
// tiles into something else is a "sink": a reduction, a top-k or a dot along
// that extent, a write, a check. Neighbouring sinks share a loop, which
// computes their wide operands again for each chunk. The ops that made the
// whole rows then have no uses. A scan along the extent carries its total from
// chunk to chunk.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PASSES_SHAPE_ROLLER_H
#define TILEWRIGHT_PASSES_SHAPE_ROLLER_H

#include "dialect/tile/Build.h"
#include "passes/shape/Skipping.h"
#include "passes/shape/Sorts.h"

#include "llvm/ADT/SetVector.h"

namespace tilewright::tile {

/// The loops that rolling other extents has made, and the extent of each.
using MadeLoops = llvm::DenseMap<mlir::Operation *, mlir::Attribute>;

/// Moves the stores that do not run along `extent` as late as they can go, with
/// what only they need and what is computed from a reduction, so that they end
/// no round of reductions early.
void postponeUses(mlir::Block &block, mlir::Attribute extent);

class Roller {
public:
  using Ops = llvm::SmallVector<mlir::Operation *>;

  Roller(KernelOp kernel, mlir::Attribute extent, MadeLoops &made)
      : kernel(kernel), extent(extent), made(made) {}

  /// Fails if the extent cannot be rolled, and says why unless `quietly`. It
  /// changes nothing.
  mlir::LogicalResult plan(bool quietly);
  /// The sinks of each loop, in order.
  llvm::ArrayRef<Ops> groups() const { return sinkGroups; }

  /// Those of a group, in a kernel with a dot. Its loop skips what they rule
  /// out.
  llvm::SmallVector<Claim> masksOf(size_t group) const;
  /// Makes the loops skip more, since a mask is known to leave only these.
  void keepWithin(Positions positions) { within = positions; }

  /// Whether one loop would do all that the kernel does, with trips that may
  /// run in any order.
  bool isElementwise() const;

  /// The loops take `chunk` elements a trip. They cover all of the extent, or
  /// else only what lies from `begin` up to `limit`.
  void emit(mlir::Attribute chunk, mlir::Value begin = {},
            mlir::Value limit = {});

private:
  /// Where a loop ends, and where the chunk of this trip starts.
  struct Trip {
    mlir::Value end, start;
    bool isReversed;
  };

  std::optional<unsigned> wideAxis(mlir::Value value) const;
  bool anyWide(mlir::ValueRange values) const;
  bool isSink(mlir::Operation *op) const;
  bool isWideScan(mlir::Operation *op) const;

  // Roller.cpp
  mlir::InFlightDiagnostic refuse(mlir::Operation *op) const;
  mlir::InFlightDiagnostic refuseBoth(mlir::Operation *loop) const;
  mlir::LogicalResult checkRepeats(llvm::ArrayRef<mlir::Operation *> slice,
                                   mlir::Operation *sink) const;
  mlir::LogicalResult
  checkDirections(llvm::ArrayRef<mlir::Operation *> slice) const;
  mlir::LogicalResult checkRollable(mlir::Operation *op) const;
  bool keepsWideAxis(ReshapeOp op) const;
  void groupSinks(mlir::Block &block);
  void addSlice(mlir::Operation *op,
                llvm::SetVector<mlir::Operation *> &slice) const;
  bool comesBetween(mlir::Operation *write, mlir::Operation *read,
                    mlir::Operation *end) const;
  mlir::LogicalResult
  checkReloads(llvm::ArrayRef<mlir::Operation *> slice,
               llvm::ArrayRef<mlir::Operation *> sinks) const;

  // RollerLoops.cpp
  mlir::Type chunked(mlir::Type type) const;
  mlir::Value identityPastEnd(TileBuilder &b, mlir::Value part,
                              mlir::Value whole, mlir::Value init,
                              unsigned axis, const Trip &trip) const;
  void adapt(mlir::Operation *original, mlir::Operation *copy,
             const Trip &trip) const;
  std::pair<mlir::Value, mlir::Value> visited(TileBuilder &b, size_t group,
                                              mlir::Value end) const;
  bool keepsTotal(ReduceOp op) const;
  void emitLoop(size_t group) const;
  void rescale(llvm::ArrayRef<mlir::Operation *> sinks,
               mlir::scf::ForOp loop) const;
  RunningSelection selectionOf(SortKeysOp op) const;
  void finishSelection(SortKeysOp op, mlir::scf::ForOp loop, unsigned first,
                       const Trip &trip) const;
  void finishDot(DotOp op, mlir::scf::ForOp loop, unsigned first,
                 const Trip &trip) const;
  void finishReductions(llvm::ArrayRef<mlir::Operation *> sinks,
                        mlir::scf::ForOp loop, const Trip &trip) const;

  KernelOp kernel;
  mlir::Attribute extent, chunk;
  mlir::Value begin, limit;
  Positions within;
  /// A dot's result has the extent, or a sum is rescaled as it goes.
  bool isSwept = false;
  MadeLoops &made;
  llvm::DenseMap<mlir::Operation *, size_t> order;
  llvm::SmallVector<AccessOp> allWrites;
  llvm::SmallVector<Ops> sinkGroups;
  /// For each group, the makers of the wide tiles that it uses, and its sinks.
  llvm::SmallVector<llvm::SetVector<mlir::Operation *>> slices;
};

} // namespace tilewright::tile

#endif
