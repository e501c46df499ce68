//===- Access.h - What is known of accesses to views ------------*- C++ -*-===//

#ifndef TILEWRIGHT_PASSES_ANALYSIS_ACCESS_H
#define TILEWRIGHT_PASSES_ANALYSIS_ACCESS_H

#include "passes/analysis/Facts.h"

namespace tilewright::tile {

inline constexpr int64_t kVectorBytes = 16;

ParamAttr paramOf(mlir::Value view);

/// What a specialized kernel assumes of one of its views.
ViewFactsAttr factsOfView(mlir::Value view);

/// The same value for two views that may be the same memory. The runtime lets
/// written views overlap others only as `reuses` allows, and in a kernel that
/// is not yet specialized they may.
mlir::Value memoryOf(mlir::Value view);

/// Whether both reach the same elements of the same memory, in the same places
/// of their tiles.
bool samePlace(AccessOp a, AccessOp b);

/// Whether `op` is an atomic sum whose result is not used.
inline bool isPlainSum(mlir::Operation *op) {
  auto atomic = mlir::dyn_cast<AtomicOp>(op);
  return atomic && atomic.getKind() == AtomicKind::Add && atomic->use_empty();
}

/// Whether one of them writes what the other may touch.
inline bool conflict(AccessOp a, AccessOp b) {
  return (writes(a) || writes(b)) &&
         memoryOf(a.getView()) == memoryOf(b.getView());
}

/// Whether two padded accesses to the same memory have no element in common.
bool areApart(AccessOp a, AccessOp b, const FactAnalysis &facts);

/// Whether the view ends exactly where axis `tileAxis` of an unpadded load,
/// store or atomic does, so that its bounds already keep the padding out.
bool endsWithView(AccessOp op, unsigned tileAxis);

/// Which of an access's bounds along a view's axis have to be tested.
struct BoundsTests {
  bool lower, upper;
};
BoundsTests boundsTests(AccessOp op, unsigned viewAxis,
                        const FactAnalysis &facts);

/// How an access may move several elements at once.
struct Vectorization {
  /// The tile's axis that is contiguous in memory.
  unsigned axis = 0;
  /// Each group of this many along it may be one instruction.
  int64_t width = 1;
  /// A group may cross the view's edge, or be misaligned in a rotated access.
  /// The warps that meet one take a slower path.
  bool guarded = false;
  /// Why the group is no wider, for `tw explain`. It is not noted on the op.
  llvm::StringRef limit;
  /// The load starts within a group, so each group is cut from the two aligned
  /// ones around it.
  bool shifted = false;
};

/// None if no axis of the tile is contiguous.
std::optional<Vectorization> findVectorization(AccessOp op,
                                               const FactAnalysis &facts);
void noteVectorization(AccessOp op, std::optional<Vectorization> vector);
/// What `tile-vectorize` noted.
std::optional<Vectorization> notedVectorization(AccessOp op);

/// An accumulator has each vector in parts, across neighbouring lanes. Whether
/// those swap parts, to write whole vectors for this store, which has its
/// layout.
bool swapsParts(AccessOp op);

} // namespace tilewright::tile

#endif
