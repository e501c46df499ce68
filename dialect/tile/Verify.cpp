//===- Verify.cpp - Checks that several verifiers share -------------------===//

#include "dialect/tile/Verify.h"

#include "dialect/tile/Symbols.h"

using namespace mlir;

namespace tilewright::tile {

SmallVector<Type> possibleTypes(Operation *user, Type element) {
  auto symbol = dyn_cast<SymbolType>(element);
  if (!symbol)
    return {element};
  auto kernel = dyn_cast_if_present<KernelOp>(user);
  if (user && !kernel)
    kernel = user->getParentOfType<KernelOp>();
  SmallVector<Type> types;
  if (ChoiceAttr choice =
          kernel ? kernel.lookupChoice(symbol.getName()) : nullptr)
    for (Attribute value : choice.getValues())
      if (auto type = dyn_cast<TypeAttr>(value))
        types.push_back(type.getValue());
  return types;
}

LogicalResult verifyElement(Operation *op, Type element,
                            function_ref<bool(Type)> allowed,
                            StringRef expected) {
  for (Type type : possibleTypes(op, element)) {
    if (allowed(type))
      continue;
    InFlightDiagnostic error = op->emitError();
    error << op->getName().stripDialect() << " takes " << expected << ", not "
          << describe(type);
    if (type != element)
      error << ", which " << describe(element) << " may be";
    return error;
  }
  return success();
}

LogicalResult verifyType(Operation *op, StringRef what, Type actual,
                         Type expected) {
  if (actual == expected)
    return success();
  return op->emitError() << what << " must be a " << describe(expected)
                         << ", but is a " << describe(actual)
                         << (describe(actual) == describe(expected)
                                 ? " in another layout"
                                 : "");
}

LogicalResult verifyMask(Operation *op, Value mask, Value data) {
  if (!mask)
    return success();
  Type i1 = IntegerType::get(op->getContext(), 1);
  return verifyType(op, "the condition after 'where'", mask.getType(),
                    withElement(data.getType(), i1));
}

LogicalResult verifyAxis(Location loc, StringRef verb, int64_t axis,
                         Type shaped) {
  auto rank = static_cast<int64_t>(shapeOf(shaped).size());
  if (axis >= 0 && axis < rank)
    return success();
  return emitError(loc) << "cannot " << verb << " along axis " << axis
                        << " of a " << (isa<ViewType>(shaped) ? "view" : "tile")
                        << " of rank " << rank;
}

LogicalResult verifyAxes(Location loc, StringRef verb, ArrayRef<int32_t> axes,
                         Type shaped) {
  for (int32_t axis : axes) {
    if (failed(verifyAxis(loc, verb, axis, shaped)))
      return failure();
    if (llvm::count(axes, axis) > 1)
      return emitError(loc) << "axis " << axis << " is named twice";
  }
  return success();
}

LogicalResult verifyWritable(Operation *op, Value view) {
  while (isa_and_present<SliceOp, PermuteOp>(view.getDefiningOp()))
    view = view.getDefiningOp()->getOperand(0);
  auto arg = dyn_cast<BlockArgument>(view);
  auto kernel =
      arg ? dyn_cast<KernelOp>(arg.getOwner()->getParentOp()) : nullptr;
  if (!kernel || kernel.getParam(arg.getArgNumber()).getRole() != Role::In)
    return success();
  return op->emitError()
         << "cannot write to the input %"
         << kernel.getParam(arg.getArgNumber()).getName().getValue()
         << "; declare it 'inout', or write to an output";
}

LogicalResult verifySymbolUses(Operation *owner,
                               function_ref<bool(StringAttr, bool)> isBound) {
  WalkResult result = owner->walk<WalkOrder::PreOrder>([&](Operation *op) {
    StringAttr unbound;
    bool wantedType = false;
    forEachSymbolUse(op, [&](StringAttr name, bool isType) {
      if (!unbound && !isBound(name, isType)) {
        unbound = name;
        wantedType = isType;
      }
    });
    if (!unbound)
      return WalkResult::advance();
    InFlightDiagnostic error = op->emitError();
    error << "the " << (wantedType ? "type" : "size") << " symbol "
          << unbound.getValue() << " is not bound";
    if (isa<FuncOp>(owner))
      error.attachNote(owner->getLoc())
          << "use it in a parameter's type"
          << (wantedType ? "" : ", or list it in <...>");
    else
      error.attachNote(owner->getLoc())
          << (wantedType ? "list its types in <...>"
                         : "make it the extent of an input, bind it with 'as', "
                           "or list it in tune(...)");
    return WalkResult::interrupt();
  });
  return failure(result.wasInterrupted());
}

bool isDefinedBefore(Operation *a, Operation *b) {
  for (Operation *outer = a; outer->getBlock(); outer = outer->getParentOp())
    if (Operation *peer = outer->getBlock()->findAncestorOpInBlock(*b))
      return outer != peer && outer->isBeforeInBlock(peer);
  return false;
}

} // namespace tilewright::tile
