//===- AlignRows.cpp - Wide accesses for rows that start misaligned -------===//
//
// If a row starts s elements past an aligned address, element i of every tile
// is made to stand for column (i - s) mod extent. Then elements 4k to 4k + 3
// are an aligned vector again, except for the few at the row's two ends.
//
//===----------------------------------------------------------------------===//

#include "dialect/gpu/Layout.h"
#include "dialect/tile/Build.h"
#include "dialect/tile/Size.h"
#include "passes/Passes.h"
#include "passes/analysis/Access.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_ALIGNROWSPASS
#include "passes/Passes.h.inc"

/// In a shorter row, most warps would hold one of its ends.
static constexpr int64_t kShortestRow = 1024;

/// The one axis of a row that is longer than 1.
static std::optional<unsigned> rowAxis(Value value) {
  ShapeRef shape = shapeOf(value);
  if (!isa<TileType>(value.getType()) ||
      llvm::count_if(shape, isOne) + 1 != std::ssize(shape))
    return std::nullopt;
  return llvm::find_if_not(shape, isOne) - shape.begin();
}

/// The extent of the kernel's rows, if every tile is such a row or one element,
/// and no op cares where in a tile an element is. Otherwise 0.
static int64_t rowExtent(KernelOp kernel) {
  int64_t extent = 0;
  for (Operation *op : collect(kernel)) {
    if (isa<ScanOp, SortKeysOp, TakeOp, SplitOp, JoinOp, PrintOp>(op))
      return 0;
    for (Value result : op->getResults()) {
      int64_t count = elementCount(shapeOf(result));
      if (count == 1)
        continue;
      if (!rowAxis(result) || (extent && count != extent))
        return 0;
      extent = count;
    }
  }
  return extent;
}

namespace {
/// Recomputes an index at the start of the kernel, up to multiples of `width`.
struct IndexHoister {
  TileBuilder &b;
  const FactAnalysis &facts;
  int64_t width;
  DenseMap<Value, Value> copies = DenseMap<Value, Value>();

  Value exact(Value value) {
    if (Value copy = copies.lookup(value))
      return copy;
    Operation *op = value.getDefiningOp();
    if (!op)
      return isa<KernelOp>(value.getParentBlock()->getParentOp()) ? value
                                                                  : Value();
    if (!isa<ConstantOp, SizeOp, ProgramIdOp, ElementwiseOp>(op))
      return {};
    IRMapping mapping;
    for (Value operand : op->getOperands()) {
      Value copy = exact(operand);
      if (!copy)
        return {};
      mapping.map(operand, copy);
    }
    return copies[value] = b.clone(*op, mapping)->getResult(0);
  }

  Value modulo(Value value) {
    if (facts[value].divisor >= width)
      return b.index(0);
    auto sum = value.getDefiningOp<AddOp>();
    if (!sum)
      return exact(value);
    if (facts[sum.getA()].divisor >= width)
      return modulo(sum.getB());
    return facts[sum.getB()].divisor >= width ? modulo(sum.getA())
                                              : exact(value);
  }
};
} // namespace

/// The misalignment of `anchor`'s row. Null if it has none, if wide accesses
/// are not possible anyway, or if it changes while the kernel runs.
static Value emitMisalignment(KernelOp kernel, AccessOp anchor,
                              const FactAnalysis &facts) {
  Value view = anchor.getView();
  int64_t width = kVectorBytes / byteSize(elementOf(view));
  std::optional<Vectorization> vector = findVectorization(anchor, facts);
  if (!vector || vector->width == width)
    return {};
  int32_t walked =
      blockAxes(anchor).value_or(ArrayRef<int32_t>())[vector->axis];
  if (factsOfView(view).getAxes()[walked].getLevels() > 1 ||
      (anchor.getMask() &&
       facts[anchor.getMask()].axes[vector->axis].constancy <
           elementCount(shapeOf(anchor.getData()))))
    return {};

  TileBuilder b(anchor.getLoc(), kernel.getContext());
  b.setInsertionPointToStart(kernel.getBody());
  IndexHoister hoister = {b, facts, width};
  SmallVector<Value> indices;
  for (auto [axis, index] : llvm::enumerate(anchor.getIndices()))
    if (!indices.emplace_back(static_cast<int32_t>(axis) == walked
                                  ? hoister.modulo(index)
                                  : hoister.exact(index)))
      return {};
  return MisalignmentOp::create(b, b.getI64Type(), view, indices, width);
}

static void rotate(KernelOp kernel, Value rotation, int64_t extent) {
  for (Operation *op : collect(kernel)) {
    TypeSwitch<Operation *>(op)
        .Case<LoadOp, StoreOp>([&](auto access) {
          if (rowAxis(access.getData()))
            access.getRotationMutable().assign(rotation);
        })
        .Case([&](IotaOp iota) {
          if (rowAxis(iota) != iota.getAxis())
            return;
          TileBuilder b(iota);
          b.setInsertionPointAfter(iota);
          Type element = elementOf(iota.getType());
          Value shifted =
              b.apply<SubOp>(iota.getResult(), b.cast(rotation, element));
          Value column = b.apply<AndOp>(
              shifted, b.constant(b.getI64IntegerAttr(extent - 1), element));
          iota.getResult().replaceAllUsesExcept(column,
                                                shifted.getDefiningOp());
        });
  }
}

namespace {
struct AlignRowsPass
    : KernelPass<impl::AlignRowsPassBase<AlignRowsPass>, Progress::Padded> {
  LogicalResult run(KernelOp kernel) override {
    // Narrow stores cost more than narrow loads, which the L1 cache merges. So
    // the first store decides, or failing that the first load.
    AccessOp anchor;
    for (AccessOp op : collect<AccessOp>(kernel))
      if (blockAxes(op) && rowAxis(op.getData()) &&
          (!anchor || (writes(op) && !writes(anchor))))
        anchor = op;
    int64_t extent = rowExtent(kernel);
    Value rotation;
    if (anchor && extent >= kShortestRow)
      rotation = emitMisalignment(kernel, anchor, getAnalysis<FactAnalysis>());
    if (rotation)
      rotate(kernel, rotation, extent);
    else
      markAnalysesPreserved<FactAnalysis>();
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
