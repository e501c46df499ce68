//===- Grid.h - From programs to blocks -------------------------*- C++ -*-===//

#ifndef TILEWRIGHT_RUNTIME_CALL_GRID_H
#define TILEWRIGHT_RUNTIME_CALL_GRID_H

#include "runtime/call/Frame.h"

#include <algorithm>
#include <array>

namespace tilewright::rt {

/// Programs along each axis.
struct Grid {
  /// Needs the frame's tunables to be set. A negative extent counts as zero.
  explicit Grid(const Frame &frame) {
    size_t axis = 0;
    for (const Expr &extent : frame.op.grid)
      extents[axis++] = std::max<int64_t>(frame.integer(extent), 0);
  }

  bool empty() const {
    return extents[0] <= 0 || extents[1] <= 0 || extents[2] <= 0;
  }

  /// Whether it can launch unfolded.
  bool fits(int cluster) const {
    return extents[0] <= kMaxX && extents[0] * cluster <= kMaxX &&
           extents[1] <= kMaxYZ && extents[2] <= kMaxYZ;
  }

  /// The hardware's grid. Throws if even a folded one cannot hold this.
  std::array<uint32_t, 3> blocks(std::string_view kernel, bool folded,
                                 int cluster) const {
    if (!folded)
      return {{uint32_t(extents[0] * cluster), uint32_t(extents[1]),
               uint32_t(extents[2])}};
    int64_t perRow = kMaxX / cluster;
    int64_t programs = 1;
    for (int64_t extent : extents)
      if (__builtin_mul_overflow(programs, extent, &programs) ||
          programs > perRow * kMaxYZ)
        fail(ErrorKind::Argument, kernel, ": a grid of ", join(extents, " x "),
             " programs is more than a GPU can launch; the limit is ",
             perRow * kMaxYZ);
    // Rows of even length leave the fewest blocks with nothing to do.
    int64_t rows = (programs + perRow - 1) / perRow;
    int64_t columns = (programs + rows - 1) / rows;
    return {{uint32_t(columns * cluster), uint32_t(rows), 1}};
  }

  /// For a grid that fits unfolded, or has `blocks`.
  int64_t programs() const { return extents[0] * extents[1] * extents[2]; }

  /// For persistent code, whose clusters take neighbours along axis 0.
  std::array<uint32_t, 3> persistentBlocks(int cluster, int resident) const {
    int64_t turns =
        (extents[0] + cluster - 1) / cluster * extents[1] * extents[2];
    return {uint32_t(std::min<int64_t>(turns, resident) * cluster), 1, 1};
  }

  static constexpr int64_t kMaxX = INT32_MAX;
  static constexpr int64_t kMaxYZ = 65535;
  std::array<int64_t, 3> extents = {1, 1, 1};
};

} // namespace tilewright::rt

#endif
