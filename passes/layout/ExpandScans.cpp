//===- ExpandScans.cpp - Scans as exchanges -------------------------------===//
//
// After step k, each element has the scan within its group of 2^k, and that
// group's total. The next step swaps totals with the neighbouring group. What
// an exchange costs depends on where the layout keeps its bit: nothing, a
// shuffle, or a trip through shared memory.
//
//===----------------------------------------------------------------------===//

#include "dialect/tile/Build.h"
#include "dialect/gpu/Layout.h"
#include "passes/Passes.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_EXPANDSCANSPASS
#include "passes/Passes.h.inc"

static void expand(ScanOp op) {
  TileBuilder b(op);
  using Tiles = SmallVector<Value>;
  auto combine = [&](const Tiles &earlier, const Tiles &later) {
    return b.mapBlock(*op.getBody(), llvm::to_vector(llvm::concat<const Value>(
                                         earlier, later)));
  };
  Tiles prefix(op.getInputs()), total = prefix;
  Type like = prefix.front().getType();
  AxisBits axis(shapeOf(like), op.getAxis());
  Value position = b.iota(like, op.getAxis());
  for (int64_t bit = 1; bit < axis.extent; bit *= 2) {
    Value isLater = b.apply<EqOp>(b.apply<AndOp>(position, b.index(bit)),
                                  b.index(op.getReverse() ? 0 : bit));
    auto choose = [&](const Tiles &ifLater, const Tiles &otherwise) {
      Tiles chosen;
      for (auto [x, y] : llvm::zip(ifLater, otherwise))
        chosen.push_back(b.apply<SelectOp>(isLater, x, y));
      return chosen;
    };
    Tiles other = llvm::map_to_vector(total, [&](Value tile) -> Value {
      return ExchangeOp::create(b, tile.getType(), tile, bit << axis.shift);
    });
    prefix = choose(combine(other, prefix), prefix);
    Tiles earlier = choose(other, total), later = choose(total, other);
    total = combine(earlier, later);
  }
  op.replaceAllUsesWith(prefix);
  op.erase();
}

namespace {
struct ExpandScansPass : KernelPass<impl::ExpandScansPassBase<ExpandScansPass>,
                                    Progress::LaidOut> {
  LogicalResult run(KernelOp kernel) override {
    llvm::for_each(collect<ScanOp>(kernel), expand);
    eraseDeadOps(kernel);
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
