//===- ChooseGeometry.cpp - Choosing warps and cluster --------------------===//

#include "dialect/tile/Size.h"
#include "passes/Passes.h"
#include "passes/analysis/CostModel.h"
#include "passes/analysis/Notes.h"
#include "passes/analysis/Remarks.h"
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
    // A sort of 2^n keys has about n^2 / 2 steps, of a few ops each.
    int64_t steps = 1;
    if (auto sort = dyn_cast<SortKeysOp>(op)) {
      int64_t bits = llvm::Log2_64(staticShape(
                         shapeOf(op->getResult(0)))[sort.getAxis()]) +
                     2;
      steps = 2 * bits * bits * op->getNumResults();
    }
    unrolled += steps * std::max<int64_t>(most / geometry.threads(), 1);
  }
  if (unrolled <= mostUnrolled)
    return success();
  InFlightDiagnostic error = doesNotFit(kernel.getLoc());
  error << "this kernel unrolls to " << unrolled
        << " ops a thread, and the limit is " << mostUnrolled;
  error.attachNote(kernel.getLoc()) << "use smaller tiles, or a loop";
  return error;
}

/// Chooses how far ahead a kernel with a dot loads, and how many of its
/// programs share their loads.
static void choosePipeline(KernelOp kernel, ArrayRef<Stream> streams) {
  constexpr int64_t mostStages = 8, leastPrograms = 4;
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
  int64_t room = roomForRings(kernel) - (repeated ? once : 0);
  int64_t slot = repeated ? repeated : once;
  kernel.setStages(kernel.getStages().value_or(
      slot ? std::clamp<int64_t>(room / slot, 2, mostStages) : 1));
  bool pairs = common > 0 && targetOf(kernel).maxCluster > 1 &&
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
      InFlightDiagnostic error = doesNotFit(loc);
      error << "this tile needs " << needed
            << " registers a thread, and the limit is " << limit;
      error.attachNote(loc)
          << "use a smaller tile" << (kernel.getWarps() ? " or more warps" : "")
          << ", or loop over its parts";
      return error;
    }
    if (failed(checkUnrolling(kernel, geometry)))
      return failure();
    remark(kernel,
           "the largest tile has {0} elements, and tiles hold about {1} "
           "registers in each thread",
           footprint.elements,
           int64_t(footprint.ragged.fill * double(footprint.registers)) /
               geometry.threads());
    if (!footprint.accumulator)
      remark(kernel, "an SM has room for about {0} of its blocks",
             blocksInFlight(footprint, geometry));
    // Programs that take turns are counted on to run together, and with so many
    // threads a few more registers would halve that.
    if (!footprint.accumulator && geometry.warps == 16 &&
        blocksInFlight(footprint, geometry) == 2 &&
        llvm::any_of(kernel.getBody()->getOps<scf::ForOp>(), goesByTurns))
      kernel->setAttr(kTwoBlocks, UnitAttr::get(&getContext()));
    kernel.setWarps(geometry.warps);
    kernel.setCluster(geometry.cluster);
    if (kernel.getPipelined())
      choosePipeline(kernel, findStreams(kernel, getAnalysis<FactAnalysis>()));
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
