//===- View.cpp - Memory as a kernel sees it ------------------------------===//

#include "runtime/call/View.h"

#include <algorithm>

namespace tilewright::rt {

int64_t View::leastStride(int index) const {
  int64_t least = extents[index] > 1 ? INT64_MAX : 1;
  for (const Level &level : axis(index))
    if (level.size > 1)
      least = std::min(least, std::abs(level.stride));
  return least;
}

View::Span View::span() const {
  auto address = reinterpret_cast<uintptr_t>(data);
  if (empty())
    return {address, address};
  int64_t below = 0;
  int64_t above = 1;
  for (const Level &level : allLevels())
    (level.stride < 0 ? below : above) += (level.size - 1) * level.stride;
  return {address + below * byteSize(type), address + above * byteSize(type)};
}

bool View::setAxis(int index, std::span<const Level> parts) {
  Level *begin = levels + first[index];
  Level *end = begin;
  int64_t extent = 1;
  bool overflow = false;
  bool zero = false;
  for (const Level &part : parts) {
    if (part.size == 1)
      continue;
    zero |= part.size == 0;
    overflow |= __builtin_mul_overflow(extent, part.size, &extent);
    int64_t covered = 0;
    if (end != begin && !overflow &&
        !__builtin_mul_overflow(part.size, part.stride, &covered) &&
        end[-1].stride == covered)
      end[-1] = {end[-1].size * part.size, part.stride};
    else
      *end++ = part;
  }
  if (zero || end == begin) {
    extent = zero ? 0 : 1;
    *begin = {extent, index + 1 == rank ? 1 : 0};
    end = begin + 1;
  }
  extents[index] = extent;
  first[index + 1] = end - levels;
  return zero || (!overflow && extent <= kMaxSize);
}

bool View::setDense(void *address, DType elementType,
                    std::span<const int64_t> shape) {
  reset(address, elementType, static_cast<int>(shape.size()));
  Level dense[kMaxAxes];
  int64_t stride = 1;
  for (int i = rank - 1; i >= 0; --i) {
    dense[i] = {shape[i], stride};
    if (__builtin_mul_overflow(stride, shape[i], &stride) || stride > kMaxSize)
      return false;
  }
  for (int i = 0; i < rank; ++i)
    if (!setAxis(i, {dense + i, 1}))
      return false;
  return true;
}

void View::assign(const View &other) {
  state = other.state;
  if (!present())
    return;
  type = other.type;
  rank = other.rank;
  data = other.data;
  std::copy_n(other.first, rank + 1, first);
  std::copy_n(other.extents, rank, extents);
  std::copy_n(other.levels, first[rank], levels);
}

bool sameView(const View &a, const View &b) {
  return a.data == b.data && a.type == b.type && a.rank == b.rank &&
         std::equal(a.first, a.first + a.rank + 1, b.first) &&
         std::ranges::equal(a.allLevels(), b.allLevels());
}

void permute(View &result, const View &source, std::span<const int> axes) {
  result.state = source.state;
  if (!source.present())
    return;
  result.reset(source.data, source.type, source.rank);
  for (int i = 0; i < source.rank; ++i)
    result.setAxis(i, source.axis(axes[i]));
}

bool slice(View &result, const View &source, int axis, int64_t start,
           int64_t length) {
  result.state = source.state;
  if (!source.present())
    return true;
  int64_t extent = source.extents[axis];
  auto begin = std::clamp<int64_t>(start, 0, extent);
  auto end = static_cast<int64_t>(
      std::clamp<__int128>(__int128(start) + length, begin, extent));

  // Drop the outer levels along which the part does not move. It must then be
  // whole steps of the outermost level that is left.
  View::Level parts[kMaxLevels] = {{0, 0}};
  size_t numParts = 1;
  int64_t offset = 0;
  std::span<const View::Level> levels = source.axis(axis);
  for (int64_t step = extent; begin < end; levels = levels.subspan(1)) {
    step /= levels[0].size;
    int64_t index = begin / step;
    offset += index * levels[0].stride;
    if (begin % step == 0 && end % step == 0) {
      std::ranges::copy(levels, parts);
      parts[0].size = (end - begin) / step;
      numParts = levels.size();
      break;
    }
    if ((end - 1) / step != index)
      return false;
    begin -= index * step;
    end -= index * step;
  }

  // Unsigned, since a view with no elements may have no address either.
  uintptr_t address = reinterpret_cast<uintptr_t>(source.data) +
                      static_cast<uintptr_t>(offset) * byteSize(source.type);
  result.reset(reinterpret_cast<void *>(address), source.type, source.rank);
  for (int i = 0; i < source.rank; ++i)
    result.setAxis(i, i == axis ? std::span(parts, numParts) : source.axis(i));
  return true;
}

} // namespace tilewright::rt
