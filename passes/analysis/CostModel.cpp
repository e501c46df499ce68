//===- CostModel.cpp - What a kernel's registers are worth ----------------===//

#include "passes/analysis/CostModel.h"

#include "passes/Passes.h"
#include "passes/analysis/Notes.h"

using namespace mlir;

namespace tilewright::tile {

/// The registers for tiles that a thread may be given to keep lanes busy.
static constexpr int64_t kRaggedRegisters = 64;
static constexpr int64_t kMostWarps = 16;

Geometry chooseGeometry(KernelOp kernel, const Footprint &footprint) {
  // Rounded to the nearer power of two, so that small tiles tip no scale.
  auto work = static_cast<int64_t>(llvm::bit_floor<uint64_t>(std::max(
      footprint.elements, footprint.registers + footprint.registers / 2)));

  // Two warpgroups keep the tensor cores busy, with large pieces for each warp.
  if (footprint.accumulator) {
    auto held =
        static_cast<int64_t>(llvm::bit_floor<uint64_t>(footprint.registers));
    int64_t least = std::clamp<int64_t>(
        std::max(footprint.accumulator / 256, footprint.elements / 4096), 1, 4);
    // They also share the work of splitting or unpacking large operands.
    if (footprint.computedOperands >= 16384)
      least = 8;
    return {kernel.getWarps().value_or(
                std::clamp<int64_t>(held / 32 / 64, least, 8)),
            1};
  }

  // Many small blocks overlap one another's loads, barriers and stores better
  // than a few large ones, but a cluster's barrier costs more than a block's.
  int64_t cluster =
      work <= 16384
          ? 1
          : std::min<int64_t>(work / 8192, targetOf(kernel).maxCluster);
  // Sorting is bound by arithmetic, so it pays to use more multiprocessors.
  cluster = std::max(cluster, std::min<int64_t>({footprint.sortedInLoop / 2048,
                                                 kPortableCluster,
                                                 targetOf(kernel).maxCluster}));
  // In a loop it costs that on every trip, so only what does not fit a block is
  // spread.
  while (footprint.meetsInLoop && cluster > 1 &&
         std::max(footprint.registers, footprint.elements) <=
             kBlockRegisters * (cluster / 2))
    cluster /= 2;
  cluster = kernel.getCluster().value_or(cluster);
  work /= cluster;
  // A thread should have 64 bytes of loads in flight. In a cluster it waits
  // longer, so it takes twice that.
  int64_t each = (footprint.accessBytes < 4 ? 32 : 16) * (cluster > 1 ? 2 : 1);
  int64_t least = std::clamp<int64_t>(footprint.elements / cluster / 128, 1, 4);
  int64_t warps = std::clamp<int64_t>(
      work / 32 / each, least,
      work > 32768 || (cluster > 1 && work <= 16384) ? kMostWarps / 2
                                                     : kMostWarps);
  // Many small tiles are no reason for more threads than can have a vector of
  // each, or two if they must combine their elements.
  int64_t fewest = std::max<int64_t>(16 / footprint.accessBytes, 4) *
                   (footprint.combines ? 2 : 1);
  while (warps > least &&
         footprint.elements <
             std::min<int64_t>(fewest, 16) * 32 * warps * cluster &&
         footprint.registers <= 1024 * warps * cluster)
    warps /= 2;
  // A thread should have a vector of every part, while its registers allow.
  int64_t parts = int64_t(1) << llvm::popcount<uint64_t>(footprint.ragged.bits);
  int64_t wanted = std::min<int64_t>(parts * 16 / footprint.accessBytes, 64);
  while (parts > 1 && warps > 1 &&
         footprint.elements < wanted * 32 * warps * cluster &&
         footprint.ragged.fill * double(footprint.registers) <=
             double(kRaggedRegisters * 16 * warps * cluster))
    warps /= 2;
  if (kernel.getWarps() || kernel.getCluster())
    return {kernel.getWarps().value_or(warps), cluster};
  // Alone on an SM, a large block is bound by that SM's share of the bandwidth.
  // Any exchange but a total would be slow across a cluster.
  if (cluster == 1 && warps == kMostWarps && footprint.onlyReduces &&
      std::min<int64_t>(notedNumber(kernel, kSmsEach).value_or(1),
                        targetOf(kernel).maxCluster) >= kSpreadBlocks)
    return {warps / kSpreadBlocks, kSpreadBlocks};
  return {warps, cluster};
}

int64_t registerLimit(Geometry geometry) {
  return std::min<int64_t>(255, kSmRegisters / (32 * geometry.warps));
}

int64_t registersNeeded(const Footprint &footprint, Geometry geometry) {
  constexpr int64_t margin = 24;
  // Every op is unrolled over a thread's elements, so they count even if they
  // are never all live.
  return std::max(
             int64_t(footprint.computedShare * double(footprint.registers)),
             footprint.elements / 2) /
             geometry.threads() +
         margin;
}

int64_t registersForDots(int64_t warps) {
  // The producers keep some, and so do addresses and the vectors of rows.
  constexpr int64_t producers = 4 * 32 * 40, margin = 32;
  return std::min<int64_t>((kSmRegisters - producers) / (32 * warps), 232) -
         margin;
}

int64_t blocksInFlight(const Footprint &footprint, Geometry geometry) {
  constexpr int64_t mostBlocks = 32, mostThreads = 2048;
  int64_t threads = 32 * geometry.warps;
  return std::min(
      {mostBlocks, mostThreads / threads,
       kSmRegisters / (threads * registersNeeded(footprint, geometry))});
}

int64_t roomForLoads(const Footprint &footprint) {
  // A thread has up to 32 elements of a tile, and 128 leave it half its
  // registers.
  return 4 * footprint.elements;
}

bool pays(KernelOp kernel, Price price,
          function_ref<void(const IRMapping &)> rewrite) {
  IRMapping copies;
  OwningOpRef<KernelOp> trial = cast<KernelOp>(kernel->clone(copies));
  trial.get()->removeAttr(kRemarks);
  rewrite(copies);
  eraseDeadOps(*trial);
  Footprint before = measureFootprint(kernel), after = measureFootprint(*trial);
  return llvm::any_of(llvm::zip(before.held, after.held), [&](auto wait) {
    return std::get<0>(wait) - std::get<1>(wait) >= price;
  });
}

} // namespace tilewright::tile
