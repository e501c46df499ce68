//===- PlanReductions.cpp - Reducing a level of the hardware at a time ----===//

#include "dialect/gpu/Layout.h"
#include "dialect/tile/Build.h"
#include "dialect/tile/Size.h"
#include "passes/Passes.h"
#include "passes/analysis/Movement.h"
#include "passes/analysis/Remarks.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_PLANREDUCTIONSPASS
#include "passes/Passes.h.inc"

namespace {
/// The tiles being reduced, seen as [outer x axis x inner].
class Reduction {
public:
  explicit Reduction(ReduceOp op)
      : op(op), b(op), tiles(op.getInputs()), layout(Layout::of(tiles[0])),
        axis(shapeOf(tiles[0]), op.getAxis()), inner(int64_t(1) << axis.shift),
        outer(elementCount(shapeOf(tiles[0])) / inner / axis.extent) {}

  void run() {
    if (!op->hasAttr(kOrdered))
      remarkOnLevels(op, "reduces", tiles[0], op.getAxis());
    if (!distantBits(layout, axis.mask()))
      return;
    reduceWithinWarps();
    while (axis.extent > 1) {
      layout = gatherIntoWarp(layout, axis.mask());
      for (Value &tile : tiles)
        tile = ConvertOp::create(b, withLayout(tile.getType(), layout), tile);
      reduceWithinWarps();
    }
    for (auto [result, tile] : llvm::zip(op.getResults(), tiles))
      result.replaceAllUsesWith(RelabelOp::create(b, result.getType(), tile));
    op.erase();
  }

private:
  Type typeOf(Value tile, ArrayRef<int64_t> shape) {
    return withLayout(
        valueType(constantShape(b.getContext(), shape), elementOf(tile)),
        layout);
  }

  void relabel(ArrayRef<int64_t> shape) {
    for (Value &tile : tiles)
      tile = RelabelOp::create(b, typeOf(tile, shape), tile);
  }

  /// Leaves one element along the axis for each warp that held part of it. The
  /// order along the axis is free, so its near bits are renamed its low ones.
  void reduceWithinWarps() {
    int64_t distant = distantBits(layout, axis.mask()),
            near = axis.mask() & ~distant;
    int64_t parts = int64_t(1) << llvm::popcount<uint64_t>(distant),
            each = axis.extent / parts;
    if (each > 1) {
      layout = layout.map([&](int64_t basis) {
        if (!(basis & axis.mask()))
          return basis;
        int64_t group = basis & near ? near : distant;
        return (basis & near ? inner : inner * each)
               << llvm::popcount<uint64_t>(group & (basis - 1));
      });
      relabel({outer * parts, each, inner});
      Shape from(shapeOf(tiles[0])),
          to = constantShape(b.getContext(), {outer * parts, 1, inner});
      layout = layout.map(
          [&](int64_t basis) { return projectIndex(basis, from, to); });
      auto step = cast<ReduceOp>(b.clone(*op));
      step.setAxis(1);
      step.getInputsMutable().assign(tiles);
      for (Value result : step.getResults())
        result.setType(typeOf(result, staticShape(to)));
      tiles = step.getResults();
    }
    axis.extent = parts;
    if (parts > 1)
      relabel({outer, parts, inner});
  }

  ReduceOp op;
  TileBuilder b;
  SmallVector<Value> tiles;
  Layout layout;
  AxisBits axis;
  int64_t inner, outer;
};

struct PlanReductionsPass
    : KernelPass<impl::PlanReductionsPassBase<PlanReductionsPass>,
                 Progress::LaidOut> {
  LogicalResult run(KernelOp kernel) override {
    for (ReduceOp op : collect<ReduceOp>(kernel))
      Reduction(op).run();
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
