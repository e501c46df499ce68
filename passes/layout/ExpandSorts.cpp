//===- ExpandSorts.cpp - Sorting keys with a bitonic network --------------===//
//
// Two sorted runs are merged by comparing each key with its mirror image in the
// other run, and then with the keys at half, a quarter, ... of a run's length.
// The lower place always gets the lesser key. Each partner is a `take` that
// flips bits of the position, which costs nothing in registers and a shuffle in
// a warp.
//
// To keep only the least K, runs of K are sorted. The lesser of each pair of
// mirror images then makes one run out of two, until one is left.
//
//===----------------------------------------------------------------------===//

#include "dialect/gpu/Layout.h"
#include "dialect/tile/Build.h"
#include "dialect/tile/Size.h"
#include "passes/Passes.h"
#include "passes/analysis/Movement.h"
#include "passes/analysis/Remarks.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_EXPANDSORTSPASS
#include "passes/Passes.h.inc"

namespace {
/// The keys, as tiles of one axis.
class Network {
public:
  explicit Network(SortKeysOp op)
      : op(op), b(op), keys(op.getKeys()), layout(Layout::of(keys[0])),
        axis(shapeOf(keys[0]), op.getAxis()),
        kept(AxisBits(shapeOf(op.getResult(0)), op.getAxis()).extent),
        count(elementCount(shapeOf(keys[0]))) {}

  void run() {
    remarkOnLevels(op, kept < axis.extent ? "selects among" : "sorts", keys[0],
                   op.getAxis());
    renumber();
    relabel({count});
    for (int64_t length = 2; length <= kept; length *= 2) {
      order(length - 1);
      orderHalves(length / 2);
    }
    for (; axis.extent > kept; axis.extent /= 2) {
      mergeRuns(axis.extent / 2);
      orderHalves(kept);
    }
    relabel(staticShape(shapeOf(op.getResult(0))));
    for (auto [result, key] : llvm::zip(op.getResults(), keys))
      result.replaceAllUsesWith(ConvertOp::create(b, result.getType(), key));
    op.erase();
  }

private:
  /// Keys may start in any order, so the axis's bits can go where they cost
  /// least. The low ones are flipped most often, so they get registers, then
  /// lanes. But a merge along a register halves the work that follows, so the
  /// first merges get what registers a run can spare.
  void renumber() {
    auto alongAxis = [&](ArrayRef<int64_t> bases) {
      return llvm::filter_to_vector(
          bases, [&](int64_t basis) { return (basis & axis.mask()) != 0; });
    };
    auto registers = alongAxis(layout.registers),
         lanes = alongAxis(layout.lanes);
    int64_t runBits = llvm::Log2_64(kept),
            spare = std::clamp<int64_t>(std::ssize(registers) +
                                            std::ssize(lanes) - runBits,
                                        0, std::ssize(registers));
    Bases lowToHigh(ArrayRef(registers).drop_back(spare));
    lowToHigh.append(lanes);
    lowToHigh.append(alongAxis(layout.warps));
    lowToHigh.append(alongAxis(layout.blocks));
    // Merges start from the top.
    std::reverse(lowToHigh.begin() + runBits, lowToHigh.end());
    llvm::append_range(lowToHigh, ArrayRef(registers).take_back(spare));
    layout = layout.map([&](int64_t basis) {
      return basis & axis.mask()
                 ? inner() << (llvm::find(lowToHigh, basis) - lowToHigh.begin())
                 : basis;
    });
  }

  int64_t inner() const { return int64_t(1) << axis.shift; }

  Type typeOf(Value key, ArrayRef<int64_t> shape) {
    return withLayout(
        valueType(constantShape(b.getContext(), shape), elementOf(key)),
        layout);
  }
  void relabel(ArrayRef<int64_t> shape) {
    for (Value &key : keys)
      key = RelabelOp::create(b, typeOf(key, shape), key);
    positions = {};
  }

  Value position() {
    return positions = positions ? positions : b.iota(keys[0].getType(), 0);
  }
  SmallVector<Value> partners(int64_t flip) {
    Value index = b.apply<XorOp>(position(), b.index(flip * inner()));
    return llvm::map_to_vector(keys, [&](Value key) -> Value {
      return TakeOp::create(b, key.getType(), key, index);
    });
  }
  Value isLess(ValueRange first, ValueRange second) {
    Value less;
    for (auto [x, y] : llvm::reverse(llvm::zip(first, second))) {
      Value below = b.apply<LtOp>(x, y);
      less = less ? b.apply<OrOp>(below, b.both(b.apply<EqOp>(x, y), less))
                  : below;
    }
    return less;
  }
  SmallVector<Value> choose(Value condition, ValueRange yes, ValueRange no) {
    return llvm::map_to_vector(llvm::zip(yes, no), [&](auto pair) {
      return b.apply<SelectOp>(condition, std::get<0>(pair), std::get<1>(pair));
    });
  }

  /// Puts in order each two keys whose places differ by `flip`.
  void order(int64_t flip) {
    SmallVector<Value> others = partners(flip);
    int64_t top =
        static_cast<int64_t>(llvm::bit_floor<uint64_t>(flip)) * inner();
    Value isLower =
        b.apply<EqOp>(b.apply<AndOp>(position(), b.index(top)), b.index(0));
    if (keys.size() == 1 && elementOf(keys[0]).isInteger(32)) {
      keys = choose(isLower, b.apply<MinOp>(keys[0], others[0]),
                    b.apply<MaxOp>(keys[0], others[0]));
      return;
    }
    if (!llvm::is_contained(layout.registers, top)) {
      keys = choose(b.apply<EqOp>(isLess(others, keys), isLower), others, keys);
      return;
    }
    // Both keys of a pair are in one thread, and share this work. As a select,
    // the greater would become a `max` with a comparison of its own.
    SmallVector<Value> lower = choose(isLower, keys, others),
                       upper = choose(isLower, others, keys),
                       lesser = choose(isLess(upper, lower), upper, lower);
    for (auto [key, x, y, least] : llvm::zip(keys, lower, upper, lesser))
      key = b.apply<SelectOp>(isLower, least,
                              b.apply<XorOp>(b.apply<XorOp>(x, y), least));
  }

  /// Sorts each run of `length` that rises and then falls, or the reverse.
  void orderHalves(int64_t length) {
    for (int64_t flip = length / 2; flip > 0; flip /= 2)
      order(flip);
  }

  /// Both halves of the axis get the same keys, so one of them goes.
  void mergeRuns(int64_t half) {
    SmallVector<Value> others = partners(half | (kept - 1));
    keys = choose(isLess(others, keys), others, keys);
    int64_t gone = half * inner();
    // The halves are in opposite orders until they are sorted. A warp sorts its
    // own copy, but shared memory holds just one, so then they must be equal.
    if (!llvm::is_contained(layout.registers, gone) &&
        distantBits(layout, (kept - 1) * inner()))
      keys = choose(
          b.apply<EqOp>(b.apply<AndOp>(position(), b.index(gone)), b.index(0)),
          keys, partners(half));
    auto without = [&](int64_t basis) {
      return basis > gone ? basis / 2 : basis < gone ? basis : 0;
    };
    Layout before = layout;
    count /= 2;
    if (!llvm::is_contained(layout.registers, gone)) {
      layout = before.map(without);
      return relabel({count});
    }
    layout = before.map(
        [&](int64_t basis) { return basis == gone ? 1 : 2 * without(basis); });
    relabel({count, 2});
    layout = before.map(without);
    for (Value &key : keys)
      key = SplitOp::create(b, typeOf(key, count), typeOf(key, count), key)
                .getFirst();
  }

  SortKeysOp op;
  TileBuilder b;
  SmallVector<Value> keys;
  Layout layout;
  AxisBits axis;
  int64_t kept, count;
  Value positions;
};

struct ExpandSortsPass : KernelPass<impl::ExpandSortsPassBase<ExpandSortsPass>,
                                    Progress::LaidOut> {
  LogicalResult run(KernelOp kernel) override {
    for (SortKeysOp op : collect<SortKeysOp>(kernel))
      Network(op).run();
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
