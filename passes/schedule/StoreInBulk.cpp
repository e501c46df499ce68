//===- StoreInBulk.cpp - Storing with the copy engine ---------------------===//

#include "dialect/tile/Build.h"
#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/BlockPlace.h"
#include "passes/analysis/Notes.h"
#include "passes/analysis/Remarks.h"
#include "passes/analysis/Streams.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_STOREINBULKPASS
#include "passes/Passes.h.inc"

/// The copy engine takes no negative coordinate here, and may fill out the last
/// 16 bytes of a row.
static bool suitsCopyEngine(StoreOp op, KernelOp kernel,
                            const FactAnalysis &facts) {
  if (bulkAxis(op, facts) != op.getAxes().size() - 1 ||
      !storedPanel(op.getValue()))
    return false;
  // Without their padding, the columns must all be in each warp, and end with a
  // whole panel.
  if (std::optional<int64_t> columns = notedNumber(op, kColumns))
    if (int64_t bits = AxisBits(shapeOf(op.getValue()), 1).mask();
        !storedPanel(op.getValue(), *columns & -*columns) ||
        llvm::any_of(Layout::of(op.getValue()).warps,
                     [&](int64_t basis) { return basis & bits; }))
      return false;
  Attribute length = shapeOf(op.getView())[op.getAxes().back()];
  return factsOfSize(length, kernel).divisor *
                 byteSize(elementOf(op.getView())) >=
             kVectorBytes &&
         llvm::all_of(op.getIndices(),
                      [&](Value index) { return facts[index].min >= 0; });
}

/// Whether `other` is an earlier load, by the same threads, of what `op`
/// writes.
static bool readsFirst(AccessOp other, StoreOp op) {
  return isa<LoadOp>(*other) && other->getBlock() == op->getBlock() &&
         other->isBeforeInBlock(op) && samePlace(other, op) &&
         Layout::of(other.getData()) == Layout::of(op.getValue()) &&
         !llvm::is_contained(Layout::of(op.getValue()).warps, 0);
}

/// Nothing orders such a store before the program's other accesses.
static bool standsAlone(StoreOp op, ArrayRef<AccessOp> accesses,
                        const FactAnalysis &facts) {
  return !op->getParentOfType<LoopLikeOpInterface>() &&
         llvm::all_of(accesses, [&](AccessOp other) {
           return other == op || !conflict(op, other) ||
                  readsFirst(other, op) || areApart(op, other, facts);
         });
}

/// Whether `op` adds floats to a view that the kernel only adds to.
static bool mayAddInBulk(AtomicOp op, ArrayRef<AccessOp> accesses) {
  return isa<Float32Type, Float16Type, BFloat16Type>(elementOf(op.getView())) &&
         !op.getMask() && !op->hasAttr(kTable) &&
         llvm::all_of(accesses, [&](AccessOp other) {
           return !conflict(op, other) || isPlainSum(other);
         });
}

static void handOver(StoreOp op, bool adds) {
  remark(
      op,
      "each warp then {0} its part {1} {2} by TMA instead, in the background",
      adds ? "adds" : "writes", adds ? "to" : "of", nameOfView(op.getView()));
  TileBuilder b(op);
  auto made =
      BulkStoreOp::create(b, op.getValue(), op.getView(), op.getIndices(),
                          op.getAxes(), adds, IntegerAttr(), IntegerAttr());
  if (Attribute columns = op->getAttr(kColumns))
    made->setAttr(kColumns, columns);
}

namespace {
struct StoreInBulkPass : KernelPass<impl::StoreInBulkPassBase<StoreInBulkPass>,
                                    Progress::LaidOut> {
  LogicalResult run(KernelOp kernel) override {
    if (!kernel.getPipelined())
      return success();
    SmallVector<AccessOp> accesses = collect<AccessOp>(kernel);
    SmallVector<StoreOp> stores = collect<StoreOp>(kernel);
    // Each sum is judged by a store to the same place.
    SmallVector<std::pair<AtomicOp, StoreOp>> sums;
    for (AtomicOp op : collect<AtomicOp>(kernel)) {
      TileBuilder b(op);
      if (std::optional<BlockPlace> place =
              mayAddInBulk(op, accesses) ? asBlock(b, op) : std::nullopt)
        sums.emplace_back(op, StoreOp::create(b, op.getValue(), op.getView(),
                                              place->offsets, place->axes,
                                              Value(), Value()));
    }
    FactAnalysis facts(kernel);
    llvm::erase_if(stores, [&](StoreOp op) {
      return !suitsCopyEngine(op, kernel, facts) ||
             !standsAlone(op, accesses, facts);
    });
    for (StoreOp op : stores) {
      handOver(op, /*adds=*/false);
      op.erase();
    }
    for (auto [atomic, store] : sums) {
      if (suitsCopyEngine(store, kernel, facts)) {
        handOver(store, /*adds=*/true);
        atomic.erase();
      }
      store.erase();
    }
    eraseDeadOps(kernel);
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
