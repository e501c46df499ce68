//===- ExpandScans.cpp - Scanning a level of the hardware at a time -------===//
//
// Each warp scans the runs that it holds. Only the runs' totals go through
// shared memory: every warp scans those too, and takes in the total of the runs
// before its own. What is left are scans that stay in a warp, which lowering
// does with registers and shuffles.
//
//===----------------------------------------------------------------------===//

#include "dialect/gpu/Layout.h"
#include "dialect/tile/Build.h"
#include "dialect/tile/Size.h"
#include "passes/Passes.h"
#include "passes/analysis/Movement.h"
#include "passes/analysis/Notes.h"
#include "passes/analysis/Remarks.h"
#include "passes/shape/Scans.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_EXPANDSCANSPASS
#include "passes/Passes.h.inc"

namespace {
using Tiles = SmallVector<Value>;

/// The tiles of a scan or of an ordered reduction, seen as [outer x axis x
/// inner]. The axis is cut into runs, each the longest that stays in a warp.
class Runs {
public:
  Runs(Operation *op, ValueRange inputs, unsigned along)
      : b(op), inputs(inputs), layout(Layout::of(inputs[0])),
        axis(shapeOf(inputs[0]), along), inner(int64_t(1) << axis.shift),
        outer(elementCount(shapeOf(inputs[0])) / inner / axis.extent) {
    int64_t distant = distantBits(layout, axis.mask());
    length = distant ? (distant & -distant) / inner : axis.extent;
    count = axis.extent / length;
  }

  void expand(ReduceOp op) {
    if (count == 1)
      return;
    Tiles totals = reduce(op, gather(totalsOfRuns(op)));
    replace(op, totals);
  }

  void expand(ScanOp op) {
    remarkOnLevels(op, "scans", inputs[0], op.getAxis());
    if (count == 1)
      return;
    Tiles own = totalsOfRuns(totalOf(b, op));
    Tiles earlier = scan(op, gather(own));
    earlier[0].getDefiningOp()->setAttr(kExclusive, b.getUnitAttr());
    Tiles within = scan(op, relabel(inputs, {outer * count, length, inner})),
          args;
    for (auto [tile, total] : llvm::zip(earlier, own))
      tile = ConvertOp::create(b, total.getType(), tile);
    for (auto [tile, like] :
         llvm::zip(relabel(earlier, {outer * count, 1, inner}), within))
      args.push_back(BroadcastOp::create(b, like.getType(), tile));
    args.append(within);
    replace(op, b.mapBlock(*op.getBody(), args));
  }

private:
  Type typeOf(Value tile, ArrayRef<int64_t> shape, const Layout &in) {
    return withLayout(
        valueType(constantShape(b.getContext(), shape), elementOf(tile)), in);
  }

  Tiles relabel(Tiles tiles, ArrayRef<int64_t> shape) {
    for (Value &tile : tiles)
      tile = RelabelOp::create(b, typeOf(tile, shape, Layout::of(tile)), tile);
    return tiles;
  }

  void replace(Operation *op, const Tiles &tiles) {
    for (auto [result, tile] : llvm::zip(op->getResults(), tiles))
      result.replaceAllUsesWith(RelabelOp::create(b, result.getType(), tile));
  }

  template <typename Op>
  Op copy(Op op, const Tiles &tiles) {
    auto made = cast<Op>(b.clone(*op));
    made.setAxis(1);
    made.getInputsMutable().assign(tiles);
    return made;
  }

  Tiles scan(ScanOp op, const Tiles &tiles) {
    Tiles results = copy(op, tiles).getResults();
    for (auto [result, tile] : llvm::zip(results, tiles))
      result.setType(tile.getType());
    return results;
  }

  Tiles reduce(ReduceOp op, const Tiles &tiles) {
    ShapeRef from = shapeOf(tiles[0]);
    Shape to = {from[0], constantSize(b.getContext(), 1), from[2]};
    Layout left = Layout::of(tiles[0]).map(
        [&](int64_t basis) { return projectIndex(basis, from, to); });
    Tiles results = copy(op, tiles).getResults();
    for (Value result : results)
      result.setType(typeOf(result, staticShape(to), left));
    return results;
  }

  Tiles totalsOfRuns(ReduceOp op) {
    return relabel(reduce(op, relabel(inputs, {outer * count, length, inner})),
                   {outer, count, inner});
  }

  /// Gives each warp every run's total.
  Tiles gather(Tiles totals) {
    int64_t mask = AxisBits(shapeOf(totals[0]), 1).mask();
    while (distantBits(Layout::of(totals[0]), mask)) {
      Layout near = gatherIntoWarp(Layout::of(totals[0]), mask);
      for (Value &tile : totals)
        tile = ConvertOp::create(b, withLayout(tile.getType(), near), tile);
    }
    return totals;
  }

  TileBuilder b;
  Tiles inputs;
  Layout layout;
  AxisBits axis;
  int64_t inner, outer, length, count;
};

struct ExpandScansPass : KernelPass<impl::ExpandScansPassBase<ExpandScansPass>,
                                    Progress::LaidOut> {
  LogicalResult run(KernelOp kernel) override {
    bool found = false;
    for (Operation *op : collect(kernel)) {
      if (!isa<ScanOp>(op) && !op->hasAttr(kOrdered))
        continue;
      TypeSwitch<Operation *>(op).Case<ScanOp, ReduceOp>([](auto each) {
        Runs(each, each.getInputs(), each.getAxis()).expand(each);
      });
      found = true;
    }
    if (!found)
      return success();
    // A scan and its total exchange the same values.
    eraseDeadOps(kernel);
    IRRewriter rewriter(&getContext());
    DominanceInfo dominance(kernel);
    eliminateCommonSubExpressions(rewriter, dominance, kernel);
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
