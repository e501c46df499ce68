//===- HelperOps.cpp - Helpers, calls and imports -------------------------===//

#include "dialect/tile/Print.h"
#include "dialect/tile/Size.h"
#include "dialect/tile/Symbols.h"
#include "dialect/tile/Verify.h"

using namespace mlir;

namespace tilewright::tile {

static Operation *lookupIn(Block &block, StringAttr name) {
  for (Operation &op : block) {
    if (auto import = dyn_cast<ImportOp>(op)) {
      if (Operation *found = lookupIn(*import.getBody(), name))
        return found;
    } else if (isa<KernelOp, FuncOp>(op) &&
               SymbolTable::getSymbolName(&op) == name) {
      return &op;
    }
  }
  return nullptr;
}

Operation *lookupDefinition(Operation *from, StringAttr name) {
  auto module = from->getParentOfType<ModuleOp>();
  return module ? lookupIn(*module.getBody(), name) : nullptr;
}

void FuncOp::print(OpAsmPrinter &printer) {
  printer << " ";
  printer.printSymbolName(getSymName());
  if (!getSizes().empty()) {
    printer << "<";
    llvm::interleaveComma(getSizes().getAsValueRange<StringAttr>(), printer);
    printer << ">";
  }
  printer << "(";
  llvm::interleaveComma(getBody()->getArguments(), printer, [&](Value arg) {
    printer << arg << ": ";
    printShortType(printer, arg.getType());
  });
  printer << ") -> (";
  llvm::interleaveComma(getSignature().getResults(), printer,
                        [&](Type type) { printShortType(printer, type); });
  printer << ") ";
  printer.printRegion(getBodyRegion(), /*printEntryBlockArgs=*/false);
}

LogicalResult FuncOp::verifyRegions() {
  if (!llvm::equal(getBody()->getArgumentTypes(), getSignature().getInputs()) ||
      !llvm::equal(getBody()->back().getOperandTypes(),
                   getSignature().getResults()))
    return emitError("this helper's body does not match its signature");
  std::array<DenseSet<Attribute>, 2> bound;
  bound[false].insert_range(getSizes());
  for (Type type : getSignature().getInputs()) {
    if (auto symbol = dyn_cast<SymbolType>(elementOf(type)))
      bound[true].insert(symbol.getName());
    for (Attribute extent : shapeOf(type))
      if (auto symbol = dyn_cast<SizeSymbolAttr>(extent))
        bound[false].insert(symbol.getName());
  }
  return verifySymbolUses(*this, [&](StringAttr name, bool isType) {
    return bound[isType].contains(name);
  });
}

void YieldOp::print(OpAsmPrinter &printer) {
  if (getNumOperands())
    printer << " " << getValues();
}

void CallOp::print(OpAsmPrinter &printer) {
  printer << " " << getCalleeAttr();
  if (!getSizes().empty())
    printer << "<"
            << llvm::join(llvm::map_to_vector(getSizes(), sizeToString), ", ")
            << ">";
  printer << "(" << getArgs() << ")";
}

LogicalResult CallOp::verify() {
  auto helper = dyn_cast_if_present<FuncOp>(
      lookupDefinition(*this, getCalleeAttr().getAttr()));
  if (!helper || !isDefinedBefore(helper, *this))
    return emitError() << "no helper " << getCalleeAttr()
                       << " is defined before this call";
  // MLIR verifies a caller even if its callee has failed.
  if (failed(helper->getName().verifyInvariants(helper)))
    return failure();
  if (!llvm::all_of(getSizes(), isSize))
    return emitError("expected sizes in <...>");
  FailureOr<HelperBinding> binding = bindHelper(
      {helper.getSizes(), helper.getSignature()}, getSizes().getValue(),
      getArgs().getTypes(), [&] { return emitError(); });
  if (failed(binding))
    return failure();
  if (!llvm::equal(binding->results, getResultTypes()))
    return emitError("the results do not match the helper's signature");
  return success();
}

void ImportOp::print(OpAsmPrinter &printer) {
  printer << " ";
  printer.printString(getPath());
  printer << " ";
  printer.printRegion(getBodyRegion());
}

} // namespace tilewright::tile
