//===- Producer.cpp - The warps that fill the rings -----------------------===//

#include "passes/schedule/Producer.h"

#include "dialect/tile/Build.h"
#include "dialect/tile/Size.h"
#include "dialect/tile/Verify.h"

#include "passes/analysis/Access.h"
#include "passes/analysis/Notes.h"
#include "passes/schedule/Pointwise.h"

using namespace mlir;

namespace tilewright::tile {

/// The elements that a producer's thread loads before it deposits them.
static constexpr int64_t kBatch = 32;

/// Vectors along `contiguous`, then the producer's threads, then registers. At
/// most `lineLanes` threads share a line.
static Layout producerLayout(Value tile, unsigned contiguous, int64_t width,
                             int64_t lineLanes) {
  Bases bits, further;
  for (unsigned axis : {contiguous, 1 - contiguous}) {
    AxisBits along(shapeOf(tile), axis);
    for (int64_t bit = 1; bit < along.extent; bit *= 2)
      (axis == contiguous && bit >= width * lineLanes ? further : bits)
          .push_back(bit << along.shift);
  }
  bits.append(further);
  size_t next = 0;
  auto take = [&](Bases &into, size_t count) {
    for (; count > 0; --count, ++next)
      into.push_back(next < bits.size() ? bits[next] : 0);
  };
  Layout layout;
  take(layout.registers, llvm::Log2_64(width));
  take(layout.lanes, kLaneBits);
  take(layout.warps, llvm::Log2_64(kProducerWarps));
  take(layout.registers, bits.size() - std::min(next, bits.size()));
  return layout;
}

static bool makesTile(Operation *op) {
  return op->getNumRegions() == 0 && isa<TileType>(op->getResult(0).getType());
}

/// Moves `op` above the wait for a slot, and out of loops, as far as its
/// operands allow. It may be a read, since no read can fault.
static void hoist(Operation *op, Operation *acquire) {
  auto isReadyAt = [&](Operation *place) {
    return llvm::all_of(op->getOperands(), [&](Value operand) {
      Operation *maker = operand.getDefiningOp();
      return maker
                 ? isDefinedBefore(maker, place)
                 : !place->isAncestor(operand.getParentBlock()->getParentOp());
    });
  };
  for (Value operand : op->getOperands())
    if (Operation *maker = operand.getDefiningOp();
        maker && isa<ConstantOp, SizeOp>(maker))
      hoist(maker, acquire);
  if (!isDefinedBefore(op, acquire) && isReadyAt(acquire))
    op->moveBefore(acquire);
  while (isa<scf::ForOp>(op->getParentOp()) && isReadyAt(op->getParentOp()))
    op->moveBefore(op->getParentOp());
}

namespace {
class ProducerBuilder {
public:
  ProducerBuilder(ArrayRef<const Ring *> rings, Operation *place) : b(place) {
    for (const Ring *ring : rings) {
      for (const Part &part : ring->parts) {
        parts[part.stream->load] = {ring, &part};
        needed.insert_range(part.stream->inputs);
      }
    }
  }

  void run(KernelOp kernel, unsigned warps) {
    auto producer = ProducerOp::create(b, warps);
    b.createBlock(&producer.getBodyRegion());
    copyBlock(*kernel.getBody());
    if (!deposits.empty())
      layOutDeposits(FactAnalysis(kernel));
  }

private:
  void copyBlock(Block &block) {
    for (Operation &op : block) {
      b.setLoc(op.getLoc());
      if (auto [ring, part] = parts.lookup(&op); ring)
        fill(*ring, *part);
      else if (needed.contains(&op) && !makesTile(&op))
        copy(&op);
    }
  }

  Value mapped(Value value) const { return mapping.lookupOrDefault(value); }

  void copyInto(Block *target, Block &source) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(target);
    copyBlock(source);
  }

  /// Loops and conditions lose their results.
  void copy(Operation *op) {
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      auto made = scf::ForOp::create(b, mapped(loop.getLowerBound()),
                                     mapped(loop.getUpperBound()),
                                     mapped(loop.getStep()));
      mapping.map(loop.getInductionVar(), made.getInductionVar());
      copyInto(made.getBody(), *loop.getBody());
    } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
      auto made = scf::IfOp::create(b, mapped(branch.getCondition()),
                                    branch.elseBlock() != nullptr);
      copyInto(made.thenBlock(), *branch.thenBlock());
      if (branch.elseBlock())
        copyInto(made.elseBlock(), *branch.elseBlock());
    } else {
      b.clone(*op, mapping);
    }
  }

  void fill(const Ring &ring, const Part &part) {
    RingOp op = ring.op;
    const Stream &stream = *part.stream;
    if (&part == &ring.parts.front())
      acquire = AcquireOp::create(b, op);
    Value buffer =
        PartOp::create(b, stream.panels.bufferType(), op, part.offset);
    switch (stream.way) {
    case Stream::Way::Bulk:
      copyInBulk(cast<LoadOp>(*stream.load), buffer, part);
      break;
    case Stream::Way::Lines:
      copyByThreads(cast<LoadOp>(*stream.load), stream.panels, buffer);
      break;
    case Stream::Way::Gathered:
      gather(stream, buffer);
      break;
    }
    if (&part == &ring.parts.back())
      ReleaseOp::create(b, op);
  }

  void copyInBulk(LoadOp load, Value buffer, const Part &part) {
    SmallVector<int32_t> axes(load.getAxes());
    DenseI64ArrayAttr box;
    if (shapeOf(load.getType()) != shapeOf(buffer) ||
        llvm::any_of(shapeOf(buffer), isOne)) {
      SmallVector<int64_t, 4> shape = staticShape(shapeOf(load.getType()));
      while (shape.back() == 1) {
        shape.pop_back();
        axes.pop_back();
      }
      box = b.getDenseI64ArrayAttr(shape);
    }
    auto made = BulkLoadOp::create(
        b, load.getView(),
        llvm::map_to_vector(load.getIndices(),
                            [&](Value index) { return mapped(index); }),
        axes, buffer, part.multicast, box);
    if (std::optional<int64_t> columns = part.stream->columns)
      made->setAttr(kColumns, b.getI64IntegerAttr(*columns));
  }

  void gather(const Stream &stream, Value buffer) {
    GatherOp load =
        gatherPointwise(b, stream.load, stream.panels.matrix, mapping);
    SmallVector<Operation *> made;
    for (Operation *op = buffer.getDefiningOp()->getNextNode(); op != load;
         op = op->getNextNode())
      made.push_back(op);
    for (Operation *op : made)
      hoist(op, acquire);
    deposits.push_back(
        {DepositOp::create(b, load.getResult(), buffer, b.index(0)), made});
  }

  /// A few lines at a time, since the producer has few registers.
  void copyByThreads(LoadOp whole, const Panels &panels, Value buffer) {
    SmallVector<int64_t, 4> shape = staticShape(shapeOf(buffer));
    unsigned across = 1 - panels.contiguous;
    shape[across] =
        std::clamp(32 * kProducerWarps * kBatch / shape[panels.contiguous],
                   Panels::kLeastLines, panels.lines);
    Value first = b.index(0), end = b.index(panels.lines),
          step = b.index(shape[across]);
    auto loop = scf::ForOp::create(b, first, end, step);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(loop.getBody());
    int32_t viewAxis = whole.getAxes()[across];
    Value line = b.apply<AddOp>(mapped(whole.getIndices()[viewAxis]),
                                loop.getInductionVar());
    auto load = cast<LoadOp>(b.clone(*whole, mapping));
    load.getIndicesMutable()[viewAxis].set(line);
    load.getResult().setType(
        valueType(constantShape(b.getContext(), shape), elementOf(buffer)));
    deposits.push_back(
        {DepositOp::create(b, load.getResult(), buffer, loop.getInductionVar()),
         {}});
  }

  void layOutDeposits(const FactAnalysis &facts) {
    for (auto [deposit, indices] : deposits) {
      auto load = deposit.getSource().getDefiningOp<AccessOp>();
      unsigned contiguous = Panels::of(deposit.getBuffer()).contiguous;
      Vectorization vector =
          findVectorization(load, facts).value_or(Vectorization());
      int64_t width = vector.axis == contiguous ? vector.width : 1;
      Value tile = load.getData();
      // A thread works out the place of each line that it has a part of. If
      // that
      // changes from trip to trip, it had better have few lines.
      constexpr int64_t fewLanes = 8, allLanes = 32 * kProducerWarps;
      bool picksAnew = llvm::any_of(indices, [&](Operation *op) {
        return isa<GatherOp>(op) && op->getBlock() == deposit->getBlock() &&
               isa<scf::ForOp>(op->getParentOp());
      });
      Layout layout =
          producerLayout(tile, contiguous, width,
                         picksAnew && width > 1 ? fewLanes : allLanes);
      tile.setType(withLayout(tile.getType(), layout));
      for (Operation *op : llvm::make_filter_range(indices, makesTile)) {
        Value each = op->getResult(0);
        each.setType(withLayout(each.getType(), layout.map([&](int64_t basis) {
          return projectIndex(basis, shapeOf(tile), shapeOf(each));
        })));
      }
      deposit.setAsync(!vector.guarded &&
                       width * byteSize(elementOf(tile)) >= 4);
    }
  }

  TileBuilder b;
  IRMapping mapping;
  DenseMap<Operation *, std::pair<const Ring *, const Part *>> parts;
  DenseSet<Operation *> needed;
  /// The last that was made.
  AcquireOp acquire;
  /// Each with the ops that make its indices.
  SmallVector<std::pair<DepositOp, SmallVector<Operation *>>> deposits;
};
} // namespace

void buildProducers(KernelOp kernel, ArrayRef<Ring> rings, Operation *place) {
  bool needsThreads =
      llvm::any_of(rings, std::mem_fn(&Ring::isFilledByThreads));
  std::array<SmallVector<const Ring *>, 2> shares;
  for (const Ring &ring : rings) {
    bool inLoop = llvm::any_of(rings, [&](const Ring &other) {
      return other.op == ring.op &&
             other.parts.front().stream->load->getParentOfType<scf::ForOp>();
    });
    shares[inLoop && !needsThreads].push_back(&ring);
  }
  for (ArrayRef<const Ring *> share : shares)
    if (!share.empty())
      ProducerBuilder(share, place)
          .run(kernel, needsThreads ? kProducerWarps : 1);
}

} // namespace tilewright::tile
