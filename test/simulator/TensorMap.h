//===- TensorMap.h - A view as the copy engine sees it ----------*- C++ -*-===//

#ifndef TILEWRIGHT_TEST_SIMULATOR_TENSORMAP_H
#define TILEWRIGHT_TEST_SIMULATOR_TENSORMAP_H

#include "runtime/CodeSource.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace tilewright::sim {

/// Where the 16 bytes at a shared address go, when lines of `span` bytes are
/// swizzled.
inline uint64_t swizzle(uint64_t address, uint64_t span) {
  return address ^ (address >> 7) % (span / 16) << 4;
}

/// A kernel's parameter is the address of one of these.
class TensorMap {
public:
  static constexpr unsigned kChunkBytes = 16;

  /// Faults on what cuTensorMapEncodeTiled refuses.
  TensorMap(const rt::TensorMap &map, const rt::HostArg &view, DType type);

  /// Sixteen bytes of a box.
  struct Chunk {
    uint64_t shared, global;
    /// How many of them, from the first, are in the view.
    unsigned inRange;
  };
  /// For the box at `corner`, whose copy in shared memory starts at `shared`.
  void forEachChunk(llvm::ArrayRef<int64_t> corner, uint64_t shared,
                    llvm::function_ref<void(const Chunk &)> visit) const;
  int64_t boxBytes() const;

  int elementBytes;
  /// None if the map knows its elements only as bits.
  std::optional<DType> type;

private:
  struct Axis {
    int64_t size, strideBytes, box;
  };

  uint64_t address;
  /// The innermost first.
  std::vector<Axis> axes;
};

} // namespace tilewright::sim

#endif
