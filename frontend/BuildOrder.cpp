//===- BuildOrder.cpp - Sorts, and the place of the best element ----------===//

#include "frontend/Builder.h"

#include "dialect/tile/Size.h"
#include "dialect/tile/Verify.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend {

SortOp Builder::sort(Value source, int32_t axis, bool descending,
                     Attribute count) {
  Shape shape = shapeWith(source, axis, count ? count : shapeOf(source)[axis]);
  return SortOp::create(*this, valueType(shape, elementOf(source)),
                        valueType(shape, getI64Type()), source, axis,
                        descending);
}

Value Builder::placeOfBest(Value source, const Axes &axes, bool largest) {
  // Booleans have no order.
  if (elementOf(source).isInteger(1))
    source = cast(source, getI8Type());
  Value place;
  for (auto [axis, extent] : llvm::enumerate(shapeOf(source))) {
    if (!llvm::is_contained(axes, axis))
      continue;
    Value own = iota(source.getType(), axis);
    place = place ? apply<AddOp>(apply<MulOp>(place, size(extent)), own) : own;
  }
  if (!place)
    return index(0);

  Region combiner;
  buildCombiner(combiner, {source, place}, [&](ValueRange x) -> Values {
    Value a = x[0], i = x[1], c = x[2], j = x[3];
    auto beats = [&](Value first, Value second) {
      Value loses =
          largest ? apply<LeOp>(first, second) : apply<GeOp>(first, second);
      return apply<AndOp>(apply<NotOp>(loses), apply<EqOp>(second, second));
    };
    Value wins =
        apply<OrOp>(beats(a, c),
                    apply<AndOp>(apply<NotOp>(beats(c, a)), apply<LtOp>(i, j)));
    return {apply<SelectOp>(wins, a, c), apply<SelectOp>(wins, i, j)};
  });
  return reduce(
      {source, place},
      {identity(largest ? "max" : "min", elementOf(source)), index(INT64_MAX)},
      axes, combiner)[1];
}

} // namespace tilewright::frontend
