//===- GroupUpdates.cpp - Gathering atomics in shared memory first --------===//
//
// L2 applies updates of one address one at a time, so a histogram's few bins
// are slow. Here a block runs many programs in turn, updates a table of its
// own, and adds that to the view at its end.
//
//===----------------------------------------------------------------------===//

#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/Notes.h"
#include "passes/op/Alternatives.h"

#include "mlir/Analysis/SliceAnalysis.h"

using namespace mlir;

namespace tilewright::tile {

static bool dependsOnData(Value index) {
  SetVector<Operation *> slice;
  BackwardSliceOptions options;
  options.inclusive = options.omitBlockArguments = true;
  options.omitUsesFromAbove = false;
  return succeeded(getBackwardSlice(index, &slice, options)) &&
         llvm::any_of(slice, llvm::IsaPred<LoadOp, GatherOp>);
}

/// The accesses of `view`, if all are atomics that commute and that scatter a
/// tile's elements.
static SmallVector<AtomicOp> scatteredUpdates(KernelOp kernel, Value view) {
  SmallVector<AtomicOp> updates;
  for (AccessOp access : collect<AccessOp>(kernel)) {
    if (memoryOf(access.getView()) != memoryOf(view))
      continue;
    auto atomic = dyn_cast<AtomicOp>(*access);
    if (!atomic || access.getView() != view || !atomic->use_empty() ||
        !commutes(atomic.getKind()) ||
        (!updates.empty() && atomic.getKind() != updates.front().getKind()) ||
        !isa<TileType>(atomic.getType()) || atomic.getIndices().empty() ||
        !dependsOnData(atomic.getIndices().back()))
      return {};
    updates.push_back(atomic);
  }
  return updates;
}

void offerGroupedUpdates(Alternatives &all) {
  constexpr int64_t mostTables = 2, mostElements = 16384;
  if (hasDot(all.kernel) || collect<AtomicOp>(all.kernel).empty())
    return;
  Alternatives::Kernel kernel = all.copy();
  TileBuilder b(kernel->getLoc(), kernel->getContext());
  Count each = all.mostElements(*kernel), programs = all.programsOf(*kernel),
        entries = all.count(1);
  SmallVector<Alternatives::Condition> conditions = {
      {all.count(mostElements), each},
      {programs * each, all.threshold(1 << 15)}};
  int64_t numTables = 0;
  for (BlockArgument view : kernel->getBody()->getArguments()) {
    SmallVector<AtomicOp> updates = scatteredUpdates(*kernel, view);
    if (updates.empty() || numTables == mostTables)
      continue;
    for (AtomicOp update : updates)
      update->setAttr(kTable, b.getI64IntegerAttr(numTables));
    ++numTables;
    Count own = all.count(1);
    for (Attribute extent : shapeOf(view))
      own = own * Count{extent};
    conditions.push_back(
        {all.count(kTableBytes / (isa<SymbolType>(elementOf(view))
                                      ? 8
                                      : byteSize(elementOf(view)))),
         own});
    entries = entries.atLeast(own);
  }
  if (numTables == 0)
    return;

  // Each block ends by updating the whole view, so it must have made many more
  // updates than that.
  StringAttr symbol = all.fresh("GROUPS");
  Count groups = (programs * each / (entries * all.threshold(4)))
                     .atMost(programs)
                     .atMost(all.threshold(kProgramsToFill, 3));
  conditions.push_back({groups, all.threshold(16)});
  // `programs` stops counting at about this.
  conditions.push_back({all.count((1 << 30) - 1), programs});
  kernel->addSizeInput(symbol);

  Block &body = *kernel->getBody();
  SmallVector<ProgramIdOp> ids = collect<ProgramIdOp>(*kernel);
  b.setInsertionPointToStart(&body);
  Count exact = all.count(1);
  for (Attribute extent : kernel->getGrid())
    exact = exact.with(SizeKind::Mul, Count{extent});
  Value own = ProgramIdOp::create(b, b.getI64Type(), 0),
        end = b.size(exact.size);
  auto loop = scf::ForOp::create(
      b, own, end, b.apply<MaxOp>(b.size(symbolSize(symbol)), b.index(1)));
  b.setInsertionPointToStart(loop.getBody());
  Alternatives::renumberPrograms(*kernel, ids, b, loop.getInductionVar());
  loop.getBody()->getOperations().splice(
      loop.getBody()->getTerminator()->getIterator(), body.getOperations(),
      std::next(loop->getIterator()), body.end());
  kernel->setGridAttr(b.getArrayAttr(symbolSize(symbol)));
  eraseDeadOps(*kernel);

  Substitution sizes;
  sizes.sizes[symbol] = groups.size;
  std::pair<std::string, Alternatives::Kernel> grouped = {"grouped",
                                                          std::move(kernel)};
  all.offer(conditions, grouped, sizes);
}

} // namespace tilewright::tile
