//===- Instructions.h - Single instructions of the GPU ----------*- C++ -*-===//
//
// LLVM has no predicated memory access, and a branch around each one would keep
// loads from being issued together. So memory instructions are inline assembly,
// one instruction each, and addresses are integers: i64 for global memory, i32
// for shared.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_LOWERING_NVPTX_INSTRUCTIONS_H
#define TILEWRIGHT_LOWERING_NVPTX_INSTRUCTIONS_H

#include "lowering/ThreadBuilder.h"

namespace tilewright::lowering {

enum class Space : uint8_t { Global, Shared, ClusterShared };
/// ".global"
std::string nameOf(Space space);

/// An address, and whether to touch it.
struct Destination {
  mlir::Value address, predicate;
};

/// Loads `count` adjacent elements like `fallback`, which they equal if the
/// predicate is false. Together they take a power of two bytes, up to 16.
Values emitLoad(ThreadBuilder &b, Space space, Destination from, int64_t count,
                mlir::Value fallback);
void emitStore(ThreadBuilder &b, Space space, Destination to,
               mlir::ValueRange elements);
/// Brings global memory into L2.
void emitPrefetch(ThreadBuilder &b, Destination from);

/// The address of the start of the block's shared memory.
mlir::Value emitSharedBase(ThreadBuilder &b, unsigned alignment);
/// The same shared address in block `rank` of the cluster.
mlir::Value emitClusterAddress(ThreadBuilder &b, mlir::Value address,
                               mlir::Value rank);

/// `value` as lane `lane` holds it, or lane `own ^ lane` if `relative`.
mlir::Value emitShuffle(ThreadBuilder &b, mlir::Value value, mlir::Value lane,
                        bool relative);
/// Whether `condition` holds in any lane of the warp.
mlir::Value emitAnyLane(ThreadBuilder &b, mlir::Value condition);

/// `value & mask | rest` on i32, as one instruction. Left to LLVM, it may
/// become three.
mlir::Value emitMaskedOr(ThreadBuilder &b, mlir::Value value, mlir::Value mask,
                         mlir::Value rest);
/// An instruction from f32 operands to an f32, such as "ex2.approx.ftz.f32".
mlir::Value emitApproximation(ThreadBuilder &b, llvm::StringRef instruction,
                              mlir::ValueRange operands);
/// Calls an LLVM intrinsic that has no effects.
mlir::Value emitIntrinsic(ThreadBuilder &b, llvm::StringRef name,
                          mlir::Type result, mlir::ValueRange operands);
/// Calls a function of libdevice, such as "exp", on f32 or f64.
mlir::Value emitMathCall(ThreadBuilder &b, llvm::StringRef name,
                         mlir::ValueRange operands);
/// Takes i64 and f64 values.
void emitPrintf(ThreadBuilder &b, llvm::StringRef format,
                mlir::ValueRange values);

/// The bits of `values`, as values of type `to`.
Values regroup(ThreadBuilder &b, mlir::ValueRange values, mlir::Type to);

/// Between scalars and LLVM vectors.
mlir::Value emitVector(ThreadBuilder &b, mlir::ValueRange elements);
Values emitElements(ThreadBuilder &b, mlir::Value vector);

enum class Register : uint8_t {
  ThreadId,
  BlockIdX,
  BlockIdY,
  BlockIdZ,
  GridDimX
};
/// A special register, which is known to be below `limit`.
mlir::Value emitRegister(ThreadBuilder &b, Register which, int64_t limit);

enum class Sync : uint8_t {
  Warp,
  Block,
  ClusterArrive,
  /// Arrives, and releases only the counters that were just opened.
  PublishCounters,
  ClusterWait,
  AwaitEarlierKernels,
  AdmitNextKernel
};
void emitSync(ThreadBuilder &b, Sync sync);

} // namespace tilewright::lowering

#endif
