//===- TensorMap.cpp - A view as the copy engine sees it ------------------===//

#include "test/simulator/TensorMap.h"

#include "test/simulator/Fault.h"

#include "llvm/ADT/STLExtras.h"

namespace tilewright::sim {

TensorMap::TensorMap(const rt::TensorMap &map, const rt::HostArg &view,
                     DType type)
    : elementBytes(byteSize(type)),
      type(map.typed ? std::optional(type) : std::nullopt),
      address(reinterpret_cast<uint64_t>(view.data)) {
  if (!view.present || address % kChunkBytes || map.axes.size() > 5 ||
      map.axes.size() != view.axes.size())
    fault("no tensor map can describe this view");
  for (auto [axis, box] : llvm::zip_equal(map.axes, map.box)) {
    auto [size, stride] = view.axes.at(axis).back();
    int64_t bytes = stride * elementBytes;
    bool strideSuits = axes.empty() ? stride == 1
                                    : bytes > 0 && bytes % kChunkBytes == 0 &&
                                          bytes < int64_t{1} << 40;
    if (view.axes[axis].size() > 1 || size < 1 || size > int64_t{1} << 32 ||
        (size > 1 && !strideSuits) || box < 1 || box > 256)
      fault("a tensor map cannot have an axis of size ", size, ", stride ",
            stride, " and box ", box);
    axes.push_back({size, bytes, box});
  }
  if (!llvm::is_contained({32, 64, 128}, axes[0].box * elementBytes))
    fault("no swizzle spans ", axes[0].box * elementBytes, " bytes");
}

int64_t TensorMap::boxBytes() const {
  int64_t bytes = elementBytes;
  for (const Axis &axis : axes)
    bytes *= axis.box;
  return bytes;
}

void TensorMap::forEachChunk(
    llvm::ArrayRef<int64_t> corner, uint64_t shared,
    llvm::function_ref<void(const Chunk &)> visit) const {
  if (corner.size() != axes.size())
    fault("a box of rank ", corner.size(), " is in a tensor map of rank ",
          axes.size());
  if (shared % 128 || corner[0] * elementBytes % kChunkBytes)
    fault("misaligned: a box starts at element ", corner[0], " of a line, and ",
          shared % 128, " bytes past a multiple of 128 in shared memory");
  int64_t span = axes[0].box * elementBytes;
  for (int64_t offset = 0, end = boxBytes(); offset < end;
       offset += kChunkBytes) {
    int64_t along = corner[0] * elementBytes + offset % span;
    int64_t inRange = along < 0 ? 0 : axes[0].size * elementBytes - along;
    uint64_t global = address + along;
    int64_t line = offset / span;
    for (size_t i = 1; i < axes.size(); line /= axes[i++].box) {
      int64_t at = corner[i] + line % axes[i].box;
      if (at < 0 || at >= axes[i].size)
        inRange = 0;
      global += static_cast<uint64_t>(at) * axes[i].strideBytes;
    }
    visit(
        {swizzle(shared + offset, span), global,
         static_cast<unsigned>(std::clamp<int64_t>(inRange, 0, kChunkBytes))});
  }
}

} // namespace tilewright::sim
