//===- Shifts.cpp - Maxima that no result depends on ----------------------===//

#include "passes/grad/Shifts.h"

#include "dialect/tile/Broadcasts.h"
#include "dialect/tile/Size.h"
#include "passes/Passes.h"
#include "passes/analysis/CostModel.h"
#include "passes/shape/Masks.h"
#include "passes/shape/Moments.h"
#include "passes/shape/Skipping.h"

#include "mlir/Analysis/SliceAnalysis.h"

#include <numbers>

using namespace mlir;

namespace tilewright::tile {

namespace {
/// What becomes of a value when `d` is added to the maximum: `d * rate` is
/// added to it or, if it `scales`, it is multiplied by `exp(d * rate)`.
struct Change {
  double rate = 0;
  bool scales = false;
  /// For each axis: the maximum's axis that `d` varies along there, or -1.
  SmallVector<int> axes = {};

  bool is(bool scaling) const { return rate == 0 || scales == scaling; }
  Change times(double factor, bool scaling) const {
    return {rate * factor, scaling, axes};
  }
  bool operator==(const Change &) const = default;
};
/// Empty if the value changes in some other way.
using Outcome = std::optional<Change>;
} // namespace

static std::optional<double> numberOf(Value value) {
  auto real = dyn_cast_if_present<FloatAttr>(splatConstant(value));
  return real ? std::optional(real.getValueAsDouble()) : std::nullopt;
}

/// Of a sum or difference of shifts, or else a product or quotient of scales.
static Outcome joined(const Change &x, const Change &y, double sign,
                      bool scales) {
  if (!x.is(scales) || !y.is(scales) ||
      (x.rate != 0 && y.rate != 0 && x.axes != y.axes))
    return std::nullopt;
  return Change{x.rate + sign * y.rate, scales, x.rate != 0 ? x.axes : y.axes};
}

static Outcome afterElementwise(ElementwiseOp op, ArrayRef<Change> given) {
  using Kind = ElementwiseKind;
  using std::numbers::ln2;
  const Change &x = given.front(), &y = given.back();
  auto turned = [&](bool scales, double factor) {
    return x.scales == scales ? Outcome(x.times(factor, !scales))
                              : std::nullopt;
  };
  switch (Kind kind = op.getKind()) {
  case Kind::Cast:
    return isa<IntegerType>(elementOf(op->getResult(0))) ? Outcome() : x;
  case Kind::Neg:
    return x.times(x.scales ? 1 : -1, x.scales);
  case Kind::Add:
  case Kind::Sub:
    return x.scales && x == y ? x
                              : joined(x, y, kind == Kind::Add ? 1 : -1, false);
  case Kind::Mul:
  case Kind::Div:
  case Kind::FastDiv:
    if (std::optional<double> number = numberOf(op->getOperand(1));
        number && !x.scales)
      return x.times(kind == Kind::Mul ? *number : 1 / *number, false);
    return joined(x, y, kind == Kind::Mul ? 1 : -1, true);
  case Kind::Exp:
  case Kind::FastExp:
    return turned(false, 1);
  case Kind::Exp2:
  case Kind::FastExp2:
    return turned(false, ln2);
  case Kind::Log:
  case Kind::FastLog:
    return turned(true, 1);
  case Kind::Select:
    for (unsigned kept : {1, 2})
      if (x.rate == 0 && numberOf(op->getOperand(3 - kept)) ==
                             (given[kept].scales ? 0 : -INFINITY))
        return given[kept];
    return std::nullopt;
  default:
    return std::nullopt;
  }
}

static Outcome afterReshape(ReshapeOp op, Change x) {
  ShapeRef from = shapeOf(op.getSource()), to = shapeOf(op.getResult());
  auto isLong = std::not_fn(isOne);
  if (!llvm::equal(llvm::make_filter_range(from, isLong),
                   llvm::make_filter_range(to, isLong)))
    return std::nullopt;
  SmallVector<int> left;
  for (auto [extent, axis] : llvm::zip(from, x.axes))
    if (isLong(extent))
      left.insert(left.begin(), axis);
  x.axes = llvm::map_to_vector(to, [&](Attribute extent) {
    return isLong(extent) ? left.pop_back_val() : -1;
  });
  return x;
}

static Outcome after(Operation *op, ArrayRef<Change> given) {
  Change x = given.front();
  bool onlyFirst = llvm::all_of(
      given.drop_front(), [](const Change &each) { return each.rate == 0; });
  if (auto elementwise = dyn_cast<ElementwiseOp>(op))
    return afterElementwise(elementwise, given);
  if (auto reshape = dyn_cast<ReshapeOp>(op))
    return afterReshape(reshape, x);
  if (isa<BroadcastOp>(op)) {
    x.axes.insert(x.axes.begin(),
                  shapeOf(op->getResult(0)).size() - x.axes.size(), -1);
    return x;
  }
  if (auto reduce = dyn_cast<ReduceOp>(op); reduce && onlyFirst && x.scales &&
                                            isNamed<AddOp>(reduce, 0) &&
                                            x.axes[reduce.getAxis()] < 0)
    return x;
  if (auto dot = dyn_cast<DotOp>(op);
      dot && onlyFirst && x.scales && x.axes.back() < 0 &&
      x.axes.size() == shapeOf(dot.getType()).size() &&
      isZeroConstant(dot.getAcc()))
    return x;
  return std::nullopt;
}

bool cancelsOut(ReduceOp op) {
  if (!isNamed<MaxOp>(op, -INFINITY))
    return false;
  Change first = {1};
  for (auto [axis, extent] : llvm::enumerate(shapeOf(op.getResult(0))))
    first.axes.push_back(isOne(extent) ? -1 : static_cast<int>(axis));
  DenseMap<Value, Change> changes = {{op.getResult(0), first}};
  auto isChanged = [&](Value value) { return changes.contains(value); };
  for (Operation *next = op->getNextNode(); next; next = next->getNextNode()) {
    if (llvm::any_of(collect(next), [&](Operation *inner) {
          return llvm::any_of(inner->getOperands(), isChanged);
        }))
      return false;
    if (llvm::none_of(next->getOperands(), isChanged))
      continue;
    Outcome outcome =
        after(next, llvm::map_to_vector(next->getOperands(), [&](Value x) {
                return changes.lookup(x);
              }));
    if (!outcome)
      return false;
    if (outcome->rate != 0)
      changes[next->getResult(0)] = *outcome;
  }
  return true;
}

/// Whether it is `exp(x - max(x))`, with a maximum that cancels out.
static bool isShiftedExp(Operation *op) {
  auto difference = isa_and_present<ExpOp, FastExpOp>(op)
                        ? op->getOperand(0).getDefiningOp<SubOp>()
                        : SubOp();
  auto top = difference
                 ? beforeBroadcasts(difference.getB()).getDefiningOp<ReduceOp>()
                 : ReduceOp();
  return top && top->hasAttr(kCancels) &&
         top.getInputs()[0] == difference.getA();
}

/// Whether nothing that is made from `op` jumps when that changes by a
/// rounding.
static bool leadsSmoothly(Operation *op) {
  SetVector<Operation *> users;
  getForwardSlice(op, &users);
  return llvm::all_of(users, [](Operation *user) {
    auto reduce = dyn_cast<ReduceOp>(user);
    if (reduce || isa_and_present<ReduceOp>(user->getParentOp()))
      return !reduce || reduce->hasAttr(kCancels) || isNamed<AddOp>(reduce, 0);
    return isa<StoreOp, DotOp, BroadcastOp, ReshapeOp, PermuteOp, AddOp, SubOp,
               NegOp, MulOp, DivOp, FmaOp, SelectOp, ExpOp, FastExpOp, TanhOp,
               SigmoidOp>(user) ||
           (isa<CastOp>(user) &&
            !isa<IntegerType>(elementOf(user->getResult(0))));
  });
}

void findShifts(KernelOp kernel) {
  for (ReduceOp op : collect<ReduceOp>(kernel))
    if (cancelsOut(op))
      op->setAttr(kCancels, UnitAttr::get(op.getContext()));
  for (DivOp op : collect<DivOp>(kernel)) {
    Value divisor = beforeBroadcasts(op.getB());
    auto sum = divisor.getDefiningOp<ReduceOp>();
    if (divisor == op.getB() || !isa<Float32Type>(elementOf(divisor)) ||
        op->use_empty() || !leadsSmoothly(op) ||
        !(isPositive(divisor) ||
          (sum && isNamed<AddOp>(sum, 0) &&
           isShiftedExp(sum.getInputs()[0].getDefiningOp()))))
      continue;
    TileBuilder b(op);
    Value one = b.constant(b.getF64FloatAttr(1), b.getF32Type());
    op.replaceAllUsesWith(
        b.apply<MulOp>(op.getA(), b.apply<DivOp>(one, divisor)));
  }
  for (ExpOp op : collect<ExpOp>(kernel))
    if (isShiftedExp(op) && hasDot(kernel) && elementOf(op.getType()).isF32()) {
      op.replaceAllUsesWith(
          TileBuilder(op).apply<FastExpOp>(op->getOperand(0)));
      op.erase();
    }
}

} // namespace tilewright::tile
