//===- Exchange.cpp - Exchanging a backward's grid and loop ---------------===//

#include "passes/grad/Exchange.h"

#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/grad/Kept.h"
#include "passes/op/Alternatives.h"
#include "passes/product/Dots.h"
#include "passes/product/Products.h"
#include "passes/product/Spans.h"
#include "passes/shape/Moments.h"
#include "passes/shape/Roller.h"

using namespace mlir;

namespace tilewright::tile {

static bool has(Value tile, Attribute extent) {
  return isa<TileType>(tile.getType()) &&
         llvm::is_contained(shapeOf(tile), extent);
}

static bool anyHas(ValueRange values, Attribute extent) {
  return llvm::any_of(values, [&](Value value) { return has(value, extent); });
}

static Shape longAxes(Value value) { return longAxes(shapeOf(value)); }

/// Whether `op`, and its derivative, can take a part of `whole` at a time.
static bool mayBeCut(Operation *op, const Exchange &plan) {
  if (auto reduce = dyn_cast<ReduceOp>(op);
      reduce
          ? !isNamed<AddOp>(reduce, 0) && !isNamed<MaxOp>(reduce, -INFINITY) &&
                !isNamed<MinOp>(reduce, INFINITY)
          : op->getNumRegions() > 0)
    return false;
  for (Value result : op->getResults())
    if (ShapeRef shape = shapeOf(result);
        shape.size() > 2 || (shape.size() == 2 && shape[0] == shape[1] &&
                             (shape[0] == plan.span || shape[0] == plan.whole)))
      return false;
  if (!anyHas(op->getOperands(), plan.whole) &&
      !anyHas(op->getResults(), plan.whole))
    return true;
  if (auto load = dyn_cast<LoadOp>(op)) {
    for (auto [extent, axis] :
         llvm::zip(shapeOf(load.getType()), load.getAxes()))
      if (extent == plan.whole &&
          (shapeOf(load.getView())[axis] != extent ||
           !matchPattern(load.getIndices()[axis], m_Zero())))
        return false;
    return true;
  }
  if (isa<ReduceOp, DotOp>(op))
    return has(op->getResult(0), plan.whole)
               ? isa<ReduceOp>(op) || depthOf(cast<DotOp>(op)) != plan.whole
               : has(op->getResult(0), plan.span);
  return isa<ReshapeOp>(op)
             ? longAxes(op->getOperand(0)) == longAxes(op->getResult(0))
             : isa<ElementwiseOp, BroadcastOp, PermuteOp, IotaOp>(op);
}

std::optional<Exchange> Exchange::find(KernelOp forward, unsigned shared,
                                       ArrayRef<AccessOp> reads) {
  if (!llvm::has_single_bit(shared) || reads.empty())
    return std::nullopt;
  unsigned axis = llvm::countr_zero(shared);
  auto count = dyn_cast<SizeExprAttr>(forward.getGrid()[axis]);
  Attribute span = count ? count.getRhs() : Attribute();
  Exchange plan = {axis, span, span ? sizeCutBy(forward, span) : span,
                   sweptExtent(forward)};
  bool suits =
      plan.spanned && plan.whole &&
      llvm::all_of(collect(forward),
                   [&](Operation *op) {
                     return op->getNumResults() != 1 ||
                            !has(op->getResult(0), plan.span) ||
                            Kept::of(forward, shapeOf(op->getResult(0)));
                   }) &&
      llvm::all_of(
          reads,
          [&](AccessOp read) { return has(read.getData(), plan.whole); }) &&
      llvm::all_of(*forward.getBody(),
                   [&](Operation &op) { return mayBeCut(&op, plan); });
  return suits ? std::optional(plan) : std::nullopt;
}

namespace {
/// Computes the transposes of matrices from those of their operands.
class Turner {
public:
  Value turned(Value tile) {
    if (Value known = made.lookup(tile))
      return known;
    Value result = make(tile.getDefiningOp(), tile);
    return made[tile] = result;
  }

private:
  Value make(Operation *op, Value tile) {
    TileBuilder b(op->getLoc(), op->getBlock(), std::next(op->getIterator()));
    Type type =
        valueType({shapeOf(tile)[1], shapeOf(tile)[0]}, elementOf(tile));
    if (auto permute = dyn_cast<PermuteOp>(op);
        permute && permute.getOrder()[0] == 1)
      return permute.getSource();
    if (auto iota = dyn_cast<IotaOp>(op))
      return b.iota(type, 1 - iota.getAxis());
    if (auto dot = dyn_cast<DotOp>(op))
      return DotOp::create(b, type, turned(dot.getB()), turned(dot.getA()),
                           turned(dot.getAcc()), dot.getTf32());
    if (isa<ElementwiseOp>(op))
      return b.elementwiseLike(
          op, llvm::map_to_vector(op->getOperands(),
                                  [&](Value x) { return turned(x); }));
    if (auto broadcast = dyn_cast<BroadcastOp>(op)) {
      Value source = broadcast.getSource();
      ShapeRef shape = shapeOf(source);
      if (shape.size() == 1)
        source = ReshapeOp::create(
            b,
            valueType({shape[0], constantSize(b.getContext(), 1)},
                      elementOf(tile)),
            source);
      return b.broadcast(shape.size() == 2 ? turned(source) : source, type);
    }
    if (isa<ReshapeOp>(op) && longAxes(tile).size() < 2)
      return ReshapeOp::create(b, type, op->getOperand(0));
    return PermuteOp::create(b, type, tile, ArrayRef{1, 0});
  }

  DenseMap<Value, Value> made;
};
} // namespace

/// Makes `whole` the rows of every product. The result of one is then the left
/// operand of the next, which tensor cores take from registers.
static void turnProducts(KernelOp kernel, const Exchange &plan) {
  Turner turner;
  auto isAcross = [&](Value tile) {
    return shapeOf(tile).size() == 2 && shapeOf(tile)[1] == plan.whole;
  };
  for (Operation *op : collect(kernel)) {
    if (auto permute = dyn_cast<PermuteOp>(op);
        permute && isAcross(permute.getSource()) && !isAcross(permute))
      permute.replaceAllUsesWith(turner.turned(permute.getSource()));
    if (auto store = dyn_cast<StoreOp>(op);
        store && isAcross(store.getValue())) {
      store.setAxes({store.getAxes()[1], store.getAxes()[0]});
      store.getValueMutable().assign(turner.turned(store.getValue()));
      if (store.getMask())
        store.getMaskMutable().assign(turner.turned(store.getMask()));
    }
  }
  eraseDeadOps(kernel);
}

/// Gives each program a part of `whole`, and all of `spanned`.
static void cutOtherWay(KernelOp kernel, const Exchange &plan) {
  Alternatives all(kernel, /*eager=*/false);
  // Two warpgroups have registers for so many sums.
  constexpr int64_t mostSums = 32768;
  Count columns = all.count(0);
  for (DotOp dot : collect<DotOp>(kernel))
    if (Attribute width = shapeOf(dot.getType())[1];
        depthOf(dot) == plan.span &&
        (asConstant(width) || isSetByCall(kernel, width)))
      columns = columns.with(SizeKind::Add, Count{width});
  Attribute part =
      all.addTunable(kernel, "PART", 16, 128,
                     Count{plan.whole}
                         .with(SizeKind::Mul, 2)
                         .with(SizeKind::Sub, 1)
                         .atMost(all.count(mostSums) / columns.atLeast(1)));
  SmallVector<Operation *> ops = collect(kernel);
  TileBuilder b(&kernel.getBody()->front());
  Value zero = b.index(0),
        start = b.apply<MulOp>(
            Value(ProgramIdOp::create(b, b.getI64Type(), plan.axis)),
            b.size(part));
  for (Operation *op : ops) {
    if (auto id = dyn_cast<ProgramIdOp>(op); id && id.getAxis() == plan.axis)
      id.replaceAllUsesWith(zero);
    for (Value result : op->getResults()) {
      Shape shape(shapeOf(result));
      llvm::replace(shape, plan.whole, part);
      result.setType(valueType(shape, elementOf(result)));
    }
    if (auto access = dyn_cast<AccessOp>(op))
      for (auto [extent, axis] :
           llvm::zip(shapeOf(access.getData()),
                     blockAxes(access).value_or(ArrayRef<int32_t>())))
        if (extent == part)
          op->setOperand(access.getIndices().getBeginOperandIndex() + axis,
                         start);
    if (auto iota = dyn_cast<IotaOp>(op);
        iota && shapeOf(iota.getType())[iota.getAxis()] == part) {
      b.setInsertionPoint(iota);
      iota.replaceAllUsesWith(
          b.apply<AddOp>(b.iota(iota.getType(), iota.getAxis()), start));
    }
  }
  Substitution untiled;
  untiled.sizes[cast<SizeSymbolAttr>(plan.span).getName()] = plan.spanned;
  Alternatives::fixTunables(kernel, untiled);
  Shape grid(kernel.getGrid().getValue());
  grid[plan.axis] = Count{plan.whole}.cdiv(Count{part}).size;
  kernel.setGridAttr(b.getArrayAttr(grid));
}

OwningOpRef<KernelOp>
Exchange::apply(KernelOp backward, ArrayRef<Value> totals,
                function_ref<void(StringAttr, Type)> allocate) const {
  IRMapping copies;
  OwningOpRef<KernelOp> other = cast<KernelOp>(backward->clone(copies));
  SmallVector<Operation *> stores, results;
  for (AccessOp access : collect<AccessOp>(backward))
    if (writes(access) && llvm::is_contained(totals, access.getView()))
      stores.push_back(access);
    else if (writes(access))
      copies.lookup(access.getOperation())->erase();
  // What each program of the other kernel would work out again, for each row.
  DenseSet<Operation *> ofRows;
  for (Operation &op : *backward.getBody())
    if (op.getNumResults() == 1 && has(op.getResult(0), span) &&
        !has(op.getResult(0), whole) &&
        (isa<ReduceOp, DotOp>(op) ||
         (longAxes(op.getResult(0)).size() == 1 &&
          (isa<DivOp>(op) || llvm::any_of(op.getOperands(), [&](Value x) {
             return ofRows.contains(x.getDefiningOp());
           })))))
      ofRows.insert(&op);
  SetVector<Operation *> needed(llvm::from_range, stores);
  for (size_t next = 0; next < needed.size(); ++next) {
    Operation *op = needed[next];
    if (ofRows.contains(op))
      results.push_back(op);
    else
      for (Value operand : op->getOperands())
        if (Operation *maker = operand.getDefiningOp())
          needed.insert(maker);
  }
  for (Operation *store : stores)
    store->erase();
  for (Operation *op : results) {
    Value result = op->getResult(0), copy = copies.lookup(result);
    // Booleans could not be loaded ahead.
    Type element = elementOf(result).isInteger(1)
                       ? Float32Type::get(op->getContext())
                       : elementOf(result);
    Kept kept = Kept::of(backward, shapeOf(result)).value_or(Kept());
    auto type = ViewType::get(op->getContext(), kept.shape, element, 0);
    StringAttr name =
        backward.freshName("reduced_" + Twine(backward.getParams().size()));
    allocate(name, type);
    TileBuilder end(op->getLoc(), backward.getBody(),
                    backward.getBody()->end()),
        b(copy.getDefiningOp());
    kept.store(end, result,
               Alternatives::addScratch(backward, name, type, Role::InOut));
    copy.replaceAllUsesWith(
        kept.load(b, copy.getType(),
                  Alternatives::addScratch(*other, name, type, Role::In)));
  }
  eraseDeadOps(*other);
  turnProducts(*other, *this);
  cutOtherWay(*other, *this);
  simplify(backward);
  simplify(*other);
  // The sums then share one loop.
  postponeUses(*other->getBody(), spanned);
  return other;
}

} // namespace tilewright::tile
