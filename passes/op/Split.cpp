//===- Split.cpp - Dealing a long axis out to many programs ---------------===//
//
// Rolling turns an extent into loops, one for each group of sinks (Roller.h).
// Here each of those loops is a kernel, whose programs take one part of the
// extent each:
//
//     v = load x[0:N];  s = reduce add v;  store v / s, y[0:N]
//
//     parts1:   store (reduce add x[part]), partial[part]
//     combine1: store (reduce add partial[:]), total
//     parts2:   store x[part] / total, y[part]
//
// Every kernel is a copy of the author's, less what it does not need. The parts
// are combined in a fixed order, so results repeat from run to run.
//
//===----------------------------------------------------------------------===//

#include "dialect/tile/Verify.h"
#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/Notes.h"
#include "passes/op/Alternatives.h"
#include "passes/op/Chain.h"
#include "passes/op/Specialize.h"
#include "passes/shape/Moments.h"
#include "passes/shape/Rescale.h"
#include "passes/shape/Roller.h"
#include "passes/shape/Scans.h"

using namespace mlir;

namespace tilewright::tile {

using Kernel = Alternatives::Kernel;

/// The elements that a trip of a part's loop takes, and the most that it may
/// have to.
static constexpr int64_t kTripElements = 4096, kMostAcross = 16384;

/// Whether `extent` runs along the last axis of a view that is read or written.
static bool runsAlongRows(KernelOp kernel, Attribute extent) {
  return llvm::any_of(collect<AccessOp>(kernel), [&](AccessOp access) {
    ShapeRef shape = shapeOf(access.getData());
    std::optional<ArrayRef<int32_t>> axes = blockAxes(access);
    size_t at = llvm::find(shape, extent) - shape.begin();
    return at < shape.size() && access.getIndices().size() > 1 &&
           (axes ? size_t((*axes)[at]) + 1 == access.getIndices().size()
                 : at + 1 == shape.size());
  });
}

/// The time that `kernel` takes for each element along `extent`, in loads of
/// four bytes, rounded down to a power of two.
static int64_t effortAlong(KernelOp kernel, Attribute extent) {
  // In f32 additions, as an H100 runs them.
  constexpr int64_t access = 16, function = 8, wideFunction = 64;
  int64_t total = 0;
  for (Operation *op : collect(kernel)) {
    if (auto accessed = dyn_cast<AccessOp>(op)) {
      if (llvm::is_contained(shapeOf(accessed.getData()), extent))
        total += access;
    } else if (auto each = dyn_cast<ElementwiseOp>(op);
               each && llvm::is_contained(shapeOf(op->getResult(0)), extent)) {
      Type element = elementOf(op->getResult(0));
      ElementwiseKind kind = each.getKind();
      bool isSlow = isFloatOnly(kind) && kind != ElementwiseKind::Fma;
      total += element.isF64()
                   ? (isSlow || kind == ElementwiseKind::Div ? wideFunction : 2)
               : isSlow ? function
                        : 1;
    }
  }
  return static_cast<int64_t>(
      llvm::bit_floor<uint64_t>(std::clamp<int64_t>(total / access, 1, 64)));
}

/// Scratch is laid out by programs, so all kernels must have the same ones.
/// Tiles get wide enough to read whole lines, and no larger.
static LogicalResult fixTunables(KernelOp kernel) {
  constexpr int64_t lineElements = 64;
  if (dividesTunables(kernel))
    return failure();
  Substitution fixed;
  for (ChoiceAttr tunable : kernel.getTunables().getAsRange<ChoiceAttr>()) {
    bool isInner = runsAlongRows(kernel, symbolSize(tunable.getName()));
    fixed.sizes[tunable.getName()] = constantSize(
        kernel.getContext(), choiceAtMost(tunable, isInner ? lineElements : 0));
  }
  Alternatives::fixTunables(kernel, fixed);
  return success();
}

namespace {
class Splitter {
public:
  Splitter(Alternatives &all, KernelOp source, Attribute extent)
      : all(all), base(source.clone()), extent(extent),
        parts(all.fresh("PARTS")), length(all.fresh("LENGTH")),
        programs(all.fresh("PROGRAMS")) {}

  LogicalResult plan() {
    effort = effortAlong(*base, extent);
    postponeUses(*base->getBody(), extent);
    rescaleSums(*base, extent);
    mergeVariances(*base, extent);
    for (ScanOp scan : collect<ScanOp>(*base)) {
      if (shapeOf(scan.getInputs()[0])[scan.getAxis()] != extent)
        continue;
      TileBuilder b(scan);
      ReduceOp total = totalOf(b, scan);
      seedScan(scan, total.getResults());
      scans[total] = scan;
    }
    MadeLoops none;
    Roller roller(*base, extent, none);
    if (failed(roller.plan(/*quietly=*/true)) || roller.groups().empty())
      return failure();
    groups.assign(roller.groups().begin(), roller.groups().end());
    for (auto [number, sinks] : llvm::enumerate(groups)) {
      for (Operation *sink : sinks) {
        if (sink->getBlock() != base->getBody() ||
            (isa<ReduceOp>(sink) &&
             shapeOf(sink->getOperand(0)).size() == kMaxRank))
          return failure();
        groupOf[sink] = number;
        if (isa<ReduceOp>(sink))
          lastReducing = number;
      }
    }
    return success(groups.size() <= kMostRounds && effectsAreIndependent());
  }

  /// The cheaper split comes first: with fewer kernels or, failing that, with a
  /// later reduction, which leaves less to combine.
  std::pair<size_t, int64_t> cost() {
    return {groups.size() + lastReducing.has_value(),
            -std::distance(base->getBody()->begin(),
                           groups.front().front()->getIterator())};
  }

  void offer(bool isLastResort) {
    if (groups.size() == 2 && groups[0].size() == 1 && lastReducing == 0 &&
        scans.contains(groups[0][0]) && !scans[groups[0][0]].getReverse() &&
        llvm::none_of(*base->getBody(),
                      [&](Operation &op) { return isLoneEffect(&op); }))
      offerChain(all, *base, extent, cast<ReduceOp>(groups[0][0]));
    SmallVector<std::pair<std::string, Kernel>> kernels;
    Count results = all.count(0);
    for (auto [number, sinks] : llvm::enumerate(groups)) {
      std::string round = groups.size() > 1 ? std::to_string(number + 1) : "";
      kernels.emplace_back("parts" + round, makeParts(number));
      if (llvm::none_of(sinks, llvm::IsaPred<ReduceOp>))
        continue;
      kernels.emplace_back("combine" + round, makeCombination(number));
      for (Operation *sink : sinks)
        if (isa<ReduceOp>(sink))
          results = results.atLeast(elementsOf(sink->getResult(0)));
    }
    if (!lastReducing && llvm::any_of(*base->getBody(), [&](Operation &op) {
          return isLoneEffect(&op);
        }))
      kernels.emplace_back("rest", makeCombination(groups.size()));

    // A part must be worth a block, and far more work than combining it is.
    Count whole = {extent}, across = all.mostElements(*base, extent),
          count = all.programsOf(*base);
    Count shortest = all.threshold(2 * tripElements())
                         .atLeast(results * all.threshold(16))
                         .cdiv(across);
    if (runsAlongRows(*base, extent))
      shortest = shortest.atLeast(all.threshold(64));
    Count each = whole.cdiv(all.threshold(2 * kProgramsToFill, 8).cdiv(count))
                     .atLeast(shortest);
    // Whole trips if their length is known, and else at least whole vectors.
    Count grain = asConstant(across.size)
                      ? all.threshold(static_cast<int64_t>(
                            llvm::bit_floor<uint64_t>(std::max<int64_t>(
                                tripElements() / *asConstant(across.size), 1))))
                      : (each / 64)
                            .atMost(1)
                            .with(SizeKind::Mul, 15)
                            .with(SizeKind::Add, 1);
    each = each.cdiv(grain).with(SizeKind::Mul, grain);
    Substitution sizes;
    sizes.sizes = {{length, each.size},
                   {parts, whole.cdiv(each).size},
                   {programs, count.size}};

    // Each round reads the tile again, so several pay only if it would not stay
    // on the chip either. A scan that is rolled reads it just once.
    Count work = whole * across;
    bool rereads = groups.size() > 1;
    all.offer({{work, all.threshold(!scans.empty() ? 1 << 16
                                    : rereads      ? (1 << 18) + 1
                                                   : (1 << 17) / effort)},
               {all.count(!scans.empty() ? 48
                          : rereads      ? 128
                                         : kProgramsToFill / 4),
                count},
               {count * work, all.threshold((1 << 19) / effort)},
               {all.count(kMostAcross), across},
               {whole / shortest * count,
                isLastResort ? count * all.count(2)
                             : all.threshold(kProgramsToFill / 4, 4)}},
              kernels, sizes);
  }

private:
  static constexpr size_t kMostRounds = 4;

  /// Fewer where arithmetic, not memory, takes the time, or where the partial
  /// results of a trip's elements would leave room for few blocks.
  int64_t tripElements(bool isPart = true) const {
    constexpr int64_t manyWords = 4;
    int64_t words = 0;
    for (ArrayRef<Operation *> sinks : groups) {
      int64_t own = 0;
      for (Operation *sink : sinks)
        for (Type type : sink->getResultTypes())
          if (isa<ReduceOp>(sink))
            own += elementOf(type).isF64() || elementOf(type).isInteger(64) ? 2
                                                                            : 1;
      words = std::max(words, own);
    }
    return kTripElements /
           std::max(effort / 4, isPart && words >= manyWords ? manyWords : 1);
  }

  Count elementsOf(Value tile) const {
    Count elements = all.count(1);
    for (Attribute each : shapeOf(tile))
      elements = elements * Count{each};
    return elements;
  }

  /// An op with an effect that does not run along the extent.
  bool isLoneEffect(Operation *op) const {
    return !groupOf.contains(op) && !wouldOpBeTriviallyDead(op);
  }

  /// Writes run once each, in whichever kernel suits them, so their order must
  /// not matter. Only the lone effects stay together.
  bool effectsAreIndependent() {
    for (Operation &op : *base->getBody())
      if (isLoneEffect(&op) && !op.use_empty())
        return false;
    SmallVector<AccessOp> accesses = collect<AccessOp>(*base);
    for (AccessOp write : llvm::make_filter_range(
             accesses, [](AccessOp op) { return writes(op); })) {
      bool isLast =
          groupOf.contains(write) && groupOf[write] + 1 == groups.size();
      for (AccessOp other : accesses)
        if (other != write && conflict(write, other) &&
            !(isLoneEffect(write) && isLoneEffect(other)) &&
            !(isLast && !writes(other) && samePlace(write, other)))
          return false;
    }
    return true;
  }

  /// One kernel of the split, as it is being made.
  struct Stage {
    Kernel kernel;
    IRMapping copies;
    /// Which of the author's programs this is, and which part of it.
    Value program, part;
  };

  /// The scratch for one result of a reduction: a value for each part, or their
  /// total.
  Value scratchFor(Stage &stage, ReduceOp reduce, unsigned result, bool isTotal,
                   Role role) {
    Shape shape = {symbolSize(programs)};
    llvm::append_range(shape, shapeOf(reduce.getResult(result)));
    if (!isTotal || scans.contains(reduce))
      shape[reduce.getAxis() + 1] = symbolSize(parts);
    size_t group = groupOf[reduce],
           index = llvm::find(groups[group], reduce) - groups[group].begin();
    return Alternatives::addScratch(
        *stage.kernel,
        all.fresh((isTotal ? "total_" : "parts_") + Twine(group) + "_" +
                  Twine(index) + "_" + Twine(result)),
        ViewType::get(reduce.getContext(), shape,
                      elementOf(reduce.getResult(result)), 0),
        role);
  }

  /// Where the tile of `part` is in such scratch, and the axes that it runs
  /// along.
  std::pair<SmallVector<Value>, SmallVector<int32_t>>
  placeOf(TileBuilder &b, const Stage &stage, ReduceOp reduce,
          Value part) const {
    auto rank = static_cast<int32_t>(shapeOf(reduce.getResult(0)).size());
    SmallVector<Value> indices(rank + 1, b.index(0));
    indices[0] = stage.program;
    if (part)
      indices[reduce.getAxis() + 1] = part;
    return {indices, llvm::to_vector(llvm::seq_inclusive(1, rank))};
  }

  SmallVector<Value> read(TileBuilder &b, Stage &stage, ReduceOp reduce,
                          bool isTotal, Value part) {
    auto [indices, axes] = placeOf(b, stage, reduce, part);
    auto copy = cast<ReduceOp>(stage.copies.lookup(reduce.getOperation()));
    SmallVector<Value> tiles;
    for (auto [index, result, init] :
         llvm::enumerate(reduce.getResults(), reduce.getInits())) {
      Value view = scratchFor(stage, reduce, index, isTotal, Role::In);
      Type type = isTotal
                      ? result.getType()
                      : valueType(shapeOf(view).drop_front(), init.getType());
      tiles.push_back(LoadOp::create(b, type, view, indices, axes,
                                     copy.getInits()[index], Value(), Value()));
    }
    return tiles;
  }

  void write(Stage &stage, ReduceOp reduce, Operation *maker, bool isTotal,
             Value part) {
    TileBuilder b(maker);
    b.setInsertionPointToEnd(maker->getBlock());
    auto [indices, axes] = placeOf(b, stage, reduce, part);
    for (OpResult result : maker->getResults())
      StoreOp::create(b, result,
                      scratchFor(stage, reduce, result.getResultNumber(),
                                 isTotal, Role::InOut),
                      indices, axes, Value(), Value());
  }

  /// A copy of the kernel that reads the totals of the rounds before `round`,
  /// and has only the effects that `keeps` picks.
  Stage open(size_t round, bool hasParts,
             function_ref<bool(Operation *)> keeps) {
    Stage stage;
    stage.kernel = cast<KernelOp>(base.get()->clone(stage.copies));
    KernelOp kernel = *stage.kernel;
    SmallVector<ProgramIdOp> ids = collect<ProgramIdOp>(kernel);
    TileBuilder b(&kernel.getBody()->front());
    stage.program = ProgramIdOp::create(b, b.getI64Type(), 0);
    stage.part =
        hasParts ? ProgramIdOp::create(b, b.getI64Type(), 1) : b.index(0);
    Alternatives::renumberPrograms(kernel, ids, b, stage.program);
    kernel.setGridAttr(b.getArrayAttr(all.programsOf(kernel).size));

    for (Operation &op : *base->getBody()) {
      auto reduce = dyn_cast<ReduceOp>(op);
      if (reduce && groupOf.contains(&op) && groupOf[&op] < round) {
        Operation *copy = stage.copies.lookup(&op);
        b.setInsertionPoint(copy);
        // A scan goes on from the running total of the part before.
        ScanOp scan = scans.lookup(reduce);
        copy->replaceAllUsesWith(
            read(b, stage, reduce, /*isTotal=*/true,
                 scan ? b.apply<AddOp>(stage.part,
                                       b.index(scan.getReverse() ? 1 : -1))
                      : Value()));
      } else if (!wouldOpBeTriviallyDead(&op) && !keeps(&op)) {
        stage.copies.lookup(&op)->erase();
      }
    }
    return stage;
  }

  /// Rolls `over` in a stage that has its effects.
  void roll(Stage &stage, Attribute over, bool isPart) {
    KernelOp kernel = *stage.kernel;
    eraseDeadOps(kernel);
    int64_t elements =
        llvm::any_of(collect(kernel),
                     [](Operation *op) {
                       return isa<ScanOp>(op) || op->hasAttr(kOrdered);
                     })
            ? 2 * tripElements(isPart)
            : tripElements(isPart);
    Count preferred =
        all.threshold(elements, 16) / all.mostElements(kernel, over);
    // There are only so many parts, and each result of theirs takes registers.
    int64_t results = 0;
    kernel.walk([&](ReduceOp op) { results += op.getNumResults(); });
    if (!isPart)
      preferred =
          preferred.atMost(2 * kProgramsToFill / std::max<int64_t>(results, 1));
    Attribute chunk =
        all.addTunable(kernel, "CHUNK", 1, 4 * kTripElements, preferred);
    Value begin, limit;
    if (isPart) {
      TileBuilder b(kernel.getLoc(), kernel.getContext());
      b.setInsertionPointToStart(kernel.getBody());
      begin =
          b.apply<MulOp>(ProgramIdOp::create(b, b.getI64Type(), 1).getResult(),
                         b.size(symbolSize(length)));
      limit = b.apply<AddOp>(begin, b.size(symbolSize(length)));
    }
    MadeLoops made;
    Roller roller(kernel, over, made);
    // It has only some of the ops of one that could be rolled.
    if (succeeded(roller.plan(/*quietly=*/false)))
      roller.emit(chunk, begin, limit);
  }

  /// Runs one group's sinks on each part.
  Kernel makeParts(size_t round) {
    Stage stage = open(round, /*hasParts=*/true, [&](Operation *op) {
      return llvm::is_contained(groups[round], op);
    });
    KernelOp kernel = *stage.kernel;
    for (Operation *sink : groups[round])
      if (auto reduce = dyn_cast<ReduceOp>(sink))
        write(stage, reduce, stage.copies.lookup(sink), /*isTotal=*/false,
              stage.part);
    kernel.addSizeInput(length);
    kernel.setGridAttr(
        ArrayAttr::get(kernel.getContext(),
                       {kernel.getGrid()[0],
                        Count{extent}.cdiv(Count{symbolSize(length)}).size}));
    roll(stage, extent, /*isPart=*/true);
    return std::move(stage.kernel);
  }

  /// Combines the parts of one group's reductions. The last to do so also has
  /// the lone effects.
  Kernel makeCombination(size_t round) {
    Stage stage = open(round, /*hasParts=*/false, [&](Operation *op) {
      return round >= lastReducing.value_or(0) && isLoneEffect(op);
    });
    if (round == groups.size()) {
      eraseDeadOps(*stage.kernel);
      return std::move(stage.kernel);
    }
    for (Operation *sink : groups[round]) {
      auto reduce = dyn_cast<ReduceOp>(sink);
      if (!reduce)
        continue;
      auto copy = cast<ReduceOp>(stage.copies.lookup(sink));
      TileBuilder b(copy);
      SmallVector<Value> tiles = read(b, stage, reduce, /*isTotal=*/false, {});
      copy.getInputsMutable().assign(tiles);
      Operation *maker = copy;
      if (ScanOp scan = scans.lookup(reduce)) {
        auto running =
            cast<ScanOp>(stage.copies.lookup(scan.getOperation())->clone());
        running.getInputsMutable().assign(tiles);
        for (auto [result, tile] : llvm::zip(running.getResults(), tiles))
          result.setType(tile.getType());
        maker = b.insert(running);
      }
      if (round + 1 < groups.size())
        write(stage, reduce, maker, /*isTotal=*/true, {});
    }
    roll(stage, symbolSize(parts), /*isPart=*/false);
    return std::move(stage.kernel);
  }

  Alternatives &all;
  Kernel base;
  Attribute extent;
  StringAttr parts, length, programs;
  int64_t effort = 1;
  SmallVector<Roller::Ops> groups;
  DenseMap<Operation *, size_t> groupOf;
  std::optional<size_t> lastReducing;
  /// For each scan, an ordered reduction stands for all that comes before the
  /// part.
  DenseMap<Operation *, ScanOp> scans;
};
} // namespace

void offerSplits(Alternatives &all) {
  constexpr size_t mostExtents = 4, mostOffers = 2;
  SetVector<Attribute> extents;
  for (AccessOp access : collect<AccessOp>(all.kernel))
    for (Attribute extent : shapeOf(access.getData()))
      if (int64_t length = asConstant(extent).value_or(0);
          isSetByCall(all.kernel, extent) ||
          (length > kMostAcross && llvm::isUInt<32>(length)))
        extents.insert(extent);
  if (extents.empty() || extents.size() > mostExtents || hasDot(all.kernel))
    return;
  Kernel source = all.copy();
  if (failed(fixTunables(*source)))
    return;
  fuseReductions(*source);
  std::vector<std::unique_ptr<Splitter>> splitters;
  for (Attribute extent : extents)
    if (auto splitter = std::make_unique<Splitter>(all, *source, extent);
        succeeded(splitter->plan()))
      splitters.push_back(std::move(splitter));
  llvm::sort(splitters, [](const auto &a, const auto &b) {
    return a->cost() < b->cost();
  });
  splitters.resize(std::min(splitters.size(), mostOffers));
  for (const auto &splitter : splitters)
    splitter->offer(splitter == splitters.back());
}

} // namespace tilewright::tile
