//===- FoldViews.cpp - Views that a kernel slices or permutes -------------===//
//
// A kernel has only its parameters' views. An access to a slice of one becomes
// an access to the whole, at shifted indices, with a mask for what the slice
// leaves out.
//
//===----------------------------------------------------------------------===//

#include "frontend/Builder.h"

#include "dialect/tile/Size.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend {

static void foldPermute(PermuteOp op) {
  ArrayRef<int32_t> order = op.getOrder();
  for (Operation *user : llvm::to_vector(op->getUsers())) {
    if (auto dim = dyn_cast<DimOp>(user))
      dim.setAxis(order[dim.getAxis()]);
    auto access = dyn_cast<AccessOp>(user);
    if (!access)
      continue;
    for (auto [axis, index] : llvm::zip(order, Values(access.getIndices())))
      user->setOperand(access.getIndices().getBeginOperandIndex() + axis,
                       index);
    if (auto axes = blockAxes(access))
      user->setAttr("axes", DenseI32ArrayAttr::get(
                                op.getContext(),
                                llvm::map_to_vector(*axes, [&](int32_t axis) {
                                  return order[axis];
                                })));
  }
}

static void foldSlice(SliceOp op) {
  TileBuilder b(op);
  auto axis = static_cast<int32_t>(op.getAxis());
  Value extent = DimOp::create(b, b.getI64Type(), op.getSource(), axis);
  Value begin =
      b.apply<MinOp>(b.apply<MaxOp>(op.getStart(), b.index(0)), extent);
  // A size may be as large as an i64 can be, so it is not added to anything.
  Value before = b.apply<MinOp>(op.getStart(), b.index(0));
  Value wanted =
      b.apply<AddOp>(b.apply<MaxOp>(op.getSize(), b.index(0)), before);
  Value length = b.apply<MaxOp>(
      b.apply<MinOp>(wanted, b.apply<SubOp>(extent, begin)), b.index(0));

  for (Operation *user : llvm::to_vector(op->getUsers())) {
    if (auto dim = dyn_cast<DimOp>(user); dim && dim.getAxis() == op.getAxis())
      dim.replaceAllUsesWith(length);
    auto access = dyn_cast<AccessOp>(user);
    if (!access)
      continue;
    TileBuilder at(user);
    Type data = access.getData().getType();
    OpOperand &index =
        user->getOpOperand(access.getIndices().getBeginOperandIndex() + axis);
    Value position = index.get();
    if (auto axes = blockAxes(access); axes && llvm::is_contained(*axes, axis))
      position = at.apply<AddOp>(
          at.iota(data, llvm::find(*axes, axis) - axes->begin()), position);
    Value inside = at.apply<AndOp>(at.apply<GeOp>(position, at.index(0)),
                                   at.apply<LtOp>(position, length));
    index.set(at.apply<AddOp>(index.get(), begin));
    access.getMaskMutable().assign(
        at.both(access.getMask(), at.broadcast(inside, data)));
  }
}

void foldViews(KernelOp kernel) {
  SmallVector<Operation *> views;
  kernel.walk([&](Operation *op) {
    if (isa<SliceOp, PermuteOp>(op) &&
        isa<ViewType>(op->getResult(0).getType()))
      views.push_back(op);
  });
  // The last first, so that a view's users are only accesses and queries.
  for (Operation *op : llvm::reverse(views)) {
    isa<SliceOp>(op) ? foldSlice(cast<SliceOp>(op))
                     : foldPermute(cast<PermuteOp>(op));
    op->getResult(0).replaceAllUsesWith(op->getOperand(0));
    op->erase();
  }
}

} // namespace tilewright::frontend
