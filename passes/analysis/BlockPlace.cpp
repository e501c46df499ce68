//===- BlockPlace.cpp - Tiles of indices that name a block ----------------===//

#include "passes/analysis/BlockPlace.h"

#include "dialect/tile/Size.h"

using namespace mlir;

namespace tilewright::tile {

namespace {
/// The sum of some scalars and, if there is an axis, the coordinate along it.
struct Ramp {
  SmallVector<Value> terms;
  std::optional<unsigned> axis;
};
} // namespace

static std::optional<Ramp> asRamp(Value index, unsigned depth = 8) {
  if (!isa<TileType>(index.getType()))
    return Ramp{{index}};
  Operation *op = index.getDefiningOp();
  ShapeRef shape = shapeOf(index);
  if (auto iota = dyn_cast_if_present<IotaOp>(op))
    return isOne(shape[iota.getAxis()]) ? Ramp() : Ramp{{}, iota.getAxis()};
  if (!depth || !isa_and_present<AddOp, BroadcastOp, ReshapeOp>(op))
    return std::nullopt;
  std::optional<Ramp> ramp = asRamp(op->getOperand(0), depth - 1);
  if (ramp && isa<AddOp>(op)) {
    std::optional<Ramp> other = asRamp(op->getOperand(1), depth - 1);
    if (!other || (ramp->axis && other->axis))
      return std::nullopt;
    ramp->terms.append(other->terms);
    return Ramp{ramp->terms, ramp->axis ? ramp->axis : other->axis};
  }
  if (!ramp || !ramp->axis)
    return ramp;
  ShapeRef from = shapeOf(op->getOperand(0));
  if (isa<BroadcastOp>(op))
    return Ramp{ramp->terms, *ramp->axis + shape.size() - from.size()};
  // A reshape may only add and drop axes of extent 1.
  auto longAxes = [](ShapeRef extents) {
    return llvm::filter_to_vector(
        llvm::seq<unsigned>(extents.size()),
        [&](unsigned axis) { return !isOne(extents[axis]); });
  };
  auto before = longAxes(from), after = longAxes(shape);
  if (!std::ranges::equal(before, after, [&](unsigned x, unsigned y) {
        return from[x] == shape[y];
      }))
    return std::nullopt;
  return Ramp{ramp->terms,
              after[llvm::find(before, *ramp->axis) - before.begin()]};
}

bool countsFromZero(Value index, unsigned axis) {
  std::optional<Ramp> ramp = asRamp(index);
  return ramp && ramp->axis == axis && elementOf(index).isSignlessInteger(64) &&
         llvm::all_of(ramp->terms,
                      [](Value term) { return matchPattern(term, m_Zero()); });
}

std::optional<BlockPlace> asBlock(TileBuilder &b, AccessOp op) {
  BlockPlace place;
  place.axes.resize(shapeOf(op.getData()).size(), -1);
  SmallVector<Ramp> ramps;
  for (auto [viewAxis, index] : llvm::enumerate(op.getIndices())) {
    std::optional<Ramp> ramp = asRamp(index);
    if (!ramp || !elementOf(index).isSignlessInteger(64) ||
        (ramp->axis && std::exchange(place.axes[*ramp->axis],
                                     static_cast<int32_t>(viewAxis)) >= 0))
      return std::nullopt;
    ramps.push_back(*ramp);
  }
  if (llvm::is_contained(place.axes, -1))
    return std::nullopt;
  for (const Ramp &ramp : ramps) {
    Value sum = ramp.terms.empty() ? b.index(0) : ramp.terms.front();
    for (Value term : llvm::drop_begin(ramp.terms, !ramp.terms.empty()))
      sum = b.apply<AddOp>(sum, term);
    place.offsets.push_back(sum);
  }
  return place;
}

} // namespace tilewright::tile
