//===- Reverser.cpp - Reverse-mode differentiation of tiles ---------------===//

#include "passes/grad/Reverser.h"

#include "dialect/tile/Broadcasts.h"
#include "passes/Passes.h"
#include "passes/grad/Shifts.h"
#include "passes/shape/Skipping.h"

using namespace mlir;

namespace tilewright::tile {

/// Returns whether that was news. The bits of an active float stay active, so
/// that making a float of them again is noticed.
bool Reverser::markOne(Operation *op) {
  auto read = dyn_cast<AccessOp>(op);
  bool uses = read && memory.isActive(read), usesBits = isa<BitcastOp>(op);
  op->walk([&](Operation *inner) {
    for (Value operand : inner->getOperands()) {
      uses |= isActive(operand);
      usesBits |= isActive(operand) && isa<IntegerType>(elementOf(operand));
    }
  });
  if (!uses || isa<StopGradientOp>(op) || op->hasAttr(kCancels))
    return false;
  Values made(op->getResults());
  if (auto loop = dyn_cast<scf::ForOp>(op))
    llvm::append_range(made, loop.getRegionIterArgs());
  bool isNew = false;
  for (Value value : made)
    if (mayBeFloat(op, elementOf(value)) ||
        (usesBits && !elementOf(value).isInteger(1) && !op->getNumRegions()))
      isNew |= active.insert(value).second;
  return isNew;
}

void Reverser::markActive(ArrayRef<Operation *> ops) {
  for (Operation *op : ops) {
    // What a loop carries is active from its first op on, if any op makes it
    // so.
    for (bool isNew = true; isNew;) {
      if (isa<scf::ForOp, scf::IfOp>(op))
        for (Region &region : op->getRegions())
          markActive(
              llvm::to_vector(llvm::make_pointer_range(region.getOps())));
      isNew = markOne(op) && isa<scf::ForOp>(op);
    }
  }
}

Type Reverser::elementFor(Value value) const {
  return gradientType(value.getParentBlock()->getParentOp(), elementOf(value));
}

void Reverser::add(Value value, Value adjoint) {
  if (!adjoint || !isActive(value) || isa<IntegerType>(elementOf(value)))
    return;
  adjoint = b.broadcast(b.cast(adjoint, elementFor(value)), value.getType());
  Value &total = adjoints[value];
  total = total ? b.apply<AddOp>(total, adjoint) : adjoint;
}

Value Reverser::adjointOrZero(Value value) {
  Value adjoint = adjointOf(value);
  return adjoint ? adjoint
                 : b.broadcast(b.zero(elementFor(value)), value.getType());
}

Value Reverser::number(double value, Value like) {
  return b.constant(b.getF64FloatAttr(value), elementOf(like));
}

static bool isFinite(Value factor) {
  if (auto constant = dyn_cast_if_present<FloatAttr>(splatConstant(factor)))
    return constant.getValue().isFinite();
  Operation *maker = beforeBroadcasts(factor).getDefiningOp();
  if (auto choice = dyn_cast_if_present<SelectOp>(maker);
      choice && splatConstant(choice.getB()) && isFinite(choice.getB()) &&
      isFinite(choice.getC()))
    return true;
  return maker && maker->hasAttr(kFinite);
}

Value Reverser::times(Value adjoint, Value factor) {
  auto constant = dyn_cast_if_present<FloatAttr>(splatConstant(factor));
  if (constant && constant.getValueAsDouble() == 1)
    return adjoint;
  Value zero = number(0, adjoint),
        product = b.apply<MulOp>(adjoint, b.cast(factor, elementOf(adjoint)));
  if (isFinite(factor) || isPositive(factor))
    return product;
  Value isLeftOut = b.apply<EqOp>(adjoint, zero);
  // If only a NaN is replaced, this too can be differentiated at zero.
  if (!deriver.isOnce)
    isLeftOut = b.both(isLeftOut, b.apply<NeOp>(product, product));
  return b.apply<SelectOp>(isLeftOut, zero, product);
}

Value narrowed(TileBuilder &b, Value adjoint, Type element) {
  auto cast = adjoint.getDefiningOp<CastOp>();
  return cast && elementOf(cast->getOperand(0)) == element &&
                 elementOf(adjoint) == gradientType(cast, element)
             ? cast->getOperand(0)
             : b.cast(adjoint, element);
}

void Reverser::reverse(ArrayRef<Operation *> ops) {
  Location outer = b.getLoc();
  for (Operation *op : llvm::reverse(ops)) {
    auto named = dyn_cast<NameLoc>(op->getLoc());
    b.setLoc(named ? named.getChildLoc() : op->getLoc());
    reverseOne(op);
  }
  b.setLoc(outer);
}

void Reverser::reverseOne(Operation *op) {
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return reverseIf(branch);
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return reverseFor(loop);
  auto access = dyn_cast<AccessOp>(op);
  if (access && writes(access))
    return add(access.getData(), memory.take(b, access));
  if (llvm::none_of(op->getResults(),
                    [&](Value result) { return adjointOf(result); }))
    return;
  Value adjoint = adjointOf(op->getResult(0)), source = op->getOperand(0);
  TypeSwitch<Operation *>(op)
      .Case<LoadOp, GatherOp>([&](auto read) {
        if (isActive(read.getPad()) ||
            llvm::any_of(read.getIndices(),
                         [&](Value index) { return isActive(index); }))
          deriver.refuse(op->getLoc())
              << "this read's pad or index changes with an input; put "
                 "stop_gradient around that";
        else
          memory.give(b, access, adjoint);
      })
      .Case([&](ElementwiseOp each) { reverseElementwise(each, adjoint); })
      .Case([&](BroadcastOp) { add(source, sumTo(adjoint, source)); })
      .Case([&](ReshapeOp) { add(source, reshapedLike(adjoint, source)); })
      .Case([&](PermuteOp permute) {
        SmallVector<int32_t> back(permute.getOrder().size());
        for (auto [axis, from] : llvm::enumerate(permute.getOrder()))
          back[from] = static_cast<int32_t>(axis);
        add(source, PermuteOp::create(
                        b, withElement(source.getType(), elementOf(adjoint)),
                        adjoint, back));
      })
      .Case([&](SplitOp split) {
        Value first = adjointOrZero(split.getFirst());
        add(source,
            JoinOp::create(b, withElement(source.getType(), elementOf(first)),
                           first, adjointOrZero(split.getSecond())));
      })
      .Case([&](JoinOp join) {
        Type half = withElement(source.getType(), elementOf(adjoint));
        auto split = SplitOp::create(b, half, half, adjoint);
        add(source, split.getFirst());
        add(join.getSecond(), split.getSecond());
      })
      .Case([&](TakeOp take) {
        add(source, untake(adjoint, take.getIndices(), source));
      })
      .Case([&](SortOp sort) { reverseSort(sort, adjoint); })
      .Case([&](DotOp dot) { reverseDot(dot, adjoint); })
      .Case([&](ReduceOp reduce) { reverseReduce(reduce); })
      .Case([&](ScanOp scan) { reverseScan(scan); })
      .Default([&](Operation *) {
        deriver.refuse(op->getLoc())
            << "this " << op->getName().stripDialect()
            << " has none; put stop_gradient around its result";
      });
}

} // namespace tilewright::tile
