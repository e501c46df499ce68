//===- Liveness.cpp - Dropping what a backward does not need --------------===//

#include "passes/grad/Liveness.h"

#include "passes/Passes.h"

using namespace mlir;

namespace tilewright::tile {

static constexpr StringLiteral kKept = "kept";

void keepEffect(Operation *op) {
  op->setAttr(kKept, UnitAttr::get(op->getContext()));
}

/// Whether each of its results may go on its own.
static bool isDivisible(Operation *op) {
  return isa<scf::ForOp, scf::IfOp>(op);
}

/// The operands of such an op that are not handed to its body.
static unsigned numControls(Operation *op) {
  return isa<scf::ForOp>(op) ? 3 : 1;
}

namespace {
struct Liveness {
  explicit Liveness(Operation *root) {
    root->walk([&](Operation *op) {
      if (op->hasAttr(kKept))
        need(op);
    });
    llvm::append_range(open, root->getResults());
    while (!open.empty())
      if (Value value = open.pop_back_val(); values.insert(value).second)
        follow(value);
  }

  void need(Operation *op) {
    if (isa<KernelOp>(op) || !ops.insert(op).second)
      return;
    need(op->getParentOp());
    if (isDivisible(op))
      return llvm::append_range(open,
                                op->getOperands().take_front(numControls(op)));
    llvm::append_range(open, op->getOperands());
    for (Region &region : op->getRegions())
      for (Block &block : region)
        need(block.getTerminator());
  }

  void follow(Value value) {
    auto arg = dyn_cast<BlockArgument>(value);
    Operation *op = arg ? arg.getOwner()->getParentOp() : value.getDefiningOp();
    need(op);
    if (!isDivisible(op) || loopCountedBy(value))
      return;
    unsigned number =
        arg ? arg.getArgNumber() - 1 : cast<OpResult>(value).getResultNumber();
    for (Region &region : op->getRegions())
      open.push_back(region.front().getTerminator()->getOperand(number));
    if (auto loop = dyn_cast<scf::ForOp>(op))
      open.append({loop.getInitArgs()[number], loop.getResult(number),
                   loop.getRegionIterArgs()[number]});
  }

  DenseSet<Value> values;
  DenseSet<Operation *> ops;
  SmallVector<Value> open;
};
} // namespace

DenseSet<Value> findLive(Operation *root) { return Liveness(root).values; }

/// Makes `op` again without the results that are `dead`.
static void dropResults(Operation *op, const BitVector &dead) {
  auto loop = dyn_cast<scf::ForOp>(op);
  OperationState state(op->getLoc(), op->getName());
  state.addOperands(op->getOperands().take_front(numControls(op)));
  SmallVector<Value> kept;
  for (OpResult result : op->getResults()) {
    if (dead[result.getResultNumber()])
      continue;
    state.addTypes(kept.emplace_back(result).getType());
    if (loop)
      state.addOperands(loop.getInitArgs()[result.getResultNumber()]);
  }
  if (loop)
    loop.getBody()->eraseArguments([&](BlockArgument arg) {
      return !loopCountedBy(arg) && dead[arg.getArgNumber() - 1];
    });
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  Operation *made = OpBuilder(op).create(state);
  for (auto [result, replacement] : llvm::zip(kept, made->getResults()))
    result.replaceAllUsesWith(replacement);
  op->erase();
}

void dropDead(KernelOp kernel) {
  Liveness live(kernel);
  SmallVector<std::pair<Operation *, BitVector>> thinned;
  SmallVector<Operation *> dead;
  kernel.getBody()->walk<WalkOrder::PreOrder>([&](Operation *op) {
    op->removeAttr(kKept);
    if (!live.ops.contains(op) && !op->hasTrait<OpTrait::IsTerminator>()) {
      dead.push_back(op);
      return WalkResult::skip();
    }
    BitVector unused(isDivisible(op) ? op->getNumResults() : 0);
    for (unsigned number : llvm::seq(unused.size()))
      unused[number] = !live.values.contains(op->getResult(number));
    if (unused.any())
      thinned.emplace_back(op, unused);
    return WalkResult::advance();
  });
  for (auto &[op, unused] : thinned) {
    for (Region &region : op->getRegions())
      region.front().getTerminator()->eraseOperands(unused);
    if (isa<scf::ForOp>(op))
      for (unsigned number : unused.set_bits())
        op->getOpOperand(numControls(op) + number).drop();
  }
  for (Operation *op : dead)
    op->dropAllReferences();
  for (Operation *op : dead)
    op->erase();
  for (auto &[op, unused] : thinned)
    dropResults(op, unused);
}

} // namespace tilewright::tile
