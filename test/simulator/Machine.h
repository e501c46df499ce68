//===- Machine.h - The threads of one cluster -------------------*- C++ -*-===//
//
// The threads of a *strand* take each instruction together. Where they disagree
// on a branch, the machine runs each side with only its own threads active. A
// strand runs until it has to wait for another.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_TEST_SIMULATOR_MACHINE_H
#define TILEWRIGHT_TEST_SIMULATOR_MACHINE_H

#include "test/simulator/Counters.h"
#include "test/simulator/Program.h"

namespace tilewright::sim {

inline constexpr int kWarpgroupSize = 4 * kWarpSize;

struct Geometry {
  int blockSize = kWarpSize;
  int clusterSize = 1;
  /// In blocks.
  std::array<uint32_t, 3> grid = {1, 1, 1};
  int sharedBytes = 0;
  /// Earlier kernels may still run until the threads wait for them.
  bool dependentLaunch = false;
  /// Each block runs programs of its own, and each warpgroup is a strand. If
  /// not, the whole cluster is one.
  bool persistent = false;
  /// The last of a block's threads. Each of their warps is a strand.
  int producerThreads = 0;
  /// The strands take their turns from the last to the first.
  bool backwards = false;
};

class Machine {
public:
  Machine(const Program &program, const Geometry &geometry,
          GlobalMemory &global);

  /// Runs every cluster of the grid.
  void launch(llvm::ArrayRef<uint64_t> params);

  // The rest is for instructions.

  /// After this instruction, the active threads run `block`, and then `next` is
  /// called.
  void enter(const Block &block, std::function<void()> next);
  /// This instruction must be tried again. `why` is for a deadlock's message.
  void stall(std::string why) { strand->stall = std::move(why); }

  /// One word for each thread of the cluster.
  Word *operator[](Slot slot) { return &registers[slot * numThreads]; }

  /// The bits of a value that may not be poison, such as "an address".
  uint64_t defined(Slot slot, int thread, const char *what);

  /// Calls `body` for each active thread; a fault in it names the thread.
  template <typename Body>
  void forEachThread(const Body &body) {
    for (int thread : active)
      body(faultingThread = thread);
  }

  /// Calls `body` with each active group of `size` threads. Faults if only part
  /// of a group is active, as that would hang or misbehave at `what`.
  void forEachGroup(int size, const char *what,
                    llvm::function_ref<void(llvm::ArrayRef<int>)> body);

  void checkRange(const Access &access) { global.checkRange(access); }
  char *locateGlobal(const Access &access);
  /// Only a `clusterWide` access takes a mapped address.
  char *locateShared(const Access &access, bool clusterWide = false);
  SharedMemory::Place placeOfCounter(uint64_t address, int thread,
                                     bool clusterWide);
  Counter &counterAt(SharedMemory::Place place, int thread) {
    return counters.find(place, thread, ordering, barriers.cluster);
  }

  const Program &program;
  const Geometry geometry;
  SharedMemory shared;
  Ordering ordering;
  Barriers barriers;
  Counters counters;
  /// In rising order.
  std::vector<int> active;
  /// Of the cluster's first block.
  std::array<uint32_t, 3> blockIndex = {};
  /// For each thread, whether earlier kernels are known to have finished.
  std::vector<bool> dependenciesMet;
  struct Warp {
    /// For each of its threads.
    int64_t registers = 0;
    /// It has had a wgmma.fence since it last waited for its dots.
    bool fenced = false;
  };
  std::vector<Warp> warps;
  /// What `llvm.alloca` gave out.
  std::vector<std::vector<uint64_t>> locals;

private:
  struct Frame {
    llvm::ArrayRef<Instruction> rest;
    std::function<void()> next;
  };
  struct Strand {
    std::vector<int> active;
    std::vector<Frame> frames;
    std::string stall;
  };

  void runCluster(llvm::ArrayRef<uint64_t> params);
  std::vector<Strand> makeStrands() const;
  /// Whether it got any further.
  bool resume(Strand &resumed);
  std::string describePlace(int thread, unsigned at) const;

  GlobalMemory &global;
  size_t numThreads;
  std::vector<Word> registers;
  Strand *strand = nullptr;
  unsigned line = 0;
  int faultingThread = 0;
};

} // namespace tilewright::sim

#endif
