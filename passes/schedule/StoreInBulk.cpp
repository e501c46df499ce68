//===- StoreInBulk.cpp - Storing with the copy engine ---------------------===//

#include "dialect/tile/Build.h"
#include "passes/Passes.h"
#include "passes/analysis/Access.h"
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
  Attribute length = shapeOf(op.getView())[op.getAxes().back()];
  return factsOfSize(length, kernel).divisor *
                 byteSize(elementOf(op.getView())) >=
             kVectorBytes &&
         llvm::all_of(op.getIndices(),
                      [&](Value index) { return facts[index].min >= 0; });
}

/// Nothing orders such a store before the program's other accesses.
static bool standsAlone(StoreOp op, ArrayRef<AccessOp> accesses,
                        const FactAnalysis &facts) {
  return !op->getParentOfType<LoopLikeOpInterface>() &&
         llvm::all_of(accesses, [&](AccessOp other) {
           return other == op || !conflict(op, other) ||
                  areApart(op, other, facts);
         });
}

namespace {
struct StoreInBulkPass : KernelPass<impl::StoreInBulkPassBase<StoreInBulkPass>,
                                    Progress::LaidOut> {
  LogicalResult run(KernelOp kernel) override {
    if (!kernel.getPipelined())
      return success();
    const auto &facts = getAnalysis<FactAnalysis>();
    SmallVector<AccessOp> accesses = collect<AccessOp>(kernel);
    SmallVector<StoreOp> stores = collect<StoreOp>(kernel);
    llvm::erase_if(stores, [&](StoreOp op) {
      return !suitsCopyEngine(op, kernel, facts) ||
             !standsAlone(op, accesses, facts);
    });
    for (StoreOp op : stores) {
      remark(op,
             "each warp then writes its part of {0} by TMA instead, in the "
             "background",
             nameOfView(op.getView()));
      TileBuilder b(op);
      BulkStoreOp::create(b, op.getValue(), op.getView(), op.getIndices(),
                          op.getAxes(), IntegerAttr(), IntegerAttr());
      op.erase();
    }
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
