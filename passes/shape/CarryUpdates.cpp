//===- CarryUpdates.cpp - Summing in registers, not in memory -------------===//

#include "dialect/tile/Build.h"
#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/CostModel.h"
#include "passes/analysis/Remarks.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_CARRYUPDATESPASS
#include "passes/Passes.h.inc"

/// The load of the sum so far, if each trip of a loop adds to the same
/// elements, and nothing else in the loop touches that view.
static LoadOp totalOf(StoreOp store) {
  auto loop = dyn_cast<scf::ForOp>(store->getParentOp());
  auto sum = store.getValue().getDefiningOp<AddOp>();
  auto load = sum ? sum.getA().getDefiningOp<LoadOp>() : LoadOp();
  if (!loop || !load || !sum->hasOneUse() || !load->hasOneUse() ||
      load->getBlock() != store->getBlock() || !samePlace(load, store) ||
      store.getMask() || load.getMask() ||
      !llvm::all_of(load->getOperands(), [&](Value operand) {
        return loop.isDefinedOutsideOfLoop(operand);
      }))
    return {};
  return llvm::count_if(
             collect<AccessOp>(loop),
             [&](AccessOp other) { return conflict(store, other); }) == 2
             ? load
             : LoadOp();
}

static void carry(StoreOp store) {
  LoadOp load = totalOf(store);
  auto loop = cast<scf::ForOp>(store->getParentOp());
  load->moveBefore(loop);
  IRRewriter rewriter(loop);
  loop = cast<scf::ForOp>(*loop.replaceWithAdditionalYields(
      rewriter, load.getResult(), /*replaceInitOperandUsesInLoop=*/true,
      [&](OpBuilder &, Location, ArrayRef<BlockArgument>) {
        return SmallVector<Value>{store.getValue()};
      }));
  // With no trips, another program may own the elements.
  TileBuilder b(store);
  b.setInsertionPointAfter(loop);
  auto branch = scf::IfOp::create(
      b, b.apply<LtOp>(loop.getLowerBound(), loop.getUpperBound()),
      /*withElseRegion=*/false);
  store->moveBefore(branch.thenYield());
  store.getValueMutable().assign(loop.getResults().back());
}

/// Whether the kernel would still fit as many blocks as it has now.
static bool hasRoomFor(KernelOp kernel, StoreOp store) {
  IRMapping copies;
  OwningOpRef<KernelOp> trial = cast<KernelOp>(kernel->clone(copies));
  carry(cast<StoreOp>(copies.lookup(store.getOperation())));
  Footprint footprint = measureFootprint(*trial);
  Geometry geometry = chooseGeometry(*trial, footprint);
  return registersNeeded(footprint, geometry) <= registerLimit(geometry) &&
         footprint.registers <= kBlockRegisters * geometry.cluster &&
         geometry.cluster <=
             chooseGeometry(kernel, measureFootprint(kernel)).cluster;
}

namespace {
struct CarryUpdatesPass
    : KernelPass<impl::CarryUpdatesPassBase<CarryUpdatesPass>,
                 Progress::Specialized> {
  LogicalResult run(KernelOp kernel) override {
    for (StoreOp store : collect<StoreOp>(kernel)) {
      if (kernel.getPipelined() || !totalOf(store) ||
          !hasRoomFor(kernel, store))
        continue;
      remark(store, "is summed in registers, and written after its loop");
      carry(store);
    }
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
