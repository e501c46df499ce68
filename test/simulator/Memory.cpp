//===- Memory.cpp - Checked global and shared memory ----------------------===//

#include "test/simulator/Memory.h"

#include "test/simulator/Fault.h"

#include <cstring>

namespace tilewright::sim {

static void checkAlignment(const Access &access) {
  if (access.address % access.bytes)
    fault("misaligned: an access of ", access.bytes, " bytes is ",
          access.address % access.bytes, " past a multiple of that");
}

static bool changesValue(const Access &access, const char *place) {
  return access.value && std::memcmp(place, access.value, access.bytes) != 0;
}

uint8_t *GlobalMemory::flagsAt(uint64_t address) {
  std::unique_ptr<Page> &page = pages[address / kPageBytes];
  if (!page)
    page = std::make_unique<Page>();
  return page->data() + address % kPageBytes;
}

void GlobalMemory::addElements(uint64_t address,
                               llvm::ArrayRef<rt::HostArg::Level> levels,
                               int bytes, uint8_t flags) {
  if (levels.empty()) {
    uint8_t *element = flagsAt(address);
    for (int i = 0; i < bytes; ++i)
      element[i] |= flags | (i == 0 ? kStartsElement : 0);
    return;
  }
  auto [size, stride] = levels.front();
  for (int64_t i = 0; i < (stride ? size : std::min<int64_t>(size, 1)); ++i)
    addElements(address + i * stride * bytes, levels.drop_front(), bytes,
                flags);
}

void GlobalMemory::addView(const rt::HostArg &view, int elementBytes,
                           bool writable) {
  std::vector<rt::HostArg::Level> levels;
  for (const auto &axis : view.axes)
    levels.insert(levels.end(), axis.begin(), axis.end());
  addElements(reinterpret_cast<uint64_t>(view.data), levels, elementBytes,
              kReadable | (writable ? kWritable : 0));
}

void GlobalMemory::addErrorWord(uint32_t *word) {
  std::fill_n(flagsAt(reinterpret_cast<uint64_t>(word)), sizeof(*word),
              kReadable | kWritable);
}

void GlobalMemory::checkRange(const Access &access) {
  checkAlignment(access);
  const uint8_t *flags = flagsAt(access.address);
  for (unsigned i = 0; i < access.bytes; ++i) {
    if (!(flags[i] & kReadable))
      fault("out of range: byte ", i, " of this access is in no view");
    if (access.kind != AccessKind::Read && !(flags[i] & kWritable))
      fault("this writes to a view that is only an input");
  }
}

char *GlobalMemory::locate(const Access &access, int program,
                           const Ordering &ordering) {
  checkRange(access);
  const uint8_t *flags = flagsAt(access.address);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  auto *place = reinterpret_cast<char *>(access.address);
  bool changes = changesValue(access, place);
  for (unsigned i = 0; i < access.bytes; ++i)
    if (flags[i] & kStartsElement && flags[i] & kWritable)
      ordering.record(histories[{access.address + i, program}],
                      ordering.stamp(access.kind, access.thread, access.later),
                      access.thread, changes);
  return place;
}

void SharedMemory::startProgram() {
  for (Granule &granule : granules) {
    granule.written = 0;
    granule.history.clear();
  }
}

SharedMemory::Place SharedMemory::resolve(const Access &access,
                                          bool clusterWide,
                                          const Ordering &ordering) const {
  checkAlignment(access);
  uint64_t window = access.address / kWindow;
  uint64_t owner = window ? window - 1 : ordering.blockOf(access.thread);
  uint64_t offset = access.address % kWindow - base;
  if ((window && !clusterWide) || owner >= uint64_t(ordering.numBlocks()) ||
      offset >= size || offset + access.bytes > size)
    fault("out of range: offset ", offset, " in the ", size,
          " bytes of shared memory of block ", owner);
  return {owner, offset};
}

char *SharedMemory::locate(const Access &access, Place place,
                           const Ordering &ordering) {
  auto [owner, offset] = place;
  Granule &granule = granules[granules.size() / ordering.numBlocks() * owner +
                              offset / kGranuleBytes];
  char *bytes = &granule.data[offset % kGranuleBytes];
  Stamp stamp = ordering.stamp(access.kind, access.thread, access.later);
  stamp.bytes = ((1 << access.bytes) - 1) << offset % kGranuleBytes;
  if (access.kind == AccessKind::Write)
    granule.written |= stamp.bytes;
  else if (stamp.bytes & ~granule.written)
    fault("uninitialized: nothing has written offset ", offset,
          " of shared memory");
  ordering.record(granule.history, stamp, access.thread,
                  changesValue(access, bytes));
  return bytes;
}

} // namespace tilewright::sim
