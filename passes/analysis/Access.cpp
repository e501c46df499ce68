//===- Access.cpp - What is known of accesses to views --------------------===//

#include "passes/analysis/Access.h"

#include "dialect/gpu/Layout.h"
#include "dialect/tile/Size.h"
#include "passes/Passes.h"
#include "passes/analysis/BlockPlace.h"
#include "passes/analysis/Notes.h"

using namespace mlir;

namespace tilewright::tile {

static KernelOp ownerOf(Value view) {
  return cast<KernelOp>(view.getParentBlock()->getParentOp());
}

ParamAttr paramOf(Value view) {
  return ownerOf(view).getParam(cast<BlockArgument>(view).getArgNumber());
}

ViewFactsAttr factsOfView(Value view) {
  return ownerOf(view).getViewFactsAttr().getAs<ViewFactsAttr>(
      paramOf(view).getName());
}

Value memoryOf(Value view) {
  if (!ownerOf(view).getViewFacts() || factsOfView(view).getReused())
    for (Value other : view.getParentBlock()->getArguments())
      if (paramOf(other).getName() == paramOf(view).getReuses())
        return other;
  return view;
}

bool samePlace(AccessOp a, AccessOp b) {
  return memoryOf(a.getView()) == memoryOf(b.getView()) && blockAxes(a) &&
         blockAxes(a) == blockAxes(b) &&
         llvm::equal(a.getIndices(), b.getIndices()) &&
         shapeOf(a.getData()) == shapeOf(b.getData()) &&
         rotationOf(a) == rotationOf(b);
}

bool endsWithView(AccessOp op, unsigned tileAxis) {
  std::optional<ArrayRef<int32_t>> axes = blockAxes(op);
  if (!axes)
    return isa<AtomicOp>(*op) &&
           llvm::any_of(llvm::zip(op.getIndices(), shapeOf(op.getView())),
                        [&](auto each) {
                          return std::get<1>(each) ==
                                     shapeOf(op.getData())[tileAxis] &&
                                 countsFromZero(std::get<0>(each), tileAxis);
                        });
  int32_t axis = (*axes)[tileAxis];
  return matchPattern(op.getIndices()[axis], m_Zero()) &&
         shapeOf(op.getView())[axis] == shapeOf(op.getData())[tileAxis];
}

/// How many elements the access covers along a view's axis, from each index.
static int64_t spanOf(AccessOp op, unsigned viewAxis) {
  for (auto [tileAxis, axis] :
       llvm::enumerate(blockAxes(op).value_or(ArrayRef<int32_t>())))
    if (static_cast<unsigned>(axis) == viewAxis)
      return staticShape(shapeOf(op.getData()))[tileAxis];
  return 1;
}

bool areApart(AccessOp a, AccessOp b, const FactAnalysis &facts) {
  for (unsigned axis = 0; axis < a.getIndices().size(); ++axis) {
    auto endsBefore = [&](AccessOp first, AccessOp second) {
      return __int128_t(facts[first.getIndices()[axis]].max) +
                 spanOf(first, axis) <=
             facts[second.getIndices()[axis]].min;
    };
    if (endsBefore(a, b) || endsBefore(b, a))
      return true;
  }
  return false;
}

BoundsTests boundsTests(AccessOp op, unsigned viewAxis,
                        const FactAnalysis &facts) {
  KernelOp kernel = ownerOf(op.getView());
  Attribute extent = shapeOf(op.getView())[viewAxis];
  Value index = op.getIndices()[viewAxis];
  int64_t span = spanOf(op, viewAxis);
  auto program = index.getDefiningOp<ProgramIdOp>();
  if (program && span == 1 && kernel.getGrid()[program.getAxis()] == extent)
    return {false, false};
  Facts known = facts[index];
  return {known.min<0, known.max> std::max<int64_t>(
              factsOfSize(extent, kernel).min, 0) -
          span};
}

/// The view's axis that tile axis `axis` walks one element at a time, and the
/// size of the groups in which it does so while all other indices stand still.
static std::optional<std::pair<unsigned, int64_t>>
walkedAxis(AccessOp op, unsigned axis, const FactAnalysis &facts) {
  ArrayRef<StridesAttr> strides = factsOfView(op.getView()).getAxes();
  int64_t extent = staticShape(shapeOf(op.getData()))[axis];
  if (std::optional<ArrayRef<int32_t>> axes = blockAxes(op)) {
    if (!strides[(*axes)[axis]].getUnit())
      return std::nullopt;
    return std::pair((*axes)[axis], extent);
  }
  // An index that moves along the axis in any way is still likely to stay
  // close.
  std::optional<unsigned> walked;
  int64_t run = extent;
  for (auto [viewAxis, index] : llvm::enumerate(op.getIndices())) {
    AxisFacts along = facts[index].axes[axis];
    bool walks =
        !walked && strides[viewAxis].getUnit() && along.constancy < extent;
    if (walks)
      walked = viewAxis;
    run = std::min(run, walks ? along.contiguity : along.constancy);
  }
  if (!walked)
    return std::nullopt;
  return std::pair(*walked, run);
}

/// The widest group, up to `width`, that always starts at an aligned address.
static int64_t alignedWidth(AccessOp op, unsigned axis, unsigned walked,
                            int64_t width, const FactAnalysis &facts,
                            bool atAnyOffset = false) {
  ViewFactsAttr view = factsOfView(op.getView());
  width = std::min(
      width, std::max<int64_t>(
                 view.getAlignment() / byteSize(elementOf(op.getView())), 1));
  for (auto [viewAxis, strides, index] :
       llvm::enumerate(view.getAxes(), op.getIndices())) {
    Facts known = facts[index];
    int64_t divisor = known.divisor;
    if (viewAxis == walked) {
      if (!blockAxes(op))
        divisor = known.axes[axis].startOf(width);
      width = atAnyOffset ? width : std::min(width, divisor);
      if (strides.getLevels() > 1)
        width = std::min(width, strides.getDivisor());
      continue;
    }
    if (spanOf(op, viewAxis) > 1 ||
        (strides.getLevels() > 1 && !known.within(0, 0)))
      divisor = 1;
    width = std::min(width,
                     divisor * (strides.getUnit() ? 1 : strides.getDivisor()));
  }
  return width;
}

/// Whether to read more than the tile, in aligned vectors. Wider elements do as
/// well one at a time.
static bool suitsShifting(AccessOp op) {
  KernelOp kernel = ownerOf(op.getView());
  return isa<LoadOp>(op) && !op.getMask() &&
         byteSize(elementOf(op.getView())) == 2 && !kernel.getPipelined() &&
         !kernel
              .walk([&](AccessOp other) {
                return conflict(op, other) ? WalkResult::interrupt()
                                           : WalkResult::advance();
              })
              .wasInterrupted();
}

static bool hasVectorForm(AtomicOp op) {
  Type element = elementOf(op.getView());
  return op.getKind() == AtomicKind::Add && isa<FloatType>(element) &&
         !element.isF64() && op->use_empty() && !op->hasAttr(kTable) &&
         targetOf(ownerOf(op.getView())).arch->capability >= 90;
}

std::optional<Vectorization> findVectorization(AccessOp op,
                                               const FactAnalysis &facts) {
  SmallVector<int64_t, 4> shape = staticShape(shapeOf(op.getData()));
  for (unsigned axis : llvm::reverse(llvm::seq<unsigned>(shape.size()))) {
    auto walk = shape[axis] > 1 ? walkedAxis(op, axis, facts) : std::nullopt;
    if (!walk)
      continue;
    auto [walked, run] = *walk;
    Vectorization vector = {axis,
                            kVectorBytes / byteSize(elementOf(op.getView())),
                            false, "no instruction is wider"};
    auto narrow = [&](int64_t width, StringRef why) {
      if (width < vector.width)
        vector = {axis, width, false, why};
    };
    narrow(run, blockAxes(op)
                    ? "the tile is no longer"
                    : "the indices are not known to be consecutive for longer");
    if (auto atomic = dyn_cast<AtomicOp>(*op)) {
      if (run == 1)
        return std::nullopt;
      if (!hasVectorForm(atomic))
        narrow(1, "only a sum of f32, f16 or bf16 that gives no result has a "
                  "vector form, from sm_90 on");
    }
    if (op.getMask())
      narrow(facts[op.getMask()].axes[axis].constancy,
             "the mask may change within a wider vector");
    bool oneLevel =
        factsOfView(op.getView()).getAxes()[walked].getLevels() == 1;
    if (rotationOf(op)) {
      if (!oneLevel)
        narrow(1, "the axis folds others whose strides do not merge");
      vector.guarded = vector.width > 1;
      return vector;
    }

    int64_t aligned = alignedWidth(op, axis, walked, vector.width, facts);
    int64_t edge =
        factsOfSize(shapeOf(op.getView())[walked], ownerOf(op.getView()))
            .divisor;
    if (aligned <= 2 && vector.width >= 8 && edge >= vector.width && oneLevel &&
        alignedWidth(op, axis, walked, vector.width, facts,
                     /*atAnyOffset=*/true) == vector.width &&
        suitsShifting(op)) {
      vector.shifted = true;
      return vector;
    }
    narrow(aligned, "the address, strides and offsets are not known to align a "
                    "wider vector");
    if (edge >= vector.width || !boundsTests(op, walked, facts).upper)
      return vector;
    if (blockAxes(op) && oneLevel)
      vector.guarded = true;
    else
      narrow(edge, "the view may end within a wider vector");
    return vector;
  }
  return std::nullopt;
}

bool swapsParts(AccessOp op) {
  KernelOp kernel = ownerOf(op.getView());
  Vectorization noted = notedVectorization(op).value_or(Vectorization());
  Value tile = op.getData();
  if (!kernel.getPipelined() || noted.guarded || noted.width == 1 ||
      elementOf(tile).isInteger(1) || !isa<StoreOp, ScatterOp>(op))
    return false;
  Layout layout = Layout::of(tile);
  int64_t step = int64_t(1) << AxisBits(shapeOf(tile), noted.axis).shift,
          held = 1;
  while (held < noted.width &&
         llvm::is_contained(layout.registers, held * step))
    held *= 2;
  if (held == noted.width || held == layout.numRegisters() ||
      !llvm::is_contained(layout.lanes, held * step))
    return false;
  if (isa<ScatterOp>(op))
    return true;
  // TMA does most other stores. What a thread has loaded it stores itself,
  // which needs no barrier.
  return held * byteSize(elementOf(tile)) < 4 &&
         llvm::none_of(
             collect<AccessOp>(kernel),
             [&](AccessOp other) {
               return !writes(other) && samePlace(op, other);
             });
}

static constexpr StringLiteral kAxis = "vector_axis", kWidth = "vector_width",
                               kGuarded = "guarded", kShifted = "shifted";

void noteVectorization(AccessOp op, std::optional<Vectorization> vector) {
  Builder b(op.getContext());
  NamedAttrList notes(op->getDiscardableAttrDictionary());
  for (StringRef name : {kAxis, kWidth, kGuarded, kShifted})
    notes.erase(name);
  if (vector) {
    notes.append(kAxis, b.getI64IntegerAttr(vector->axis));
    notes.append(kWidth, b.getI64IntegerAttr(vector->width));
    if (vector->guarded)
      notes.append(kGuarded, b.getUnitAttr());
    if (vector->shifted)
      notes.append(kShifted, b.getUnitAttr());
  }
  op->setDiscardableAttrs(notes);
}

std::optional<Vectorization> notedVectorization(AccessOp op) {
  auto axis = op->getAttrOfType<IntegerAttr>(kAxis),
       width = op->getAttrOfType<IntegerAttr>(kWidth);
  if (!axis || !width)
    return std::nullopt;
  return Vectorization{static_cast<unsigned>(axis.getInt()), width.getInt(),
                       op->hasAttr(kGuarded), "", op->hasAttr(kShifted)};
}

} // namespace tilewright::tile
