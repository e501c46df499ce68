//===- Expand.cpp - The backwards that a file launches --------------------===//

#include "dialect/tile/Verify.h"
#include "frontend/Frontend.h"
#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/grad/Deriver.h"
#include "passes/grad/Gradient.h"
#include "passes/op/Alternatives.h"
#include "passes/product/Products.h"

#include "mlir/IR/Verifier.h"
#include "llvm/ADT/SetOperations.h"

using namespace mlir;

namespace tilewright::tile {

/// A backward is larger than its op, so that nested ones grow quickly.
static constexpr size_t kMostLaunches = 32, kMostOps = 20000;

/// What the callee's symbols are in the host. Null unless the callee takes the
/// host's own parameters and sizes, just as they are.
static std::optional<Substitution> matchSymbols(LaunchOp op, KernelOp callee) {
  SmallVector<Value> args = argumentsOf(op);
  auto pairs = llvm::zip(callee.getBody()->getArguments(), args);
  Substitution own;
  for (auto [param, arg] : pairs) {
    // Only a launch checks that what it writes overlaps nothing else.
    if (!arg || (paramOf(param).getRole() != Role::In &&
                 (!arg.hasOneUse() || paramOf(arg).getReuses())))
      return std::nullopt;
    StringAttr bound =
        isa<BlockArgument>(arg) ? paramOf(arg).getBinds() : nullptr;
    if (StringAttr size = paramOf(param).getBinds())
      own.sizes[size] = bound ? symbolSize(bound) : asSize(arg);
    if (auto type = dyn_cast<SymbolType>(elementOf(param)))
      own.types[type.getName()] = elementOf(arg);
    for (auto [extent, given] : llvm::zip(shapeOf(param), shapeOf(arg)))
      if (auto symbol = dyn_cast<SizeSymbolAttr>(extent))
        own.sizes[symbol.getName()] = given;
  }
  for (auto [param, arg] : pairs)
    if (own.apply(param.getType()) != arg.getType() ||
        (isa<BlockArgument>(arg) &&
         paramOf(arg).getOptional() != paramOf(param).getOptional()) ||
        !llvm::set_is_subset(
            SetVector<Type>(llvm::from_range,
                            possibleTypes(op, elementOf(arg))),
            SetVector<Type>(llvm::from_range,
                            possibleTypes(callee, elementOf(param)))))
      return std::nullopt;
  auto host = op->getParentOfType<KernelOp>();
  bool isWhole =
      llvm::all_of(callee.getBoundSizes(),
                   [&](StringAttr name) {
                     Attribute size = own.sizes.lookup(name);
                     return size && isSize(size);
                   }) &&
      llvm::all_of(callee.getChoices().getAsRange<ChoiceAttr>(),
                   [&](ChoiceAttr each) {
                     return own.types.contains(each.getName());
                   }) &&
      llvm::all_of(
          callee.getTunables().getAsRange<ChoiceAttr>(), [&](ChoiceAttr each) {
            return host.freshName(each.getName().getValue()) == each.getName();
          });
  return isWhole ? std::optional(own) : std::nullopt;
}

/// An op that only launches a derived one becomes that. If it is then a kernel,
/// it has a name and tunables that its author can rely on.
static void absorbCallee(ModuleOp module, KernelOp host) {
  auto steps = llvm::make_filter_range(
      *host.getBody(), [](Operation &op) { return !isa<SizeOp>(op); });
  auto op = llvm::hasSingleElement(steps) ? dyn_cast<LaunchOp>(*steps.begin())
                                          : LaunchOp();
  auto callee = op ? module.lookupSymbol<KernelOp>(op.getCallee()) : KernelOp();
  std::optional<Substitution> own =
      callee ? matchSymbols(op, callee) : std::nullopt;
  if (!own)
    return;
  Alternatives::fixTunables(callee, *own);
  host.setGridAttr(callee.getGrid());
  host.setTunablesAttr(callee.getTunables());
  IRRewriter rewriter(host.getContext());
  rewriter.inlineBlockBefore(callee.getBody(), op, op.getArgs());
  op.erase();
  callee.erase();
  eraseDeadOps(host);
  absorbCallee(module, host);
}

static LogicalResult expand(ModuleOp module, LaunchOp op) {
  auto host = op->getParentOfType<KernelOp>();
  auto callee = module.lookupSymbol<KernelOp>(op.getCallee());
  SmallVector<Value> given = argumentsOf(op),
                     args(ArrayRef(given).take_front(op.getNumInputs()));
  SmallVector<std::string> wanted;
  for (auto [number, gradient] :
       llvm::enumerate(llvm::drop_begin(given, op.getNumInputs()))) {
    if (!gradient)
      continue;
    wanted.push_back(callee.getParam(number).getName().str());
    args.push_back(gradient);
  }
  if (wanted.empty())
    return op.emitError("this launch asks for no gradient");
  SmallVector<KernelOp> earlier(module.getOps<KernelOp>());
  earlier.erase(llvm::find(earlier, callee), earlier.end());
  OwningOpRef<KernelOp> narrow = callee.clone();
  narrowTypes(*narrow, op, given);
  earlier.push_back(*narrow);
  OwningOpRef<ModuleOp> derived =
      deriveGradient(earlier, op.getCallee(), wanted, {}, /*level=*/0);
  if (!derived)
    return failure();
  if (size_t count = collect(*derived).size(); count > kMostOps)
    return op.emitError() << "this backward has " << count
                          << " ops, and the limit is " << kMostOps;
  KernelOp backward =
      *llvm::find_if(derived->getOps<KernelOp>(),
                     [](KernelOp each) { return each.isPublic(); });
  frontend::moveOpsBefore(*derived, host, [&](StringRef name) {
    return freshOpName(module, name);
  });
  // A view that the backward does not read may be left out.
  SmallVector<Attribute> params(backward.getParams().getValue());
  for (unsigned number : llvm::reverse(llvm::seq(callee.getNumInputs())))
    if (Value param = backward.getBody()->getArgument(number);
        !args[number] && isa<ViewType>(param.getType()) && param.use_empty()) {
      backward.getBody()->eraseArgument(number);
      params.erase(params.begin() + number);
      args.erase(args.begin() + number);
    }
  backward.setParamsAttr(ArrayAttr::get(module.getContext(), params));
  TileBuilder b(op);
  launch(b, backward, args);
  op.erase();
  if (failed(verify(backward)) || failed(verify(host)))
    return failure();
  absorbCallee(module, host);
  return verify(host);
}

LogicalResult expandGradients(ModuleOp module) {
  SmallVector<LaunchOp> launches = collect<LaunchOp>(module);
  llvm::erase_if(launches, [](LaunchOp op) { return !op.getGradient(); });
  if (launches.size() > kMostLaunches)
    return launches[kMostLaunches].emitError()
           << "a file may launch at most " << kMostLaunches << " gradients";
  return success(llvm::all_of(
      launches, [&](LaunchOp op) { return succeeded(expand(module, op)); }));
}

} // namespace tilewright::tile
