//===- Verify.cpp - Checks on plans and code ------------------------------===//

#include "runtime/Verify.h"

#include "runtime/call/Grid.h"
#include "runtime/call/Settings.h"

#include <algorithm>
#include <bit>

namespace tilewright::rt {

namespace {

/// Each level of launches recurses on the caller's stack.
constexpr int kMaxLaunchDepth = 16;
/// What PTX 8.1 allows an entry's parameters.
constexpr size_t kMaxParamBytes = 32764;

bool below(int64_t index, size_t size) {
  return index >= 0 && static_cast<size_t>(index) < size;
}

size_t arity(Expr::Kind kind) {
  switch (kind) {
  case Expr::Kind::Int:
  case Expr::Kind::Float:
  case Expr::Kind::Slot:
  case Expr::Kind::Present:
  case Expr::Kind::Bits:
  case Expr::Kind::Mappable:
    return 0;
  case Expr::Kind::Dim:
  case Expr::Kind::Stride:
  case Expr::Kind::ToFloat:
    return 1;
  case Expr::Kind::Select:
    return 3;
  default:
    return 2;
  }
}

class OpVerifier {
public:
  OpVerifier(const Plan &plan, size_t index)
      : plan(plan), index(index), op(plan.ops[index]) {}

  void run() {
    limit(op.sizes.size(), 64, "size symbols");
    limit(op.numViewSlots, 1 << 16, "views");
    limit(op.numScalarSlots, 1 << 20, "host values");
    require(static_cast<size_t>(op.numViewSlots) >= op.params.size() &&
                static_cast<size_t>(op.numScalarSlots) >=
                    op.sizes.size() + op.params.size(),
            "too few slots");
    for (const TypeSymbol &symbol : op.types)
      require(!symbol.choices.empty(), "a type symbol with no choices");
    for (const SizeSymbol &symbol : op.sizes) {
      limit(symbol.choices.size(), 1 << 16, "choices for a symbol");
      require(symbol.kind == SizeSymbol::Kind::Size || !symbol.choices.empty(),
              "an option or tunable with no choices");
    }
    ranks.assign(op.numViewSlots, -1);
    for (size_t i = 0; i < op.params.size(); ++i)
      verify(op.params[i], i);
    require(op.grid.size() <= 3, "a grid of more than three axes");
    for (const Expr &extent : op.grid)
      verify(extent);
    verify(op.steps);
  }

private:
  void require(bool holds, std::string_view otherwise) const {
    if (!holds)
      fail(ErrorKind::Internal, "the plan of ", op.name, " has ", otherwise);
  }

  void limit(size_t found, size_t most, std::string_view what) const {
    if (found > most)
      fail(ErrorKind::Unsupported, op.name, " has ", found, " ", what,
           ", and the limit is ", most);
  }

  void verify(const TypeRef &type) const {
    require(type.symbol < 0 || below(type.symbol, op.types.size()),
            "an unknown type symbol");
  }

  void verify(const Expr &expr) const {
    require(expr.operands.size() == arity(expr.kind),
            "an expression with the wrong number of operands");
    if (expr.kind == Expr::Kind::Slot)
      require(below(expr.integer, op.numScalarSlots), "an unknown scalar slot");
    if (expr.kind == Expr::Kind::Dim || expr.kind == Expr::Kind::Present ||
        expr.kind == Expr::Kind::Mappable || expr.kind == Expr::Kind::Stride)
      require(below(expr.integer, op.numViewSlots), "an unknown view slot");
    if (expr.kind == Expr::Kind::Bits)
      require(below(expr.integer, op.types.size()), "an unknown type symbol");
    for (const Expr &operand : expr.operands)
      verify(operand);
  }

  void verify(const Param &param, size_t slot) {
    verify(param.type);
    limit(param.axes.size(), kMaxAxes, "axes in a view");
    for (const Axis &axis : param.axes)
      verify(axis.extent);
    if (param.defaultValue)
      verify(*param.defaultValue);
    require(param.isView || (param.axes.empty() && param.reuses < 0 &&
                             param.role == Param::Role::In),
            "a scalar that is described as a view");
    require(param.binds < 0 ||
                (!param.isView && below(param.binds, op.sizes.size())),
            "a parameter that binds an unknown symbol");
    require(param.reuses < 0 ||
                (below(param.reuses, slot) && op.params[param.reuses].isView),
            "an output that reuses an unknown input");
    if (param.isView)
      ranks[slot] = static_cast<int>(param.axes.size());
  }

  int rankOf(int slot) const {
    require(below(slot, ranks.size()) && ranks[slot] >= 0,
            "a use of an undefined view");
    return ranks[slot];
  }

  void defineView(const Step &step, size_t rank) {
    require(below(step.result, ranks.size()) &&
                !below(step.result, op.params.size()) &&
                step.result != step.source &&
                (ranks[step.result] < 0 || ranks[step.result] == int(rank)),
            "a view in a wrong slot");
    ranks[step.result] = static_cast<int>(rank);
  }

  void defineScalar(const Step &step) const {
    require(below(step.result, op.numScalarSlots) &&
                !below(step.result, op.sizes.size() + op.params.size()),
            "a scalar in a wrong slot");
  }

  void verifyLaunch(const Step &step) const {
    require(below(step.callee, index), "a launch of a later op");
    const std::vector<Param> &params = plan.ops[step.callee].params;
    require(step.args.size() <= params.size(), "a launch with spare arguments");
    for (size_t i = 0; i < step.args.size(); ++i) {
      const LaunchArg &arg = step.args[i];
      if (arg.view >= 0) {
        require(params[i].takesRank(rankOf(arg.view)),
                "a launch with a view of the wrong rank");
      } else if (arg.scalar) {
        verify(*arg.scalar);
        require(!params[i].isView, "a launch with a scalar for a view");
      }
    }
  }

  void verify(const std::vector<Step> &steps) {
    for (const Step &step : steps) {
      for (const Expr &expr : step.exprs)
        verify(expr);
      auto needs = [&](size_t count) {
        require(step.exprs.size() >= count, "a step with too few operands");
      };
      switch (step.kind) {
      case Step::Kind::Let:
      case Step::Kind::For:
        needs(step.kind == Step::Kind::For ? 3 : 1);
        defineScalar(step);
        break;
      case Step::Kind::Check:
      case Step::Kind::Limit:
      case Step::Kind::If:
        needs(1);
        break;
      case Step::Kind::Scratch:
        require(step.source < op.numScalarSlots, "an unknown scalar slot");
        verify(step.type);
        limit(step.exprs.size(), kMaxAxes, "axes in a view");
        defineView(step, step.exprs.size());
        break;
      case Step::Kind::Slice:
        needs(2);
        require(!step.axes.empty() && below(step.axes[0], rankOf(step.source)),
                "a slice along an unknown axis");
        defineView(step, rankOf(step.source));
        break;
      case Step::Kind::Permute:
        require(int(step.axes.size()) == rankOf(step.source),
                "a permutation of the wrong rank");
        for (int axis = 0; axis < rankOf(step.source); ++axis)
          require(std::ranges::count(step.axes, axis) == 1,
                  "a permutation that leaves out an axis");
        defineView(step, step.axes.size());
        break;
      case Step::Kind::Launch:
        verifyLaunch(step);
        break;
      }
      verify(step.body);
      verify(step.elseBody);
    }
  }

  const Plan &plan;
  size_t index;
  const OpPlan &op;
  /// Of each view slot defined so far, else -1.
  std::vector<int> ranks;
};

/// `depths` has that of each earlier op; a kernel's is zero.
int launchDepth(const std::vector<Step> &steps,
                const std::vector<int> &depths) {
  int depth = 0;
  for (const Step &step : steps)
    depth = std::max(
        {depth, step.kind == Step::Kind::Launch ? depths[step.callee] + 1 : 0,
         launchDepth(step.body, depths), launchDepth(step.elseBody, depths)});
  return depth;
}

bool isValid(const TensorMap &map, const Facts &facts) {
  if (!below(map.view, facts.args.size()) || !facts.args[map.view].mappable)
    return false;
  size_t rank = facts.args[map.view].axes.size();
  return rank >= 1 && rank <= kMaxMappedRank && map.axes.size() == rank &&
         map.box.size() == rank &&
         std::ranges::all_of(map.axes,
                             [&](int axis) { return below(axis, rank); }) &&
         std::ranges::all_of(
             map.box, [](int extent) { return extent >= 1 && extent <= 256; });
}

bool isValid(const KernelParam &param, const OpPlan &op, const Facts &facts,
             const KernelCode &code) {
  using Kind = KernelParam::Kind;
  if (param.kind == Kind::TensorMap)
    return below(param.index, code.tensorMaps.size()) &&
           isValid(code.tensorMaps[param.index], facts);
  if (param.kind == Kind::ErrorWord)
    return true;
  if (param.kind == Kind::GridExtent)
    return below(param.index, 3);
  if (param.kind == Kind::Size)
    return below(param.index, op.sizes.size());
  if (!below(param.index, op.params.size()))
    return false;
  const ArgFacts &arg = facts.args[param.index];
  bool inMemory = op.params[param.index].isView || arg.storedAs;
  if (param.kind == Kind::Address || param.kind == Kind::Scalar)
    return inMemory == (param.kind == Kind::Address);
  return below(param.axis, arg.axes.size()) &&
         below(param.level, arg.axes[param.axis].levels);
}

} // namespace

void verifyPlan(const Plan &plan) {
  std::vector<int> depths;
  for (const OpPlan &op : plan.ops) {
    OpVerifier(plan, depths.size()).run();
    depths.push_back(launchDepth(op.steps, depths));
    if (depths.back() > kMaxLaunchDepth)
      fail(ErrorKind::Unsupported, op.name, " nests launches more than ",
           kMaxLaunchDepth, " deep");
  }
}

void verifyCode(const OpPlan &op, const Facts &facts, const KernelCode &code) {
  const Config &config = code.config;
  if (config.warps < 1 || config.warps > 32 || config.cluster < 1 ||
      config.cluster > kMaxCluster || code.sharedBytes < 0 ||
      code.producerThreads < 0 || code.producerThreads > 1024 ||
      config.tunables.size() != defaultConfig(op).tunables.size() ||
      std::ranges::count(config.tunables, 0))
    fail(ErrorKind::Internal, "the code of ", op.name,
         " has the incomplete config '", configText(op, config), "'");
  // A tensor map takes 128 bytes, after as many of padding at most.
  if (size_t bytes = 8 * code.params.size() + 248 * code.tensorMaps.size();
      bytes > kMaxParamBytes)
    fail(ErrorKind::Resources, op.name, " needs ", bytes,
         " bytes of parameters, and the limit is ", kMaxParamBytes);
  for (size_t i = 0; i < code.params.size(); ++i)
    if (!isValid(code.params[i], op, facts, code))
      fail(ErrorKind::Internal, "parameter ", i, " of the code of ", op.name,
           " names nothing in its signature");
}

} // namespace tilewright::rt
