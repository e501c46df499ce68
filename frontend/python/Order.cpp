//===- Order.cpp - Sorts of arrays, and the place of the best element -----===//

#include "frontend/python/Translator.h"

#include "dialect/tile/Size.h"

#include <cmath>

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::python {

static bool isTrue(const Operand &flag) {
  return cast<BoolAttr>(flag.number).getValue();
}

/// The arguments are the array, the axis, whether to descend, and how many
/// elements to keep or None.
Object Translator::sort(const Objects &args) {
  needKernel("a sort");
  Value source = arrayOf(args[0]);
  Axes axes = asAxes(args[1], shapeOf(source).size());
  Operand descending = truth(args[2]);
  if (axes.size() != 1 || !descending.number)
    fail("a sort takes one axis, and a direction that is True or False");
  // Equal elements keep their order, so what lies past a span's end stays last.
  source =
      maskTail(source, axes[0],
               b.constant(b.getF64FloatAttr(isTrue(descending) ? -INFINITY
                                            : isa<FloatType>(elementOf(source))
                                                ? NAN
                                                : INFINITY),
                          elementOf(source)));
  SortOp op = b.sort(source, axes[0], isTrue(descending),
                     args[3].is<None>() ? Attribute() : asShape(args[3])[0]);
  return Tuple{{Array{op.getValues()}, Array{op.getPositions()}}};
}

/// The arguments are the array, the axes, and whether the largest is best.
Object Translator::placeOfBest(const Objects &args) {
  needKernel("a reduction or a scan");
  Value source = arrayOf(args[0]);
  Axes axes = asAxes(args[1], shapeOf(source).size());
  bool largest = isTrue(truth(args[2]));
  for (int32_t axis : axes)
    source = maskTail(source, axis,
                      b.identity(largest ? "max" : "min", elementOf(source)));
  return Array{b.placeOfBest(source, axes, largest)};
}

} // namespace tilewright::frontend::python
