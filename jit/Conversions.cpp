//===- Conversions.cpp - Between the runtime's data and MLIR --------------===//

#include "jit/Conversions.h"

#include "dialect/interpreter/Interpreter.h"
#include "dialect/tile/Size.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::jit {

static_assert(tile::kMaxSize == rt::kMaxSize);

Specialization toSpecialization(KernelOp kernel, const rt::OpPlan &plan,
                                const rt::Variant &variant) {
  MLIRContext *context = kernel.getContext();
  auto name = [&](const std::string &text) {
    return StringAttr::get(context, text);
  };
  Specialization known;
  for (auto [symbol, dtype] : llvm::zip(plan.types, variant.facts.types))
    known.types[name(symbol.name)] = toType(context, dtype);
  for (auto [symbol, size] : llvm::zip(plan.sizes, variant.facts.sizes))
    if (symbol.kind == rt::SizeSymbol::Kind::Size ||
        (symbol.kind == rt::SizeSymbol::Kind::Option && size.min == size.max))
      known.sizes[name(symbol.name)] =
          RangeAttr::get(context, size.min, size.max, size.divisor);
  for (auto [symbol, size] : llvm::zip(plan.sizes, variant.typical))
    if (size && symbol.kind == rt::SizeSymbol::Kind::Size)
      known.typical[name(symbol.name)] = size;
  for (auto [tunable, value] :
       llvm::zip(kernel.getTunables().getAsRange<ChoiceAttr>(),
                 variant.config.tunables))
    if (value)
      known.setConstant(tunable.getName(), value);
  for (auto [param, arg] : llvm::zip(plan.params, variant.facts.args)) {
    if (!arg.present)
      known.absent.insert(name(param.name));
    else if (arg.storedAs)
      known.stored[name(param.name)] = toType(context, *arg.storedAs);
    if (!param.isView)
      continue;
    std::vector<rt::AxisFacts> axes = arg.axes;
    axes.resize(param.axes.size());
    known.views[name(param.name)] = ViewFactsAttr::get(
        context, arg.alignment,
        llvm::map_to_vector(axes,
                            [&](const rt::AxisFacts &axis) {
                              return StridesAttr::get(context, axis.levels,
                                                      axis.unit, axis.divisor);
                            }),
        arg.reused && arg.present, arg.mappable);
  }
  known.foldedGrid = variant.facts.foldedGrid;
  known.warps = variant.config.warps;
  known.cluster = variant.config.cluster;
  known.stages = variant.config.stages;
  // The interpreter has none.
  if (variant.target.arch)
    known.target = variant.target;
  fillDefaults(kernel, known);
  return known;
}

std::vector<int64_t> tunablesOf(KernelOp kernel, const Specialization &known) {
  std::vector<int64_t> values;
  for (ChoiceAttr tunable : kernel.getTunables().getAsRange<ChoiceAttr>())
    values.push_back(known.sizes.lookup(tunable.getName()).getMin());
  return values;
}

static InterpreterArg toInterpreterArg(const rt::HostArg &given, Type type) {
  InterpreterArg arg;
  arg.present = given.present;
  arg.data = given.data;
  for (const std::vector<rt::HostArg::Level> &levels : given.axes) {
    arg.axes.emplace_back();
    for (auto [size, stride] : levels)
      arg.axes.back().push_back({size, stride});
  }
  Builder b(type.getContext());
  if (isa<FloatType>(type))
    arg.scalar = toScalar(b.getF64FloatAttr(given.real), type);
  else if (type.isInteger())
    arg.scalar = toScalar(b.getI64IntegerAttr(given.integer), type);
  return arg;
}

void interpretLaunch(KernelOp kernel, const rt::OpPlan &plan,
                     const rt::HostLaunch &launch) {
  MLIRContext *context = kernel.getContext();
  Specialization known = toSpecialization(kernel, plan, launch.variant);
  Substitution symbols;
  symbols.types = known.types;
  for (auto [symbol, value] : llvm::zip(plan.sizes, launch.sizes)) {
    auto name = StringAttr::get(context, symbol.name);
    bool tunable = symbol.kind == rt::SizeSymbol::Kind::Tunable;
    symbols.sizes[name] = constantSize(
        context, tunable ? known.sizes.lookup(name).getMin() : value);
  }
  SmallVector<InterpreterArg> args;
  for (auto [given, type] :
       llvm::zip(launch.args, kernel.getBody()->getArgumentTypes()))
    args.push_back(toInterpreterArg(given, symbols.apply(type)));
  if (std::optional<InterpreterError> error =
          interpret(kernel, symbols, args, launch.stop))
    throw rt::Error(error->isFailedCheck ? rt::ErrorKind::Data
                                         : rt::ErrorKind::Resources,
                    lowering::describeLocation(error->location) +
                        ": error: " + error->message);
}

} // namespace tilewright::jit
