//===- SinkLoads.cpp - Reading weights only where they are used -----------===//
//
// A tile that every program reads, such as a norm's weights, comes from the
// cache, so reading it early gains little. Holding it through a reduction takes
// registers from other blocks, and may even push the row into a cluster.
//
//===----------------------------------------------------------------------===//

#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/Footprint.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_SINKLOADSPASS
#include "passes/Passes.h.inc"

/// A smaller tile takes too few registers to matter.
static constexpr int64_t kLeastElements = 4096;

namespace {
struct SinkLoadsPass : KernelPass<impl::SinkLoadsPassBase<SinkLoadsPass>,
                                  Progress::Specialized> {
  LogicalResult run(KernelOp kernel) override {
    // The operands of a dot have a pipeline of their own.
    if (!collect<DotOp>(kernel).empty())
      return success();
    SmallVector<AccessOp> written = collect<AccessOp>(kernel);
    llvm::erase_if(written, [](AccessOp op) { return !writes(op); });
    auto mayMove = [&](Operation &op) {
      if (!isa<LoadOp>(op))
        return isPure(&op) && !op.getNumRegions() && !isa<ProgramIdOp>(op);
      return llvm::none_of(written, [&](AccessOp write) {
        return conflict(write, cast<AccessOp>(op));
      });
    };

    // What is the same in every program and, of that, the large loads and what
    // is computed from them.
    DenseSet<Operation *> same;
    SetVector<Operation *> heavy;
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
           paddedCount(op.getResult(0).getType(), kernel) >= kLeastElements) ||
          llvm::any_of(makers,
                       [&](Operation *each) { return heavy.contains(each); }))
        heavy.insert(&op);
    }
    llvm::for_each(llvm::reverse(heavy), sinkToFirstUser);
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
