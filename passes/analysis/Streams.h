//===- Streams.h - The loads that can run ahead -----------------*- C++ -*-===//

#ifndef TILEWRIGHT_PASSES_ANALYSIS_STREAMS_H
#define TILEWRIGHT_PASSES_ANALYSIS_STREAMS_H

#include "passes/analysis/DotLayouts.h"
#include "passes/analysis/Facts.h"

#include "llvm/ADT/SetVector.h"

namespace tilewright::tile {

inline constexpr int64_t kProducerWarps = 4;

/// A load or gather that the producer can do ahead of the dots: the kernel does
/// not write its view, and its place depends on nothing that they compute.
struct Stream {
  enum class Way : uint8_t {
    /// TMA does it.
    Bulk,
    /// The producer's threads copy a matrix, a few lines at a time.
    Lines,
    /// They work out the indices of each vector, and copy it with cp.async.
    Gathered
  };

  AccessOp load;
  Panels panels;
  Way way = Way::Gathered;
  /// It is in bulk, and all programs along the grid's first axis load the same.
  bool common = false;
  /// If set, only so many columns are loaded, since no dot reads the others.
  std::optional<int64_t> columns;
  /// The ops, loops and conditions that decide what it loads.
  llvm::SetVector<mlir::Operation *> inputs;

  bool isBulk() const { return way == Way::Bulk; }
  mlir::Value tile() const { return load->getResult(0); }
  /// What it takes of a slot, and what is written there.
  int64_t bytes() const;
  int64_t writtenBytes() const;
};

/// The bytes of shared memory that the streams' rings may count on.
int64_t roomForRings(KernelOp kernel);

/// In the order written. With `explains`, it remarks on each load that feeds a
/// dot, or shares a loop with one.
llvm::SmallVector<Stream>
findStreams(KernelOp kernel, const FactAnalysis &facts, bool explains = false);

/// For a load or store that TMA can do, the tile's axis that is contiguous.
std::optional<unsigned> bulkAxis(AccessOp op, const FactAnalysis &facts);

} // namespace tilewright::tile

#endif
