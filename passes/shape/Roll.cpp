//===- Roll.cpp - Looping over rows that are too wide for the chip --------===//
//
// A tile is "wide" if it has the extent being rolled. An op that turns wide
// tiles into something else is a "sink": a reduction along that extent, a
// write, a check. Neighbouring sinks share a loop, which computes their wide
// operands again for each chunk. The ops that made the whole rows then have no
// uses.
//
//===----------------------------------------------------------------------===//

#include "dialect/tile/Size.h"
#include "passes/shape/Masks.h"
#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/Footprint.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_ROLLPASS
#include "passes/Passes.h.inc"

namespace {
class Roller {
public:
  Roller(KernelOp kernel, Attribute extent, int64_t chunk)
      : kernel(kernel), extent(extent), chunk(chunk) {}

  LogicalResult run() {
    SmallVector<Block *> blocks;
    kernel.walk([&](Block *block) { blocks.push_back(block); });
    for (Operation *op : collect(kernel)) {
      size_t number = order.size();
      order[op] = number;
      if (failed(checkRollable(op)))
        return failure();
      if (auto access = dyn_cast<AccessOp>(op); access && writes(access))
        allWrites.push_back(access);
    }
    SmallVector<SmallVector<Operation *>> groups;
    for (Block *block : blocks)
      groupSinks(*block, groups);
    SmallVector<SetVector<Operation *>> slices;
    for (ArrayRef<Operation *> sinks : groups) {
      for (Operation *sink : sinks)
        addSlice(sink,
                 sink == sinks.front() ? slices.emplace_back() : slices.back());
      if (failed(checkReloads(slices.back().getArrayRef(), sinks)))
        return failure();
    }
    for (auto [sinks, slice] : llvm::zip(groups, slices))
      emitLoop(sinks, slice.getArrayRef());
    eraseDeadOps(kernel);
    return success();
  }

private:
  std::optional<unsigned> wideAxis(Value value) const {
    ShapeRef shape = shapeOf(value);
    const auto *found = llvm::find(shape, extent);
    if (!isa<TileType>(value.getType()) || found == shape.end())
      return std::nullopt;
    return found - shape.begin();
  }
  bool anyWide(ValueRange values) const {
    return llvm::any_of(values, [&](Value value) { return wideAxis(value); });
  }

  bool isSink(Operation *op) const {
    if (auto reduce = dyn_cast<ReduceOp>(op))
      return wideAxis(reduce.getInputs()[0]) == reduce.getAxis();
    return !isa<LoadOp, GatherOp>(op) && observedValue(op) &&
           wideAxis(observedValue(op));
  }

  InFlightDiagnostic refuse(Operation *op) const {
    InFlightDiagnostic error = emitError(op->getLoc());
    error << "tiles of extent " << sizeToString(extent)
          << " can be too large for the chip, and the compiler cannot loop "
             "over them because ";
    error.attachNote(op->getLoc())
        << "loop over " << sizeToString(extent)
        << " in chunks, bound the extent with min, or compile for a smaller "
           "size, as with --set";
    return error;
  }

  LogicalResult checkRollable(Operation *op) const {
    if (!anyWide(op->getOperands()) && !anyWide(op->getResults()))
      return success();
    for (Value result : op->getResults())
      if (llvm::count(shapeOf(result), extent) > 1)
        return refuse(op) << "this tile has that extent twice";
    if (isa<LoopLikeOpInterface>(op) || isa<scf::ConditionOp>(op))
      return refuse(op) << "this loop carries one";
    if (isa<scf::IfOp>(op)) {
      bool onlyComputes =
          llvm::all_of(op->getResults(),
                       [&](Value result) { return wideAxis(result); }) &&
          llvm::none_of(collect(op), [&](Operation *inner) {
            return isSink(inner) ||
                   (observedValue(inner) && !isa<LoadOp, GatherOp>(inner));
          });
      return onlyComputes
                 ? success()
                 : LogicalResult(refuse(op)
                                 << "this if does more than compute them");
    }
    bool rollable =
        TypeSwitch<Operation *, bool>(op)
            .Case([&](ScanOp scan) {
              return wideAxis(scan.getInputs()[0]) != scan.getAxis();
            })
            .Case([&](TakeOp take) { return !wideAxis(take.getSource()); })
            .Case([&](AtomicOp atomic) { return atomic->use_empty(); })
            .Case([&](ReshapeOp reshape) { return keepsWideAxis(reshape); })
            .Case<PrintOp, DotOp>([](Operation *) { return false; })
            .Default(true);
    return rollable ? success()
                    : LogicalResult(refuse(op)
                                    << "this " << op->getName().stripDialect()
                                    << " needs a whole one");
  }

  bool keepsWideAxis(ReshapeOp op) const {
    std::optional<unsigned> from = wideAxis(op.getSource()),
                            to = wideAxis(op.getResult());
    ShapeRef a = shapeOf(op.getSource()), b = shapeOf(op.getResult());
    return from && to &&
           sameElementCount(a.take_front(*from), b.take_front(*to)) &&
           sameElementCount(a.drop_front(*from), b.drop_front(*to));
  }

  /// A group's loop stands where its last sink does, so the earlier ones wait
  /// until then. The group ends at any op that they cannot wait for.
  void groupSinks(Block &block,
                  SmallVectorImpl<SmallVector<Operation *>> &groups) const {
    bool open = false;
    for (Operation &op : block) {
      if (open && llvm::any_of(groups.back(), [&](Operation *sink) {
            return mustPrecede(sink, &op);
          }))
        open = false;
      if (!isSink(&op))
        continue;
      if (!open)
        groups.emplace_back();
      groups.back().push_back(&op);
      open = true;
    }
  }

  static bool mustPrecede(Operation *sink, Operation *later) {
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

  /// Adds the makers of the wide tiles that `op` uses, and then `op`.
  void addSlice(Operation *op, SetVector<Operation *> &slice) const {
    op->walk([&](Operation *user) {
      for (Value operand : user->getOperands()) {
        Operation *maker = operand.getDefiningOp();
        if (wideAxis(operand) && !op->isAncestor(maker) &&
            !slice.contains(maker))
          addSlice(maker, slice);
      }
    });
    slice.insert(op);
  }

  /// Whether `write` can run after `read` and before `end`.
  bool comesBetween(Operation *write, Operation *read, Operation *end) const {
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
  LogicalResult checkReloads(ArrayRef<Operation *> slice,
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

  Type chunked(Type type) const {
    Shape shape(shapeOf(type));
    llvm::replace(shape, extent, constantSize(type.getContext(), chunk));
    return valueType(shape, elementOf(type));
  }

  Value isInRow(TileBuilder &b, Type like, unsigned axis, Value start) const {
    return b.apply<LtOp>(b.apply<AddOp>(b.iota(like, axis), start),
                         b.size(extent));
  }

  /// Makes `copy` work on the chunk at `start` of what `original` works on.
  void adapt(Operation *original, Operation *copy, Value start) const {
    for (Value result : copy->getResults())
      if (wideAxis(result))
        result.setType(chunked(result.getType()));
    TileBuilder b(copy);
    if (auto iota = dyn_cast<IotaOp>(original);
        iota && wideAxis(iota) == iota.getAxis()) {
      b.setInsertionPointAfter(copy);
      Value counted = copy->getResult(0);
      Value shifted =
          b.apply<AddOp>(counted, b.cast(start, elementOf(counted)));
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
      offset.set(b.apply<AddOp>(offset.get(), start));
    }
    if (!access || !endsWithView(access, *axis))
      maskOut(copy, isInRow(b, chunked(data.getType()), *axis, start));
  }

  /// A reduction keeps a chunk of partial results, and reduces it at the end.
  void emitLoop(ArrayRef<Operation *> sinks,
                ArrayRef<Operation *> slice) const {
    TileBuilder b(sinks.back());
    SmallVector<Value> partials;
    for (Operation *sink : sinks)
      if (auto reduce = dyn_cast<ReduceOp>(sink))
        for (auto [input, init] :
             llvm::zip(reduce.getInputs(), reduce.getInits()))
          partials.push_back(b.broadcast(init, chunked(input.getType())));
    auto loop = scf::ForOp::create(
        b, b.index(0), b.size(extent), b.index(chunk), partials,
        [](OpBuilder &, Location, Value, ValueRange) {});
    b.setInsertionPointToStart(loop.getBody());
    Value start = loop.getInductionVar();

    // In the order written, so that every read comes before the writes after
    // it.
    SmallVector<Operation *> ops(slice);
    llvm::sort(ops, [&](Operation *x, Operation *y) {
      return order.lookup(x) < order.lookup(y);
    });
    IRMapping mapping;
    SmallVector<std::pair<Operation *, Operation *>> copies;
    for (Operation *op : ops) {
      if (!isa<ReduceOp>(op) || !isSink(op)) {
        b.clone(*op, mapping);
        op->walk([&](Operation *inner) {
          copies.emplace_back(inner, mapping.lookup(inner));
        });
      }
    }
    // The yield holds each reduction's chunks while `adapt` replaces values.
    SmallVector<Value> chunks;
    for (Operation *sink : sinks)
      if (auto reduce = dyn_cast<ReduceOp>(sink))
        for (Value input : reduce.getInputs())
          chunks.push_back(mapping.lookup(input));
    auto yield = scf::YieldOp::create(b, chunks);
    for (auto [original, copy] : copies)
      adapt(original, copy, start);
    finishReductions(sinks, loop, yield);
    for (Operation *sink : sinks)
      if (!isa<ReduceOp>(sink))
        sink->erase();
  }

  /// `yield` holds each reduction's chunk, and is made to fold it in.
  void finishReductions(ArrayRef<Operation *> sinks, scf::ForOp loop,
                        scf::YieldOp yield) const {
    unsigned first = 0;
    for (Operation *sink : sinks) {
      auto reduce = dyn_cast<ReduceOp>(sink);
      if (!reduce)
        continue;
      TileBuilder b(reduce.getLoc(), yield);
      unsigned count = reduce.getNumResults();
      SmallVector<Value> args(loop.getRegionIterArgs().slice(first, count));
      for (auto [i, input, init] :
           llvm::enumerate(reduce.getInputs(), reduce.getInits())) {
        Value part = yield.getOperand(first + i);
        if (!isPaddedWith(input, init))
          part = b.apply<SelectOp>(isInRow(b, part.getType(), reduce.getAxis(),
                                           loop.getInductionVar()),
                                   part, init);
        args.push_back(part);
      }
      yield->setOperands(first, count, b.mapBlock(*reduce.getBody(), args));
      reduce.getInputsMutable().assign(loop.getResults().slice(first, count));
      reduce->moveAfter(loop);
      first += count;
    }
  }

  KernelOp kernel;
  Attribute extent;
  int64_t chunk;
  DenseMap<Operation *, size_t> order;
  SmallVector<AccessOp> allWrites;
};

} // namespace

/// The largest extent that depends on a size, among the largest tiles, and the
/// chunk to cut it into. Null if cutting none would help.
static std::pair<Attribute, int64_t> chooseCut(KernelOp kernel,
                                               const Footprint &footprint) {
  Attribute widest;
  int64_t widestExtent = 0, across = 1;
  for (Operation *op : collect(kernel)) {
    for (Type type : op->getResultTypes()) {
      if (paddedCount(type, kernel) < footprint.elements / 4)
        continue;
      for (Attribute extent : shapeOf(type)) {
        if (asConstant(extent) || paddedExtent(extent, kernel) < widestExtent)
          continue;
        Shape others(shapeOf(type));
        llvm::replace(others, extent, constantSize(kernel.getContext(), 1));
        across =
            std::max(extent == widest ? across : 1,
                     paddedCount(valueType(others, elementOf(type)), kernel));
        widest = extent;
        widestExtent = paddedExtent(extent, kernel);
      }
    }
  }
  if (!widest)
    return {};
  // Only rows that are sure to be long are worth a whole cluster.
  int64_t shortest = std::max<int64_t>(factsOfSize(widest, kernel).min, 0);
  int64_t blocks = kernel.getCluster().value_or(
      std::min(kernel.getMaxCluster().value_or(1), 8U));
  int64_t elements =
      std::min<int64_t>(static_cast<int64_t>(llvm::bit_floor<uint64_t>(
                            std::max<int64_t>(shortest / 4, 2048))),
                        512 * blocks * kernel.getWarps().value_or(16));
  int64_t chunk = std::max<int64_t>(elements / across, 1);
  return {chunk < widestExtent ? widest : Attribute(), chunk};
}

namespace {
struct RollPass
    : KernelPass<impl::RollPassBase<RollPass>, Progress::Specialized> {
  LogicalResult run(KernelOp kernel) override {
    while (true) {
      Footprint footprint = measureFootprint(kernel);
      Geometry geometry = chooseGeometry(kernel, footprint);
      // Above this, two blocks could not share a multiprocessor's registers.
      constexpr int64_t blockRegisters = 32768 + 4096;
      if (registersNeeded(footprint, geometry) <= registerLimit(geometry) &&
          (kernel.getArch() ||
           footprint.registers <= blockRegisters * geometry.cluster))
        return success();
      auto [extent, chunk] = chooseCut(kernel, footprint);
      if (!extent)
        return success();
      if (failed(Roller(kernel, extent, chunk).run()))
        return failure();
    }
  }
};
} // namespace

} // namespace tilewright::tile
