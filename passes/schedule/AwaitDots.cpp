//===- AwaitDots.cpp - Waiting for dots, and freeing their slots ----------===//

#include "dialect/tile/Build.h"
#include "passes/Passes.h"
#include "passes/analysis/DotLayouts.h"
#include "passes/analysis/Remarks.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_AWAITDOTSPASS
#include "passes/Passes.h.inc"

namespace {
/// What the dots that have been started, and not awaited, give and read.
struct Running {
  SetVector<Value> results, buffers;
  bool readsRegisters = false;

  void add(StartDotOp op) {
    for (Value operand : op->getOperands())
      if (isa<BufferType>(operand.getType()))
        buffers.insert(operand);
    readsRegisters |= isa<TileType>(op.getA().getType());
    for (Value acc : op.getAccs())
      results.remove(acc);
    results.insert_range(op.getResults());
  }
};
} // namespace

/// Whether the one use of `tile` is as the accumulator of a dot in its block.
static bool onlyAccumulates(Value tile) {
  if (!tile.hasOneUse())
    return false;
  auto user = dyn_cast<StartDotOp>(*tile.user_begin());
  return user && user->getBlock() == tile.getParentBlock() &&
         llvm::is_contained(user.getAccs(), tile);
}

static AwaitDotsOp await(TileBuilder &b, ValueRange tiles, ValueRange buffers) {
  auto op = AwaitDotsOp::create(b, tiles.getTypes(), tiles, buffers);
  for (auto [tile, result] : llvm::zip(tiles, op.getResults()))
    tile.replaceAllUsesExcept(result, op);
  return op;
}

/// The loop around `loop`, if that does nothing with its `results` but hand
/// them back to it, and nothing else but compute scalars. They become that
/// loop's.
static scf::ForOp continuingLoop(scf::ForOp loop,
                                 MutableArrayRef<Value> results) {
  auto outer = dyn_cast<scf::ForOp>(loop->getParentOp());
  if (!outer ||
      !llvm::all_of(outer.getBody()->without_terminator(), [&](Operation &op) {
        return &op == loop || (op.getNumRegions() == 0 && isPure(&op) &&
                               llvm::all_of(op.getResultTypes(), isScalarType));
      }))
    return {};
  SmallVector<Value> handedOn;
  for (Value result : results) {
    if (!result.hasOneUse() ||
        *result.user_begin() != outer.getBody()->getTerminator())
      return {};
    unsigned index = result.use_begin()->getOperandNumber();
    Value carried = outer.getRegionIterArgs()[index];
    if (!carried.hasOneUse() ||
        loop.getTiedLoopInit(cast<OpResult>(result))->get() != carried)
      return {};
    handedOn.push_back(outer.getResult(index));
  }
  llvm::copy(handedOn, results.begin());
  return outer;
}

/// Lets the dots at the end of a loop's body run on into the next trip, if that
/// only adds to them. They may read only buffers that nothing but a release can
/// change, and the body's own rings need a second slot.
static bool runAcrossTrips(scf::ForOp loop, const Running &running) {
  SmallVector<Value> results, outer;
  for (Value tile : running.results) {
    if (!tile.hasOneUse() ||
        *tile.user_begin() != loop.getBody()->getTerminator())
      return false;
    unsigned index = tile.use_begin()->getOperandNumber();
    if (!onlyAccumulates(loop.getRegionIterArgs()[index]))
      return false;
    results.push_back(loop.getResult(index));
  }
  SetVector<Value> rings;
  for (Value buffer : running.buffers) {
    auto part = buffer.getDefiningOp<PartOp>();
    if (!part || running.readsRegisters)
      return false;
    if (part->getBlock() != loop.getBody())
      outer.push_back(buffer);
    else if (rings.insert(part.getRing());
             part.getRing().getDefiningOp<RingOp>().getSlots() < 2)
      return false;
  }
  remark(loop, "each trip's dots run on into the next");
  TileBuilder b(loop.getLoc(), loop.getBody()->getTerminator());
  AwaitDotsOp::create(b, TypeRange(), ValueRange(), ValueRange(),
                      /*earlier=*/true);
  for (Value ring : rings)
    ReleaseOp::create(b, ring, /*previous=*/true);
  while (scf::ForOp around = continuingLoop(loop, results))
    remark(loop = around, "shares one pipeline with the loop inside it");
  b.setInsertionPointAfter(loop);
  await(b, results, outer);
  for (Value ring : rings)
    ReleaseOp::create(b, ring);
  return true;
}

static void awaitInBlock(Block &block) {
  Running running;
  bool interrupted = false;
  DenseSet<Value> acquired;
  auto finish = [&](Block::iterator before) {
    TileBuilder b(running.results.back().getLoc(), &block, before);
    await(b, running.results.getArrayRef(), running.buffers.getArrayRef());
    running = {};
    interrupted = true;
  };
  for (Operation &op : block) {
    // A stage may reuse the memory that they read, and an acquire may wait for
    // a slot that they hold.
    bool stops = isa<StageOp, AcquireOp>(op) || op.getNumRegions() > 0;
    if (op.hasTrait<OpTrait::IsTerminator>()) {
      auto loop = dyn_cast<scf::ForOp>(block.getParentOp());
      if (running.results.empty() ||
          (loop && !interrupted && runAcrossTrips(loop, running)))
        return;
      return finish(op.getIterator());
    }
    if (!running.results.empty() &&
        (stops || llvm::any_of(op.getOperands(), [&](Value operand) {
           return running.results.contains(operand) &&
                  !onlyAccumulates(operand);
         })))
      finish(op.getIterator());
    interrupted |= op.getNumRegions() > 0;
    // The previous slot would then not be that of the previous trip.
    if (auto acquire = dyn_cast<AcquireOp>(op))
      interrupted |= !acquired.insert(acquire.getRing()).second;
    if (auto dot = dyn_cast<StartDotOp>(op))
      running.add(dot);
  }
  if (!running.results.empty())
    finish(block.end());
}

/// After the last op that reads the slot, unless a loop has seen to it.
static void release(AcquireOp acquire) {
  Block *block = acquire->getBlock();
  Operation *last = acquire;
  for (Operation *user = acquire->getNextNode(); user;
       user = user->getNextNode()) {
    if (!llvm::is_contained(user->getOperands(), acquire.getRing()))
      continue;
    if (isa<AcquireOp>(user))
      break;
    if (isa<ReleaseOp>(user))
      return;
    for (Operation *reader : user->getUsers()) {
      if (isa<FetchOp>(reader) && isFetchedByDot(reader->getResult(0)))
        reader = *reader->user_begin();
      if (Operation *peer = block->findAncestorOpInBlock(*reader);
          last->isBeforeInBlock(peer))
        last = peer;
    }
  }
  TileBuilder b(acquire);
  b.setInsertionPointAfter(last);
  ReleaseOp::create(b, acquire.getRing());
}

namespace {
struct AwaitDotsPass
    : KernelPass<impl::AwaitDotsPassBase<AwaitDotsPass>, Progress::LaidOut> {
  LogicalResult run(KernelOp kernel) override {
    SetVector<Block *> blocks;
    for (StartDotOp op : collect<StartDotOp>(kernel))
      blocks.insert(op->getBlock());
    for (Block *block : blocks)
      awaitInBlock(*block);
    llvm::for_each(collect<AcquireOp>(kernel), release);
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
