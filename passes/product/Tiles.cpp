//===- Tiles.cpp - Tiles of a product that its author did not list --------===//

#include "dialect/tile/Verify.h"
#include "passes/Passes.h"
#include "passes/analysis/CostModel.h"
#include "passes/op/Specialize.h"
#include "passes/product/Dots.h"
#include "passes/product/Products.h"
#include "passes/product/Spans.h"

using namespace mlir;

namespace tilewright::tile {

/// The kernel's dot, if it has only one, of matrices, in a loop over their
/// depth.
static DotOp onlyDot(KernelOp kernel) {
  SmallVector<DotOp> dots = collect<DotOp>(kernel);
  return dots.size() == 1 && shapeOf(dots[0].getType()).size() == 2 &&
                 carriedSum(dots[0]) && !findProductLoops(kernel).empty()
             ? dots[0]
             : DotOp();
}

/// Whether the operands of `dot` have so many bits, as a value of the host
/// body. Null if they are sure to, and none if they cannot be known to.
static std::optional<Value> hasBits(Alternatives &all, DotOp dot,
                                    unsigned bits) {
  Type element = elementOf(dot.getA());
  SmallVector<Type> types = possibleTypes(dot, element);
  auto suits = [&](Type type) { return type.getIntOrFloatBitWidth() == bits; };
  if (element != elementOf(dot.getB()) || llvm::none_of(types, suits))
    return std::nullopt;
  if (llvm::all_of(types, suits))
    return Value();
  Value own = bitsOf(all, element);
  return own ? std::optional(
                   all.host().apply<EqOp>(own, all.host().index(bits)))
             : std::nullopt;
}

static StringAttr nameOf(Attribute symbol) {
  return cast<SizeSymbolAttr>(symbol).getName();
}

/// Changes the default of `extent`, if that is a tunable.
static void prefer(KernelOp kernel, Attribute extent, Count value) {
  SmallVector<Attribute> tunables;
  for (ChoiceAttr each : kernel.getTunables().getAsRange<ChoiceAttr>())
    tunables.push_back(symbolSize(each.getName()) != extent
                           ? each
                           : ChoiceAttr::get(kernel.getContext(),
                                             each.getName(), each.getValues(),
                                             value.size));
  kernel.setTunablesAttr(ArrayAttr::get(kernel.getContext(), tunables));
}

/// Splitting the right operand into parts would cost more than the product. So
/// each program takes one row, and sums its terms once, after the loop.
void offerThin(Alternatives &all) {
  constexpr int64_t mostRows = 4, columns = 32, depth = 128;
  std::pair<std::string, Alternatives::Kernel> thin = {"thin", all.copy()};
  KernelOp kernel = *thin.second;
  DotOp dot = onlyDot(kernel);
  if (!dot || !mayBeSplit(dot))
    return;
  Shape shape(shapeOf(dot.getType()));
  Attribute rows = sizeCutBy(kernel, shape[0]),
            across = sizeCutBy(kernel, shape[1]);
  std::optional<Value> isWide =
      rows && across ? hasBits(all, dot, 32) : std::nullopt;
  if (!isWide)
    return;
  prefer(kernel, shape[1], all.count(columns));
  prefer(kernel, depthOf(dot), all.count(depth));
  Type element = elementOf(dot.getAcc()), result = dot.getType();
  Value start;
  Type terms = valueType({shape[0], depthOf(dot), shape[1]}, element);
  replaceDot(
      dot,
      {[&](TileBuilder &b, Value acc) {
         start = acc;
         return SumForm::Tiles{b.broadcast(b.zero(element), terms)};
       },
       [&](TileBuilder &b, SumForm::Tiles sums) {
         auto [left, right] = factorsOf(b, dot);
         return SumForm::Tiles{b.apply<FmaOp>(left, right, sums[0])};
       },
       [&](TileBuilder &b, SumForm::Tiles sums) {
         Value sum =
             b.reduce(AddOp::getOperationName(), sums[0], b.zero(element), 1);
         return b.apply<AddOp>(start, Value(ReshapeOp::create(b, result, sum)));
       }});
  Substitution one;
  one.sizes[nameOf(shape[0])] = all.count(1).size;
  Alternatives::fixTunables(kernel, one);
  all.offer({{all.count(mostRows), Count{rows}},
             {Count{across}, all.threshold(columns * kNominalSms / 2)}},
            thin, Substitution(), *isWide);
}

/// The work of computing a right operand, as by unpacking weights, is shared by
/// a tile's rows. So a large product gets as many as tensor cores take at once.
void offerTall(Alternatives &all) {
  constexpr int64_t rows = 256, mostColumns = 128;
  std::pair<std::string, Alternatives::Kernel> tall = {"tall", all.copy()};
  KernelOp kernel = *tall.second;
  DotOp dot = onlyDot(kernel);
  if (!dot || !isLoaded(dot.getA()) || isLoaded(dot.getB()) ||
      dot.getB().getParentBlock() != dot->getBlock())
    return;
  Shape shape(shapeOf(dot.getType()));
  Attribute height = sizeCutBy(kernel, shape[0]);
  std::optional<Value> isHalf = height ? hasBits(all, dot, 16) : std::nullopt;
  if (!isHalf)
    return;
  Substitution fixed;
  fixed.sizes[nameOf(shape[0])] = all.count(rows).size;
  Alternatives::fixTunables(kernel, fixed);
  all.offer({{Count{height}, all.threshold(4 * rows)},
             {all.count(rows - 1), Count{shape[0]}},
             {all.count(mostColumns), Count{shape[1]}},
             {all.programsOf(kernel), all.threshold(2 * kNominalSms)}},
            tall, Substitution(), *isHalf);
}

namespace {
/// A GPU runs programs in waves, one on each SM. The host works out which width
/// takes the least time, as its waves times the time of one.
class Fitter {
public:
  Fitter(Alternatives &all, KernelOp source, DotOp dot, Value isHalf)
      : all(all), source(source), rows(shapeOf(dot.getType())[0]),
        columns(shapeOf(dot.getType())[1]), isHalf(isHalf),
        sms(all.threshold(kNominalSms, 4)),
        depth(
            Count{depthCoveredBy(cast<scf::ForOp>(dot->getParentOp()))}.atLeast(
                0)) {}

  /// A little over one wave of tiles may be just one of larger tiles.
  void offerLarger() {
    constexpr int64_t tall = 2 * kRows, leastDepth = 2048;
    constexpr std::array<int64_t, 2> widths = {144, 160};
    if (source.getGrid().size() < 2 || !sizeCutBy(source, rows) ||
        !mentions(source.getGrid()[0], nameOf(rows)) ||
        choiceAtMost(source.lookupChoice(nameOf(rows)), tall) != tall)
      return;
    // They run in pairs along the first axis.
    auto paired = [&](int64_t width) {
      Count height = Count{source.getGrid()[0]};
      return with(tall, width,
                  all.programsOf(source) / height.atLeast(1) * height.cdiv(2) *
                      all.count(2));
    };
    Count isWider = (paired(widths[0]) / sms.with(SizeKind::Add, 1)).atMost(1),
          width = (isWider * all.count(widths[1] - widths[0]))
                      .with(SizeKind::Add, widths[0]),
          least = width.with(SizeKind::Add, kMore / 2) * all.count(2) * depth;
    offer("larger", widths, width, tall,
          {{programs(kWidest), sms.with(SizeKind::Add, 1)},
           {sms, paired(widths[1])},
           {depth, all.threshold(leastDepth)},
           {bestOfNarrower() / kWidest * depth, least},
           // Shares leave some SMs idle too.
           {sharedTime().with(SizeKind::Add, sharedTime() / 8), least}});
  }

  void offerNarrower() {
    Count best = bestOfNarrower(), least = best / kWidest * depth;
    // With fewer programs, smaller tiles do better.
    offer("fitted", kNarrower, best.with(SizeKind::Rem, kWidest), std::nullopt,
          {{programs(kNarrower[0]), sms.with(SizeKind::Sub, sms / 4)},
           {time(kWidest) * depth,
            least.with(SizeKind::Add, least / 32)
                .with(SizeKind::Add, all.threshold(kMicrosecond, 0))},
           {sharedTime(), least}});
  }

private:
  static constexpr std::array<int64_t, 5> kNarrower = {96, 128, 160, 192, 224};
  /// Time is counted in columns, for each unit of depth. A tile takes as long
  /// as its own and a few more, for its left operand.
  static constexpr int64_t kRows = 128, kWidest = 256, kMore = 40,
                           kMicrosecond = 100 * (kWidest + kMore);

  /// `count`, for tiles of this shape.
  Count with(std::optional<int64_t> height, int64_t width, Count count) const {
    Substitution given;
    if (height)
      given.sizes[nameOf(rows)] = all.count(*height).size;
    given.sizes[nameOf(columns)] = all.count(width).size;
    return {given.apply(count.size)};
  }
  Count programs(int64_t width) const {
    return with(std::nullopt, width, all.programsOf(source));
  }
  Count time(int64_t width) const {
    return programs(width).cdiv(sms) * all.count(width + kMore);
  }

  /// What sharing out the depth would take instead, at best.
  Count sharedTime() const {
    return (programs(kWidest) * all.count(kWidest + kMore) / sms * depth)
        .with(SizeKind::Add, 18 * kMicrosecond);
  }

  /// The least time, with its width in the low bits.
  Count bestOfNarrower() const {
    Count best = all.count(kMaxSize);
    for (int64_t width : kNarrower)
      best = best.atMost(time(width)
                             .atMost(1 << 30)
                             .with(SizeKind::Mul, kWidest)
                             .with(SizeKind::Add, width));
    return best;
  }

  void offer(std::string name, ArrayRef<int64_t> widths, Count width,
             std::optional<int64_t> height,
             ArrayRef<Alternatives::Condition> suits) {
    SmallVector<Alternatives::Condition> conditions = {
        {Count{rows}, all.threshold(kRows)},
        {all.count(kRows), Count{rows}},
        {Count{columns}, all.threshold(kWidest)}};
    llvm::append_range(conditions, suits);
    std::pair<std::string, Alternatives::Kernel> fitted = {std::move(name),
                                                           source.clone()};
    KernelOp kernel = *fitted.second;
    if (height)
      prefer(kernel, rows, all.count(*height));
    StringAttr option = all.fresh("WIDTH");
    SmallVector<Attribute> values, choices(kernel.getChoices().getValue());
    for (int64_t each : widths)
      values.push_back(all.count(each).size);
    Builder b(kernel);
    choices.push_back(
        ChoiceAttr::get(b.getContext(), option, b.getArrayAttr(values), {}));
    kernel.setChoicesAttr(b.getArrayAttr(choices));
    kernel.addSizeInput(option);
    Substitution renamed, sizes;
    renamed.sizes[nameOf(columns)] = symbolSize(option);
    Alternatives::fixTunables(kernel, renamed);
    sizes.sizes[option] = width.size;
    all.offer(conditions, fitted, sizes, isHalf);
  }

  Alternatives &all;
  KernelOp source;
  Attribute rows, columns;
  Value isHalf;
  Count sms, depth;
};
} // namespace

void offerFitted(Alternatives &all) {
  Alternatives::Kernel source = all.copy();
  DotOp dot = onlyDot(*source);
  std::optional<Value> isHalf =
      dot && sizeCutBy(*source, shapeOf(dot.getType())[1])
          ? hasBits(all, dot, 16)
          : std::nullopt;
  if (!isHalf || !isLoaded(dot.getB()))
    return;
  Fitter fitter(all, *source, dot, *isHalf);
  fitter.offerLarger();
  fitter.offerNarrower();
}

} // namespace tilewright::tile
