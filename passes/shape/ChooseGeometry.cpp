//===- ChooseGeometry.cpp - Choosing warps and cluster --------------------===//

#include "passes/Passes.h"
#include "passes/Target.h"
#include "passes/analysis/Footprint.h"
#include "passes/analysis/Streams.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_CHOOSEGEOMETRYPASS
#include "passes/Passes.h.inc"

/// Lowering writes each op out once for each element that a thread holds.
static LogicalResult checkUnrolling(KernelOp kernel, Geometry geometry) {
  constexpr int64_t mostUnrolled = 200000;
  int64_t unrolled = 0;
  for (Operation *op : collect(kernel)) {
    int64_t most = 0;
    for (Type type :
         llvm::concat<Type>(op->getOperandTypes(), op->getResultTypes()))
      if (isa<TileType>(type))
        most = std::max(most, paddedCount(type, kernel));
    unrolled += std::max<int64_t>(most / geometry.threads(), 1);
  }
  if (unrolled <= mostUnrolled)
    return success();
  InFlightDiagnostic error = emitError(kernel.getLoc());
  error << "this kernel unrolls to " << unrolled
        << " ops a thread, and the limit is " << mostUnrolled;
  error.attachNote(kernel.getLoc()) << "use smaller tiles, or a loop";
  return error;
}

/// Chooses how far ahead a kernel with a dot loads, and how many of its
/// programs share their loads.
static void choosePipeline(KernelOp kernel, const Target &target,
                           ArrayRef<Stream> streams) {
  // What the rings leave for stores, counters and reductions.
  constexpr int64_t spare = int64_t(33) * 1024, mostStages = 8,
                    leastPrograms = 4;
  int64_t once = 0, repeated = 0, common = 0;
  DenseMap<Block *, int64_t> perTrip;
  for (const Stream &stream : streams) {
    bool inLoop = stream.load->getParentOfType<scf::ForOp>() != nullptr;
    if (inLoop)
      repeated = std::max(repeated,
                          perTrip[stream.load->getBlock()] += stream.bytes());
    else
      once += stream.bytes();
    common += stream.common && inLoop ? stream.bytes() : 0;
  }
  int64_t room = target.sharedBytes - (target.hasCopyEngine ? spare : 1024) -
                 (repeated ? once : 0);
  int64_t slot = repeated ? repeated : once;
  kernel.setStages(kernel.getStages().value_or(
      slot ? std::clamp<int64_t>(room / slot, 2, mostStages) : 1));
  bool pairs = common > 0 && kernel.getMaxCluster() > 1U &&
               kernel.getWarps() >= 8U &&
               factsOfSize(kernel.getGrid()[0], kernel).max >= leastPrograms;
  kernel.setGang(kernel.getGang().value_or(pairs ? 2 : 1));
}

namespace {
struct ChooseGeometryPass
    : KernelPass<impl::ChooseGeometryPassBase<ChooseGeometryPass>,
                 Progress::Padded> {
  LogicalResult run(KernelOp kernel) override {
    Footprint footprint = measureFootprint(kernel);
    Geometry geometry = chooseGeometry(kernel, footprint);
    int64_t needed = registersNeeded(footprint, geometry),
            limit = registerLimit(geometry);
    if (needed > limit) {
      Location loc = footprint.largest->getLoc();
      InFlightDiagnostic error = emitError(loc);
      error << "this tile needs " << needed
            << " registers a thread, and the limit is " << limit;
      error.attachNote(loc)
          << "use a smaller tile" << (kernel.getWarps() ? " or more warps" : "")
          << ", or loop over its parts";
      return error;
    }
    if (failed(checkUnrolling(kernel, geometry)))
      return failure();
    kernel.setWarps(geometry.warps);
    kernel.setCluster(geometry.cluster);
    if (const Target *target = dotTarget(kernel))
      choosePipeline(kernel, *target,
                     findStreams(kernel, getAnalysis<FactAnalysis>()));
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
