//===- Streams.h - The loads that can run ahead -----------------*- C++ -*-===//

#ifndef TILEWRIGHT_PASSES_ANALYSIS_STREAMS_H
#define TILEWRIGHT_PASSES_ANALYSIS_STREAMS_H

#include "passes/analysis/DotLayouts.h"
#include "passes/analysis/Facts.h"

#include "llvm/ADT/SetVector.h"

namespace tilewright::tile {

inline constexpr int64_t kProducerWarps = 4;

/// A load that feeds a dot, from a view that the kernel does not write, at a
/// place that depends on no tile.
struct Stream {
  LoadOp load;
  Panels panels;
  /// The copy engine can do it.
  bool bulk;
  /// It can, and all programs along the grid's first axis load the same.
  bool common;
  /// The scalar ops, loops and conditions that decide what it loads.
  llvm::SetVector<mlir::Operation *> inputs;

  int64_t bytes() const;
};

/// The bytes of shared memory that the streams' rings may count on.
int64_t roomForRings(KernelOp kernel);

/// In the order written. With `explains`, it remarks on each load that feeds a
/// dot.
llvm::SmallVector<Stream>
findStreams(KernelOp kernel, const FactAnalysis &facts, bool explains = false);

/// For a load or store of two axes that the copy engine can do, the one that
/// is contiguous.
std::optional<unsigned> bulkAxis(AccessOp op, const FactAnalysis &facts);

} // namespace tilewright::tile

#endif
