//===- Footprint.cpp - How much of the chip a kernel's tiles need ---------===//

#include "passes/analysis/Footprint.h"

#include "dialect/gpu/Layout.h"
#include "passes/Passes.h"
#include "passes/analysis/Facts.h"
#include "passes/analysis/Notes.h"

using namespace mlir;

namespace tilewright::tile {

/// Far above any tile that fits, and far below overflow.
static constexpr int64_t kHuge = int64_t(1) << 44;

int64_t paddedExtent(Attribute extent, KernelOp kernel) {
  auto grown = kernel.getPipelined() ? kernel->getAttrOfType<ArrayAttr>(kShort)
                                     : nullptr;
  if (grown && llvm::is_contained(grown, extent))
    return kLeastDotExtent;
  return static_cast<int64_t>(llvm::PowerOf2Ceil(
      std::clamp<int64_t>(factsOfSize(extent, kernel).max, 1, kHuge)));
}

int64_t paddedCount(Type type, KernelOp kernel) {
  int64_t count = 1;
  for (Attribute extent : shapeOf(type))
    count *= std::min(paddedExtent(extent, kernel), kHuge / count);
  return count;
}

DenseSet<Value> findComputedTiles(KernelOp kernel) {
  DenseSet<Value> computed;
  kernel.walk([&](Operation *op) {
    if (isa<IotaOp, BroadcastOp, ElementwiseOp, ReshapeOp, PermuteOp>(op) &&
        isa<TileType>(op->getResult(0).getType()) &&
        llvm::all_of(op->getOperands(), [&](Value operand) {
          return !isa<TileType>(operand.getType()) ||
                 computed.contains(operand);
        }))
      computed.insert(op->getResult(0));
  });
  return computed;
}

Raggedness raggednessOf(Type tile, KernelOp kernel) {
  constexpr int64_t mostParts = 16;
  auto widths = kernel->getAttrOfType<DenseI64ArrayAttr>(kWidths);
  for (unsigned axis = widths ? shapeOf(tile).size() : 0; axis-- > 0;) {
    AxisBits bits(shapeOf(tile), axis);
    for (int64_t width : widths.asArrayRef())
      if (int64_t part = width & -width; width < bits.extent &&
                                         2 * width > bits.extent &&
                                         part * mostParts >= bits.extent)
        return {(bits.extent - part) << bits.shift,
                double(width) / double(bits.extent)};
  }
  return {};
}

/// Such a tile stays in shared memory, or passes through registers in pieces.
static bool isDotOperand(Value tile) {
  return llvm::all_of(tile.getUses(),
                      [](OpOperand &use) {
                        Operation *user = use.getOwner();
                        return isa<PermuteOp, ReshapeOp>(user)
                                   ? isDotOperand(user->getResult(0))
                                   : isa<DotOp>(user) &&
                                         use.getOperandNumber() < 2;
                      }) &&
         !tile.use_empty();
}

/// New products that share their left operand may be merged, and so all take
/// registers from the first on. This is that one, if `op` is another.
static Operation *startOf(Operation *op, const DenseSet<Value> &computed) {
  auto dot = dyn_cast<DotOp>(op);
  if (!dot || !computed.contains(dot.getAcc()))
    return nullptr;
  Operation *first = nullptr;
  for (Operation *user : dot.getA().getUsers())
    if (auto other = dyn_cast<DotOp>(user);
        other && other.getA() == dot.getA() &&
        user->getBlock() == op->getBlock() &&
        user->isBeforeInBlock(first ? first : op))
      first = user;
  return first;
}

Footprint measureFootprint(KernelOp kernel) {
  SmallVector<Operation *> ops = collect(kernel);
  // Each op's number, and the last number inside it.
  DenseMap<Operation *, std::pair<size_t, size_t>> spans;
  for (auto [index, op] : llvm::enumerate(ops)) {
    spans[op].first = index;
    for (Operation *outer = op; outer != kernel; outer = outer->getParentOp())
      spans[outer].second = index;
  }

  Footprint footprint;
  if (std::optional<int64_t> columns = notedNumber(kernel, kColumns);
      columns && targetOf(kernel).has(kWgmma))
    footprint.computedShare =
        double(*columns) / double(llvm::PowerOf2Ceil(*columns));
  DenseSet<Value> computed = findComputedTiles(kernel);
  // The change in live bytes just after each op.
  SmallVector<int64_t> change(ops.size() + 1);
  auto account = [&](Value value, Operation *maker, size_t born) {
    if (!isa<TileType>(value.getType()))
      return;
    int64_t count = paddedCount(value.getType(), kernel);
    if (count > footprint.elements || !footprint.largest) {
      footprint.elements = count;
      footprint.largest = maker;
      footprint.ragged = raggednessOf(value.getType(), kernel);
    }
    if (isDotOperand(value) && isa<ElementwiseOp>(maker))
      footprint.computedOperands += count;
    // The product of a row and a column of scales is made as it is used.
    if (computed.contains(value) || isa<BroadcastOp>(maker) ||
        isDotOperand(value) ||
        (kernel.getPipelined() && isa<ElementwiseOp>(maker) &&
         llvm::all_of(maker->getOperands(), [](Value operand) {
           return operand.getDefiningOp<BroadcastOp>();
         })))
      return;
    size_t dies = born;
    for (Operation *user : value.getUsers()) {
      Operation *outer = value.getParentBlock()->findAncestorOpInBlock(*user);
      bool repeated = outer != user && isa<LoopLikeOpInterface>(outer);
      dies = std::max(dies, repeated ? spans[outer].second : spans[user].first);
    }
    int64_t bytes = count * byteSize(elementOf(value));
    change[born] += bytes;
    change[dies] -= bytes;
  };
  for (Operation *op : ops) {
    Operation *start = startOf(op, computed);
    for (Value result : op->getResults())
      account(result, op, spans[start ? start : op].second);
    for (Region &region : op->getRegions())
      for (Value arg : region.getArguments())
        account(arg, op, spans[op].first);
  }

  int64_t live = 0, mostAccessed = 0;
  for (auto [op, delta] : llvm::zip(ops, change)) {
    live += delta;
    if (auto access = dyn_cast<AccessOp>(op)) {
      Type type = access.getData().getType();
      if (paddedCount(type, kernel) > mostAccessed) {
        mostAccessed = paddedCount(type, kernel);
        footprint.accessBytes = byteSize(elementOf(type));
      }
    }
    footprint.meetsInLoop |= isa<ReduceOp, ScanOp, TakeOp>(op) &&
                             op->getParentOfType<LoopLikeOpInterface>();
    if (auto sort = dyn_cast<SortKeysOp>(op);
        sort && op->getParentOfType<LoopLikeOpInterface>()) {
      // A warp can sort this many keys by itself.
      constexpr int64_t warpKeys = 1024;
      Type keys = sort.getKeys()[0].getType();
      footprint.meetsInLoop |=
          paddedExtent(shapeOf(keys)[sort.getAxis()], kernel) > warpKeys;
      footprint.sortedInLoop =
          std::max(footprint.sortedInLoop, paddedCount(keys, kernel));
    }
    if (isa<DotOp>(op))
      footprint.accumulator =
          std::max(footprint.accumulator,
                   paddedCount(op->getResult(0).getType(), kernel));
    footprint.combines |= isa<ReduceOp>(op);
    footprint.onlyReduces &=
        !isa<LoopLikeOpInterface, ScanOp, SortKeysOp, TakeOp, PermuteOp,
             ReshapeOp, SplitOp, JoinOp, AtomicOp, DotOp>(op);
    bool waits =
        isa<ReduceOp, ScanOp, SortKeysOp, TakeOp, DotOp, LoopLikeOpInterface>(
            op);
    if (waits)
      footprint.held.push_back(live / 4);
    // What an epilogue loads meets the accumulator a few elements at a time.
    bool isEpilogue =
        footprint.accumulator && !op->getParentOfType<LoopLikeOpInterface>();
    if (waits || (isa<LoadOp, GatherOp>(op) && !isEpilogue))
      footprint.registers = std::max(footprint.registers, live / 4);
  }
  return footprint;
}

} // namespace tilewright::tile
