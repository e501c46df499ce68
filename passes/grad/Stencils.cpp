//===- Stencils.cpp - The gradient of shifted reads -----------------------===//

#include "passes/grad/Stencils.h"

#include "passes/Passes.h"
#include "passes/grad/Liveness.h"
#include "passes/grad/Places.h"
#include "passes/op/Alternatives.h"
#include "passes/product/Products.h"
#include "passes/product/Spans.h"

using namespace mlir;

namespace tilewright::tile {

namespace {
struct ShiftedAxis : SpanStart {
  /// Which of the view's axes it is.
  unsigned along;
};
} // namespace

bool isFixed(Value value) {
  Operation *op = value.getDefiningOp();
  return !op || (isa<ConstantOp, SizeOp, DimOp, ElementwiseOp>(op) &&
                 llvm::all_of(op->getOperands(), isFixed));
}

/// `index`, without the fixed numbers that are added to it.
static Value unshifted(Value index) {
  Operation *op = index.getDefiningOp();
  if (isa_and_present<AddOp, SubOp>(op) && isFixed(op->getOperand(1)))
    return unshifted(op->getOperand(0));
  return isa_and_present<AddOp>(op) && isFixed(op->getOperand(0))
             ? unshifted(op->getOperand(1))
             : index;
}

bool SpanStart::hasLength(Attribute length) const {
  return length && (span ? length == span : isOne(length));
}

std::optional<SpanStart> spanStartedBy(Value start) {
  auto product = start.getDefiningOp<MulOp>();
  Attribute span = product ? asSize(product.getB()) : Attribute();
  auto id = (span ? product.getA() : start).getDefiningOp<ProgramIdOp>();
  if (!id)
    return std::nullopt;
  return SpanStart{id.getAxis(), span};
}

bool servesEachAxisOnce(KernelOp kernel, ArrayRef<unsigned> programs) {
  return llvm::all_of(
             programs,
             [&](unsigned x) { return x < kernel.getGrid().size(); }) &&
         llvm::all_of(llvm::enumerate(kernel.getGrid()), [&](auto axis) {
           auto count = llvm::count(programs, axis.index());
           return count == 1 || (count == 0 && isOne(axis.value()));
         });
}

/// Copies `ops`, for the program whose spans begin at `starts`.
static IRMapping runAt(TileBuilder &b, ArrayRef<Operation *> ops,
                       ArrayRef<ShiftedAxis> axes, ArrayRef<Value> starts) {
  IRMapping copies;
  for (Operation *op : ops) {
    Operation *copy = b.clone(*op, copies);
    copy->walk<WalkOrder::PreOrder>([&](Operation *inner) {
      std::optional<SpanStart> found = inner->getNumResults() == 1
                                           ? spanStartedBy(inner->getResult(0))
                                           : std::nullopt;
      for (auto [axis, start] : llvm::zip(axes, starts)) {
        if (!found || found->program != axis.program ||
            found->span != axis.span)
          continue;
        inner->replaceAllUsesWith(ValueRange(start));
        if (inner == copy)
          copies.map(op->getResult(0), start);
      }
    });
  }
  return copies;
}

/// Whether the index is shifted by a size, so that whole spans may miss it.
static bool isFarShifted(Value index) {
  Operation *op = index.getDefiningOp();
  return isa_and_present<SizeOp, DimOp>(op) ||
         (isa_and_present<AddOp, SubOp>(op) &&
          llvm::any_of(op->getOperands(), isFarShifted));
}

/// What `make` builds if `condition` holds, and else zeros.
static Value zeroUnless(TileBuilder &b, Value condition, Type type,
                        function_ref<Value()> make) {
  if (!condition)
    return make();
  OpBuilder::InsertionGuard guard(b);
  auto branch = scf::IfOp::create(b, type, condition, /*withElseRegion=*/true);
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, make());
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, b.broadcast(b.zero(elementOf(type)), type));
  return branch.getResult(0);
}

static void storeGradient(ArrayRef<ShiftedAxis> axes, KernelOp backward,
                          ArrayRef<Stencil::Term> terms, Value view) {
  Block *body = backward.getBody();
  SmallVector<Operation *> ops(llvm::make_pointer_range(*body));
  TileBuilder b(backward.getLoc(), body, body->end());
  auto model = cast<LoadOp>(*AccessOp(terms[0].first));
  Type like = model.getType();
  Shape grid(backward.getGrid().getValue());
  SmallVector<Value> indices(model.getIndices()), ends;
  for (const ShiftedAxis &axis : axes) {
    Value length = axis.span ? b.size(axis.span) : b.index(1);
    indices[axis.along] = b.apply<MulOp>(
        Value(ProgramIdOp::create(b, b.getI64Type(), axis.program)), length);
    ends.push_back(b.apply<MulOp>(b.size(grid[axis.program]), length));
    Count extent = {shapeOf(view)[axis.along]};
    grid[axis.program] =
        (axis.span ? extent.cdiv(Count{axis.span}) : extent).size;
  }
  // There, a read's indices are its shifts.
  IRMapping origin =
      runAt(b, ops, axes, SmallVector<Value>(axes.size(), b.index(0)));
  // Within a condition, a reduction could not be rolled.
  bool skips = !hasDot(backward) && llvm::all_of(ops, [](Operation *op) {
    return op->getNumRegions() == 0;
  }) && llvm::any_of(terms, [](Stencil::Term term) {
    return llvm::any_of(term.first.getIndices(), isFarShifted);
  });
  Value sum;
  for (auto [read, adjoint] : terms) {
    SmallVector<Value> starts;
    Value counts, reaches;
    for (auto [axis, end] : llvm::zip(axes, ends)) {
      Value start = b.apply<SubOp>(
          indices[axis.along],
          origin.lookupOrDefault(AccessOp(read).getIndices()[axis.along]));
      if (skips && axis.span)
        reaches = b.both(
            reaches,
            b.both(b.apply<GtOp>(start, b.apply<NegOp>(b.size(axis.span))),
                   b.apply<LtOp>(start, end)));
      Value at = start;
      if (axis.span)
        at = b.apply<AddOp>(
            b.iota(like, llvm::find(model.getAxes(), axis.along) -
                             model.getAxes().begin()),
            at);
      else
        start = b.apply<MaxOp>(
            b.apply<MinOp>(start, b.apply<SubOp>(end, b.index(1))), b.index(0));
      starts.push_back(start);
      counts = b.both(counts, b.both(b.apply<GeOp>(at, b.index(0)),
                                     b.apply<LtOp>(at, end)));
    }
    Value term = zeroUnless(b, reaches, adjoint.getType(), [&] {
      IRMapping copies = runAt(b, ops, axes, starts);
      if (Value mask = AccessOp(read).getMask())
        counts = b.both(counts, copies.lookupOrDefault(mask));
      return b.apply<SelectOp>(counts, copies.lookup(adjoint),
                               b.zero(elementOf(adjoint)));
    });
    sum = sum ? b.apply<AddOp>(sum, term) : term;
  }
  keepEffect(StoreOp::create(b, b.cast(sum, elementOf(view)), view, indices,
                             model.getAxes(), Value(), Value()));
  backward.setGridAttr(b.getArrayAttr(grid));
}

std::optional<Stencil> findStencil(KernelOp forward, ArrayRef<AccessOp> reads) {
  if (reads.size() > kMostTerms)
    return std::nullopt;
  auto first = dyn_cast<LoadOp>(*AccessOp(reads[0]));
  if (!first || !llvm::all_of(reads, [&](AccessOp read) {
        auto load = dyn_cast<LoadOp>(*read);
        return load && load->getParentOp() == forward &&
               load.getAxes() == first.getAxes() &&
               shapeOf(load.getType()) == shapeOf(first.getType());
      }))
    return std::nullopt;
  Stencil stencil;
  SmallVector<ShiftedAxis> axes;
  SmallVector<unsigned> programs;
  for (auto [along, place] : llvm::enumerate(placeOf(first).spans)) {
    auto [index, span] = place;
    Value start = unshifted(index);
    std::optional<SpanStart> axis = spanStartedBy(start);
    bool isShifted = false;
    for (AccessOp read : reads) {
      isShifted |= read.getIndices()[along] != start;
      if (unshifted(read.getIndices()[along]) != start)
        return std::nullopt;
    }
    if (axis ? !axis->hasLength(span) ||
                   (isShifted && axis->span &&
                    !sizeCutBy(forward, axis->span, /*keepsChoices=*/true))
             : isShifted || !isFixed(start))
      return std::nullopt;
    if (axis)
      programs.push_back(axis->program);
    if (axis && isShifted)
      axes.push_back({*axis, unsigned(along)});
    else
      stencil.covers &=
          coversAxis(forward, start, span, shapeOf(first.getView())[along]);
  }
  if (axes.empty() || !servesEachAxisOnce(forward, programs))
    return std::nullopt;
  stencil.apply = std::bind_front(storeGradient, axes);
  return stencil;
}

} // namespace tilewright::tile
