//===- InsertBarriers.cpp - Barriers from hazard analysis -----------------===//
//
// The pass carries the accesses that no barrier has ordered yet, to shared and
// to global memory, and puts a barrier before any access that could race with
// one. Every branch is on a scalar, which all threads of a program agree on, so
// a barrier may stand anywhere.
//
//===----------------------------------------------------------------------===//

#include "dialect/tile/Build.h"
#include "dialect/tile/Size.h"
#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/Movement.h"
#include "passes/analysis/Remarks.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_INSERTBARRIERSPASS
#include "passes/Passes.h.inc"

namespace {
/// The threads that a barrier orders.
enum class Scope : uint8_t { None, Block, Cluster };

/// Each access that may still race, and the widest barrier since.
using Pending = llvm::MapVector<Operation *, Scope>;
} // namespace

static bool isOutsideLoops(Value value) {
  Operation *owner = value.getParentBlock()->getParentOp();
  return !isa<LoopLikeOpInterface>(owner) &&
         !owner->getParentOfType<LoopLikeOpInterface>();
}

/// Whether any two values that `index` takes are equal or at least `span`
/// apart.
static bool movesByWholeTiles(Value index, int64_t span) {
  if (isOutsideLoops(index) || span == 1)
    return true;
  if (auto sum = index.getDefiningOp<AddOp>())
    return (isOutsideLoops(sum.getA()) &&
            movesByWholeTiles(sum.getB(), span)) ||
           (isOutsideLoops(sum.getB()) && movesByWholeTiles(sum.getA(), span));
  scf::ForOp loop = loopCountedBy(index);
  Attribute step = loop ? splatConstant(loop.getStep()) : Attribute();
  return step && asConstant(step) >= span &&
         isOutsideLoops(loop.getLowerBound());
}

static Layout layoutOf(AccessOp op) {
  return isa<TileType>(op.getData().getType()) ? Layout::of(op.getData())
                                               : Layout();
}

/// Whether whatever element both touch, one and the same thread touches.
static bool staysInThread(AccessOp a, AccessOp b) {
  Layout layout = layoutOf(a);
  if (!samePlace(a, b) || layout != layoutOf(b))
    return false;
  auto swappedWidth = [](AccessOp op) {
    return swapsParts(op)
               ? notedVectorization(op).value_or(Vectorization()).width
               : 0;
  };
  if (swappedWidth(a) != swappedWidth(b))
    return false;
  // Every copy of an element is read, but only the first is written.
  bool copies =
      layout.lanes.empty() ||
      llvm::is_contained(
          llvm::concat<int64_t>(layout.lanes, layout.warps, layout.blocks), 0);
  if (copies && !(writes(a) && writes(b)))
    return false;
  if (!a->getParentOfType<LoopLikeOpInterface>() &&
      !b->getParentOfType<LoopLikeOpInterface>())
    return true;
  return llvm::all_of(llvm::zip(blockAxes(a).value_or(ArrayRef<int32_t>()),
                                staticShape(shapeOf(a.getData()))),
                      [&](auto along) {
                        return movesByWholeTiles(
                            a.getIndices()[std::get<0>(along)],
                            std::get<1>(along));
                      });
}

static bool commute(AccessOp a, AccessOp b) {
  auto x = dyn_cast<AtomicOp>(*a), y = dyn_cast<AtomicOp>(*b);
  return x && y && x.getKind() == y.getKind() && commutes(x.getKind()) &&
         x->use_empty() && y->use_empty();
}

static bool overlap(StageOp a, StageOp b) {
  int64_t x = a.getOffset().value_or(0), y = b.getOffset().value_or(0);
  return x < y + bufferBytes(b) && y < x + bufferBytes(a);
}

static bool isRemoteFetch(Operation *op) {
  auto fetch = dyn_cast<FetchOp>(op);
  return fetch && isRemote(fetch);
}

static Scope scopeOf(Operation *reader) {
  return isRemoteFetch(reader) ? Scope::Cluster : Scope::Block;
}

/// A ring's own counters order the reads of its slots, so those are left out.
static SmallVector<StageOp, 2> stagesReadBy(Operation *op) {
  SmallVector<StageOp, 2> stages;
  for (Value operand : op->getOperands())
    if (auto stage = operand.getDefiningOp<StageOp>())
      stages.push_back(stage);
  return stages;
}

namespace {
class BarrierInserter {
public:
  explicit BarrierInserter(KernelOp kernel)
      : kernel(kernel),
        programScope(kernel.getCluster() > 1U ? Scope::Cluster : Scope::Block) {
  }

  void run() {
    Pending pending;
    visit(*kernel.getBody(), pending);
    // The block's next program uses the same shared memory.
    if (kernel.getGang()) {
      pending.remove_if([](auto entry) { return isa<AccessOp>(entry.first); });
      visit(*kernel.getBody(), pending);
    }
    if (llvm::any_of(pending,
                     [](auto entry) { return isRemoteFetch(entry.first); }))
      keepAliveForReaders();
    openMailboxes();
  }

private:
  static bool isPush(Operation *op) {
    auto stage = dyn_cast<StageOp>(op);
    return stage && pushedRankBits(stage);
  }

  /// The wait comes as late as it can, and so is hidden behind the loads.
  void openMailboxes() {
    SmallVector<Operation *> ops = collect(kernel);
    if (llvm::none_of(ops, isPush))
      return;
    Operation *first = *llvm::find_if(ops, [](Operation *op) {
      return isPush(op) || isa<ClusterArriveOp>(op);
    });
    TileBuilder b(first->getLoc(),
                  kernel.getBody()->findAncestorOpInBlock(*first));
    ClusterWaitOp::create(b);
    b.setInsertionPointToStart(kernel.getBody());
    OpenMailboxesOp::create(b);
  }

  /// The barrier that `later` needs after `earlier`.
  Scope hazard(Operation *earlier, Operation *later) const {
    if (auto stage = dyn_cast<StageOp>(later))
      return llvm::any_of(stagesReadBy(earlier),
                          [&](StageOp read) { return overlap(read, stage); })
                 ? scopeOf(earlier)
                 : Scope::None;
    if (!isa<AccessOp>(later))
      return llvm::is_contained(stagesReadBy(later), earlier) ? scopeOf(later)
                                                              : Scope::None;
    auto a = dyn_cast<AccessOp>(earlier), b = cast<AccessOp>(later);
    if (!a || !conflict(a, b) || commute(a, b) || staysInThread(a, b))
      return Scope::None;
    if (!facts)
      facts.emplace(kernel);
    return areApart(a, b, *facts) ? Scope::None : programScope;
  }

  void pass(Scope barrier, Pending &pending) const {
    if (barrier >= programScope)
      pending.clear();
    for (auto &[op, ordered] : pending)
      ordered = std::max(ordered, barrier);
  }

  void visitAccess(Operation *op, Pending &pending) const {
    Scope needed = Scope::None;
    for (auto [earlier, ordered] : pending)
      if (Scope scope = hazard(earlier, op); scope > ordered)
        needed = std::max(needed, scope);
    TileBuilder b(op);
    if (needed == Scope::Block) {
      remark(BarrierOp::create(b), "waits at a barrier");
    } else if (needed == Scope::Cluster) {
      remark(ClusterArriveOp::create(b),
             "waits at a barrier across the cluster");
      ClusterWaitOp::create(b);
    }
    pass(needed, pending);
    pending[op] = Scope::None;
  }

  static void merge(Pending &into, const Pending &from) {
    for (auto [op, ordered] : from) {
      Scope &known = into.try_emplace(op, ordered).first->second;
      known = std::min(known, ordered);
    }
  }

  /// The first visit learns what one trip leaves pending for the next. Barriers
  /// are only ever added, so that stays an upper bound.
  void visitLoop(Operation *loop, Pending &pending) {
    auto trip = [&](Pending state) {
      Pending exits;
      for (Region &region : loop->getRegions()) {
        visit(region.front(), state);
        merge(exits, state);
      }
      return exits;
    };
    if (!carried.contains(loop)) {
      Pending left = trip(pending);
      carried[loop] = left;
    }
    Pending entry = pending;
    merge(entry, carried[loop]);
    merge(pending, trip(entry));
  }

  void visit(Block &block, Pending &pending) {
    for (Operation &op : block) {
      if ((isa<AccessOp, StageOp>(op) || !stagesReadBy(&op).empty()) &&
          !isPush(&op)) {
        visitAccess(&op, pending);
      } else if (isa<BarrierOp, ClusterWaitOp>(op)) {
        pass(isa<BarrierOp>(op) ? Scope::Block : Scope::Cluster, pending);
      } else if (isa<LoopLikeOpInterface>(op)) {
        visitLoop(&op, pending);
      } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
        Pending otherwise = pending;
        visit(*branch.thenBlock(), pending);
        if (Block *other = branch.elseBlock())
          visit(*other, otherwise);
        merge(pending, otherwise);
      }
    }
  }

  /// A block's shared memory goes when it exits. So it says when it has done
  /// reading from the others, and at its end waits until they have said so too.
  void keepAliveForReaders() {
    Operation *last = nullptr;
    kernel.walk([&](Operation *op) {
      if (isRemoteFetch(op) || isa<ClusterWaitOp>(op))
        last = op;
    });
    TileBuilder b(last);
    b.setInsertionPointAfter(kernel.getBody()->findAncestorOpInBlock(*last));
    ClusterArriveOp::create(b);
    b.setInsertionPointToEnd(kernel.getBody());
    ClusterWaitOp::create(b);
  }

  KernelOp kernel;
  Scope programScope;
  DenseMap<Operation *, Pending> carried;
  /// Few kernels need these.
  mutable std::optional<FactAnalysis> facts;
};

struct InsertBarriersPass
    : KernelPass<impl::InsertBarriersPassBase<InsertBarriersPass>,
                 Progress::LaidOut> {
  LogicalResult run(KernelOp kernel) override {
    BarrierInserter(kernel).run();
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
