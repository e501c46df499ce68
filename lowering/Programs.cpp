//===- Programs.cpp - Which programs a block runs -------------------------===//
//
// Most kernels run one program in each cluster. A kernel with a dot is
// persistent: each block takes programs in turn, so that its producer can load
// for the next while its consumers finish this one.
//
//===----------------------------------------------------------------------===//

#include "lowering/KernelLowering.h"
#include "lowering/nvptx/AsyncInstructions.h"
#include "passes/Passes.h"
#include "passes/analysis/Notes.h"
#include "passes/analysis/Streams.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::lowering {

using Param = rt::KernelParam;

static constexpr int64_t kXLimit = INT32_MAX, kYLimit = UINT16_MAX;

/// The programs along axis 0 that run at one time. With the rest along axis 1,
/// they make a patch that is about square, whose operands stay in L2.
static constexpr int64_t kBandPrograms = 16;

void KernelLowering::defineScalars() {
  for (BlockArgument arg : kernel.getBody()->getArguments()) {
    if (isa<ViewType>(arg.getType()) || arg.use_empty())
      continue;
    bool boolean = arg.getType().isInteger(1);
    Value value =
        param({Param::Kind::Scalar, static_cast<int>(arg.getArgNumber())},
              boolean ? b.getI8Type() : registerType(arg.getType()));
    define(arg, {boolean ? b.bitNot(b.isZero(value)) : value});
  }
}

/// Sets the program's ids, and gives whether this block has a program at all.
Value KernelLowering::findProgram() {
  Value x = emitRegister(b, Register::BlockIdX, kXLimit);
  blockRank = b.bitAnd(x, b.i32(code.config.cluster - 1));
  int64_t threads = int64_t(32) * code.config.warps;
  place = b.bitOr(emitRegister(b, Register::ThreadId, threads),
                  b.mul(blockRank, b.i32(threads)));

  unsigned clusterBits = llvm::Log2_32(code.config.cluster);
  Value y = b.widen(emitRegister(b, Register::BlockIdY, kYLimit));
  if (!kernel.getFoldedGrid()) {
    programIds = {b.widen(b.pure<arith::ShRUIOp>(x, b.i32(clusterBits))), y,
                  b.widen(emitRegister(b, Register::BlockIdZ, kYLimit))};
    programIds.resize(kernel.getGrid().size());
    return b.boolean(true);
  }
  Value block =
      b.add(b.mul(y, b.widen(emitRegister(b, Register::GridDimX, kXLimit + 1))),
            b.widen(x));
  Value rest = b.pure<arith::ShRUIOp>(block, b.i64(clusterBits));
  auto last = static_cast<int>(kernel.getGrid().size()) - 1;
  for (int axis = 0; axis < last; ++axis) {
    Value extent = param({Param::Kind::GridExtent, axis});
    Value next = b.pure<arith::DivUIOp>(rest, extent);
    programIds.push_back(b.sub(rest, b.mul(next, extent)));
    rest = next;
  }
  programIds.push_back(rest);
  awaitEarlierKernels();
  return b.compare(Compare::ult, rest, param({Param::Kind::GridExtent, last}));
}

void KernelLowering::runOneProgram() {
  Value hasProgram = findProgram();
  defineScalars();
  b.branch(
      hasProgram,
      [&] {
        openTables(*this);
        lowerBlock(*kernel.getBody());
        closeTables(*this);
        return Values();
      },
      [] { return Values(); });
  // Later kernels count on this one not to finish before the earlier ones.
  awaitEarlierKernels();
}

static std::pair<Value, Value> divide(ThreadBuilder &b, Value x, Value y) {
  Value quotient = b.pure<arith::DivUIOp>(x, y);
  return {quotient, b.sub(x, b.mul(quotient, y))};
}

/// Sets the ids for a cluster's `turn`, in a grid whose first axis has `height`
/// of them. Gives whether this block's program is inside the grid.
Value KernelLowering::enterTurn(Value turn, ArrayRef<Value> extents,
                                Value height) {
  int64_t gang = code.config.cluster;
  auto [z, inPlane] = kernel.getGrid().size() > 2
                          ? divide(b, turn, b.mul(height, extents[1]))
                          : std::pair(b.like(turn, 0), turn);
  Value band = b.like(turn, kBandPrograms / gang);
  auto [bands, inBand] = divide(b, inPlane, b.mul(band, extents[1]));
  Value top = b.mul(bands, band);
  auto [y, down] = divide(b, inBand, b.min(band, b.sub(height, top)));
  Value x = b.add(b.mul(b.add(top, down), b.like(turn, gang)),
                  b.resize(gangRank, turn.getType()));
  Value inside =
      gang == 1 ? b.boolean(true) : b.compare(Compare::slt, x, extents[0]);
  programIds = {
      b.widen(b.select(inside, x, b.sub(extents[0], b.like(turn, 1)))),
      b.widen(y), b.widen(z)};
  return inside;
}

/// Sets the ids of one program of a `pair`: that from the first axis's end, or
/// if `isSecond` from its start. Gives false for the middle one's second time.
Value KernelLowering::enterPair(Value pair, Value isSecond,
                                ArrayRef<Value> extents, Value pairs) {
  auto [plane, near] = divide(b, pair, pairs);
  auto [z, y] = divide(b, plane, extents[1]);
  Value far = b.sub(b.sub(extents[0], b.like(pair, 1)), near);
  programIds = {b.widen(b.select(isSecond, near, far)), b.widen(y), b.widen(z)};
  return b.bitOr(b.bitNot(isSecond), b.compare(Compare::ne, near, far));
}

void KernelLowering::forEachProgram(function_ref<void()> run) {
  Type type = kernel.getFoldedGrid() ? b.getI64Type() : b.getI32Type();
  Value zero = b.integer(0, type), one = b.integer(1, type);
  Values extents(3, one);
  for (int axis = 0; axis < static_cast<int>(kernel.getGrid().size()); ++axis)
    extents[axis] = b.resize(param({Param::Kind::GridExtent, axis}), type);
  int64_t gang = code.config.cluster;
  auto inGangs = [&](Value count) {
    return b.pure<arith::ShRUIOp>(b.resize(count, type),
                                  b.like(one, llvm::Log2_64(gang)));
  };
  Value height = inGangs(b.add(extents[0], b.like(one, gang - 1))),
        turns = b.mul(b.mul(height, extents[1]), extents[2]);
  Value own = inGangs(emitRegister(b, Register::BlockIdX, kXLimit)),
        clusters = inGangs(emitRegister(b, Register::GridDimX, kXLimit + 1));
  // A block that has only one program to run needs no second.
  bool isMirrored = kernel->hasAttr(kMirrored);
  Value halves =
      isMirrored
          ? b.resizeUnsigned(b.compare(Compare::sgt, turns, clusters), type)
          : zero;
  auto halved = [&](Value count) {
    return b.pure<arith::ShRUIOp>(count, halves);
  };
  height = halved(b.add(height, halves));
  turns = b.mul(b.mul(height, extents[1]), extents[2]);
  Value rounds = b.pure<arith::ShLIOp>(
      divide(b, b.add(turns, b.sub(clusters, one)), clusters).first, halves);

  rewindRings(*this);
  auto loop =
      scf::ForOp::create(b, zero, rounds, one, saveCursors(),
                         [](OpBuilder &, Location, Value, ValueRange) {});
  b.setInsertionPointToStart(loop.getBody());
  restoreCursors(loop.getRegionIterArgs());
  // Unless it is mirrored, every second round is dealt backwards, which evens
  // out work that grows along any axis.
  Value round = loop.getInductionVar();
  Value turn = b.add(b.mul(halved(round), clusters),
                     isMirrored ? own
                                : b.select(b.isZero(b.bitAnd(round, one)), own,
                                           b.sub(b.sub(clusters, one), own)));
  Value hasTurn = b.compare(Compare::slt, turn, turns);
  turn = b.select(hasTurn, turn, zero);
  Value inside =
      isMirrored ? enterPair(turn, b.bitNot(b.isZero(b.bitAnd(round, halves))),
                             extents, height)
                 : enterTurn(turn, extents, height);
  // Only a program that others count on for their loads has to be repeated.
  bool repeats = llvm::any_of(collect<RingOp>(kernel),
                              [](RingOp ring) { return ring.getMulticast(); });
  llvm::SaveAndRestore writing(mayWrite, repeats ? inside : mayWrite);
  scf::YieldOp::create(b,
                       b.branch(
                           repeats ? hasTurn : b.bitAnd(hasTurn, inside),
                           [&] {
                             run();
                             return saveCursors();
                           },
                           [&] { return Values(loop.getRegionIterArgs()); }));
  b.setInsertionPointAfter(loop);
  restoreCursors(loop.getResults());
}

std::optional<RegisterShares> shareRegisters(KernelOp kernel,
                                             const Target &target) {
  SmallVector<RingOp> rings = collect<RingOp>(kernel);
  auto warps = static_cast<int>(kernel.getWarps().value_or(1));
  if (!target.has(kWgmma) || rings.empty() || warps < 8)
    return std::nullopt;
  // In registers for each lane, which come in eights.
  int total = warps + kProducerWarps, atLaunch = 2048 / total & -8;
  int producer = llvm::any_of(rings, isFilledByThreads) ? 88 : 24;
  return RegisterShares{
      atLaunch, producer,
      static_cast<int>(atLaunch * total - producer * kProducerWarps) / warps &
          -8};
}

/// Warps that no producer has only give away their registers.
void KernelLowering::runProducers(ArrayRef<ProducerOp> producers,
                                  int firstWarp) {
  if (producers.empty())
    return;
  ProducerOp first = producers.front();
  int end = firstWarp + static_cast<int>(first.getWarps());
  b.branch(
      b.compare(Compare::slt, warp, b.i32(end)),
      [&] {
        runProducer(first, firstWarp);
        return Values();
      },
      [&] {
        runProducers(producers.drop_front(), end);
        return Values();
      });
}

void KernelLowering::runProducer(ProducerOp producer, int firstWarp) {
  Value own = b.sub(place, b.i32(int64_t(32) * firstWarp));
  bool alone = !producer.walk([](DepositOp) { return WalkResult::interrupt(); })
                    .wasInterrupted();
  llvm::SaveAndRestore inProducer(place, own);
  llvm::SaveAndRestore leading(leads, alone ? b.boolean(true) : b.isZero(own));
  b.branch(
      alone ? b.isZero(own) : b.boolean(true),
      [&] {
        forEachProgram([&] { lowerBlock(*producer.getBody()); });
        drainRings(*this, producer);
        return Values();
      },
      [] { return Values(); });
}

void KernelLowering::runConsumer() {
  if (std::optional<RegisterShares> shares = shareRegisters(kernel, target))
    emitSetRegisters(b, shares->consumer, /*more=*/true);
  withTurns(*this,
            [&] { forEachProgram([&] { lowerBlock(*kernel.getBody()); }); });
  if (storedPanels.first)
    emitAwaitBulkStores(b, 0, /*written=*/true);
}

void KernelLowering::runPersistently() {
  place = emitRegister(b, Register::ThreadId, code.threads());
  warp = emitShuffle(b, b.pure<arith::ShRUIOp>(place, b.i32(kLaneBits)),
                     b.i32(0), /*relative=*/false);
  blockRank = b.i32(0);
  gangRank = b.bitAnd(emitRegister(b, Register::BlockIdX, kXLimit),
                      b.i32(code.config.cluster - 1));
  defineScalars();
  openRings(*this);
  awaitEarlierKernels();
  SmallVector<ProducerOp> producers = collect<ProducerOp>(kernel);
  b.branch(
      producers.empty()
          ? b.boolean(false)
          : b.compare(Compare::sge, warp, b.i32(code.config.warps)),
      [&] {
        if (std::optional<RegisterShares> shares =
                shareRegisters(kernel, target))
          emitSetRegisters(b, shares->producer, /*more=*/false);
        runProducers(producers, code.config.warps);
        return Values();
      },
      [&] {
        runConsumer();
        return Values();
      });
}

void KernelLowering::run() {
  mayWrite = b.boolean(true);
  if (code.persistent)
    runPersistently();
  else
    runOneProgram();
}

} // namespace tilewright::lowering
