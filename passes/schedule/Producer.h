//===- Producer.h - The warps that fill the rings ---------------*- C++ -*-===//

#ifndef TILEWRIGHT_PASSES_SCHEDULE_PRODUCER_H
#define TILEWRIGHT_PASSES_SCHEDULE_PRODUCER_H

#include "passes/analysis/Streams.h"

namespace tilewright::tile {

/// Where a stream goes.
struct Part {
  const Stream *stream;
  int64_t offset = 0;
  bool multicast = false;
};

/// Streams that stand together, and share each slot.
struct Ring {
  RingOp op;
  /// In the order written.
  llvm::SmallVector<Part> parts;

  bool isFilledByThreads() const {
    return llvm::any_of(
        parts, [](const Part &part) { return !part.stream->isBulk(); });
  }
};

/// Makes the producers of `rings` before `place`, and leaves the loads as they
/// are. If TMA fills them all, the rings of loops get a warp of their own. It
/// can then run on into the next program while the other waits for a slot.
void buildProducers(KernelOp kernel, llvm::ArrayRef<Ring> rings,
                    mlir::Operation *place);

} // namespace tilewright::tile

#endif
