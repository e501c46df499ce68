//===- LowerRings.cpp - Handing slots between producer and consumers ------===//
//
// Each slot has two counters. The producer waits on the empty one, and its
// copies complete the full one; the consumers wait on the full one, and each of
// their warps arrives at the empty one.
//
//===----------------------------------------------------------------------===//

#include "lowering/KernelLowering.h"
#include "lowering/nvptx/AsyncInstructions.h"
#include "passes/Passes.h"
#include "passes/analysis/Movement.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::lowering {

/// Whether a part of the ring, on either side, has a user of this kind.
template <typename Op>
static bool hasPartUser(RingOp ring) {
  return llvm::any_of(ring->getUsers(), [](Operation *part) {
    return llvm::any_of(part->getUsers(), llvm::IsaPred<Op>);
  });
}

bool isFilledByThreads(RingOp ring) { return hasPartUser<DepositOp>(ring); }

ProducerOp fillerOf(RingOp ring) {
  for (Operation *user : ring->getUsers())
    if (auto producer = user->getParentOfType<ProducerOp>())
      return producer;
  return {};
}

enum class Counter : uint8_t { Full, Empty };

static Value counterOf(KernelLowering &k, RingOp ring, Value slot,
                       Counter which) {
  return k.b.add(
      k.sharedAddress(ring.getCounters().value_or(0) +
                      (which == Counter::Empty ? kSlotCounterBytes / 2 : 0)),
      k.b.mul(slot, k.b.i32(kSlotCounterBytes)));
}

Value fullCounter(KernelLowering &k, RingOp ring) {
  return counterOf(k, ring, k.cursors[ring].slot, Counter::Full);
}

/// The blocks whose consumers must be done with a slot before it is refilled.
static int sharers(KernelLowering &k, RingOp ring) {
  return ring.getMulticast() ? k.code.config.cluster : 1;
}

void openRings(KernelLowering &k) {
  ThreadBuilder &b = k.b;
  SmallVector<RingOp> rings = collect<RingOp>(k.kernel);
  if (rings.empty())
    return;
  for (RingOp ring : rings) {
    int fillers = (isFilledByThreads(ring)
                       ? 32 * static_cast<int>(fillerOf(ring).getWarps())
                       : 0) +
                  (ring.getBulkBytes() > 0);
    for (int64_t slot = 0; slot < ring.getSlots(); ++slot)
      for (auto [which, arrivals] :
           {std::pair(Counter::Full, fillers),
            {Counter::Empty, k.code.config.warps * sharers(k, ring)}})
        emitOpenCounter(
            b, {counterOf(k, ring, b.i32(slot), which), b.isZero(k.place)},
            arrivals);
  }
  if (k.target.has(kTma))
    emitProxyFence(b);
  if (llvm::any_of(rings, [](RingOp ring) { return ring.getMulticast(); })) {
    emitSync(b, Sync::PublishCounters);
    emitSync(b, Sync::ClusterWait);
  }
  emitSync(b, Sync::Block);
}

/// A counter that has just been opened counts as having ended a phase of parity
/// 1, which is how the producer finds each slot empty on its first round.
void rewindRings(KernelLowering &k) {
  for (RingOp ring : collect<RingOp>(k.kernel))
    k.cursors[ring] = {k.b.i32(ring.getSlots() - 1), k.b.i32(k.leads ? 0 : 1),
                       k.b.boolean(false)};
}

static void advance(KernelLowering &k, RingOp ring) {
  ThreadBuilder &b = k.b;
  KernelLowering::Cursor &cursor = k.cursors[ring];
  Value wraps = b.compare(Compare::eq, cursor.slot, b.i32(ring.getSlots() - 1));
  cursor = {b.select(wraps, b.i32(0), b.add(cursor.slot, b.i32(1))),
            b.select(wraps, b.bitXor(cursor.phase, b.i32(1)), cursor.phase),
            b.boolean(true), cursor.slot, cursor.holding};
  // A thread that never arrives could be lapped, and then would wait forever.
  Value waits = k.leads && !isFilledByThreads(ring) ? k.leads : b.boolean(true);
  b.branch(
      waits,
      [&] {
        emitAwaitCounter(b,
                         counterOf(k, ring, cursor.slot,
                                   k.leads ? Counter::Empty : Counter::Full),
                         cursor.phase,
                         k.target.has(kTma) ? Waiting::Sleep : Waiting::Poll);
        return Values();
      },
      [] { return Values(); });
}

void lowerAcquire(KernelLowering &k, RingOp ring) {
  advance(k, ring);
  if (k.leads && ring.getBulkBytes())
    emitArriveExpecting(k.b, {fullCounter(k, ring), k.leads},
                        ring.getBulkBytes());
  if (!k.leads && isFilledByThreads(ring) && hasPartUser<StartDotOp>(ring))
    emitProxyFence(k.b);
}

/// It also keeps the producer's threads alive until their copies have landed.
void drainRings(KernelLowering &k, ProducerOp producer) {
  for (RingOp ring : collect<RingOp>(k.kernel))
    if (fillerOf(ring) == producer &&
        (ring.getMulticast() || isFilledByThreads(ring)))
      for (unsigned slot = 0; slot < ring.getSlots(); ++slot)
        advance(k, ring);
}

void lowerRelease(KernelLowering &k, ReleaseOp op) {
  ThreadBuilder &b = k.b;
  auto ring = op.getRing().getDefiningOp<RingOp>();
  if (k.leads) {
    if (isFilledByThreads(ring)) {
      emitCountAsyncCopies(b, fullCounter(k, ring));
      emitArrive(b, Space::Shared, {fullCounter(k, ring), b.boolean(true)});
    }
    return;
  }
  if (hasPartUser<FetchOp>(ring)) {
    if (ring.getBulkBytes())
      emitProxyFence(b);
    emitSync(b, Sync::Warp);
  }
  KernelLowering::Cursor &cursor = k.cursors[ring];
  Value held = op.getPrevious()
                   ? cursor.holdingPrevious
                   : std::exchange(cursor.holding, b.boolean(false));
  Value counter =
      counterOf(k, ring, op.getPrevious() ? cursor.previous : cursor.slot,
                Counter::Empty);
  // Lane i tells block i.
  Value lane = b.bitAnd(k.place, b.i32(31));
  Value tells =
      b.bitAnd(held, b.compare(Compare::slt, lane, b.i32(sharers(k, ring))));
  if (ring.getMulticast())
    emitArrive(b, Space::ClusterShared,
               {emitClusterAddress(b, counter,
                                   b.bitAnd(lane, b.i32(sharers(k, ring) - 1))),
                tells});
  else
    emitArrive(b, Space::Shared, {counter, tells});
}

void lowerPart(KernelLowering &k, PartOp op) {
  ThreadBuilder &b = k.b;
  auto ring = op.getRing().getDefiningOp<RingOp>();
  Value slot = b.add(
      k.sharedAddress(ring.getOffset().value_or(0)),
      b.mul(op.getPrevious() ? k.cursors[ring].previous : k.cursors[ring].slot,
            b.i32(ring.getBytes())));
  k.define(op, {b.add(slot, b.i32(op.getOffset()))});
}

} // namespace tilewright::lowering
