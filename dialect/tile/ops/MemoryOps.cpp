//===- MemoryOps.cpp - Load, store, gather, scatter and atomic ------------===//

#include "dialect/tile/Print.h"
#include "dialect/tile/Verify.h"

using namespace mlir;

namespace tilewright::tile {

std::optional<ArrayRef<int32_t>> blockAxes(AccessOp op) {
  if (auto load = dyn_cast<LoadOp>(*op))
    return load.getAxes();
  if (auto store = dyn_cast<StoreOp>(*op))
    return store.getAxes();
  return std::nullopt;
}

Value rotationOf(AccessOp op) {
  if (auto load = dyn_cast<LoadOp>(*op))
    return load.getRotation();
  if (auto store = dyn_cast<StoreOp>(*op))
    return store.getRotation();
  return {};
}

SmallVector<int32_t> defaultAxes(Value view, Type tile) {
  auto end = static_cast<int32_t>(shapeOf(view).size());
  auto rank = static_cast<int32_t>(shapeOf(tile).size());
  return llvm::to_vector(llvm::seq(std::max(end - rank, 0), end));
}

static void printAccess(OpAsmPrinter &printer, AccessOp op, Value pad = {}) {
  printer << " ";
  if (writes(op))
    printer << op.getData() << ", ";
  printer << op.getView() << "[" << op.getIndices() << "]";
  std::optional<ArrayRef<int32_t>> axes = blockAxes(op);
  if (axes &&
      !llvm::equal(*axes, defaultAxes(op.getView(), op.getData().getType()))) {
    printer << " along ";
    printAxes(printer, *axes);
  }
  if (Value rotation = rotationOf(op))
    printer << " rotate " << rotation;
  if (pad)
    printer << " pad " << pad;
  if (op.getMask())
    printer << " where " << op.getMask();
  printer.printOptionalAttrDict(op->getDiscardableAttrDictionary().getValue());
  if (pad)
    printTrailer(printer, op.getData().getType());
}

static LogicalResult verifyAccess(AccessOp op, Value pad = {}) {
  ViewType view = op.getView().getType();
  Type data = op.getData().getType();
  if (op.getIndices().size() != view.getRank())
    return op.emitError() << "a " << describe(view) << " takes "
                          << view.getRank() << " indices, but was given "
                          << op.getIndices().size();
  if (failed(verifyType(op, "the data", data,
                        withElement(data, elementOf(view)))) ||
      failed(verifyMask(op, op.getMask(), op.getData())) ||
      (pad && failed(verifyType(op, "the pad value", pad.getType(),
                                elementOf(view)))) ||
      (writes(op) && failed(verifyWritable(op, op.getView()))))
    return failure();

  if (std::optional<ArrayRef<int32_t>> axes = blockAxes(op)) {
    if (shapeOf(data).size() > view.getRank())
      return op.emitError() << "a " << describe(data)
                            << " has more axes than a " << describe(view);
    if (axes->size() != shapeOf(data).size())
      return op.emitError() << "'along' names " << axes->size()
                            << " axes for a " << describe(data);
    return verifyAxes(op.getLoc(), op->getName().stripDialect(), *axes, view);
  }
  Type index = withElement(data, IntegerType::get(op.getContext(), 64));
  for (Type type : op.getIndices().getTypes())
    if (failed(verifyType(op, "each index", type, index)))
      return failure();
  return success();
}

void LoadOp::print(OpAsmPrinter &p) { printAccess(p, *this, getPad()); }
LogicalResult LoadOp::verify() { return verifyAccess(*this, getPad()); }

void StoreOp::print(OpAsmPrinter &p) { printAccess(p, *this); }
LogicalResult StoreOp::verify() { return verifyAccess(*this); }

void GatherOp::print(OpAsmPrinter &p) { printAccess(p, *this, getPad()); }
LogicalResult GatherOp::verify() { return verifyAccess(*this, getPad()); }

void ScatterOp::print(OpAsmPrinter &p) { printAccess(p, *this); }
LogicalResult ScatterOp::verify() { return verifyAccess(*this); }

void AtomicOp::print(OpAsmPrinter &p) {
  p << " " << stringifyAtomicKind(getKind());
  if (getExpected())
    p << " " << getExpected() << ",";
  printAccess(p, *this);
}

LogicalResult AtomicOp::verify() {
  if (failed(verifyAccess(*this)) ||
      failed(verifyType(*this, "the result", getType(), getValue().getType())))
    return failure();
  if ((getKind() == AtomicKind::CompareAndSwap) != (getExpected() != nullptr))
    return emitError(
        "cas, and no other atomic, takes the value that it expects");
  if (getExpected() && failed(verifyType(*this, "the expected value",
                                         getExpected().getType(), getType())))
    return failure();
  return verifyElement(
      *this, elementOf(getType()),
      [&](Type type) { return canUpdate(getKind(), type); },
      isBitwise(getKind()) ? "integers of 16 bits or more"
                           : "integers and floats of 16 bits or more");
}

} // namespace tilewright::tile
