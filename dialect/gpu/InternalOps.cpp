//===- InternalOps.cpp - Ops that only the passes make --------------------===//

#include "dialect/tile/Verify.h"

using namespace mlir;

namespace tilewright::tile {

/// The op may change the layout and the kind of type, and nothing else.
static LogicalResult verifySameData(Operation *op, ShapeRef shape) {
  Value result = op->getResult(0);
  return verifyType(op, "the result",
                    valueType(shapeOf(result), elementOf(result)),
                    valueType(shape, elementOf(op->getOperand(0))));
}

LogicalResult ConvertOp::verify() {
  return verifySameData(*this, shapeOf(getSource()));
}

LogicalResult StageOp::verify() {
  return verifySameData(*this, shapeOf(getSource()));
}

LogicalResult FetchOp::verify() {
  return verifySameData(*this, getIndices() ? shapeOf(getIndices())
                                            : shapeOf(getBuffer()));
}

} // namespace tilewright::tile
