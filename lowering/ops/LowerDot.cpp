//===- LowerDot.cpp - Products on tensor cores ----------------------------===//

#include "lowering/nvptx/AsyncInstructions.h"
#include "lowering/ops/SharedTile.h"
#include "passes/Passes.h"
#include "passes/analysis/DotLayouts.h"
#include "passes/analysis/Notes.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::lowering {

namespace {
/// The registers of a matrix, named by their place in the first thread.
class Fragments {
public:
  Fragments(KernelLowering &k, Value tile)
      : k(k), tile(tile), layout(Layout::of(tile)), rows(shapeOf(tile), 0),
        columns(shapeOf(tile), 1),
        packed(std::max<int64_t>(4 / tile::byteSize(elementOf(tile)), 1)),
        isDouble(elementOf(tile).isF64()) {
    registers =
        isFetchedByDot(tile) ? Values(layout.numRegisters()) : k.valuesOf(tile);
  }

  /// The coordinates that a thread holds along an axis, in steps of `step`.
  SmallVector<int64_t> held(unsigned axis, int64_t step) const {
    const AxisBits &bits = axis == 0 ? rows : columns;
    int64_t mask = bits.coordinate(layout.element({-1}));
    SmallVector<int64_t> found;
    for (int64_t at = 0; at < bits.extent; at += step)
      if ((at & mask) == at)
        found.push_back(at);
    return found;
  }

  int64_t instructionRows() const { return isDouble ? 8 : 16; }
  int64_t instructionDepth() const { return isDouble ? 4 : 8 * packed; }

  /// Each gives one instruction's operand, in the order that it takes.
  Values left(int64_t row, int64_t depth) {
    Vector numbers;
    for (int64_t half = 0; half < instructionDepth(); half += 4 * packed)
      for (int64_t i = 0; i < instructionRows(); i += 8)
        for (int64_t next = 0; next < packed; ++next)
          numbers.push_back(numberOf(row + i, depth + half + next));
    return read(numbers, 1);
  }
  Values right(int64_t depth, int64_t column) {
    Vector numbers;
    for (int64_t half = 0; half < instructionDepth(); half += 4 * packed)
      for (int64_t next = 0; next < packed; ++next)
        numbers.push_back(numberOf(depth + half + next, column));
    return read(numbers, 0);
  }
  void appendAccumulator(SmallVectorImpl<Value *> &places, int64_t row,
                         int64_t column, int64_t width) {
    for (int64_t j = 0; j < width; j += 8)
      for (int64_t i = 0; i < instructionRows(); i += 8)
        for (int64_t next : {0, 1})
          places.push_back(&registers[numberOf(row + i, column + j + next)]);
  }

  Values registers;

private:
  int64_t numberOf(int64_t row, int64_t column) const {
    return layout.locate(row << rows.shift | column).reg;
  }

  /// Fetches the elements if they are still in their ring.
  Values read(const Vector &numbers, unsigned depthAxis) {
    if (!registers[numbers.front()])
      for (auto [reg, element] : llvm::zip(numbers, fetch(numbers, depthAxis)))
        registers[reg] = element;
    return pick(registers, numbers);
  }

  Values fetch(const Vector &numbers, unsigned depthAxis) {
    ThreadBuilder &b = k.b;
    Value buffer = tile.getDefiningOp<FetchOp>().getBuffer();
    Type element = registerType(elementOf(tile));
    unsigned contiguous = Panels::of(buffer).contiguous;
    // ldmatrix can transpose only halves.
    if (packed == 1 || (packed == 4 && contiguous != depthAxis)) {
      SharedTile shared(k, buffer, layout);
      return llvm::map_to_vector<8>(numbers, [&](int64_t reg) {
        return emitLoad(b, Space::Shared,
                        {shared.addressOf(reg), b.boolean(true)}, 1,
                        b.constant(b.getZeroAttr(element)))
            .front();
      });
    }
    // The low lane bits pick a line of a matrix, and the others the matrix.
    int64_t line = int64_t(1) << AxisBits(shapeOf(tile), 1 - contiguous).shift;
    auto stepTo = [&](size_t other) {
      return other < numbers.size()
                 ? layout.element({numbers[0] ^ numbers[other]})
                 : 0;
    };
    Layout lines = layout;
    lines.lanes = {line, 2 * line, 4 * line, stepTo(packed),
                   stepTo(2 * packed)};
    return emitLoadMatrices(
        b, SharedTile(k, buffer, lines).addressOf(numbers[0]),
        numbers.size() / packed, contiguous != depthAxis, element);
  }

  KernelLowering &k;
  Value tile;
  Layout layout;
  AxisBits rows, columns;
  int64_t packed;
  bool isDouble;
};

/// An operand of wgmma in shared memory, as this warpgroup sees it.
class Descriptors {
public:
  /// `operand` is 0 on the left and 1 on the right.
  Descriptors(KernelLowering &k, Value buffer, unsigned operand, Value result)
      : b(k.b), memory(Layout::of(buffer)), outer(shapeOf(buffer), operand),
        depth(shapeOf(buffer), 1 - operand),
        bytes(tile::byteSize(elementOf(buffer))) {
    Panels panels = Panels::of(buffer);
    transposed = panels.contiguous == operand;
    // The four warps of a group find their own rows.
    AxisBits held(shapeOf(result), operand);
    Bases offsets =
        llvm::map_to_vector<8>(Layout::of(result).warps, [&](int64_t basis) {
          return offsetOf(held.coordinate(basis), 0);
        });
    offsets[0] = offsets[1] = 0;
    Value address = b.add(k.scalarOf(buffer), b.applyBases(offsets, k.warp));

    // The fields count 16 bytes: the address, the step between panels, and the
    // step between groups of eight lines. The last names the swizzle.
    uint64_t swizzle = 8 - llvm::Log2_64(panels.lineBytes());
    fields = (transposed ? panels.panelBytes() / 16 & 0x3fff : 1) << 16 |
             panels.lineBytes() / 2 << 32 | static_cast<int64_t>(swizzle << 62);
    start = b.bitAnd(b.pure<arith::ShRUIOp>(address, b.i32(4)), b.i32(0x3fff));
  }

  WarpgroupOperand at(int64_t line, int64_t along) const {
    Value low =
        b.add(start, b.i32((fields & UINT32_MAX) + offsetOf(line, along) / 16));
    return {regroup(b, ValueRange{low, b.i32(fields >> 32)}, b.getI64Type())
                .front(),
            {},
            transposed};
  }

private:
  int64_t offsetOf(int64_t line, int64_t along) const {
    return memory.locate(line << outer.shift | along << depth.shift).reg *
           bytes;
  }

  ThreadBuilder &b;
  Layout memory;
  AxisBits outer, depth;
  int64_t bytes, fields;
  bool transposed;
  Value start;
};
} // namespace

static void update(ArrayRef<Value *> places,
                   function_ref<Values(ValueRange)> compute) {
  Values results =
      compute(llvm::map_to_vector(places, [](Value *place) { return *place; }));
  for (auto [place, result] : llvm::zip(places, results))
    *place = result;
}

void lowerDot(KernelLowering &k, DotOp op) {
  Fragments left(k, op.getA()), right(k, op.getB()), acc(k, op.getAcc());
  for (int64_t depth : left.held(1, left.instructionDepth())) {
    for (int64_t row : acc.held(0, acc.instructionRows())) {
      for (int64_t column : acc.held(1, 8)) {
        SmallVector<Value *> places;
        acc.appendAccumulator(places, row, column, 8);
        update(places, [&](ValueRange sums) {
          return emitWarpDot(k.b, {elementOf(op.getA()), elementOf(op.getB())},
                             left.left(row, depth), right.right(depth, column),
                             sums);
        });
      }
    }
  }
  k.define(op, acc.registers);
  // Or ptxas would split the next product's operands early, and spill them.
  if (!k.target.has(kWgmma) && op->hasOneUse() && isa<AddOp>(*op->user_begin()))
    emitSchedulingBoundary(k.b);
}

void lowerStartDot(KernelLowering &k, StartDotOp op) {
  constexpr int64_t mostColumns = 256;
  Type element = elementOf(op.getA());
  std::vector<Fragments> accs;
  for (Value acc : op.getAccs())
    accs.emplace_back(k, acc);
  bool fromZero = llvm::all_of(accs, [](const Fragments &acc) {
    return llvm::all_of(acc.registers, [](Value value) {
      return matchPattern(value, m_PosZeroFloat()) ||
             matchPattern(value, m_Zero());
    });
  });
  // All that wgmma reads from registers has to be there before the fence.
  SmallVector<std::tuple<int64_t, int64_t, WarpgroupOperand>, 8> steps;
  for (int64_t depth = 0; depth < AxisBits(shapeOf(op.getA()), 1).extent;
       depth += 32 / tile::byteSize(element))
    for (int64_t row : accs[0].held(0, 64))
      steps.emplace_back(
          row, depth,
          isa<TileType>(op.getA().getType())
              ? WarpgroupOperand{{},
                                 packForDot(
                                     k.b,
                                     Fragments(k, op.getA()).left(row, depth))}
              : Descriptors(k, op.getA(), 0, op.getResult(0)).at(row, depth));
  Descriptors right(k, op.getBs().front(), 1, op.getResult(0));
  int64_t whole = std::min(8 * std::ssize(accs[0].held(1, 8)), mostColumns),
          width = notedNumber(op, kColumns).value_or(whole);

  emitWarpgroupFence(k.b);
  for (auto [number, step] : llvm::enumerate(steps)) {
    const auto &[row, depth, left] = step;
    // Of two that are alike, ptxas 13.0 drops one and leaves its result unset.
    // That happens if the left operand's rows repeat.
    Value apart = k.b.integer(0, k.b.getI64Type());
    if (!left.descriptor && depth == 0 &&
        llvm::any_of(ArrayRef(steps).take_front(number),
                     [&](const auto &other) {
                       return std::get<2>(other).elements == left.elements;
                     }))
      apart = k.b.select(emitHiddenFalse(k.b), k.b.like(apart, row), apart);
    for (int64_t column : accs[0].held(1, whole)) {
      WarpgroupOperand other = right.at(column, depth);
      other.descriptor = k.b.add(other.descriptor, apart);
      SmallVector<Value *> places;
      for (Fragments &acc : accs)
        acc.appendAccumulator(places, row, column, width);
      update(places, [&](ValueRange sums) {
        return emitWarpgroupDot(k.b, {element, elementOf(op.getBs().front())},
                                left, other, sums, depth > 0 || !fromZero);
      });
    }
  }
  for (auto [result, acc] : llvm::zip(op.getResults(), accs))
    k.define(result, acc.registers);
}

/// Whether tiles are computed between the last start or wait and this wait.
static bool overlapsWork(AwaitDotsOp op) {
  for (Operation *at = op->getPrevNode();
       at && !isa<StartDotOp, AwaitDotsOp>(at); at = at->getPrevNode())
    if (isa<ElementwiseOp>(at) && isa<TileType>(at->getResult(0).getType()) &&
        isa<FloatType>(elementOf(at->getResult(0))))
      return true;
  return false;
}

void lowerAwaitDots(KernelLowering &k, AwaitDotsOp op) {
  int pending = 0;
  for (Operation *at = op.getSpared() ? op.getSpared().getDefiningOp() : op;
       at != op; at = at->getNextNode())
    pending += isa<CommitDotsOp>(at);
  if (overlapsWork(op))
    emitSchedulingBoundary(k.b);
  k.spread(op.getResults(),
           emitAwaitWarpgroupDots(k.b, k.flatten(op.getTiles()), pending));
}

static Value warpgroupOf(KernelLowering &k) {
  return k.b.pure<arith::ShRUIOp>(k.warp, k.b.i32(2));
}

void takeTurn(KernelLowering &k) {
  emitTurnBarrier(k.b, warpgroupOf(k), /*waits=*/true);
}

void passTurn(KernelLowering &k) {
  ThreadBuilder &b = k.b;
  emitTurnBarrier(b,
                  b.bitAnd(b.add(warpgroupOf(k), b.i32(1)),
                           b.i32(k.code.config.warps / 4 - 1)),
                  /*waits=*/false);
}

void withTurns(KernelLowering &k, function_ref<void()> run) {
  if (collect<TakeTurnOp>(k.kernel).empty())
    return run();
  auto inGroup = [&](int group, void (*step)(KernelLowering &)) {
    k.b.branch(
        k.b.compare(Compare::eq, warpgroupOf(k), k.b.i32(group)),
        [&] {
          step(k);
          return Values();
        },
        [] { return Values(); });
  };
  inGroup(k.code.config.warps / 4 - 1, passTurn);
  run();
  inGroup(0, takeTurn);
}

} // namespace tilewright::lowering
