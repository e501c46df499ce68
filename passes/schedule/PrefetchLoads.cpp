//===- PrefetchLoads.cpp - Fetching a loop's next tiles into L2 -----------===//
//
// While a loop's threads wait for one another, none of their loads is in
// flight. A prefetch keeps memory busy meanwhile, and holds no register.
//
//===----------------------------------------------------------------------===//

#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/Notes.h"
#include "passes/analysis/Remarks.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_PREFETCHLOADSPASS
#include "passes/Passes.h.inc"

/// How many of the loop's steps `index` moves by on each trip, if that is 0
/// or 1.
static std::optional<int> stepsOf(Value index, scf::ForOp loop, int depth = 6) {
  if (index == loop.getInductionVar())
    return 1;
  Operation *op = index.getDefiningOp();
  if (loop.isDefinedOutsideOfLoop(index) ||
      isa_and_present<ConstantOp, SizeOp, ProgramIdOp>(op))
    return 0;
  if (!isa_and_present<ElementwiseOp>(op) || depth == 0)
    return std::nullopt;
  int total = 0;
  for (OpOperand &operand : op->getOpOperands()) {
    std::optional<int> steps = stepsOf(operand.get(), loop, depth - 1);
    bool adds =
        isa<AddOp>(op) || (isa<SubOp>(op) && operand.getOperandNumber() == 0);
    if (!steps || (*steps && !adds))
      return std::nullopt;
    total += *steps;
  }
  return total <= 1 ? std::optional(total) : std::nullopt;
}

static void visit(scf::ForOp loop, const FactAnalysis &facts) {
  bool repeats = __int128_t(facts[loop.getUpperBound()].max) -
                     facts[loop.getLowerBound()].min >
                 facts[loop.getStep()].min;
  if (!repeats ||
      llvm::none_of(*loop.getBody(),
                    llvm::IsaPred<ReduceOp, ScanOp, SortKeysOp, TakeOp>))
    return;
  for (LoadOp load : loop.getOps<LoadOp>()) {
    auto steps = llvm::map_to_vector(
        load.getIndices(), [&](Value index) { return stepsOf(index, loop); });
    if (llvm::count(steps, 1) != 1 || llvm::is_contained(steps, std::nullopt) ||
        rotationOf(load))
      continue;
    load->setAttr(kPrefetch, Builder(load).getI64IntegerAttr(
                                 llvm::find(steps, 1) - steps.begin()));
    remark(load, "prefetches the next trip's elements into L2");
  }
}

namespace {
struct PrefetchLoadsPass
    : KernelPass<impl::PrefetchLoadsPassBase<PrefetchLoadsPass>,
                 Progress::Padded> {
  LogicalResult run(KernelOp kernel) override {
    if (!kernel.getPipelined())
      for (scf::ForOp loop : collect<scf::ForOp>(kernel))
        visit(loop, getAnalysis<FactAnalysis>());
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
