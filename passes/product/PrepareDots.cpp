//===- PrepareDots.cpp - Dots that tensor cores can run -------------------===//

#include "dialect/gpu/Layout.h"
#include "dialect/tile/Build.h"
#include "dialect/tile/Size.h"
#include "passes/Passes.h"
#include "passes/analysis/Footprint.h"
#include "passes/analysis/Notes.h"
#include "passes/analysis/Remarks.h"
#include "passes/product/Dots.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_PREPAREDOTSPASS
#include "passes/Passes.h.inc"

/// An instruction multiplies 32 bytes along K. Two of them make a panel of 16
/// columns, the narrowest that a swizzle has.
static constexpr int64_t kLeastExtent = kLeastDotExtent, kLeastDepthBytes = 32;

static int64_t extentOf(Value tile, unsigned axis) {
  return staticShape(shapeOf(tile))[axis];
}

static Type tileOf(ArrayRef<int64_t> shape, Type element) {
  return valueType(constantShape(element.getContext(), shape), element);
}

static Value transpose(TileBuilder &b, Value tile) {
  return PermuteOp::create(
      b, tileOf({extentOf(tile, 1), extentOf(tile, 0)}, elementOf(tile)), tile,
      ArrayRef<int32_t>{1, 0});
}

/// Spreads the elements out along `axis`, with zeros between them, until it has
/// at least `least`.
static Value widen(TileBuilder &b, Value tile, unsigned axis, int64_t least) {
  if (extentOf(tile, axis) >= least)
    return tile;
  if (axis == 0)
    return transpose(b, widen(b, transpose(b, tile), 1, least));
  Type element = elementOf(tile);
  int64_t rows = extentOf(tile, 0), columns = extentOf(tile, 1);
  Value pairs = JoinOp::create(b, tileOf({rows, columns, 2}, element), tile,
                               b.broadcast(b.zero(element), tile.getType()));
  return widen(
      b, ReshapeOp::create(b, tileOf({rows, 2 * columns}, element), pairs), 1,
      least);
}

/// The reverse.
static Value narrow(TileBuilder &b, Value tile, unsigned axis, int64_t extent) {
  if (extentOf(tile, axis) == extent)
    return tile;
  if (axis == 0)
    return transpose(b, narrow(b, transpose(b, tile), 1, extent));
  Type element = elementOf(tile);
  int64_t rows = extentOf(tile, 0), columns = extentOf(tile, 1) / 2;
  Type half = tileOf({rows, columns}, element);
  Value pairs = ReshapeOp::create(b, tileOf({rows, columns, 2}, element), tile);
  return narrow(b, SplitOp::create(b, half, half, pairs).getResult(0), 1,
                extent);
}

/// Three bf16 tiles that sum to `x`, the largest first. The first is cut, not
/// rounded, so that the second has its sign too; it is zero only where `x` is.
/// An infinity or NaN goes last, behind a one of its sign: the last part meets
/// only the other side's first, so no product of parts is NaN unless the whole
/// is.
static std::array<Value, 3> splitIntoParts(TileBuilder &b, Value x) {
  Type f32 = b.getF32Type(), bf16 = b.getBF16Type(), i32 = b.getI32Type();
  auto real = [&](double value) {
    return b.constant(b.getF64FloatAttr(value), f32);
  };
  auto reinterpret = [&](Value value, Type type) {
    return b.elementwise(
        OperationName(BitcastOp::getOperationName(), b.getContext()), value,
        type);
  };
  Value size = b.apply<AbsOp>(x);
  Value finite = b.apply<LtOp>(size, real(INFINITY));
  size = b.apply<SelectOp>(b.apply<EqOp>(x, real(0)), size,
                           b.apply<MaxOp>(size, real(0x1p-133)));
  size = b.apply<SelectOp>(finite, size, real(1));
  Value top =
      b.apply<SelectOp>(b.apply<LtOp>(x, real(0)), b.apply<NegOp>(size), size);
  top = reinterpret(
      b.apply<AndOp>(reinterpret(top, i32),
                     b.constant(b.getI32IntegerAttr(-0x10000), i32)),
      f32);
  Value high = b.cast(top, bf16), rest = b.apply<SubOp>(x, top);
  Value middle = b.cast(b.apply<SelectOp>(finite, rest, real(0)), bf16);
  return {high, middle,
          b.cast(b.apply<SubOp>(rest, b.cast(middle, f32)), bf16)};
}

/// The 16-bit tile that `tile` is an exact copy of, if any.
static Value halfOf(Value tile) {
  auto widened = tile.getDefiningOp<CastOp>();
  return widened && isa<Float16Type, BFloat16Type>(
                        elementOf(widened->getOperand(0)))
             ? widened->getOperand(0)
             : Value();
}

/// The parts that an earlier kernel has split `tile` into, or else new ones.
static std::array<Value, 3> partsOf(TileBuilder &b, Value tile) {
  auto whole = tile.getDefiningOp<AddOp>();
  auto most = whole && whole->hasAttr(kParts)
                  ? whole.getA().getDefiningOp<AddOp>()
                  : AddOp();
  if (most) {
    std::array<Value, 3> parts = {halfOf(most.getA()), halfOf(most.getB()),
                                  halfOf(whole.getB())};
    if (!llvm::is_contained(parts, Value()))
      return parts;
  }
  return splitIntoParts(b, tile);
}

static bool isExact(DotOp op) {
  return elementOf(op.getA()).isF32() && elementOf(op.getAcc()).isF32() &&
         !op.getTf32();
}

/// With `hasRoom`, the registers allow sums of f64.
static void prepare(DotOp op, bool hasRoom) {
  TileBuilder at(op);
  Value left = op.getA(), right = op.getB();
  Type sum = elementOf(op.getAcc());
  if (sum.isF64() || elementOf(left).isF64()) {
    left = at.cast(left, sum);
    right = at.cast(right, sum);
  }
  bool exact = elementOf(left).isF32() && !op.getTf32();
  if (Value x = halfOf(left), y = halfOf(right);
      exact && x && y && elementOf(x) == elementOf(y)) {
    left = x;
    right = y;
  }
  bool splits = exact && elementOf(left).isF32();
  int64_t depth = kLeastDepthBytes / (splits ? 2 : byteSize(elementOf(left)));
  int64_t rows = extentOf(left, 0), columns = extentOf(right, 1);
  left = widen(at, widen(at, left, 0, kLeastExtent), 1, depth);
  right = widen(at, widen(at, right, 1, kLeastExtent), 0, depth);
  Type type = tileOf({extentOf(left, 0), extentOf(right, 1)}, sum);
  if (!exact && type == op.getType()) {
    op.getAMutable().assign(left);
    op.getBMutable().assign(right);
    return op.setTf32(elementOf(left).isF32());
  }
  if (type != op.getType())
    remark(op,
           "is widened with zeros to a {0}, the least that tensor cores take",
           describe(type));
  if (splits)
    remark(op, "becomes six products of bf16, to keep the accuracy of f32");
  // Other libraries sum a thin product as a tree, which a running sum of f32 is
  // less accurate than.
  Type total = splits && hasRoom && carriedSum(op) ? at.getF64Type() : sum;

  // Tensor cores round their sums toward zero. So an exact product starts from
  // zero, takes its largest term last, and is added outside them. The first
  // terms have the product's sign, so an overflow has it too.
  auto add = [&](TileBuilder &b, SumForm::Tiles sums) -> SumForm::Tiles {
    Value result = exact ? b.broadcast(b.zero(sum), type) : sums[0];
    if (splits) {
      std::array<Value, 3> x = partsOf(b, left), y = partsOf(b, right);
      for (auto [i, j] :
           {std::pair(1, 0), {0, 1}, {1, 1}, {2, 0}, {0, 2}, {0, 0}})
        result = DotOp::create(b, type, x[i], y[j], result);
    } else {
      result =
          DotOp::create(b, type, left, right, result, elementOf(left).isF32());
    }
    return {exact ? b.apply<AddOp>(sums[0], b.cast(result, total)) : result};
  };
  if (total == sum && type == op.getType()) {
    op.replaceAllUsesWith(add(at, {op.getAcc()})[0]);
    return op.erase();
  }
  replaceDot(
      op,
      {[&](TileBuilder &b, Value acc) {
         return SumForm::Tiles{b.cast(
             widen(b, widen(b, acc, 0, kLeastExtent), 1, kLeastExtent), total)};
       },
       add,
       [&](TileBuilder &b, SumForm::Tiles sums) {
         return narrow(b, narrow(b, b.cast(sums[0], sum), 1, columns), 0, rows);
       }});
}

namespace {
struct PrepareDotsPass
    : KernelPass<impl::PrepareDotsPassBase<PrepareDotsPass>, Progress::Padded> {
  LogicalResult run(KernelOp kernel) override {
    constexpr int64_t mostWideSums = 8192;
    DenseMap<Block *, int64_t> sums;
    SmallVector<DotOp> dots = collect<DotOp>(kernel);
    for (DotOp op : llvm::make_filter_range(dots, isExact))
      sums[op->getBlock()] += elementCount(shapeOf(op.getType()));
    SmallVector<bool> hasRoom = llvm::map_to_vector(
        dots, [&](DotOp op) { return sums[op->getBlock()] <= mostWideSums; });
    for (auto [op, room] : llvm::zip(dots, hasRoom))
      prepare(op, room);
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
