//===- Shares.cpp - Cutting the last wave of a product along its depth ----===//
//
// A GPU runs programs in waves, one program on each SM. If there are 144 of
// them for 132 SMs, the second wave takes as long as the first, for a twelfth
// of the work. So the grid is cut in two, along its second axis:
//
//     shares:  each program of the tail, 11 times, for a share of its depth
//     finish:  the tail again, with each loop replaced by the sum of its shares
//     head:    the programs that fill whole waves, as they were written
//
// A product with few tiles is all tail. The shares are added in a fixed order.
//
//===----------------------------------------------------------------------===//

#include "dialect/tile/Verify.h"

#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/CostModel.h"
#include "passes/op/Specialize.h"
#include "passes/product/Dots.h"
#include "passes/product/Products.h"
#include "passes/shape/Roller.h"

using namespace mlir;

namespace tilewright::tile {

using Kernel = Alternatives::Kernel;

/// The accumulators that a block has registers for. Work is counted in units of
/// depth for so many, each of which takes an H100 about 9 ns.
static constexpr int64_t kFullTile = 128 * 256;
/// The extents of small tiles. The least pays only where operands are split.
static constexpr int64_t kNarrowExtent = 64, kTinyExtent = 32;

namespace {
class Sharer {
public:
  /// `splits` says that the dots take f32 operands, as six products. A plan
  /// with a `narrow` extent has such tiles, for a result that is small too.
  Sharer(Alternatives &all, bool splits, int64_t narrow)
      : all(all), base(all.copy()), splits(splits), isNarrow(narrow > 0),
        narrow(narrow), head(all.fresh("HEAD")), count(all.fresh("SHARES")),
        programs(all.fresh("TAIL")),
        axis(std::min<size_t>(base->getGrid().size() - 1, 1)) {}

  void offer(function_ref<Value()> suitsTypes) {
    if (failed(fixTiles()))
      return;
    Substitution sizes;
    SmallVector<Alternatives::Condition> conditions = plan(sizes);
    if (!all.mayHold(conditions))
      return;
    std::string kind =
        std::string(splits ? "f32_" : "") + (narrow == kTinyExtent ? "tiny_"
                                             : isNarrow            ? "narrow_"
                                                                   : "");
    Kernel shares = makeShares();
    if (!shares)
      return;
    SmallVector<std::pair<std::string, Kernel>> kernels;
    kernels.emplace_back(kind + "shares", std::move(shares));
    // The shares are still in L2 then.
    kernels.emplace_back(kind + "finish", makeFinish(isNarrow ? 12 : 4));
    if (!isNarrow)
      kernels.emplace_back(kind + "head", makeHead());
    all.offer(conditions, kernels, sizes, suitsTypes());
  }

private:
  /// The elements of a tile, or zero if they depend on a size.
  int64_t elementsOf(Value tile) const {
    return asConstant(fixed.apply(productOf(tile.getContext(), shapeOf(tile))))
        .value_or(0);
  }

  /// The most elements of accumulators that one loop holds. A product that is
  /// added outside the tensor cores needs a second.
  int64_t accumulators() {
    int64_t most = 0;
    for (scf::ForOp loop : findProductLoops(*base)) {
      int64_t held = 0;
      for (Value sum : loop.getRegionIterArgs()) {
        if (!elementsOf(sum))
          return 0;
        held += elementsOf(sum) *
                (splits || isa<AddOp>(*sum.user_begin()) ? 2 : 1) *
                (elementOf(sum).isF64() ? 4 : 1);
      }
      most = std::max(most, held);
    }
    return most;
  }

  /// Scratch is laid out by programs, so all three kernels must have the same
  /// ones. They get the tiles of a large call, as far as registers allow.
  LogicalResult fixTiles() {
    Specialization large;
    fillDefaults(*base, large);
    SmallVector<ChoiceAttr> cutting;
    for (ChoiceAttr tunable : base->getTunables().getAsRange<ChoiceAttr>()) {
      if (!mentions(base->getGrid(), tunable.getName()))
        continue;
      // A default that depends on an option may be too large for another value.
      for (ChoiceAttr option : base->getChoices().getAsRange<ChoiceAttr>())
        if (tunable.getPreferred() &&
            mentions(tunable.getPreferred(), option.getName()))
          return failure();
      cutting.push_back(tunable);
      int64_t value = large.sizes[tunable.getName()].getMin();
      fixed.sizes[tunable.getName()] =
          all.count(isNarrow ? std::min(value, choiceAtMost(tunable, narrow))
                             : value)
              .size;
    }
    auto valueOf = [&](ChoiceAttr tunable) {
      return staticShape(fixed.sizes[tunable.getName()])[0];
    };
    while (accumulators() > kFullTile) {
      ChoiceAttr largest;
      for (ChoiceAttr tunable : cutting)
        if (choiceAtMost(tunable, 0) < valueOf(tunable) &&
            (!largest || valueOf(tunable) >= valueOf(largest)))
          largest = tunable;
      if (!largest)
        return failure();
      fixed.sizes[largest.getName()] =
          all.count(choiceAtMost(largest, valueOf(largest) - 1)).size;
    }
    return success(accumulators() > 0 && (!isNarrow || !cutting.empty()) &&
                   !dividesTunables(*base));
  }

  Count extent(size_t index) {
    return index < base->getGrid().size()
               ? Count{fixed.apply(base->getGrid()[index])}.atLeast(0)
               : all.count(1);
  }

  /// The programs for each place along the axis that is cut.
  Count column() { return axis ? extent(0) * extent(2) : all.count(1); }

  SmallVector<Alternatives::Condition> plan(Substitution &sizes) {
    // A share must be worth its stores, and the time saved two more launches. A
    // call with no head could also fill the GPU with smaller tiles, which lose
    // less.
    constexpr int64_t mostWaves = 10, leastSaved = 1280, leastSavedAlone = 3200;
    int64_t leastShare = isNarrow ? 128 : 384,
            mostShares = isNarrow ? kNominalSms : 32;
    Count work = all.count(0);
    for (DotOp dot : collect<DotOp>(*base)) {
      // A small tile waits for its loads.
      int64_t each = std::max(elementsOf(dot) * (splits                   ? 6
                                                 : elementOf(dot).isF64() ? 16
                                                                          : 1),
                              kFullTile / 3);
      Count depth = {
          fixed.apply(depthCoveredBy(cast<scf::ForOp>(dot->getParentOp())))};
      work = work.with(SizeKind::Add, depth.atLeast(0) * all.count(each));
    }
    work = work / kFullTile;

    Count sms = all.threshold(kNominalSms, 4), one = all.count(1);
    // The head's programs run in pairs along the first axis, if there are a
    // few.
    Count paired = axis ? extent(0).cdiv(2) * all.count(2) * extent(2) : one;
    Count waves = isNarrow ? all.count(0) : paired * extent(axis) / sms;
    if (axis)
      waves = waves * (extent(0) / all.threshold(4)).atMost(1);
    Count columns =
        isNarrow ? waves : (waves * sms / paired).atMost(extent(axis));
    Count tail = extent(axis).with(SizeKind::Sub, columns) * column();
    // The shares of a tail of over half a wave take two.
    Count turns = (tail * all.count(2)).cdiv(sms).atMost(2);
    Count shares = (turns * sms / tail)
                       .atMost(work / all.threshold(leastShare))
                       .atMost(mostShares);
    Count saved =
        work.with(SizeKind::Sub, (work * turns).cdiv(shares.atLeast(1)));
    sizes.sizes = {
        {head, columns.size}, {count, shares.size}, {programs, tail.size}};

    SmallVector<Alternatives::Condition> conditions = {
        {shares, turns.with(SizeKind::Add, 1)},
        {saved, all.threshold(leastSaved, 0)}};
    if (isNarrow) {
      conditions.push_back({narrow == kTinyExtent ? one : sms / 4, tail});
      return conditions;
    }
    Count isAlone = one.with(SizeKind::Sub, columns.atMost(1));
    conditions.append({{all.count(mostWaves), waves},
                       {saved, isAlone * all.threshold(leastSavedAlone, 0)}});
    // Tiles that would be mostly empty are better made smaller.
    for (ChoiceAttr tunable : base->getTunables().getAsRange<ChoiceAttr>())
      if (Attribute value = fixed.sizes.lookup(tunable.getName()))
        conditions.push_back(
            {Count{symbolSize(tunable.getName())}, Count{value}});
    return conditions;
  }

  /// A copy whose programs are those of the tail, numbered along the first
  /// axis. `number` is that.
  Kernel openTail(Value &number) {
    Kernel kernel = base->clone();
    SmallVector<ProgramIdOp> ids = collect<ProgramIdOp>(*kernel);
    TileBuilder b(&kernel->getBody()->front());
    number = ProgramIdOp::create(b, b.getI64Type(), 0);
    Value left = number;
    SmallVector<Value> places(3, b.index(0));
    for (size_t other : {0, 2}) {
      if (other == axis)
        continue;
      places[other] = b.apply<RemOp>(left, b.size(extent(other).size));
      left = b.apply<DivOp>(left, b.size(extent(other).size));
    }
    places[axis] = b.apply<AddOp>(left, b.size(symbolSize(head)));
    for (ProgramIdOp id : ids)
      id.replaceAllUsesWith(places[id.getAxis()]);
    kernel->addSizeInput(head);
    return kernel;
  }

  /// The scratch for one result of a loop, and the place of a share in it.
  struct Slot {
    Value view;
    SmallVector<Value> indices;
    SmallVector<int32_t> axes;
  };
  Slot addSlot(KernelOp kernel, TileBuilder &b, Type type, Role role,
               Value number, Value share) {
    Shape shape = {symbolSize(programs), symbolSize(count)};
    llvm::append_range(shape, shapeOf(fixed.apply(type)));
    Slot slot = {
        Alternatives::addScratch(
            kernel, kernel.freshName(all.fresh("shares").getValue()),
            ViewType::get(b.getContext(), shape, elementOf(type), 0), role),
        SmallVector<Value>(shape.size(), b.index(0)),
        llvm::to_vector(
            llvm::seq<int32_t>(2, static_cast<int32_t>(shape.size())))};
    slot.indices[0] = number;
    slot.indices[1] = share;
    return slot;
  }

  Kernel finished(Kernel kernel, ArrayRef<Attribute> grid) {
    kernel->setGridAttr(ArrayAttr::get(kernel->getContext(), grid));
    Alternatives::fixTunables(*kernel, fixed);
    eraseDeadOps(*kernel);
    return kernel;
  }

  /// Null if the loops need anything that the rest of the kernel does.
  Kernel makeShares() {
    Value number;
    Kernel kernel = openTail(number);
    SmallVector<scf::ForOp> loops = findProductLoops(*kernel);
    DenseSet<Value> written;
    SmallVector<Operation *> ops = collect(*kernel);
    for (Operation *op : llvm::reverse(ops)) {
      if (auto access = dyn_cast<AccessOp>(op); access && writes(access))
        written.insert(memoryOf(access.getView()));
      if (op->getNumRegions() || op->hasTrait<OpTrait::IsTerminator>() ||
          wouldOpBeTriviallyDead(op))
        continue;
      if (!op->use_empty())
        return {};
      op->erase();
    }
    for (scf::ForOp loop : loops) {
      TileBuilder b(loop);
      Value share = ProgramIdOp::create(b, b.getI64Type(), 1),
            end = loop.getUpperBound();
      Value trips = b.apply<CeilDivOp>(end, Value(loop.getStep()));
      auto startOf = [&](Value index) {
        Value before = b.apply<DivOp>(b.apply<MulOp>(trips, index),
                                      b.size(symbolSize(count)));
        return b.apply<MulOp>(before, Value(loop.getStep()));
      };
      loop.setLowerBound(startOf(share));
      loop.setUpperBound(
          b.apply<MinOp>(startOf(b.apply<AddOp>(share, b.index(1))), end));
      for (OpOperand &start : loop.getInitArgsMutable())
        start.set(
            b.broadcast(b.zero(elementOf(start.get())), start.get().getType()));
      b.setInsertionPointAfter(loop);
      for (Value sum : loop.getResults()) {
        Slot slot =
            addSlot(*kernel, b, sum.getType(), Role::InOut, number, share);
        StoreOp::create(b, sum, slot.view, slot.indices, slot.axes, Value(),
                        Value());
      }
    }
    kernel =
        finished(std::move(kernel), {symbolSize(programs), symbolSize(count)});
    for (scf::ForOp loop : loops)
      if (!llvm::all_of(loop.getResults(), std::mem_fn(&Value::hasOneUse)))
        return {};
    for (AccessOp access : collect<AccessOp>(*kernel))
      if (written.contains(memoryOf(access.getView())))
        return {};
    return kernel;
  }

  Kernel makeHead() {
    Kernel kernel = base->clone();
    SmallVector<Attribute> grid(kernel->getGrid().getValue());
    grid[axis] = symbolSize(head);
    kernel->addSizeInput(head);
    return finished(std::move(kernel), grid);
  }

  /// It loads `batch` shares at once, if registers allow.
  Kernel makeFinish(int64_t batch) {
    Value number;
    Kernel kernel = openTail(number);
    Attribute rows;
    for (scf::ForOp loop : findProductLoops(*kernel)) {
      TileBuilder b(loop);
      for (auto [result, start] :
           llvm::zip(loop.getResults(), loop.getInitArgs())) {
        Type type = result.getType();
        rows = shapeOf(type).front();
        // Only the many shares of a narrow result would lose accuracy in f32.
        Type wide = isNarrow && elementOf(type).isF32() ? b.getF64Type()
                                                        : elementOf(type);
        Value first = b.index(0), end = b.size(symbolSize(count)),
              step = b.index(batch);
        auto adding =
            scf::ForOp::create(b, first, end, step, b.cast(start, wide),
                               [](OpBuilder &, Location, Value, ValueRange) {});
        TileBuilder inside(loop.getLoc(), b.getContext());
        inside.setInsertionPointToStart(adding.getBody());
        Slot slot = addSlot(*kernel, inside, type, Role::In, number, {});
        Value total = adding.getRegionIterArgs()[0];
        for (int64_t next = 0; next < batch; ++next) {
          slot.indices[1] =
              inside.apply<AddOp>(adding.getInductionVar(), inside.index(next));
          Value share =
              LoadOp::create(inside, type, slot.view, slot.indices, slot.axes,
                             inside.zero(elementOf(type)), Value(), Value());
          total = inside.apply<AddOp>(total, inside.cast(share, wide));
        }
        scf::YieldOp::create(inside, total);
        result.replaceAllUsesWith(b.cast(adding.getResult(0), elementOf(type)));
      }
      loop.erase();
    }
    eraseDeadOps(*kernel);
    Count strips = cutIntoStrips(*kernel, rows);
    if (isOne(strips.size) && batch > 1 && batch * accumulators() > kFullTile)
      return makeFinish(batch / 2);
    return finished(std::move(kernel), {symbolSize(programs), strips.size});
  }

  /// Spreads each tile over the grid's second axis, if its rows have nothing to
  /// do with one another. Returns the extent of that axis.
  Count cutIntoStrips(KernelOp kernel, Attribute rows) {
    int64_t stripElements = isNarrow ? 256 : 1024;
    MadeLoops made;
    Roller roller(kernel, rows, made);
    std::optional<int64_t> across =
        asConstant(fixed.apply(all.mostElements(kernel, rows).size));
    if (isOne(rows) || !across || failed(roller.plan(/*quietly=*/true)) ||
        !roller.isElementwise())
      return all.count(1);
    Count height = all.count(static_cast<int64_t>(llvm::bit_floor<uint64_t>(
        std::max<int64_t>(stripElements / *across, 2))));
    TileBuilder b(&kernel.getBody()->front());
    Value step = b.size(height.size);
    Value begin =
        b.apply<MulOp>(Value(ProgramIdOp::create(b, b.getI64Type(), 1)), step);
    roller.emit(height.size, begin, b.apply<AddOp>(begin, step));
    return Count{rows}.cdiv(height);
  }

  Alternatives &all;
  Kernel base;
  bool splits, isNarrow;
  int64_t narrow;
  StringAttr head, count, programs;
  /// The grid's axis that is cut.
  size_t axis;
  Substitution fixed;
};
} // namespace

void offerShares(Alternatives &all, bool mayBeNarrow) {
  if (findProductLoops(all.kernel).empty())
    return;
  SmallVector<DotOp> dots = collect<DotOp>(all.kernel);
  Type element = elementOf(dots.front().getA());
  bool maySplit = mayBeSplit(dots.front());
  if (llvm::any_of(dots, [&](DotOp dot) {
        return elementOf(dot.getA()) != element || mayBeSplit(dot) != maySplit;
      }))
    return;
  bool isKnown = !maySplit || !isa<SymbolType>(element);
  Value bits = isKnown ? Value() : bitsOf(all, element);
  for (bool splits : {false, true})
    for (int64_t narrow : {int64_t(0), kTinyExtent, kNarrowExtent})
      if ((isKnown ? splits == maySplit : bits != nullptr) &&
          (!narrow || mayBeNarrow) && (narrow != kTinyExtent || splits))
        Sharer(all, splits, narrow).offer([&] {
          HostBody &b = all.host();
          return bits ? b.apply<EqOp>(bits, b.index(splits ? 32 : 16))
                      : Value();
        });
}

} // namespace tilewright::tile
