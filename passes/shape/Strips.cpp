//===- Strips.cpp - Running a program's product a strip at a time ---------===//
//
// A kernel with tunables gets smaller tiles where there is no wgmma. One whose
// tiles are fixed, as the layout of its scratch may require, gets this instead.
//
//===----------------------------------------------------------------------===//

#include "passes/shape/Strips.h"

#include "dialect/tile/Size.h"
#include "dialect/tile/Symbols.h"
#include "passes/Passes.h"
#include "passes/analysis/CostModel.h"
#include "passes/analysis/Notes.h"
#include "passes/product/Dots.h"
#include "passes/shape/Roller.h"

#include "llvm/ADT/EquivalenceClasses.h"

using namespace mlir;

namespace tilewright::tile {

namespace {
/// Which axes of a kernel's tiles count the same positions. Their extents do
/// not say, since the rows and columns of a square have the same.
class Axes {
public:
  using Axis = std::pair<Value, unsigned>;

  /// Fails at an op that it cannot follow.
  LogicalResult follow(Operation *op) {
    SmallVector<Value> tiles(op->getOperands());
    llvm::append_range(tiles, op->getResults());
    llvm::erase_if(tiles, [](Value x) { return !isa<TileType>(x.getType()); });
    if (tiles.empty() || op->hasTrait<OpTrait::IsTerminator>())
      return success();
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      for (auto [start, before, after, end] :
           llvm::zip(loop.getInitArgs(), loop.getRegionIterArgs(),
                     loop.getYieldedValues(), loop.getResults()))
        align({start, before, after, end});
    } else if (auto dot = dyn_cast<DotOp>(op)) {
      align({dot.getAcc(), dot});
      same.unionSets({dot.getA(), 0}, {dot, 0});
      same.unionSets({dot.getB(), 1}, {dot, 1});
      same.unionSets({dot.getA(), 1}, {dot.getB(), 0});
    } else if (auto permute = dyn_cast<PermuteOp>(op)) {
      for (auto [to, from] : llvm::enumerate(permute.getOrder()))
        same.unionSets({tiles[0], from}, {tiles[1], to});
    } else if (isa<ReshapeOp>(op)) {
      return pairUp(longAxes(op->getOperand(0)), longAxes(op->getResult(0)));
    } else if (isa<ElementwiseOp, BroadcastOp, IotaOp, AccessOp>(op)) {
      align(tiles);
    } else {
      return failure();
    }
    return success();
  }

  /// Gives `axis`, and all that are the same, another extent.
  void rename(Axis axis, Attribute extent) {
    for (auto [tile, index] : same.members(axis)) {
      Shape shape(shapeOf(tile));
      shape[index] = extent;
      Value(tile).setType(valueType(shape, elementOf(tile)));
    }
  }

private:
  static Attribute extentOf(Axis axis) {
    return shapeOf(axis.first)[axis.second];
  }

  static SmallVector<Axis> longAxes(Value tile) {
    SmallVector<Axis> axes;
    for (auto [index, extent] : llvm::enumerate(shapeOf(tile)))
      if (!isOne(extent))
        axes.emplace_back(tile, index);
    return axes;
  }

  LogicalResult pairUp(ArrayRef<Axis> from, ArrayRef<Axis> to) {
    for (auto [x, y] : llvm::zip(from, to))
      same.unionSets(x, y);
    return success(llvm::equal(llvm::map_range(from, extentOf),
                               llvm::map_range(to, extentOf)));
  }

  /// The last of them has every axis at its full extent.
  void align(ArrayRef<Value> tiles) {
    for (Value tile : tiles)
      for (auto [_, index] : longAxes(tile))
        same.unionSets({tile, index},
                       {tiles.back(), index + shapeOf(tiles.back()).size() -
                                          shapeOf(tile).size()});
  }

  llvm::EquivalenceClasses<Axis> same;
};
} // namespace

/// A dot of a loop that holds too many sums, if there is one.
static DotOp findCrowdedDot(KernelOp kernel) {
  DotOp crowded;
  for (DotOp dot : collect<DotOp>(kernel)) {
    auto loop = dyn_cast<scf::ForOp>(dot->getParentOp());
    if (shapeOf(dot.getType()).size() != 2 || !loop)
      return {};
    int64_t sums = 0;
    for (Type type : loop.getResultTypes())
      sums += paddedCount(type, kernel);
    // The parts of an f32 are summed apart, and then added to the total.
    if (elementOf(dot.getA()).isF32() || !carriedSum(dot))
      sums *= 2;
    if (sums > kMostWarpSums)
      crowded = dot;
  }
  return crowded;
}

void stripWideSums(KernelOp kernel) {
  if (!kernel->removeAttr(kFixedTiles))
    return;
  DotOp dot = findCrowdedDot(kernel);
  Axes axes;
  if (!dot || llvm::any_of(collect(kernel), [&](Operation *op) {
        return failed(axes.follow(op));
      }))
    return;
  Attribute whole = shapeOf(dot.getType())[1];
  int64_t columns = asConstant(whole).value_or(0);
  if (!llvm::isPowerOf2_64(columns) || columns < 2 * kLeastDotExtent)
    return;
  StringAttr name = StringAttr::get(kernel.getContext(), "the columns");
  axes.rename({dot, 1}, symbolSize(name));
  MadeLoops made;
  Roller roller(kernel, symbolSize(name), made);
  if (succeeded(roller.plan(/*quietly=*/true)) && roller.isElementwise())
    roller.emit(constantSize(kernel.getContext(), columns / 2));
  Substitution back;
  back.sizes[name] = whole;
  back.apply(kernel.getBodyRegion());
}

} // namespace tilewright::tile
