//===- DotOp.cpp - The matrix product -------------------------------------===//

#include "dialect/tile/Size.h"
#include "dialect/Syntax.h"
#include "dialect/tile/Verify.h"

using namespace mlir;

namespace tilewright::tile {

/// The shape of the product, if there is one.
static FailureOr<Shape> productShape(Location loc, Type a, Type b) {
  for (Type operand : {a, b})
    if (!isa<TileType>(operand) || shapeOf(operand).size() != 2)
      return emitError(loc)
             << "dot takes tiles of two axes, not a " << describe(operand);
  if (shapeOf(a)[1] != shapeOf(b)[0])
    return emitError(loc) << "cannot multiply " << describe(a) << " by "
                          << describe(b) << ": the inner extents differ";
  return Shape{shapeOf(a)[0], shapeOf(b)[1]};
}

Value StatementParser::emitDot(const Expression &call) {
  if (call.args.size() < 2 || call.args.size() > 3 || call.target) {
    parser.emitError(call.loc,
                     "dot takes two tiles and, if wanted, an accumulator");
    return {};
  }
  SmallVector<Value, 3> operands;
  if (emitAlike(ArrayRef(call.args).take_front(2), {}, operands))
    return {};
  FailureOr<Shape> shape = productShape(
      at(call.loc).getLoc(), operands[0].getType(), operands[1].getType());
  if (failed(shape))
    return {};
  Type sum = elementOf(operands[0]).isF64() ? builder.getF64Type()
                                            : builder.getF32Type();
  if (call.args.size() == 2)
    operands.push_back(builder.zero(sum));
  else if (emitAlike(call.args.back(), sum, operands))
    return {};
  Value acc = broadcast(operands[2], valueType(*shape, elementOf(operands[2])),
                        call.loc);
  return acc ? DotOp::create(at(call.loc), acc.getType(), operands[0],
                             operands[1], acc)
             : Value();
}

ParseResult DotOp::parse(OpAsmParser &parser, OperationState &state) {
  Expression call = {.loc = parser.getNameLoc(), .function = "dot"};
  bool tf32 = succeeded(parser.parseOptionalKeyword("tf32"));
  if (parser.parseCommaSeparatedList([&]() -> ParseResult {
        FailureOr<Expression> operand = parseExpression(parser);
        if (succeeded(operand))
          call.args.push_back(*operand);
        return failure(failed(operand));
      }))
    return failure();
  StatementParser statement(parser);
  Value product = statement.emit(call);
  if (!product)
    return failure();
  product.getDefiningOp<DotOp>().setTf32(tf32);
  return statement.finish(product, state);
}

void DotOp::print(OpAsmPrinter &printer) {
  printer << (getTf32() ? " tf32 " : " ") << getOperands();
}

LogicalResult DotOp::verify() {
  FailureOr<Shape> shape =
      productShape(getLoc(), getA().getType(), getB().getType());
  Type element = elementOf(getA()), sum = elementOf(getAcc());
  if (failed(shape) ||
      failed(
          verifyElement(*this, element, llvm::IsaPred<FloatType>, "floats")) ||
      failed(verifyType(*this, "each operand's element", elementOf(getB()),
                        element)) ||
      failed(verifyElement(
          *this, sum, [](Type type) { return type.isF32() || type.isF64(); },
          "an accumulator of f32 or f64")) ||
      failed(verifyType(*this, "the accumulator",
                        valueType(shapeOf(getAcc()), sum),
                        valueType(*shape, sum))))
    return failure();
  auto kernel = (*this)->getParentOfType<KernelOp>();
  if (sum.isF32() && !(kernel && kernel.getSizeFacts()) &&
      failed(verifyElement(
          *this, element, [](Type type) { return !type.isF64(); },
          "f16, bf16 or f32 when its accumulator is f32")))
    return failure();
  return verifyType(*this, "the result", getType(), getAcc().getType());
}

} // namespace tilewright::tile
