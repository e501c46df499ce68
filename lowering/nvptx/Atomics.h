//===- Atomics.h - Atomic updates -------------------------------*- C++ -*-===//

#ifndef TILEWRIGHT_LOWERING_NVPTX_ATOMICS_H
#define TILEWRIGHT_LOWERING_NVPTX_ATOMICS_H

#include "lowering/nvptx/Instructions.h"

namespace tilewright::lowering {

struct Update {
  tile::AtomicKind kind;
  /// Several are adjacent, and their old values cannot be had.
  mlir::ValueRange values;
  /// Whether the old value is used.
  bool wanted = false;
  /// Only for a compare-and-swap.
  mlir::Value expected;
  bool isUnsigned = false;
};

/// Gives the old value, or zero if the predicate is false; null if it is not
/// wanted. What the target has no instruction for is a loop of
/// compare-and-swap.
mlir::Value emitAtomic(ThreadBuilder &b, const Target &target, Space space,
                       Destination to, const Update &update);

} // namespace tilewright::lowering

#endif
