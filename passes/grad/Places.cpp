//===- Places.cpp - Which programs and trips meet in an access ------------===//

#include "passes/grad/Places.h"

#include "dialect/tile/Size.h"
#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/Intervals.h"
#include "passes/op/Alternatives.h"
#include "passes/product/Products.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;

namespace tilewright::tile {

static AxisLine times(TileBuilder &b, AxisLine line, int64_t factor) {
  if (line.offset && factor != 1)
    line.offset = b.apply<MulOp>(line.offset, b.index(factor));
  line.slope *= factor;
  return line;
}

/// Where a rearranging op puts `axis` of its operand.
static std::optional<unsigned> movedAxis(Operation *op, unsigned axis) {
  ShapeRef from = shapeOf(op->getOperand(0)), to = shapeOf(op->getResult(0));
  if (isa<BroadcastOp>(op))
    return axis + to.size() - from.size();
  if (auto permute = dyn_cast<PermuteOp>(op))
    return llvm::find(permute.getOrder(), axis) - permute.getOrder().begin();
  auto longAxes = [](ShapeRef shape) {
    return llvm::make_filter_range(shape, std::not_fn(isOne));
  };
  if (!llvm::equal(longAxes(from), longAxes(to)))
    return std::nullopt;
  size_t before = llvm::range_size(longAxes(from.take_front(axis)));
  return &*std::next(longAxes(to).begin(), int64_t(before)) - to.begin();
}

static std::optional<AxisLine> lineOf(TileBuilder &b, Value index, int depth) {
  if (!elementOf(index).isSignlessInteger(64))
    return std::nullopt;
  if (!isa<TileType>(index.getType()))
    return AxisLine{matchPattern(index, m_Zero()) ? Value() : index};
  Operation *op = index.getDefiningOp();
  if (auto iota = dyn_cast_if_present<IotaOp>(op))
    return AxisLine{{}, !isOne(shapeOf(index)[iota.getAxis()]), iota.getAxis()};
  if (!depth || !isa_and_present<BroadcastOp, ReshapeOp, PermuteOp, AddOp,
                                 SubOp, MulOp, NegOp>(op))
    return std::nullopt;
  std::optional<AxisLine> x = lineOf(b, op->getOperand(0), depth - 1);
  if (!x || isa<NegOp>(op))
    return x ? std::optional(times(b, *x, -1)) : x;
  if (op->getNumOperands() == 1) {
    std::optional<unsigned> axis = x->slope ? movedAxis(op, x->axis) : 0;
    return axis ? std::optional(AxisLine{x->offset, x->slope, *axis})
                : std::nullopt;
  }
  std::optional<AxisLine> y = lineOf(b, op->getOperand(1), depth - 1);
  if (!y || (x->slope && y->slope) || !llvm::isInt<16>(x->slope + y->slope))
    return std::nullopt;
  if (isa<MulOp>(op)) {
    if (std::optional<int64_t> factor = smallConstant(op->getOperand(1)))
      return times(b, *x, *factor);
    std::optional<int64_t> factor = smallConstant(op->getOperand(0));
    return factor ? std::optional(times(b, *y, *factor)) : std::nullopt;
  }
  AxisLine other = times(b, *y, isa<SubOp>(op) ? -1 : 1);
  return AxisLine{x->offset && other.offset
                      ? b.apply<AddOp>(x->offset, other.offset)
                  : x->offset ? x->offset
                              : other.offset,
                  x->slope + other.slope, x->slope ? x->axis : other.axis};
}

std::optional<AxisLine> lineOf(TileBuilder &b, Value index) {
  return lineOf(b, index, /*depth=*/10);
}

bool isAtMost(Attribute size, Attribute bound) {
  if (auto least = dyn_cast<SizeExprAttr>(size);
      least && least.getKind() == SizeKind::Min &&
      (isAtMost(least.getLhs(), bound) || isAtMost(least.getRhs(), bound)))
    return true;
  return size == bound ||
         (asConstant(size) && asConstant(bound) >= asConstant(size));
}

namespace {
/// What some values are computed from.
struct Sources {
  unsigned programs = 0;
  bool loops = false;

  /// Programs that only stop a loop at different places still share its trips.
  void add(Value value, bool withEnds = false) {
    if (!value || !seen.insert(value).second)
      return;
    if (auto id = value.getDefiningOp<ProgramIdOp>())
      programs |= 1U << id.getAxis();
    Operation *op = value.getDefiningOp();
    if (!op && isa<KernelOp>(op = value.getParentBlock()->getParentOp()))
      return;
    loops |= isa<BlockArgument>(value);
    if (scf::ForOp loop = loopCountedBy(value); loop && !withEnds) {
      add(loop.getLowerBound());
      return add(loop.getStep());
    }
    op->walk([&](Operation *inner) {
      for (Value operand : inner->getOperands())
        add(operand, withEnds);
    });
  }

  DenseSet<Value> seen;
};

/// The program ids and loop counters that an element's place gives away.
class Known {
public:
  /// Takes in that different `first`s, `span` apart or more, do not overlap.
  /// Returns whether that told anything.
  bool add(Value first, Attribute span) {
    if (!first || !span)
      return false;
    if (isOne(span))
      return mark(first);
    first = withoutShift(first);
    if (scf::ForOp loop = loopCountedBy(first))
      return isAtLeast(loop.getStep(), span) && values.insert(first).second;
    if (auto product = first.getDefiningOp<MulOp>())
      for (unsigned side : {0, 1})
        if (isAtLeast(product->getOperand(side), span))
          return mark(product->getOperand(1 - side));
    return false;
  }

  bool has(Value value) const { return values.contains(value); }
  unsigned programs = 0;

private:
  static bool isUniform(Value value) {
    Sources sources;
    sources.add(value);
    return !sources.programs && !sources.loops;
  }

  static Value withoutShift(Value value) {
    Operation *op = value.getDefiningOp();
    if (isa_and_present<AddOp, SubOp>(op))
      for (unsigned side : {0, 1})
        if (isUniform(op->getOperand(side)))
          return withoutShift(op->getOperand(1 - side));
    return value;
  }

  static bool isAtLeast(Value step, Attribute span) {
    Attribute size = asSize(step);
    return size && isAtMost(span, size);
  }

  bool mark(Value value) {
    value = withoutShift(value);
    if (isUniform(value))
      return false;
    values.insert(value);
    Operation *op = value.getDefiningOp();
    if (auto id = dyn_cast_if_present<ProgramIdOp>(op))
      programs |= 1U << id.getAxis();
    if (isa_and_present<MulOp>(op) && smallConstant(op->getOperand(1)) > 0)
      mark(op->getOperand(0));
    // A quotient and a remainder give away what was divided.
    if (isa_and_present<DivOp, RemOp>(op) && isUniform(op->getOperand(1)))
      for (Operation *other : op->getOperand(0).getUsers())
        if (isa<DivOp, RemOp>(other) && other->getName() != op->getName() &&
            other->getOperands() == op->getOperands() &&
            has(other->getResult(0)))
          mark(op->getOperand(0));
    return true;
  }

  DenseSet<Value> values;
};
} // namespace

/// False if two elements of the tile may be the same one of the view.
static bool findSpans(AccessOp op, Place &place) {
  ShapeRef shape = shapeOf(op.getData());
  Attribute one = constantSize(op.getContext(), 1);
  if (std::optional<ArrayRef<int32_t>> axes = blockAxes(op)) {
    for (Value index : op.getIndices())
      place.spans.emplace_back(index, one);
    for (auto [extent, axis] : llvm::zip(shape, *axes))
      place.spans[axis].second = extent;
    return true;
  }
  TileBuilder b(op);
  BitVector followed(shape.size());
  for (Value index : op.getIndices()) {
    auto &[first, span] = place.spans.emplace_back();
    std::optional<AxisLine> line = lineOf(b, index);
    if (!line)
      continue;
    first = line->offset ? line->offset : b.index(0);
    if (line->slope)
      followed.set(line->axis);
    if (line->slope == 0 || line->slope == 1)
      span = line->slope ? shape[line->axis] : one;
  }
  return llvm::all_of(llvm::enumerate(shape), [&](auto axis) {
    return followed[axis.index()] || isOne(axis.value());
  });
}

void hoistScalars(scf::ForOp loop) {
  for (Operation &op : llvm::make_early_inc_range(*loop.getBody()))
    if (isa<ConstantOp, SizeOp, ProgramIdOp, ElementwiseOp>(op) &&
        !isa<TileType>(op.getResult(0).getType()) &&
        llvm::all_of(op.getOperands(),
                     [&](Value x) { return loop.isDefinedOutsideOfLoop(x); }))
      op.moveBefore(loop);
}

void mergeEqualOps(KernelOp kernel) {
  kernel.walk(hoistScalars);
  IRRewriter rewriter(kernel.getContext());
  DominanceInfo dominance(kernel);
  eliminateCommonSubExpressions(rewriter, dominance, kernel);
  // No store that lies between two reads of an input changes it.
  DenseMap<size_t, SmallVector<Operation *>> seen;
  for (LoadOp load : llvm::to_vector(kernel.getBody()->getOps<LoadOp>())) {
    auto &alike = seen[static_cast<unsigned>(
        llvm::hash_combine_range(load->getOperands()))];
    auto *same = llvm::find_if(alike, [&](Operation *other) {
      return OperationEquivalence::isEquivalentTo(
          other, load, OperationEquivalence::IgnoreLocations);
    });
    if (same == alike.end() || paramOf(load.getView()).getRole() != Role::In)
      alike.push_back(load);
    else
      rewriter.replaceOp(load, *same);
  }
}

void unflattenGrid(KernelOp kernel) {
  mergeEqualOps(kernel);
  SmallVector<ProgramIdOp> ids = collect<ProgramIdOp>(kernel);
  for (ProgramIdOp id : ids) {
    Shape grid(kernel.getGrid().getValue());
    unsigned axis = id.getAxis();
    auto isAlone = [&](ProgramIdOp other) {
      return other == id ||
             (other.getAxis() != axis && other.getAxis() < grid.size());
    };
    auto both =
        axis < grid.size() ? dyn_cast<SizeExprAttr>(grid[axis]) : nullptr;
    if (grid.size() == 3 || !both || both.getKind() != SizeKind::Mul ||
        id->use_empty() || !llvm::all_of(ids, isAlone))
      continue;
    auto divisorOf = [&](Operation *user) {
      return isa<DivOp, RemOp>(user) && user->getOperand(0) == id
                 ? asSize(user->getOperand(1))
                 : Attribute();
    };
    SmallVector<Operation *> users(id->getUsers());
    Attribute inner = divisorOf(users.front());
    if ((inner != both.getLhs() && inner != both.getRhs()) ||
        !isNeverNegative(both.getLhs()) || !isNeverNegative(both.getRhs()) ||
        !llvm::all_equal(llvm::map_to_vector(users, divisorOf)))
      continue;
    TileBuilder b(id);
    // The programs keep their order.
    for (ProgramIdOp other : collect<ProgramIdOp>(kernel))
      other.setAxis(other.getAxis() + (other.getAxis() > axis));
    Value outer = ProgramIdOp::create(b, b.getI64Type(), axis + 1);
    grid.insert(grid.begin() + axis + 1,
                inner == both.getLhs() ? both.getRhs() : both.getLhs());
    grid[axis] = inner;
    kernel.setGridAttr(b.getArrayAttr(grid));
    for (Operation *user : users) {
      user->replaceAllUsesWith(
          ValueRange(isa<DivOp>(user) ? outer : Value(id)));
      user->erase();
    }
  }
}

bool coversAxis(KernelOp kernel, Value first, Attribute span,
                Attribute extent) {
  if (!span || matchPattern(first, m_Zero()))
    return span == extent;
  if (scf::ForOp loop = loopCountedBy(first))
    return depthCoveredBy(loop) == extent && asSize(loop.getStep()) == span;
  auto product = first.getDefiningOp<MulOp>();
  // A tile may be no longer than its axis.
  if (Attribute step = product ? asSize(product.getB()) : Attribute();
      step && llvm::is_contained({step, binarySize(SizeKind::Min, extent, step),
                                  binarySize(SizeKind::Min, step, extent)},
                                 span)) {
    first = product.getA();
    span = step;
  } else if (!isOne(span)) {
    return false;
  }
  auto id = first.getDefiningOp<ProgramIdOp>();
  return id && id.getAxis() < kernel.getGrid().size() &&
         kernel.getGrid()[id.getAxis()] ==
             (isOne(span) ? extent
                          : binarySize(SizeKind::CeilDiv, extent, span));
}

/// Whether each id or counter serves one axis, and `op` always runs.
static bool coversView(AccessOp op, const Place &place) {
  auto kernel = op->getParentOfType<KernelOp>();
  SetVector<Value> counters;
  for (auto [along, extent] : llvm::zip(place.spans, shapeOf(op.getView()))) {
    auto [first, span] = along;
    if (!coversAxis(kernel, first, span, extent))
      return false;
    auto product = first.getDefiningOp<MulOp>();
    if (!matchPattern(first, m_Zero()) &&
        !counters.insert(product ? product.getA() : first))
      return false;
  }
  for (Operation *outer = op->getParentOp(); outer != kernel;
       outer = outer->getParentOp())
    if (auto loop = dyn_cast<scf::ForOp>(outer);
        !loop || !counters.contains(loop.getInductionVar()))
      return false;
  return !op.getMask() && blockAxes(op);
}

Place placeOf(AccessOp op) {
  auto kernel = op->getParentOfType<KernelOp>();
  Place place;
  place.isScattered = !findSpans(op, place);
  Known known;
  Sources sources;
  for (auto [index, along] : llvm::zip(op.getIndices(), place.spans)) {
    Sources own;
    own.add(index);
    sources.programs |= own.programs;
    place.owner.emplace_back();
    if (known.add(along.first, along.second) && own.programs)
      place.owner.back() = along;
  }
  for (auto [axis, extent] : llvm::enumerate(kernel.getGrid())) {
    unsigned bit = 1U << axis;
    if (isOne(extent) || known.programs & bit)
      continue;
    if (sources.programs & bit)
      place.isScattered = true;
    else
      place.shared |= bit;
  }
  place.isOnce = true;
  for (Operation *outer = op->getParentOp(); outer != kernel;
       outer = outer->getParentOp())
    if (auto loop = dyn_cast<scf::ForOp>(outer))
      place.isOnce &= known.has(loop.getInductionVar());
  place.covers = !place.isScattered && !place.shared && coversView(op, place);
  return place;
}

bool staysApart(AccessOp a, AccessOp b) {
  if (insideMutuallyExclusiveRegions(a, b) && !a->getParentOfType<scf::ForOp>())
    return true;
  // As in x[0::2] and x[1::2].
  for (auto [x, y] : llvm::zip(a.getIndices(), b.getIndices())) {
    auto remainder = [](AccessOp op, Value index) {
      TileBuilder at(op);
      AxisLine line = lineOf(at, index).value_or(AxisLine());
      std::optional<int64_t> offset =
          line.offset ? getConstantIntValue(line.offset) : 0;
      return line.slope > 1 && offset >= 0
                 ? std::pair(line.slope, *offset % line.slope)
                 : std::pair<int64_t, int64_t>();
    };
    auto own = remainder(a, x), other = remainder(b, y);
    if (own.first == other.first && own.second != other.second)
      return true;
  }
  auto endsBefore = [](auto x, auto y) {
    Attribute first = x.first ? asSize(x.first) : Attribute(),
              next = y.first ? asSize(y.first) : Attribute();
    if (!first || !next || !x.second)
      return false;
    Attribute end = binarySize(SizeKind::Add, first, x.second);
    return end == next ||
           (asConstant(end) && asConstant(next) >= asConstant(end));
  };
  return llvm::any_of(llvm::zip(placeOf(a).spans, placeOf(b).spans),
                      [&](auto pair) {
                        auto [x, y] = pair;
                        return endsBefore(x, y) || endsBefore(y, x);
                      });
}

Attribute lengthLeftOut(ArrayRef<AccessOp> reads) {
  AccessOp model = reads.front();
  auto kernel = model->getParentOfType<KernelOp>();
  Place first = placeOf(model);
  for (auto [axis, extent] : llvm::enumerate(shapeOf(model.getView()))) {
    Count left = {extent};
    auto isPiece = [&](AccessOp read) {
      Place place = placeOf(read);
      auto [index, span] = std::exchange(place.spans[axis], first.spans[axis]);
      Count start = {index && span ? asSize(index) : Attribute()};
      if (!start.size || place.spans != first.spans)
        return false;
      left = left.with(SizeKind::Sub, start.with(SizeKind::Add, Count{span})
                                          .atMost(Count{extent})
                                          .with(SizeKind::Sub, start.atLeast(0))
                                          .atLeast(0));
      place.spans[axis] = {TileBuilder(read).index(0), extent};
      return coversView(read, place);
    };
    if (llvm::all_of(reads, isPiece) &&
        (asConstant(left.size) || isSetByCall(kernel, left.size)))
      return left.size;
  }
  return {};
}

unsigned decidingAxes(AccessOp op) {
  Sources sources;
  sources.add(op.getMask(), /*withEnds=*/true);
  for (Operation *outer = op->getParentOp(); !isa<KernelOp>(outer);
       outer = outer->getParentOp())
    for (Value operand :
         outer->getOperands().take_front(isa<scf::ForOp>(outer) ? 3 : 1))
      sources.add(operand, /*withEnds=*/true);
  return sources.programs;
}

} // namespace tilewright::tile
