//===- ShapeOps.cpp - Ops that move a tile's elements ---------------------===//

#include "dialect/tile/Build.h"
#include "dialect/tile/Print.h"
#include "dialect/tile/Size.h"
#include "dialect/tile/Verify.h"

using namespace mlir;

namespace tilewright::tile {

static void printShapeOp(OpAsmPrinter &printer, Operation *op) {
  printer << " " << op->getOperands();
  printTrailer(printer, op->getResult(0).getType());
}

/// Checks the results' shape and element type. Layouts are the passes' concern.
static LogicalResult verifyResults(Operation *op, ShapeRef shape) {
  Type expected = valueType(shape, elementOf(op->getOperand(0)));
  for (Type type : op->getResultTypes())
    if (failed(verifyType(op, "the result",
                          valueType(shapeOf(type), elementOf(type)), expected)))
      return failure();
  return success();
}

void BroadcastOp::print(OpAsmPrinter &p) { printShapeOp(p, *this); }

LogicalResult BroadcastOp::verify() {
  if (!broadcastsTo(shapeOf(getSource()), shapeOf(getType())))
    return emitError() << "cannot broadcast " << describe(getSource().getType())
                       << " to " << describe(getType());
  return verifyResults(*this, shapeOf(getType()));
}

OpFoldResult BroadcastOp::fold(FoldAdaptor) {
  if (getSource().getType() == getType())
    return getSource();
  auto inner = getSource().getDefiningOp<BroadcastOp>();
  if (!inner)
    return {};
  getSourceMutable().assign(inner.getSource());
  return getResult();
}

void ReshapeOp::print(OpAsmPrinter &p) { printShapeOp(p, *this); }

LogicalResult ReshapeOp::verify() {
  // A size that divides unevenly is known only once symbols have values, and
  // the op's meaning covers that case.
  auto kernel = (*this)->getParentOfType<KernelOp>();
  if (!(kernel && kernel.getSizeFacts()) &&
      !sameElementCount(shapeOf(getSource()), shapeOf(getType())))
    return emitError() << "cannot reshape " << describe(getSource().getType())
                       << " to " << describe(getType())
                       << ", which has another number of elements";
  return verifyResults(*this, shapeOf(getType()));
}

OpFoldResult ReshapeOp::fold(FoldAdaptor) {
  return getSource().getType() == getType() ? getSource() : Value();
}

static Shape permuted(ShapeRef shape, ArrayRef<int32_t> order) {
  return llvm::map_to_vector<4>(order,
                                [&](int32_t axis) { return shape[axis]; });
}

static LogicalResult verifyOrder(Location loc, ArrayRef<int32_t> order,
                                 Type source) {
  if (order.size() != shapeOf(source).size())
    return emitError(loc) << "the order names " << order.size()
                          << " axes for a " << describe(source);
  return verifyAxes(loc, "permute", order, source);
}

void PermuteOp::print(OpAsmPrinter &printer) {
  printer << " " << getSource() << " ";
  printAxes(printer, getOrder());
  printTrailer(printer, getType());
}

LogicalResult PermuteOp::verify() {
  if (isa<ViewType>(getType()) != isa<ViewType>(getSource().getType()))
    return emitError("cannot permute between a view and a tile");
  if (failed(verifyOrder(getLoc(), getOrder(), getSource().getType())))
    return failure();
  return verifyResults(*this, permuted(shapeOf(getSource()), getOrder()));
}

LogicalResult verifySplittable(Location loc, Type source) {
  ShapeRef shape = shapeOf(source);
  if (shape.size() >= 2 && asConstant(shape.back()) == 2)
    return success();
  return emitError(loc) << "split takes a tile of two or more axes whose last "
                        << "extent is 2, not a " << describe(source);
}

void SplitOp::print(OpAsmPrinter &p) { printShapeOp(p, *this); }

LogicalResult SplitOp::verify() {
  if (failed(verifySplittable(getLoc(), getSource().getType())))
    return failure();
  return verifyResults(*this, shapeOf(getSource()).drop_back());
}

Shape joinedShape(Value half) {
  Shape shape(shapeOf(half));
  shape.push_back(constantSize(half.getContext(), 2));
  return shape;
}

void JoinOp::print(OpAsmPrinter &p) { printShapeOp(p, *this); }

LogicalResult JoinOp::verify() {
  if (shapeOf(getType()).size() > kMaxRank)
    return emitError() << "the limit is " << kMaxRank << " axes";
  if (failed(verifyType(*this, "each operand", getSecond().getType(),
                        getFirst().getType())))
    return failure();
  return verifyResults(*this, joinedShape(getFirst()));
}

void TakeOp::print(OpAsmPrinter &printer) {
  printer << " " << getSource() << "[" << getIndices() << "]";
}

LogicalResult TakeOp::verify() {
  if (getIndices().size() != shapeOf(getSource()).size())
    return emitError("take needs one index for each axis of its source");
  Type index = withElement(getType(), IntegerType::get(getContext(), 64));
  for (Type type : getIndices().getTypes())
    if (failed(verifyType(*this, "each index", type, index)))
      return failure();
  return verifyResults(*this, shapeOf(getType()));
}

} // namespace tilewright::tile
