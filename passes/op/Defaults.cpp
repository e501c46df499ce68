//===- Defaults.cpp - The tunables of a call that is not tuned ------------===//
//
// The author's defaults come first. They cannot know how a call's tensors lie
// in memory, nor how large the GPU is, so the compiler adjusts them for that.
//
//===----------------------------------------------------------------------===//

#include "dialect/tile/Size.h"
#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/CostModel.h"
#include "passes/op/Specialize.h"
#include "passes/product/Dots.h"

#include "mlir/Analysis/SliceAnalysis.h"

#include <numeric>

using namespace mlir;

namespace tilewright::tile {

/// For each axis of a view that a read moves along, the extent of the tile's
/// axis that follows it.
static SmallVector<std::pair<Attribute, unsigned>> stepsOf(AccessOp read) {
  SmallVector<std::pair<Attribute, unsigned>> steps;
  if (std::optional<ArrayRef<int32_t>> axes = blockAxes(read)) {
    for (auto [extent, axis] : llvm::zip(shapeOf(read.getData()), *axes))
      steps.emplace_back(extent, axis);
    return steps;
  }
  for (auto [axis, index] : llvm::enumerate(read.getIndices())) {
    SetVector<Operation *> makers;
    BackwardSliceOptions options(
        [](Operation *op) { return !isa<AccessOp>(op); });
    options.inclusive = options.omitBlockArguments = true;
    std::ignore = getBackwardSlice(index, &makers, options);
    for (Operation *iota :
         llvm::make_filter_range(makers, llvm::IsaPred<IotaOp>))
      for (Attribute extent : shapeOf(iota->getResult(0)))
        steps.emplace_back(extent, axis);
  }
  return steps;
}

/// How many elements along `tunable` make a vector, for a read that is
/// contiguous only along it, as of a transposed matrix's rows.
static int64_t elementsOfVector(KernelOp kernel, Attribute tunable,
                                const Specialization &known) {
  constexpr int64_t vectorBytes = 16;
  int64_t most = 1;
  kernel.walk([&](AccessOp read) {
    if (writes(read))
      return;
    auto view = cast<BlockArgument>(read.getView());
    ViewFactsAttr facts =
        known.views.lookup(kernel.getParam(view.getArgNumber()).getName());
    int along = 0, strided = 0;
    for (auto [extent, axis] : stepsOf(read)) {
      if (isOne(extent) ||
          factsOfSize(shapeOf(view)[axis], [&](StringAttr name) {
            return known.sizes.lookup(name);
          }).max <= 1)
        continue;
      bool isUnit = facts && facts.getAxes()[axis].getUnit();
      along += isUnit ? (extent == tunable ? 1 : -int(kMaxRank)) : 0;
      strided += !isUnit;
    }
    auto symbol = dyn_cast<SymbolType>(elementOf(view));
    if (along > 0 && strided)
      most = std::max(most,
                      vectorBytes /
                          byteSize(symbol ? known.types.lookup(symbol.getName())
                                          : elementOf(view)));
  });
  return most;
}

int64_t choiceAtMost(ChoiceAttr tunable, int64_t most) {
  SmallVector<int64_t, 4> values = staticShape(tunable.getValues().getValue());
  llvm::sort(values);
  auto *above = llvm::upper_bound(values, most);
  return above == values.begin() ? *above : *std::prev(above);
}

/// No default tells larger sizes apart.
static constexpr int64_t kLargeSize = 1 << 24;

static bool isBetweenPowers(RangeAttr range) {
  return range.getMin() > 1 && range.getMin() < range.getMax() &&
         range.getMax() < 2 * range.getMin();
}

static int64_t authorsChoice(KernelOp kernel, ChoiceAttr choice,
                             const Specialization &known) {
  if (!choice.getPreferred())
    return staticShape(choice.getValues().getValue()).front();
  // One variant serves a range of sizes, between two powers of two. A dot's
  // tiles must fit at the largest. Other kernels go by the smaller power, since
  // padding takes room but keeps no memory busy. So they do for a width such as
  // 768, which has code of its own.
  bool multiplies = hasDot(kernel);
  return choiceAtMost(
      choice, evaluateSize(choice.getPreferred(), [&](StringAttr name) {
        RangeAttr range = known.sizes.lookup(name);
        int64_t size = std::min(range.getMax(), kLargeSize);
        bool isRagged = isBetweenPowers(range) ||
                        (range.getMin() == size && size % 128 == 0);
        return isRagged && !multiplies
                   ? static_cast<int64_t>(llvm::bit_floor<uint64_t>(size))
                   : size;
      }));
}

static int64_t valueOf(ChoiceAttr tunable, const Specialization &known) {
  return known.sizes.lookup(tunable.getName()).getMin();
}

/// A tile that is contiguous in memory only along a short tunable grows along
/// that to a vector. If another can shrink instead, it grows to a cache line.
static void followMemory(KernelOp kernel, ArrayRef<ChoiceAttr> free,
                         Specialization &known) {
  constexpr int64_t vectorsInLine = 8;
  for (ChoiceAttr tunable : free) {
    int64_t vector =
        elementsOfVector(kernel, symbolSize(tunable.getName()), known);
    int64_t before = valueOf(tunable, known);
    if (before >= vector)
      continue;
    ChoiceAttr longest =
        *llvm::max_element(free, [&](ChoiceAttr a, ChoiceAttr b) {
          return valueOf(a, known) < valueOf(b, known);
        });
    int64_t area = before * valueOf(longest, known), wanted = vector;
    while (longest != tunable && wanted < vectorsInLine * vector &&
           4 * wanted * wanted <= area)
      wanted *= 2;
    int64_t after = choiceAtMost(tunable, wanted);
    if (wanted > vector)
      known.setConstant(longest.getName(), choiceAtMost(longest, area / after));
    known.setConstant(tunable.getName(), after);
  }
}

/// While the programs would leave half of the GPU idle, the largest tunable
/// that the grid depends on is halved.
static void fillGpu(KernelOp kernel, ArrayRef<ChoiceAttr> free,
                    Specialization &known) {
  // wgmma takes 64 rows, and narrow tiles load far more than they multiply.
  constexpr int64_t leastRows = 64, leastColumns = 32;
  auto programs = [&] {
    double count = 1;
    for (Attribute extent : kernel.getGrid())
      count *= double(evaluateSize(extent, [&](StringAttr name) {
        RangeAttr range = known.sizes.lookup(name);
        return std::min(isBetweenPowers(range)
                            ? std::midpoint(range.getMin(), range.getMax())
                            : known.typical.lookup_or(name, range.getMax()),
                        kLargeSize);
      }));
    return count;
  };
  SmallVector<DotOp> dots = collect<DotOp>(kernel);
  auto isRows = [&](ChoiceAttr tunable) {
    return llvm::any_of(dots, [&](DotOp dot) {
      return shapeOf(dot.getType()).take_back(2).front() ==
             symbolSize(tunable.getName());
    });
  };
  auto mayHalve = [&](ChoiceAttr tunable) {
    int64_t value = valueOf(tunable, known),
            half = choiceAtMost(tunable, value / 2);
    return mentions(kernel.getGrid(), tunable.getName()) && half < value &&
           half >= (isRows(tunable) ? leastRows : leastColumns);
  };
  // A square loses its rows first: each wgmma reads its left operand for all
  // its columns, so a wide one waits less for shared memory.
  auto rank = [&](ChoiceAttr tunable) {
    return std::pair(valueOf(tunable, known),
                     dots.size() == 1 && isRows(tunable));
  };
  while (2 * programs() <= kNominalSms) {
    ChoiceAttr largest;
    for (ChoiceAttr tunable : llvm::make_filter_range(free, mayHalve))
      if (!largest || rank(tunable) >= rank(largest))
        largest = tunable;
    if (!largest)
      return;
    known.setConstant(largest.getName(),
                      choiceAtMost(largest, valueOf(largest, known) / 2));
  }
}

/// A product of few rows is bound by memory, so it does best with many narrow
/// tiles. A small tile takes twice the depth, to meet its producer less often.
static void suitSmallTiles(DotOp dot, ArrayRef<ChoiceAttr> free,
                           Specialization &known) {
  constexpr int64_t fewRows = 16, fewColumns = 64, mostLines = 192, depth = 128;
  auto lengthOf = [&](Attribute extent) {
    return factsOfSize(
               extent,
               [&](StringAttr name) { return known.sizes.lookup(name); })
        .max;
  };
  auto set = [&](Attribute extent, int64_t most) {
    for (ChoiceAttr tunable : free)
      if (symbolSize(tunable.getName()) == extent)
        known.setConstant(tunable.getName(), choiceAtMost(tunable, most));
  };
  ShapeRef shape = shapeOf(dot.getType()).take_back(2);
  if (lengthOf(shape[0]) <= fewRows && lengthOf(shape[1]) > fewColumns)
    set(shape[1], fewColumns);
  if (Attribute along = shapeOf(dot.getA()).back();
      lengthOf(shape[0]) <= mostLines - lengthOf(shape[1]) &&
      lengthOf(along) == depth / 2)
    set(along, depth);
}

/// Without wgmma, the operands take registers too, and the producer cannot hand
/// over its own. So tiles are halved until the sums take 64 a thread.
static void suitWarpDots(KernelOp kernel, ArrayRef<ChoiceAttr> free,
                         Specialization &known) {
  SetVector<Value> sums;
  SmallVector<Attribute> across;
  // A result that is reduced is held beside what is computed from it.
  bool isTwice = !collect<ReduceOp>(kernel).empty();
  // Deep FP8 operands that must first become f16 take as much again.
  bool widens = false;
  for (DotOp dot : collect<DotOp>(kernel)) {
    auto symbol = dyn_cast<SymbolType>(elementOf(dot.getA()));
    auto loop = dot->getParentOfType<scf::ForOp>();
    Type element =
        symbol ? known.types.lookup(symbol.getName()) : elementOf(dot.getA());
    widens |= isFloat8(element) && !known.target.has(kFp8Mma) &&
              asConstant(depthOf(dot)) > 64;
    // The parts of an f32 are summed apart, and then added to the total.
    bool isWide = element.isF32();
    bool splits = isWide || !carriedSum(dot);
    isTwice |= splits;
    if (loop)
      sums.insert_range(loop.getRegionIterArgs());
    llvm::append_range(across, shapeOf(dot.getType()));
    for (ChoiceAttr tunable : free)
      if (splits && symbolSize(tunable.getName()) == depthOf(dot))
        known.setConstant(tunable.getName(),
                          choiceAtMost(tunable, isWide ? 16 : 32));
  }
  auto held = [&] {
    double count = 0;
    for (Value sum : sums)
      count += double(
          factsOfSize(productOf(kernel.getContext(), shapeOf(sum)),
                      [&](StringAttr name) { return known.sizes.lookup(name); })
              .max);
    return count * (isTwice ? 2 : 1) * (widens ? 2 : 1);
  };
  while (held() > kMostWarpSums) {
    ChoiceAttr largest;
    for (ChoiceAttr tunable : free)
      if (int64_t value = valueOf(tunable, known);
          value > 64 && choiceAtMost(tunable, value / 2) < value &&
          llvm::is_contained(across, symbolSize(tunable.getName())) &&
          (!largest || value >= valueOf(largest, known)))
        largest = tunable;
    if (!largest)
      return;
    known.setConstant(largest.getName(),
                      choiceAtMost(largest, valueOf(largest, known) / 2));
  }
}

void fillDefaults(KernelOp kernel, Specialization &known) {
  MLIRContext *context = kernel.getContext();
  for (StringAttr name : kernel.getBoundSizes())
    known.sizes.try_emplace(name, RangeAttr::get(context, 0, kMaxSize, 1));
  SmallVector<ChoiceAttr> free;
  for (ArrayAttr list : {kernel.getChoices(), kernel.getTunables()}) {
    for (ChoiceAttr choice : list.getAsRange<ChoiceAttr>()) {
      if (auto type = dyn_cast<TypeAttr>(choice.getValues()[0])) {
        known.types.try_emplace(choice.getName(), type.getValue());
      } else if (!known.sizes.contains(choice.getName())) {
        known.setConstant(choice.getName(),
                          authorsChoice(kernel, choice, known));
        if (choice.getPreferred())
          free.push_back(choice);
      }
    }
  }
  // A host body that sets the tiles has counted the programs itself.
  bool isCounted = llvm::any_of(
      kernel.getChoices().getAsRange<ChoiceAttr>(), [&](ChoiceAttr option) {
        return mentions(kernel.getGrid(), option.getName());
      });
  if (!hasDot(kernel))
    return followMemory(kernel, free, known);
  if (!known.target.has(kWgmma))
    suitWarpDots(kernel, free, known);
  if (isCounted)
    return;
  fillGpu(kernel, free, known);
  if (SmallVector<DotOp> dots = collect<DotOp>(kernel);
      dots.size() == 1 && carriedSum(dots[0]))
    if (auto symbol = dyn_cast<SymbolType>(elementOf(dots[0].getA()));
        byteSize(symbol ? known.types.lookup(symbol.getName())
                        : elementOf(dots[0].getA())) <= 2)
      suitSmallTiles(dots[0], free, known);
}

} // namespace tilewright::tile
