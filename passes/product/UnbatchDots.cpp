//===- UnbatchDots.cpp - Dots of one matrix by another --------------------===//

#include "dialect/gpu/Layout.h"
#include "dialect/tile/Size.h"
#include "passes/Passes.h"
#include "passes/analysis/Footprint.h"
#include "passes/analysis/Remarks.h"
#include "passes/product/Dots.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_UNBATCHDOTSPASS
#include "passes/Passes.h.inc"

using Tiles = SumForm::Tiles;
using Extents = SmallVector<int64_t, 4>;

static Type tileOf(ArrayRef<int64_t> shape, Value like) {
  return valueType(constantShape(like.getContext(), shape), elementOf(like));
}

static Value reshape(TileBuilder &b, Value tile, ArrayRef<int64_t> shape) {
  return ReshapeOp::create(b, tileOf(shape, tile), tile);
}

static int64_t batchOf(Value tile) {
  return elementCount(shapeOf(tile).drop_back(2));
}

static Extents matrixShape(Value tile) {
  return staticShape(shapeOf(tile).take_back(2));
}

/// Matrix `number` of a load, loaded by itself, so that it can run ahead.
static Value loadMatrix(LoadOp load, int64_t number) {
  TileBuilder b(load);
  SmallVector<Value> indices(load.getIndices());
  Extents shape = staticShape(shapeOf(load.getType()));
  for (size_t axis = shape.size() - 2; axis-- > 0; number /= shape[axis]) {
    Value &index = indices[load.getAxes()[axis]];
    index = b.apply<AddOp>(index, b.index(number % shape[axis]));
  }
  return LoadOp::create(b, tileOf(matrixShape(load), load), load.getView(),
                        indices, load.getAxes().take_back(2), load.getPad(),
                        Value(), Value());
}

/// The matrices of `tile`, in order.
static Tiles takeApart(TileBuilder &b, Value tile) {
  Extents matrix = matrixShape(tile);
  int64_t count = batchOf(tile), each = matrix[0] * matrix[1];
  Tiles pieces;
  if (auto load = tile.getDefiningOp<LoadOp>(); load && !load.getMask()) {
    for (int64_t number = 0; number < count; ++number)
      pieces.push_back(loadMatrix(load, number));
    return pieces;
  }
  if (auto spread = tile.getDefiningOp<BroadcastOp>();
      spread && shapeOf(spread.getSource()).empty())
    return Tiles(count, b.broadcast(spread.getSource(), tileOf(matrix, tile)));
  pieces = {count == 1 ? tile
                       : PermuteOp::create(b, tileOf({each, count}, tile),
                                           reshape(b, tile, {count, each}),
                                           ArrayRef<int32_t>{1, 0})};
  // Each round tells the matrices apart by one more bit of their number.
  for (int64_t left = each * count / 2; left >= each; left /= 2) {
    Tiles odd;
    for (Value &piece : pieces) {
      Type half = tileOf(left, tile);
      auto split = SplitOp::create(b, half, half, reshape(b, piece, {left, 2}));
      piece = split.getResult(0);
      odd.push_back(split.getResult(1));
    }
    pieces.append(odd);
  }
  for (Value &piece : pieces)
    piece = reshape(b, piece, matrix);
  return pieces;
}

/// The reverse.
static Value putTogether(TileBuilder &b, Tiles pieces, Type type) {
  int64_t count = std::ssize(pieces), each = elementCount(shapeOf(pieces[0]));
  for (int64_t length = each; pieces.size() > 1; length *= 2) {
    size_t half = pieces.size() / 2;
    for (size_t i = 0; i < half; ++i) {
      Value even = reshape(b, pieces[i], length);
      pieces[i] = JoinOp::create(b, tileOf({length, 2}, even), even,
                                 reshape(b, pieces[half + i], length));
    }
    pieces.resize(half);
  }
  Value whole = pieces[0];
  if (count > 1)
    whole = PermuteOp::create(b, tileOf({count, each}, whole),
                              reshape(b, whole, {each, count}),
                              ArrayRef<int32_t>{1, 0});
  return ReshapeOp::create(b, type, whole);
}

/// The matrix of `tile` for each place in the batch of `dot`.
static Tiles matricesFor(TileBuilder &b, DotOp dot, Value tile) {
  Tiles own = takeApart(b, tile), all;
  Extents batch = staticShape(shapeOf(dot.getType()).drop_back(2)),
          shape = staticShape(shapeOf(tile).drop_back(2));
  for (int64_t number = 0; number < batchOf(dot); ++number)
    all.push_back(own[broadcastSource(number, batch, shape)]);
  return all;
}

static LogicalResult unbatch(DotOp dot) {
  constexpr int64_t mostTerms = 1 << 16, mostDots = 128;
  Extents left = matrixShape(dot.getA()), right = matrixShape(dot.getB());
  int64_t count = batchOf(dot);
  Type type = dot.getType();
  bool tf32 = dot.getTf32();
  if (batchOf(dot.getB()) == 1 && count > 1) {
    remark(dot,
           "takes its batch as more rows, since the right operand has none");
    TileBuilder at(dot);
    Value rows = reshape(at, dot.getA(), {count * left[0], left[1]}),
          shared = takeApart(at, dot.getB())[0];
    replaceDot(dot,
               {[&](TileBuilder &b, Value sum) {
                  return Tiles{reshape(b, sum, {count * left[0], right[1]})};
                },
                [&](TileBuilder &b, Tiles sums) {
                  return Tiles{DotOp::create(b, sums[0].getType(), rows, shared,
                                             sums[0], tf32)};
                },
                [&](TileBuilder &b, Tiles sums) -> Value {
                  return ReshapeOp::create(b, type, sums[0]);
                }});
    return success();
  }
  if (std::min({left[0], left[1], right[1]}) < kLeastDotExtent && !tf32 &&
      shapeOf(type).size() < kMaxRank &&
      count * left[0] * left[1] * right[1] <= mostTerms) {
    remark(dot,
           "becomes plain products and sums, since its matrices are small");
    TileBuilder b(dot);
    dot.replaceAllUsesWith(sumOfTerms(b, dot));
    dot.erase();
    return success();
  }
  if (count > mostDots)
    return doesNotFit(dot.getLoc())
           << "this dot has a batch of " << count
           << " matrices, and the limit is " << mostDots;
  remark(dot, "becomes a dot for each of the {0} matrices of its batch", count);
  TileBuilder at(dot);
  Tiles lefts = matricesFor(at, dot, dot.getA()),
        rights = matricesFor(at, dot, dot.getB());
  replaceDot(dot, {takeApart,
                   [&](TileBuilder &b, Tiles sums) {
                     for (auto [sum, x, y] : llvm::zip(sums, lefts, rights))
                       sum = DotOp::create(b, sum.getType(), x, y, sum, tf32);
                     return sums;
                   },
                   [&](TileBuilder &b, const Tiles &sums) {
                     return putTogether(b, sums, type);
                   }});
  return success();
}

namespace {
struct UnbatchDotsPass
    : KernelPass<impl::UnbatchDotsPassBase<UnbatchDotsPass>, Progress::Padded> {
  LogicalResult run(KernelOp kernel) override {
    for (DotOp dot : collect<DotOp>(kernel))
      if (shapeOf(dot.getType()).size() > 2 && failed(unbatch(dot)))
        return failure();
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
