//===- PrefetchLoads.cpp - Fetching a loop's next tiles into L2 -----------===//
//
// While a loop's threads wait for one another, none of their loads is in
// flight. A prefetch keeps memory busy meanwhile, and holds no register.
//
//===----------------------------------------------------------------------===//

#include "dialect/gpu/Layout.h"
#include "dialect/tile/Broadcasts.h"
#include "dialect/tile/Build.h"
#include "dialect/tile/Size.h"

#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/CostModel.h"
#include "passes/analysis/Notes.h"
#include "passes/analysis/Remarks.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_PREFETCHLOADSPASS
#include "passes/Passes.h.inc"

/// How many of the loop's steps `index` moves by on each trip, if that is
/// known.
static std::optional<int64_t> stepsOf(Value index, scf::ForOp loop,
                                      int depth = 6) {
  if (index == loop.getInductionVar())
    return 1;
  Operation *op = index.getDefiningOp();
  if (loop.isDefinedOutsideOfLoop(index) ||
      isa_and_present<ConstantOp, SizeOp, ProgramIdOp>(op))
    return 0;
  if (!isa_and_present<ElementwiseOp>(op) || depth == 0)
    return std::nullopt;
  if (std::optional<int64_t> factor =
          isa<MulOp>(op) ? getConstantIntValue(op->getOperand(1))
                         : std::nullopt;
      op->getOperand(0) == loop.getInductionVar() && factor > 0)
    return factor;
  int64_t total = 0;
  for (OpOperand &operand : op->getOpOperands()) {
    std::optional<int64_t> steps = stepsOf(operand.get(), loop, depth - 1);
    bool adds =
        isa<AddOp>(op) || (isa<SubOp>(op) && operand.getOperandNumber() == 0);
    if (!steps || (*steps && (!adds || total)))
      return std::nullopt;
    total += *steps;
  }
  return total;
}

static void visit(scf::ForOp loop, const FactAnalysis &facts) {
  bool repeats = __int128_t(facts[loop.getUpperBound()].max) -
                     facts[loop.getLowerBound()].min >
                 facts[loop.getStep()].min;
  // Programs that take turns along an axis are few, and wait for each trip's
  // loads.
  if (!repeats ||
      (!goesByTurns(loop) &&
       llvm::none_of(*loop.getBody(),
                     llvm::IsaPred<ReduceOp, ScanOp, SortKeysOp, TakeOp>)))
    return;
  for (LoadOp load : loop.getOps<LoadOp>()) {
    auto steps = llvm::map_to_vector(
        load.getIndices(), [&](Value index) { return stepsOf(index, loop); });
    auto *moving = llvm::find_if(steps, [](auto each) { return each != 0; });
    if (llvm::count(steps, 0) + 1 != std::ssize(steps) || !*moving ||
        rotationOf(load))
      continue;
    load->setAttr(kPrefetch,
                  Builder(load).getDenseI64ArrayAttr(
                      {moving - steps.begin(), moving->value_or(0)}));
    remark(load, "prefetches the next trip's elements into L2");
  }
}

/// Adds the ops of `loop` that `op` needs, and then `op`. False unless they
/// only compute from the counter.
static bool addSlice(Operation *op, scf::ForOp loop,
                     SetVector<Operation *> &slice) {
  constexpr size_t mostOps = 40;
  for (Value operand : op->getOperands()) {
    Operation *maker = operand.getDefiningOp();
    if (loop.isDefinedOutsideOfLoop(operand) ||
        operand == loop.getInductionVar() || slice.contains(maker))
      continue;
    if (!isa_and_present<ConstantOp, SizeOp, ProgramIdOp, IotaOp, BroadcastOp,
                         ReshapeOp, ElementwiseOp>(maker) ||
        slice.size() > mostOps || !addSlice(maker, loop, slice))
      return false;
  }
  slice.insert(op);
  return true;
}

/// Makes `read` a trip early, and has the loop carry its result. No read can
/// fault, so one past the last trip does no harm. Returns the new loop.
static scf::ForOp readAhead(scf::ForOp loop, AccessOp read) {
  SetVector<Operation *> slice;
  if (!addSlice(read, loop, slice))
    return loop;
  remark(read, "is read a trip early");
  noteVectorization(read, std::nullopt);
  auto readAt = [&](TileBuilder &b, Value counter) {
    IRMapping copies;
    copies.map(loop.getInductionVar(), counter);
    for (Operation *op : slice)
      b.clone(*op, copies);
    return copies.lookup(read.getData());
  };
  TileBuilder b(loop);
  Value first = readAt(b, loop.getLowerBound());
  b.setInsertionPoint(read);
  Value next =
      readAt(b, b.apply<AddOp>(loop.getInductionVar(), Value(loop.getStep())));
  IRRewriter rewriter(loop);
  LoopLikeOpInterface wider = *loop.replaceWithAdditionalYields(
      rewriter, first, /*replaceInitOperandUsesInLoop=*/false,
      [&](OpBuilder &, Location, ArrayRef<BlockArgument> carried) {
        read.getData().replaceAllUsesWith(carried[0]);
        return SmallVector<Value>{next};
      });
  read->erase();
  return cast<scf::ForOp>(*wider);
}

/// A loop of dots has few warps to hide the wait for a small read, as of
/// scales.
static void readSmallTilesAhead(KernelOp kernel) {
  constexpr int64_t mostElements = 256;
  DenseSet<Value> written;
  for (AccessOp access : collect<AccessOp>(kernel))
    if (writes(access))
      written.insert(memoryOf(access.getView()));
  auto isSmall = [&](AccessOp read) {
    return !writes(read) && !written.contains(memoryOf(read.getView())) &&

           elementCount(shapeOf(read.getData())) <= mostElements;
  };
  for (scf::ForOp loop : collect<scf::ForOp>(kernel))
    for (AccessOp read : llvm::to_vector(loop.getOps<AccessOp>()))
      if (isSmall(read) &&
          llvm::any_of(*loop.getBody(), llvm::IsaPred<DotOp, StartDotOp>))
        loop = readAhead(loop, read);
  eraseDeadOps(kernel);
}

/// Moves the scalars that make `value` above `loop`. False if that cannot be.
static bool hoistAbove(Value value, scf::ForOp loop, unsigned depth = 6) {
  Operation *op = value.getDefiningOp();
  if (!op || op->getBlock() != loop->getBlock() || op->isBeforeInBlock(loop))
    return true;
  if (!depth ||
      !isa<ConstantOp, SizeOp, ProgramIdOp, ElementwiseOp, BroadcastOp>(op) ||
      !llvm::all_of(op->getOperands(), [&](Value operand) {
        return hoistAbove(operand, loop, depth - 1);
      }))
    return false;
  op->moveBefore(loop);
  return true;
}

/// All SMs reach their epilogues together, and would then wait for memory.
static void prefetchEpilogues(KernelOp kernel) {
  constexpr int64_t leastElements = 8192;
  for (LoadOp load : collect<LoadOp>(kernel)) {
    Operation *before = load;
    while (before && !isa<scf::ForOp>(before))
      before = before->getPrevNode();
    auto loop = cast_if_present<scf::ForOp>(before);
    if (!loop || collect<StartDotOp>(loop).empty() ||
        !notedVectorization(load) ||
        elementCount(shapeOf(load.getType())) < leastElements ||
        (load.getMask() && !isScalarAtHeart(load.getMask())) ||
        !llvm::all_of(load->getOperands(),
                      [&](Value operand) { return hoistAbove(operand, loop); }))
      continue;
    load->setAttr(kEpilogue, UnitAttr::get(kernel.getContext()));
    remark(load, "is fetched into L2 while the loop before it runs");
  }
}

namespace {
struct PrefetchLoadsPass
    : KernelPass<impl::PrefetchLoadsPassBase<PrefetchLoadsPass>,
                 Progress::Padded> {
  LogicalResult run(KernelOp kernel) override {
    if (kernel.getPipelined()) {
      readSmallTilesAhead(kernel);

      prefetchEpilogues(kernel);
    } else
      for (scf::ForOp loop : collect<scf::ForOp>(kernel))
        visit(loop, getAnalysis<FactAnalysis>());
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
