//===- Variants.cpp - Facts for calls that have not been made -------------===//
//
// Dense facts come from classifying a made-up call, so they follow the same
// policy as the calls that they are meant to serve.
//
//===----------------------------------------------------------------------===//

#include "aot/Variants.h"

#include "runtime/call/Bind.h"
#include "runtime/call/Grid.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tilewright::aot {

using namespace rt;

namespace {

/// Stand-ins for an unknown size: one that every vector divides, and one not.
constexpr int64_t kAligned = 48;
constexpr int64_t kOdd = 3;
/// A tensor with more axes that do not merge must be made contiguous first.
constexpr int kGeneralLevels = 4;

bool isUnknown(const OpPlan &op, const Use &use, size_t symbol) {
  return op.sizes[symbol].kind == SizeSymbol::Kind::Size && !use.sizes[symbol];
}

/// The facts of a dense call whose unknown sizes are `values`; nothing if no
/// tensors could have its shapes.
std::optional<Facts> classify(const OpPlan &op, const Use &use,
                              const std::vector<int64_t> &values) {
  Frame frame(op);
  std::ranges::copy(use.types, frame.types.begin());
  for (size_t i = 0; i < op.sizes.size(); ++i)
    frame.scalars[i] = Scalar::ofInt(use.sizes[i].value_or(values[i]));
  setTunables(frame, defaultConfig(op));

  for (size_t i = 0; i < op.params.size(); ++i) {
    const Param &param = op.params[i];
    if (!param.isView)
      frame.scalarParam(i) =
          param.binds >= 0 ? frame.scalars[param.binds] : Scalar::ofInt(1);
  }
  for (size_t i = 0; i < op.params.size(); ++i) {
    const Param &param = op.params[i];
    const ArgUse &arg = use.args[i];
    if (!param.isView || !arg.present)
      continue;
    std::vector<int64_t> shape;
    std::vector<int> axes(arg.order.size());
    for (int axis : arg.order) {
      axes[axis] = static_cast<int>(shape.size());
      shape.push_back(
          std::max<int64_t>(frame.integer(param.axes[axis].extent), 0));
    }
    // Addresses differ, so that no output looks like the input it may reuse.
    View dense;
    if (!dense.setDense(reinterpret_cast<void *>(i * kVectorBytes),
                        frame.typeOf(param.type), shape))
      return std::nullopt;
    permute(frame.views[i], dense, axes);
  }
  bool folded = !Grid(frame).fits(kMaxCluster);
  Facts facts = CallKey(KeyLayout(op), frame, folded).facts();
  for (size_t i = 0; i < op.sizes.size(); ++i)
    if (isUnknown(op, use, i))
      facts.sizes[i] = widened(op.sizes[i], facts.sizes[i]);
  for (size_t i = 0; i < op.params.size(); ++i)
    facts.args[i].storedAs = use.args[i].storedAs;
  return facts;
}

Facts denseFacts(const OpPlan &op, const Use &use) {
  // Keep only what holds for several values, since `N + 1` is even for some.
  std::optional<Facts> facts;
  for (int64_t value : {3, 5, 6}) {
    std::optional<Facts> other =
        classify(op, use, std::vector(op.sizes.size(), value));
    if (!other)
      fail(ErrorKind::Argument, op.name,
           ": these sizes give a view of more than 2^48 elements");
    if (!facts)
      facts = other;
    for (size_t i = 0; i < op.params.size(); ++i) {
      facts->args[i].mappable &= other->args[i].mappable;
      for (size_t a = 0; a < op.params[i].axes.size(); ++a) {
        AxisFacts &axis = facts->args[i].axes[a];
        const AxisFacts &also = other->args[i].axes[a];
        axis.divisor =
            axis.unit == also.unit ? std::min(axis.divisor, also.divisor) : 1;
        axis.unit &= also.unit;
      }
    }
  }
  for (size_t i = 0; i < op.sizes.size(); ++i)
    if (isUnknown(op, use, i))
      facts->sizes[i] = {};
  return *facts;
}

/// A value in a bucket, and the range to compile for if that is wider.
struct Rung {
  int64_t value;
  std::optional<int64_t> max;
};

/// Upper bounds from 2^4 to 2^16, evenly spread.
std::vector<int64_t> wideBounds(size_t count) {
  count = std::min<size_t>(count, 13);
  std::vector<int64_t> bounds;
  for (size_t i = 0; count > 1 && i < count; ++i)
    bounds.push_back(int64_t(16) << (12 * i / (count - 1)));
  return bounds;
}

/// The runtime's own buckets if the budget allows, else a few wide ones.
std::vector<Rung> ladder(size_t budget, bool aligned) {
  std::vector<Rung> rungs = {{1}, {2}};
  for (int64_t bound = 4; bound <= 2 * kMaxTileBucket; bound *= 2) {
    rungs.push_back({aligned ? bound / 4 * 3 : bound - 1});
    if (bound <= kMaxTileBucket)
      rungs.push_back({bound});
  }
  if (rungs.size() <= budget)
    return rungs;
  rungs.clear();
  int64_t value = aligned ? kAligned : kOdd;
  for (int64_t bound : wideBounds(budget - 1))
    rungs.push_back({value, bound});
  rungs.push_back({value, kMaxSize});
  return rungs;
}

/// The symbols that a fast variant takes to be whole vectors: those along the
/// rows of the views of highest rank. A batch size must be free to be odd,
/// even though it is the unit axis of a vector of results.
uint64_t rowSymbols(const OpPlan &op, const Use &use) {
  size_t rank = 1;
  for (const Param &param : op.params)
    rank = std::max(rank, param.axes.size());
  uint64_t symbols = 0;
  for (size_t i = 0; i < op.params.size(); ++i)
    if (op.params[i].axes.size() == rank)
      symbols |=
          symbolsIn(op, op.params[i].axes[use.args[i].order.back()].extent);
  for (const Param &param : op.params)
    if (param.binds >= 0)
      symbols &= ~(uint64_t(1) << param.binds);
  return symbols;
}

/// The same for a kernel with a dot: those along the rows of each matrix that
/// it only reads or, with `written`, of every matrix.
uint64_t matrixSymbols(const OpPlan &op, const Use &use, bool written) {
  uint64_t symbols = 0;
  for (size_t i = 0; i < op.params.size(); ++i)
    if (const Param &param = op.params[i];
        param.axes.size() >= 2 && use.args[i].present &&
        (written || param.role == Param::Role::In))
      symbols |= symbolsIn(op, param.axes[use.args[i].order.back()].extent);
  return symbols;
}

/// Code for a call in place serves other calls too, so a bundle has only that.
void allowReuse(const OpPlan &op, Facts &facts) {
  for (size_t i = 0; i < op.params.size(); ++i)
    if (int input = op.params[i].reuses; input >= 0)
      facts.args[i].reused = facts.args[i].present && facts.args[input].present;
}

/// The fast variants in which the symbols in `rows` are whole vectors.
std::vector<Facts> alignedFacts(const OpPlan &op, const Use &use, uint64_t rows,
                                size_t budget) {
  std::vector<int64_t> values;
  std::vector<size_t> tiled;
  for (size_t i = 0; i < op.sizes.size(); ++i) {
    values.push_back(rows >> i & 1 ? kAligned : kOdd);
    if (op.sizes[i].sizesTile && isUnknown(op, use, i))
      tiled.insert(rows >> i & 1 ? tiled.begin() : tiled.end(), i);
  }

  // Sizes that only pick tiles get one more variant, for narrow matrices.
  auto first = std::ranges::find_if(
      tiled, [&](size_t i) { return !op.sizes[i].onlyPicksTiles; });
  if (first != tiled.end())
    std::iter_swap(tiled.begin(), first);
  std::vector<Rung> rungs(1);
  if (!tiled.empty() && op.sizes[tiled[0]].onlyPicksTiles)
    rungs = {{values[tiled[0]], 64}, {values[tiled[0]], kMaxSize}};
  else if (!tiled.empty())
    rungs = ladder(budget, rows >> tiled[0] & 1);

  std::vector<Facts> all;
  for (const Rung &rung : rungs) {
    if (!tiled.empty())
      values[tiled[0]] = rung.value;
    std::optional<Facts> facts = classify(op, use, values);
    if (!facts)
      continue;
    for (size_t symbol : tiled)
      if (std::optional<int64_t> max = symbol == tiled[0] ? rung.max : kMaxSize)
        facts->sizes[symbol] = {0, *max, facts->sizes[symbol].divisor};
    allowReuse(op, *facts);
    all.push_back(std::move(*facts));
  }
  return all;
}

} // namespace

std::vector<int64_t> typicalSizes(const Use &use) {
  std::vector<int64_t> sizes;
  sizes.reserve(use.sizes.size());
  for (std::optional<int64_t> size : use.sizes)
    sizes.push_back(
        static_cast<int64_t>(size ? std::bit_ceil(uint64_t(*size)) : 0));
  return sizes;
}

/// A call with what the settings fix.
static Use settledUse(const Op &op) {
  const Settings &settings = op.settings();
  Use call = plainUse(op.module().plan(), op.index());
  for (size_t i = 0; i < call.types.size(); ++i)
    call.types[i] = settings.symbols.types[i].value_or(call.types[i]);
  for (size_t i = 0; i < call.sizes.size(); ++i)
    if (settings.symbols.sizes[i])
      call.sizes[i] = settings.symbols.sizes[i];
  return call;
}

std::optional<Grid> settledGrid(const Op &op, int kernel,
                                const Config &config) {
  const OpPlan &plan = op.module().plan().ops[kernel];
  for (const Use &use : kernelUses(op.module().plan(), settledUse(op),
                                   Reach::Likeliest, op.settings().configs)) {
    if (use.op != kernel)
      continue;
    Frame frame(plan);
    for (size_t i = 0; i < plan.sizes.size(); ++i) {
      if (isUnknown(plan, use, i) &&
          std::ranges::any_of(plan.grid, [&](const Expr &extent) {
            return symbolsIn(plan, extent) >> i & 1;
          }))
        return std::nullopt;
      frame.scalars[i] = Scalar::ofInt(use.sizes[i].value_or(0));
    }
    setTunables(frame, config);
    return Grid(frame);
  }
  return std::nullopt;
}

std::vector<Variant> denseVariants(const Op &op, const Target &target) {
  const Plan &plan = op.module().plan();
  const Settings &settings = op.settings();
  Use call = settledUse(op);

  // Optional views are given, unless only leaving some out reaches a kernel.
  std::vector<size_t> optional;
  for (size_t i = 0; i < call.args.size() && optional.size() < 10; ++i)
    if (op.plan().params[i].optional)
      optional.push_back(i);
  std::vector<Variant> variants;
  std::vector<bool> seen(plan.ops.size());
  for (size_t absent = 0; absent < size_t(1) << optional.size(); ++absent) {
    for (size_t bit = 0; bit < optional.size(); ++bit)
      call.args[optional[bit]].present = !(absent >> bit & 1);
    for (const Use &use :
         kernelUses(plan, call, Reach::Likeliest, settings.configs)) {
      if (seen[use.op])
        continue;
      Variant variant = {use.op, denseFacts(plan.ops[use.op], use),
                         settings.configs[use.op], target, typicalSizes(use)};
      if (!std::ranges::count(variants, variant))
        variants.push_back(std::move(variant));
    }
    for (const Variant &variant : variants)
      seen[variant.op] = true;
  }
  if (variants.empty())
    fail(ErrorKind::Argument, op.plan().name,
         " launches no kernel with these settings");
  return variants;
}

std::vector<Facts> fastFacts(const OpPlan &op, const Use &use, size_t budget) {
  // A product is fastest if a tensor map can describe its results too.
  uint64_t rows = op.multiplies ? matrixSymbols(op, use, false)
                                : rowSymbols(op, use),
           most = op.multiplies ? matrixSymbols(op, use, true) : rows;
  std::vector<Facts> all = alignedFacts(op, use, most, budget);
  if (rows != most)
    for (Facts &facts : alignedFacts(op, use, rows, budget))
      if (!std::ranges::count(all, facts))
        all.push_back(std::move(facts));
  return all;
}

Facts unitFacts(const OpPlan &op, const Use &use) {
  Facts facts = generalFacts(op, use);
  for (size_t i = 0; i < op.params.size(); ++i) {
    ArgFacts &arg = facts.args[i];
    std::ranges::fill(arg.axes, AxisFacts());
    if (arg.present && !arg.axes.empty())
      arg.axes[use.args[i].order.back()].unit = true;
  }
  return facts;
}

Facts generalFacts(const OpPlan &op, const Use &use) {
  Facts facts = {.types = use.types, .foldedGrid = true};
  for (size_t i = 0; i < op.sizes.size(); ++i) {
    SizeFacts &size = facts.sizes.emplace_back();
    if (std::optional<int64_t> value = use.sizes[i])
      size = op.sizes[i].kind == SizeSymbol::Kind::Size
                 ? sizeBucket(op.sizes[i], *value)
                 : SizeFacts{*value, *value};
  }
  for (const ArgUse &arg : use.args) {
    facts.args.push_back({.present = arg.present, .storedAs = arg.storedAs});
    for (bool folds : arg.folds)
      facts.args.back().axes.push_back(
          {folds && arg.present ? kGeneralLevels : 1});
  }
  allowReuse(op, facts);
  return facts;
}

std::vector<Facts> boundedFacts(const OpPlan &op, const Facts &facts) {
  std::vector<Facts> all;
  for (int64_t bound : wideBounds(7)) {
    Facts bounded = facts;
    for (size_t i = 0; i < op.sizes.size(); ++i)
      if (op.sizes[i].sizesTile && facts.sizes[i] == SizeFacts())
        bounded.sizes[i].max = bound;
    if (bounded != facts)
      all.push_back(std::move(bounded));
  }
  return all;
}

} // namespace tilewright::aot
