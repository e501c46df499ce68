//===- SortOp.cpp - Sort and top-k ----------------------------------------===//

#include "dialect/tile/Print.h"
#include "dialect/tile/Size.h"
#include "dialect/tile/Verify.h"

using namespace mlir;

namespace tilewright::tile {

Shape shapeWith(Value tile, unsigned axis, Attribute extent) {
  Shape shape(shapeOf(tile));
  shape[axis] = extent;
  return shape;
}

void SortOp::print(OpAsmPrinter &printer) {
  Attribute count = shapeOf(getValues())[getAxis()];
  printer << " " << getSource() << " along " << getAxis()
          << (getDescending() ? " descending" : "");
  if (count != shapeOf(getSource())[getAxis()])
    printer << " first " << sizeToString(count);
}

/// `result` must be like `source`, but for its extent along `axis`.
static LogicalResult verifyFirstOf(Operation *op, Value source, int64_t axis,
                                   Value result, Type element) {
  for (Value tile : {source, Value(op->getResult(0))})
    if (failed(verifyAxis(op->getLoc(), "sort", axis, tile.getType())))
      return failure();
  return verifyType(
      op, "the result", valueType(shapeOf(result), elementOf(result)),
      valueType(shapeWith(source, axis, shapeOf(op->getResult(0))[axis]),
                element));
}

LogicalResult SortOp::verify() {
  int64_t axis = getAxisAttr().getInt();
  return success(
      succeeded(verifyFirstOf(*this, getSource(), axis, getValues(),
                              elementOf(getSource()))) &&
      succeeded(verifyFirstOf(*this, getSource(), axis, getPositions(),
                              IntegerType::get(getContext(), 64))));
}

LogicalResult SortKeysOp::verify() {
  if (getKeys().empty() || getKeys().size() != getNumResults())
    return emitError("sort_keys needs a result for each of its tiles");
  for (auto [key, result] : llvm::zip(getKeys(), getResults()))
    if (failed(
            verifyType(*this, "each operand", key.getType(),
                       withElement(getKeys()[0].getType(), elementOf(key)))) ||
        failed(verifyElement(*this, elementOf(key), llvm::IsaPred<IntegerType>,
                             "integers")) ||
        failed(verifyFirstOf(*this, key, getAxisAttr().getInt(), result,
                             elementOf(key))))
      return failure();
  return success();
}

} // namespace tilewright::tile
