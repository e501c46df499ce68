//===- Sweeps.cpp - Products whose results are summed away ----------------===//
//
// A kernel sweeps an extent if a dot's result has it and no store does, as the
// keys of attention or the classes of a loss. It becomes one loop, in one of
// three ways:
//
//     swept:           the loop, over what the indices in its masks leave
//     reach, bounded:  an earlier kernel finds what masks that need data leave
//     parts, combine:  few programs share out the loop, and their results are
//                      combined in a fixed order
//
//===----------------------------------------------------------------------===//

#include "dialect/tile/Verify.h"
#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/CostModel.h"
#include "passes/op/Specialize.h"
#include "passes/product/Dots.h"
#include "passes/product/Products.h"
#include "passes/shape/Masks.h"
#include "passes/shape/Rescale.h"
#include "passes/shape/Roller.h"

#include "mlir/Analysis/SliceAnalysis.h"

using namespace mlir;

namespace tilewright::tile {

using Kernel = Alternatives::Kernel;

Attribute sweptExtent(KernelOp kernel) {
  SmallVector<AccessOp> accesses = collect<AccessOp>(kernel);
  for (DotOp dot : collect<DotOp>(kernel))
    for (Attribute extent : shapeOf(dot.getType()))
      if (isSetByCall(kernel, extent) &&
          llvm::none_of(accesses, [&](AccessOp access) {
            return writes(access) && !isPlainSum(access) &&
                   llvm::is_contained(shapeOf(access.getData()), extent);
          }))
        return extent;
  return {};
}

/// Erases the effects of `kernel`, with all that only they need.
static void eraseEffects(KernelOp kernel, ArrayRef<Operation *> effects) {
  for (Operation *op : llvm::reverse(effects)) {
    op->dropAllUses();
    op->erase();
  }
  eraseDeadOps(kernel);
}

static SmallVector<Operation *> effectsOf(KernelOp kernel) {
  SmallVector<Operation *> effects;
  for (Operation &op : *kernel.getBody())
    if (!wouldOpBeTriviallyDead(&op))
      effects.push_back(&op);
  return effects;
}

namespace {
class Sweeper {
public:
  Sweeper(Alternatives &all, Attribute extent)
      : all(all), base(all.copy()), extent(extent) {}

  /// Returns the kernels that have the loop, for further offers.
  SmallVector<KernelOp> offer() {
    rescaleSums(*base, extent);
    Roller roller(*base, extent, made);
    if (failed(roller.plan(/*quietly=*/true)) || roller.groups().empty())
      return {};
    sinks = roller.groups().front();
    SmallVector<Claim> masks = roller.masksOf(0);
    SmallVector<KernelOp> looped;
    if (roller.groups().size() == 1 && isPlain() && !dividesTunables(*base)) {
      // Few programs often have few rows too, and then small tiles do.
      Substitution small = fixedTunables(kLeastDotExtent),
                   large = fixedTunables(kLongestChunk);
      if (small.sizes != large.sizes)
        offerParts("few_", small, large);
      offerParts("", large, large);
      for (Claim mask : masks)
        if (looped.empty() && needsData(mask))
          looped = offerBounded(mask);
    }
    std::pair<std::string, Kernel> swept = {"swept", base->clone()};
    roll(*swept.second);
    looped.append(all.offer({{Count{extent}, all.threshold(kLeastLength)}},
                            swept, Substitution()));
    return looped;
  }

private:
  static constexpr int64_t kLongestChunk = 128,
                           kLeastLength = kLongestChunk + 1;

  /// Whether the loop only sums, runs once, and reads nothing that is written.
  bool isPlain() {
    SmallVector<AccessOp> accesses = collect<AccessOp>(*base);
    return llvm::all_of(sinks,
                        [&](Operation *sink) {
                          auto dot = dyn_cast<DotOp>(sink);
                          return sink->getBlock() == base->getBody() &&
                                 (dot ? isZeroConstant(dot.getAcc())
                                      : isa<ReduceOp>(sink)) &&
                                 shapeOf(sink->getResult(0)).size() + 2 <=
                                     kMaxRank;
                        }) &&
           collect<ScanOp>(*base).empty() &&
           llvm::all_of(effectsOf(*base), std::mem_fn(&Operation::use_empty)) &&
           llvm::all_of(accesses, [&](AccessOp read) {
             return writes(read) ||
                    llvm::none_of(accesses, [&](AccessOp other) {
                      return conflict(read, other);
                    });
           });
  }

  void roll(KernelOp kernel, Value begin = {}, Value limit = {},
            Positions within = {}) {
    // The results of all dots must fit in registers together.
    Count across = all.count(64);
    bool isChained = false;
    int64_t scores = 0;
    for (auto dot : collect<DotOp>(kernel)) {
      scores += llvm::is_contained(shapeOf(dot.getType()), extent) &&
                llvm::none_of(dot->getUsers(), isPlainSum);
      if (depthOf(dot) != extent)
        continue;
      Count columns = {shapeOf(dot.getType()).back()};
      across = isChained ? across.with(SizeKind::Add, columns) : columns;
      isChained = true;
    }
    bool isKnown = asConstant(across.size) || isSetByCall(kernel, across.size);
    if (!isKnown)
      across = all.count(256);
    // Two warpgroups have registers for so many columns, and shared memory for
    // chunks of so many elements.
    constexpr int64_t mostColumns = 384, mostLoaded = 16384;
    scores = std::max<int64_t>(scores, 1);
    Count fitting = isChained ? all.count(mostColumns)
                                        .with(SizeKind::Sub, across)
                                        .atLeast(kLongestChunk / 2 * scores) /
                                    scores
                              : all.count(2 * kLongestChunk / scores);
    Attribute chunk = all.addTunable(
        kernel, "BN", 16, isChained ? kLongestChunk : 2 * kLongestChunk,
        (all.threshold(mostLoaded, 16) / across).atMost(fitting));
    Roller roller(kernel, extent, made);
    // It has only some of the ops of one that could be rolled.
    if (succeeded(roller.plan(/*quietly=*/false))) {
      roller.keepWithin(within);
      roller.emit(chunk, begin, limit);
    }
  }

  /// Scratch is laid out by programs, so all kernels must have the same ones.
  /// Each tunable gets its default, at most `most`.
  Substitution fixedTunables(int64_t most) {
    Substitution fixed;
    for (ChoiceAttr tunable : base->getTunables().getAsRange<ChoiceAttr>()) {
      Attribute name = symbolSize(tunable.getName());
      fixed.sizes[tunable.getName()] =
          all
              .count(choiceAtMost(
                  tunable,
                  std::min(asConstant(all.typical({name}).size).value_or(most),
                           most)))
              .size;
    }
    return fixed;
  }

  Kernel copyWith(const Substitution &fixed, IRMapping &copies) {
    Kernel kernel = cast<KernelOp>(base.get()->clone(copies));
    Alternatives::fixTunables(*kernel, fixed);
    return kernel;
  }

  static SetVector<Operation *> makersOf(Value value) {
    SetVector<Operation *> makers;
    BackwardSliceOptions options;
    options.inclusive = options.omitBlockArguments = true;
    options.omitUsesFromAbove = false;
    std::ignore = getBackwardSlice(value, &makers, options);
    return makers;
  }

  /// Whether the mask compares tiles that are read, and needs no product.
  static bool needsData(Claim mask) {
    SetVector<Operation *> makers = makersOf(mask.condition);
    return llvm::none_of(makers, llvm::IsaPred<DotOp, scf::ForOp>) &&
           llvm::any_of(makers, [](Operation *op) {
             return isa<LoadOp, GatherOp>(op) &&
                    isa<TileType>(op->getResult(0).getType());
           });
  }

  /// Whether the call gives a view that the mask reads, as a value of the host
  /// body. Null if it is sure to.
  Value hasData(Claim mask) {
    HostBody &b = all.host();
    Value any;
    for (Operation *op : makersOf(mask.condition)) {
      auto read = dyn_cast<AccessOp>(op);
      if (!read || !isa<TileType>(read.getData().getType()))
        continue;
      if (!paramOf(read.getView()).getOptional())
        return {};
      Value given = PresentOp::create(b, b.getI1Type(), b.own(read.getView()));
      any = any ? b.apply<OrOp>(any, given) : given;
    }
    return any;
  }

  SmallVector<KernelOp> offerBounded(Claim mask) {
    Substitution fixed = fixedTunables(kLongestChunk);
    // Programs that have the same mask, such as those of all heads, share it.
    Shape grid(base->getGrid().size(), all.count(1).size);
    for (Operation *op : makersOf(mask.condition))
      if (auto id = dyn_cast<ProgramIdOp>(op))
        grid[id.getAxis()] = fixed.apply(base->getGrid()[id.getAxis()]);
    Shape shape(grid);
    shape.push_back(all.count(2).size);
    auto access = [&](KernelOp kernel, TileBuilder &b, Role role) {
      SmallVector<Value> indices;
      for (auto [axis, length] : llvm::enumerate(grid))
        indices.push_back(isOne(length)
                              ? b.index(0)
                              : ProgramIdOp::create(b, b.getI64Type(), axis));
      indices.emplace_back();
      return std::pair(
          Alternatives::addScratch(
              kernel, all.fresh("reach"),
              ViewType::get(b.getContext(), shape, b.getI64Type(), 0), role),
          indices);
    };

    IRMapping copies;
    Kernel reach = copyWith(fixed, copies), bounded = reach->clone();
    SmallVector<Operation *> effects = effectsOf(*reach);
    Builder b(*base);
    TileBuilder end(base->getLoc(), reach->getBody(), reach->getBody()->end());
    auto [view, indices] = access(*reach, end, Role::InOut);
    for (int64_t side : {0, 1}) {
      indices.back() = end.index(side);
      StoreOp::create(
          end, farthest(end, {copies.lookup(mask.condition), mask.truth}, side),
          view, indices, ArrayRef<int32_t>(), Value(), Value());
    }
    eraseEffects(*reach, effects);
    reach->setGridAttr(b.getArrayAttr(grid));

    TileBuilder start(&bounded->getBody()->front());
    std::tie(view, indices) = access(*bounded, start, Role::In);
    Positions within;
    for (Value *bound : {&within.first, &within.end}) {
      indices.back() = start.index(bound == &within.end);
      *bound =
          LoadOp::create(start, b.getI64Type(), view, indices,
                         ArrayRef<int32_t>(), start.index(0), Value(), Value());
    }
    roll(*bounded, {}, {}, within);
    std::array<std::pair<std::string, Kernel>, 2> kernels = {
        {{"reach", std::move(reach)}, {"bounded", std::move(bounded)}}};
    SmallVector<KernelOp> added =
        all.offer({{Count{extent}, all.threshold(8 * kLongestChunk, 40)}},
                  kernels, Substitution(), hasData(mask));
    return {added.empty() ? added.begin() : added.begin() + 1, added.end()};
  }

  /// The first position at which the mask leaves an element, or the one after
  /// the last.
  Value farthest(TileBuilder &b, Claim mask, bool isEnd) const {
    ShapeRef shape = shapeOf(mask.condition);
    unsigned axis = llvm::find(shape, extent) - shape.begin();
    Value any = mask.truth ? mask.condition : b.apply<NotOp>(mask.condition);
    for (unsigned other : llvm::seq<unsigned>(shape.size()))
      if (other != axis && !isOne(shape[other]))
        any = b.reduce(OrOp::getOperationName(), any, b.zero(b.getI1Type()),
                       other);
    Value none = b.index(isEnd ? 0 : kMaxSize),
          at = b.apply<AddOp>(b.iota(any.getType(), axis), b.index(isEnd));
    return ReshapeOp::create(
        b, b.getI64Type(),
        b.reduce(isEnd ? MaxOp::getOperationName() : MinOp::getOperationName(),
                 b.apply<SelectOp>(any, at, none), none, axis));
  }

  /// A copy whose grid has one axis, for the author's programs.
  Kernel flattened(const Substitution &fixed, IRMapping &copies,
                   Value &program) {
    Kernel kernel = copyWith(fixed, copies);
    SmallVector<ProgramIdOp> ids = collect<ProgramIdOp>(*kernel);
    TileBuilder b(&kernel->getBody()->front());
    program = ProgramIdOp::create(b, b.getI64Type(), 0);
    Alternatives::renumberPrograms(*kernel, ids, b, program);
    kernel->setGridAttr(b.getArrayAttr(all.programsOf(*kernel).size));
    return kernel;
  }

  /// Has a result for each program and part.
  Value scratchFor(KernelOp kernel, Value result, size_t number, Role role) {
    Shape shape = {symbolSize(all.fresh("PROGRAMS")),
                   symbolSize(all.fresh("PARTS"))};
    llvm::append_range(shape, shapeOf(result));
    return Alternatives::addScratch(
        kernel, all.fresh("parts_" + Twine(number)),
        ViewType::get(result.getContext(), shape, elementOf(result), 0), role);
  }

  Kernel makeParts(const Substitution &fixed) {
    IRMapping copies;
    Value program;
    Kernel kernel = flattened(fixed, copies, program);
    SmallVector<Operation *> effects = effectsOf(*kernel);
    TileBuilder b(&kernel->getBody()->front());
    Count length = {symbolSize(all.fresh("LENGTH"))};
    Value part = ProgramIdOp::create(b, b.getI64Type(), 1);
    b.setInsertionPointToEnd(kernel->getBody());
    size_t number = 0;
    for (Operation *sink : sinks) {
      for (Value result : copies.lookup(sink)->getResults()) {
        Value view = scratchFor(*kernel, result, number++, Role::InOut);
        SmallVector<Value> indices = {program, part};
        indices.resize(shapeOf(view).size(), b.index(0));
        StoreOp::create(b, result, view, indices,
                        defaultAxes(view, result.getType()), Value(), Value());
      }
    }
    eraseEffects(*kernel, effects);
    kernel->addSizeInput(all.fresh("LENGTH"));
    kernel->setGridAttr(b.getArrayAttr(
        {kernel->getGrid()[0], Count{extent}.cdiv(length).size}));
    b.setInsertionPointAfterValue(part);
    Value begin = b.apply<MulOp>(part, b.size(length.size));
    roll(*kernel, begin, b.apply<AddOp>(begin, b.size(length.size)));
    return kernel;
  }

  Kernel makeCombination(const Substitution &fixed) {
    IRMapping copies;
    Value program;
    Kernel kernel = flattened(fixed, copies, program);
    TileBuilder b(copies.lookup(sinks.back()));
    SmallVector<std::pair<RunningMax, Value>> weights;
    SmallVector<std::pair<Operation *, SmallVector<Value>>> totals;
    size_t number = 0;
    for (Operation *original : sinks) {
      Operation *sink = copies.lookup(original);
      SmallVector<Value> parts;
      for (Value result : sink->getResults()) {
        Value view = scratchFor(*kernel, result, number++, Role::In);
        Type type = valueType(shapeOf(view).drop_front(), elementOf(view));
        SmallVector<Value> indices = {program};
        indices.resize(shapeOf(view).size(), b.index(0));
        parts.push_back(
            LoadOp::create(b, type, view, indices, defaultAxes(view, type),
                           b.zero(elementOf(view)), Value(), Value()));
      }
      for (auto &[running, weight] : weights)
        if (running.scales(sink))
          parts[0] = b.apply<MulOp>(parts[0], alongParts(b, weight, parts[0]));
      SmallVector<Value> combined = combine(b, sink, parts);
      if (std::optional<RunningMax> running =
              RunningMax::of(sink->getResult(0)))
        weights.emplace_back(*running,
                             running->decay(b, parts[0], combined[0]));
      for (auto [tile, result] : llvm::zip(combined, sink->getResults()))
        tile = ReshapeOp::create(b, result.getType(), tile);
      totals.emplace_back(sink, combined);
    }
    for (auto &[sink, tiles] : totals)
      sink->replaceAllUsesWith(tiles);
    eraseDeadOps(*kernel);
    return kernel;
  }

  /// `weight`, with as many axes as `like`, which a batch may have given more.
  static Value alongParts(TileBuilder &b, Value weight, Value like) {
    Shape shape(shapeOf(weight));
    shape.insert(shape.begin() + 1, shapeOf(like).size() - shape.size(),
                 constantSize(b.getContext(), 1));
    return ReshapeOp::create(b, valueType(shape, elementOf(weight)), weight);
  }

  /// Reduces the results of `sink` for all parts along their first axis.
  static SmallVector<Value> combine(TileBuilder &b, Operation *sink,
                                    ValueRange parts) {
    if (isa<DotOp>(sink))
      return {b.reduce(AddOp::getOperationName(), parts[0],
                       b.zero(elementOf(parts[0])), 0)};
    auto op = cast<ReduceOp>(b.clone(*sink));
    op.setAxis(0);
    op.getInputsMutable().assign(parts);
    for (auto [result, tile] : llvm::zip(op.getResults(), parts))
      result.setType(valueType(reducedShape(tile, 0), elementOf(tile)));
    return op.getResults();
  }

  /// Only if there are no more programs with `fixed` than with `usual`.
  void offerParts(const std::string &kind, const Substitution &fixed,
                  const Substitution &usual) {
    std::array<std::pair<std::string, Kernel>, 2> kernels = {
        {{kind + "parts", makeParts(fixed)},
         {kind + "combine", makeCombination(fixed)}}};
    Count programs = all.programsOf(*kernels[1].second), whole = {extent};
    constexpr int64_t grain = 2 * kLongestChunk;
    Count length =
        whole.cdiv(all.count(2 * kNominalSms).cdiv(programs.atLeast(1)))
            .cdiv(grain)
            .atLeast(1)
            .with(SizeKind::Mul, grain);
    Substitution sizes;
    sizes.sizes = {{all.fresh("LENGTH"), length.size},
                   {all.fresh("PARTS"), whole.cdiv(length).size},
                   {all.fresh("PROGRAMS"), programs.size}};
    all.offer(
        {{whole, all.threshold(4 * grain, grain + 1)},
         {Count{usual.apply(all.programsOf(*base).size)}.atMost(kNominalSms),
          programs}},
        kernels, sizes);
  }

  Alternatives &all;
  Kernel base;
  Attribute extent;
  MadeLoops made;
  Roller::Ops sinks;
};
} // namespace

SmallVector<KernelOp> offerSweeps(Alternatives &all) {
  Attribute extent = sweptExtent(all.kernel);
  return extent ? Sweeper(all, extent).offer() : SmallVector<KernelOp>();
}

} // namespace tilewright::tile
