//===- Roller.cpp - Which loops an extent needs, if it can have them ------===//

#include "passes/shape/Roller.h"

#include "dialect/tile/Size.h"
#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/Notes.h"
#include "passes/product/Dots.h"
#include "passes/shape/Masks.h"

using namespace mlir;

namespace tilewright::tile {

void postponeUses(Block &block, Attribute extent) {
  // Beside a dot, the order of such ops decides what overlaps with it.
  bool movesWide = block.getOps<DotOp>().empty();
  DenseSet<Operation *> afterSums;
  for (Operation &op : block)
    if ((movesWide && isa<ReduceOp>(op)) ||
        llvm::any_of(op.getOperands(), [&](Value x) {
          return afterSums.contains(x.getDefiningOp());
        }))
      afterSums.insert(&op);
  for (Operation *op :
       llvm::to_vector(llvm::make_pointer_range(llvm::reverse(block)))) {
    auto store = dyn_cast<StoreOp>(op);
    if (!(store || isa<ElementwiseOp, ReshapeOp, BroadcastOp>(op)) ||
        (llvm::is_contained(shapeOf(op->getOperand(0)), extent) &&
         (store || !afterSums.contains(op))))
      continue;
    if (!store)
      sinkToFirstUser(op);
    while (store && op->getNextNode() &&
           !op->getNextNode()->hasTrait<OpTrait::IsTerminator>() &&
           !op->getNextNode()
                ->walk([&](AccessOp other) {
                  return conflict(store, other) ? WalkResult::interrupt()
                                                : WalkResult::advance();
                })
                .wasInterrupted())
      op->moveAfter(op->getNextNode());
  }
}

std::optional<unsigned> Roller::wideAxis(Value value) const {
  ShapeRef shape = shapeOf(value);
  const auto *found = llvm::find(shape, extent);
  if (!isa<TileType>(value.getType()) || found == shape.end())
    return std::nullopt;
  return found - shape.begin();
}
bool Roller::anyWide(ValueRange values) const {
  return llvm::any_of(values, [&](Value value) { return wideAxis(value); });
}

bool Roller::isSink(Operation *op) const {
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return wideAxis(reduce.getInputs()[0]) == reduce.getAxis();
  if (auto dot = dyn_cast<DotOp>(op))
    return depthOf(dot) == extent;
  if (auto sort = dyn_cast<SortKeysOp>(op))
    return wideAxis(sort.getKeys()[0]) == sort.getAxis();
  return !isa<LoadOp, GatherOp>(op) && observedValue(op) &&
         wideAxis(observedValue(op));
}

InFlightDiagnostic Roller::refuse(Operation *op) const {
  InFlightDiagnostic error = doesNotFit(op->getLoc());
  error << "tiles of extent " << sizeToString(extent)
        << " can be too large for the chip, and the compiler cannot loop "
           "over them because ";
  error.attachNote(op->getLoc())
      << "loop over " << sizeToString(extent)
      << " in chunks, bound the extent with min, or compile for a smaller "
         "size, as with --set";
  return error;
}

/// `loop` is not in the source, but stands where its reduction does.
InFlightDiagnostic Roller::refuseBoth(Operation *loop) const {
  return refuse(loop) << "it already loops over "
                      << sizeToString(made.lookup(loop))
                      << ", and needs this whole result while it does";
}

/// A loop that is computed again must not move into another that it was not
/// in, or the work would grow with the square of the size.
LogicalResult Roller::checkRepeats(ArrayRef<Operation *> slice,
                                   Operation *sink) const {
  Operation *around = sink->getParentOfType<LoopLikeOpInterface>();
  for (Operation *op : slice)
    if (isa<scf::ForOp>(op) && around && !around->isAncestor(op))
      return made.contains(op)
                 ? refuseBoth(op)
                 : refuse(op) << "this loop carries one that another loop uses";
  return success();
}

LogicalResult Roller::checkRollable(Operation *op) const {
  if (!anyWide(op->getOperands()) && !anyWide(op->getResults()))
    return success();
  for (Value result : op->getResults())
    if (llvm::count(shapeOf(result), extent) > 1)
      return refuse(op) << "this tile has that extent twice";
  if (isa<scf::WhileOp, scf::ConditionOp>(op))
    return refuse(op) << "this loop carries one";
  if (isa<scf::ForOp, scf::IfOp>(op)) {
    // Then it can run for each chunk by itself.
    bool onlyComputes =
        llvm::all_of(op->getResults(),
                     [&](Value result) { return wideAxis(result); }) &&
        llvm::none_of(collect(op), [&](Operation *inner) {
          return isSink(inner) || isWideScan(inner) ||
                 (observedValue(inner) && !isa<LoadOp, GatherOp>(inner));
        });
    if (onlyComputes)
      return success();
    if (made.contains(op))
      return refuseBoth(op);
    return refuse(op)
           << (isa<scf::IfOp>(op)
                   ? "this if does more than compute them"
                   : "this loop carries one, and does more than compute it");
  }
  bool rollable =
      TypeSwitch<Operation *, bool>(op)
          .Case([&](TakeOp take) { return !wideAxis(take.getSource()); })
          .Case([&](AtomicOp atomic) { return atomic->use_empty(); })
          .Case([&](ReshapeOp reshape) { return keepsWideAxis(reshape); })
          .Case([&](SortOp sort) {
            return wideAxis(sort.getSource()) != sort.getAxis() &&
                   wideAxis(sort.getValues()) != sort.getAxis();
          })
          .Case([&](SortKeysOp sort) {
            // The loop's tiles have two more axes.
            return wideAxis(sort.getResult(0)) != sort.getAxis() &&
                   (!isSink(sort) ||
                    shapeOf(sort.getResult(0)).size() + 2 <= kMaxRank);
          })
          .Case([](PrintOp) { return false; })
          .Default(true);
  return rollable
             ? success()
             : LogicalResult(refuse(op)
                             << "this "
                             << op->getName().stripDialect().split('_').first
                             << " needs a whole one");
}

bool Roller::keepsWideAxis(ReshapeOp op) const {
  std::optional<unsigned> from = wideAxis(op.getSource()),
                          to = wideAxis(op.getResult());
  ShapeRef a = shapeOf(op.getSource()), b = shapeOf(op.getResult());
  return from && to &&
         sameElementCount(a.take_front(*from), b.take_front(*to)) &&
         sameElementCount(a.drop_front(*from), b.drop_front(*to));
}

static bool mustPrecede(Operation *sink, Operation *later) {
  if (isa<MaxOp>(later) && later->hasAttr(kRunning))
    return false;
  auto write = dyn_cast<AccessOp>(sink);
  return later
      ->walk([&](Operation *op) {
        auto access = dyn_cast<AccessOp>(op);
        bool usesSink = llvm::any_of(op->getOperands(), [&](Value operand) {
          return operand.getDefiningOp() == sink;
        });
        return usesSink || (write && access && conflict(write, access))
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

/// A group's loop stands where its last sink does, so the earlier ones wait
/// until then. The group ends at any op that they cannot wait for.
void Roller::groupSinks(Block &block) {
  bool open = false;
  for (Operation &op : block) {
    if (open && llvm::any_of(sinkGroups.back(), [&](Operation *sink) {
          return mustPrecede(sink, &op);
        }))
      open = false;
    if (!isSink(&op))
      continue;
    if (!open)
      sinkGroups.emplace_back();
    sinkGroups.back().push_back(&op);
    open = true;
  }
}

/// Adds the makers of the wide tiles that `op` uses, and then `op`.
void Roller::addSlice(Operation *op, SetVector<Operation *> &slice) const {
  op->walk([&](Operation *user) {
    for (Value operand : user->getOperands()) {
      Operation *maker = operand.getDefiningOp();
      if (wideAxis(operand) && maker && !op->isAncestor(maker) &&
          !slice.contains(maker))
        addSlice(maker, slice);
    }
  });
  slice.insert(op);
}

/// Whether `write` can run after `read` and before `end`.
bool Roller::comesBetween(Operation *write, Operation *read,
                          Operation *end) const {
  if (order.lookup(write) > order.lookup(read) &&
      order.lookup(write) <= order.lookup(end))
    return true;
  for (Operation *loop = end->getParentOp(); !loop->isAncestor(read);
       loop = loop->getParentOp())
    if (isa<LoopLikeOpInterface>(loop) && loop->isAncestor(write))
      return true;
  return false;
}

/// A load that is repeated must see what it saw the first time. A store in
/// the same loop, to the same place, overwrites only the chunk just read.
LogicalResult Roller::checkReloads(ArrayRef<Operation *> slice,
                                   ArrayRef<Operation *> sinks) const {
  SmallVector<AccessOp> reads;
  for (Operation *op : slice)
    op->walk([&](AccessOp access) {
      if (!writes(access))
        reads.push_back(access);
    });
  for (AccessOp read : reads) {
    for (AccessOp write : allWrites) {
      bool inStep = llvm::is_contained(sinks, write) &&
                    samePlace(read, write) &&
                    read->getParentOfType<LoopLikeOpInterface>() ==
                        write->getParentOfType<LoopLikeOpInterface>();
      if (conflict(read, write) && !inStep &&
          comesBetween(write, read, sinks.back()))
        return refuse(write)
               << "this overwrites what would have to be read again";
    }
  }
  return success();
}

bool Roller::isWideScan(Operation *op) const {
  auto scan = dyn_cast<ScanOp>(op);
  return scan && wideAxis(scan.getInputs()[0]) == scan.getAxis();
}

LogicalResult Roller::checkDirections(ArrayRef<Operation *> slice) const {
  std::optional<bool> reverse;
  for (Operation *op : slice)
    if (isWideScan(op) &&
        std::exchange(reverse, cast<ScanOp>(op).getReverse()) ==
            !cast<ScanOp>(op).getReverse())
      return refuse(op) << "this scan runs the other way from one that it "
                           "would share a loop with";
  return success();
}

SmallVector<Claim> Roller::masksOf(size_t group) const {
  ArrayRef<Operation *> slice = slices[group].getArrayRef();
  if (!isSwept ||
      llvm::any_of(slice, [&](Operation *op) { return isWideScan(op); }))
    return {};
  return findMasks(sinkGroups[group], slice, extent);
}

bool Roller::isElementwise() const {
  SmallVector<AccessOp> accesses = collect<AccessOp>(kernel);
  return sinkGroups.size() == 1 &&
         llvm::all_of(collect(kernel),
                      [&](Operation *op) {
                        bool acts =
                            observedValue(op) && !isa<LoadOp, GatherOp>(op);
                        return acts == isSink(op) && !isWideScan(op);
                      }) &&
         llvm::all_of(allWrites, [&](AccessOp write) {
           return llvm::all_of(accesses, [&](AccessOp other) {
             return other == write || !conflict(write, other) ||
                    samePlace(write, other);
           });
         });
}

LogicalResult Roller::plan(bool quietly) {
  ScopedDiagnosticHandler silence(
      kernel.getContext(), [&](Diagnostic &) { return success(quietly); });
  for (Operation *op : collect(kernel)) {
    size_t number = order.size();
    order[op] = number;
    if (failed(checkRollable(op)))
      return failure();
    if (auto access = dyn_cast<AccessOp>(op); access && writes(access))
      allWrites.push_back(access);
    isSwept |= (isa<DotOp>(op) && anyWide(op->getResults())) ||
               op->getAttr(kRunning) == extent;
  }
  kernel.walk([&](Block *block) { groupSinks(*block); });
  for (ArrayRef<Operation *> sinks : sinkGroups) {
    SetVector<Operation *> &slice = slices.emplace_back();
    for (Operation *sink : sinks)
      addSlice(sink, slice);
    if (failed(checkReloads(slice.getArrayRef(), sinks)) ||
        failed(checkRepeats(slice.getArrayRef(), sinks.back())) ||
        failed(checkDirections(slice.getArrayRef())))
      return failure();
  }
  return success();
}

} // namespace tilewright::tile
