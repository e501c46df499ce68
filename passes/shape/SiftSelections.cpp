//===- SiftSelections.cpp - A top-k that sorts few of its keys ------------===//
//
// Cut a long axis into groups of 16. The k least keys lie in the k groups whose
// own least keys are least. So only one key in 16 is sorted, and then those of
// k groups, which are loaded and computed again:
//
//     least      = reduce min keys[N / 16 x 16]
//     _, chosen  = the k least of (least, group number)
//     result     = the k least of keys[chosen x 16]
//
//===----------------------------------------------------------------------===//

#include "dialect/tile/Size.h"
#include "dialect/tile/Verify.h"

#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/Footprint.h"
#include "passes/analysis/Notes.h"
#include "passes/analysis/Remarks.h"
#include "passes/shape/Sorts.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_SIFTSELECTIONSPASS
#include "passes/Passes.h.inc"

static constexpr int64_t kGroup = 16;

namespace {
/// Computes tiles again, at other places along their last axis.
class Recomputer {
public:
  /// `places` has the shape of the new tiles: that of the old ones, with two
  /// axes for the last.
  Recomputer(TileBuilder &b, Attribute extent, Value places)
      : b(b), extent(extent), places(places) {}

  /// Null unless `tile` is made element by element from views that stay as they
  /// are.
  Value at(Value tile) {
    if (!isa<TileType>(tile.getType()))
      return tile;
    if (Value known = made.lookup(tile))
      return known;
    Value value = compute(tile);
    return made[tile] = value;
  }

private:
  /// The position along `axis` of `tile`, which may lack some leading axes.
  Value position(Value tile, unsigned axis) {
    size_t rank = shapeOf(tile).size();
    if (axis + 1 == rank)
      return places;
    return isOne(shapeOf(tile)[axis])
               ? b.index(0)
               : b.iota(places.getType(),
                        shapeOf(places).size() - 1 - rank + axis);
  }

  Value compute(Value tile) {
    Shape shape(shapeOf(tile));
    if (isOne(shape.back())) {
      shape.push_back(shape.back());
      return ReshapeOp::create(b, valueType(shape, elementOf(tile)), tile);
    }
    Operation *op = tile.getDefiningOp();
    if (!op || shape.back() != extent)
      return {};
    if (auto iota = dyn_cast<IotaOp>(op))
      return b.cast(position(tile, iota.getAxis()), elementOf(tile));
    if (isa<BroadcastOp>(op))
      return at(op->getOperand(0));
    if (isa<LoadOp, GatherOp>(op))
      return read(cast<AccessOp>(op));
    SmallVector<Value> operands;
    if (!isa<ElementwiseOp>(op) || !allAt(op->getOperands(), operands))
      return {};
    return b.elementwiseLike(op, operands);
  }

  bool allAt(ValueRange tiles, SmallVectorImpl<Value> &results) {
    return llvm::all_of(tiles, [&](Value tile) {
      return results.emplace_back(at(tile)) != nullptr;
    });
  }

  Value read(AccessOp op) {
    SmallVector<Value> indices, mask;
    if (llvm::any_of(collect<AccessOp>(op->getParentOfType<KernelOp>()),
                     [&](AccessOp other) { return conflict(op, other); }) ||
        !allAt(op.getIndices(), indices) ||
        (op.getMask() && !allAt(op.getMask(), mask)))
      return {};
    for (auto [axis, along] :
         llvm::enumerate(blockAxes(op).value_or(ArrayRef<int32_t>())))
      indices[along] =
          b.apply<AddOp>(indices[along], position(op.getData(), axis));
    for (Value &each : llvm::concat<Value>(indices, mask))
      each = b.broadcast(each, places.getType());
    Value pad = isa<LoadOp>(*op) ? cast<LoadOp>(*op).getPad()
                                 : cast<GatherOp>(*op).getPad();
    return GatherOp::create(
        b, withElement(places.getType(), elementOf(op.getData())), op.getView(),
        indices, pad, mask.empty() ? Value() : mask[0]);
  }

  TileBuilder &b;
  Attribute extent;
  Value places;
  DenseMap<Value, Value> made;
};
} // namespace

static Value leastAlongLast(TileBuilder &b, Value keys) {
  ShapeRef outer = shapeOf(keys).drop_back();
  Value least =
      b.reduce(MinOp::getOperationName(), keys, lastKey(b, keys), outer.size());
  return ReshapeOp::create(b, valueType(outer, elementOf(keys)), least);
}

/// The numbers of the groups whose `least` keys are least, as a tile of `type`.
static Value bestGroups(TileBuilder &b, SortKeysOp op, Value least, Type type) {
  Type keys = withElement(type, elementOf(least));
  auto bits = op->getAttrOfType<DenseI64ArrayAttr>(kPositions);
  if (!bits) {
    Value numbers =
        b.cast(b.iota(least.getType(), op.getAxis()), elementOf(type));
    return SortKeysOp::create(b, TypeRange{keys, type},
                              ValueRange{least, numbers}, op.getAxis())
        .getResult(1);
  }
  Value best =
      b.cast(SortKeysOp::create(b, keys, least, op.getAxis()).getResult(0),
             b.getI64Type());
  Value position = b.apply<AndOp>(best, b.index((int64_t(1) << bits[1]) - 1));
  return b.cast(
      b.apply<ShrOp>(position, b.index(bits[0] + llvm::Log2_64(kGroup))),
      elementOf(type));
}

static void sift(SortKeysOp op, KernelOp kernel) {
  Value keys = op.getKeys()[0];
  ShapeRef outer = shapeOf(keys).drop_back();
  Attribute extent = shapeOf(keys).back(),
            count = shapeOf(op.getResult(0)).back();
  Facts length = factsOfSize(extent, kernel);
  // With fewer groups for each result, most would be sorted anyway.
  if (op.getKeys().size() > 1 || op.getAxis() != outer.size() || !selects(op) ||
      outer.size() + 3 > kMaxRank ||
      length.min < 4 * kGroup * paddedExtent(count, kernel))
    return;
  TileBuilder b(op);
  Attribute group = constantSize(b.getContext(), kGroup);
  auto typeOf = [&](ShapeRef inner, Type element) {
    Shape shape(outer);
    llvm::append_range(shape, inner);
    return valueType(shape, element);
  };
  // Those of each group in `numbers`.
  auto keysOf = [&](Value numbers, Attribute groups) -> Value {
    Value within =
        b.iota(typeOf({groups, group}, b.getI64Type()), outer.size() + 1);
    Value places =
        b.apply<AddOp>(b.apply<MulOp>(numbers, b.index(kGroup)), within);
    Value found = Recomputer(b, extent, places).at(keys);
    return found ? b.apply<SelectOp>(b.apply<LtOp>(places, b.size(extent)),
                                     found, lastKey(b, keys))
                 : found;
  };

  Attribute groups = binarySize(SizeKind::CeilDiv, extent, group);
  Value all = keysOf(
      b.iota(typeOf({groups, group}, b.getI64Type()), outer.size()), groups);
  if (!all)
    return remark(op, "sorts all its elements, since it cannot compute only "
                      "some of them again");
  remark(op,
         "sorts the least of each {0} elements, and then only the groups of "
         "the best",
         kGroup);
  Type number = b.getIntegerType(length.max <= INT32_MAX ? 32 : 64);
  Value least = leastAlongLast(b, all);
  Value chosen = bestGroups(b, op, least, typeOf(count, number));
  chosen = ReshapeOp::create(
      b, typeOf({count, constantSize(b.getContext(), 1)}, number), chosen);
  op->removeAttr(kPositions);
  op.getKeysMutable().assign(
      ReshapeOp::create(
          b, typeOf(binarySize(SizeKind::Mul, count, group), elementOf(keys)),
          keysOf(b.cast(chosen, b.getI64Type()), count))
          .getResult());
}

namespace {
struct SiftSelectionsPass
    : KernelPass<impl::SiftSelectionsPassBase<SiftSelectionsPass>,
                 Progress::Specialized> {
  LogicalResult run(KernelOp kernel) override {
    SmallVector<SortKeysOp> sorts = collect<SortKeysOp>(kernel);
    for (SortKeysOp op : sorts)
      sift(op, kernel);
    if (!sorts.empty())
      eraseDeadOps(kernel);
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
