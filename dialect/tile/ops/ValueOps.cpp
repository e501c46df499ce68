//===- ValueOps.cpp - Constants, sizes, iota, check and print -------------===//

#include "dialect/tile/Print.h"
#include "dialect/tile/Size.h"
#include "dialect/tile/Verify.h"

using namespace mlir;

namespace tilewright::tile {

void ConstantOp::print(OpAsmPrinter &printer) {
  printer << " ";
  printNumber(printer, getValue());
  printTrailer(printer, getType());
}

LogicalResult ConstantOp::verify() {
  Type given = cast<TypedAttr>(getValue()).getType();
  if (isa<SymbolType>(getType()) && isScalarType(given))
    return success();
  return verifyType(*this, "the value", given, getType());
}

OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValue(); }

void SizeOp::print(OpAsmPrinter &printer) {
  printer << " " << sizeToString(getValue());
}

LogicalResult SizeOp::verify() {
  return isSize(getValue()) ? success() : emitError("expected a size");
}

OpFoldResult SizeOp::fold(FoldAdaptor) {
  return asConstant(getValue()) ? getValue() : Attribute();
}

void ProgramIdOp::print(OpAsmPrinter &printer) { printer << " " << getAxis(); }

LogicalResult ProgramIdOp::verify() {
  auto kernel = (*this)->getParentOfType<KernelOp>();
  if (!kernel || getAxis() < kernel.getGrid().size())
    return success();
  return emitError() << "there is no axis " << getAxis()
                     << " in a grid of rank " << kernel.getGrid().size();
}

void DimOp::print(OpAsmPrinter &printer) {
  printer << " " << getView() << ", " << getAxis();
}

LogicalResult DimOp::verify() {
  return verifyAxis(getLoc(), "measure", getAxis(), getView().getType());
}

void PresentOp::print(OpAsmPrinter &printer) { printer << " " << getView(); }

void BitsOp::print(OpAsmPrinter &printer) { printer << " " << getView(); }

void IotaOp::print(OpAsmPrinter &printer) {
  printer << " along " << getAxis();
  printTrailer(printer, getType());
}

LogicalResult IotaOp::verify() {
  if (failed(verifyAxis(getLoc(), "count", getAxisAttr().getInt(), getType())))
    return failure();
  return verifyElement(
      *this, elementOf(getType()),
      [](Type type) {
        return type.isSignlessInteger(32) || type.isSignlessInteger(64);
      },
      "i32 or i64");
}

void CheckOp::print(OpAsmPrinter &printer) {
  printer << " " << getCondition() << ", ";
  printer.printString(getMessage());
  for (Value arg : getArgs())
    printer << ", " << arg;
}

LogicalResult CheckOp::verify() {
  Type type = getCondition().getType();
  if (failed(verifyType(*this, "the condition", type,
                        withElement(type, IntegerType::get(getContext(), 1)))))
    return failure();
  auto kernel = (*this)->getParentOfType<KernelOp>();
  if (kernel && kernel.isKernel() && !getArgs().empty())
    return emitError(
        "only a check in a host body can put values in its message");
  if (getMessage().count("{}") != getArgs().size())
    return emitError() << "the message has " << getMessage().count("{}")
                       << " '{}', but " << getArgs().size()
                       << " value(s) follow";
  return success();
}

void PrintOp::print(OpAsmPrinter &printer) {
  printer << " ";
  printer.printString(getLabel());
  printer << ", " << getValue();
  if (getMask())
    printer << " where " << getMask();
}

LogicalResult PrintOp::verify() {
  return verifyMask(*this, getMask(), getValue());
}

} // namespace tilewright::tile
