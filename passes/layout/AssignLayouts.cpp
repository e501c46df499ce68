//===- AssignLayouts.cpp - Giving every tile a layout ---------------------===//
//
// Each op asks for its operands in the layouts that it needs. A tile that has
// another layout is converted; one that is computed from scalars and
// coordinates is computed again.
//
//===----------------------------------------------------------------------===//

#include "dialect/tile/Build.h"
#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/DotLayouts.h"
#include "passes/analysis/Footprint.h"
#include "passes/analysis/LayoutChoice.h"
#include "passes/analysis/Remarks.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_ASSIGNLAYOUTSPASS
#include "passes/Passes.h.inc"

static void explain(AccessOp op, const Layout &layout) {
  if (elementCount(shapeOf(op.getData())) == 1)
    return;
  Vectorization noted = notedVectorization(op).value_or(Vectorization());
  int64_t width = 1;
  while (width < noted.width &&
         llvm::is_contained(
             layout.registers,
             width << AxisBits(shapeOf(op.getData()), noted.axis).shift))
    width *= 2;
  if (width == noted.width)
    remark(op, "each thread has {0} of the elements", layout.numRegisters());
  else if (swapsParts(op))
    remark(op,
           "each thread has {0} of the elements, and swaps some with its "
           "neighbours to make whole vectors",
           layout.numRegisters());
  else
    remark(op,
           "each thread has {0} of the elements, but only {1} side by side, so "
           "its vectors are that narrow",
           layout.numRegisters(), width);
}

namespace {
class Assigner {
public:
  explicit Assigner(KernelOp kernel)
      : kernel(kernel), computed(findComputedTiles(kernel)),
        choice(kernel, computed) {}

  void run() {
    for (Operation *op : collect(kernel)) {
      if (op->getNumResults() == 1 && computed.contains(op->getResult(0)))
        continue;
      if (isa<scf::SCFDialect>(op->getDialect()))
        visitControlFlow(op);
      else if (isDot(op))
        visitDot(op);
      else if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TileType>) ||
               llvm::any_of(op->getResultTypes(), llvm::IsaPred<TileType>))
        visit(op);
    }
    eraseDeadOps(kernel);
  }

private:
  /// `tile` in `layout`, available at `user`.
  Value provide(Value tile, const Layout &layout, Operation *user) {
    Type type = withLayout(tile.getType(), layout);
    if (tile.getType() == type)
      return tile;
    if (Value known = provided.lookup({tile, type}))
      return known;
    // Users come in order, so this spot serves the later ones too.
    TileBuilder b(tile.getParentBlock()->findAncestorOpInBlock(*user));
    Operation *made = nullptr;
    if (computed.contains(tile)) {
      made = b.clone(*tile.getDefiningOp());
      made->getResult(0).setType(type);
      require(made, made->getOpOperands(),
              changesLayout(made) ? operandLayout(made, layout) : layout);
    } else {
      made = ConvertOp::create(b, user->getLoc(), type, tile);
    }
    return provided[{tile, type}] = made->getResult(0);
  }

  void require(Operation *op, MutableArrayRef<OpOperand> operands,
               const Layout &layout) {
    for (OpOperand &operand : operands)
      if (isa<TileType>(operand.get().getType()))
        operand.set(provide(operand.get(), layout, op));
  }

  static void give(ValueRange values, const Layout &layout) {
    for (Value value : values)
      if (isa<TileType>(value.getType()))
        value.setType(withLayout(value.getType(), layout));
  }

  void visit(Operation *op) {
    MutableArrayRef<OpOperand> operands = op->getOpOperands();
    if (auto take = dyn_cast<TakeOp>(op)) {
      if (computed.contains(take.getSource()))
        require(op, operands.front(), choice.plain(take.getSource()));
      operands = operands.drop_front();
    }
    Layout in = choice.ofOperands(op), out = in;
    if (isa<ReduceOp>(op)) {
      out = resultLayout(op, in);
    } else if (isa<SortKeysOp>(op)) {
      out = choice.of(op->getResult(0));
    } else if (changesLayout(op)) {
      out = choice.of(op->getResult(0));
      if (isa<JoinOp>(op))
        out = withPairsInRegisters(out);
      in = operandLayout(op, out);
    }
    require(op, operands, in);
    give(op->getResults(), out);
    if (isa<AccessOp>(op) && kernel->hasAttr(kRemarks))
      explain(cast<AccessOp>(op), in);
  }

  void visitDot(Operation *op) {
    require(op, op->getOpOperand(0), fragmentLayout(op, 0));
    // wgmma reads its right operand from shared memory, where any layout can
    // go.
    for (OpOperand &right : rightOperands(op))
      if (isa<DotOp>(op))
        require(op, right, fragmentLayout(op, 1));
      else if (computed.contains(right.get()))
        require(op, right, choice.plain(right.get()));
    require(op, accumulators(op), accumulatorLayout(op));
    give(op->getResults(), accumulatorLayout(op));
  }

  void visitControlFlow(Operation *op) {
    auto settle = [&](ValueRange values) {
      for (Value value : values)
        if (isa<TileType>(value.getType()))
          give(value, choice.of(value));
    };
    settle(op->getResults());
    for (Region &region : op->getRegions())
      settle(region.getArguments());

    // The last operands flow into these values.
    Operation *owner =
        op->hasTrait<OpTrait::IsTerminator>() ? op->getParentOp() : op;
    ValueRange targets =
        isa<scf::IfOp>(op) ? ValueRange() : ValueRange(owner->getResults());
    if (auto repeat = dyn_cast<scf::WhileOp>(owner);
        repeat && !isa<scf::ConditionOp>(op))
      targets = repeat.getBeforeArguments();
    for (auto [operand, target] :
         llvm::zip(op->getOpOperands().take_back(targets.size()), targets))
      if (isa<TileType>(target.getType()))
        require(op, operand, Layout::of(target));
  }

  KernelOp kernel;
  DenseSet<Value> computed;
  LayoutChoice choice;
  DenseMap<std::pair<Value, Type>, Value> provided;
};

struct AssignLayoutsPass
    : KernelPass<impl::AssignLayoutsPassBase<AssignLayoutsPass>,
                 Progress::Sized> {
  LogicalResult run(KernelOp kernel) override {
    Assigner(kernel).run();
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
