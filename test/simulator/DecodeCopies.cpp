//===- DecodeCopies.cpp - Copies between global and shared memory ---------===//
//
// Each copy moves its bytes at once, but they count as moved only when a thread
// has waited for them.
//
//===----------------------------------------------------------------------===//

#include "test/simulator/Assembly.h"
#include "test/simulator/TensorMap.h"

using namespace mlir;

namespace tilewright::sim {

using Action = Instruction::Action;
using Chunk = TensorMap::Chunk;
static constexpr unsigned kChunkBytes = TensorMap::kChunkBytes;

/// The operands are the two addresses, and how many bytes are not zeros.
static Action copyAsync(Guard guard, unsigned bytes) {
  return [=](Machine &machine, const Instruction &self) {
    Ordering &ordering = machine.ordering;
    machine.forEachThread([&](int thread) {
      if (!guard.holds(machine, self, thread))
        return;
      Moment later =
          ordering.now(Actor::AsyncCopy,
                       ordering.agentOf(Actor::AsyncCopy, thread & -kWarpSize));
      char *to = machine.locateShared(
          {AccessKind::Write, thread,
           machine.defined(self.operands[0], thread, "an address"), bytes,
           nullptr, later});
      uint64_t from = machine.defined(self.operands[1], thread, "an address");
      uint64_t read = machine.defined(self.operands[2], thread, "a size");
      if (read != 0 && read != bytes)
        fault("the simulator knows only whole and empty async copies");
      if (read)
        std::memcpy(to,
                    machine.locateGlobal({AccessKind::Read, thread, from, bytes,
                                          nullptr, later}),
                    bytes);
      else
        std::memset(to, 0, bytes);
    });
  };
}

/// Without `.noinc`, this holds the phase open but is not one of its arrivals.
static void countAsyncCopies(Machine &machine, const Instruction &self) {
  Ordering &ordering = machine.ordering;
  machine.forEachGroup(kWarpSize, "count of copies", [&](ArrayRef<int> warp) {
    Agent agent = ordering.agentOf(Actor::AsyncCopy, warp[0]);
    uint64_t address = machine.defined(self.operands[0], warp[0], "an address");
    machine.counterAt(machine.placeOfCounter(address, warp[0], false), warp[0])
        .current.raise(agent, {.ended = ordering.endEpoch(agent)});
  });
}

namespace {
/// A tensor map and its coordinates, from operand `first` on.
struct Box {
  Box(Machine &machine, const Instruction &self, size_t first, size_t rank,
      int thread)
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      : map(*reinterpret_cast<const TensorMap *>(
            machine.defined(self.operands[first], thread, "a tensor map"))) {
    for (Slot slot : ArrayRef(self.operands).slice(first + 1, rank))
      corner.push_back(
          static_cast<int32_t>(machine.defined(slot, thread, "a coordinate")));
  }

  const TensorMap &map;
  SmallVector<int64_t> corner;
};
} // namespace

static void loadBox(Machine &machine, const Box &box, uint64_t to,
                    uint64_t counterAddress, int thread) {
  SharedMemory::Place place =
      machine.placeOfCounter(counterAddress, thread, true);
  Counter &counter = machine.counterAt(place, thread);
  Moment later = machine.ordering.now(Actor::BulkLoad, counter.agent);
  box.map.forEachChunk(box.corner, to, [&](const Chunk &chunk) {
    char *bytes = machine.locateShared(
        {AccessKind::Write, thread, chunk.shared, kChunkBytes, nullptr, later},
        true);
    std::memset(bytes, 0, kChunkBytes);
    unsigned step =
        chunk.inRange == kChunkBytes ? kChunkBytes : box.map.elementBytes;
    for (unsigned i = 0; i < chunk.inRange; i += step)
      std::memcpy(
          bytes + i,
          machine.locateGlobal({AccessKind::Read, thread, chunk.global + i,
                                step, nullptr, later}),
          step);
  });
  counter.receive(box.map.boxBytes(), machine.ordering);
}

/// The operands are the address, the box, the counter and a mask of blocks.
/// Each of those gets the box, and counts it, at the same offsets.
static Action bulkLoad(Guard guard, size_t rank, bool multicast) {
  return [=](Machine &machine, const Instruction &self) {
    machine.forEachThread([&](int thread) {
      if (!guard.holds(machine, self, thread))
        return;
      Box box(machine, self, 1, rank, thread);
      uint64_t to = machine.defined(self.operands[0], thread, "an address");
      uint64_t counter =
          machine.defined(self.operands[2 + rank], thread, "an address");
      if (!multicast)
        return loadBox(machine, box, to, counter, thread);
      uint64_t mask =
          machine.defined(self.operands[3 + rank], thread, "a mask");
      for (uint64_t block = 0; mask >> block; ++block)
        if (mask >> block & 1)
          loadBox(machine, box, SharedMemory::mapToBlock(to, block),
                  SharedMemory::mapToBlock(counter, block), thread);
    });
  };
}

static constexpr std::array kStoreHalves = {Actor::BulkStoreRead,
                                            Actor::BulkStoreWrite};

static void addChunk(Machine &machine, const TensorMap &map, const Chunk &chunk,
                     const char *terms, int thread, Moment later) {
  if (!map.type)
    fault("TMA would add these floats as integers");
  unsigned step = map.elementBytes;
  for (unsigned i = 0; i < chunk.inRange; i += step) {
    char *place = machine.locateGlobal(
        {AccessKind::Atomic, thread, chunk.global + i, step, nullptr, later});
    uint64_t sum = 0, term = 0;
    std::memcpy(&sum, place, step);
    std::memcpy(&term, terms + i, step);
    sum = rt::encodeReal(*map.type,
                         asReal(*map.type, sum) + asReal(*map.type, term));
    std::memcpy(place, &sum, step);
  }
}

/// The operands are the box and the address. A chunk that starts in the view is
/// written whole.
static Action bulkStore(Guard guard, size_t rank, bool adds) {
  return [=](Machine &machine, const Instruction &self) {
    Ordering &ordering = machine.ordering;
    machine.forEachThread([&](int thread) {
      if (!guard.holds(machine, self, thread))
        return;
      Box box(machine, self, 0, rank, thread);
      if (*llvm::min_element(box.corner) < 0)
        fault("a bulk store cannot start at a negative coordinate");
      auto now = [&](Actor half) {
        return ordering.now(half, ordering.agentOf(half, thread));
      };
      Moment read = now(Actor::BulkStoreRead),
             written = now(Actor::BulkStoreWrite);
      uint64_t from =
          machine.defined(self.operands[1 + rank], thread, "an address");
      box.map.forEachChunk(box.corner, from, [&](const Chunk &chunk) {
        const char *bytes =
            machine.locateShared({AccessKind::Read, thread, chunk.shared,
                                  kChunkBytes, nullptr, read});
        if (adds)
          addChunk(machine, box.map, chunk, bytes, thread, written);
        else if (chunk.inRange)
          std::memcpy(
              machine.locateGlobal({AccessKind::Write, thread, chunk.global,
                                    kChunkBytes, bytes, written}),
              bytes, kChunkBytes);
      });
    });
  };
}

static void commitBulkStores(Machine &machine, const Instruction &) {
  for (int thread : machine.active)
    for (Actor half : kStoreHalves)
      if (std::optional<Agent> agent = machine.ordering.findAgent(half, thread))
        machine.ordering.endEpoch(*agent);
}

static Action awaitBulkStores(uint32_t pending, bool onlyReads) {
  return [=](Machine &machine, const Instruction &) {
    for (int thread : machine.active)
      for (Actor half : ArrayRef(kStoreHalves).drop_back(onlyReads))
        if (std::optional<Agent> agent =
                machine.ordering.findAgent(half, thread))
          machine.ordering.await(thread, *agent, pending);
  };
}

Action asCopy(const Assembly &code) {
  StringRef rest = code.opcode;
  bool adds = rest.consume_front("cp.reduce.async.");
  if (!adds && !rest.consume_front("cp.async."))
    return nullptr;
  int64_t number = code.immediates.empty() ? -1 : code.immediates[0];
  if ((rest == "cg.shared.global" && number == 16) ||
      (rest == "ca.shared.global" && llvm::is_contained({4, 8, 16}, number)))
    return copyAsync(code.guard, number);
  if (size_t rank = 0;
      rest.consume_front("bulk.tensor.") && !rest.consumeInteger(10, rank)) {
    if (rest == (adds ? "d.global.shared::cta.add.bulk_group"
                      : "d.global.shared::cta.bulk_group"))
      return bulkStore(code.guard, rank, adds);
    bool multicast = rest.consume_back(".multicast::cluster");
    if (rest == "d.shared::cluster.global.mbarrier::complete_tx::bytes" ||
        (rest == "d.shared::cta.global.mbarrier::complete_tx::bytes" &&
         !multicast))
      return bulkLoad(code.guard, rank, multicast);
  }
  if (code.guard.operand)
    return nullptr;
  if (rest == "mbarrier.arrive.shared::cta.b64")
    return countAsyncCopies;
  if (rest == "bulk.commit_group")
    return commitBulkStores;
  if (rest.starts_with("bulk.wait_group") && number >= 0)
    return awaitBulkStores(number, code.has("read"));
  return nullptr;
}

} // namespace tilewright::sim
