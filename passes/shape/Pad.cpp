//===- Pad.cpp - Rounding extents up to powers of two ---------------------===//
//
// The added elements hold anything at all, and elementwise ops compute on them
// freely: no op can trap. Only the ops that could show them are masked. Masks
// are built on the unpadded types, and then all types change at once.
//
//===----------------------------------------------------------------------===//

#include "dialect/tile/Size.h"
#include "passes/shape/Masks.h"
#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/Footprint.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_PADPASS
#include "passes/Passes.h.inc"

namespace {
class Padder {
public:
  explicit Padder(KernelOp kernel) : kernel(kernel) {}

  void run() {
    for (ReshapeOp op : collect<ReshapeOp>(kernel))
      prepareReshape(op, kernel);
    for (AtomicOp op : collect<AtomicOp>(kernel))
      if (isScalarType(op.getType()) && !op->use_empty())
        makeTile(op);
    for (Operation *op : collect(kernel))
      TypeSwitch<Operation *>(op)
          .Case<ReduceOp, ScanOp>(
              [&](auto combining) { maskInputs(combining); })
          .Case([&](DotOp dot) { maskDepth(dot); })
          .Case([&](TakeOp take) { maskTake(take); })
          .Default([&](Operation *) { maskEffect(op); });
    kernel.getBody()->walk([&](Operation *op) {
      for (Value result : op->getResults())
        pad(result);
      for (Region &region : op->getRegions())
        for (Value arg : region.getArguments())
          pad(arg);
    });
  }

private:
  bool grows(Attribute extent) const {
    return factsOfSize(extent, kernel).min != paddedExtent(extent, kernel);
  }

  /// One thread gets an atomic's result, and only tiles can be passed around.
  static void makeTile(AtomicOp op) {
    TileBuilder b(op);
    Type scalar = op.getType();
    Type single = valueType(constantSize(b.getContext(), 1), scalar);
    for (OpOperand &operand : op->getOpOperands())
      if (!isa<ViewType>(operand.get().getType()))
        operand.set(b.broadcast(operand.get(), single));
    op.getResult().setType(single);
    b.setInsertionPointAfter(op);
    auto reshape = ReshapeOp::create(b, scalar, op.getResult());
    op.getResult().replaceAllUsesExcept(reshape, reshape);
  }

  void maskEffect(Operation *op) const {
    Value data = observedValue(op), valid;
    if (!data)
      return;
    TileBuilder b(op);
    auto access = dyn_cast<AccessOp>(op);
    for (auto [axis, extent] : llvm::enumerate(shapeOf(data)))
      if (grows(extent) && !(access && endsWithView(access, axis)))
        valid = b.both(valid, isBelow(b, data.getType(), axis, extent));
    if (valid)
      maskOut(op, valid);
  }

  template <typename Op>
  void maskInputs(Op op) const {
    Attribute extent = shapeOf(op.getInputs()[0])[op.getAxis()];
    if (!grows(extent))
      return;
    TileBuilder b(op);
    for (auto [input, init] : llvm::zip(op.getInputsMutable(), op.getInits()))
      if (Value tile = input.get(); !isPaddedWith(tile, init))
        input.set(b.apply<SelectOp>(
            isBelow(b, tile.getType(), op.getAxis(), extent), tile, init));
  }

  /// Both sides are masked, since zero times infinity is not zero.
  void maskDepth(DotOp op) const {
    Attribute extent = shapeOf(op.getB())[0];
    if (!grows(extent))
      return;
    TileBuilder b(op);
    Value zero = b.zero(elementOf(op.getA()));
    for (auto [operand, axis] :
         {std::pair(&op.getAMutable(), 1), std::pair(&op.getBMutable(), 0)})
      if (Value tile = operand->get(); !isPaddedWith(tile, zero))
        operand->set(b.apply<SelectOp>(isBelow(b, tile.getType(), axis, extent),
                                       tile, zero));
  }

  /// From here on, a take wraps its indices into the padded source.
  static void maskTake(TakeOp op) {
    TileBuilder b(op);
    b.setInsertionPointAfter(op);
    Value valid;
    for (auto [index, extent] :
         llvm::zip(op.getIndices(), shapeOf(op.getSource())))
      valid = b.both(valid, b.both(b.apply<GeOp>(index, b.index(0)),
                                   b.apply<LtOp>(index, b.size(extent))));
    Value masked = b.apply<SelectOp>(valid, op.getResult(),
                                     b.zero(elementOf(op.getType())));
    op.getResult().replaceAllUsesExcept(masked, masked.getDefiningOp());
  }

  void pad(Value value) const {
    if (!isa<TileType>(value.getType()))
      return;
    auto extents = llvm::map_to_vector(shapeOf(value), [&](Attribute extent) {
      return paddedExtent(extent, kernel);
    });
    value.setType(valueType(constantShape(value.getContext(), extents),
                            elementOf(value)));
  }

  KernelOp kernel;
};

struct PadPass : KernelPass<impl::PadPassBase<PadPass>, Progress::Specialized> {
  LogicalResult run(KernelOp kernel) override {
    Padder(kernel).run();
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
