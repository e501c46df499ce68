//===- Pack.cpp - Running several tiny programs as one --------------------===//
//
// A value that differs between programs along the grid's first axis is
// "packed": it gets a new first axis, with an element for each program of the
// pack. Programs are unordered, so running them in step changes nothing that
// they may rely on.
//
//===----------------------------------------------------------------------===//

#include "passes/Passes.h"
#include "passes/op/Alternatives.h"
#include "passes/product/Dots.h"
#include "passes/shape/Masks.h"

using namespace mlir;

namespace tilewright::tile {

namespace {
class Packer {
public:
  Packer(KernelOp kernel, Attribute pack)
      : kernel(kernel), pack(pack), b(kernel.getLoc(), kernel.getContext()) {}

  /// On failure the kernel is left in pieces.
  LogicalResult run() {
    SmallVector<Operation *> ops = collect(kernel);
    b.setInsertionPointToStart(kernel.getBody());
    first = b.apply<MulOp>(
        ProgramIdOp::create(b, b.getI64Type(), 0).getResult(), b.size(pack));
    ids = b.apply<AddOp>(b.iota(valueType(pack, b.getI64Type()), 0), first);
    packed.insert(ids);
    return success(llvm::all_of(ops, [&](Operation *op) {
      b.setLoc(op->getLoc());
      b.setInsertionPoint(op);
      return llvm::all_of(op->getResultTypes(),
                          [](Type type) {
                            return shapeOf(type).size() + 1 < kMaxRank;
                          }) &&
             visit(op);
    }));
  }

private:
  bool anyPacked(ValueRange values) const {
    return llvm::any_of(values,
                        [&](Value value) { return packed.contains(value); });
  }

  Type widened(Type type) const {
    Shape shape = {pack};
    llvm::append_range(shape, shapeOf(type));
    return valueType(shape, elementOf(type));
  }

  Value reshape(Value tile, ShapeRef shape) {
    return shapeOf(tile) == shape
               ? tile
               : ReshapeOp::create(b, valueType(shape, elementOf(tile)), tile);
  }

  /// `value`, packed or not, spread over `type`, which is packed.
  Value spread(Value value, Type type) {
    if (packed.contains(value)) {
      Shape shape(shapeOf(value));
      shape.insert(shape.begin() + 1, shapeOf(type).size() - shape.size(),
                   constantSize(b.getContext(), 1));
      value = reshape(value, shape);
    }
    return b.broadcast(value, type);
  }

  void lift(MutableArrayRef<OpOperand> operands) {
    for (OpOperand &operand : operands)
      if (Value value = operand.get(); !packed.contains(value))
        operand.set(b.broadcast(value, widened(value.getType())));
  }

  void widen(ValueRange values) {
    for (Value value : values) {
      value.setType(widened(value.getType()));
      packed.insert(value);
    }
  }

  void replace(Operation *op, Value value) {
    packed.insert(value);
    op->replaceAllUsesWith(ValueRange(value));
    op->erase();
  }

  bool visit(Operation *op) {
    MutableArrayRef<OpOperand> operands = op->getOpOperands();
    if (isa<ReduceOp, ScanOp>(op->getParentOp()))
      return !anyPacked(op->getOperands());
    if (auto id = dyn_cast<ProgramIdOp>(op); id && id.getAxis() == 0)
      return replace(op, ids), true;
    if (isa<scf::ForOp, scf::IfOp>(op)) {
      size_t controls = isa<scf::IfOp>(op) ? 1 : 3;
      lift(operands.drop_front(controls));
      widen(op->getResults());
      if (auto loop = dyn_cast<scf::ForOp>(op))
        widen(loop.getRegionIterArgs());
      return !anyPacked(op->getOperands().take_front(controls));
    }
    if (isa<scf::YieldOp>(op))
      return lift(operands), true;
    if (isa<scf::WhileOp>(op))
      return false;
    if (auto dot = dyn_cast<DotOp>(op))
      return visitDot(dot), true;
    if (!anyPacked(op->getOperands()) && wouldOpBeTriviallyDead(op))
      return true;
    if (auto access = dyn_cast<AccessOp>(op))
      return visitAccess(access);
    if (isa<BroadcastOp>(op))
      return replace(op, spread(op->getOperand(0),
                                widened(op->getResult(0).getType()))),
             true;
    if (isa<ReduceOp, ScanOp>(op)) {
      if (anyPacked(op->getOperands().drop_front(op->getNumResults())))
        return false;
      operands = operands.take_front(op->getNumResults());
      TypeSwitch<Operation *>(op).Case<ReduceOp, ScanOp>(
          [](auto each) { each.setAxis(each.getAxis() + 1); });
    } else if (auto sort = dyn_cast<SortOp>(op)) {
      sort.setAxis(sort.getAxis() + 1);
    } else if (auto permute = dyn_cast<PermuteOp>(op)) {
      SmallVector<int32_t> order = {0};
      for (int32_t axis : permute.getOrder())
        order.push_back(axis + 1);
      permute.setOrder(order);
    } else if (!isa<ElementwiseOp, ReshapeOp, SplitOp, JoinOp, TakeOp, CheckOp>(
                   op)) {
      return false;
    }
    lift(operands);
    widen(op->getResults());
    if (auto take = dyn_cast<TakeOp>(op))
      take->insertOperands(1, b.iota(take.getType(), 0));
    if (auto check = dyn_cast<CheckOp>(op))
      maskOut(op, isInGrid(check.getCondition().getType()));
    return true;
  }

  Value isInGrid(Type like) {
    return b.apply<LtOp>(spread(ids, like), b.size(kernel.getGrid()[0]));
  }

  /// Tensor cores would spend most of their time on padding.
  void visitDot(DotOp op) {
    lift(op->getOpOperands());
    widen(op.getResult());
    for (OpOperand &operand : op->getOpOperands().take_front(2)) {
      Shape shape(shapeOf(op.getType()).drop_back(2));
      llvm::append_range(shape, shapeOf(operand.get()).take_back(2));
      if (shape.size() > shapeOf(operand.get()).size())
        operand.set(
            spread(operand.get(), valueType(shape, elementOf(operand.get()))));
    }
    Value sum = sumOfTerms(b, op);
    packed.erase(op.getResult());
    replace(op, sum);
  }

  bool visitAccess(AccessOp op) {
    Value view = op.getView(), data = op.getData(), pad;
    TypeSwitch<Operation *>(op).Case<LoadOp, GatherOp>(
        [&](auto read) { pad = read.getPad(); });
    Type type = !pad && packed.contains(data) ? data.getType()
                                              : widened(data.getType());
    Value mask = op.getMask() ? spread(op.getMask(), type) : Value();
    SmallVector<Value> indices(op.getIndices());
    std::optional<ArrayRef<int32_t>> axes = blockAxes(op);

    // A block that the program's number picks from an axis of its own stays a
    // block.
    auto along =
        static_cast<int32_t>(llvm::find(indices, ids) - indices.begin());
    bool isBlock =
        axes && along < std::ssize(indices) &&
        !llvm::is_contained(*axes, along) &&
        llvm::count_if(
            indices, [&](Value index) { return packed.contains(index); }) == 1;
    SmallVector<int32_t> wider = {along};
    llvm::append_range(wider, axes.value_or(ArrayRef<int32_t>()));
    if (isBlock) {
      indices[along] = first;
    } else {
      for (Value &index : indices)
        index = spread(index, type);
      for (size_t axis = 1; axis < wider.size(); ++axis)
        indices[wider[axis]] =
            b.apply<AddOp>(indices[wider[axis]], b.iota(type, axis));
    }
    if (pad) {
      replace(op, isBlock ? Value(LoadOp::create(b, type, view, indices, wider,
                                                 pad, mask, Value()))
                          : Value(GatherOp::create(b, type, view, indices, pad,
                                                   mask)));
      return !packed.contains(pad);
    }
    if (!isBlock || shapeOf(view)[along] != kernel.getGrid()[0])
      mask = b.both(mask, isInGrid(type));
    data = spread(data, type);
    if (auto atomic = dyn_cast<AtomicOp>(*op))
      return replace(op,
                     AtomicOp::create(b, type, atomic.getKind(), data, view,
                                      indices, mask,
                                      atomic.getExpected()
                                          ? spread(atomic.getExpected(), type)
                                          : Value())),
             true;
    if (isBlock)
      StoreOp::create(b, data, view, indices, wider, mask, Value());
    else
      ScatterOp::create(b, data, view, indices, mask);
    op.erase();
    return true;
  }

  KernelOp kernel;
  Attribute pack;
  TileBuilder b;
  /// The number of the first program of this pack, and of each.
  Value first, ids;
  DenseSet<Value> packed;
};
} // namespace

void offerPacking(Alternatives &all) {
  // A block that reads less than this cannot keep memory busy, however many
  // there are.
  constexpr int64_t mostElements = 512, packedElements = 2048;
  Attribute height = all.kernel.getGrid()[0];
  bool isCutAlready =
      asConstant(all.mostElements(all.kernel).size) > mostElements;
  forEachSymbol(height, [&](StringAttr name) {
    isCutAlready |= llvm::any_of(
        all.kernel.getTunables().getAsRange<ChoiceAttr>(),
        [&](ChoiceAttr tunable) { return tunable.getName() == name; });
  });
  if (isCutAlready)
    return;
  Alternatives::Kernel kernel = all.copy();
  Attribute pack = symbolSize(all.fresh("PACK"));
  if (failed(Packer(*kernel, pack).run()))
    return;
  eraseDeadOps(*kernel);
  Count each = all.mostElements(*kernel, pack),
        programs = all.programsOf(*kernel);
  all.addTunable(*kernel, "PACK", 2, 1024,
                 all.threshold(packedElements, 64) / each);
  SmallVector<Attribute> grid(kernel->getGrid().getValue());
  grid[0] = Count{height}.cdiv(Count{pack}).size;
  kernel->setGridAttr(ArrayAttr::get(kernel->getContext(), grid));
  std::pair<std::string, Alternatives::Kernel> packed = {"packed",
                                                         std::move(kernel)};
  all.offer({{all.count(mostElements), all.mostElements(all.kernel)},
             {all.count(mostElements), each},
             {Count{height} * each, all.threshold(mostElements, 2)},
             {programs, all.threshold(4 * kProgramsToFill, 2)}},
            packed, Substitution());
}

} // namespace tilewright::tile
