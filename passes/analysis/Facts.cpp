//===- Facts.cpp - How facts pass through elementwise ops -----------------===//

#include "passes/analysis/Facts.h"

#include "dialect/tile/Size.h"

using namespace mlir;

namespace tilewright::tile {

using Kind = ElementwiseKind;
using Wide = __int128_t;
using std::max;
using std::min;

Facts Facts::unknown(Type type) {
  Facts facts;
  facts.axes.resize(shapeOf(type).size());
  if (Type element = elementOf(type);
      element.isInteger() && byteSize(element) < 8) {
    facts.min = limitOf(ScalarType(element), /*largest=*/false).integer;
    facts.max = limitOf(ScalarType(element), /*largest=*/true).integer;
  }
  return facts;
}

Facts Facts::constant(int64_t value) {
  return {value,
          value,
          int64_t(1) << llvm::countr_zero<uint64_t>(value | kMaxDivisor),
          {}};
}

Facts Facts::either(const Facts &a, const Facts &b) {
  Facts facts = {std::min(a.min, b.min),
                 std::max(a.max, b.max),
                 std::min(a.divisor, b.divisor),
                 {}};
  for (auto [x, y] : llvm::zip(a.axes, b.axes)) {
    int64_t count = std::min(x.contiguity, y.contiguity);
    facts.axes.push_back({count, std::min(x.startOf(count), y.startOf(count)),
                          std::min(x.constancy, y.constancy)});
  }
  return facts;
}

raw_ostream &operator<<(raw_ostream &os, const Facts &facts) {
  os << "range [" << facts.min << ", " << facts.max << "], divisor "
     << facts.divisor;
  for (auto [axis, along] : llvm::enumerate(facts.axes))
    os << "; axis " << axis << ": contiguity " << along.contiguity << " from "
       << along.start << ", constancy " << along.constancy;
  return os;
}

namespace {
/// Bounds that are exact, before any wrapping.
struct Interval {
  Wide low, high;
};
} // namespace

static Interval hull(std::initializer_list<Wide> values) {
  return {min(values), max(values)};
}

static Interval quotientRange(Kind kind, const Facts &a, const Facts &b) {
  auto divide = [&](int64_t x, int64_t y) -> Wide {
    y = max<int64_t>(y, 1);
    return kind == Kind::Div ? llvm::divideFloorSigned(x, y)
                             : llvm::divideCeilSigned(x, y);
  };
  Wide first = divide(a.min, b.min);
  return hull({first, divide(a.min, b.max), divide(a.max, b.min),
               divide(a.max, b.max), b.min == 0 ? 0 : first});
}

static Interval comparisonRange(Kind kind, const Facts &a, const Facts &b) {
  if (kind == Kind::Gt || kind == Kind::Ge)
    return comparisonRange(kind == Kind::Gt ? Kind::Lt : Kind::Le, b, a);
  if (kind == Kind::Lt)
    return {a.max < b.min, a.min < b.max};
  if (kind == Kind::Le)
    return {a.max <= b.min, a.min <= b.max};
  bool may = a.min <= b.max && b.min <= a.max;
  bool must = may && a.min == a.max && b.min == b.max;
  return kind == Kind::Eq ? Interval{must, may} : Interval{!may, !must};
}

static std::optional<Interval> rangeOf(Kind kind, ArrayRef<Facts> operands,
                                       bool boolean) {
  const Facts &a = operands.front(), &b = operands.back();
  if (isComparison(kind))
    return comparisonRange(kind, a, b);
  switch (kind) {
  case Kind::Add:
    return Interval{Wide(a.min) + b.min, Wide(a.max) + b.max};
  case Kind::Sub:
    return Interval{Wide(a.min) - b.max, Wide(a.max) - b.min};
  case Kind::Mul:
    return hull({Wide(a.min) * b.min, Wide(a.min) * b.max, Wide(a.max) * b.min,
                 Wide(a.max) * b.max});
  case Kind::Neg:
    return Interval{-Wide(a.max), -Wide(a.min)};
  case Kind::Min:
    return Interval{min(a.min, b.min), min(a.max, b.max)};
  case Kind::Max:
    return Interval{max(a.min, b.min), max(a.max, b.max)};
  case Kind::Div:
  case Kind::CeilDiv:
    return b.min >= 0 ? std::optional(quotientRange(kind, a, b)) : std::nullopt;
  case Kind::Rem:
    if (b.min < 0)
      return std::nullopt;
    return Interval{
        0, min(max<int64_t>(b.max, 1) - 1, a.min >= 0 ? a.max : INT64_MAX)};
  case Kind::And:
    if (a.min < 0 && b.min < 0)
      return std::nullopt;
    return Interval{
        boolean && a.min && b.min,
        min(a.min >= 0 ? a.max : INT64_MAX, b.min >= 0 ? b.max : INT64_MAX)};
  case Kind::Or:
    return boolean ? std::optional(Interval{a.min | b.min, a.max | b.max})
                   : std::nullopt;
  case Kind::Shr:
    return hull({a.min, a.max, 0});
  case Kind::Cast:
    return boolean ? std::nullopt : std::optional(Interval{a.min, a.max});
  default:
    return std::nullopt;
  }
}

static int64_t divisorOf(Kind kind, const Facts &a, const Facts &b) {
  switch (kind) {
  case Kind::Add:
  case Kind::Sub:
  case Kind::Neg:
  case Kind::Min:
  case Kind::Max:
  case Kind::Rem:
  case Kind::Cast:
    return min(a.divisor, b.divisor);
  case Kind::Mul:
    return min(a.divisor * b.divisor, kMaxDivisor);
  case Kind::And:
    return max(a.divisor, b.divisor);
  case Kind::Div:
  case Kind::CeilDiv:
    return b.min == b.max && b.min == b.divisor
               ? max<int64_t>(a.divisor / b.min, 1)
               : 1;
  default:
    return 1;
  }
}

/// The size of the groups in which `counter` runs between two multiples of
/// anything that `bound` is, while `bound` stays the same.
static int64_t runBetween(const AxisFacts &counter, const AxisFacts &bound,
                          int64_t boundDivisor) {
  return min(
      {counter.contiguity, counter.start, bound.constancy, boundDivisor});
}

/// Refines `along`, which holds what is true of any elementwise op.
static void refineAxis(Kind kind, const Facts &a, const Facts &b, unsigned axis,
                       AxisFacts &along) {
  const AxisFacts &x = a.axes[axis], &y = b.axes[axis];
  auto count = [&](int64_t contiguity) {
    along.contiguity = contiguity;
    along.start = min(x.startOf(contiguity), y.startOf(contiguity));
  };
  auto repeat = [&](int64_t constancy) {
    along.constancy = max(along.constancy, constancy);
  };
  switch (kind) {
  case Kind::Add:
    return count(
        max(min(x.contiguity, y.constancy), min(y.contiguity, x.constancy)));
  case Kind::Sub:
    return count(min(x.contiguity, y.constancy));
  case Kind::Cast:
    // An aligned group never straddles the point where an integer wraps.
    return count(min({x.contiguity, x.start, int64_t(128)}));
  case Kind::Rem:
    return b.min > 0 ? count(runBetween(x, y, b.divisor)) : void();
  case Kind::Div:
    return b.min >= 0 ? repeat(runBetween(x, y, b.divisor)) : void();
  case Kind::Lt:
  case Kind::Ge:
    return repeat(min<int64_t>(runBetween(x, y, b.divisor), 128));
  case Kind::Gt:
  case Kind::Le:
    return repeat(min<int64_t>(runBetween(y, x, a.divisor), 128));
  default:
    return;
  }
}

static Facts selectFacts(ArrayRef<Facts> operands) {
  const Facts &condition = operands[0];
  if (condition.min == condition.max)
    return operands[condition.min ? 1 : 2];
  Facts facts = Facts::either(operands[1], operands[2]);
  for (auto [along, chooser] : llvm::zip(facts.axes, condition.axes)) {
    int64_t count = min(along.contiguity, chooser.constancy);
    along = {count, along.startOf(count),
             min(along.constancy, chooser.constancy)};
  }
  return facts;
}

Facts applyToFacts(Kind kind, ArrayRef<Facts> operands, Type operandType,
                   Type type) {
  if (kind == Kind::Select)
    return selectFacts(operands);
  Facts facts = Facts::unknown(type);
  bool integers =
      elementOf(operandType).isInteger() && elementOf(type).isInteger();
  // The rules below are for signed numbers.
  if (elementOf(operandType).isUnsignedInteger(64))
    integers &=
        llvm::all_of(operands, [](const Facts &each) { return each.min >= 0; });
  bool boolean = elementOf(type).isInteger(1);
  const Facts &a = operands.front(), &b = operands.back();
  if (integers) {
    std::optional<Interval> range = rangeOf(kind, operands, boolean);
    if (range && range->low >= facts.min && range->high <= facts.max) {
      facts.min = static_cast<int64_t>(range->low);
      facts.max = static_cast<int64_t>(range->high);
    }
    if (facts.min == facts.max)
      facts.divisor = Facts::constant(facts.min).divisor;
    else if (!boolean)
      facts.divisor = divisorOf(kind, a, b);
  }
  for (auto [axis, along] : llvm::enumerate(facts.axes)) {
    along.start = facts.divisor;
    along.constancy = kMaxDivisor;
    for (const Facts &operand : operands)
      along.constancy = min(along.constancy, operand.axes[axis].constancy);
    if (integers && facts.min == facts.max)
      along.constancy = staticShape(shapeOf(type))[axis];
    else if (integers && !(boolean && kind == Kind::Cast))
      refineAxis(kind, a, b, axis, along);
  }
  return facts;
}

Facts factsOfSize(Attribute size, function_ref<RangeAttr(StringAttr)> rangeOf) {
  if (auto symbol = dyn_cast<SizeSymbolAttr>(size)) {
    RangeAttr range = rangeOf(symbol.getName());
    if (range.getMin() == range.getMax())
      return Facts::constant(range.getMin());
    return {range.getMin(), range.getMax(), range.getDivisor(), {}};
  }
  auto expr = dyn_cast<SizeExprAttr>(size);
  if (!expr)
    return Facts::constant(cast<IntegerAttr>(size).getInt());
  Type i64 = IntegerType::get(size.getContext(), 64);
  return applyToFacts(elementwiseKind(expr.getKind()),
                      {factsOfSize(expr.getLhs(), rangeOf),
                       factsOfSize(expr.getRhs(), rangeOf)},
                      i64, i64);
}

Facts factsOfSize(Attribute size, KernelOp kernel) {
  return factsOfSize(size, [&](StringAttr name) {
    return kernel.getSizeFactsAttr().getAs<RangeAttr>(name);
  });
}

} // namespace tilewright::tile
