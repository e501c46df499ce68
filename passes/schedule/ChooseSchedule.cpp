//===- ChooseSchedule.cpp - How a loop keeps the tensor cores busy --------===//
//
// This pass only decides, and notes what it decided. `tile-stream-loads` makes
// rings to suit, and `tile-expand-schedule` rewrites the loop.
//
//===----------------------------------------------------------------------===//

#include "dialect/tile/Size.h"

#include "passes/Passes.h"
#include "passes/analysis/CostModel.h"
#include "passes/analysis/DotLayouts.h"
#include "passes/analysis/Notes.h"
#include "passes/analysis/Remarks.h"
#include "passes/product/Dots.h"

#include "mlir/Analysis/SliceAnalysis.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_CHOOSESCHEDULEPASS
#include "passes/Passes.h.inc"

/// Whether all that is made from `tile`, by elementwise ops alone, ends in the
/// accumulator of `dot`.
static bool onlyLeadsToSum(Value tile, DotOp dot, unsigned depth = 4) {
  return llvm::all_of(tile.getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    return &use == &dot.getAccMutable() ||
           (depth && isa<ElementwiseOp>(user) &&
            user->getBlock() == dot->getBlock() &&
            onlyLeadsToSum(user->getResult(0), dot, depth - 1));
  });
}

/// Whether `dot` multiplies what the trip computed, and only a later trip's
/// same dot needs the result.
static bool mayBeLate(DotOp dot, scf::ForOp loop) {
  return dot->hasOneUse() &&
         *dot->user_begin() == loop.getBody()->getTerminator() &&
         !isLoaded(dot.getA()) && isLoaded(dot.getB()) &&
         dot.getA().getParentBlock() == loop.getBody() &&
         onlyLeadsToSum(
             loop.getRegionIterArgs()[dot->use_begin()->getOperandNumber()],
             dot);
}

/// Whether `dot` can start without waiting for another of its trip.
static bool leads(DotOp dot) {
  auto isReady = [&](Value tile) {
    return isLoaded(tile) || tile.getParentBlock() != dot->getBlock();
  };
  return isReady(dot.getA()) && isReady(dot.getB());
}

static void choose(scf::ForOp loop, KernelOp kernel) {
  SmallVector<DotOp> dots = collect<DotOp>(loop), late;
  if (dots.empty() || llvm::any_of(dots, [&](DotOp dot) {
        return dot->getParentOp() != loop || !whyNotWgmma(dot).empty();
      }))
    return;
  // Beside so much other work, the dots' time hardly counts.
  constexpr int64_t mostOps = 80;
  if (llvm::count_if(collect<ElementwiseOp>(loop), [](Operation *op) {
        return isa<TileType>(op->getResult(0).getType());
      }) > mostOps)
    return;
  int64_t warps = kernel.getWarps().value_or(1), bytes = 0;
  auto hold = [&](Value tile) {
    bytes += elementCount(shapeOf(tile)) * byteSize(elementOf(tile));
  };
  for (DotOp dot : dots) {
    if (!dot.getAcc().getDefiningOp<DotOp>())
      hold(dot);
    if (mayBeLate(dot, loop))
      hold(late.emplace_back(dot).getA());
  }
  // All results are in flight together, beside the late dots' operands.
  if (bytes / 4 > registersForDots(warps) * 32 * warps ||
      llvm::none_of(dots, leads) || late.empty())
    return;
  Builder b(loop);
  for (DotOp dot : late)
    dot->setAttr(kLate, b.getUnitAttr());
  if (warps >= 8 && llvm::all_of(dots, [&](DotOp dot) {
        return leads(dot) || dot->hasAttr(kLate);
      }))
    loop->setAttr(kTurns, b.getUnitAttr());
}

/// Whether the number of trips is arithmetic on the first program id, as under
/// a causal mask.
static bool variesWithProgram(scf::ForOp loop) {
  SetVector<Operation *> makers;
  BackwardSliceOptions options(
      [](Operation *op) { return isa<ElementwiseOp, ProgramIdOp>(op); });
  options.inclusive = options.omitBlockArguments = true;
  for (Value bound : {loop.getLowerBound(), loop.getUpperBound()})
    std::ignore = getBackwardSlice(bound, &makers, options);
  return llvm::any_of(makers, [](Operation *op) {
    return isa<ProgramIdOp>(op) && cast<ProgramIdOp>(op).getAxis() == 0;
  });
}

namespace {
struct ChooseSchedulePass
    : KernelPass<impl::ChooseSchedulePassBase<ChooseSchedulePass>,
                 Progress::Sized> {
  LogicalResult run(KernelOp kernel) override {
    for (scf::ForOp loop : collect<scf::ForOp>(kernel)) {
      if (!kernel.getPipelined() || collect<DotOp>(loop).empty())
        continue;
      choose(loop, kernel);
      if (kernel.getGang() == 1U && variesWithProgram(loop)) {
        kernel->setAttr(kMirrored, UnitAttr::get(&getContext()));
        remark(loop, "has more trips in some programs, so each block takes a "
                     "long one and a short one in turn");
      }
    }
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
