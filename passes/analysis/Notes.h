//===- Notes.h - What passes note on ops for later ones ---------*- C++ -*-===//
//
// These are attributes that an op file cannot have.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PASSES_ANALYSIS_NOTES_H
#define TILEWRIGHT_PASSES_ANALYSIS_NOTES_H

#include "dialect/Tile.h"

namespace tilewright::tile {

/// A reduce that keeps its elements' order, as the total of a scan must. Its
/// combiner need not commute.
inline constexpr llvm::StringLiteral kOrdered = "ordered";
/// On the ops from a running maximum to its exponential, until their loop is
/// made: the extent that it runs along. See Rescale.h.
inline constexpr llvm::StringLiteral kRunning = "running";
/// On the mul of `(score - top) * scale`: the exponentials of these are rounded
/// to 16 bits, so one fma will do while `top * scale` is small.
inline constexpr llvm::StringLiteral kExponent = "exponent";
/// On a sort of one tile of keys: the range of their bits that holds their
/// positions.
inline constexpr llvm::StringLiteral kPositions = "positions";
/// A scan whose results leave out their own element.
inline constexpr llvm::StringLiteral kExclusive = "exclusive";
/// On a load in a loop: the view's axis along which the next trip reads on, and
/// by how many of the loop's steps. Those elements are fetched into L2 a trip
/// early.
inline constexpr llvm::StringLiteral kPrefetch = "prefetch";
/// On a load after a loop of dots, with its offsets known before that: it is
/// fetched into L2 while the loop runs.
inline constexpr llvm::StringLiteral kEpilogue = "epilogue";
/// On an atomic: the number of the table in shared memory that gathers its
/// block's updates.
inline constexpr llvm::StringLiteral kTable = "table";

/// On a dot in a loop: it starts a trip late, beside the next trip's first
/// dots.
inline constexpr llvm::StringLiteral kLate = "late";
/// On a loop: its warpgroups start their dots in turns.
inline constexpr llvm::StringLiteral kTurns = "turns";
/// On a kernel: its programs' work grows or shrinks along the grid's first
/// axis. So a block takes them in pairs, one from each end.
inline constexpr llvm::StringLiteral kMirrored = "mirrored";

/// On an add: it is `(high + middle) + low`, of the bf16 parts of an f32.
inline constexpr llvm::StringLiteral kParts = "parts";

/// A view that has a table has at most this many bytes.
inline constexpr int64_t kTableBytes = 16384;

/// On a padded kernel: its known extents that padding grew and that are
/// multiples of 128, such as 768.
inline constexpr llvm::StringLiteral kWidths = "widths";
/// On a dot, or a load or store of a matrix: only so many columns are not
/// padding. A store's mask says no more than that. On a kernel: the most that
/// its dots note.
inline constexpr llvm::StringLiteral kColumns = "columns";
/// On a kernel while it is padded: the short extents of its dots, which grow to
/// what tensor cores take.
inline constexpr llvm::StringLiteral kShort = "short";
/// On a kernel: the call has so few programs that there are this many SMs for
/// each.
inline constexpr llvm::StringLiteral kSmsEach = "sms_each";
/// On a kernel, until it is rolled: no tunable could make its dots smaller.
inline constexpr llvm::StringLiteral kFixedTiles = "fixed_tiles";
/// On a kernel: ptxas must leave room for two of its blocks on an SM.
inline constexpr llvm::StringLiteral kTwoBlocks = "two_blocks";
/// On a kernel: the passes should say what they do. See Remarks.h.
inline constexpr llvm::StringLiteral kRemarks = "remarks";
/// On an op at the top of a host body: the size that it computes, which later
/// steps then need not compute again.
inline constexpr llvm::StringLiteral kSize = "size";
/// On a host op: the name of the kernel whose alternatives it launches.
inline constexpr llvm::StringLiteral kInsteadOf = "instead_of";

inline std::optional<int64_t> notedNumber(mlir::Operation *op,
                                          llvm::StringRef name) {
  auto number = op->getAttrOfType<mlir::IntegerAttr>(name);
  return number ? std::optional(number.getInt()) : std::nullopt;
}

/// The atomics that stand for each table of a kernel.
inline llvm::SmallVector<AtomicOp> tablesOf(KernelOp kernel) {
  llvm::SmallVector<AtomicOp> tables;
  kernel.walk([&](AtomicOp op) {
    if (std::optional<int64_t> number = notedNumber(op, kTable)) {
      tables.resize(std::max<size_t>(tables.size(), *number + 1));
      tables[*number] = op;
    }
  });
  return tables;
}

} // namespace tilewright::tile

#endif
