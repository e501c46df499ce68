//===- Skipping.cpp - What a mask saves a loop ----------------------------===//

#include "passes/shape/Skipping.h"

#include "dialect/tile/Broadcasts.h"
#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/Notes.h"
#include "passes/analysis/Remarks.h"

#include "mlir/Analysis/TopologicalSortUtils.h"

using namespace mlir;

namespace tilewright::tile {

static std::optional<double> numberOf(Value value) {
  Attribute constant = splatConstant(value);
  if (auto integer = dyn_cast_if_present<IntegerAttr>(constant))
    return double(integer.getValue().getSExtValue());
  if (auto real = dyn_cast_if_present<FloatAttr>(constant))
    return real.getValueAsDouble();
  return std::nullopt;
}

/// Whether it is far from both zero and infinity in f32. A size is taken to be
/// at least 1, since it is that of a tile which has elements.
static bool isPositive(Value value, int depth) {
  constexpr double most = kMostScale;
  if (std::optional<double> number = numberOf(value))
    return *number >= 1 / most && *number <= most;
  Operation *op = value.getDefiningOp();
  if (isa_and_present<BroadcastOp>(op) ||
      (isa_and_present<CastOp>(op) &&
       isa<Float32Type, Float64Type>(elementOf(value))))
    return isPositive(op->getOperand(0), depth);
  if (auto size = dyn_cast_if_present<SizeOp>(op))
    return isa<SizeSymbolAttr>(size.getValue());
  if (!op || !depth || !isa<Float32Type, Float64Type>(elementOf(value)))
    return isa_and_present<DimOp>(op);
  if (isa<PowOp>(op))
    return std::abs(numberOf(op->getOperand(1)).value_or(most)) <= 1 &&
           isPositive(op->getOperand(0), depth);
  return isa<SqrtOp, RsqrtOp, MulOp, DivOp>(op) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return isPositive(operand, depth + 1 - int(op->getNumOperands()));
         });
}

bool isPositive(Value value) { return isPositive(value, /*depth=*/3); }

namespace {
enum class Known : uint8_t { Nothing, Zero, MinusInfinity, True };

/// What the tiles of a loop are at a position where a claim holds of no
/// element. Values that the mask does not reach are taken to be finite.
class MaskedOut {
public:
  MaskedOut(Claim claim, ArrayRef<Operation *> slice) {
    known[claim.condition] = claim.truth ? Known::Zero : Known::True;
    for (Operation *op : slice)
      if (op->getNumResults() == 1)
        known.try_emplace(op->getResult(0), evaluate(op));
  }

  bool leavesAlone(Operation *sink) const {
    if (auto dot = dyn_cast<DotOp>(sink))
      return of(dot.getA()) == Known::Zero || of(dot.getB()) == Known::Zero;
    if (isPlainSum(sink))
      return of(cast<AtomicOp>(sink).getValue()) == Known::Zero;
    auto reduce = dyn_cast<ReduceOp>(sink);
    return reduce &&
           llvm::all_of(llvm::zip(reduce.getInputs(), reduce.getInits()),
                        [&](auto pair) {
                          auto [input, init] = pair;
                          return of(init) != Known::Nothing &&
                                 of(input) == of(init);
                        });
  }

private:
  Known of(Value value) const {
    std::optional<double> number = numberOf(value);
    return number == 0           ? Known::Zero
           : number == -INFINITY ? Known::MinusInfinity
                                 : known.lookup(value);
  }

  static Known sum(Known x, Known y) {
    return x == Known::MinusInfinity || y == Known::MinusInfinity
               ? Known::MinusInfinity
           : x == y && x == Known::Zero ? x
                                        : Known::Nothing;
  }

  /// `x` times or over `factor`.
  Known scaled(Value x, Value factor) const {
    return of(x) == Known::Zero ||
                   (of(x) == Known::MinusInfinity && isPositive(factor))
               ? of(x)
               : Known::Nothing;
  }

  Known evaluate(Operation *op) const {
    if (op->getNumOperands() == 0)
      return Known::Nothing;
    Value a = op->getOperands().front(),
          b = op->getOperand(op->getNumOperands() > 1);
    auto only = [&](Known wanted, Known result) {
      return of(a) == wanted ? result : Known::Nothing;
    };
    auto product = [&] { return std::max(scaled(a, b), scaled(b, a)); };
    return TypeSwitch<Operation *, Known>(op)
        .Case<BroadcastOp, ReshapeOp, PermuteOp>([&](auto) { return of(a); })
        .Case([&](CastOp cast) {
          return isa<Float32Type, Float64Type>(elementOf(cast.getType())) &&
                         of(a) != Known::True
                     ? of(a)
                     : only(Known::Zero, Known::Zero);
        })
        .Case([&](SelectOp select) {
          Known other = of(select.getC());
          return of(a) == Known::True                     ? of(b)
                 : of(a) == Known::Zero || of(b) == other ? other
                                                          : Known::Nothing;
        })
        .Case([&](DotOp dot) {
          return leavesAlone(dot) ? of(dot.getAcc()) : Known::Nothing;
        })
        .Case([&](AddOp) { return sum(of(a), of(b)); })
        .Case([&](SubOp) {
          return sum(of(a), of(b) == Known::Zero ? of(b) : Known::Nothing);
        })
        .Case([&](MulOp) { return op->hasAttr(kRunning) ? of(a) : product(); })
        .Case<DivOp, FastDivOp>([&](auto) { return scaled(a, b); })
        .Case([&](FmaOp fma) { return sum(product(), of(fma.getC())); })
        .Case([&](MaxOp) {
          return of(a) == Known::MinusInfinity ? of(b)
                 : of(a) == of(b)              ? of(a)
                                               : Known::Nothing;
        })
        .Case<ExpOp, Exp2Op, FastExpOp, FastExp2Op, SigmoidOp>(
            [&](auto) { return only(Known::MinusInfinity, Known::Zero); })
        .Case<NegOp, AbsOp>(
            [&](auto) { return only(Known::Zero, Known::Zero); })
        .Default(Known::Nothing);
  }

  DenseMap<Value, Known> known;
};
} // namespace

SmallVector<Claim> findMasks(ArrayRef<Operation *> sinks,
                             ArrayRef<Operation *> slice, Attribute extent) {
  constexpr size_t mostTried = 16;
  SetVector<Value> conditions;
  for (Operation *op : slice)
    if (isa<SelectOp, CastOp>(op) && !op->hasAttr(kRunning) &&
        elementOf(op->getOperand(0)).isInteger(1) &&
        llvm::is_contained(shapeOf(op->getOperand(0)), extent) &&
        conditions.size() < mostTried)
      conditions.insert(op->getOperand(0));
  SmallVector<Claim> masks;
  for (Value condition : conditions)
    for (bool truth : {true, false})
      if (MaskedOut out({condition, truth}, slice); llvm::all_of(
              sinks, [&](Operation *sink) { return out.leavesAlone(sink); }))
        masks.push_back({condition, truth});
  return masks;
}

Positions positionsLeft(TileBuilder &b, ArrayRef<Claim> masks,
                        Attribute extent) {
  Positions left;
  for (Claim mask : masks) {
    for (Claim part : conjuncts(mask)) {
      auto [first, end] = mayHoldAt(b, part, extent).value_or(Positions());
      if (first)
        left.first = left.first ? b.apply<MaxOp>(left.first, first) : first;
      if (end)
        left.end = left.end ? b.apply<MinOp>(left.end, end) : end;
    }
  }
  return left;
}

/// Moves the tile of `use` into its block, if nothing else uses that. A mask
/// that something does use is copied, so that it is computed only there.
static void pullIn(OpOperand &use) {
  Block *block = use.getOwner()->getBlock();
  Operation *op = use.get().getDefiningOp();
  if (!op || !isa<TileType>(use.get().getType()) ||
      !isa<ElementwiseOp, BroadcastOp, ReshapeOp, IotaOp>(op) ||
      op->getBlock() != block->getParentOp()->getBlock())
    return;
  auto isInside = [&](OpOperand &each) {
    return each.getOwner()->getBlock() == block;
  };
  if (llvm::all_of(op->getUses(), isInside)) {
    op->moveBefore(&block->front());
  } else if (isa<IntegerType>(elementOf(use.get()))) {
    Value shared = use.get();
    op = OpBuilder::atBlockBegin(block).clone(*op);
    shared.replaceUsesWithIf(op->getResult(0), isInside);
  } else {
    return;
  }
  for (OpOperand &operand : op->getOpOperands())
    pullIn(operand);
}

static void guard(SelectOp select, bool keepsFirst) {
  TileBuilder b(select);
  Value kept = keepsFirst ? select.getB() : select.getC(),
        isWhole = isScalarAtHeart(select.getA()) && keepsFirst
                      ? beforeBroadcasts(select.getA())
                      : surelyHolds(b, {select.getA(), keepsFirst});
  if (!isWhole)
    return;
  if (!select->hasAttr(kRunning) && !isScalarAtHeart(select.getA()))
    remark(select, "is left out in the chunks that it would not change");
  auto branch =
      scf::IfOp::create(b, select.getType(), isWhole, /*withElseRegion=*/true);
  select.replaceAllUsesWith(branch.getResult(0));
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, kept);
  b.setInsertionPointToStart(branch.elseBlock());
  select->moveBefore(scf::YieldOp::create(b, select.getResult()));
  for (OpOperand &operand : select->getOpOperands())
    pullIn(operand);
  sortTopologically(branch.elseBlock());
}

void guardMasks(scf::ForOp loop) {
  eraseDeadOps(loop);
  DenseSet<Operation *> fromDots;
  auto isFromDot = [&](Value value) {
    return fromDots.contains(value.getDefiningOp());
  };
  SmallVector<std::pair<SelectOp, bool>> masks;
  for (Operation &op : *loop.getBody()) {
    if (isa<DotOp, scf::ForOp>(op) || llvm::any_of(op.getOperands(), isFromDot))
      fromDots.insert(&op);
    if (auto select = dyn_cast<SelectOp>(op);
        select && isa<TileType>(select.getType()) &&
        (isFromDot(select.getB()) != isFromDot(select.getC()) ||
         (isFromDot(select.getB()) && isScalarAtHeart(select.getA()))))
      masks.emplace_back(select, isFromDot(select.getB()));
  }
  for (auto [select, keepsFirst] : masks)
    guard(select, keepsFirst);
}

} // namespace tilewright::tile
