//===- ReduceOps.cpp - Reduce and scan ------------------------------------===//

#include "dialect/tile/Print.h"
#include "dialect/tile/Size.h"
#include "dialect/tile/Verify.h"

using namespace mlir;

namespace tilewright::tile {

Attribute identityOf(StringRef kind, Builder &builder) {
  return llvm::StringSwitch<Attribute>(kind)
      .Cases({"add", "or", "xor"}, builder.getI64IntegerAttr(0))
      .Case("mul", builder.getI64IntegerAttr(1))
      .Case("and", builder.getI64IntegerAttr(-1))
      .Case("min", builder.getF64FloatAttr(INFINITY))
      .Case("max", builder.getF64FloatAttr(-INFINITY))
      .Default({});
}

Shape reducedShape(Value input, unsigned axis) {
  return shapeWith(input, axis, constantSize(input.getContext(), 1));
}

template <typename Op>
static void printCombining(OpAsmPrinter &printer, Op op, StringRef flags) {
  Block &body = *op.getBody();
  Operation &first = body.front();
  Builder builder(op.getContext());
  bool named = body.getOperations().size() == 2 &&
               identityOf(first.getName().stripDialect(), builder) &&
               llvm::equal(first.getOperands(), body.getArguments()) &&
               llvm::equal(first.getResults(), body.back().getOperands());
  if (named)
    printer << " " << first.getName().stripDialect();
  printer << " " << op.getInputs() << " along " << op.getAxis() << flags;
  printer.printOptionalAttrDict(op->getDiscardableAttrDictionary().getValue());
  printer << " init(" << op.getInits() << ")";
  if (!named) {
    printer << " (" << body.getArguments() << ") ";
    printer.printRegion(op.getCombiner(), /*printEntryBlockArgs=*/false);
  }
}

template <typename Op>
static LogicalResult verifyCombining(Op op) {
  StringRef verb = op->getName().stripDialect();
  size_t count = op.getInputs().size();
  Block &body = *op.getBody();
  auto yield = body.empty() ? nullptr : dyn_cast<YieldOp>(body.back());
  if (count == 0 || op.getNumResults() != count ||
      op.getNumOperands() != 2 * count || body.getNumArguments() != 2 * count ||
      !yield || yield.getNumOperands() != count)
    return op.emitError() << verb << " needs, for each tile, an init, two "
                          << "combiner arguments, a yielded value and a result";
  Value first = op.getInputs().front();
  if (failed(verifyAxis(op.getLoc(), verb, op.getAxisAttr().getInt(),
                        first.getType())))
    return failure();
  Shape shape = isa<ReduceOp>(op) ? reducedShape(first, op.getAxis())
                                  : Shape(shapeOf(first));
  for (auto [i, input] : llvm::enumerate(op.getInputs())) {
    Type element = elementOf(input);
    Value result = op->getResult(i);
    if (failed(verifyType(op, "each operand", input.getType(),
                          withElement(first.getType(), element))) ||
        failed(verifyType(op, "the result",
                          valueType(shapeOf(result), elementOf(result)),
                          valueType(shape, element))) ||
        failed(verifyType(op, "the init", op.getInits()[i].getType(), element)))
      return failure();
    for (Value scalar :
         {Value(body.getArgument(i)), Value(body.getArgument(count + i)),
          yield.getOperand(i)})
      if (failed(verifyType(op, "the combiner's value", scalar.getType(),
                            element)))
        return failure();
  }
  for (Operation &inner : body.without_terminator())
    if (!isa<ElementwiseOp, ConstantOp, SizeOp, CallOp>(inner) ||
        !llvm::all_of(inner.getResultTypes(), isScalarType))
      return inner.emitError(
          "a combiner may only use elementwise ops on scalars");
  return success();
}

void ReduceOp::print(OpAsmPrinter &printer) {
  printCombining(printer, *this, "");
  printTrailer(printer, getType(0));
}
LogicalResult ReduceOp::verifyRegions() { return verifyCombining(*this); }

void ScanOp::print(OpAsmPrinter &printer) {
  printCombining(printer, *this, getReverse() ? " reverse" : "");
}
LogicalResult ScanOp::verifyRegions() { return verifyCombining(*this); }

} // namespace tilewright::tile
