//===- Roll.cpp - Looping over rows that are too wide for the chip --------===//

#include "dialect/tile/Size.h"
#include "passes/Passes.h"
#include "passes/analysis/CostModel.h"
#include "passes/analysis/Facts.h"
#include "passes/analysis/Streams.h"
#include "passes/product/Dots.h"
#include "passes/product/Products.h"
#include "passes/shape/Moments.h"
#include "passes/shape/Rescale.h"
#include "passes/shape/Roller.h"
#include "passes/shape/Strips.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_ROLLPASS
#include "passes/Passes.h.inc"

static bool isScanned(KernelOp kernel, Attribute extent) {
  return llvm::any_of(collect<ScanOp>(kernel), [&](ScanOp op) {
    return shapeOf(op.getInputs()[0])[op.getAxis()] == extent;
  });
}

/// The least chunk for the top-k ops along `extent`, or 0 if there are none.
static int64_t leastSelectedChunk(KernelOp kernel, Attribute extent) {
  int64_t least = 0;
  for (SortKeysOp op : collect<SortKeysOp>(kernel))
    if (selects(op) && shapeOf(op.getKeys()[0])[op.getAxis()] == extent)
      least = std::max(least, RunningSelection::leastChunk(op));
  return least;
}

/// The most keys that a top-k sorts for each position along `extent`.
static int64_t keysAlong(KernelOp kernel, Attribute extent) {
  int64_t keys = 1;
  for (SortKeysOp op : collect<SortKeysOp>(kernel))
    if (Value tile = op.getKeys()[0]; llvm::is_contained(shapeOf(tile), extent))
      keys = std::max(keys, paddedCount(tile.getType(), kernel) /
                                paddedExtent(extent, kernel));
  return keys;
}

/// The shared memory that the dots' operands take for each position along
/// `extent`. An f32 one is loaded, and then held again in three parts.
static int64_t bytesAlong(KernelOp kernel, Attribute extent) {
  int64_t bytes = 0;
  for (DotOp dot : collect<DotOp>(kernel))
    if (Value b = dot.getB(); llvm::is_contained(shapeOf(b), extent))
      bytes += paddedCount(b.getType(), kernel) / paddedExtent(extent, kernel) *
               (elementOf(b).isF32() ? 10 : byteSize(elementOf(b)));
  return bytes;
}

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
      std::min(targetOf(kernel).maxCluster, kPortableCluster));
  int64_t elements =
      std::min<int64_t>(static_cast<int64_t>(llvm::bit_floor<uint64_t>(
                            std::max<int64_t>(shortest / 4, 2048))),
                        512 * blocks * kernel.getWarps().value_or(16));
  // A scan makes its threads meet on every trip, which is slow across a
  // cluster.
  if (isScanned(kernel, widest))
    elements =
        512 * kernel.getCluster().value_or(1) * kernel.getWarps().value_or(16);
  // A top-k sorts on every trip, so it takes few. One block can take more
  // if it sifts them first.
  int64_t selected = leastSelectedChunk(kernel, widest);
  if (selected)
    elements = std::min(
        elements * static_cast<int64_t>(llvm::bit_floor<uint64_t>(across)),
        2048 * std::max(blocks,
                        std::min<int64_t>(across / keysAlong(kernel, widest),
                                          kernel.getWarps().value_or(16) / 2)));
  int64_t chunk = std::max<int64_t>(
      {selected ? std::min(elements / across, widestExtent / 2)
                : elements / across,
       selected, 1});
  if (kernel.getPipelined())
    chunk = std::max(selected,
                     std::clamp<int64_t>(16384 / across, kLeastDotExtent, 64));
  // A loop over a dot's result loads the operands of several dots.
  while (widest == sweptExtent(kernel) &&
         chunk > std::max(selected, kLeastDotExtent) &&
         chunk * bytesAlong(kernel, widest) > roomForRings(kernel) / 2)
    chunk /= 2;
  return {chunk < widestExtent ? widest : Attribute(), chunk};
}

/// Whether shared memory has room for the operands of each dot whose depth
/// depends on a size.
static bool operandsFit(KernelOp kernel) {
  return llvm::all_of(collect<DotOp>(kernel), [&](DotOp dot) {
    int64_t bytes = (paddedCount(dot.getA().getType(), kernel) +
                     paddedCount(dot.getB().getType(), kernel)) *
                    byteSize(elementOf(dot.getA()));
    return asConstant(depthOf(dot)) || bytes <= roomForRings(kernel);
  });
}

namespace {
struct RollPass
    : KernelPass<impl::RollPassBase<RollPass>, Progress::Specialized> {
  LogicalResult run(KernelOp kernel) override {
    stripWideSums(kernel);
    MadeLoops made;
    while (true) {
      Footprint footprint = measureFootprint(kernel);
      Geometry geometry = chooseGeometry(kernel, footprint);
      bool fits =
          registersNeeded(footprint, geometry) <= registerLimit(geometry) &&
          (kernel.getPipelined() ||
           footprint.registers <= kBlockRegisters * geometry.cluster);
      bool isCrowded = !operandsFit(kernel);
      if (fits && !isCrowded && (geometry.cluster == 1 || kernel.getCluster()))
        return success();
      auto [extent, chunk] = chooseCut(kernel, footprint);
      if (!extent || (fits && !isCrowded && !isScanned(kernel, extent) &&
                      !leastSelectedChunk(kernel, extent)))
        return success();
      mergeVariances(kernel, extent);
      if (!fits || isCrowded)
        rescaleSums(kernel, extent);
      Roller roller(kernel, extent, made);
      if (failed(roller.plan(/*quietly=*/fits)))
        return success(fits);
      roller.emit(constantSize(&getContext(), chunk));
    }
  }
};
} // namespace

} // namespace tilewright::tile
