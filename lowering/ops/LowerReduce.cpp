//===- LowerReduce.cpp - Reductions within a warp -------------------------===//

#include "lowering/KernelLowering.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::lowering {

/// Whether swapping the combiner's two groups leaves every bit of its results.
static bool commutesExactly(Block &combiner) {
  size_t count = combiner.getNumArguments() / 2;
  return llvm::all_of(
      llvm::enumerate(combiner.back().getOperands()), [&](auto result) {
        Operation *op = result.value().getDefiningOp();
        return isa_and_present<AddOp, MulOp, MinOp, MaxOp, AndOp, OrOp, XorOp>(
                   op) &&
               op->getOperand(0) == combiner.getArgument(result.index()) &&
               op->getOperand(1) ==
                   combiner.getArgument(count + result.index());
      });
}

void lowerReduce(KernelLowering &k, ReduceOp op) {
  ThreadBuilder &b = k.b;
  Block &combiner = *op.getBody();
  auto combine = [&](const Values &x, const Values &y) {
    for (auto [arg, value] :
         llvm::zip(combiner.getArguments(), llvm::concat<const Value>(x, y)))
      k.define(arg, {value});
    return k.lowerBlock(combiner);
  };

  // For each register, its element of every input.
  Layout layout = Layout::of(op.getInputs()[0]);
  SmallVector<Values> items(layout.numRegisters());
  for (Value input : op.getInputs())
    for (auto [item, value] : llvm::zip(items, k.valuesOf(input)))
      item.push_back(value);

  int64_t axis = AxisBits(shapeOf(op.getInputs()[0]), op.getAxis()).mask();
  size_t bit = 1;
  for (int64_t basis : layout.registers) {
    if (!(basis & axis)) {
      bit *= 2;
      continue;
    }
    SmallVector<Values> halved;
    for (size_t reg = 0; reg < items.size(); ++reg)
      if (!(reg & bit))
        halved.push_back(combine(items[reg], items[reg | bit]));
    items = halved;
  }

  // Both lanes of a pair end with a copy of the result, and a branch on it must
  // not part them. So both combine in the same order, unless that cannot
  // matter.
  bool anyOrder = commutesExactly(combiner);
  for (auto [laneBit, basis] : llvm::enumerate(layout.lanes)) {
    if (!(basis & axis))
      continue;
    Value distance = b.i32(int64_t(1) << laneBit);
    Value isFirst =
        anyOrder ? b.boolean(true) : b.isZero(b.bitAnd(k.place, distance));
    for (Values &item : items) {
      Values first, second;
      for (Value own : item) {
        Value other = emitShuffle(b, own, distance, /*relative=*/true);
        first.push_back(b.select(isFirst, own, other));
        second.push_back(b.select(isFirst, other, own));
      }
      item = combine(first, second);
    }
  }
  for (OpResult result : op.getResults())
    k.define(result, llvm::map_to_vector<8>(items, [&](const Values &item) {
               return item[result.getResultNumber()];
             }));
}

} // namespace tilewright::lowering
