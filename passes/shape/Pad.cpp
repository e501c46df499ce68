//===- Pad.cpp - Rounding extents up to powers of two ---------------------===//
//
// The added elements hold anything at all, and elementwise ops compute on them
// freely: no op can trap. Only the ops that could show them are masked. Masks
// are built on the unpadded types, and then all types change at once.
//
//===----------------------------------------------------------------------===//

#include "dialect/tile/Size.h"
#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/Footprint.h"
#include "passes/analysis/Notes.h"
#include "passes/analysis/Remarks.h"
#include "passes/product/Dots.h"
#include "passes/shape/Masks.h"
#include "passes/shape/Sorts.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_PADPASS
#include "passes/Passes.h.inc"

namespace {
class Padder {
public:
  explicit Padder(KernelOp kernel) : kernel(kernel) {}

  void run() {
    widenShortDots();
    for (ReshapeOp op : collect<ReshapeOp>(kernel))
      prepareReshape(op, kernel);
    for (AtomicOp op : collect<AtomicOp>(kernel))
      if (isScalarType(op.getType()) && !op->use_empty())
        makeTile(op);
    for (Operation *op : collect(kernel))
      TypeSwitch<Operation *>(op)
          .Case<ReduceOp, ScanOp>(
              [&](auto combining) { maskInputs(combining); })
          .Case([&](SortKeysOp sort) { maskKeys(sort); })
          .Case([&](DotOp dot) {
            maskDepth(dot);
            noteColumns(dot);
          })
          .Case([&](TakeOp take) { maskTake(take); })
          .Default([&](Operation *) { maskEffect(op); });
    kernel.getBody()->walk([&](Operation *op) {
      for (Value result : op->getResults())
        pad(result);
      for (Region &region : op->getRegions())
        for (Value arg : region.getArguments())
          pad(arg);
    });
    kernel->removeAttr(kShort);
  }

private:
  bool grows(Attribute extent) const {
    return factsOfSize(extent, kernel).min != paddedExtent(extent, kernel);
  }

  /// If every tile that has a dot's short extent grows with it, none has to be
  /// moved on its way to or from the tensor cores. The numbers 1 and 2 mean
  /// more than an extent, to a broadcast and a split, and a sort counts on its
  /// padding.
  void widenShortDots() {
    constexpr int64_t smallTile = 8192;
    if (!kernel.getPipelined() || !collect<SortKeysOp>(kernel).empty())
      return;
    SetVector<Attribute> extents;
    for (DotOp dot : collect<DotOp>(kernel))
      for (Attribute extent : {shapeOf(dot.getA()).front(), depthOf(dot),
                               shapeOf(dot.getB()).back()})
        if (shapeOf(dot.getType()).size() == 2 &&
            asConstant(extent).value_or(3) > 2 &&
            paddedExtent(extent, kernel) < kLeastDotExtent)
          extents.insert(extent);
    if (extents.empty())
      return;
    int64_t most = std::max(measureFootprint(kernel).elements, smallTile);
    kernel->setAttr(kShort,
                    ArrayAttr::get(kernel.getContext(), extents.getArrayRef()));
    if (measureFootprint(kernel).elements > most)
      kernel->removeAttr(kShort);
  }

  /// Whether what a load reads past the end of `axis` only reaches the padding
  /// of products. It then needs no mask, and so can run ahead.
  bool onlyPadsProducts(Value tile, unsigned axis) const {
    return llvm::all_of(tile.getUses(), [&](OpOperand &use) {
      if (isa<CastOp>(use.getOwner()))
        return onlyPadsProducts(use.getOwner()->getResult(0), axis);
      if (auto permute = dyn_cast<PermuteOp>(use.getOwner()))
        return onlyPadsProducts(permute,
                                llvm::find(permute.getOrder(), int32_t(axis)) -
                                    permute.getOrder().begin());
      auto dot = dyn_cast<DotOp>(use.getOwner());
      return dot && use.getOperandNumber() < 2 &&
             axis != depthAxis(dot, use.getOperandNumber());
    });
  }

  /// Those of a matrix that tensor cores and TMA can take without its padding.
  std::optional<int64_t> wholeColumns(Value tile) const {
    constexpr int64_t most = 256;
    ShapeRef shape = shapeOf(tile);
    std::optional<int64_t> columns =
        shape.size() == 2 ? asConstant(shape[1]) : std::nullopt;
    return KernelOp(kernel).getPipelined() && columns && grows(shape[1]) &&
                   *columns < most && *columns % kLeastDotExtent == 0
               ? columns
               : std::nullopt;
  }

  void noteColumns(DotOp dot) const {
    Builder b(dot);
    if (std::optional<int64_t> columns = wholeColumns(dot)) {
      dot->setAttr(kColumns, b.getI64IntegerAttr(*columns));
      kernel->setAttr(
          kColumns, b.getI64IntegerAttr(std::max(
                        *columns, notedNumber(kernel, kColumns).value_or(0))));
    }
  }

  bool needsNoMask(AccessOp access, unsigned axis) const {
    return endsWithView(access, axis) ||
           (isa<LoadOp>(*access) && onlyPadsProducts(access.getData(), axis) &&
            llvm::none_of(collect<AccessOp>(kernel), [&](AccessOp other) {
              return conflict(access, other);
            }));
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
      if (grows(extent) && !(access && needsNoMask(access, axis)))
        valid = b.both(valid, isBelow(b, data.getType(), axis, extent));
    if (std::optional<int64_t> columns = wholeColumns(data);
        columns && valid && isa<StoreOp>(op) && !access.getMask() &&
        !grows(shapeOf(data)[0]))
      op->setAttr(kColumns, b.getI64IntegerAttr(*columns));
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

  void maskKeys(SortKeysOp op) const {
    Attribute extent = shapeOf(op.getKeys()[0])[op.getAxis()];
    if (!grows(extent))
      return;
    TileBuilder b(op);
    for (OpOperand &key : op.getKeysMutable())
      key.set(b.apply<SelectOp>(
          isBelow(b, key.get().getType(), op.getAxis(), extent), key.get(),
          lastKey(b, key.get())));
  }

  /// Both sides are masked, since zero times infinity is not zero.
  void maskDepth(DotOp op) const {
    Attribute extent = depthOf(op);
    if (!grows(extent))
      return;
    TileBuilder b(op);
    std::array zeros = {b.zero(elementOf(op.getA())),
                        b.zero(elementOf(op.getB()))};
    for (auto [operand, zero] : llvm::zip(op->getOpOperands(), zeros))
      if (Value tile = operand.get(); !isPaddedWith(tile, zero))
        operand.set(b.apply<SelectOp>(
            isBelow(b, tile.getType(),
                    depthAxis(op, operand.getOperandNumber()), extent),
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

  void noteGrowth(Location loc, Attribute extent) {
    Facts known = factsOfSize(extent, kernel);
    remark(kernel, loc, "pads {0} to {1} elements, and masks the rest",
           sizeToString(extent), paddedExtent(extent, kernel));
    if (known.min != known.max || known.min <= 0 || known.min % 128 ||
        kernel.getPipelined())
      return;
    widths.push_back(known.min);
    kernel->setAttr(kWidths,
                    DenseI64ArrayAttr::get(kernel.getContext(), widths));
  }

  void pad(Value value) {
    if (!isa<TileType>(value.getType()))
      return;
    auto extents = llvm::map_to_vector(shapeOf(value), [&](Attribute extent) {
      if (grows(extent) && grown.insert(extent).second)
        noteGrowth(value.getLoc(), extent);
      return paddedExtent(extent, kernel);
    });
    value.setType(valueType(constantShape(value.getContext(), extents),
                            elementOf(value)));
  }

  KernelOp kernel;
  DenseSet<Attribute> grown;
  SmallVector<int64_t> widths;
};

struct PadPass : KernelPass<impl::PadPassBase<PadPass>, Progress::Specialized> {
  LogicalResult run(KernelOp kernel) override {
    Padder(kernel).run();
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
