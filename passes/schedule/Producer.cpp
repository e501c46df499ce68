//===- Producer.cpp - The warps that fill the rings -----------------------===//

#include "passes/schedule/Producer.h"

#include "dialect/tile/Build.h"
#include "dialect/tile/Size.h"
#include "passes/analysis/Access.h"

using namespace mlir;

namespace tilewright::tile {

/// The elements that a producer's thread loads before it deposits them.
static constexpr int64_t kBatch = 32;

/// Vectors along `contiguous`, then the producer's threads, then registers.
static Layout producerLayout(Value tile, unsigned contiguous, int64_t width) {
  Bases bits;
  for (unsigned axis : {contiguous, 1 - contiguous}) {
    AxisBits along(shapeOf(tile), axis);
    for (int64_t bit = 1; bit < along.extent; bit *= 2)
      bits.push_back(bit << along.shift);
  }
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

namespace {
class ProducerBuilder {
public:
  ProducerBuilder(ArrayRef<Ring> rings, Operation *place) : b(place) {
    for (const Ring &ring : rings) {
      for (const Part &part : ring.parts) {
        parts[part.stream->load] = {&ring, &part};
        needed.insert_range(part.stream->inputs);
      }
    }
  }

  void run(KernelOp kernel) {
    auto producer = ProducerOp::create(b);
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
      else if (needed.contains(&op))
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
    LoadOp load = part.stream->load;
    if (&part == &ring.parts.front())
      AcquireOp::create(b, op);
    Value buffer =
        PartOp::create(b, part.stream->panels.bufferType(), op, part.offset);
    if (part.stream->bulk)
      BulkLoadOp::create(
          b, load.getView(),
          llvm::map_to_vector(load.getIndices(),
                              [&](Value index) { return mapped(index); }),
          load.getAxes(), buffer, part.multicast);
    else
      copyByThreads(load, part.stream->panels, buffer);
    if (&part == &ring.parts.back())
      ReleaseOp::create(b, op);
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
        DepositOp::create(b, load.getResult(), buffer, loop.getInductionVar()));
  }

  void layOutDeposits(const FactAnalysis &facts) {
    for (DepositOp deposit : deposits) {
      auto load = deposit.getSource().getDefiningOp<LoadOp>();
      unsigned contiguous = Panels::of(deposit.getBuffer()).contiguous;
      Vectorization vector =
          findVectorization(load, facts).value_or(Vectorization());
      int64_t width = vector.axis == contiguous ? vector.width : 1;
      Value tile = load.getResult();
      tile.setType(
          withLayout(tile.getType(), producerLayout(tile, contiguous, width)));
      deposit.setAsync(!vector.guarded &&
                       width * byteSize(elementOf(tile)) >= 4);
    }
  }

  TileBuilder b;
  IRMapping mapping;
  DenseMap<Operation *, std::pair<const Ring *, const Part *>> parts;
  DenseSet<Operation *> needed;
  SmallVector<DepositOp> deposits;
};
} // namespace

void buildProducer(KernelOp kernel, ArrayRef<Ring> rings, Operation *place) {
  ProducerBuilder(rings, place).run(kernel);
}

} // namespace tilewright::tile
