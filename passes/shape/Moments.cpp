//===- Moments.cpp - A variance in one round of reductions ----------------===//

#include "passes/shape/Moments.h"

#include "dialect/tile/Broadcasts.h"
#include "dialect/tile/Build.h"
#include "dialect/tile/Size.h"
#include "passes/Passes.h"
#include "passes/analysis/Remarks.h"

using namespace mlir;

namespace tilewright::tile {

/// Sums along one axis after another.
using Sums = SmallVector<ReduceOp>;

/// The sums that end in `total`, the first first.
static Sums sumsOf(Value total) {
  Sums sums;
  for (ReduceOp op;
       (op = total.getDefiningOp<ReduceOp>()) && isNamed<AddOp>(op, 0);
       total = op.getInputs()[0])
    sums.insert(sums.begin(), op);
  return sums;
}

/// Gives `mean` without its broadcasts, and the total that it is a multiple of.
static std::pair<Value, Value> unwrap(Value mean) {
  mean = beforeBroadcasts(mean);
  Value total = mean;
  while (Operation *op = total.getDefiningOp()) {
    bool keepsPlaces = isa<ReshapeOp, BroadcastOp>(op) &&
                       llvm::all_of(shapeOf(op->getResult(0)), isOne);
    if (!keepsPlaces &&
        !(isa<DivOp, MulOp>(op) && isScalarAtHeart(op->getOperand(1))))
      break;
    total = op->getOperand(0);
  }
  return {mean, total};
}

/// Each group is a count, a mean and a sum of squared distances from it.
static void buildCombiner(TileBuilder &b, ReduceOp op, Type element) {
  OpBuilder::InsertionGuard guard(b);
  ValueRange x =
      b.createBlock(&op.getCombiner(), {}, SmallVector<Type>(6, element),
                    SmallVector<Location>(6, b.getLoc()))
          ->getArguments();
  Value count = b.apply<AddOp>(x[0], x[3]);
  Value share = b.apply<FastDivOp>(
      x[3], b.apply<MaxOp>(count, b.constant(b.getF64FloatAttr(1), element)));
  Value apart = b.apply<SubOp>(x[4], x[1]), step = b.apply<MulOp>(apart, share);
  // An empty group has a mean of zero, and must leave the other's as it is.
  Value mean = b.apply<SelectOp>(b.apply<EqOp>(x[0], b.zero(element)), x[4],
                                 b.apply<AddOp>(x[1], step));
  YieldOp::create(b,
                  ValueRange{count, mean,
                             b.apply<FmaOp>(step, b.apply<MulOp>(apart, x[0]),
                                            b.apply<AddOp>(x[2], x[5]))});
}

/// `squares` sums what may be `(x - c)^2`.
static void merge(Sums &squares, Attribute extent) {
  auto square = squares.front().getInputs()[0].getDefiningOp<MulOp>();
  auto distance = square && square.getA() == square.getB()
                      ? square.getA().getDefiningOp<SubOp>()
                      : SubOp();
  if (!distance)
    return;
  Value x = distance.getA();
  Type element = elementOf(x);
  // A centre that comes from the same elements is NaN or infinite if one is,
  // and then both forms give NaN.
  auto [centre, total] = unwrap(distance.getB());
  Sums sums = sumsOf(total);
  if (!(element.isF32() || element.isF64()) || sums.empty() ||
      sums.front().getInputs()[0] != x || sums.size() != squares.size() ||
      sums.back()->getBlock() != squares.back()->getBlock())
    return;
  if (squares.back().getType(0) != total.getType() ||
      !llvm::is_contained(shapeOf(x), extent) ||
      llvm::is_contained(shapeOf(total), extent))
    return;

  TileBuilder b(squares.back());
  b.setInsertionPointAfter(sums.back());
  Value zero = b.zero(element);
  SmallVector<Value> moments = {
      b.broadcast(b.constant(b.getF64FloatAttr(1), element), x.getType()), x,
      b.broadcast(zero, x.getType())};
  for (ReduceOp sum : sums) {
    auto op = ReduceOp::create(b, SmallVector<Type>(3, sum.getType(0)), moments,
                               SmallVector<Value>(3, zero), sum.getAxis());
    buildCombiner(b, op, element);
    moments = op.getResults();
  }
  b.setInsertionPoint(squares.back());
  Value offset = b.apply<SubOp>(moments[1], centre);
  Value result =
      b.apply<FmaOp>(b.apply<MulOp>(offset, moments[0]), offset, moments[2]);
  // Of no elements the sum is zero, whatever the centre.
  result = b.apply<SelectOp>(b.apply<EqOp>(moments[0], zero), zero, result);
  squares.back().getResult(0).replaceAllUsesWith(result);
  remark(squares.back(), "is computed in the same round as its mean");
}

void mergeVariances(KernelOp kernel, Attribute extent) {
  for (ReduceOp op : collect<ReduceOp>(kernel)) {
    Sums sums = sumsOf(op.getResult(0));
    if (!sums.empty() && !op->use_empty())
      merge(sums, extent);
  }
  eraseDeadOps(kernel);
}

} // namespace tilewright::tile
