//===- Barriers.cpp - The barriers of blocks and clusters -----------------===//

#include "test/simulator/Barriers.h"

#include "test/simulator/Fault.h"

#include "llvm/ADT/STLExtras.h"

namespace tilewright::sim {

void Barrier::arrive(int warp, int size, bool relaxed, Ordering &ordering) {
  Counts &counts = warps[warp];
  if (counts.arrivals++ != counts.passes)
    fault("a warp arrives twice at a barrier without waiting");
  if (counts.passes != ended)
    fault("divergent barrier: it has more warps than it counts");
  if (!relaxed)
    ordering.releaseWarp(warp, current);
  count(size);
}

void Barrier::signal(int warp, int size, Ordering &ordering) {
  ordering.releaseWarp(warp, current);
  count(size);
}

void Barrier::count(int size) {
  if ((arrived += kWarpSize) < size)
    return;
  ++ended;
  arrived = 0;
  last = std::exchange(current, Clock());
}

void Barrier::pass(llvm::ArrayRef<int> threads, Ordering &ordering) {
  for (size_t i = 0; i < threads.size(); i += kWarpSize)
    ++warps[threads[i]].passes;
  ordering.acquire(threads, last);
}

void Barriers::reach(int thread, int owner) {
  int warp = thread & -kWarpSize;
  if (cluster.passes(warp) == 0)
    fault("block ", owner, " may not have started when its memory is used");
  passesOwed[owner] = std::max(passesOwed[owner], cluster.arrivals(warp) + 1);
}

void Barriers::exit() const {
  for (auto [block, owed] : llvm::enumerate(passesOwed))
    if (cluster.passes(static_cast<int>(block) * blockSize) < owed)
      fault("block ", block, " may have exited when its memory is used");
}

} // namespace tilewright::sim
