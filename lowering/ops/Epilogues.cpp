//===- Epilogues.cpp - The loads that follow a loop of dots ---------------===//

#include "lowering/ops/Addressing.h"
#include "passes/Passes.h"
#include "passes/analysis/Notes.h"

#include "mlir/Interfaces/SideEffectInterfaces.h"

#include <map>

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::lowering {

void prefetchEpilogue(KernelLowering &k, scf::ForOp loop) {
  constexpr int64_t fetchedBytes = 64;
  ThreadBuilder &b = k.b;
  for (Operation *op = loop->getNextNode(); op && !isa<scf::ForOp>(op);
       op = op->getNextNode()) {
    if (!op->hasAttr(kEpilogue))
      continue;
    auto load = cast<LoadOp>(op);
    Layout layout = Layout::of(load);
    AxisBits along(shapeOf(load.getType()),
                   notedVectorization(load).value_or(Vectorization()).axis);
    Addressing addressing(k, load);
    for (int64_t reg = 0; reg < layout.numRegisters(); ++reg)
      if (along.coordinate(layout.element({reg})) *
              tile::byteSize(elementOf(load.getType())) % fetchedBytes ==
          0)
        emitPrefetch(b, addressing.at(reg, /*mayWrap=*/false));
  }
}

/// Beside the accumulators there is no room for several whole tiles, and ptxas
/// spills rather than reorder that much. So the loads advance together, and
/// what is computed from an element follows it at once.
Operation *lowerEpilogue(KernelLowering &k, Operation *first) {
  Block *block = k.b.getInsertionBlock();
  SmallVector<Operation *> made;
  // How far through its tile a load is, and then when each other op is needed.
  DenseMap<Operation *, double> times;
  Operation *op = first;
  for (; op && (op->hasAttr(kEpilogue) ||
                isa<ElementwiseOp, BroadcastOp, ReshapeOp, RelabelOp>(op));
       op = op->getNextNode()) {
    Operation *last = &block->back();
    size_t start = made.size();
    k.b.setLoc(op->getLoc());
    k.lower(op);
    while ((last = last->getNextNode()))
      made.push_back(last);
    auto loads = llvm::filter_to_vector(ArrayRef(made).drop_front(start),
                                        std::not_fn(isMemoryEffectFree));
    for (auto [number, load] : llvm::enumerate(loads))
      times[load] = double(number) / double(loads.size());
  }
  if (llvm::any_of(made, std::mem_fn(&Operation::getNumRegions)))
    return op;
  for (Operation *each : made)
    for (Value operand : each->getOperands())
      if (auto found = times.find(operand.getDefiningOp());
          found != times.end()) {
        double ready = found->second;
        times[each] = std::max(times.lookup(each), ready);
      }
  for (Operation *each : llvm::reverse(made)) {
    double needed = 1;
    for (Operation *user : each->getUsers())
      needed = std::min(needed, times.lookup(user));
    times.try_emplace(each, needed);
  }
  std::multimap<double, Operation *> inOrder;
  for (Operation *each : made)
    inOrder.emplace(times[each], each);
  for (Operation *each : llvm::make_second_range(inOrder))
    each->moveBefore(block, block->end());
  return op;
}

} // namespace tilewright::lowering
