//===- Dots.cpp - What the passes that rewrite dots share -----------------===//

#include "passes/product/Dots.h"

#include "dialect/tile/Size.h"

using namespace mlir;

namespace tilewright::tile {

std::pair<Value, Value> factorsOf(TileBuilder &b, DotOp dot) {
  Type element = elementOf(dot.getAcc());
  Attribute one = constantSize(b.getContext(), 1);

  auto spread = [&](Value tile, size_t fromEnd) -> Value {
    Shape shape(shapeOf(tile));
    shape.insert(shape.end() - fromEnd, one);
    return ReshapeOp::create(b, valueType(shape, element),
                             b.cast(tile, element));
  };
  Value left = spread(dot.getA(), 0);
  return {left, spread(dot.getB(), 2)};
}

Value sumOfTerms(TileBuilder &b, DotOp dot) {
  Type element = elementOf(dot.getAcc());
  auto [left, right] = factorsOf(b, dot);
  Value terms = b.apply<MulOp>(left, right);
  Value sum = b.reduce(AddOp::getOperationName(), terms, b.zero(element),
                       shapeOf(terms).size() - 2);
  return b.apply<AddOp>(Value(dot.getAcc()),
                        Value(ReshapeOp::create(b, dot.getType(), sum)));
}

bool isLoaded(Value tile) {
  while (isa_and_present<ReshapeOp, PermuteOp>(tile.getDefiningOp()))
    tile = tile.getDefiningOp()->getOperand(0);
  return isa_and_present<LoadOp, GatherOp>(tile.getDefiningOp());
}

BlockArgument carriedSum(DotOp dot) {
  auto loop = dyn_cast<scf::ForOp>(dot->getParentOp());
  auto sum = dyn_cast<BlockArgument>(dot.getAcc());
  return loop && sum && sum.getOwner() == loop.getBody() && sum.hasOneUse() &&
                 dot->hasOneUse() &&
                 loop.getTiedLoopYieldedValue(sum)->get() == dot.getResult()
             ? sum
             : BlockArgument();
}

void replaceDot(DotOp dot, const SumForm &form) {
  TileBuilder b(dot);
  BlockArgument sum = carriedSum(dot);
  if (!sum) {
    dot.replaceAllUsesWith(
        form.leave(b, form.add(b, form.enter(b, dot.getAcc()))));
    return dot.erase();
  }
  auto loop = cast<scf::ForOp>(dot->getParentOp());
  unsigned index = sum.getArgNumber() - 1;
  b.setInsertionPoint(loop);
  SumForm::Tiles starts = form.enter(b, loop.getInitArgs()[index]);
  IRRewriter rewriter(loop);
  auto wider = *loop.replaceWithAdditionalYields(
      rewriter, starts, /*replaceInitOperandUsesInLoop=*/false,
      [&](OpBuilder &, Location, ArrayRef<BlockArgument> sums) {
        b.setInsertionPoint(dot);
        return form.add(b, SumForm::Tiles(sums));
      });
  b.setInsertionPointAfter(wider);
  wider->getResult(index).replaceAllUsesWith(
      form.leave(b, wider->getResults().take_back(starts.size())));
  loop = cast<scf::ForOp>(*wider);
  loop.getBody()->getTerminator()->eraseOperand(index);
  dot.erase();
  loop.getBody()->eraseArgument(index + 1);
  loop.getInitArgsMutable().erase(index);
  rewriter.eraseOpResults(loop, BitVector(loop.getNumResults()).set(index));
}

} // namespace tilewright::tile
