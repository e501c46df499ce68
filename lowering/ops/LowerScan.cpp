//===- LowerScan.cpp - Scans within a warp --------------------------------===//
//
// The sweep up joins pairs of groups, one bit of the axis at a time, and notes
// the total of each first group. The sweep down hands those on to the second
// groups. So a thread does about two combinations for each of its elements, and
// only its totals are shuffled.
//
//===----------------------------------------------------------------------===//

#include "lowering/KernelLowering.h"
#include "passes/analysis/Notes.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::lowering {

namespace {
class Sweeps {
public:
  /// `Op` is a scan or an ordered reduction.
  template <typename Op>
  Sweeps(KernelLowering &k, Op op, bool reverse)
      : k(k), b(k.b), combiner(*op.getBody()),
        layout(Layout::of(op.getInputs()[0])), items(layout.numRegisters()),
        reverse(reverse) {
    for (auto [input, init] : llvm::zip(op.getInputs(), op.getInits())) {
      identity.push_back(k.scalarOf(init));
      for (auto [item, value] : llvm::zip(items, k.valuesOf(input)))
        item.push_back(value);
    }
    totals = items;
    AxisBits axis(shapeOf(op.getInputs()[0]), op.getAxis());
    for (int64_t bit = 1; bit < axis.extent; bit *= 2)
      up(layout.locate(bit << axis.shift));
  }

  const Values &totalAt(int64_t reg) const { return totals[reg & ~merged]; }

  /// For each register, what comes before its element; with `inclusive`, and
  /// the element.
  SmallVector<Values> down(bool inclusive) {
    // An empty list stands for the identity, which then need not be combined.
    SmallVector<Values> prefixes(items.size());
    for (const Level &level : llvm::reverse(levels)) {
      merged &= ~level.reg;
      forEachHead(level.reg, [&](int64_t reg) {
        Values before = prefixes[reg],
               after = combine(before, level.firsts[reg]);
        if (level.isSecond) {
          prefixes[reg] =
              choose(level.isSecond, after, before.empty() ? identity : before);
        } else {
          prefixes[reverse ? reg | level.reg : reg] = before;
          prefixes[reverse ? reg : reg | level.reg] = after;
        }
      });
    }
    for (auto [prefix, item] : llvm::zip(prefixes, items))
      prefix = inclusive        ? combine(prefix, item)
               : prefix.empty() ? identity
                                : prefix;
    return prefixes;
  }

private:
  /// One bit of the axis, which joins pairs of groups.
  struct Level {
    /// The bit of a register's number that tells them apart or, if it is a
    /// lane's, whether this lane has the second.
    int64_t reg;
    Value isSecond;
    /// The total of each pair's first group. Across lanes it is the other
    /// lane's, which only the second uses.
    SmallVector<Values> firsts;
  };

  /// The registers that stand for their groups, and lack the bit `pair`.
  void forEachHead(int64_t pair, function_ref<void(int64_t)> visit) const {
    for (int64_t reg = 0; reg < layout.numRegisters(); ++reg)
      if (!(reg & (merged | pair)))
        visit(reg);
  }

  Values combine(const Values &first, const Values &second) {
    if (first.empty())
      return second;
    for (auto [arg, value] : llvm::zip(
             combiner.getArguments(), llvm::concat<const Value>(first, second)))
      k.define(arg, {value});
    return k.lowerBlock(combiner);
  }

  Values choose(Value condition, const Values &yes, const Values &no) {
    Values chosen;
    for (auto [x, y] : llvm::zip(yes, no))
      chosen.push_back(b.select(condition, x, y));
    return chosen;
  }

  void up(Place bit) {
    Level level = {bit.reg, {}, SmallVector<Values>(items.size())};
    if (bit.lane)
      level.isSecond = b.compare(reverse ? Compare::eq : Compare::ne,
                                 b.bitAnd(k.place, b.i32(bit.lane)), b.i32(0));
    forEachHead(bit.reg, [&](int64_t reg) {
      Values own = totals[reg], other = totals[reg | bit.reg];
      if (bit.lane) {
        for (Value &value : other)
          value = emitShuffle(b, value, b.i32(bit.lane), /*relative=*/true);
        level.firsts[reg] = other;
        totals[reg] = combine(choose(level.isSecond, other, own),
                              choose(level.isSecond, own, other));
      } else {
        level.firsts[reg] = reverse ? other : own;
        totals[reg] = combine(level.firsts[reg], reverse ? own : other);
      }
    });
    merged |= bit.reg;
    levels.push_back(std::move(level));
  }

  KernelLowering &k;
  ThreadBuilder &b;
  Block &combiner;
  Layout layout;
  /// For each register, its element of every input; and the total of the group
  /// that it heads.
  SmallVector<Values> items, totals;
  Values identity;
  bool reverse;
  SmallVector<Level> levels;
  /// The bits of a register's number that lie inside a group.
  int64_t merged = 0;
};
} // namespace

void lowerScan(KernelLowering &k, ScanOp op) {
  SmallVector<Values> scanned =
      Sweeps(k, op, op.getReverse()).down(!op->hasAttr(kExclusive));
  for (OpResult result : op.getResults())
    k.define(result, llvm::map_to_vector<8>(scanned, [&](const Values &item) {
               return item[result.getResultNumber()];
             }));
}

void lowerOrderedReduce(KernelLowering &k, ReduceOp op) {
  Sweeps sweeps(k, op, /*reverse=*/false);
  Value input = op.getInputs()[0];
  Layout from = Layout::of(input), to = Layout::of(op.getResult(0));
  for (OpResult result : op.getResults()) {
    Values registers(to.numRegisters());
    for (int64_t reg = 0; reg < from.numRegisters(); ++reg)
      registers[to.locate(projectIndex(from.element({reg}), shapeOf(input),
                                       shapeOf(result)))
                    .reg] = sweeps.totalAt(reg)[result.getResultNumber()];
    k.define(result, registers);
  }
}

} // namespace tilewright::lowering
