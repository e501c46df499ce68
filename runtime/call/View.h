//===- View.h - Memory as a kernel sees it ----------------------*- C++ -*-===//

#ifndef TILEWRIGHT_RUNTIME_CALL_VIEW_H
#define TILEWRIGHT_RUNTIME_CALL_VIEW_H

#include "runtime/Variant.h"
#include "tilewright/tilewright.h"

#include <span>

namespace tilewright::rt {

inline constexpr int kMaxAxes = 8;
inline constexpr int kMaxLevels = TW_MAX_RANK + kMaxAxes;

/// A view's axes, each one or more levels. It has no constructor, so that a
/// frame costs only the slots that it uses.
///
/// Levels are canonical: none of several has size 1, neighbours do not merge,
/// and an axis of extent 0 or 1 has stride 1 if it is the last and else 0.
struct View {
  enum class State : uint8_t {
    Absent,
    Present,
    /// An output that has yet to be allocated.
    Pending,
  };
  struct Level {
    int64_t size;
    int64_t stride;
    bool operator==(const Level &) const = default;
  };
  /// Addresses from the lowest element to just past the highest.
  struct Span {
    uintptr_t begin;
    uintptr_t end;
    size_t bytes() const { return end - begin; }
  };

  State state;
  DType type;
  uint8_t rank;
  /// Axis a is levels[first[a]] up to levels[first[a + 1]], outermost first.
  uint8_t first[kMaxAxes + 1];
  char *data;
  int64_t extents[kMaxAxes];
  Level levels[kMaxLevels];

  bool present() const { return state != State::Absent; }
  std::span<const Level> axis(int index) const {
    return {levels + first[index], levels + first[index + 1]};
  }
  std::span<const Level> allLevels() const { return {levels, first[rank]}; }

  bool empty() const {
    for (int i = 0; i < rank; ++i)
      if (extents[i] == 0)
        return true;
    return false;
  }

  /// The least distance between elements along an axis; 1 if there are not two.
  int64_t leastStride(int index) const;
  /// Of no bytes if the view is empty.
  Span span() const;

  /// Starts a present view, whose `rank` axes are then each set in order.
  void reset(void *address, DType elementType, int numAxes) {
    state = State::Present;
    type = elementType;
    rank = numAxes;
    first[0] = 0;
    data = static_cast<char *>(address);
  }

  /// Sets axis `index` from any levels. False if its extent is too large.
  bool setAxis(int index, std::span<const Level> parts);

  /// Makes this dense and row-major. False if it would be too large.
  bool setDense(void *address, DType elementType,
                std::span<const int64_t> shape);

  /// Copies only what is in use.
  void assign(const View &other);
};

/// Whether both name the same elements at the same indices.
bool sameView(const View &a, const View &b);

/// Axis i of `result` is axes[i] of `source`.
void permute(View &result, const View &source, std::span<const int> axes);

/// Cuts an axis to the part of [start, start + length) that lies inside it.
/// False if that part of an axis of several levels is not itself levels.
bool slice(View &result, const View &source, int axis, int64_t start,
           int64_t length);

} // namespace tilewright::rt

#endif
