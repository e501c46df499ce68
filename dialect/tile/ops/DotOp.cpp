//===- DotOp.cpp - The matrix product -------------------------------------===//

#include "dialect/tile/Build.h"
#include "dialect/tile/Print.h"
#include "dialect/tile/Size.h"
#include "dialect/tile/Verify.h"

using namespace mlir;

namespace tilewright::tile {

FailureOr<Shape> productShape(Location loc, Type a, Type b) {
  for (Type operand : {a, b})
    if (!isa<TileType>(operand) || shapeOf(operand).size() < 2)
      return emitError(loc) << "dot takes tiles of two axes or more, not a "
                            << describe(operand);
  ShapeRef left = shapeOf(a), right = shapeOf(b);
  std::optional<Shape> shape =
      commonShape(left.drop_back(2), right.drop_back(2));
  bool meet = left.back() == right.take_back(2).front();
  if (!meet || !shape)
    return emitError(loc) << "cannot multiply " << describe(a) << " by "
                          << describe(b)
                          << (meet ? ": the batch axes do not broadcast"
                                   : ": the inner extents differ");
  shape->append({left.take_back(2).front(), right.back()});
  return *shape;
}

bool mixInDot(Operation *user, Type a, Type b) {
  // A helper's types are known only once it is inlined.
  return llvm::all_of(std::array{a, b}, [&](Type element) {
    return llvm::all_of(possibleTypes(user, element), [](Type type) {
      return type.getIntOrFloatBitWidth() == 8;
    });
  });
}

void DotOp::print(OpAsmPrinter &printer) {
  printer << (getTf32() ? " tf32 " : " ") << getOperands();
  printer.printOptionalAttrDict(
      (*this)->getDiscardableAttrDictionary().getValue());
}

LogicalResult DotOp::verify() {
  FailureOr<Shape> shape =
      productShape(getLoc(), getA().getType(), getB().getType());
  Type element = elementOf(getA()), other = elementOf(getB()),
       sum = elementOf(getAcc());
  bool isWhole = sum.isInteger();
  auto suits = [&](Type type) {
    return type.isInteger(8) || (!isWhole && isa<FloatType>(type));
  };
  if (failed(shape) ||
      failed(verifyElement(
          *this, sum,
          [&](Type type) {
            return type.isF32() || type.isF64() || sum.isSignlessInteger(32);
          },
          "an accumulator of f32, f64 or i32")) ||
      llvm::any_of(std::array{element, other},
                   [&](Type each) {
                     return failed(verifyElement(
                         *this, each, suits,
                         isWhole ? "i8 or u8 when its accumulator is i32"
                                 : "floats, i8 or u8"));
                   }) ||
      (!mixInDot(*this, element, other) &&
       failed(verifyType(*this, "each operand's element", other, element))) ||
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
