//===- PlaceLoads.cpp - When each load is issued --------------------------===//
//
// A thread stalls at the first use of a loaded value, so a load written after
// that use costs a second trip to memory. Loads move up to join the loads
// before them, but not past an op where threads wait for one another, since
// they would hold their registers through it.
//
// A tile that every program reads, such as a norm's weights, comes from the
// cache, so reading it early gains little. It moves down past such waits if the
// cost model finds the registers worth it.
//
//===----------------------------------------------------------------------===//

#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/CostModel.h"

#include "passes/analysis/Remarks.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_PLACELOADSPASS
#include "passes/Passes.h.inc"

/// The large loads that are the same in every program, and what is computed
/// from them alone.
static SetVector<Operation *> findShared(KernelOp kernel) {
  SmallVector<AccessOp> written = collect<AccessOp>(kernel);
  llvm::erase_if(written, [](AccessOp op) { return !writes(op); });
  auto mayMove = [&](Operation &op) {
    if (!isa<LoadOp>(op))
      return isPure(&op) && !op.getNumRegions() && !isa<ProgramIdOp>(op);
    return llvm::none_of(written, [&](AccessOp write) {
      return conflict(write, cast<AccessOp>(op));
    });
  };

  DenseSet<Operation *> same;
  SetVector<Operation *> large;
  for (Operation &op : *kernel.getBody()) {
    auto makers = llvm::make_filter_range(
        llvm::map_range(op.getOperands(),
                        [](Value value) { return value.getDefiningOp(); }),
        [](Operation *maker) { return maker != nullptr; });
    if (!llvm::all_of(makers,
                      [&](Operation *each) { return same.contains(each); }) ||
        !mayMove(op))
      continue;
    same.insert(&op);
    if ((isa<LoadOp>(op) &&
         paddedCount(op.getResult(0).getType(), kernel) >= kLateLoad) ||
        llvm::any_of(makers,
                     [&](Operation *each) { return large.contains(each); }))
      large.insert(&op);
  }
  return large;
}

static void sinkShared(KernelOp kernel) {
  // The operands of a dot have a pipeline of their own.
  if (hasDot(kernel))
    return;
  SetVector<Operation *> shared = findShared(kernel);
  if (shared.empty() || !pays(kernel, kLateLoad, [&](const IRMapping &copies) {
        for (Operation *op : llvm::reverse(shared))
          sinkToFirstUser(copies.lookup(op));
      }))
    return;
  for (Operation *op : llvm::reverse(shared)) {
    sinkToFirstUser(op);
    if (isa<LoadOp>(op))
      remark(op, "is read where it is first used, to hold fewer registers");
  }
}

namespace {
class Hoister {
public:
  explicit Hoister(KernelOp kernel)
      : kernel(kernel), budget(roomForLoads(measureFootprint(kernel))) {}

  void run(Block &block) {
    close();
    for (Operation &op : llvm::make_early_inc_range(block)) {
      auto access = dyn_cast<AccessOp>(op);
      if (op.getNumRegions() || isa<TakeOp, SortKeysOp>(op))
        close();
      else if (access && writes(access))
        written.push_back(access);
      else if (access)
        visitRead(access);
    }
  }

private:
  /// Loads that are in flight together. A load that needs one of them starts
  /// the next group.
  struct Group {
    Operation *first, *last;
  };

  void close() {
    groups.clear();
    written.clear();
    inFlight = 0;
  }

  /// Adds the ops after `group` that `op` needs, and then `op`. False if one of
  /// them reads memory or uses a load of the group.
  static bool gather(Operation *op, Group group,
                     SetVector<Operation *> &moved) {
    for (Value operand : op->getOperands()) {
      Operation *maker = operand.getDefiningOp();
      if (!maker || maker->getBlock() != op->getBlock() ||
          moved.contains(maker))
        continue;
      if (isa<AccessOp>(maker) && !maker->isBeforeInBlock(group.first))
        return false;
      if (group.last->isBeforeInBlock(maker) && !gather(maker, group, moved))
        return false;
    }
    moved.insert(op);
    return true;
  }

  bool join(AccessOp read, Group &group) const {
    SetVector<Operation *> moved;
    if (llvm::any_of(written,
                     [&](AccessOp write) {
                       return group.last->isBeforeInBlock(write) &&
                              conflict(write, read);
                     }) ||
        !gather(read, group, moved))
      return false;
    for (Operation *op : moved) {
      op->moveAfter(group.last);
      group.last = op;
    }
    return true;
  }

  void visitRead(AccessOp read) {
    int64_t count = paddedCount(read.getData().getType(), kernel);
    if (inFlight + count > budget)
      close();
    inFlight += count;
    if (llvm::none_of(groups, [&](Group &group) { return join(read, group); }))
      groups.push_back({read, read});
  }

  KernelOp kernel;
  int64_t budget, inFlight = 0;
  /// The groups and the writes since threads last waited for one another.
  SmallVector<Group> groups;
  SmallVector<AccessOp> written;
};

struct PlaceLoadsPass : KernelPass<impl::PlaceLoadsPassBase<PlaceLoadsPass>,
                                   Progress::Specialized> {
  LogicalResult run(KernelOp kernel) override {
    sinkShared(kernel);
    Hoister hoister(kernel);
    kernel.walk([&](Block *block) { hoister.run(*block); });
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
