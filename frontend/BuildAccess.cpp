//===- BuildAccess.cpp - Loads, stores, gathers, scatters and atomics -----===//

#include "frontend/Builder.h"

#include "dialect/tile/Size.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend {

/// `shape` without as many of its last axes of extent 1 as the place has no
/// room for.
static Shape withoutSpareAxes(ShapeRef shape, const Place &place) {
  size_t rank = place.axes ? place.axes->size() : shapeOf(place.view).size();
  Shape kept(shape);
  for (size_t axis = kept.size(); axis-- > 0 && kept.size() > rank;)
    if (isOne(kept[axis]))
      kept.erase(kept.begin() + axis);
  return kept.size() > rank ? Shape(shape) : kept;
}

static Axes axesOf(const Place &place, Type tile) {
  return place.axes.value_or(defaultAxes(place.view, tile));
}

Value Builder::load(Place place, Type type, Value pad) {
  Type element = elementOf(place.view);
  Shape shape = withoutSpareAxes(shapeOf(type), place);
  Type read = ShapeRef(shape) == shapeOf(type) ? withElement(type, element)
                                               : valueType(shape, element);
  pad = pad ? cast(pad, element) : zero(element);
  if (place.mask)
    place.mask = reshape(broadcastTo(place.mask, type), shape);
  auto op =
      LoadOp::create(*this, read, place.view, place.indices,
                     axesOf(place, read), pad, place.mask, place.rotation);
  op->setDiscardableAttrs(place.notes);
  return cast(reshape(op, shapeOf(type)), elementOf(type));
}

void Builder::store(Place place, Value value) {
  std::array<Value, 2> data = {cast(value, elementOf(place.view)), place.mask};
  unify(data);
  Shape shape = withoutSpareAxes(shapeOf(data[0]), place);
  value = reshape(data[0], shape);
  if (place.mask)
    place.mask = reshape(data[1], shape);
  StoreOp::create(*this, value, place.view, place.indices,
                  axesOf(place, value.getType()), place.mask, place.rotation)
      ->setDiscardableAttrs(place.notes);
}

/// An index that is a scalar names one element, where a load's would be the
/// first of many. That is surely a slip if the tile has an axis there along
/// which no index moves.
static std::optional<size_t> findStuckIndex(const Place &place,
                                            ShapeRef shape) {
  for (size_t back = 1; back <= std::min(shape.size(), place.indices.size());
       ++back) {
    size_t axis = place.indices.size() - back;
    if (isOne(shape[shape.size() - back]) ||
        isa<TileType>(place.indices[axis].getType()))
      continue;
    if (llvm::all_of(place.indices, [&](Value index) {
          ShapeRef own = shapeOf(index);
          return own.size() < back || isOne(own[own.size() - back]);
        }))
      return axis;
  }
  return std::nullopt;
}

/// Gives the indices, the mask and any `value` one shape: that of `like`, if
/// there is one. Returns the value.
Value Builder::spread(Place &place, Value value, Type like, StringRef verb) {
  Shape shape(like ? shapeOf(like) : value ? shapeOf(value) : ShapeRef());
  if (place.mask && llvm::is_contained(place.runs, true))
    shape = commonShape(shape, shapeOf(place.mask)).value_or(shape);
  for (auto [axis, runs] : llvm::enumerate(place.runs)) {
    size_t back = place.indices.size() - axis;
    if (runs && back > shape.size())
      refuse(getLoc(), "index ", axis, " is an offset, so this ", verb,
             " needs ", value ? "a tile" : "the type of a tile",
             " of at least ", back, " axes");
    if (runs)
      place.indices[axis] = apply<AddOp>(
          place.indices[axis], count(shape[shape.size() - back], 0, back));
  }
  std::optional<size_t> stuck = findStuckIndex(place, shape);

  Values all = {value, place.mask};
  all.append(place.indices);
  unify(all);
  for (Value &each : all)
    each = each && like ? broadcastTo(each, like) : each;
  if (stuck && mixing == Mixing::Refuse)
    emitWarning() << "index " << *stuck << " of this " << verb
                  << " names one element for a whole axis of the tile; if it "
                     "is an offset, as in a load, write '%at:', and if one "
                     "element is meant, write 'broadcast %at : "
                  << StringRef(describe(all.back().getType())).trim('\'').str()
                  << "'";
  place.mask = all[1];
  place.indices.assign(all.begin() + 2, all.end());
  return all[0];
}

Value Builder::gather(Place place, Type type, Value pad) {
  Type element = elementOf(place.view);
  pad = pad ? cast(pad, element) : zero(element);
  spread(place, {}, type, "gather");
  Value first = place.indices.empty() ? place.mask : place.indices.front();
  if (!type)
    type = withElement((first ? first : pad).getType(), element);
  auto op = GatherOp::create(*this, withElement(type, element), place.view,
                             place.indices, pad, place.mask);
  op->setDiscardableAttrs(place.notes);
  return cast(op, elementOf(type));
}

void Builder::scatter(Place place, Value value) {
  value = spread(place, cast(value, elementOf(place.view)), {}, "scatter");
  ScatterOp::create(*this, value, place.view, place.indices, place.mask)
      ->setDiscardableAttrs(place.notes);
}

Value Builder::atomic(AtomicKind kind, Place place, Value value,
                      Value expected) {
  Type element = elementOf(place.view);
  std::array<Value, 2> data = {cast(value, element),
                               expected ? cast(expected, element) : expected};
  unify(data);
  value = spread(place, data[0], {}, "atomic");
  auto op = AtomicOp::create(
      *this, value.getType(), kind, value, place.view, place.indices,
      place.mask, expected ? broadcast(data[1], value.getType()) : expected);
  op->setDiscardableAttrs(place.notes);
  return op;
}

} // namespace tilewright::frontend
