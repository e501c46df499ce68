//===- LayoutChoice.h - Choosing layouts ------------------------*- C++ -*-===//
//
// Tiles that meet in an elementwise op, an access, a reshape or a loop form a
// family, which gets one layout. The largest family chooses first, to suit its
// accesses and reductions. Its layout then spreads to the families that it is
// reduced to, broadcast from, permuted, split or joined with. But tensor cores
// leave no choice, so the families of dots come before all others.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PASSES_ANALYSIS_LAYOUTCHOICE_H
#define TILEWRIGHT_PASSES_ANALYSIS_LAYOUTCHOICE_H

#include "dialect/gpu/Layout.h"

#include "llvm/ADT/IntEqClasses.h"

namespace tilewright::tile {

/// Whether the op's tile operands and results differ in layout.
inline bool changesLayout(mlir::Operation *op) {
  return mlir::isa<BroadcastOp, ReduceOp, PermuteOp, SplitOp, JoinOp>(op);
}

/// For such an op, the layout of its results that needs no data to move, given
/// that of its operands, and the reverse. A broadcast has only the second, and
/// a reduce only the first.
Layout resultLayout(mlir::Operation *op, const Layout &operands);
Layout operandLayout(mlir::Operation *op, const Layout &results);

/// `layout`, changed so that each thread holds both elements of a pair.
Layout withPairsInRegisters(Layout layout);

class LayoutChoice {
public:
  /// `computed` tiles are made again wherever they are used, and get no say.
  LayoutChoice(KernelOp kernel, const llvm::DenseSet<mlir::Value> &computed);

  /// The layout of a tile's family.
  Layout of(mlir::Value tile) const {
    return families[find(tile.getAsOpaquePointer())].layout;
  }
  /// The layout in which `op` takes its tiles. An access whose family's layout
  /// would scatter it gets one of its own.
  Layout ofOperands(mlir::Operation *op) const;
  /// A layout for a tile that nothing has an opinion on.
  Layout plain(mlir::Value tile) const;

private:
  struct Family {
    int64_t count = 0;
    llvm::SmallVector<AccessOp> accesses;
    /// The ops that lead to other families.
    llvm::SmallVector<mlir::Operation *> edges;
    /// The bits of the index that are reduced or scanned over, and those of
    /// them whose order matters.
    int64_t combinedBits = 0, scannedBits = 0;
    /// The bits that are contiguous in a ring that it is fetched from.
    int64_t fetchedBits = 0;
    /// The bits that do best in registers: see `Raggedness`.
    int64_t raggedBits = 0;
    bool hasPairs = false;
    bool chosen = false;
    /// It has a larger family's layout, and keeps it whatever its accesses.
    bool follows = false;
    Layout layout;
  };

  unsigned node(const void *key);
  unsigned find(const void *key) const { return classes[nodes.lookup(key)]; }
  void unite(const void *key, mlir::ValueRange tiles);
  void link(mlir::Operation *op);
  void describe(mlir::Operation *op);
  /// A wide vector is not worth idle threads, unless it saves a conversion.
  /// With `fillThreads`, vectors are narrowed until every thread has its own.
  Layout blocked(const Family &family, bool fillThreads) const;
  /// How many broadcasts into `family` would need no conversion in `layout`.
  int64_t agreements(const Family &family, const Layout &layout) const;
  void spread(Family &family);
  void suitDots(llvm::ArrayRef<mlir::Operation *> ops);

  const llvm::DenseSet<mlir::Value> &computed;
  unsigned warpBits, blockBits;
  /// A node is a tile, or an op standing for its tile operands.
  llvm::DenseMap<const void *, unsigned> nodes;
  llvm::IntEqClasses classes;
  std::vector<Family> families;
};

} // namespace tilewright::tile

#endif
