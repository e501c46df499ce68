//===- Movement.h - How far a change of layout moves data -------*- C++ -*-===//

#ifndef TILEWRIGHT_PASSES_ANALYSIS_MOVEMENT_H
#define TILEWRIGHT_PASSES_ANALYSIS_MOVEMENT_H

#include "dialect/gpu/Layout.h"

namespace tilewright::tile {

/// Whether each register of `to` is one register of `from`, in some lane of the
/// same warp, so that a shuffle or less can fill it. Which register may depend
/// on the warp.
bool staysInWarp(const Layout &from, const Layout &to);

/// The bits of `mask` that pick a warp or a block.
int64_t distantBits(const Layout &layout, int64_t mask);

/// `layout` with the bits of `mask` that the warps hold, or if they hold none
/// the blocks, moved into each warp.
Layout gatherIntoWarp(Layout layout, int64_t mask);

/// The addresses for a tile that is written in `from` and read in `to`.
/// Elements that both keep in one thread are adjacent, and neither has bank
/// conflicts. Each block stores what it holds.
Layout sharedLayout(const Layout &from, const Layout &to, int64_t elementBytes);

/// Whether a fetch reads the shared memory of other blocks.
bool isRemote(FetchOp op);

/// The bits of the block's rank over which a stage pushes; 0 if it does not.
int64_t pushedRankBits(StageOp op);

/// A mailbox's counter of bytes comes after its data.
inline constexpr int64_t kMailboxCounterBytes = 16;
int64_t mailboxCounterOffset(StageOp op);

/// A ring's slot has two counters: full, then empty.
inline constexpr int64_t kSlotCounterBytes = 16;

inline bool isReadByDots(StageOp op) {
  return llvm::any_of(op->getUsers(), llvm::IsaPred<StartDotOp>);
}

/// The bytes of a buffer in each block.
int64_t bufferBytes(mlir::Value buffer);

} // namespace tilewright::tile

#endif
