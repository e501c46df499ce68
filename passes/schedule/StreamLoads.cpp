//===- StreamLoads.cpp - Loading the operands of dots ahead ---------------===//

#include "dialect/tile/Build.h"
#include "passes/Passes.h"
#include "passes/analysis/Notes.h"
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

/// Whether only dots that run a trip late read `tile`.
static bool isLate(Value tile) {
  return llvm::all_of(tile.getUsers(), [](Operation *user) {
    return isa<PermuteOp, ReshapeOp>(user) ? isLate(user->getResult(0))
                                           : user->hasAttr(kLate);
  });
}
static bool isLate(const Stream &stream) { return isLate(stream.tile()); }

/// The streams that stand together and are wanted on the same trip, in order.
static SmallVector<ArrayRef<Stream>> findRuns(ArrayRef<Stream> streams) {
  SmallVector<ArrayRef<Stream>> runs;
  while (!streams.empty()) {
    size_t count = 1;
    while (count < streams.size() &&
           standTogether(streams[count - 1].load, streams[count].load) &&
           isLate(streams[0]) == isLate(streams[count]))
      ++count;
    runs.push_back(streams.take_front(count));
    streams = streams.drop_front(count);
  }
  return runs;
}

static int64_t bytesOf(ArrayRef<Stream> streams) {
  return llvm::sum_of(llvm::map_range(streams, std::mem_fn(&Stream::bytes)),
                      int64_t(0));
}

/// Whether one slot for all of `run`, or two in a loop, would take too much.
static bool isTooLarge(ArrayRef<Stream> run) {
  Operation *load = run.front().load;
  return bytesOf(run) * (load->getParentOfType<scf::ForOp>() ? 2 : 1) >
         roomForRings(load->getParentOfType<KernelOp>());
}

/// Whether `tile`, which a dot may read in its slot, is read after `op`.
static bool isReadAfter(Value tile, Operation *op) {
  return llvm::any_of(tile.getUsers(), [&](Operation *user) {
    Operation *peer = op->getBlock()->findAncestorOpInBlock(*user);
    return op->isBeforeInBlock(peer) || (isa<PermuteOp, ReshapeOp>(user) &&
                                         isReadAfter(user->getResult(0), op));
  });
}

/// The streams that share a slot. A run that is too large for one, such as the
/// operands of many dots in a row, is cut wherever all its loads so far are
/// done with.
static SmallVector<ArrayRef<Stream>> findSlots(ArrayRef<Stream> streams) {
  SmallVector<ArrayRef<Stream>> slots;
  for (ArrayRef<Stream> run : findRuns(streams)) {
    bool cuts = isTooLarge(run);
    for (size_t count = 1; cuts && count < run.size(); ++count) {
      if (llvm::any_of(run.take_front(count), [&](const Stream &earlier) {
            return isReadAfter(earlier.tile(), run[count].load);
          }))
        continue;
      slots.push_back(run.take_front(count));
      run = run.drop_front(std::exchange(count, 0));
    }
    slots.push_back(run);
  }
  return slots;
}

/// Tells apart right operands that are used differently: by the left operand of
/// their first dot, and by their number of uses.
static std::pair<Value, unsigned> partnerOf(const Part &part) {
  Value tile = part.stream->tile();
  DotOp first;
  for (Operation *user : tile.getUsers())
    if (auto dot = dyn_cast<DotOp>(user);
        dot && dot.getB() == tile && dot->getBlock() == tile.getParentBlock() &&
        (!first || dot->isBeforeInBlock(first)))
      first = dot;
  return {first ? first.getA() : tile, tile.getNumUses()};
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
                        stream.panels.holders(stream.columns).second %
                                (gang * Panels::kLeastLines) ==
                            0;
      multicast |= part->multicast;
      bytes += stream.bytes();
      if (stream.isBulk())
        bulkBytes += stream.writtenBytes();
    }
  }
  // What is loaded once for each program needs at most a slot for the next.
  AccessOp first = parts.front().stream->load;
  unsigned slots = kernel.getStages().value_or(1);
  if (hasLoopRing && !first->getParentOfType<scf::ForOp>())
    slots = std::min(slots, 2U);
  return RingOp::create(b, first.getLoc(), b.getType<RingType>(), slots, bytes,
                        bulkBytes, multicast, IntegerAttr(), IntegerAttr());
}

static Block *blockOf(const Ring &ring) {
  return ring.parts.front().stream->load->getBlock();
}

/// Loops that follow one another, and load alike, can take turns at one ring.
/// So can the slots that one run was cut into.
static void shareWithEarlier(Ring &ring, ArrayRef<Ring> earlier) {
  auto isAround = [&](const Ring &other) {
    Region *x = blockOf(ring)->getParent(), *y = blockOf(other)->getParent();
    return (x->isAncestor(y) || y->isAncestor(x)) &&
           !standTogether(other.parts.front().stream->load,
                          ring.parts.front().stream->load);
  };
  for (const Ring &other : earlier) {
    if (other.op->getAttrDictionary() == ring.op->getAttrDictionary() &&
        other.isFilledByThreads() == ring.isFilledByThreads() &&
        isLate(*other.parts.front().stream) ==
            isLate(*ring.parts.front().stream) &&
        llvm::none_of(earlier, [&](const Ring &user) {
          return user.op == other.op && isAround(user);
        })) {
      std::exchange(ring.op, other.op).erase();
      return;
    }
  }
}

/// Gives each use of `tile` that is the slot's matrix again, as it is or
/// transposed, straight from the slot. A dot can then read it there.
static void readInPlace(Value tile, Value matrix, const Panels &panels) {
  for (Operation *user : llvm::make_early_inc_range(tile.getUsers())) {
    if (isa<ReshapeOp>(user)) {
      readInPlace(user->getResult(0), matrix, panels);
      if (user->getResult(0).getType() == matrix.getType())
        user->getResult(0).replaceAllUsesWith(matrix);
    } else if (auto permute = dyn_cast<PermuteOp>(user);
               permute && tile.getType() == matrix.getType() &&
               permute.getOrder()[0] == 1 &&
               llvm::all_of(user->getUsers(), llvm::IsaPred<DotOp>)) {
      auto fetch = matrix.getDefiningOp<FetchOp>();
      auto part = fetch.getBuffer().getDefiningOp<PartOp>();
      TileBuilder b(part);
      Value turned = PartOp::create(b, panels.transposed().bufferType(),
                                    part.getRing(), part.getOffset());
      b.setInsertionPoint(fetch);
      permute.replaceAllUsesWith(
          FetchOp::create(b, permute.getType(), turned, Value()).getResult());
    }
  }
}

static void consume(const Ring &ring) {
  RingOp op = ring.op;
  TileBuilder b(ring.parts.front().stream->load);
  AcquireOp::create(b, op);
  auto buffers =
      llvm::map_to_vector(ring.parts, [&](const Part &part) -> Value {
        return PartOp::create(b, part.stream->panels.bufferType(), op,
                              part.offset);
      });
  for (auto [part, buffer] : llvm::zip(ring.parts, buffers)) {
    const Stream &stream = *part.stream;
    Value tile = stream.tile();
    TileBuilder at(stream.load);
    Value matrix = FetchOp::create(at, stream.panels.matrix, buffer, Value());
    readInPlace(tile, matrix, stream.panels);
    tile.replaceAllUsesWith(
        tile.getType() == matrix.getType()
            ? matrix
            : ReshapeOp::create(at, tile.getType(), matrix));
    stream.load->erase();
  }
}

static void streamLoads(KernelOp kernel, ArrayRef<Stream> streams) {
  SmallVector<Ring> rings;
  bool hasLoopRing = false;
  for (ArrayRef<Stream> slot : findSlots(streams)) {
    Ring &ring = rings.emplace_back();
    for (const Stream &stream : slot)
      ring.parts.push_back({&stream});
    hasLoopRing |= slot.front().load->getParentOfType<scf::ForOp>() != nullptr;
  }
  Operation *start = &kernel.getBody()->front();
  TileBuilder b(kernel.getLoc(), start);
  for (auto [index, ring] : llvm::enumerate(rings)) {
    ring.op = makeRing(b, kernel, ring.parts, hasLoopRing);
    shareWithEarlier(ring, ArrayRef(rings).take_front(index));
  }
  buildProducers(kernel, rings, start);
  llvm::for_each(rings, consume);
  eraseDeadOps(kernel);
  SmallVector<Operation *> ops = collect(kernel);
  for (Operation *op : llvm::reverse(ops))
    if (isa<FetchOp, PartOp>(op) && op->use_empty())
      op->erase();
}

namespace {
struct StreamLoadsPass
    : KernelPass<impl::StreamLoadsPassBase<StreamLoadsPass>, Progress::Sized> {
  LogicalResult run(KernelOp kernel) override {
    if (!kernel.getPipelined())
      return success();
    const FactAnalysis &facts = getAnalysis<FactAnalysis>();
    SmallVector<Stream> streams = findStreams(kernel, facts, /*explains=*/true);
    if (streams.empty())
      return success();
    for (ArrayRef<Stream> run : findRuns(streams))
      if (isTooLarge(run))
        for (const Stream &stream : run)
          sinkToFirstUser(stream.load);
    streamLoads(kernel, findStreams(kernel, facts));
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
