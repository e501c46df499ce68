//===- KeepNarrow.cpp - Holding a long row as it was loaded ---------------===//
//
// While a program waits for a reduction, its row sits in registers, and those
// bound how many rows can be on their way to and from memory. A row of 16-bit
// floats takes half as many as the f32 tiles that are made from it. So after
// each reduction, cheap tiles are made again from the row.
//
//===----------------------------------------------------------------------===//

#include "dialect/tile/Build.h"
#include "passes/Passes.h"
#include "passes/analysis/Footprint.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_KEEPNARROWPASS
#include "passes/Passes.h.inc"

/// Shorter rows do not wait for other blocks, and keep memory busy as they are.
static constexpr int64_t kShortestRow = 32768;
/// The most ops that are worth running again for each element.
static constexpr unsigned kLongestChain = 5;

static bool isCheap(ElementwiseKind kind) {
  using Kind = ElementwiseKind;
  return llvm::is_contained({Kind::Add, Kind::Sub, Kind::Mul, Kind::Neg,
                             Kind::Abs, Kind::Min, Kind::Max, Kind::Fma,
                             Kind::FastExp, Kind::FastExp2, Kind::Select,
                             Kind::Cast},
                            kind);
}

namespace {
class Narrower {
public:
  Narrower(LoadOp load, const DenseSet<Value> &computed)
      : computed(computed), load(load), row(load) {
    chains[row] = {};
  }

  void run() {
    for (Operation *op = load->getNextNode(); op; op = op->getNextNode()) {
      noteChain(op);
      for (OpOperand &operand : op->getOpOperands())
        if (chains.contains(operand.get()))
          operand.set(current(operand.get(), op));
      if (auto reduce = dyn_cast<ReduceOp>(op);
          reduce && shapeOf(reduce.getInputs()[0]) == shapeOf(row) &&
          isa<FloatType>(elementOf(reduce.getResult(0)))) {
        reduced = reduce.getResult(0);
        ++round;
        again.clear();
      }
    }
    // Nor should the first round's tiles be held while other loads are awaited.
    if (round > 0)
      for (Value tile : llvm::reverse(chains.keys()))
        if (tile != load.getResult())
          sinkToFirstUser(tile.getDefiningOp());
  }

private:
  /// A tile that is made from the row, element by element.
  struct Chain {
    unsigned length = 0, round = 0;
    SmallVector<Value, 3> operands;
  };

  void noteChain(Operation *op) {
    auto elementwise = dyn_cast<ElementwiseOp>(op);
    if (!elementwise || !isCheap(elementwise.getKind()))
      return;
    unsigned length = 0;
    for (Value operand : op->getOperands()) {
      if (auto *found = chains.find(operand); found != chains.end())
        length = std::max(length, found->second.length + 1);
      else if (!computed.contains(operand) &&
               !operand.getDefiningOp<BroadcastOp>())
        return;
    }
    if (length > 0 && length <= kLongestChain)
      chains[op->getResult(0)] = {length, round, op->getOperands()};
  }

  /// `tile`, made since the last reduction.
  Value current(Value tile, Operation *user) {
    auto *found = chains.find(tile);
    if (found == chains.end() || found->second.round == round)
      return tile;
    if (Value known = again.lookup(tile))
      return known;
    TileBuilder b(user);
    if (tile == load.getResult())
      return again[tile] = row = b.apply<MulOp>(row, opaqueOne(b));
    auto operands =
        llvm::map_to_vector(found->second.operands, [&](Value operand) {
          return current(operand, user);
        });
    Operation *copy = b.clone(*tile.getDefiningOp());
    copy->setOperands(operands);
    return again[tile] = copy->getResult(0);
  }

  /// ptxas would merge the two rounds' work, or start the second early, unless
  /// it seems to depend on the reduction between them.
  Value opaqueOne(TileBuilder &b) const {
    auto real = [&](double value, Value like) {
      return b.constant(b.getF64FloatAttr(value), elementOf(like));
    };
    Value twice = b.apply<AddOp>(reduced, reduced);
    Value never = b.both(b.apply<GtOp>(reduced, real(1, reduced)),
                         b.apply<LtOp>(twice, real(1, reduced)));
    return b.apply<SelectOp>(never, real(0, row), real(1, row));
  }

  const DenseSet<Value> &computed;
  LoadOp load;
  /// The latest copy of the load, and the latest reduction's result.
  Value row, reduced;
  unsigned round = 0;
  llvm::MapVector<Value, Chain> chains;
  DenseMap<Value, Value> again;
};

struct KeepNarrowPass
    : KernelPass<impl::KeepNarrowPassBase<KeepNarrowPass>, Progress::Padded> {
  LogicalResult run(KernelOp kernel) override {
    for (LoadOp load : llvm::to_vector(kernel.getBody()->getOps<LoadOp>())) {
      if (!isa<Float16Type, BFloat16Type>(elementOf(load.getType())) ||
          paddedCount(load.getType(), kernel) < kShortestRow)
        continue;
      DenseSet<Value> computed = findComputedTiles(kernel);
      Narrower(load, computed).run();
    }
    eraseDeadOps(kernel);
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
