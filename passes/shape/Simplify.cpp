//===- Simplify.cpp - Folding, and merging equal ops ----------------------===//
//
// scf's own canonical patterns make arith ops, which cannot take tiles, so this
// pass uses only the folders and patterns of its own.
//
//===----------------------------------------------------------------------===//

#include "dialect/tile/Build.h"
#include "passes/Passes.h"
#include "passes/analysis/Intervals.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_SIMPLIFYPASS
#include "passes/Passes.h.inc"

void eraseDeadOps(Operation *root) {
  root->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != root && isOpTriviallyDead(op))
      op->erase();
  });
}

static LogicalResult takeDecidedBranch(scf::IfOp op,
                                       PatternRewriter &rewriter) {
  auto condition =
      dyn_cast_if_present<BoolAttr>(splatConstant(op.getCondition()));
  if (!condition)
    return failure();
  Region &taken =
      condition.getValue() ? op.getThenRegion() : op.getElseRegion();
  if (taken.empty()) {
    rewriter.eraseOp(op);
    return success();
  }
  Operation *yield = taken.front().getTerminator();
  rewriter.inlineBlockBefore(&taken.front(), op);
  rewriter.replaceOp(op, yield->getOperands());
  rewriter.eraseOp(yield);
  return success();
}

/// A carried value that the body hands on untouched is its first value.
static LogicalResult forwardUnchanged(scf::ForOp op,
                                      PatternRewriter &rewriter) {
  bool changed = false;
  for (auto [init, arg, yielded, result] :
       llvm::zip(op.getInitArgs(), op.getRegionIterArgs(),
                 op.getYieldedValues(), op.getResults())) {
    if (yielded != arg)
      continue;
    rewriter.replaceAllUsesWith(arg, init);
    rewriter.replaceAllUsesWith(result, init);
    changed = true;
  }
  return success(changed);
}

/// Tensor cores read an operand either way round, so its load need not be seen
/// to feed a permute. A load that is used both ways is left to
/// `tile-stream-loads`.
static LogicalResult loadTransposed(PermuteOp op, PatternRewriter &rewriter) {
  auto load = op.getSource().getDefiningOp<LoadOp>();
  if (!load || !load->hasOneUse() || load.getMask() || op->use_empty() ||
      !llvm::all_of(op->getUsers(), llvm::IsaPred<DotOp>))
    return failure();
  rewriter.setInsertionPoint(load);
  auto turned = cast<LoadOp>(rewriter.clone(*load));
  turned.setAxes(llvm::map_to_vector(
      op.getOrder(), [&](int32_t axis) { return load.getAxes()[axis]; }));
  turned.getResult().setType(op.getType());
  rewriter.replaceOp(op, turned);
  return success();
}

static LogicalResult dropPassingCheck(CheckOp op, PatternRewriter &rewriter) {
  auto condition =
      dyn_cast_if_present<BoolAttr>(splatConstant(op.getCondition()));
  if (!condition || !condition.getValue())
    return failure();
  rewriter.eraseOp(op);
  return success();
}

/// The number that `op` adds to its first operand, an index.
static std::optional<int64_t> shiftOf(Operation *op) {
  if (!isa_and_present<AddOp, SubOp>(op) ||
      !op->getResult(0).getType().isSignlessInteger(64))
    return std::nullopt;
  std::optional<int64_t> number = smallConstant(op->getOperand(1));
  return number && isa<SubOp>(op) ? -*number : number;
}

/// `(i - 2) + 1` is `i - 1`. Loads from one place then look alike, and merge.
template <typename Op>
static LogicalResult joinShifts(Op op, PatternRewriter &rewriter) {
  Operation *inner = op.getA().getDefiningOp();
  std::optional<int64_t> first = shiftOf(inner), second = shiftOf(op);
  if (!first || !second)
    return failure();
  TileBuilder b(op.getLoc(), rewriter);
  Value index = inner->getOperand(0);
  int64_t shift = *first + *second;
  rewriter.replaceOp(op, shift < 0 ? b.apply<SubOp>(index, b.index(-shift))
                                   : b.apply<AddOp>(index, b.index(shift)));
  return success();
}

void simplify(KernelOp kernel) {
  RewritePatternSet patterns(kernel.getContext());
  patterns.add(takeDecidedBranch)
      .add(forwardUnchanged)
      .add(dropPassingCheck)
      .add(joinShifts<AddOp>)
      .add(joinShifts<SubOp>)
      .add(loadTransposed);
  GreedyRewriteConfig config;
  config.setUseTopDownTraversal(true).setRegionSimplificationLevel(
      GreedySimplifyRegionLevel::Disabled);
  // Stopping short of a fixed point only leaves the kernel less tidy.
  (void)applyPatternsGreedily(kernel, std::move(patterns), config);
  IRRewriter rewriter(kernel.getContext());
  DominanceInfo dominance(kernel);
  eliminateCommonSubExpressions(rewriter, dominance, kernel);
}

namespace {
struct SimplifyPass
    : KernelPass<impl::SimplifyPassBase<SimplifyPass>, Progress::Specialized> {
  LogicalResult run(KernelOp kernel) override {
    // Only a derived gradient reads more in these than their first operand.
    for (Operation *op : collect(kernel))
      if (isa<StopGradientOp, WithDerivativeOp>(op))
        op->getResult(0).replaceAllUsesWith(op->getOperand(0));
    simplify(kernel);
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
