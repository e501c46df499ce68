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
#include "passes/analysis/CostModel.h"
#include "passes/analysis/Remarks.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_KEEPNARROWPASS
#include "passes/Passes.h.inc"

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
  explicit Narrower(LoadOp load)
      : computed(findComputedTiles(load->getParentOfType<KernelOp>())),
        load(load), row(load) {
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
    if (round > 0)
      remark(load, "stays in 16 bits across reductions, and is widened again "
                   "after each");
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
    // Or ptxas would merge the two rounds' work, or start the second early.
    if (tile == load.getResult())
      return again[tile] = row =
                 b.apply<AfterOp>(row, b.cast(reduced, elementOf(row)));
    auto operands =
        llvm::map_to_vector(found->second.operands, [&](Value operand) {
          return current(operand, user);
        });
    Operation *copy = b.clone(*tile.getDefiningOp());
    copy->setOperands(operands);
    return again[tile] = copy->getResult(0);
  }

  DenseSet<Value> computed;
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
      // Each element frees half a register, at best.
      if (isa<Float16Type, BFloat16Type>(elementOf(load.getType())) &&
          paddedCount(load.getType(), kernel) / 2 >= kRepeatedWork &&
          pays(kernel, kRepeatedWork, [&](const IRMapping &copies) {
            Narrower(cast<LoadOp>(copies.lookup(load.getOperation()))).run();
          }))
        Narrower(load).run();
    }
    eraseDeadOps(kernel);
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
