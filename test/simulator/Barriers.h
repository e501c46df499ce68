//===- Barriers.h - The barriers of blocks and clusters ---------*- C++ -*-===//

#ifndef TILEWRIGHT_TEST_SIMULATOR_BARRIERS_H
#define TILEWRIGHT_TEST_SIMULATOR_BARRIERS_H

#include "test/simulator/Races.h"

#include <map>

namespace tilewright::sim {

/// Whole warps arrive, and later wait. A warp is named by its first thread.
class Barrier {
public:
  /// A phase ends once `size` threads have arrived. A relaxed arrival orders no
  /// access.
  void arrive(int warp, int size, bool relaxed, Ordering &ordering);
  /// The same, for a warp that will not wait.
  void signal(int warp, int size, Ordering &ordering);
  bool canPass(int warp) const { return passes(warp) < ended; }
  /// `threads` are whole warps that can pass.
  void pass(llvm::ArrayRef<int> threads, Ordering &ordering);

  uint32_t arrivals(int warp) const { return warps.lookup(warp).arrivals; }
  uint32_t passes(int warp) const { return warps.lookup(warp).passes; }

private:
  void count(int size);

  struct Counts {
    uint32_t arrivals = 0, passes = 0;
  };

  llvm::DenseMap<int, Counts> warps;
  uint32_t ended = 0;
  int arrived = 0;
  /// A phase cannot end while a warp has yet to pass the one before it.
  Clock current, last;
};

/// Those of one cluster.
class Barriers {
public:
  Barriers(int numBlocks, int blockSize)
      : passesOwed(numBlocks), blockSize(blockSize) {}

  /// The barrier with this number in the block of `thread`.
  Barrier &named(int thread, int64_t number) {
    return ofBlocks[{thread / blockSize, number}];
  }

  /// Notes that `thread` uses the shared memory of another block.
  void reach(int thread, int owner);
  /// Faults if a block could have exited while another used its memory.
  void exit() const;

  Barrier cluster;

private:
  std::map<std::pair<int, int64_t>, Barrier> ofBlocks;
  /// How often each block must pass the cluster's barrier before it exits.
  std::vector<uint32_t> passesOwed;
  int blockSize;
};

} // namespace tilewright::sim

#endif
