//===- Pointwise.cpp - A tile as a function of its coordinates ------------===//

#include "passes/schedule/Pointwise.h"

#include "dialect/gpu/Layout.h"
#include "dialect/tile/Size.h"

using namespace mlir;

namespace tilewright::tile {

namespace {
/// One for each axis of a tile. Null stands for zero.
using Coordinates = SmallVector<Value, 4>;

class Pointwise {
public:
  Pointwise(TileBuilder &b, const IRMapping &scalars)
      : b(b), scalars(scalars) {}

  /// The same place in the row-major order. Extents are powers of two, so each
  /// new coordinate is made of runs of the old ones' bits.
  Coordinates reshape(const Coordinates &at, ShapeRef from, ShapeRef to) {
    Coordinates moved(to.size());
    for (auto [axis, sum] : llvm::enumerate(moved)) {
      AxisBits wanted(to, axis);
      for (auto [source, given] : llvm::enumerate(at)) {
        AxisBits held(from, source);
        uint64_t shared = wanted.mask() & held.mask();
        if (!given || !shared)
          continue;
        unsigned lowest = llvm::countr_zero(shared);
        Value part = given;
        if (lowest > held.shift)
          part = b.apply<DivOp>(part,
                                b.index(int64_t(1) << (lowest - held.shift)));
        if (llvm::bit_width(shared) < llvm::bit_width<uint64_t>(held.mask()))
          part = b.apply<RemOp>(part,
                                b.index(int64_t(1) << llvm::popcount(shared)));
        if (lowest > wanted.shift)
          part = b.apply<MulOp>(part,
                                b.index(int64_t(1) << (lowest - wanted.shift)));
        sum = sum ? b.apply<AddOp>(sum, part) : part;
      }
    }
    return moved;
  }

  /// It has at least the shape of `like`.
  GatherOp gather(AccessOp op, const Coordinates &at, Type like) {
    SmallVector<Value> indices = elements(op.getIndices(), at);
    for (auto [axis, along] :
         llvm::zip(blockAxes(op).value_or(ArrayRef<int32_t>()), at))
      if (along)
        indices[axis] = b.apply<AddOp>(indices[axis], along);
    Value mask = op.getMask() ? element(op.getMask(), at) : Value();
    Shape shape(shapeOf(like));
    for (Value each : llvm::concat<Value>(
             indices, MutableArrayRef(mask).take_front(mask ? 1 : 0)))
      shape = commonShape(shape, shapeOf(each)).value_or(shape);
    Type type = valueType(shape, elementOf(op.getView()));
    for (Value &index : indices)
      index = b.broadcast(index, type);
    Value pad = isa<LoadOp>(op) ? cast<LoadOp>(op).getPad()
                                : cast<GatherOp>(op).getPad();
    return GatherOp::create(b, op.getLoc(), type, op.getView(), indices,
                            element(pad, {}),
                            mask ? b.broadcast(mask, type) : mask);
  }

private:
  SmallVector<Value> elements(ValueRange tiles, const Coordinates &at) {
    return llvm::map_to_vector(tiles,
                               [&](Value tile) { return element(tile, at); });
  }

  Value element(Value tile, const Coordinates &at) {
    if (!isa<TileType>(tile.getType()))
      return scalars.lookupOrDefault(tile);
    for (const auto &[place, value] : known[tile])
      if (place == at)
        return value;
    Value value = compute(tile.getDefiningOp(), at);
    known[tile].emplace_back(at, value);
    return value;
  }

  Value compute(Operation *op, const Coordinates &at) {
    Value result = op->getResult(0);
    return TypeSwitch<Operation *, Value>(op)
        .Case([&](IotaOp iota) {
          Value along = at[iota.getAxis()];
          return along ? b.cast(along, elementOf(result))
                       : b.zero(elementOf(result));
        })
        .Case([&](BroadcastOp broadcast) {
          ShapeRef shape = shapeOf(broadcast.getSource());
          Coordinates kept(ArrayRef(at).take_back(shape.size()));
          for (auto [along, extent] : llvm::zip(kept, shape))
            along = isOne(extent) ? Value() : along;
          return element(broadcast.getSource(), kept);
        })
        .Case([&](ReshapeOp reshaped) {
          Value source = reshaped.getSource();
          return element(source, reshape(at, shapeOf(result), shapeOf(source)));
        })
        .Case([&](PermuteOp permute) {
          Coordinates moved(at.size());
          for (auto [along, axis] : llvm::zip(at, permute.getOrder()))
            moved[axis] = along;
          return element(permute.getSource(), moved);
        })
        .Case([&](AccessOp access) {
          return gather(access, at, elementOf(result));
        })
        .Default([&](Operation *) {
          return b.elementwiseLike(op, elements(op->getOperands(), at));
        });
  }

  TileBuilder &b;
  const IRMapping &scalars;
  DenseMap<Value, SmallVector<std::pair<Coordinates, Value>, 1>> known;
};
} // namespace

GatherOp gatherPointwise(TileBuilder &b, AccessOp load, Type matrix,
                         const IRMapping &scalars) {
  Coordinates at;
  for (unsigned axis : {0, 1}) {
    Shape line(2, constantSize(b.getContext(), 1));
    line[axis] = shapeOf(matrix)[axis];
    at.push_back(isOne(line[axis])
                     ? Value()
                     : b.iota(valueType(line, b.getI64Type()), axis));
  }
  Pointwise pointwise(b, scalars);
  return pointwise.gather(
      load, pointwise.reshape(at, shapeOf(matrix), shapeOf(load.getData())),
      matrix);
}

} // namespace tilewright::tile
