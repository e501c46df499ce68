//===- CostModel.h - What a kernel's registers are worth --------*- C++ -*-===//
//
// A kernel that streams memory is as fast as the loads that it keeps in flight.
// Those wait in registers, and an SM's registers are shared by all its blocks.
// So the model counts in registers. From a kernel's footprint it chooses the
// threads of a program, and it says whether work is worth repeating to free
// registers. Its constants were measured on an H100.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PASSES_ANALYSIS_COSTMODEL_H
#define TILEWRIGHT_PASSES_ANALYSIS_COSTMODEL_H

#include "passes/analysis/Footprint.h"

namespace tilewright::tile {

/// The 32-bit registers of an SM, on every supported GPU.
inline constexpr int64_t kSmRegisters = 65536;
/// The SMs that defaults and plans count on. They are no property of the
/// target, since a call's scratch must be known without one.
inline constexpr int64_t kNominalSms = 132;
/// Above this, two blocks could not share an SM's registers.
inline constexpr int64_t kBlockRegisters = kSmRegisters / 2 + 4096;
/// The sums that a block's dots should hold without wgmma: 64 for each thread.
inline constexpr int64_t kMostWarpSums = int64_t(64) * 256;
/// The blocks that one large block becomes, if there are idle SMs for them.
inline constexpr int kSpreadBlocks = 4;

struct Geometry {
  int64_t warps, cluster;
  int64_t threads() const { return 32 * warps * cluster; }
};

/// The warps and cluster that `kernel` asks for or, failing that, that suit it.
/// A kernel that notes `kSmsEach` may get more blocks, to use idle SMs.
Geometry chooseGeometry(KernelOp kernel, const Footprint &footprint);

/// The registers that each thread may have.
int64_t registerLimit(Geometry geometry);
/// The registers that each thread needs, with a margin for addresses.
int64_t registersNeeded(const Footprint &footprint, Geometry geometry);
/// The registers that each thread can give to the operands and results of dots.
int64_t registersForDots(int64_t warps);
/// How many blocks the registers and threads of an SM have room for.
int64_t blocksInFlight(const Footprint &footprint, Geometry geometry);

/// How many elements a program may be waiting for at once.
int64_t roomForLoads(const Footprint &footprint);

/// What a program pays to hold less while its threads wait, as the registers
/// that must be freed to make up for it.
enum Price : int16_t {
  /// It waits once more, for a load from the cache.
  kLateLoad = 3072,
  /// It computes a tile once more after each wait.
  kRepeatedWork = 12288,
};

/// Tries `rewrite` on a copy of the kernel, and says whether that frees enough
/// at some wait. The mapping leads from the kernel to the copy.
bool pays(KernelOp kernel, Price price,
          llvm::function_ref<void(const mlir::IRMapping &)> rewrite);

/// Whether the kernel's programs take turns at the trips of `loop`.
inline bool goesByTurns(mlir::scf::ForOp loop) {
  return loop.getLowerBound().getDefiningOp<ProgramIdOp>() != nullptr;
}

} // namespace tilewright::tile

#endif
