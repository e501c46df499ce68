//===- StreamLoads.cpp - Loading the operands of dots ahead ---------------===//

#include "dialect/tile/Build.h"
#include "passes/Passes.h"
#include "passes/schedule/Producer.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_STREAMLOADSPASS
#include "passes/Passes.h.inc"

/// The consumers wait for a whole slot. If a loop stood between two of its
/// loads, they would wait for what the producer reaches only after that loop.
static bool standTogether(Operation *first, Operation *second) {
  while (first && first != second && !isa<scf::SCFDialect>(first->getDialect()))
    first = first->getNextNode();
  return first == second;
}

/// Tells apart right operands that are used differently: by the left operand of
/// their first dot, and by their number of uses.
static std::pair<Value, unsigned> partnerOf(const Part &part) {
  LoadOp load = part.stream->load;
  DotOp first;
  for (Operation *user : load->getUsers())
    if (auto dot = dyn_cast<DotOp>(user);
        dot && dot.getB() == load.getResult() &&
        dot->getBlock() == load->getBlock() &&
        (!first || dot->isBeforeInBlock(first)))
      first = dot;
  return {first ? first.getA() : load.getResult(),
          load.getResult().getNumUses()};
}

/// Right operands that share their left one lie side by side, so that
/// `tile-use-warpgroups` can merge their dots.
static RingOp makeRing(TileBuilder &b, KernelOp kernel,
                       MutableArrayRef<Part> parts, bool hasLoopRing) {
  llvm::MapVector<std::pair<Value, unsigned>, SmallVector<Part *>> groups;
  for (Part &part : parts)
    groups[partnerOf(part)].push_back(&part);
  int64_t bytes = 0, bulkBytes = 0, gang = kernel.getGang().value_or(1);
  bool multicast = false;
  for (auto &[partner, group] : groups) {
    for (Part *part : group) {
      const Stream &stream = *part->stream;
      part->offset = bytes;
      part->multicast = gang > 1 && stream.common &&
                        stream.panels.lines / gang >= Panels::kLeastLines;
      multicast |= part->multicast;
      bytes += stream.bytes();
      if (stream.bulk)
        bulkBytes += elementCount(shapeOf(stream.panels.matrix)) *
                     byteSize(elementOf(stream.panels.matrix));
    }
  }
  // What is loaded once for each program needs at most a slot for the next.
  LoadOp first = parts.front().stream->load;
  unsigned slots = kernel.getStages().value_or(1);
  if (hasLoopRing && !first->getParentOfType<scf::ForOp>())
    slots = std::min(slots, 2U);
  return RingOp::create(b, first.getLoc(), b.getI32Type(), slots, bytes,
                        bulkBytes, multicast, IntegerAttr(), IntegerAttr());
}

static Block *blockOf(const Ring &ring) {
  return LoadOp(ring.parts.front().stream->load)->getBlock();
}

/// Loops that follow one another, and load alike, can take turns at one ring.
static void shareWithEarlier(Ring &ring, ArrayRef<Ring> earlier) {
  auto byThreads = [](const Ring &some) {
    return llvm::any_of(some.parts,
                        [](const Part &part) { return !part.stream->bulk; });
  };
  auto isAround = [&](const Ring &other) {
    Region *x = blockOf(ring)->getParent(), *y = blockOf(other)->getParent();
    return x->isAncestor(y) || y->isAncestor(x);
  };
  for (const Ring &other : earlier) {
    if (other.op->getAttrDictionary() == ring.op->getAttrDictionary() &&
        byThreads(other) == byThreads(ring) &&
        llvm::none_of(earlier, [&](const Ring &user) {
          return user.op == other.op && isAround(user);
        })) {
      std::exchange(ring.op, other.op).erase();
      return;
    }
  }
}

static void consume(const Ring &ring) {
  LoadOp first = ring.parts.front().stream->load;
  RingOp op = ring.op;
  TileBuilder b(first);
  AcquireOp::create(b, op);
  auto buffers =
      llvm::map_to_vector(ring.parts, [&](const Part &part) -> Value {
        return PartOp::create(b, part.stream->panels.bufferType(), op,
                              part.offset);
      });
  for (auto [part, buffer] : llvm::zip(ring.parts, buffers)) {
    LoadOp load = part.stream->load;
    TileBuilder at(load);
    load.replaceAllUsesWith(
        FetchOp::create(at, load.getType(), buffer, Value()).getResult());
    load.erase();
  }
}

static void streamLoads(KernelOp kernel, ArrayRef<Stream> streams) {
  SmallVector<Ring> rings;
  Operation *previous = nullptr;
  bool hasLoopRing = false;
  for (const Stream &stream : streams) {
    if (!standTogether(std::exchange(previous, stream.load), stream.load))
      rings.emplace_back();
    rings.back().parts.push_back({&stream});
    hasLoopRing |= previous->getParentOfType<scf::ForOp>() != nullptr;
  }
  Operation *start = &kernel.getBody()->front();
  TileBuilder b(kernel.getLoc(), start);
  for (auto [index, ring] : llvm::enumerate(rings)) {
    ring.op = makeRing(b, kernel, ring.parts, hasLoopRing);
    shareWithEarlier(ring, ArrayRef(rings).take_front(index));
  }
  buildProducer(kernel, rings, start);
  llvm::for_each(rings, consume);
  eraseDeadOps(kernel);
}

namespace {
struct StreamLoadsPass
    : KernelPass<impl::StreamLoadsPassBase<StreamLoadsPass>, Progress::Sized> {
  LogicalResult run(KernelOp kernel) override {
    if (!kernel.getArch())
      return success();
    if (SmallVector<Stream> streams =
            findStreams(kernel, getAnalysis<FactAnalysis>());
        !streams.empty())
      streamLoads(kernel, streams);
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
