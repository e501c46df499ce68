//===- AsyncOps.cpp - The rules of rings, producers and dots in flight ----===//

#include "dialect/tile/Verify.h"

using namespace mlir;

namespace tilewright::tile {

static LogicalResult verifySide(Operation *op, bool isProducers) {
  if ((op->getParentOfType<ProducerOp>() != nullptr) == isProducers)
    return success();
  return op->emitError() << "'" << op->getName().stripDialect() << "' must "
                         << (isProducers ? "" : "not ") << "be in a producer";
}

static LogicalResult verifyAtTop(Operation *op) {
  if (isa<KernelOp>(op->getParentOp()))
    return success();
  return op->emitError() << "'" << op->getName().stripDialect()
                         << "' must be at the top of a kernel";
}

LogicalResult RingOp::verify() {
  if (getSlots() < 1 || getBulkBytes() > getBytes())
    return emitError() << "a ring needs a slot with room for what TMA writes, "
                       << "but has " << getSlots() << " of " << getBytes()
                       << " bytes, for " << getBulkBytes();
  ProducerOp filler;
  for (Operation *user : getResult().getUsers()) {
    if (!isa<AcquireOp, ReleaseOp, PartOp>(user))
      return user->emitError(
          "only 'acquire', 'release' and 'part' take a ring");
    auto producer = user->getParentOfType<ProducerOp>();
    if (producer && filler && producer != filler)
      return user->emitError("another producer fills this ring too");
    filler = producer ? producer : filler;
  }
  return verifyAtTop(*this);
}

LogicalResult ProducerOp::verify() {
  if (getWarps() < 1)
    return emitError("a producer needs at least one warp");
  return verifyAtTop(*this);
}

/// A slot is `previous` only after its block has moved on from it.
static LogicalResult verifyRingUse(Operation *op, bool isPrevious) {
  Value handle = op->getOperand(0);
  auto ring = handle.getDefiningOp<RingOp>();
  if (!ring)
    return op->emitError("this ring must come straight from a 'ring'");
  if (!isPrevious)
    return success();
  if (ring.getSlots() < 2)
    return op->emitError("a ring of one slot has no previous one");
  for (Operation *before = op; before; before = before->getPrevNode())
    if (isa<AcquireOp>(before) && before->getOperand(0) == handle)
      return verifySide(op, /*isProducers=*/false);
  return op->emitError(
      "a previous slot needs an earlier 'acquire' in its block");
}

LogicalResult AcquireOp::verify() { return verifyRingUse(*this, false); }

LogicalResult ReleaseOp::verify() {
  return verifyRingUse(*this, getPrevious());
}

LogicalResult PartOp::verify() {
  if (failed(verifyRingUse(*this, getPrevious())))
    return failure();
  uint32_t bytes = getRing().getDefiningOp<RingOp>().getBytes();
  if (getOffset() >= bytes)
    return emitError() << "a slot of " << bytes << " bytes has no part at "
                       << getOffset();
  return success();
}

static LogicalResult verifyFill(Operation *op, Value buffer) {
  if (!buffer.getDefiningOp<PartOp>())
    return op->emitError("a producer can only fill a part of a slot");
  return verifySide(op, /*isProducers=*/true);
}

LogicalResult BulkLoadOp::verify() { return verifyFill(*this, getBuffer()); }
LogicalResult DepositOp::verify() { return verifyFill(*this, getBuffer()); }

LogicalResult StartDotOp::verify() {
  if (!llvm::equal(getAccs().getTypes(), getResultTypes()))
    return emitError("the results must have the types of the accumulators");
  return verifySide(*this, /*isProducers=*/false);
}

LogicalResult CommitDotsOp::verify() {
  for (Operation *op = (*this)->getPrevNode(); op && !isa<CommitDotsOp>(op);
       op = op->getPrevNode()) {
    if (!isa<StartDotOp>(op))
      continue;
    for (OpOperand &use : op->getUses()) {
      auto dot = dyn_cast<StartDotOp>(use.getOwner());
      if (dot ? use.getOperandNumber() <= dot.getBs().size()
              : !isa<AwaitDotsOp, scf::YieldOp>(use.getOwner()))
        return use.getOwner()->emitError(
            "this uses the result of a dot that has not been awaited");
    }
  }
  return verifySide(*this, /*isProducers=*/false);
}

LogicalResult AwaitDotsOp::verify() {
  if (!llvm::equal(getTiles().getTypes(), getResultTypes()))
    return emitError("the results must have the types of the tiles");
  Operation *spared = getSpared() ? getSpared().getDefiningOp() : nullptr;
  if (getSpared() && (!spared || spared->getBlock() != (*this)->getBlock()))
    return emitError("a spared group must be of the same block");
  for (Value tile : getTiles()) {
    Operation *group = tile.getDefiningOp<StartDotOp>();
    if (!group)
      continue;
    while (group && !isa<CommitDotsOp>(group))
      group = group->getNextNode();
    if (!group || group->getBlock() != (*this)->getBlock() ||
        !group->isBeforeInBlock(spared ? spared : *this))
      return emitError("this does not wait for a dot whose result it gives");
  }
  return verifySide(*this, /*isProducers=*/false);
}

/// Another warpgroup could not reach a barrier while this one has the turn.
LogicalResult TakeTurnOp::verify() {
  Operation *op = (*this)->getNextNode();
  while (op && !op->getNumRegions() &&
         !isa<TakeTurnOp, PassTurnOp, BarrierOp>(op))
    op = op->getNextNode();
  if (!isa_and_present<PassTurnOp>(op))
    return emitError("a turn must be passed before any barrier or region");
  return verifySide(*this, /*isProducers=*/false);
}

LogicalResult PassTurnOp::verify() {
  Operation *op = (*this)->getPrevNode();
  while (op && !isa<TakeTurnOp, PassTurnOp>(op))
    op = op->getPrevNode();
  if (!isa_and_present<TakeTurnOp>(op))
    return emitError("this passes a turn that was not taken");
  return success();
}

LogicalResult BulkStoreOp::verify() {
  if (getAdds() && !isa<FloatType>(elementOf(getView())))
    return emitError("TMA adds only floats here");
  return verifySide(*this, /*isProducers=*/false);
}

} // namespace tilewright::tile
