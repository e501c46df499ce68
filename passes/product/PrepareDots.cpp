//===- PrepareDots.cpp - Dots that tensor cores can run -------------------===//

#include "dialect/gpu/Layout.h"
#include "dialect/tile/Build.h"
#include "dialect/tile/Size.h"
#include "passes/Passes.h"
#include "passes/analysis/Facts.h"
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

/// Two tiles that share out `axis` of `tile`. A load becomes two, so that both
/// can stay in shared memory.
static std::array<Value, 2> halve(TileBuilder &b, Value tile, unsigned axis) {
  std::array<int64_t, 2> shape = {extentOf(tile, 0), extentOf(tile, 1)};
  shape[axis] /= 2;
  Type element = elementOf(tile), half = tileOf(shape, element);
  if (auto load = tile.getDefiningOp<LoadOp>(); load && !load.getMask()) {
    TileBuilder at(load);
    auto part = [&](int64_t offset) -> Value {
      int32_t along = load.getAxes()[axis];
      Value index = at.apply<AddOp>(load.getIndices()[along], at.index(offset));
      auto copy = cast<LoadOp>(at.clone(*load));
      copy.getIndicesMutable()[along].set(index);
      copy.getResult().setType(half);
      return copy;
    };
    return {part(0), part(shape[axis])};
  }
  SmallVector<int64_t> cut(shape.begin(), shape.end());
  cut.insert(cut.begin() + axis, 2);
  Value pairs = PermuteOp::create(
      b, tileOf({shape[0], shape[1], 2}, element),
      ReshapeOp::create(b, tileOf(cut, element), tile),
      axis == 0 ? ArrayRef<int32_t>{1, 2, 0} : ArrayRef<int32_t>{0, 2, 1});
  auto halves = SplitOp::create(b, half, half, pairs);
  return {halves.getResult(0), halves.getResult(1)};
}

/// Makes it a chain of dots, of at most that depth.
static void shorten(DotOp op, int64_t mostDepth) {
  if (extentOf(op.getA(), 1) <= mostDepth)
    return;
  TileBuilder b(op);
  std::array<Value, 2> left = halve(b, op.getA(), 1),
                       right = halve(b, op.getB(), 0);
  auto first = DotOp::create(b, op.getType(), left[0], right[0], op.getAcc());
  op->setOperands({left[1], right[1], first});

  shorten(first, mostDepth);
  shorten(op, mostDepth);
}

/// wgmma takes only its left operand from registers. So if the right one is
/// computed in a loop, as from packed weights, the product is made transposed.
static void swapOperands(DotOp op) {
  constexpr int64_t leastRows = 64;
  if (!carriedSum(op) || !isLoaded(op.getA()) || isLoaded(op.getB()) ||
      op.getB().getParentBlock() != op->getBlock() ||
      byteSize(elementOf(op.getA())) > 2 || extentOf(op.getB(), 1) < leastRows)
    return;
  remark(op, "swaps its operands, so that the one that is computed stays in "
             "registers");
  replaceDot(op, {[](TileBuilder &b, Value acc) {
                    return SumForm::Tiles{transpose(b, acc)};
                  },
                  [&](TileBuilder &b, SumForm::Tiles sums) {
                    Value left = transpose(b, op.getB());
                    return SumForm::Tiles{
                        DotOp::create(b, sums[0].getType(), left,
                                      transpose(b, op.getA()), sums[0])};
                  },
                  [](TileBuilder &b, SumForm::Tiles sums) {
                    return transpose(b, sums[0]);
                  }});
}

static bool isZero(Value tile) {
  Attribute number = splatConstant(tile);
  return number && matchPattern(number, m_PosZeroFloat());
}

static bool needsF32Accuracy(DotOp op) {
  return elementOf(op.getA()).isF32() && elementOf(op.getAcc()).isF32() &&
         !op.getTf32();
}

/// How many times over the registers could hold the sums of a dot of f32, and
/// those of the others in its block.
using Room = int64_t;

static void prepare(DotOp op, Room room) {
  TileBuilder at(op);
  Value left = op.getA(), right = op.getB();
  Type sum = elementOf(op.getAcc());
  if (sum.isF64() || elementOf(left).isF64()) {
    left = at.cast(left, sum);
    right = at.cast(right, sum);
  }
  // f16 holds every 8-bit value. Tensor cores sum integers only in i32, which
  // so long a sum could overflow.
  constexpr int64_t mostIntegerDepth = 1 << 15;
  if (elementOf(left).isInteger() != elementOf(right).isInteger() ||
      (elementOf(left).isInteger() && sum.isF32() &&
       extentOf(left, 1) > mostIntegerDepth)) {
    left = at.cast(left, at.getF16Type());
    right = at.cast(right, at.getF16Type());
  }
  bool exact = elementOf(left).isF32() && !op.getTf32();
  if (Value x = halfOf(left), y = halfOf(right);
      exact && x && y && elementOf(x) == elementOf(y)) {
    left = x;
    right = y;
  }
  bool splits = exact && elementOf(left).isF32();
  // They keep few bits of a sum of FP8.
  Type own = elementOf(left).isInteger() ? at.getI32Type() : sum;
  bool startsAnew = exact || own != sum ||
                    (isFloat8(elementOf(left)) && !isZero(op.getAcc()));
  int64_t depth = kLeastDepthBytes / (splits ? 2 : byteSize(elementOf(left)));
  int64_t rows = extentOf(left, 0), columns = extentOf(right, 1);
  left = widen(at, widen(at, left, 0, kLeastExtent), 1, depth);
  right = widen(at, widen(at, right, 1, kLeastExtent), 0, depth);
  Type type = tileOf({extentOf(left, 0), extentOf(right, 1)}, sum);
  if (!startsAnew && type == op.getType()) {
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
  bool isCarried = splits && carriedSum(op);
  Type total = isCarried && room >= 2 ? at.getF64Type() : sum;

  // Tensor cores round their sums toward zero. So an exact product starts from
  // zero, takes its largest term last, and is added outside them. The first
  // terms have the product's sign, so an overflow has it too.
  auto add = [&](TileBuilder &b, SumForm::Tiles sums) -> SumForm::Tiles {
    Value result = startsAnew ? b.broadcast(b.zero(own), type) : sums[0];
    auto multiply = [&](Value x, Value y) {
      auto dot = DotOp::create(b, result.getType(), x, y, result,
                               elementOf(x).isF32());
      dot->setDiscardableAttrs(op->getDiscardableAttrDictionary());
      result = dot;
    };
    if (splits) {
      std::array<Value, 3> x = partsOf(b, left), y = partsOf(b, right);
      for (auto [i, j] : {std::pair(1, 0), {0, 1}, {1, 1}, {2, 0}, {0, 2}})
        multiply(x[i], y[j]);
      // By itself the largest is nearly exact, so its sum loses less.
      Value rest = isCarried && room >= 4
                       ? std::exchange(result, b.broadcast(b.zero(own), type))
                       : Value();
      multiply(x[0], y[0]);
      if (rest)
        result = b.apply<AddOp>(result, rest);
    } else {
      multiply(left, right);
    }
    return {startsAnew ? b.apply<AddOp>(sums[0], b.cast(result, total))
                       : result};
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

/// If ptxas 13.0 finds that a loop of wgmma has no trips, it loses the sums
/// that the loop starts from.
static void eraseLoopsWithNoTrips(KernelOp kernel) {
  FactAnalysis facts(kernel);
  kernel.walk([&](scf::ForOp loop) {
    if (facts[loop.getUpperBound()].max > facts[loop.getLowerBound()].min)
      return;
    loop.replaceAllUsesWith(loop.getInitArgs());
    loop.erase();
  });
}

namespace {
struct PrepareDotsPass
    : KernelPass<impl::PrepareDotsPassBase<PrepareDotsPass>, Progress::Padded> {
  LogicalResult run(KernelOp kernel) override {
    // A sum of FP8 joins the accumulator at least this often, as in cuBLAS.
    constexpr int64_t mostFloat8Depth = 128;
    bool hasWgmma = targetOf(kernel).has(kWgmma);
    if (hasWgmma && hasDot(kernel))
      eraseLoopsWithNoTrips(kernel);
    DenseMap<Block *, int64_t> sums;
    for (DotOp op : collect<DotOp>(kernel))
      if (needsF32Accuracy(op))
        sums[op->getBlock()] += elementCount(shapeOf(op.getType()));
    // Without wgmma, the parts of the operands take most of the registers.
    auto roomOf = [&](DotOp op) -> Room {
      return (hasWgmma ? 16384 : 4096) /
             std::max<int64_t>(sums[op->getBlock()], 1);
    };
    for (DotOp op : collect<DotOp>(kernel)) {
      if (isFloat8(elementOf(op.getA())))
        shorten(op, mostFloat8Depth);
      else if (!hasWgmma && needsF32Accuracy(op) && roomOf(op) < 2 &&
               op.getA().getDefiningOp<LoadOp>() &&
               op.getB().getDefiningOp<LoadOp>())
        shorten(op, kLeastExtent);
    }
    if (hasWgmma)
      llvm::for_each(collect<DotOp>(kernel), swapOperands);
    for (DotOp op : collect<DotOp>(kernel))
      prepare(op, roomOf(op));
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
