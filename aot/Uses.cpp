//===- Uses.cpp - The kernels that a kind of call can launch --------------===//

#include "aot/Uses.h"

#include "runtime/call/Classify.h"
#include "runtime/call/Frame.h"
#include "runtime/call/Settings.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <span>

namespace tilewright::aot {

using namespace rt;

namespace {

using Size = std::optional<int64_t>;

struct PartialScalar {
  std::optional<Scalar> value;
  std::optional<DType> storedAs;
};

struct PartialView {
  ArgUse use = {.present = false};
  DType type = DType::F32;
  std::vector<Size> extents;
};

ArgUse denseUse(size_t rank) {
  ArgUse use;
  use.order.resize(rank);
  std::iota(use.order.begin(), use.order.end(), 0);
  use.folds.resize(rank);
  return use;
}

/// As a call binds them: a size that only absent views mention is zero, and
/// such a type is its first choice.
Use withAbsentSymbols(const OpPlan &op, Use use) {
  std::array<uint64_t, 2> sizes = {};
  std::array<std::set<int>, 2> types;
  for (size_t i = 0; i < op.params.size(); ++i) {
    const Param &param = op.params[i];
    bool present = use.args[i].present;
    if (param.isView && param.type.symbol >= 0)
      types[present].insert(param.type.symbol);
    if (param.binds >= 0)
      sizes[true] |= uint64_t(1) << param.binds;
    for (const Axis &axis : param.axes)
      sizes[present] |= symbolsIn(op, axis.extent);
  }
  for (int symbol : types[false])
    if (!types[true].contains(symbol))
      use.types[symbol] = op.types[symbol].choices[0];
  for (size_t i = 0; i < op.sizes.size(); ++i)
    if ((sizes[false] & ~sizes[true]) >> i & 1 &&
        op.sizes[i].kind == SizeSymbol::Kind::Size)
      use.sizes[i] = 0;
  return use;
}

/// What the walks from one call have met. Each host body is walked once for
/// each kind of call, however many launches lead to it.
struct Found {
  Reach reach;
  std::span<const Config> configs;
  std::set<Use> kernels;
  /// Whether the body may succeed.
  std::map<Use, bool> bodies;
};

constexpr size_t kMostUses = 1 << 16;

class Walker {
public:
  Walker(const Plan &plan, const Use &call, Found &found)
      : plan(plan), call(call), op(plan.ops[call.op]), found(found),
        constants(op), scalars(op.numScalarSlots), views(op.numViewSlots) {
    for (size_t i = 0; i < op.sizes.size(); ++i)
      if (call.sizes[i])
        scalars[i].value = Scalar::ofInt(*call.sizes[i]);
    for (size_t i = 0; i < op.params.size(); ++i) {
      const Param &param = op.params[i];
      scalars[op.sizes.size() + i] =
          param.binds >= 0 ? scalars[param.binds]
                           : PartialScalar{{}, call.args[i].storedAs};
      views[i] = {call.args[i], typeOf(param.type), {}};
      for (const Axis &axis : param.axes)
        views[i].extents.push_back(integer(axis.extent));
    }
  }

  /// False if these steps are sure to fail.
  bool walk(std::span<const Step> steps) {
    for (; !steps.empty(); steps = steps.subspan(1)) {
      const Step &step = steps.front();
      if (step.kind == Step::Kind::Scratch && step.source >= 0 &&
          !scalars[step.source].value) {
        // It may be there or not.
        bool passes = false;
        for (int given : {1, 0}) {
          scalars[step.source].value = Scalar::ofInt(given);
          passes |= walk(steps);
        }
        return passes;
      }
      if (!walk(step))
        return false;
    }
    return true;
  }

  /// For a kernel.
  void walkAlternatives() {
    if (!found.configs.empty() && !isDefault(found.configs[call.op])) {
      found.kernels.insert(call);
      return;
    }
    bool isReplaced = false;
    for (const Step &step : op.steps) {
      Size holds = step.kind == Step::Kind::If ? integer(step.exprs[0]) : 0;
      if (step.kind != Step::Kind::If)
        walk(step);
      if (holds == 0)
        continue;
      if (found.reach == Reach::Likeliest) {
        isReplaced = holds && walk(step.body);
        break;
      }
      Found own = {found.reach, found.configs};
      Walker body(plan, call, own);
      std::tie(body.scalars, body.views) = std::tie(scalars, views);
      body.walk(step.body);
      if (std::ranges::all_of(own.kernels, [&](const Use &use) {
            return hasKnownTiles(use) && !picksAmong(own.kernels, use);
          }))
        found.kernels.merge(own.kernels);
    }
    if (!isReplaced)
      found.kernels.insert(call);
  }

private:
  /// Whether a symbol of an alternative is its kernel's own.
  bool isOwn(const SizeSymbol &symbol) const {
    return std::ranges::count(op.sizes, symbol.name, &SizeSymbol::name) > 0;
  }

  /// A size that the compiler added, as for a number of parts, is always small.
  bool hasKnownTiles(const Use &use) const {
    for (size_t i = 0; const SizeSymbol &symbol : plan.ops[use.op].sizes)
      if (!use.sizes[i++] && symbol.sizesTile && !symbol.onlyPicksTiles &&
          isOwn(symbol))
        return false;
    return true;
  }

  /// Whether `use` is one of several that differ in an option which the
  /// compiler added, as for a tile's width. A bundle would need them all, to
  /// gain little.
  bool picksAmong(const std::set<Use> &uses, const Use &use) const {
    const OpPlan &added = plan.ops[use.op];
    for (size_t i = 0; i < added.sizes.size(); ++i)
      if (added.sizes[i].kind == SizeSymbol::Kind::Option &&
          !isOwn(added.sizes[i]) &&
          std::ranges::any_of(uses, [&](const Use &other) {
            return other.op == use.op && other.sizes[i] != use.sizes[i];
          }))
        return true;
    return false;
  }

  DType typeOf(const TypeRef &type) const {
    return type.symbol < 0 ? type.fixed : call.types[type.symbol];
  }

  Size integer(const Expr &expr) const {
    std::optional<Scalar> value = evaluate(expr);
    return value ? Size(value->integer) : std::nullopt;
  }

  /// What a question about strides gives for a dense view.
  std::optional<Scalar> asIfDense(const Expr &expr) const {
    const PartialView &view = views[expr.integer];
    int inner = view.use.order.back();
    Size row = view.extents[inner];
    if (expr.kind == Expr::Kind::Stride)
      return Scalar::ofInt(
          integer(expr.operands[0]) == inner ? 1 : row.value_or(kVectorBytes));
    return Scalar::ofInt(row.value_or(0) * byteSize(view.type) % kVectorBytes ==
                         0);
  }

  std::optional<Scalar> evaluate(const Expr &expr) const {
    if (expr.kind == Expr::Kind::Slot)
      return scalars[expr.integer].value;
    if (expr.kind == Expr::Kind::Bits)
      return Scalar::ofInt(bitWidth(call.types[expr.integer]));
    if (expr.kind == Expr::Kind::Present)
      return Scalar::ofInt(views[expr.integer].use.present);
    if (expr.kind == Expr::Kind::Mappable || expr.kind == Expr::Kind::Stride)
      return found.reach == Reach::Likeliest ? asIfDense(expr) : std::nullopt;
    if (expr.kind == Expr::Kind::Dim) {
      const PartialView &view = views[expr.integer];
      size_t axis = integer(expr.operands[0]).value_or(-1);
      if (!view.use.present)
        return Scalar::ofInt(0);
      if (axis >= view.extents.size() || !view.extents[axis])
        return std::nullopt;
      return Scalar::ofInt(*view.extents[axis]);
    }
    if (expr.kind == Expr::Kind::Select) {
      Size condition = integer(expr.operands[0]);
      return condition ? evaluate(expr.operands[*condition ? 1 : 2])
                       : std::nullopt;
    }

    Expr folded = {expr.kind, expr.integer, expr.real, {}};
    for (const Expr &operand : expr.operands) {
      std::optional<Scalar> value = evaluate(operand);
      if (!value)
        continue;
      if (value->kind == Scalar::Kind::Float)
        folded.operands.push_back({Expr::Kind::Float, 0, value->real});
      else if (expr.kind == (value->integer ? Expr::Kind::Or : Expr::Kind::And))
        return value;
      else
        folded.operands.push_back({Expr::Kind::Int, value->integer});
    }
    if (folded.operands.size() != expr.operands.size())
      return std::nullopt;
    return constants.evaluate(folded);
  }

  PartialScalar forward(const Expr &expr) const {
    return expr.kind == Expr::Kind::Slot ? scalars[expr.integer]
                                         : PartialScalar{evaluate(expr), {}};
  }

  bool readsDevice(const Expr &expr) const {
    return expr.kind == Expr::Kind::Slot
               ? scalars[expr.integer].storedAs.has_value()
               : std::ranges::any_of(expr.operands, [&](const Expr &operand) {
                   return readsDevice(operand);
                 });
  }

  bool walk(const Step &step) {
    // The host can pass on a scalar that is on the device, but not read it.
    bool forwards =
        step.kind == Step::Kind::Let && step.exprs[0].kind == Expr::Kind::Slot;
    if (!forwards && !step.exprs.empty() && readsDevice(step.exprs[0]))
      return false;
    switch (step.kind) {
    case Step::Kind::Let:
      scalars[step.result] = forward(step.exprs[0]);
      return true;
    case Step::Kind::Check:
      return integer(step.exprs[0]).value_or(1) != 0;
    case Step::Kind::Scratch:
      views[step.result] = {denseUse(step.exprs.size()), typeOf(step.type), {}};
      for (const Expr &extent : step.exprs)
        views[step.result].extents.push_back(integer(extent));
      if (step.source >= 0 && integer({Expr::Kind::Slot, step.source}) == 0)
        views[step.result].use.present = false;
      return true;
    case Step::Kind::Limit:
      return true;
    case Step::Kind::Slice:
      views[step.result] = views[step.source];
      if (views[step.result].use.present) {
        Size &extent = views[step.result].extents[step.axes[0]];
        Size length = integer(step.exprs[1]);
        bool isKnown = extent && length >= 0 && integer(step.exprs[0]) == 0;
        extent = isKnown ? std::min(extent, length) : std::nullopt;
      }
      return true;
    case Step::Kind::Permute:
      views[step.result] = permuted(views[step.source], step.axes);
      return true;
    case Step::Kind::Launch:
      return launch(step);
    case Step::Kind::For:
      scalars[step.result] = {};
      walk(step.body);
      return true;
    case Step::Kind::If:
      break;
    }
    if (Size condition = integer(step.exprs[0]))
      return walk(*condition ? step.body : step.elseBody);
    bool passes = walk(step.body);
    return walk(step.elseBody) || passes;
  }

  static PartialView permuted(const PartialView &source,
                              const std::vector<int> &axes) {
    PartialView result = source;
    for (size_t i = 0; source.use.present && i < axes.size(); ++i) {
      result.extents[i] = source.extents[axes[i]];
      result.use.folds[i] = source.use.folds[axes[i]];
      std::ptrdiff_t position = std::ranges::find(source.use.order, axes[i]) -
                                source.use.order.begin();
      result.use.order[position] = static_cast<int>(i);
    }
    return result;
  }

  static PartialView folded(const PartialView &source, const Param &param) {
    auto rank = static_cast<int>(source.extents.size());
    PartialView result = {{}, source.type, {}};
    // The axis of the result that each axis of the source goes into.
    std::vector<int> owners;
    for (size_t axis = 0; axis < param.axes.size(); ++axis) {
      int count = param.axesIn(axis, rank);
      Size extent = 1;
      bool folds = count > 1;
      for (int i = 0; i < count; ++i) {
        Size part = source.extents[owners.size()];
        if (extent &&
            (!part || __builtin_mul_overflow(*extent, *part, &*extent)))
          extent.reset();
        folds |= source.use.folds[owners.size()];
        owners.push_back(static_cast<int>(axis));
      }
      result.extents.push_back(extent);
      result.use.folds.push_back(folds);
      if (count == 0)
        result.use.order.push_back(static_cast<int>(axis));
    }
    for (int axis : source.use.order) {
      std::erase(result.use.order, owners[axis]);
      result.use.order.push_back(owners[axis]);
    }
    return result;
  }

  bool launch(const Step &step) {
    const OpPlan &callee = plan.ops[step.callee];
    Use use = plainUse(plan, step.callee);
    // An option that an argument binds to an unknown value takes each choice.
    std::vector<bool> bound(callee.sizes.size());
    auto bind = [&](int symbol, Size value) {
      if (symbol < 0 || (bound[symbol] && use.sizes[symbol]))
        return;
      bound[symbol] = true;
      use.sizes[symbol] = value;
    };

    for (size_t i = 0; i < callee.params.size(); ++i) {
      const Param &param = callee.params[i];
      LaunchArg arg = i < step.args.size() ? step.args[i] : LaunchArg();
      PartialView view = arg.view >= 0 ? views[arg.view] : PartialView();
      if (param.isView && !view.use.present) {
        use.args[i].present = false;
        if (!param.optional)
          return false;
      } else if (param.isView) {
        view = folded(view, param);
        use.args[i] = view.use;
        if (param.type.symbol >= 0)
          use.types[param.type.symbol] = view.type;
        for (size_t axis = 0; axis < param.axes.size(); ++axis)
          bind(bareSymbol(callee, param.axes[axis].extent), view.extents[axis]);
      } else if (view.use.present) {
        use.args[i].storedAs = view.type;
      } else if (std::optional<Expr> expr =
                     arg.scalar ? arg.scalar : param.defaultValue) {
        use.args[i].storedAs = forward(*expr).storedAs;
        if (param.binds >= 0 && use.args[i].storedAs)
          return false;
        bind(param.binds, integer(*expr));
      }
    }
    return enter(withAbsentSymbols(callee, use), 0);
  }

  /// Tries each choice of the unknown options from symbol `next` on.
  bool enter(Use use, size_t next) {
    const OpPlan &callee = plan.ops[use.op];
    for (size_t i = 0; i < callee.types.size(); ++i)
      if (!std::ranges::count(callee.types[i].choices, use.types[i]))
        return false;
    for (; next < callee.sizes.size(); ++next) {
      const SizeSymbol &symbol = callee.sizes[next];
      if (symbol.kind != SizeSymbol::Kind::Option)
        continue;
      if (use.sizes[next]) {
        if (!std::ranges::count(symbol.choices, *use.sizes[next]))
          return false;
        continue;
      }
      bool passes = false;
      for (int64_t choice : symbol.choices) {
        use.sizes[next] = choice;
        passes |= enter(use, next + 1);
      }
      return passes;
    }
    if (found.kernels.size() + found.bodies.size() > kMostUses)
      fail(ErrorKind::Unsupported, op.name, " leads to more than ", kMostUses,
           " kinds of launch; narrow its types and options with --set");
    if (callee.isKernel()) {
      Walker(plan, use, found).walkAlternatives();
      return true;
    }
    auto [body, isNew] = found.bodies.try_emplace(use);
    if (isNew)
      body->second = Walker(plan, use, found).walk(callee.steps);
    return body->second;
  }

  const Plan &plan;
  const Use &call;
  const OpPlan &op;
  Found &found;
  /// Evaluates expressions that read no slot.
  Frame constants;
  std::vector<PartialScalar> scalars;
  std::vector<PartialView> views;
};

} // namespace

Use plainUse(const Plan &plan, int op) {
  Use use = {.op = op};
  for (const TypeSymbol &symbol : plan.ops[op].types)
    use.types.push_back(symbol.choices[0]);
  for (const SizeSymbol &symbol : plan.ops[op].sizes)
    use.sizes.push_back(symbol.kind == SizeSymbol::Kind::Option
                            ? Size(symbol.choices[0])
                            : std::nullopt);
  for (const Param &param : plan.ops[op].params) {
    ArgUse &arg = use.args.emplace_back(denseUse(param.axes.size()));
    for (size_t axis = 0; axis < param.axes.size(); ++axis)
      arg.folds[axis] = param.axes[axis].folds;
  }
  return use;
}

std::set<Use> kernelUses(const Plan &plan, const Use &call, Reach reach,
                         std::span<const Config> configs) {
  const OpPlan &op = plan.ops[call.op];
  Use use = withAbsentSymbols(op, call);
  Found found = {reach, configs};
  Walker walker(plan, use, found);
  if (op.isKernel())
    walker.walkAlternatives();
  else if (!walker.walk(op.steps))
    return {};
  return found.kernels;
}

} // namespace tilewright::aot
