//===- Rescale.cpp - Sums that need not wait for a maximum ----------------===//

#include "passes/shape/Rescale.h"

#include "dialect/tile/Size.h"
#include "dialect/tile/Verify.h"
#include "passes/Passes.h"
#include "passes/analysis/Notes.h"
#include "passes/analysis/Remarks.h"
#include "passes/product/Dots.h"
#include "passes/shape/Masks.h"
#include "passes/shape/Moments.h"
#include "passes/shape/Roller.h"
#include "passes/shape/Skipping.h"

#include "dialect/tile/Broadcasts.h"
#include "llvm/ADT/MapVector.h"

#include <cfloat>
#include <numbers>

using namespace mlir;

namespace tilewright::tile {

static Value real(TileBuilder &b, double number, Type element) {
  return b.constant(b.getF64FloatAttr(number), element);
}

static bool isConstant(Value value, double number) {
  auto constant = dyn_cast_if_present<FloatAttr>(splatConstant(value));
  return constant && constant.getValueAsDouble() == number;
}

static Value lowest(TileBuilder &b, Type element) {
  return real(b, element.isF64() ? -DBL_MAX : -FLT_MAX, element);
}

namespace {
/// The operands by which a sink's terms come from an exponential, the sink's
/// own first.
using Path = SmallVector<OpOperand *>;
constexpr size_t kLongestPath = 8;

/// What the terms of some sums are the exponential of.
struct Scores {
  /// The scores, before the positive scalar `scale` multiplies or `divides`
  /// them.
  Value raw;
  Value scale;
  bool divides = false;
  Value top, terms;
  SmallVector<Path> paths;

  Value scaled(TileBuilder &b, Value value) const {
    return !scale    ? value
           : divides ? b.apply<DivOp>(value, scale)
                     : b.apply<MulOp>(value, scale);
  }
};

class Rescaler {
public:
  Rescaler(KernelOp kernel, Attribute extent)
      : kernel(kernel), extent(extent), runs(hasDot(kernel)) {}

  void run(Block &block) {
    llvm::MapVector<std::pair<Value, int>, Scores> all;
    SmallVector<Operation *> sinks;
    for (Operation &op : block) {
      if (isSink(&op))
        sinks.push_back(&op);
      if (isSink(&op) || usesLate(&op))
        late.insert(&op);
    }
    for (Operation *sink : sinks)
      if (Path path = findPath(sink); !path.empty())
        all[{differenceOf(path).getA(), isBinary(path)}].paths.push_back(path);
    for (auto &[key, scores] : all) {
      SmallVector<ReduceOp> maxima;
      for (ReduceOp op : block.getOps<ReduceOp>())
        if (isSink(op) && isNamed<MaxOp>(op, -INFINITY) &&
            op.getInputs()[0] == key.first)
          maxima.push_back(op);
      rewrite(key.first, key.second, scores, maxima);
    }
    if (all.empty())
      return;
    eraseDeadOps(kernel);
    // Whatever still waits for the maximum must not end its round.
    for (Operation *op :
         llvm::to_vector(llvm::make_pointer_range(llvm::reverse(block))))
      if (isa<ElementwiseOp, BroadcastOp>(op) && late.contains(op))
        sinkToFirstUser(op);
    postponeUses(block, extent);
  }

private:
  bool isWide(Value value) const {
    return llvm::is_contained(shapeOf(value), extent);
  }
  unsigned wideAxis(Value value) const {
    return llvm::find(shapeOf(value), extent) - shapeOf(value).begin();
  }
  bool isSink(Operation *op) const {
    auto reduce = dyn_cast<ReduceOp>(op);
    return reduce ? shapeOf(reduce.getInputs()[0])[reduce.getAxis()] == extent
                  : isa<DotOp>(op) && depthOf(cast<DotOp>(op)) == extent;
  }

  /// Whether it has to wait for a sum or the like along the extent.
  bool isLate(Value value) const {
    return late.contains(value.getDefiningOp());
  }
  bool usesLate(Operation *op) const {
    bool uses = false;
    op->walk([&](Operation *inner) {
      uses |= llvm::any_of(inner->getOperands(),
                           [&](Value operand) { return isLate(operand); });
    });
    return uses;
  }

  /// Whether it is the same all along the extent.
  bool isLevel(Value value, unsigned depth = 4) const {
    Operation *op = value.getDefiningOp();
    return !isWide(value) ||
           (depth && isa_and_present<BroadcastOp, ElementwiseOp>(op) &&
            llvm::all_of(op->getOperands(), [&](Value operand) {
              return isLevel(operand, depth - 1);
            }));
  }
  /// Such a tile, with the extent cut to 1.
  Value level(TileBuilder &b, Value value) const {
    Operation *op = value.getDefiningOp();
    if (!isWide(value))
      return value;
    auto operands = llvm::map_to_vector(
        op->getOperands(), [&](Value operand) { return level(b, operand); });
    return isa<BroadcastOp>(op) ? operands[0] : b.elementwiseLike(op, operands);
  }

  static SubOp differenceOf(const Path &path) {
    return path.back()
        ->get()
        .getDefiningOp()
        ->getOperand(0)
        .getDefiningOp<SubOp>();
  }
  static bool isBinary(const Path &path) {
    return isa<Exp2Op, FastExp2Op>(path.back()->get().getDefiningOp());
  }
  static bool narrows(const Path &path) {
    return llvm::any_of(llvm::drop_begin(path), [](OpOperand *step) {
      return isa<CastOp>(step->getOwner());
    });
  }
  /// The operand of a step that is not on the path: a factor or a condition.
  static Value otherOf(OpOperand *step) {
    Operation *op = step->getOwner();
    return isa<CastOp>(op) ? Value()
                           : op->getOperand(!isa<SelectOp>(op) &&
                                            !step->getOperandNumber());
  }

  /// Whether the step's result is in proportion to that operand.
  bool isLinear(OpOperand &step) const {
    Operation *op = step.getOwner();
    unsigned number = step.getOperandNumber();
    if (isa<CastOp>(op))
      return llvm::all_of(
          possibleTypes(op, elementOf(op->getResult(0))),
          [](Type type) { return isa<FloatType>(type) && !isFloat8(type); });
    // One reduction could not tell the NaNs that a mask hides from the others.
    if (!runs && isa<SelectOp>(op) && !isLevel(op->getOperand(0)))
      return false;
    bool fits = isa<SelectOp>(op)
                    ? number && isZeroConstant(op->getOperand(3 - number))
                    : isa<MulOp>(op) || (isa<DivOp, FastDivOp>(op) && !number);
    return fits && (!isLate(otherOf(&step)) || isLevel(otherOf(&step)));
  }

  /// Goes on from the last operand of `path` to an exponential.
  bool extend(Path &path) const {

    Value value = path.back()->get();
    Operation *op = value.getDefiningOp();
    if (!isLate(value) || isLevel(value) || path.size() > kLongestPath ||
        op->getBlock() != path.front()->getOwner()->getBlock())
      return false;
    if (isa<ExpOp, FastExpOp, Exp2Op, FastExp2Op>(op)) {
      SubOp difference = differenceOf(path);
      return difference && isa<Float32Type, Float64Type>(elementOf(value)) &&
             llvm::count(shapeOf(value), extent) == 1 &&
             !isLate(difference.getA()) && isLevel(difference.getB());
    }
    for (OpOperand &step : op->getOpOperands()) {
      path.push_back(&step);
      if (isLinear(step) && extend(path))
        return true;
      path.pop_back();
    }
    return false;
  }

  /// Empty unless `sink` sums terms that can be rescaled.
  Path findPath(Operation *sink) const {
    auto reduce = dyn_cast<ReduceOp>(sink);
    if ((reduce && !isNamed<AddOp>(reduce, 0)) ||
        !isa<Float32Type, Float64Type>(elementOf(sink->getResult(0))))
      return {};
    for (unsigned side : llvm::seq<unsigned>(reduce ? 1 : 2)) {
      Path path = {&sink->getOpOperand(side)};
      if ((!reduce && isLate(sink->getOperand(1 - side))) || !extend(path))
        continue;
      // Without the factors that move out, weights might not fit a narrow type.
      auto steps = llvm::drop_begin(path);
      if (!narrows(path) || llvm::none_of(steps, [&](OpOperand *step) {
            return !isa<CastOp, SelectOp>(step->getOwner()) &&
                   !isLevel(otherOf(step));
          }))
        return path;
    }
    return {};
  }

  /// `value` without a positive factor, which is noted in `scores`. A mask of
  /// -inf is the same with or without it.
  Value unscale(TileBuilder &b, Value value, Scores &scores,
                unsigned depth = 3) const {
    Operation *op = value.getDefiningOp();
    if (auto select = dyn_cast_if_present<SelectOp>(op))
      for (unsigned kept : {1, 2})
        if (isConstant(op->getOperand(3 - kept), -INFINITY)) {
          SmallVector<Value> operands(op->getOperands());
          operands[kept] = unscale(b, operands[kept], scores, depth);
          if (!scores.scale)
            return value;
          Value made = b.elementwiseLike(op, operands);
          made.setLoc(op->getLoc());
          return made;
        }
    if (auto select = dyn_cast_if_present<SelectOp>(op);
        select && depth && isScalarAtHeart(select.getA())) {
      std::array<Scores, 2> sides;
      std::array<Value, 2> raws = {select.getB(), select.getC()};
      for (auto [raw, side] : llvm::zip(raws, sides)) {
        Value found = unscale(b, raw, side, depth - 1);
        if (side.scale && !side.divides)
          raw = found;
        else
          side.scale = real(b, 1, elementOf(value));
      }
      if (raws[0] == select.getB() && raws[1] == select.getC())
        return value;
      Value condition = beforeBroadcasts(select.getA());
      scores.scale =
          b.apply<SelectOp>(condition, sides[0].scale, sides[1].scale);
      return b.apply<SelectOp>(condition, raws[0], raws[1]);
    }
    for (unsigned factor : {1, 0}) {
      if (!isa_and_present<MulOp, DivOp>(op) || (isa<DivOp>(op) && !factor) ||
          !isScalarAtHeart(op->getOperand(factor)))
        continue;
      Value scale = beforeBroadcasts(op->getOperand(factor)),
            raw = op->getOperand(1 - factor);
      scores.divides = isa<DivOp>(op);
      scores.scale = scale;
      if (isPositive(scale))
        return raw;
      // Any other is tested when the kernel runs, and stays in if it fails.
      Type element = elementOf(scale);
      Value suits =
          b.both(b.apply<GeOp>(scale, real(b, 1 / kMostScale, element)),
                 b.apply<LeOp>(scale, real(b, kMostScale, element)));
      scores.scale = b.apply<SelectOp>(suits, scale, real(b, 1, element));
      return b.apply<SelectOp>(suits, raw,
                               b.elementwiseLike(op, op->getOperands()));
    }
    return value;
  }

  template <typename Op>
  Value noted(Value value) const {
    cast<Op>(value.getDefiningOp())->setAttr(kRunning, extent);
    return value;
  }

  /// The maximum and the terms, for a loop that rescales as it goes.
  void makeRunning(TileBuilder &b, Value value, bool isBinary,
                   Scores &scores) const {
    Type element = elementOf(value);
    unsigned axis = wideAxis(value);
    Value none = real(b, -INFINITY, element);
    // Once this is cut into chunks, it is the one mask that the last needs.
    scores.raw = noted<SelectOp>(
        b.apply<SelectOp>(isBelow(b, value.getType(), axis, extent),
                          unscale(b, value, scores), none));
    scores.top = b.reduce(MaxOp::getOperationName(), scores.raw, none, axis);
    Value shift = noted<MaxOp>(b.apply<MaxOp>(scores.top, lowest(b, element)));
    // The difference is exact near the maximum, however large that is.
    scores.terms = b.apply<FastExp2Op>(noted<MulOp>(b.apply<MulOp>(
        b.apply<SubOp>(scores.raw, shift),
        scores.scaled(b,
                      real(b, isBinary ? 1 : std::numbers::log2e, element)))));
    if (element.isF32() && llvm::any_of(scores.paths, narrows))
      scores.terms.getDefiningOp()->getOperand(0).getDefiningOp()->setAttr(
          kExponent, b.getUnitAttr());
  }

  /// The steps of `path` that vary along the extent, applied to `terms`.
  Value weigh(TileBuilder &b, const Path &path, Value terms) const {
    for (OpOperand *step : llvm::reverse(llvm::drop_begin(path))) {
      if (Value other = otherOf(step); other && isLevel(other))
        continue;
      SmallVector<Value> operands(step->getOwner()->getOperands());
      operands[step->getOperandNumber()] = terms;
      terms = b.elementwiseLike(step->getOwner(), operands);
    }
    return terms;
  }

  /// A scalar that must hold for a select on `condition` to leave anything out,
  /// as an option does that switches a mask on. Null if there is none.
  static Value mayLeaveOut(Value condition, bool keepsFirst) {
    auto choice = condition.getDefiningOp<SelectOp>();
    auto otherwise = dyn_cast_if_present<BoolAttr>(
        choice ? splatConstant(choice.getC()) : Attribute());
    return otherwise && otherwise.getValue() == keepsFirst &&
                   isScalarAtHeart(choice.getA())
               ? beforeBroadcasts(choice.getA())
               : Value();
  }

  /// The other steps, applied to the sum of those terms. The result takes the
  /// place of the path's sink.
  void finish(const Path &path, const Scores &scores, Value sum) const {
    Operation *sink = path.front()->getOwner();
    TileBuilder b(sink);
    Type element = elementOf(sum);
    Value zero = b.zero(element), one = real(b, 1, element);
    // The factors are gathered, so that the sum is multiplied only once.
    Value factor = b.cast(
        b.elementwiseLike(path.back()->get().getDefiningOp(),
                          b.apply<SubOp>(scores.scaled(b, scores.top),
                                         level(b, differenceOf(path).getB()))),
        element);
    Value result = sum;
    for (OpOperand *step : llvm::reverse(llvm::drop_begin(path))) {
      Operation *op = step->getOwner();
      Value other = otherOf(step);
      bool isFirst = step->getOperandNumber() == 1;
      if (!other || !isLevel(other)) {
        // What was left out does not show a NaN of the factors so far.
        if (isa<SelectOp>(op))
          factor = b.apply<SelectOp>(
              b.both(mayLeaveOut(other, isFirst), b.apply<EqOp>(sum, zero)),
              zero, factor);
      } else if (isa<SelectOp>(op)) {
        result = b.apply<MulOp>(result, std::exchange(factor, one));
        result = b.apply<SelectOp>(level(b, other), isFirst ? result : zero,
                                   isFirst ? zero : result);
      } else {
        other = b.cast(level(b, other), element);
        factor = b.apply<MulOp>(
            factor, isa<MulOp>(op) ? other : b.apply<DivOp>(one, other));
      }
    }
    result = b.apply<MulOp>(
        result, b.apply<SelectOp>(b.apply<EqOp>(b.size(extent), b.index(0)),
                                  zero, factor));
    if (auto dot = dyn_cast<DotOp>(sink); dot && !isZeroConstant(dot.getAcc()))
      result = b.apply<AddOp>(result, dot.getAcc());
    sink->getResult(0).replaceAllUsesWith(result);
    remark(sink, "shares a round with the maximum that it waits for, by "
                 "rescaling its sum");
  }

  /// One reduction for the maximum and a sum. Each of its elements starts as
  /// its own maximum, with its weight as the sum.
  Value reduceTogether(TileBuilder &b, const Path &path, Scores &scores) const {
    Value value = scores.raw;
    Type element = elementOf(value);
    Value none = real(b, -INFINITY, element), zero = b.zero(element),
          weights =
              weigh(b, path, b.broadcast(real(b, 1, element), value.getType()));
    Type sumType = elementOf(weights);
    auto op = ReduceOp::create(
        b,
        SmallVector<Type>(
            2, valueType(reducedShape(value, wideAxis(value)), element)),
        ValueRange{value, b.cast(weights, element)}, ValueRange{none, zero},
        wideAxis(value));
    ValueRange x =
        b.createBlock(&op.getCombiner(), {}, SmallVector<Type>(4, element),
                      SmallVector<Location>(4, b.getLoc()))
            ->getArguments();
    Value top = b.apply<MaxOp>(x[0], x[2]), isFirst = b.apply<GeOp>(x[0], x[2]),
          apart = b.apply<SubOp>(b.apply<MinOp>(x[0], x[2]),
                                 b.apply<MaxOp>(top, lowest(b, element))),
          decay =
              isBinary(path) ? b.apply<Exp2Op>(apart) : b.apply<ExpOp>(apart);
    YieldOp::create(
        b, ValueRange{top, b.apply<FmaOp>(
                               b.apply<SelectOp>(isFirst, x[3], x[1]), decay,
                               b.apply<SelectOp>(isFirst, x[1], x[3]))});
    b.setInsertionPointAfter(op);
    scores.top = op.getResult(0);
    return b.cast(b.apply<SelectOp>(b.apply<EqOp>(scores.top, none), zero,
                                    op.getResult(1)),
                  sumType);
  }

  void rewrite(Value value, bool isBinary, Scores &scores,
               ArrayRef<ReduceOp> maxima) {
    Operation *first = scores.paths.front().front()->getOwner();
    if (!maxima.empty() && maxima.front()->isBeforeInBlock(first))
      first = maxima.front();
    TileBuilder b(first);
    scores.raw = value;
    if (runs)
      makeRunning(b, value, isBinary, scores);
    for (const Path &path : scores.paths) {
      Operation *sink = path.front()->getOwner();
      TileBuilder at(sink);
      if (!runs) {
        finish(path, scores, reduceTogether(at, path, scores));
        continue;
      }
      Value terms = weigh(at, path, scores.terms), acc;
      if (auto dot = dyn_cast<DotOp>(sink))
        acc = at.broadcast(at.zero(elementOf(dot.getAcc())), dot.getType());
      Operation *sum = at.clone(*sink);
      sum->setOperand(path.front()->getOperandNumber(), terms);
      if (acc)
        sum->setOperand(2, acc);
      finish(path, scores, sum->getResult(0));
    }
    if (runs)
      for (ReduceOp op : maxima)
        op.getResult(0).replaceAllUsesWith(scores.scaled(b, scores.top));
  }

  KernelOp kernel;
  Attribute extent;
  bool runs;
  DenseSet<Operation *> late;
};
} // namespace

void rescaleSums(KernelOp kernel, Attribute extent) {
  SetVector<Block *> blocks;
  for (Operation *op : collect(kernel))
    if (isa<ExpOp, FastExpOp, Exp2Op, FastExp2Op>(op) &&
        llvm::is_contained(shapeOf(op->getResult(0)), extent))
      blocks.insert(op->getBlock());
  eraseDeadOps(kernel);
  for (Block *block : blocks)
    Rescaler(kernel, extent).run(*block);
}

/// An op of this type that is noted as running, and uses `value` through at
/// most `depth` others.
template <typename Op>
static Op runningUser(Value value, unsigned depth) {
  for (Operation *user : value.getUsers()) {
    if (isa<Op>(user) && user->hasAttr(kRunning))
      return cast<Op>(user);
    if (Op found =
            depth ? runningUser<Op>(user->getResult(0), depth - 1) : Op())
      return found;
  }
  return {};
}

std::optional<RunningMax> RunningMax::of(Value top) {
  auto shift = runningUser<MaxOp>(top, 0);
  if (!shift)
    return std::nullopt;
  // A loop that is being made has a copy of what follows.
  for (Operation *spread : shift->getUsers())
    if (spread->getBlock() == shift->getBlock())
      if (auto exponent = runningUser<MulOp>(spread->getResult(0), 1))
        return RunningMax{shift, exponent};
  return std::nullopt;
}

Value RunningMax::decay(TileBuilder &b, Value from, Value to) const {
  return b.apply<FastExp2Op>(b.apply<MulOp>(
      b.apply<SubOp>(from, b.apply<MaxOp>(to, lowest(b, elementOf(to)))),
      beforeBroadcasts(MulOp(exponent).getB())));
}

static bool isMadeFrom(Value tile, Operation *source, size_t depth) {
  Operation *op = tile.getDefiningOp();
  return op == source || (depth && isa_and_present<ElementwiseOp>(op) &&
                          llvm::any_of(op->getOperands(), [&](Value operand) {
                            return isMadeFrom(operand, source, depth - 1);
                          }));
}

bool RunningMax::scales(Operation *sink) const {
  return llvm::any_of(sink->getOperands(), [&](Value operand) {
    return isMadeFrom(operand, exponent, kLongestPath);
  });
}

bool endsItself(Value tile, Attribute extent) {
  Operation *op = tile.getDefiningOp();
  if (!op || op->hasAttr(kRunning))
    return op && op->getAttr(kRunning) == extent;
  if (auto select = dyn_cast<SelectOp>(op))
    return llvm::all_of(op->getOperands().drop_front(), [&](Value side) {
      return isZeroConstant(side) || endsItself(side, extent);
    });
  return isa<CastOp, FastExp2Op>(op) && endsItself(op->getOperand(0), extent);
}

} // namespace tilewright::tile
