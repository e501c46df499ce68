//===- FuseReductions.cpp - Merging independent reductions ----------------===//

#include "dialect/tile/Build.h"
#include "passes/Passes.h"
#include "passes/analysis/Notes.h"
#include "passes/analysis/Remarks.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_FUSEREDUCTIONSPASS
#include "passes/Passes.h.inc"

/// The ops between the two reductions that depend on `first`, in order, if all
/// of them can wait until after `second`.
static std::optional<SmallVector<Operation *>> delayedOps(ReduceOp first,
                                                          ReduceOp second) {
  SmallVector<Operation *> delayed;
  llvm::SmallPtrSet<Operation *, 8> depends = {first};
  auto usesFirst = [&](Operation *op) {
    return op
        ->walk([&](Operation *inner) {
          for (Value operand : inner->getOperands())
            if (depends.contains(operand.getDefiningOp()))
              return WalkResult::interrupt();
          return WalkResult::advance();
        })
        .wasInterrupted();
  };
  for (Operation *op = first->getNextNode(); op != second;
       op = op->getNextNode()) {
    // Delaying a reduction past a load would keep its operands live longer.
    if (!isMemoryEffectFree(op))
      return std::nullopt;
    if (usesFirst(op)) {
      depends.insert(op);
      delayed.push_back(op);
    }
  }
  if (usesFirst(second))
    return std::nullopt;
  return delayed;
}

static ReduceOp fuse(ReduceOp first, ReduceOp second) {
  remark(second, "is merged with an earlier reduction");
  TileBuilder b(second);
  auto join = [](ValueRange x, ValueRange y) {
    return llvm::to_vector(llvm::concat<Value>(x, y));
  };
  SmallVector<Value> results = join(first.getResults(), second.getResults());
  SmallVector<Value> inits = join(first.getInits(), second.getInits());
  auto fused = ReduceOp::create(
      b, first.getLoc(), ValueRange(results).getTypes(),
      join(first.getInputs(), second.getInputs()), inits, first.getAxis());
  Block *body = b.createBlock(&fused.getCombiner());
  for (Value init : join(inits, inits))
    body->addArgument(init.getType(), b.getLoc());

  SmallVector<Value> yielded;
  for (ReduceOp part : {first, second}) {
    ValueRange args = body->getArguments().drop_front(yielded.size());
    size_t count = part.getNumResults();
    llvm::append_range(
        yielded,
        b.mapBlock(*part.getBody(), join(args.take_front(count),
                                         args.slice(inits.size(), count))));
  }
  YieldOp::create(b, yielded);
  for (auto [result, replacement] : llvm::zip(results, fused.getResults()))
    result.replaceAllUsesWith(replacement);
  first.erase();
  second.erase();
  return fused;
}

static void fuseIn(Block &block) {
  // Looking further back finds little, and would take quadratic time.
  constexpr size_t window = 4;
  SmallVector<ReduceOp> earlier;
  for (ReduceOp reduce : llvm::to_vector(block.getOps<ReduceOp>())) {
    if (reduce->hasAttr(kOrdered))
      continue;
    for (ReduceOp &other : earlier) {
      if (other.getAxis() != reduce.getAxis() ||
          !other->isBeforeInBlock(reduce) ||
          shapeOf(other.getInputs()[0]) != shapeOf(reduce.getInputs()[0]))
        continue;
      std::optional<SmallVector<Operation *>> delayed =
          delayedOps(other, reduce);
      if (!delayed)
        continue;
      for (Operation *op : llvm::reverse(*delayed))
        op->moveAfter(reduce);
      reduce = fuse(other, reduce);
      earlier.erase(&other);
      break;
    }
    earlier.push_back(reduce);
    if (earlier.size() > window)
      earlier.erase(earlier.begin());
  }
}

void fuseReductions(KernelOp kernel) {
  kernel.walk([](Block *block) { fuseIn(*block); });
}

namespace {
struct FuseReductionsPass
    : KernelPass<impl::FuseReductionsPassBase<FuseReductionsPass>,
                 Progress::Specialized> {
  LogicalResult run(KernelOp kernel) override {
    fuseReductions(kernel);
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
