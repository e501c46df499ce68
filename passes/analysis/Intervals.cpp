//===- Intervals.cpp - Bounds on a tile's integers, at run time -----------===//

#include "passes/analysis/Intervals.h"

#include "dialect/tile/Broadcasts.h"
#include "dialect/tile/Size.h"

using namespace mlir;

namespace tilewright::tile {

std::optional<int64_t> smallConstant(Value value) {
  auto number = dyn_cast_if_present<IntegerAttr>(splatConstant(value));
  return number && llvm::isInt<16>(number.getValue().getSExtValue())
             ? std::optional(number.getValue().getSExtValue())
             : std::nullopt;
}

namespace {
/// An element is `slope` times its position, plus something from `low` to
/// `high`.
struct Line {
  int64_t slope;
  Value low, high;
};

class Lines {
public:
  Lines(TileBuilder &b, Attribute extent) : b(b), extent(extent) {}

  /// A line that is at least zero wherever the comparison is as claimed, and
  /// nowhere else.
  std::optional<Line> marginOf(Claim claim) {
    Operation *op = claim.condition.getDefiningOp();
    if (!isa_and_present<LtOp, LeOp, GtOp, GeOp>(op) ||
        !isIndex(op->getOperand(0)))
      return std::nullopt;
    bool secondIsLarger = isa<LtOp, LeOp>(op) == claim.truth,
         isStrict = isa<LtOp, GtOp>(op) == claim.truth;
    std::optional<Line> large = of(op->getOperand(secondIsLarger)),
                        small = of(op->getOperand(!secondIsLarger));
    if (!large || !small)
      return std::nullopt;
    Line margin = plus(limited(*large), times(limited(*small), -1));
    return isStrict ? plus(margin, {0, b.index(-1), b.index(-1)}) : margin;
  }

private:
  static bool isIndex(Value value) {
    return elementOf(value).isSignlessInteger(64);
  }

  /// No position comes near the limit, and differences within it cannot wrap.
  Line limited(Line line) {
    constexpr int64_t limit = int64_t(1) << 61;
    for (Value *bound : {&line.low, &line.high})
      *bound = b.apply<MaxOp>(b.apply<MinOp>(*bound, b.index(limit)),
                              b.index(-limit));
    return line;
  }

  Line plus(Line x, Line y) {
    return {x.slope + y.slope, b.apply<AddOp>(x.low, y.low),
            b.apply<AddOp>(x.high, y.high)};
  }

  Line times(Line line, int64_t factor) {
    if (factor < 0)
      std::swap(line.low, line.high);
    return {line.slope * factor, b.apply<MulOp>(line.low, b.index(factor)),
            b.apply<MulOp>(line.high, b.index(factor))};
  }

  std::optional<Line> of(Value value) {
    constexpr int mostOps = 200;
    if (!isa<TileType>(value.getType()))
      return Line{0, value, value};
    Operation *op = value.getDefiningOp();
    if (!op || ++visited > mostOps)
      return std::nullopt;
    if (auto iota = dyn_cast<IotaOp>(op)) {
      Attribute length = shapeOf(value)[iota.getAxis()];
      return length == extent
                 ? Line{1, b.index(0), b.index(0)}
                 : Line{0, b.index(0),
                        b.apply<SubOp>(b.size(length), b.index(1))};
    }
    if (isa<BroadcastOp, ReshapeOp, PermuteOp>(op))
      return of(op->getOperand(0));
    if (isa<CastOp>(op))
      return widened(op->getOperand(0));
    if (!isa<AddOp, SubOp, NegOp, MulOp, DivOp, AbsOp>(op))
      return std::nullopt;
    std::optional<Line> x = of(op->getOperands().front()),
                        y = of(op->getOperands().back());
    return x && y ? combine(op, *x, *y) : std::nullopt;
  }

  /// A scalar that was broadcast before its cast.
  std::optional<Line> widened(Value value) {
    return isScalarAtHeart(value)
               ? of(b.cast(beforeBroadcasts(value), b.getI64Type()))
               : std::nullopt;
  }

  std::optional<Line> combine(Operation *op, Line x, Line y) {
    if (isa<AddOp, SubOp>(op))
      return plus(x, isa<AddOp>(op) ? y : times(y, -1));
    if (isa<NegOp>(op))
      return times(x, -1);
    if (isa<AbsOp>(op))
      return x.slope ? std::nullopt
                     : std::optional(
                           Line{0, b.index(0),
                                b.apply<MaxOp>(b.apply<NegOp>(x.low), x.high)});
    std::optional<int64_t> left = smallConstant(op->getOperand(0)),
                           right = smallConstant(op->getOperand(1));
    if (isa<MulOp>(op) && (left || right) && llvm::isInt<16>(x.slope + y.slope))
      return right ? times(x, *right) : times(y, *left);
    if (isa<DivOp>(op) && right > 0 && !x.slope)
      return Line{0, b.apply<DivOp>(x.low, y.low),
                  b.apply<DivOp>(x.high, y.low)};
    return std::nullopt;
  }

  TileBuilder &b;
  Attribute extent;
  int visited = 0;
};
} // namespace

SmallVector<Claim> conjuncts(Claim claim) {
  constexpr size_t mostClaims = 16;
  SmallVector<Claim> done, open = {claim};
  while (!open.empty()) {
    auto [condition, truth] = open.pop_back_val();
    Operation *op = condition.getDefiningOp();
    bool splits =
        (truth ? isa_and_present<AndOp>(op) : isa_and_present<OrOp>(op)) &&
        done.size() + open.size() < mostClaims;
    if (splits || isa_and_present<NotOp, BroadcastOp, ReshapeOp, PermuteOp>(op))
      for (Value operand : op->getOperands())
        open.push_back({operand, truth != isa<NotOp>(op)});
    else
      done.push_back({condition, truth});
  }
  return done;
}

Value surelyHolds(TileBuilder &b, Claim claim) {
  Value all;
  for (Claim part : conjuncts(claim)) {
    if (!isa<TileType>(part.condition.getType())) {
      all = b.both(all, part.truth ? part.condition
                                   : b.apply<NotOp>(part.condition));
    } else if (std::optional<Line> margin = Lines(b, {}).marginOf(part)) {
      all = b.both(all, b.apply<GeOp>(margin->low, b.index(0)));
    } else {
      return {};
    }
  }
  return all;
}

std::optional<Positions> mayHoldAt(TileBuilder &b, Claim claim,
                                   Attribute extent) {
  std::optional<Line> margin = Lines(b, extent).marginOf(claim);
  if (!margin)
    return std::nullopt;
  if (!margin->slope)
    return Positions();
  // The position times the slope, plus `high`, must be at least zero.
  Value steps = b.apply<DivOp>(margin->high, b.index(std::abs(margin->slope)));
  return margin->slope > 0 ? Positions{b.apply<NegOp>(steps), {}}
                           : Positions{{}, b.apply<AddOp>(steps, b.index(1))};
}

} // namespace tilewright::tile
