//===- PrepareDots.cpp - Dots that tensor cores can run -------------------===//

#include "dialect/tile/Build.h"
#include "dialect/tile/Size.h"
#include "passes/Passes.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_PREPAREDOTSPASS
#include "passes/Passes.h.inc"

/// An instruction multiplies 32 bytes along K. Two of them make a panel of 16
/// columns, the narrowest that a swizzle has.
static constexpr int64_t kLeastExtent = 16, kLeastDepthBytes = 32;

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

static void prepare(DotOp op) {
  TileBuilder b(op);
  Value left = op.getA(), right = op.getB(), acc = op.getAcc();
  Type sum = elementOf(acc);
  if (sum.isF64() || elementOf(left).isF64()) {
    left = b.cast(left, sum);
    right = b.cast(right, sum);
  }
  bool exact = elementOf(left).isF32() && !op.getTf32();
  if (Value x = halfOf(left), y = halfOf(right);
      exact && x && y && elementOf(x) == elementOf(y)) {
    left = x;
    right = y;
  }
  bool splits = exact && elementOf(left).isF32();
  int64_t depth = kLeastDepthBytes / (splits ? 2 : byteSize(elementOf(left)));
  left = widen(b, widen(b, left, 0, kLeastExtent), 1, depth);
  right = widen(b, widen(b, right, 1, kLeastExtent), 0, depth);

  // Tensor cores round their sums toward zero. So an exact product starts from
  // zero, takes its largest term last, and is added outside them. The first
  // terms have the product's sign, so an overflow has it too.
  Type type = tileOf({extentOf(left, 0), extentOf(right, 1)}, sum);
  bool apart = exact || type != acc.getType();
  Value result = apart ? b.broadcast(b.zero(sum), type) : acc;
  if (splits) {
    std::array<Value, 3> x = splitIntoParts(b, left),
                         y = splitIntoParts(b, right);
    for (auto [i, j] :
         {std::pair(1, 0), {0, 1}, {1, 1}, {2, 0}, {0, 2}, {0, 0}})
      result = DotOp::create(b, type, x[i], y[j], result);
  } else {
    result =
        DotOp::create(b, type, left, right, result, elementOf(left).isF32());
  }
  if (apart) {
    result =
        narrow(b, narrow(b, result, 1, extentOf(acc, 1)), 0, extentOf(acc, 0));
    result = b.apply<AddOp>(acc, result);
  }
  op.replaceAllUsesWith(result);
  op.erase();
}

namespace {
struct PrepareDotsPass
    : KernelPass<impl::PrepareDotsPassBase<PrepareDotsPass>, Progress::Padded> {
  LogicalResult run(KernelOp kernel) override {
    llvm::for_each(collect<DotOp>(kernel), prepare);
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
