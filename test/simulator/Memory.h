//===- Memory.h - Checked global and shared memory --------------*- C++ -*-===//

#ifndef TILEWRIGHT_TEST_SIMULATOR_MEMORY_H
#define TILEWRIGHT_TEST_SIMULATOR_MEMORY_H

#include "runtime/CodeSource.h"
#include "test/simulator/Races.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/DenseMap.h"

#include <array>
#include <memory>

namespace tilewright::sim {

struct Access {
  AccessKind kind;
  int thread;
  uint64_t address;
  unsigned bytes;
  /// What a write will store.
  const void *value = nullptr;
  /// When it ends, if the thread only starts it.
  std::optional<Moment> later;
};

/// The host's memory, of which a kernel may touch only its views' elements: not
/// even the gaps between them.
class GlobalMemory {
public:
  void addView(const rt::HostArg &view, int elementBytes, bool writable);
  /// Any thread may write this at any time.
  void addErrorWord(uint32_t *word);

  /// Different programs are not ordered, and may race if their author likes.
  void startProgram() { histories.clear(); }

  /// Checks the access's alignment, and that the views allow it.
  void checkRange(const Access &access);
  /// Checks the access against those of the same `program`, among those that
  /// run together, and returns where to make it.
  char *locate(const Access &access, int program, const Ordering &ordering);

private:
  enum Flags : uint8_t { kReadable = 1, kWritable = 2, kStartsElement = 4 };
  static constexpr uint64_t kPageBytes = 4096;
  using Page = std::array<uint8_t, kPageBytes>;

  uint8_t *flagsAt(uint64_t address);
  void addElements(uint64_t address, llvm::ArrayRef<rt::HostArg::Level> levels,
                   int bytes, uint8_t flags);

  llvm::DenseMap<uint64_t, std::unique_ptr<Page>> pages;
  llvm::DenseMap<std::pair<uint64_t, int>, History> histories;
};

/// The shared memory of a cluster. An address is an offset from `base`; one
/// that `mapa` made also has a block's number in its high bits.
class SharedMemory {
public:
  SharedMemory(int numBlocks, int bytes, uint64_t base)
      : size(bytes), base(base),
        granules(numBlocks * ((size + kGranuleBytes - 1) / kGranuleBytes)) {}

  static uint64_t mapToBlock(uint64_t address, uint64_t block) {
    return address % kWindow + (block + 1) * kWindow;
  }

  void startProgram();

  /// The block that owns an address, and the offset in its memory.
  using Place = std::pair<int, uint64_t>;
  /// Checks the access's range and alignment. Only a `clusterWide` access takes
  /// a mapped address.
  Place resolve(const Access &access, bool clusterWide,
                const Ordering &ordering) const;

  /// As for global memory.
  char *locate(const Access &access, Place place, const Ordering &ordering);

private:
  static constexpr uint64_t kWindow = uint64_t{1} << 24;
  /// No access is wider.
  static constexpr uint64_t kGranuleBytes = 16;

  struct Granule {
    std::array<char, kGranuleBytes> data;
    /// One bit for each byte.
    uint16_t written;
    History history;
  };

  uint64_t size, base;
  std::vector<Granule> granules;
};

} // namespace tilewright::sim

#endif
