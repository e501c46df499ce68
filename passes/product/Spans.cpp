//===- Spans.cpp - Tunables that only cut an axis -------------------------===//

#include "passes/product/Spans.h"

#include "dialect/tile/Broadcasts.h"
#include "dialect/tile/Size.h"
#include "passes/Passes.h"
#include "passes/shape/Roller.h"

using namespace mlir;

namespace tilewright::tile {

namespace {
/// Checks that a position is only ever known as a span's start plus its offset.
struct SpanUses {
  bool isLength(Value value) const {
    auto size = value.getDefiningOp<SizeOp>();
    return size && size.getValue() == extent;
  }
  bool isProgram(Value value) const {
    auto id = value.getDefiningOp<ProgramIdOp>();
    return id && id.getAxis() == axis;
  }
  bool isStart(Value value) const {
    value = beforeBroadcasts(value);
    // A span may be shifted.
    if (Operation *op = value.getDefiningOp();
        isa_and_present<AddOp, SubOp>(op) && !isa<TileType>(value.getType()))
      return isStart(op->getOperand(1))
                 ? isa<AddOp>(op) && !isStart(op->getOperand(0))
                 : isStart(op->getOperand(0));
    auto product = value.getDefiningOp<MulOp>();
    return product &&
           llvm::any_of(product->getOperands(),
                        [&](Value x) { return isLength(x); }) &&
           llvm::any_of(product->getOperands(),
                        [&](Value x) { return isProgram(x); });
  }
  bool isOffset(Value value) const {
    auto iota = beforeBroadcasts(value).getDefiningOp<IotaOp>();
    return iota && shapeOf(iota.getType())[iota.getAxis()] == extent;
  }

  bool allows(Operation *op) const {
    SmallVector<Value> operands(op->getOperands());
    auto access = dyn_cast<AccessOp>(op);
    if (auto axes = access ? blockAxes(access) : std::nullopt) {
      for (auto [length, along] : llvm::zip(shapeOf(access.getData()), *axes)) {
        Value &index =
            operands[access.getIndices().getBeginOperandIndex() + along];
        if (length == extent &&
            !isStart(std::exchange(index, access.getView())))
          return false;
      }
    }
    auto has = [&](bool (SpanUses::*is)(Value) const) {
      return llvm::any_of(operands, [&](Value x) { return (this->*is)(x); });
    };
    if (has(&SpanUses::isLength) || has(&SpanUses::isProgram))
      return isa<MulOp>(op) && isStart(op->getResult(0));
    bool starts = has(&SpanUses::isStart), offsets = has(&SpanUses::isOffset);
    return isa<BroadcastOp>(op) ||
           (isa<AddOp, SubOp>(op) && isStart(op->getResult(0))) ||
           (isa<AddOp>(op) ? starts == offsets : !starts && !offsets);
  }

  Attribute extent;
  unsigned axis;
};
} // namespace

Attribute sizeCutBy(KernelOp kernel, Attribute extent, bool keepsChoices) {
  auto symbol = dyn_cast<SizeSymbolAttr>(extent);
  if (!symbol)
    return {};
  auto hides = [&](Attribute size) {
    return size && size != extent && mentions(size, symbol.getName());
  };
  bool isTunable = false;
  for (ChoiceAttr tunable : kernel.getTunables().getAsRange<ChoiceAttr>()) {
    isTunable |= tunable.getName() == symbol.getName();
    if (!keepsChoices && tunable.getPreferred() &&
        mentions(tunable.getPreferred(), symbol.getName()))
      return {};
  }
  ArrayRef<Attribute> grid = kernel.getGrid().getValue();
  const auto *place = llvm::find_if(grid, hides);
  auto count = llvm::count_if(grid, hides) == 1 ? dyn_cast<SizeExprAttr>(*place)
                                                : nullptr;
  if (!isTunable || !count || count.getKind() != SizeKind::CeilDiv ||
      count.getRhs() != extent || mentions(count.getLhs(), symbol.getName()) ||
      llvm::is_contained(grid, extent))
    return {};
  SpanUses uses = {extent, static_cast<unsigned>(place - grid.begin())};
  DenseSet<Operation *> dead;
  SmallVector<Operation *> ops = collect(kernel);
  for (Operation *op : llvm::reverse(ops)) {
    if (wouldOpBeTriviallyDead(op) &&
        llvm::all_of(op->getUsers(),
                     [&](Operation *user) { return dead.contains(user); })) {
      dead.insert(op);
      continue;
    }
    auto size = dyn_cast<SizeOp>(op);
    if (!uses.allows(op) || (size && hides(size.getValue())) ||
        llvm::any_of(op->getResultTypes(), [&](Type type) {
          return llvm::any_of(shapeOf(type), hides);
        }))
      return {};
  }
  MadeLoops made;
  Roller roller(kernel, extent, made);
  return succeeded(roller.plan(/*quietly=*/true)) && roller.isElementwise()
             ? count.getLhs()
             : Attribute();
}

} // namespace tilewright::tile
