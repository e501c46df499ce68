//===- Kept.cpp - Passing a tile to another kernel ------------------------===//

#include "passes/grad/Kept.h"

#include "passes/op/Alternatives.h"

using namespace mlir;

namespace tilewright::tile {

Shape longAxes(ShapeRef shape) {
  return Shape(llvm::make_filter_range(shape, std::not_fn(isOne)));
}

std::optional<Kept> Kept::of(KernelOp kernel, ShapeRef tile) {
  auto isFixed = [&](Attribute size) {
    return asConstant(size) || isSetByCall(kernel, size);
  };
  Kept kept;
  kept.shape = longAxes(tile);
  kept.steps.resize(kept.shape.size(), {-1, {}});
  size_t rank = kept.shape.size();
  for (auto [number, extent] : llvm::enumerate(kernel.getGrid())) {
    auto axis = static_cast<int>(number);
    if (isOne(extent))
      continue;
    if (isFixed(extent)) {
      kept.shape.insert(kept.shape.begin(), extent);
      kept.steps.insert(kept.steps.begin(), {axis, {}});
      continue;
    }
    auto count = dyn_cast<SizeExprAttr>(extent);
    auto own = MutableArrayRef(kept.shape).take_back(rank);
    if (!count || count.getKind() != SizeKind::CeilDiv ||
        llvm::count(own, count.getRhs()) != 1)
      return std::nullopt;
    Attribute *span = llvm::find(own, count.getRhs());
    kept.steps[span - kept.shape.begin()] = {
        axis, std::exchange(*span, count.getLhs())};
  }
  return kept.shape.size() <= kMaxRank && llvm::all_of(kept.shape, isFixed)
             ? std::optional(kept)
             : std::nullopt;
}

SmallVector<Value> Kept::indices(TileBuilder &b) const {
  return llvm::map_to_vector(steps, [&](auto step) {
    auto [axis, span] = step;
    Value id =
        axis < 0 ? b.index(0) : ProgramIdOp::create(b, b.getI64Type(), axis);
    return span ? b.apply<MulOp>(id, b.size(span)) : id;
  });
}

static Value reshaped(TileBuilder &b, Value value, ShapeRef shape) {
  Type type = valueType(shape, elementOf(value));
  return isa<TileType>(value.getType()) ? ReshapeOp::create(b, type, value)
                                        : b.broadcast(value, type);
}

void Kept::store(TileBuilder &b, Value tile, Value view) const {
  tile = reshaped(b, b.cast(tile, elementOf(view)), longAxes(shapeOf(tile)));
  StoreOp::create(b, tile, view, indices(b), defaultAxes(view, tile.getType()),
                  Value(), Value());
}

Value Kept::load(TileBuilder &b, Type tile, Value view) const {
  Type type = valueType(longAxes(shapeOf(tile)), elementOf(view));
  Value loaded =
      LoadOp::create(b, type, view, indices(b), defaultAxes(view, type),
                     b.zero(elementOf(view)), Value(), Value());
  return reshaped(b, b.cast(loaded, elementOf(tile)), shapeOf(tile));
}

} // namespace tilewright::tile
