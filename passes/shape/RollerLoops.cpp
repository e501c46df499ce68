//===- RollerLoops.cpp - Making the loops over an extent ------------------===//

#include "passes/shape/Roller.h"

#include "dialect/tile/Size.h"
#include "dialect/tile/Verify.h"
#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/Notes.h"
#include "passes/analysis/Remarks.h"
#include "passes/product/Dots.h"
#include "passes/shape/Masks.h"
#include "passes/shape/Rescale.h"
#include "passes/shape/Scans.h"
#include "passes/shape/Sorts.h"

#include "mlir/Analysis/TopologicalSortUtils.h"

using namespace mlir;

namespace tilewright::tile {

Type Roller::chunked(Type type) const {
  Shape shape(shapeOf(type));
  llvm::replace(shape, extent, chunk);
  return valueType(shape, elementOf(type));
}

static Value liesBefore(TileBuilder &b, Type like, unsigned axis, Value start,
                        Value end) {
  return b.apply<LtOp>(b.apply<AddOp>(b.iota(like, axis), start), end);
}

/// `part` is a chunk of `whole`.
Value Roller::identityPastEnd(TileBuilder &b, Value part, Value whole,
                              Value init, unsigned axis,
                              const Trip &trip) const {
  return isPaddedWith(whole, init) || endsItself(whole, extent) ||
                 (whole.getDefiningOp() &&
                  readsZerosOutside(whole.getDefiningOp()) &&
                  isZeroConstant(init))
             ? part
             : b.apply<SelectOp>(
                   liesBefore(b, part.getType(), axis, trip.start, trip.end),
                   part, init);
}

/// Makes `copy` work on the chunk at `start` of what `original` works on.
void Roller::adapt(Operation *original, Operation *copy,
                   const Trip &trip) const {
  Value start = trip.start;
  for (Value result : copy->getResults())
    if (wideAxis(result))
      result.setType(chunked(result.getType()));
  if (auto loop = dyn_cast<scf::ForOp>(copy)) {
    for (Value carried : loop.getRegionIterArgs())
      carried.setType(chunked(carried.getType()));
    if (Attribute over = made.lookup(original))
      made[copy] = over;
  }
  TileBuilder b(copy);
  if (auto iota = dyn_cast<IotaOp>(original);
      iota && wideAxis(iota) == iota.getAxis()) {
    b.setInsertionPointAfter(copy);
    Value counted = copy->getResult(0);
    Value shifted = b.apply<AddOp>(counted, b.cast(start, elementOf(counted)));
    counted.replaceAllUsesExcept(shifted, shifted.getDefiningOp());
  }
  Value data = observedValue(original);
  std::optional<unsigned> axis = data ? wideAxis(data) : std::nullopt;
  if (!axis)
    return;
  auto access = dyn_cast<AccessOp>(original);
  if (auto axes = access ? blockAxes(access) : std::nullopt) {
    OpOperand &offset = copy->getOpOperand(
        access.getIndices().getBeginOperandIndex() + (*axes)[*axis]);
    offset.set(matchPattern(offset.get(), m_Zero())
                   ? start
                   : b.apply<AddOp>(offset.get(), start));
  }
  // `limit` is a round number even if the extent is not, so it keeps vectors
  // whole.
  if (Value end = access && endsWithView(access, *axis) ? limit : trip.end)
    maskOut(copy, liesBefore(b, chunked(data.getType()), *axis, start, end));
}

/// The operands of a sink whose chunks the loop folds into what it carries. A
/// write or a check has none.
static OperandRange foldedOperands(Operation *sink) {
  return sink->getOperands().take_front(isa<DotOp>(sink) ? 2
                                        : isa<ReduceOp, SortKeysOp>(sink)
                                            ? sink->getNumResults()
                                            : 0);
}

/// The bounds of a group's loop, in whole chunks from `begin`.
std::pair<Value, Value> Roller::visited(TileBuilder &b, size_t group,
                                        Value end) const {
  Value first = begin ? begin : b.index(0);
  Positions left = positionsLeft(b, masksOf(group), extent);
  for (Positions each : {left, within}) {
    if (each.first) {
      Value skipped =
          b.apply<MaxOp>(b.apply<SubOp>(each.first, first), b.index(0));
      first = b.apply<AddOp>(
          first, b.apply<MulOp>(b.apply<DivOp>(skipped, b.size(chunk)),
                                b.size(chunk)));
    }
    if (each.end)
      end = b.apply<MinOp>(end, each.end);
  }
  if (left.first || left.end)
    remark(sinkGroups[group].back(),
           "skips the chunks of {0} that its mask rules out",
           sizeToString(extent));
  return {first, end};
}

/// Otherwise it keeps a chunk of partial results, and reduces that at the end.
bool Roller::keepsTotal(ReduceOp op) const {
  return isSwept || op->hasAttr(kOrdered);
}

/// Gives each running maximum's terms its value of this trip, and rescales the
/// sums so far to that.
void Roller::rescale(ArrayRef<Operation *> sinks, scf::ForOp loop) const {
  SmallVector<unsigned> places = {0};
  for (Operation *sink : sinks)
    places.push_back(places.back() + sink->getNumResults());
  for (auto [place, sink] : llvm::zip(places, sinks)) {
    std::optional<RunningMax> running =
        isa<ReduceOp>(sink) ? RunningMax::of(loop.getResult(place))
                            : std::nullopt;
    if (!running)
      continue;
    TileBuilder b(sink->getLoc(), loop.getBody()->getTerminator());
    Value before = loop.getRegionIterArgs()[place],
          now = loop.getYieldedValues()[place];
    MaxOp shift = running->shift;
    shift.getResult().replaceUsesWithIf(
        b.elementwiseLike(shift, {now, shift.getB()}),
        [&](OpOperand &use) { return loop->isAncestor(use.getOwner()); });
    shift->moveAfter(loop);
    Value decay = running->decay(b, before, now);
    for (auto [at, other] : llvm::zip(places, sinks)) {
      if (!running->scales(other))
        continue;
      Value sum = loop.getRegionIterArgs()[at],
            scaled = b.apply<MulOp>(sum, b.cast(decay, elementOf(sum)));
      sum.replaceAllUsesExcept(scaled, scaled.getDefiningOp());
    }
  }
  sortTopologically(loop.getBody());
}

void Roller::emitLoop(size_t group) const {
  ArrayRef<Operation *> sinks = sinkGroups[group],
                        slice = slices[group].getArrayRef();
  // In the order written, so that every read comes before the writes after it.
  Ops ops(slice);
  llvm::sort(ops, [&](Operation *x, Operation *y) {
    return order.lookup(x) < order.lookup(y);
  });
  SmallVector<ScanOp> scans;
  for (Operation *op : ops)
    if (isWideScan(op))
      scans.push_back(cast<ScanOp>(op));

  TileBuilder b(sinks.back());
  SmallVector<Value> carried;
  auto carry = [&](auto op, bool isTotal) {
    for (auto [input, init] : llvm::zip(op.getInputs(), op.getInits()))
      carried.push_back(b.broadcast(
          init,
          isTotal ? valueType(reducedShape(input, op.getAxis()), init.getType())
                  : chunked(input.getType())));
  };
  for (Operation *sink : sinks) {
    if (auto reduce = dyn_cast<ReduceOp>(sink))
      carry(reduce, keepsTotal(reduce));
    else if (auto sort = dyn_cast<SortKeysOp>(sink))
      carried.append(selectionOf(sort).start(b));
    else if (auto dot = dyn_cast<DotOp>(sink))
      carried.push_back(dot.getAcc());
  }
  size_t firstTotal = carried.size();
  for (ScanOp scan : scans)
    carry(scan, true);

  Value end = b.size(extent), step = b.size(chunk);
  if (limit)
    end = b.apply<MinOp>(end, limit);
  auto [first, last] = visited(b, group, end);
  auto loop =
      scf::ForOp::create(b, first, last, step, carried,
                         [](OpBuilder &, Location, Value, ValueRange) {});
  made[loop] = extent;
  remark(
      loop,
      "becomes a loop over {0} in chunks of {1}, which reads its operands anew",
      sizeToString(extent), sizeToString(chunk));
  b.setInsertionPointToStart(loop.getBody());
  Trip trip = {end, loop.getInductionVar(),
               !scans.empty() && scans.front().getReverse()};
  if (trip.isReversed) {
    Value left = b.apply<SubOp>(b.apply<SubOp>(end, b.index(1)), trip.start);
    trip.start =
        b.apply<AddOp>(first, b.apply<MulOp>(b.apply<DivOp>(left, step), step));
  }

  IRMapping mapping;
  SmallVector<std::pair<Operation *, Operation *>> copies;
  for (Operation *op : ops) {
    if (!isSink(op) || foldedOperands(op).empty()) {
      b.clone(*op, mapping);
      op->walk([&](Operation *inner) {
        copies.emplace_back(inner, mapping.lookup(inner));
      });
    }
  }
  // The yield holds each reduction's chunks while values are replaced.
  SmallVector<Value> chunks;
  for (Operation *sink : sinks)
    for (Value input : foldedOperands(sink))
      chunks.push_back(mapping.lookup(input));
  auto yield = scf::YieldOp::create(b, chunks);
  for (auto [original, copy] : copies)
    adapt(original, copy, trip);

  ValueRange totals = loop.getRegionIterArgs().drop_front(firstTotal);
  for (ScanOp original : scans) {
    auto scan = cast<ScanOp>(mapping.lookup(original.getOperation()));
    TileBuilder before(scan);
    // Going forward, what lies past the end comes after all that is used.
    if (trip.isReversed)
      for (auto [input, whole, init] : llvm::zip(
               scan.getInputsMutable(), original.getInputs(), scan.getInits()))
        input.set(identityPastEnd(before, input.get(), whole, init,
                                  scan.getAxis(), trip));
    ValueRange earlier = totals.take_front(scan.getNumResults());
    totals = totals.drop_front(earlier.size());
    yield.getResultsMutable().append(before.mapBlock(
        *scan.getBody(), inOrder(earlier, totalOf(before, scan).getResults())));
    seedScan(scan, earlier);
  }
  finishReductions(sinks, loop, trip);
  if (isSwept) {
    rescale(sinks, loop);
    guardMasks(loop);
  }
  for (Operation *sink : sinks)
    if (foldedOperands(sink).empty())
      sink->erase();
}

RunningSelection Roller::selectionOf(SortKeysOp op) const {
  return {op, staticShape(chunk)[0]};
}

/// The op's chunks are what the loop yields, from number `first` on.
void Roller::finishSelection(SortKeysOp op, scf::ForOp loop, unsigned first,
                             const Trip &trip) const {
  Operation *yield = loop.getBody()->getTerminator();
  TileBuilder b(op.getLoc(), yield);
  unsigned count = op.getNumResults();
  SmallVector<Value> parts;
  for (Value part : yield->getOperands().slice(first, count))
    parts.push_back(b.apply<SelectOp>(
        liesBefore(b, part.getType(), op.getAxis(), trip.start, trip.end), part,
        lastKey(b, part)));
  RunningSelection selection = selectionOf(op);
  yield->setOperands(
      first, count,
      selection.add(b, loop.getRegionIterArgs().slice(first, count), parts));
  b.setInsertionPointAfter(loop);
  selection.finish(b, loop.getResults().slice(first, count));
}

/// The loop yields the chunks of both operands, from number `first` on, and is
/// made to yield their product instead.
void Roller::finishDot(DotOp op, scf::ForOp loop, unsigned first,
                       const Trip &trip) const {
  Operation *yield = loop.getBody()->getTerminator();
  TileBuilder b(op.getLoc(), yield);
  SmallVector<Value> operands;
  for (unsigned side : {0, 1}) {
    Value part = yield->getOperand(first + side), whole = op->getOperand(side);
    auto masked = [&](TileBuilder &at, Value tile) {
      return identityPastEnd(at, tile, whole, at.zero(elementOf(tile)),
                             depthAxis(op, side), trip);
    };
    // Narrow values go to the tensor cores in pairs, which a mask would part.
    auto cast = part.getDefiningOp<CastOp>();
    if (!isSwept || !cast || !elementOf(cast.getA()).isF32()) {
      operands.push_back(masked(b, part));
      continue;
    }
    TileBuilder before(cast);
    cast->setOperand(0, masked(before, cast.getA()));
    operands.push_back(part);
  }
  yield->setOperands(first, 2,
                     DotOp::create(b, op.getType(), operands[0], operands[1],
                                   loop.getRegionIterArgs()[first],
                                   op.getTf32())
                         .getResult());
  op.replaceAllUsesWith(loop.getResult(first));
}

/// The loop yields each reduction's chunk, and is made to fold it in.
void Roller::finishReductions(ArrayRef<Operation *> sinks, scf::ForOp loop,
                              const Trip &trip) const {
  Operation *yield = loop.getBody()->getTerminator();
  unsigned first = 0;
  for (Operation *sink : sinks) {
    if (auto sort = dyn_cast<SortKeysOp>(sink)) {
      finishSelection(sort, loop, first, trip);
      first += sort.getNumResults();
    }
    if (auto dot = dyn_cast<DotOp>(sink))
      finishDot(dot, loop, first++, trip);
    auto reduce = dyn_cast<ReduceOp>(sink);
    if (!reduce)
      continue;
    TileBuilder b(reduce.getLoc(), yield);
    unsigned count = reduce.getNumResults();
    SmallVector<Value> sofar(loop.getRegionIterArgs().slice(first, count)),
        parts;
    for (auto [i, input, init] :
         llvm::enumerate(reduce.getInputs(), reduce.getInits()))
      parts.push_back(identityPastEnd(b, yield->getOperand(first + i), input,
                                      init, reduce.getAxis(), trip));
    if (keepsTotal(reduce)) {
      auto inner = cast<ReduceOp>(b.clone(*reduce));
      inner.getInputsMutable().assign(parts);
      parts = inner.getResults();
      reduce.replaceAllUsesWith(loop.getResults().slice(first, count));
    } else {
      reduce.getInputsMutable().assign(loop.getResults().slice(first, count));
      reduce->moveAfter(loop);
    }
    yield->setOperands(
        first, count,
        b.mapBlock(*reduce.getBody(), trip.isReversed ? inOrder(parts, sofar)
                                                      : inOrder(sofar, parts)));
    first += count;
  }
}

void Roller::emit(Attribute newChunk, Value newBegin, Value newLimit) {
  std::tie(chunk, begin, limit) = std::tuple(newChunk, newBegin, newLimit);
  for (size_t group : llvm::seq(sinkGroups.size()))
    emitLoop(group);
  // A maximum's shift has moved below the whole tiles that used it.
  if (isSwept)
    eraseDeadOps(kernel);
  eraseDeadOps(kernel);
  kernel.walk([](Operation *op) { op->removeAttr(kRunning); });
}

} // namespace tilewright::tile
