//===- HoistLoads.cpp - Issuing loads before their first use --------------===//
//
// A thread stalls at the first use of a loaded value, so a load written after
// that use costs a second trip to memory. Loads move up to join the loads
// before them, but not past an op where threads wait for one another, since
// they would hold their registers through it.
//
//===----------------------------------------------------------------------===//

#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/Footprint.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_HOISTLOADSPASS
#include "passes/Passes.h.inc"

namespace {
class Hoister {
public:
  explicit Hoister(KernelOp kernel)
      : kernel(kernel), budget(4 * measureFootprint(kernel).elements) {}

  void run(Block &block) {
    close();
    for (Operation &op : llvm::make_early_inc_range(block)) {
      auto access = dyn_cast<AccessOp>(op);
      if (op.getNumRegions() || isa<TakeOp>(op))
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

struct HoistLoadsPass : KernelPass<impl::HoistLoadsPassBase<HoistLoadsPass>,
                                   Progress::Specialized> {
  LogicalResult run(KernelOp kernel) override {
    Hoister hoister(kernel);
    kernel.walk([&](Block *block) { hoister.run(*block); });
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
