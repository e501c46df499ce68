//===- Accesses.cpp - What an access becomes in a backward ----------------===//

#include "passes/grad/Accesses.h"

#include "passes/analysis/Access.h"
#include "passes/analysis/Notes.h"
#include "passes/grad/Liveness.h"
#include "passes/grad/Places.h"

using namespace mlir;

namespace tilewright::tile {

/// The axes of the grid along which every program makes this write, or else -1
/// if only the programs can tell which do.
static constexpr StringLiteral kRepeats = "repeats";

LoadOp addedTo(AccessOp write) {
  auto uncast = [](Value value) {
    while (value.hasOneUse() && value.getDefiningOp<CastOp>())
      value = value.getDefiningOp()->getOperand(0);
    return value;
  };
  auto sum = uncast(write.getData()).getDefiningOp<AddOp>();
  if (!sum || !sum->hasOneUse())
    return {};
  for (Value term : sum->getOperands())
    if (auto load = uncast(term).getDefiningOp<LoadOp>();
        load && load->hasOneUse() && load.getView() == write.getView() &&
        samePlace(load, write) && load->getBlock() == write->getBlock() &&
        (!load.getMask() || load.getMask() == write.getMask()) &&
        llvm::none_of(write.getView().getUsers(), [&](Operation *other) {
          other = write->getBlock()->findAncestorOpInBlock(*other);
          return other && load->isBeforeInBlock(other) &&
                 other->isBeforeInBlock(write);
        }))
      return load;
  return {};
}

bool overwrites(AccessOp op) {
  return writes(op) && !isa<AtomicOp>(op) && !addedTo(op);
}

Operation *accessLike(TileBuilder &b, AccessOp op, Value view, Value part,
                      Value value, std::optional<AtomicKind> kind) {
  Type type = withElement(op.getData().getType(), elementOf(view));
  SmallVector<Value> indices(op.getIndices());
  std::optional<ArrayRef<int32_t>> own = blockAxes(op);
  SmallVector<int32_t> axes(own.value_or(ArrayRef<int32_t>()));
  if (own && kind) {
    for (auto [axis, along] : llvm::enumerate(axes))
      indices[along] = b.apply<AddOp>(b.iota(type, axis), indices[along]);
    for (Value &index : indices)
      index = b.broadcast(index, type);
  }
  if (part) {
    indices.insert(indices.begin(), own ? part : b.broadcast(part, type));
    for (int32_t &axis : axes)
      ++axis;
  }
  Value mask = op.getMask();
  if (!value)
    return own ? LoadOp::create(b, type, view, indices, axes,
                                b.zero(elementOf(view)), mask, Value())
               : GatherOp::create(b, type, view, indices,
                                  b.zero(elementOf(view)), mask)
                     .getOperation();
  value = b.broadcast(b.cast(value, elementOf(view)), type);
  Operation *write =
      kind  ? AtomicOp::create(b, type, *kind, value, view, indices, mask,
                               Value())
      : own ? StoreOp::create(b, value, view, indices, axes, mask, Value())
            : ScatterOp::create(b, value, view, indices, mask).getOperation();
  keepEffect(write);
  return write;
}

bool noteRepeats(AccessOp write, unsigned sharedAxes) {
  bool isContested = sharedAxes & decidingAxes(write);
  write->setAttr(kRepeats, Builder(write).getI64IntegerAttr(
                               isContested ? -1 : int64_t(sharedAxes)));
  return isContested;
}

void dropRepeats(Operation *op) { op->removeAttr(kRepeats); }

Value takeGradient(TileBuilder &b, AccessOp write, bool clears) {
  Value view = write.getView(), zero = b.zero(elementOf(view));
  std::optional<int64_t> repeats = notedNumber(write, kRepeats);
  if (repeats == -1)
    return accessLike(b, write, view, {}, zero, AtomicKind::Exchange)
        ->getResult(0);
  Value adjoint = accessLike(b, write, view, {}, {})->getResult(0), isFirst;
  for (unsigned axis : llvm::seq(3U))
    if (repeats.value_or(0) >> axis & 1)
      isFirst = b.both(
          isFirst, b.apply<EqOp>(
                       ProgramIdOp::create(b, b.getI64Type(), axis).getResult(),
                       b.index(0)));
  if (repeats && clears) {
    auto clear = cast<AccessOp>(accessLike(b, write, view, {}, zero));
    if (TileBuilder before(clear); isFirst)
      clear.getMaskMutable().assign(before.both(
          clear.getMask(), before.broadcast(isFirst, adjoint.getType())));
  }
  return isFirst ? b.apply<SelectOp>(isFirst, adjoint, zero) : adjoint;
}

} // namespace tilewright::tile
