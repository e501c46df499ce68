//===- AsyncInstructions.h - Counters, copies and tensor cores --*- C++ -*-===//

#ifndef TILEWRIGHT_LOWERING_NVPTX_ASYNCINSTRUCTIONS_H
#define TILEWRIGHT_LOWERING_NVPTX_ASYNCINSTRUCTIONS_H

#include "lowering/nvptx/Instructions.h"

namespace tilewright::lowering {

/// A counter is an mbarrier. Its phase ends once it has had its `arrivals`, and
/// all the bytes that they announced.
void emitOpenCounter(ThreadBuilder &b, Destination counter, int64_t arrivals);
void emitArrive(ThreadBuilder &b, Space space, Destination counter);
void emitArriveExpecting(ThreadBuilder &b, Destination counter, int64_t bytes);
/// The phase also waits for this thread's `emitAsyncCopy`s so far.
void emitCountAsyncCopies(ThreadBuilder &b, mlir::Value counter);

enum class Waiting : uint8_t {
  /// sm_80 can only ask again.
  Poll,
  Sleep,
  /// Also acquires what other blocks' threads pushed.
  SleepForPushes
};
/// Waits for the end of the phase whose number has this parity.
void emitAwaitCounter(ThreadBuilder &b, mlir::Value counter, mlir::Value parity,
                      Waiting how);

/// Stores 4 or 8 bytes in another block, and counts them at `counter` there.
void emitPush(ThreadBuilder &b, Destination to, mlir::Value value,
              mlir::Value counter);
/// Copies 4, 8 or 16 bytes to shared memory; zeros if the predicate is false.
void emitAsyncCopy(ThreadBuilder &b, Destination to, Destination from,
                   int64_t bytes);

/// A place in a tensor map. The coordinates are i32, the innermost first.
struct Box {
  mlir::Value map;
  Values coordinates;
};
/// If `blocks` is above 1, that many get the box, and each counts its bytes.
void emitBulkLoad(ThreadBuilder &b, Destination to, const Box &from,
                  mlir::Value counter, int blocks, const Architecture &arch);
/// True in one lane of the warp, always the same. ptxas then knows that what
/// this guards runs once.
mlir::Value emitElect(ThreadBuilder &b);
/// Each call makes a group, even if the predicate is false.
void emitBulkStore(ThreadBuilder &b, const Box &to, Destination from,
                   bool adds);
/// Waits until all but the last `pending` groups have read their shared memory
/// or, if `written`, finished.
void emitAwaitBulkStores(ThreadBuilder &b, int64_t pending, bool written);
/// Orders this thread's shared accesses with the copy engine's and wgmma's.
void emitProxyFence(ThreadBuilder &b);

/// A barrier of the block's first `threads` alone.
void emitPartialBarrier(ThreadBuilder &b, int threads);
/// Where `warpgroup` meets the one that passes it its turn. Only it `waits`.
void emitTurnBarrier(ThreadBuilder &b, mlir::Value warpgroup, bool waits);
/// Takes registers from the block's pool, or gives them back.
void emitSetRegisters(ThreadBuilder &b, int count, bool more);

/// Loads two or four matrices of 8 lines of 16 bytes, of which each thread gets
/// four bytes. Lane i gives the address of line i.
Values emitLoadMatrices(ThreadBuilder &b, mlir::Value line, size_t count,
                        bool transposed, mlir::Type element);
/// The element types of a dot's left and right operands.
using FactorTypes = std::array<mlir::Type, 2>;
Values packForDot(ThreadBuilder &b, mlir::ValueRange elements);
/// One mma.sync, on elements in the order of its registers. f32 means tf32.
Values emitWarpDot(ThreadBuilder &b, FactorTypes types, mlir::ValueRange left,
                   mlir::ValueRange right, mlir::ValueRange acc);

struct WarpgroupOperand {
  /// A matrix descriptor, or else elements that are `packForDot`.
  mlir::Value descriptor;
  Values elements;
  /// It is not contiguous along K.
  bool transposed = false;
};
/// Must come between other writes of registers and the wgmma that read them.
void emitWarpgroupFence(ThreadBuilder &b);
/// Starts one wgmma. Unless it `adds`, `acc` gives only the count.
Values emitWarpgroupDot(ThreadBuilder &b, FactorTypes types,
                        const WarpgroupOperand &left,
                        const WarpgroupOperand &right, mlir::ValueRange acc,
                        bool adds);
/// Makes a group of those started since the last group.
void emitGroupWarpgroupDots(ThreadBuilder &b);
/// ptxas moves a wait for dots to the top of its basic block, above the work
/// that should overlap them. This ends the block, with a loop that runs once.
void emitSchedulingBoundary(ThreadBuilder &b);
/// Waits for all but the last `pending` groups.
Values emitAwaitWarpgroupDots(ThreadBuilder &b, mlir::ValueRange results,
                              int pending);

/// False, though ptxas cannot tell.
mlir::Value emitHiddenFalse(ThreadBuilder &b);

} // namespace tilewright::lowering

#endif
