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
/// Dots that were committed together, and have not been awaited.
struct Group {
  Value token;
  SetVector<Value> results, buffers;
  bool readsRegisters = false;
  /// Those that have to wait for it.
  SmallVector<ReleaseOp> releases;

  bool reads(ReleaseOp release) const {
    return llvm::any_of(buffers, [&](Value buffer) {
      auto part = buffer.getDefiningOp<PartOp>();
      return part && part.getRing() == release.getRing() &&
             part.getPrevious() == release.getPrevious();
    });
  }
};
} // namespace

/// As one group.
static Group together(ArrayRef<Group> groups) {
  Group all = {groups.front().token};
  for (const Group &group : groups) {
    all.results.insert_range(group.results);
    all.buffers.insert_range(group.buffers);
    all.readsRegisters |= group.readsRegisters;
    all.releases.append(group.releases);
  }
  return all;
}

/// Whether the one use of `tile` is as the accumulator of a dot in its block.
static bool onlyAccumulates(Value tile) {
  if (!tile.hasOneUse())
    return false;
  auto user = dyn_cast<StartDotOp>(*tile.user_begin());
  return user && user->getBlock() == tile.getParentBlock() &&
         llvm::is_contained(user.getAccs(), tile);
}

static AwaitDotsOp await(TileBuilder &b, ValueRange tiles, ValueRange buffers,
                         Value spared = {}) {
  auto op = AwaitDotsOp::create(b, tiles.getTypes(), tiles, buffers, spared);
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
static bool runAcrossTrips(scf::ForOp loop, const Group &running) {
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
  for (Value buffer : running.buffers) {
    auto part = buffer.getDefiningOp<PartOp>();
    if (!part || part.getPrevious() || running.readsRegisters)
      return false;
    if (part->getBlock() != loop.getBody())
      outer.push_back(buffer);
    else if (part.getRing().getDefiningOp<RingOp>().getSlots() < 2)
      return false;
  }
  remark(loop, "each trip's dots run on into the next");
  TileBuilder b(loop.getLoc(), loop.getBody()->getTerminator());
  await(b, {}, {}, running.token);
  for (ReleaseOp release : running.releases) {
    release->moveBefore(loop.getBody()->getTerminator());
    release.setPrevious(true);
  }
  while (scf::ForOp around = continuingLoop(loop, results))
    remark(loop = around, "shares one pipeline with the loop inside it");
  b.setInsertionPointAfter(loop);
  await(b, results, outer);
  for (ReleaseOp release : running.releases)
    ReleaseOp::create(b, release.getRing());
  return true;
}

namespace {
class Awaiter {
public:
  explicit Awaiter(Block &block) : block(block) {}

  void run() {
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
      if (op->hasTrait<OpTrait::IsTerminator>()) {
        auto loop = dyn_cast<scf::ForOp>(block.getParentOp());
        if (!loop || interrupted || running.empty() ||
            !runAcrossTrips(loop, together(running)))
          finish(running.size(), op->getIterator());
        return;
      }
      size_t count = running.size();
      while (count && !waitsFor(op, running[count - 1]))
        --count;
      finish(count, op->getIterator());
      visit(op);
    }
    finish(running.size(), block.end());
  }

private:
  static bool waitsFor(Operation *op, const Group &group) {
    // An acquire leaves the slot that they may be reading.
    if (auto acquire = dyn_cast<AcquireOp>(op))
      return llvm::any_of(group.releases, [&](ReleaseOp release) {
        return release.getRing() == acquire.getRing();
      });
    return op
        ->walk([&](Operation *inner) {
          bool waits = (inner != op && isa<StartDotOp, AcquireOp>(inner)) ||
                       isa<LoopLikeOpInterface>(inner) ||
                       llvm::any_of(inner->getOperands(), [&](Value operand) {
                         return group.results.contains(operand) &&
                                !onlyAccumulates(operand);
                       });
          return waits ? WalkResult::interrupt() : WalkResult::advance();
        })
        .wasInterrupted();
  }

  void visit(Operation *op) {
    interrupted |= op->getNumRegions() > 0;
    // The previous slot would then not be that of the previous trip.
    if (auto acquire = dyn_cast<AcquireOp>(op))
      interrupted |= !acquired.insert(acquire.getRing()).second;
    if (auto dot = dyn_cast<StartDotOp>(op))
      start(dot);
    if (auto release = dyn_cast<ReleaseOp>(op))
      for (Group &group : llvm::reverse(running))
        if (group.reads(release))
          return group.releases.push_back(release);
  }

  void start(StartDotOp dot) {
    for (Group &group : running)
      for (Value acc : dot.getAccs())
        group.results.remove(acc);
    // A group whose sums have all been taken over is not worth waiting for.
    if (running.empty() || !running.back().results.empty() || isSpared) {
      TileBuilder b(dot);
      running.push_back({CommitDotsOp::create(b, b.getType<TokenType>())});
    }
    isSpared = false;
    Group &group = running.back();
    group.token.getDefiningOp()->moveAfter(dot);
    for (Value operand : dot->getOperands())
      if (isa<BufferType>(operand.getType()))
        group.buffers.insert(operand);
    group.readsRegisters |= isa<TileType>(dot.getA().getType());
    group.results.insert_range(dot.getResults());
  }

  /// Waits for the first `count` groups.
  void finish(size_t count, Block::iterator before) {
    if (!count)
      return;
    Group ended = together(ArrayRef(running).take_front(count));
    running.erase(running.begin(), running.begin() + count);
    TileBuilder b(ended.token.getLoc(), &block, before);
    await(b, ended.results.getArrayRef(), ended.buffers.getArrayRef(),
          running.empty() ? Value() : running.front().token);
    for (ReleaseOp release : ended.releases)
      release->moveBefore(&block, before);
    interrupted = true;
    isSpared = true;
  }

  Block &block;
  SmallVector<Group> running;
  DenseSet<Value> acquired;
  bool interrupted = false;
  /// A wait has come since the last commit, which therefore cannot move.
  bool isSpared = false;
};
} // namespace

/// After the last op that reads the slot.
static void release(AcquireOp acquire) {
  if (acquire.getHeld())
    return;
  Block *block = acquire->getBlock();
  Operation *last = acquire;
  for (Operation *user = acquire->getNextNode(); user;
       user = user->getNextNode()) {
    if (!llvm::is_contained(user->getOperands(), acquire.getRing()))
      continue;
    if (isa<AcquireOp>(user))
      break;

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
    llvm::for_each(collect<AcquireOp>(kernel), release);
    for (Block *block : blocks)
      Awaiter(*block).run();
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
