//===- LinearIndex.cpp - Indices that only move and flip bits -------------===//

#include "passes/analysis/LinearIndex.h"

using namespace mlir;

namespace tilewright::tile {

using Kind = ElementwiseKind;
using Found = std::optional<LinearIndex>;

/// The bits that are set in any element.
static int64_t support(const LinearIndex &x) {
  int64_t bits = x.constant;
  for (int64_t basis : x.bases)
    bits |= basis;
  return bits;
}

static bool isConstant(const LinearIndex &x) {
  return llvm::all_of(x.bases, [](int64_t basis) { return basis == 0; });
}

/// `function` must be linear.
static LinearIndex apply(LinearIndex x,
                         function_ref<int64_t(int64_t)> function) {
  for (int64_t &basis : x.bases)
    basis = function(basis);
  x.constant = function(x.constant);
  return x;
}

static LinearIndex exclusiveOr(LinearIndex x, const LinearIndex &y) {
  for (auto [basis, other] : llvm::zip(x.bases, y.bases))
    basis ^= other;
  x.constant ^= y.constant;
  return x;
}

static Found combine(Kind kind, LinearIndex x, LinearIndex y) {
  bool carries = support(x) & support(y);
  if (kind == Kind::Xor ||
      ((kind == Kind::Add || kind == Kind::Or) && !carries) ||
      (kind == Kind::Sub && isConstant(x) && !(support(y) & ~x.constant)))
    return exclusiveOr(x, y);
  if ((kind == Kind::Mul || kind == Kind::And) && isConstant(x))
    std::swap(x, y);
  int64_t k = y.constant;
  if (!isConstant(y))
    return std::nullopt;
  if (kind == Kind::And)
    return apply(x, [&](int64_t bits) { return bits & k; });
  bool shifts = kind == Kind::Shl || kind == Kind::Shr;
  if (shifts ? k < 0 || k > 62 : k < 1 || !llvm::isPowerOf2_64(k))
    return std::nullopt;
  int64_t places = shifts ? k : llvm::Log2_64(k);
  if (kind == Kind::Shl || kind == Kind::Mul)
    return apply(x, [&](int64_t bits) { return bits << places; });
  if (kind == Kind::Shr || kind == Kind::Div)
    return apply(x, [&](int64_t bits) { return bits >> places; });
  if (kind == Kind::Rem)
    return apply(x, [&](int64_t bits) { return bits & (k - 1); });
  return std::nullopt;
}

static Found find(Value tile, int depth) {
  Operation *op = tile.getDefiningOp();
  if (!op || !elementOf(tile).isSignlessInteger(64) || depth == 0)
    return std::nullopt;
  auto made = [&](function_ref<int64_t(int64_t)> image, int64_t constant) {
    LinearIndex result = {{}, constant};
    for (int64_t bit = 1; bit < elementCount(shapeOf(tile)); bit *= 2)
      result.bases.push_back(image(bit));
    return result;
  };
  if (auto constant = dyn_cast_if_present<IntegerAttr>(splatConstant(tile)))
    return made([](int64_t) { return 0; }, constant.getInt());
  if (auto iota = dyn_cast<IotaOp>(op))
    return made(
        [&](int64_t bit) {
          return AxisBits(shapeOf(tile), iota.getAxis()).coordinate(bit);
        },
        0);
  auto elementwise = dyn_cast<ElementwiseOp>(op);
  if (elementwise ? op->getNumOperands() != 2
                  : !isa<BroadcastOp, ReshapeOp>(op))
    return std::nullopt;

  Found first = find(op->getOperand(0), depth - 1);
  if (!first || isa<ReshapeOp>(op))
    return first;
  if (!elementwise)
    return made(
        [&](int64_t bit) {
          return applyBases(
              first->bases,
              projectIndex(bit, shapeOf(tile), shapeOf(op->getOperand(0))));
        },
        first->constant);
  Found second = find(op->getOperand(1), depth - 1);
  return second ? combine(elementwise.getKind(), *first, *second) : second;
}

std::optional<LinearIndex> findLinearIndex(TakeOp op) {
  constexpr int mostDepth = 10;
  Found all;
  for (auto [axis, index] : llvm::enumerate(op.getIndices())) {
    Found own = find(index, mostDepth);
    if (!own)
      return own;
    AxisBits bits(shapeOf(op.getSource()), axis);
    own = apply(
        *own, [&](int64_t x) { return (x & (bits.extent - 1)) << bits.shift; });
    all = all ? exclusiveOr(*all, *own) : own;
  }
  return all;
}

} // namespace tilewright::tile
