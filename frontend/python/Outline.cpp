//===- Outline.cpp - Making ops of the kernels ----------------------------===//

#include "frontend/python/Translator.h"

#include "dialect/tile/Size.h"
#include "dialect/tile/Symbols.h"

#include "mlir/IR/Iterators.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::python {

/// Returns whether it changed anything.
static bool dropUnusedCarries(scf::ForOp loop) {
  llvm::BitVector unused(loop.getNumResults());
  for (auto [index, result] : llvm::enumerate(loop.getResults()))
    unused[index] =
        result.use_empty() && loop.getRegionIterArgs()[index].use_empty();
  if (unused.none())
    return false;
  Values inits;
  for (auto [index, init] : llvm::enumerate(loop.getInitArgs()))
    if (!unused[index])
      inits.push_back(init);
  OpBuilder b(loop);
  auto made = scf::ForOp::create(b, loop.getLoc(), loop.getLowerBound(),
                                 loop.getUpperBound(), loop.getStep(), inits);
  made.getRegion().takeBody(loop.getRegion());
  made.getBody()->getTerminator()->eraseOperands(unused);
  made.getBody()->eraseArguments([&](BlockArgument arg) {
    return arg.getArgNumber() && unused[arg.getArgNumber() - 1];
  });
  unsigned next = 0;
  for (auto [index, result] : llvm::enumerate(loop.getResults()))
    if (!unused[index])
      result.replaceAllUsesWith(made.getResult(next++));
  loop.erase();
  return true;
}

void eraseUnused(Operation *root) {
  for (bool changed = true; changed;) {
    changed = false;
    root->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
      // A kernel's holder has to stay until it is outlined.
      if (op == root || op->walk([](scf::ExecuteRegionOp) {
                            return WalkResult::interrupt();
                          }).wasInterrupted())
        return;
      if (isOpTriviallyDead(op)) {
        op->erase();
        changed = true;
      } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
        changed |= dropUnusedCarries(loop);
      }
    });
  }
}

/// The symbols that `op` and the ops inside it name.
static SetVector<Attribute> symbolsIn(Operation *root,
                                      ArrayRef<Attribute> more) {
  SetVector<Attribute> symbols;
  auto add = [&](StringAttr name, bool) { symbols.insert(symbolSize(name)); };
  root->walk([&](Operation *op) { forEachSymbolUse(op, add); });
  for (Attribute each : more)
    each.walk([&](SizeSymbolAttr symbol) { symbols.insert(symbol); });
  return symbols;
}

static Value rootOf(Value view) {
  while (isa_and_present<SliceOp, PermuteOp>(view.getDefiningOp()))
    view = view.getDefiningOp()->getOperand(0);
  return view;
}

static bool isWritten(Value view) {
  return llvm::any_of(view.getUsers(), [](Operation *user) {
    auto access = dyn_cast<AccessOp>(user);
    return access && writes(access);
  });
}

/// The host's scalar ops that make `value`, made again at the builder's place.
/// `capture` stands in for what no op makes.
Value Translator::copyIn(Value value, Region &region, IRMapping &copies,
                         function_ref<Value(Value)> capture) {
  SmallVector<Value> pending = {value};
  while (!pending.empty()) {
    Value next = pending.back();
    Operation *op = next.getDefiningOp();
    size_t waiting = pending.size();
    if (copies.contains(next)) {
      pending.pop_back();
    } else if (!op || !region.isAncestor(op->getParentRegion()) ||
               !isa<ElementwiseOp, ConstantOp, SizeOp>(op)) {
      copies.map(next, capture(next));
    } else {
      llvm::copy_if(op->getOperands(), std::back_inserter(pending),
                    [&](Value operand) { return !copies.contains(operand); });
      if (pending.size() == waiting)
        b.clone(*op, copies);
    }
  }
  return copies.lookup(value);
}

void Translator::outline(Kernel &each) {
  Location loc = each.holder->getLoc();
  b.setInsertionPoint(entry);
  OperationState state(loc, KernelOp::getOperationName());
  state.addRegion()->takeBody(each.holder->getRegion(0));
  auto op = cast<KernelOp>(b.OpBuilder::create(state));
  op.setSymNameAttr(freshName(entry.getSymName().str() + "_kernel"));
  op.setSymVisibility("private");
  op.setChoicesAttr(b.getArrayAttr({}));
  op.setTunablesAttr(each.tunables);
  op.setGridAttr(each.grid);

  Values args;
  SmallVector<StringAttr> names, binds;
  llvm::StringSet<> taken;
  auto addParameter = [&](Value arg, Type type, StringAttr symbol) -> Value {
    Value root = rootOf(arg);
    auto named = dyn_cast<NameLoc>(root.getLoc());
    auto own = dyn_cast<BlockArgument>(root);
    std::string name = symbol ? symbol.getValue().lower()
                       : own && own.getOwner() == entry.getBody()
                           ? parameters[own.getArgNumber()].name.str()
                       : named ? named.getName().str()
                               : "value";
    while (!taken.insert(name).second)
      name += "_";
    args.push_back(arg);
    names.push_back(b.getStringAttr(name));
    binds.push_back(symbol);
    return op.getBody()->addArgument(type, loc);
  };
  SmallVector<OpOperand *> uses;
  op.walk([&](Operation *inner) {
    for (OpOperand &use : inner->getOpOperands())
      if (entry->isAncestor(use.get().getParentBlock()->getParentOp()))
        uses.push_back(&use);
  });
  IRMapping copies;
  b.setInsertionPointToStart(op.getBody());
  for (OpOperand *use : uses)
    use->set(
        copyIn(use->get(), entry.getBodyRegion(), copies, [&](Value value) {
          auto view = value.getDefiningOp<UnrealizedConversionCastOp>();
          return addParameter(view ? view.getOperand(0) : value,
                              value.getType(), {});
        }));

  b.setInsertionPoint(each.holder);
  b.setLoc(loc);
  SetVector<Attribute> needed = symbolsIn(op, {each.tunables});
  for (Type type : op.getBody()->getArgumentTypes())
    for (Attribute extent : shapeOf(type))
      needed.remove(extent);
  for (Attribute symbol : needed)
    if (StringAttr name = cast<SizeSymbolAttr>(symbol).getName();
        !op.lookupChoice(name))
      addParameter(valueOfSize(symbol), b.getI64Type(), name);

  SmallVector<Attribute> params;
  for (auto [arg, name, symbol] :
       llvm::zip(op.getBody()->getArguments(), names, binds))
    params.push_back(ParamAttr::get(b.getContext(), name,
                                    isWritten(arg) ? Role::InOut : Role::In,
                                    false, {}, symbol, {}));
  op.setParamsAttr(b.getArrayAttr(params));
  LaunchOp::create(b, op.getSymName(), args,
                   SmallVector<bool>(args.size(), true), args.size());
  each.holder->erase();
}

/// Makes the op itself this kernel, if the host has nothing else to do.
bool Translator::becomeKernel(Kernel &only) {
  Block &host = *entry.getBody();
  SmallVector<Type> types(host.getArgumentTypes());
  DenseSet<Value> seen;
  for (Operation &op : host) {
    if (&op == only.holder || isa<ElementwiseOp, ConstantOp, SizeOp>(op))
      continue;
    auto arg = isa<UnrealizedConversionCastOp>(op)
                   ? dyn_cast<BlockArgument>(op.getOperand(0))
                   : BlockArgument();
    if (!arg || !seen.insert(arg).second)
      return false;
    // A call folds an output as it does an input of the same symbol, and no
    // other.
    auto type = cast<ViewType>(op.getResult(0).getType());
    for (auto [axis, extent] : llvm::enumerate(type.getShape()))
      if (type.folds(axis) != foldSymbols.contains(extent) ||
          (type.folds(axis) && shapeOf(arg).size() <= type.getRank()))
        return false;
    types[arg.getArgNumber()] = type;
  }

  // The signature has to bind every symbol, and to check all that it checked.
  DenseSet<Attribute> bound, hidden;
  for (auto [type, parameter] : llvm::zip(types, parameters)) {
    if (!parameter.isOutput)
      bound.insert_range(shapeOf(type));
    if (parameter.symbol)
      bound.insert(symbolSize(parameter.symbol));
  }
  for (auto &[symbol, parts] : foldSymbols)
    for (Attribute part : bound.contains(symbol) ? ShapeRef(parts) : ShapeRef())
      if (!extents.contains(part) || bound.contains(part) ||
          !hidden.insert(part).second)
        return false;
  for (const SpanInfo &span : only.spans)
    bound.insert(span.size);
  SmallVector<Attribute> used = {only.grid, only.tunables};
  for (Type type : types)
    llvm::append_range(used, shapeOf(type));
  for (Operation &op : host)
    if (!llvm::all_of(symbolsIn(&op, used),
                      [&](Attribute symbol) { return bound.contains(symbol); }))
      return false;

  for (auto [arg, type] : llvm::zip(host.getArguments(), types))
    arg.setType(type);
  for (auto view : host.getOps<UnrealizedConversionCastOp>())
    view.replaceAllUsesWith(view.getOperands());
  host.getOperations().splice(only.holder->getIterator(),
                              only.body().getOperations());
  only.holder->erase();
  entry.setGridAttr(only.grid);
  entry.setTunablesAttr(only.tunables);
  return true;
}

void Translator::finishSignature() {
  DenseSet<Value> written;
  for (Value arg : entry.getBody()->getArguments())
    if (isWritten(arg))
      written.insert(arg);
  entry.walk([&](LaunchOp launch) {
    auto callee = cast<KernelOp>(
        lookupDefinition(launch, launch.getCalleeAttr().getAttr()));
    auto next = launch.getArgs().begin();
    for (auto [index, given] : llvm::enumerate(launch.getGiven()))
      if (Value arg = given ? *next++ : Value();
          arg && callee.getParam(index).getRole() != Role::In)
        written.insert(rootOf(arg));
  });
  SetVector<Attribute> used = symbolsIn(entry, {entry.getTunables()});
  SmallVector<Attribute> params;
  for (auto [arg, parameter] :
       llvm::zip(entry.getBody()->getArguments(), parameters)) {
    Role role = parameter.isOutput      ? Role::Out
                : written.contains(arg) ? Role::InOut
                                        : Role::In;
    bool binds =
        parameter.symbol && used.contains(symbolSize(parameter.symbol));
    params.push_back(ParamAttr::get(
        b.getContext(), parameter.name, role, false, parameter.reuses,
        binds ? parameter.symbol : StringAttr(), parameter.defaultValue));
  }
  entry.setParamsAttr(b.getArrayAttr(params));
}

} // namespace tilewright::frontend::python
