//===- SinkBroadcasts.cpp - Making wide tiles only where they are used ----===//
//
// A tile that is computed from broadcasts and coordinates takes no registers
// until it is made. ptxas would put that off by itself, but not across a
// branch, and even a division has one.
//
//===----------------------------------------------------------------------===//

#include "passes/Passes.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_SINKBROADCASTSPASS
#include "passes/Passes.h.inc"

void sinkToFirstUser(Operation *op) {
  Operation *first = nullptr;
  for (Operation *user : op->getUsers()) {
    Operation *peer = op->getBlock()->findAncestorOpInBlock(*user);
    if (!first || peer->isBeforeInBlock(first))
      first = peer;
  }
  if (first)
    op->moveBefore(first);
}

namespace {
struct SinkBroadcastsPass
    : KernelPass<impl::SinkBroadcastsPassBase<SinkBroadcastsPass>,
                 Progress::Specialized> {
  LogicalResult run(KernelOp kernel) override {
    SetVector<Operation *> light;
    for (Operation *op : collect(kernel))
      if (isa<BroadcastOp, IotaOp>(op) ||
          (isa<ElementwiseOp>(op) &&
           llvm::all_of(op->getOperands(), [&](Value operand) {
             return light.contains(operand.getDefiningOp());
           })))
        light.insert(op);
    llvm::for_each(llvm::reverse(light), sinkToFirstUser);
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
