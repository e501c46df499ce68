//===- LowerMovement.cpp - Moving elements between registers and threads --===//
//
// Each of these composes one layout with the inverse of another. The part of
// the result that depends on the register is a constant, and the part that
// depends on the thread is computed once.
//
//===----------------------------------------------------------------------===//

#include "lowering/nvptx/AsyncInstructions.h"
#include "lowering/ops/SharedTile.h"
#include "passes/analysis/Movement.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::lowering {

/// Defines each register of `result` from the index of its element in lane 0.
static void fill(KernelLowering &k, Value result,
                 function_ref<Value(int64_t)> element) {
  Layout layout = k.layoutOf(result);
  k.define(result, llvm::map_to_vector<8>(
                       llvm::seq(layout.numRegisters()), [&](int64_t reg) {
                         return element(layout.element({reg}));
                       }));
}

void lowerRenaming(KernelLowering &k, Operation *op) {
  Value source = op->getOperand(0), result = op->getResult(0);
  Layout layout = k.layoutOf(source);
  auto held = [&](Value tile, int64_t index) {
    return k.valuesOf(tile)[layout.locate(index).reg];
  };
  TypeSwitch<Operation *>(op)
      .Case([&](BroadcastOp) {
        fill(k, result, [&](int64_t index) {
          return held(source,
                      projectIndex(index, shapeOf(result), shapeOf(source)));
        });
      })
      .Case([&](PermuteOp permute) {
        Layout moved = layout.map([&](int64_t basis) {
          return permuteIndex(basis, shapeOf(source), permute.getOrder());
        });
        fill(k, result, [&](int64_t index) {
          return k.valuesOf(source)[moved.locate(index).reg];
        });
      })
      .Case([&](SplitOp) {
        for (OpResult half : op->getResults())
          fill(k, half, [&](int64_t index) {
            return held(source, 2 * index + half.getResultNumber());
          });
      })
      .Case([&](JoinOp) {
        fill(k, result, [&](int64_t index) {
          return held(op->getOperand(index % 2), index / 2);
        });
      })
      .Default([&](Operation *) { k.define(result, k.valuesOf(source)); });
}

void lowerConvert(KernelLowering &k, ConvertOp op) {
  Layout from = Layout::of(op.getSource()), to = Layout::of(op.getResult());
  bool ownLane =
      llvm::equal(from.lanes, to.lanes, [](int64_t held, int64_t wanted) {
        return !held || held == wanted;
      });
  Value lane = ownLane ? Value() : k.threadPart(to, [&](int64_t basis) {
    return from.locate(basis).lane;
  });
  // A warp that has more than its share keeps the registers that are its own.
  Values held = k.valuesOf(op.getSource());
  for (auto [bit, basis] : llvm::enumerate(
           llvm::to_vector(llvm::concat<int64_t>(to.warps, to.blocks)))) {
    int64_t upper = from.locate(basis).reg;
    Value isLower = k.b.isZero(
        k.b.bitAnd(k.place, k.b.i32(int64_t(1) << (kLaneBits + bit))));
    for (int64_t reg = 0; upper && reg < from.numRegisters(); ++reg)
      if (!(reg & upper))
        held[reg] = k.b.select(isLower, held[reg], held[reg | upper]);
  }
  fill(k, op, [&](int64_t index) {
    Place place = from.locate(index);
    Value value = held[place.reg];
    return ownLane
               ? value
               : emitShuffle(k.b, value, k.b.bitXor(lane, k.b.i32(place.lane)),
                             /*relative=*/false);
  });
}

void lowerExchange(KernelLowering &k, ExchangeOp op) {
  Layout from = Layout::of(op.getSource()), to = Layout::of(op.getResult());
  Bases bases(op.getBases().begin(), op.getBases().end());
  auto laneOf = [&](int64_t basis) {
    return from.locate(applyBases(bases, basis)).lane;
  };
  // How far from its own lane a thread reads, but for a constant.
  Bases away = llvm::map_to_vector<8>(
      llvm::concat<int64_t>(to.lanes, to.warps, to.blocks), laneOf);
  for (auto [distance, held] : llvm::zip(away, from.lanes))
    distance ^= from.locate(held).lane;
  Value distance = k.b.applyBases(away, k.place);
  fill(k, op, [&](int64_t index) {
    Place place = from.locate(applyBases(bases, index) ^ op.getFlip());
    Value value = k.valuesOf(op.getSource())[place.reg],
          lane = k.b.bitXor(distance, k.b.i32(place.lane));
    return ThreadBuilder::asInteger(lane) == 0
               ? value
               : emitShuffle(k.b, value, lane, /*relative=*/true);
  });
}

static Value counterOf(KernelLowering &k, StageOp mailbox) {
  return k.sharedAddress(mailboxCounterOffset(mailbox));
}

void lowerOpenMailboxes(KernelLowering &k) {
  Value isFirst = k.b.isZero(
      k.b.bitAnd(k.place, k.b.i32(int64_t(32) * k.code.config.warps - 1)));
  SmallVector<StageOp> mailboxes;
  k.kernel.walk([&](StageOp op) {
    if (pushedRankBits(op))
      mailboxes.push_back(op);
  });
  for (StageOp op : mailboxes)
    emitOpenCounter(k.b, {counterOf(k, op), isFirst}, 1);
  // The hardware opens a counter as a whole warp, which racecheck would flag.
  emitSync(k.b, Sync::Warp);
  for (StageOp op : mailboxes)
    emitArriveExpecting(k.b, {counterOf(k, op), isFirst}, bufferBytes(op));
  emitSync(k.b, Sync::PublishCounters);
}

/// Lanes that hold copies of an element each push it to another block.
static void push(KernelLowering &k, StageOp op, SharedTile &tile,
                 Layout senders) {
  ThreadBuilder &b = k.b;
  int64_t pushed = pushedRankBits(op);
  Bases byLane(kLaneBits), byLoop;
  for (int64_t rest = pushed; rest; rest &= rest - 1) {
    auto *idle = llvm::find(senders.lanes, 0);
    if (idle == senders.lanes.end())
      byLoop.push_back(rest & -rest);
    else
      *idle = byLane[idle - senders.lanes.begin()] = rest & -rest;
  }
  Value sends = k.holdsFirstCopy(senders, /*inBlock=*/true);
  Value first = b.bitOr(b.bitAnd(k.blockRank, b.i32(~pushed)),
                        b.applyBases(byLane, k.place));
  for (int64_t turn = 0; turn < int64_t(1) << byLoop.size(); ++turn) {
    Value rank = b.bitOr(first, b.i32(applyBases(byLoop, turn)));
    for (auto [reg, value] : llvm::enumerate(k.valuesOf(op.getSource())))
      emitPush(b,
               {emitClusterAddress(b, tile.addressOf(static_cast<int64_t>(reg)),
                                   rank),
                sends},
               value, emitClusterAddress(b, counterOf(k, op), rank));
  }
}

void lowerStage(KernelLowering &k, StageOp op) {
  Layout layout = Layout::of(op.getSource());
  k.define(op, {k.sharedAddress(op.getOffset().value_or(0))});
  SharedTile tile(k, op, layout);
  if (pushedRankBits(op))
    return push(k, op, tile, layout);
  tile.write(k.valuesOf(op.getSource()));
  if (isReadByDots(op))
    emitProxyFence(k.b);
}

void lowerFetch(KernelLowering &k, FetchOp op) {
  ThreadBuilder &b = k.b;
  Layout layout = Layout::of(op.getResult());
  auto stage = op.getBuffer().getDefiningOp<StageOp>();
  if (stage && pushedRankBits(stage))
    emitAwaitCounter(b, counterOf(k, stage), b.i32(0), Waiting::SleepForPushes);
  SharedTile tile(k, op.getBuffer(), layout);
  bool remote = isRemote(op);
  Values registers(layout.numRegisters());
  for (const Vector &vector :
       op.getIndices() ? groupIntoVectors(layout, {}) : tile.vectors()) {
    int64_t first = vector.front();
    auto [address, block] =
        op.getIndices()
            ? tile.locate(b.narrow(k.valuesOf(op.getIndices())[first]),
                          elementCount(shapeOf(op.getBuffer())))
            : std::pair(tile.addressOf(first), tile.blockOf(first));
    Values elements = emitLoad(
        b, remote ? Space::ClusterShared : Space::Shared,
        {remote ? emitClusterAddress(b, address, block) : address,
         b.boolean(true)},
        std::ssize(vector), b.constant(b.getZeroAttr(elementOf(op.getType()))));
    for (auto [reg, element] : llvm::zip(vector, elements))
      registers[reg] = element;
  }
  k.define(op, registers);
}

} // namespace tilewright::lowering
