//===- Unroll.cpp - Writing out short loops -------------------------------===//

#include "dialect/tile/Build.h"
#include "passes/Passes.h"
#include "passes/analysis/Footprint.h"
#include "passes/analysis/Remarks.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_UNROLLPASS
#include "passes/Passes.h.inc"

/// The trips that a loop may have, the ops that it may grow to, and the
/// elements that it may load in all.
static constexpr int64_t kMostTrips = 8, kMostOps = 256, kMostElements = 32768;

/// The counter's values, if they are known and few.
static std::optional<SmallVector<int64_t>> tripsOf(scf::ForOp loop) {
  std::array<int64_t, 3> bounds = {};
  for (auto [bound, value] : llvm::zip(bounds, loop->getOperands())) {
    auto constant = dyn_cast_if_present<IntegerAttr>(splatConstant(value));
    if (!constant || !llvm::isInt<32>(bound = constant.getInt()))
      return std::nullopt;
  }
  auto [lower, upper, step] = bounds;
  if (step < 1 || upper - lower > kMostTrips * step)
    return std::nullopt;
  SmallVector<int64_t> trips;
  for (; lower < upper; lower += step)
    trips.push_back(lower);
  return trips;
}

static bool isSmall(scf::ForOp loop, int64_t trips, KernelOp kernel) {
  int64_t ops = 0, elements = 0;
  for (Operation *op : collect(loop)) {
    if (isa<SortOp>(op))
      return false;
    ++ops;
    if (isa<LoadOp, GatherOp>(op))
      elements += paddedCount(op->getResult(0).getType(), kernel);
  }
  return trips * ops <= kMostOps && trips * elements <= kMostElements;
}

static void writeOut(scf::ForOp loop, ArrayRef<int64_t> trips) {
  TileBuilder b(loop);
  SmallVector<Value> carried(loop.getInitArgs());
  for (int64_t trip : trips) {
    IRMapping copies;
    copies.map(loop.getInductionVar(), b.index(trip));
    copies.map(loop.getRegionIterArgs(), carried);
    for (Operation &op : loop.getBody()->without_terminator())
      b.clone(op, copies);
    for (auto [value, yielded] : llvm::zip(carried, loop.getYieldedValues()))
      value = copies.lookupOrDefault(yielded);
  }
  loop.replaceAllUsesWith(carried);
  loop.erase();
}

namespace {
struct UnrollPass
    : KernelPass<impl::UnrollPassBase<UnrollPass>, Progress::Specialized> {
  LogicalResult run(KernelOp kernel) override {
    bool changed = false;
    if (!kernel.getPipelined())
      kernel.walk([&](scf::ForOp loop) {
        std::optional<SmallVector<int64_t>> trips = tripsOf(loop);
        if (!trips)
          return;
        if (!isSmall(loop, std::ssize(*trips), kernel))
          return remark(loop,
                        "is not unrolled, since its {0} trips would take too "
                        "much code or too many registers",
                        trips->size());
        remark(loop, "is unrolled into {0} trips", trips->size());
        writeOut(loop, *trips);
        changed = true;
      });
    if (changed)
      simplify(kernel);
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
