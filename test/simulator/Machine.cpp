//===- Machine.cpp - The threads of one cluster ---------------------------===//

#include "test/simulator/Machine.h"

#include "test/simulator/Fault.h"

#include "llvm/ADT/STLExtras.h"

#include <numeric>

namespace tilewright::sim {

Machine::Machine(const Program &program, const Geometry &geometry,
                 GlobalMemory &global)
    : program(program), geometry(geometry),
      shared(geometry.clusterSize, geometry.sharedBytes, program.sharedBase),
      ordering(geometry.clusterSize, geometry.blockSize),
      barriers(geometry.clusterSize, geometry.blockSize), global(global),
      numThreads(static_cast<size_t>(geometry.blockSize) *
                 geometry.clusterSize),
      registers(program.numSlots * numThreads) {}

std::string Machine::describePlace(int thread, unsigned at) const {
  auto [x, y, z] = blockIndex;
  std::string_view text = rt::split(program.text, '\n')[at - 1];
  text.remove_prefix(text.find_first_not_of(' '));
  return rt::cat("\n  in thread ", thread % geometry.blockSize, " of block (",
                 x + ordering.blockOf(thread), ", ", y, ", ", z, "), at line ",
                 at, ": ", text.substr(0, 200));
}

void Machine::launch(llvm::ArrayRef<uint64_t> params) {
  auto &[x, y, z] = blockIndex;
  for (z = 0; z < geometry.grid[2]; ++z)
    for (y = 0; y < geometry.grid[1]; ++y)
      for (x = 0; x < geometry.grid[0]; x += geometry.clusterSize)
        runCluster(params);
}

std::vector<Machine::Strand> Machine::makeStrands() const {
  std::vector<Strand> strands;
  int consumers = geometry.blockSize - geometry.producerThreads;
  for (int thread = 0; thread < static_cast<int>(numThreads); ++thread) {
    int own = thread % geometry.blockSize;
    bool leads = own < consumers ? own % kWarpgroupSize == 0
                                 : (own - consumers) % kWarpSize == 0;
    if (thread == 0 || (geometry.persistent && leads))
      strands.push_back({.frames = {{program.body, [] {}}}});
    strands.back().active.push_back(thread);
  }
  if (geometry.backwards)
    std::ranges::reverse(strands);
  return strands;
}

void Machine::runCluster(llvm::ArrayRef<uint64_t> params) {
  global.startProgram();
  shared.startProgram();
  counters = Counters();
  locals.clear();
  ordering = Ordering(geometry.clusterSize, geometry.blockSize);
  barriers = Barriers(geometry.clusterSize, geometry.blockSize);
  warps.assign(numThreads / kWarpSize, {program.registersAtLaunch});
  dependenciesMet.assign(numThreads, !geometry.dependentLaunch);
  for (auto [slot, bits] : llvm::zip_equal(program.params, params))
    std::fill_n((*this)[slot], numThreads, Word{bits});

  std::vector<Strand> strands = makeStrands();
  for (bool moved = true; std::exchange(moved, false);)
    for (Strand &each : strands)
      moved |= resume(each);
  std::string stalls;
  for (const Strand &each : strands)
    if (!each.frames.empty())
      stalls += "\n" + each.stall +
                describePlace(each.active.front(),
                              each.frames.back().rest.front().line);
  if (!stalls.empty())
    fault("deadlock:", stalls);
  barriers.exit();
  ordering.exit();
}

bool Machine::resume(Strand &resumed) try {
  strand = &resumed;
  active = std::move(resumed.active);
  resumed.stall.clear();
  bool moved = false;
  for (std::vector<Frame> &frames = resumed.frames; !frames.empty();
       moved = true) {
    size_t top = frames.size() - 1;
    if (frames[top].rest.empty() || active.empty()) {
      std::function<void()> next = std::move(frames[top].next);
      frames.pop_back();
      next();
      continue;
    }
    const Instruction &instruction = frames[top].rest.front();
    line = instruction.line;
    instruction.action(*this, instruction);
    if (!resumed.stall.empty())
      break;
    frames[top].rest = frames[top].rest.drop_front();
  }
  resumed.active = std::move(active);
  return moved;
} catch (const rt::Error &error) {
  fault(error.what(), describePlace(faultingThread, line));
}

void Machine::enter(const Block &block, std::function<void()> next) {
  strand->frames.push_back({block, std::move(next)});
}

uint64_t Machine::defined(Slot slot, int thread, const char *what) {
  Word word = (*this)[slot][thread];
  if (word.poison) {
    faultingThread = thread;
    word.checkAwaited();
    fault("poison is used as ", what);
  }
  return word.bits;
}

void Machine::forEachGroup(int size, const char *what,
                           llvm::function_ref<void(llvm::ArrayRef<int>)> body) {
  for (size_t i = 0; i < active.size(); i += size) {
    int first = faultingThread = active[i];
    if (first % geometry.blockSize % size || i + size > active.size() ||
        active[i + size - 1] != first + size - 1)
      fault("divergent ", what, ": not all of its ", size, " threads take it");
    body(llvm::ArrayRef(active).slice(i, size));
  }
}

char *Machine::locateGlobal(const Access &access) {
  if (!dependenciesMet[access.thread])
    fault("global memory is used before the wait for earlier kernels");
  return global.locate(
      access, geometry.persistent ? ordering.blockOf(access.thread) : 0,
      ordering);
}

char *Machine::locateShared(const Access &access, bool clusterWide) {
  SharedMemory::Place place = shared.resolve(access, clusterWide, ordering);
  // An access that ends later has a counter, which shows that the block
  // started.
  if (access.later)
    ordering.keepAlive(place.first, *access.later);
  else if (place.first != ordering.blockOf(access.thread))
    barriers.reach(access.thread, place.first);
  return shared.locate(access, place, ordering);
}

SharedMemory::Place Machine::placeOfCounter(uint64_t address, int thread,
                                            bool clusterWide) {
  return shared.resolve({AccessKind::Write, thread, address, Counters::kBytes},
                        clusterWide, ordering);
}

} // namespace tilewright::sim
