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
};

/// Makes the producer of `rings` before `place`. It leaves the loads as they
/// are.
void buildProducer(KernelOp kernel, llvm::ArrayRef<Ring> rings,
                   mlir::Operation *place);

} // namespace tilewright::tile

#endif
