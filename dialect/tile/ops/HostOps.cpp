//===- HostOps.cpp - Scratch, slices and launches -------------------------===//

#include "dialect/tile/Print.h"
#include "dialect/tile/Size.h"
#include "dialect/tile/Verify.h"

using namespace mlir;

namespace tilewright::tile {

void ScratchLimitOp::print(OpAsmPrinter &printer) {
  printer << " " << getBytes();
}

void ScratchOp::print(OpAsmPrinter &printer) {
  if (getCondition())
    printer << " where " << getCondition();
  printTrailer(printer, getType());
}

LogicalResult ScratchOp::verify() {
  if (!llvm::all_of(getType().getShape(), isSize))
    return emitError("every extent of scratch must be a size, not '?'");
  return success();
}

ViewType slicedType(Value source, unsigned axis) {
  Shape shape(shapeOf(source));
  shape[axis] = UnitAttr::get(source.getContext());
  return ViewType::get(source.getContext(), shape, elementOf(source), 0);
}

void SliceOp::print(OpAsmPrinter &printer) {
  printer << " " << getSource() << " along " << getAxis() << " from "
          << getStart() << " size " << getSize();
}

LogicalResult SliceOp::verify() {
  if (failed(verifyAxis(getLoc(), "slice", getAxis(), getSource().getType())))
    return failure();
  return verifyType(*this, "the result", getType(),
                    slicedType(getSource(), getAxis()));
}

void LaunchOp::print(OpAsmPrinter &printer) {
  auto next = getArgs().begin();
  auto printArgs = [&](ArrayRef<bool> given) {
    printer << "(";
    llvm::interleaveComma(given, printer, [&](bool isGiven) {
      isGiven ? printer << *next++ : printer << "none";
    });
    printer << ")";
  };
  printer << (getGradient() ? " gradient " : " ") << getCalleeAttr();
  printArgs(getGiven().take_front(getNumInputs()));
  printer << " -> ";
  printArgs(getGiven().drop_front(getNumInputs()));
}

/// What can be told before the call; the runtime checks sizes and symbols.
static LogicalResult verifyLaunchArg(LaunchOp launch, KernelOp callee,
                                     unsigned index, Value arg) {
  ParamAttr param = callee.getParam(index);
  Type expected = callee.getBody()->getArgument(index).getType();
  auto error = [&] {
    return launch.emitError() << "%" << param.getName().getValue() << " of "
                              << launch.getCalleeAttr();
  };
  if (!arg)
    return param.getOptional() || param.getDefaultValue()
               ? success()
               : LogicalResult(error() << " cannot be left out");

  Type type = arg.getType();
  bool fits = shapeOf(type).size() == shapeOf(expected).size();
  if (auto view = dyn_cast<ViewType>(expected)) {
    fits |= llvm::has_single_bit(view.getFoldMask()) &&
            shapeOf(type).size() + 1 >= view.getRank();
    SmallVector<Type> allowed = possibleTypes(callee, elementOf(expected));
    SmallVector<Type> possible = possibleTypes(launch, elementOf(type));
    fits &= isa<ViewType>(type) &&
            (possible.empty() || llvm::any_of(possible, [&](Type element) {
               return llvm::is_contained(allowed, element);
             }));
  } else {
    fits &= !isa<FloatType>(elementOf(type)) || !expected.isInteger();
    // The host holds a u64 as the i64 of its bits.
    fits &= !type.isUnsignedInteger(64) || expected.isInteger(64);
  }
  if (!fits)
    return error() << " is a " << describe(expected) << ", but was given a "
                   << describe(type);
  return param.getRole() == Role::In ? success() : verifyWritable(launch, arg);
}

LogicalResult LaunchOp::verify() {
  auto callee = dyn_cast_if_present<KernelOp>(
      lookupDefinition(*this, getCalleeAttr().getAttr()));
  if (!callee || !isDefinedBefore(callee, *this))
    return emitError() << "no op " << getCalleeAttr()
                       << " is defined before this launch";
  // MLIR verifies a caller even if its callee has failed.
  if (failed(callee->getName().verifyInvariants(callee)))
    return failure();
  size_t numParams = callee.getParams().size();
  size_t numInputs = callee.getNumInputs();
  // A backward takes the outputs' gradients too, and may give each input's.
  if (getGradient())
    numParams += std::exchange(numInputs, numParams);
  if (getNumInputs() != numInputs || getGiven().size() != numParams ||
      static_cast<size_t>(llvm::count(getGiven(), true)) != getArgs().size())
    return emitError() << (getGradient() ? "the backward of " : "")
                       << getCalleeAttr() << " has " << numInputs
                       << " input(s) and " << numParams - numInputs
                       << " output(s), but was given " << getNumInputs()
                       << " and " << getGiven().size() - getNumInputs();
  // A specialized kernel's parameters are those of one variant, not of the op.
  // Those of a backward are checked once it is derived.
  if (callee.getSizeFacts() || getGradient())
    return success();
  auto next = getArgs().begin();
  for (auto [index, given] : llvm::enumerate(getGiven()))
    if (failed(
            verifyLaunchArg(*this, callee, index, given ? *next++ : Value())))
      return failure();
  return success();
}

} // namespace tilewright::tile
