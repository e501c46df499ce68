//===- PadReshape.cpp - Reshaping tiles that will be padded ---------------===//
//
// Reshaping padded tiles is free, but right only if it puts padding on padding.
// Any other reshape has to move its elements, and becomes a take.
//
//===----------------------------------------------------------------------===//

#include "dialect/tile/Reshape.h"
#include "dialect/tile/Size.h"
#include "passes/analysis/Facts.h"
#include "passes/analysis/Footprint.h"
#include "passes/shape/Masks.h"

using namespace mlir;

namespace tilewright::tile {

/// Whether every `/` in a product of sizes leaves nothing over.
static bool dividesEvenly(Attribute size, KernelOp kernel) {
  auto expr = dyn_cast<SizeExprAttr>(size);
  if (!expr ||
      (expr.getKind() != SizeKind::Mul && expr.getKind() != SizeKind::Div))
    return true;
  std::optional<int64_t> by = asConstant(expr.getRhs());
  return dividesEvenly(expr.getLhs(), kernel) &&
         dividesEvenly(expr.getRhs(), kernel) &&
         (expr.getKind() == SizeKind::Mul ||
          (by > 0 && factsOfSize(expr.getLhs(), kernel).divisor % *by == 0));
}

/// The shape as runs of axes, each a first extent followed by powers of two.
/// Within such a run, all the padding comes at the end.
static SmallVector<Shape> paddingRuns(Type type, KernelOp kernel) {
  SmallVector<Shape> runs;
  for (Attribute extent : shapeOf(type)) {
    Facts facts = factsOfSize(extent, kernel);
    bool isWidened =
        paddedExtent(extent, kernel) >= 2 * std::max<int64_t>(facts.max, 1);
    if (facts.min == facts.max && !isWidened)
      extent =
          constantSize(kernel.getContext(), std::max<int64_t>(facts.min, 0));
    if (isOne(extent))
      continue;
    if (runs.empty() || isWidened ||
        !llvm::isPowerOf2_64(asConstant(extent).value_or(0)))
      runs.emplace_back();
    runs.back().push_back(extent);
  }
  return runs;
}

static bool keepsPadding(ReshapeOp op, KernelOp kernel) {
  SmallVector<Shape> from = paddingRuns(op.getSource().getType(), kernel),
                     to = paddingRuns(op.getType(), kernel);
  auto padded = [&](ShapeRef run) {
    return paddedCount(valueType(run, elementOf(op.getType())), kernel);
  };
  return llvm::equal(from, to, [&](ShapeRef a, ShapeRef b) {
    auto even = [&](Attribute size) { return dividesEvenly(size, kernel); };
    return a == b || (sameElementCount(a, b) && padded(a) == padded(b) &&
                      llvm::all_of(a, even) && llvm::all_of(b, even));
  });
}

/// Negative, and so out of range, for an element that has no place.
static Value recount(TileBuilder &b, Value position, const Recount &step) {
  Value moved = b.index(0), weight = b.index(1);
  Value placed = b.apply<GeOp>(position, b.index(0));
  for (auto [before, after] : llvm::reverse(step)) {
    Value digit = b.apply<RemOp>(position, b.size(before));
    placed = b.apply<AndOp>(placed, b.apply<LtOp>(digit, b.size(after)));
    moved = b.apply<AddOp>(moved, b.apply<MulOp>(digit, weight));
    position = b.apply<DivOp>(position, b.size(before));
    weight = b.apply<MulOp>(weight, b.size(after));
  }
  return b.apply<SelectOp>(placed, moved, b.index(-1));
}

Value reshapeByTake(TileBuilder &b, Value source, Type type, bool isEven) {
  Value position = b.index(0);
  for (auto [axis, extent] : llvm::enumerate(shapeOf(type)))
    position = b.apply<AddOp>(b.apply<MulOp>(position, b.size(extent)),
                              b.iota(type, axis));
  if (!isEven)
    for (const Recount &step : reshapeSteps(shapeOf(source), shapeOf(type)))
      position = recount(b, position, step);
  // What is left for the first axis is out of range if the source has run out.
  ShapeRef shape = shapeOf(source);
  SmallVector<Value> indices(shape.size());
  for (size_t axis = shape.size() - 1; axis > 0; --axis) {
    indices[axis] = b.apply<RemOp>(position, b.size(shape[axis]));
    position = b.apply<DivOp>(position, b.size(shape[axis]));
  }
  indices.front() = position;
  return TakeOp::create(b, type, source, indices);
}

void prepareReshape(ReshapeOp op, KernelOp kernel) {
  TileBuilder b(op);
  Value source = op.getSource();
  Type type = op.getType(), element = elementOf(type);
  if (isa<TileType>(source.getType()) && keepsPadding(op, kernel))
    return;
  Type single = valueType(constantSize(b.getContext(), 1), element);
  if (!isa<TileType>(source.getType()))
    source = b.broadcast(source, single);
  bool isEven = llvm::all_of(
      llvm::concat<const Attribute>(shapeOf(source), shapeOf(type)),
      [&](Attribute size) { return dividesEvenly(size, kernel); });
  Value result;
  if (!isa<TileType>(type))
    result =
        ReshapeOp::create(b, type, reshapeByTake(b, source, single, isEven));
  else if (source != op.getSource() && llvm::all_of(shapeOf(type), isOne))
    result = b.broadcast(op.getSource(), type);
  else
    result = reshapeByTake(b, source, type, isEven);
  op.replaceAllUsesWith(result);
  op.erase();
}

} // namespace tilewright::tile
