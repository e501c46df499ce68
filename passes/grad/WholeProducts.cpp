//===- WholeProducts.cpp - Dots that make up a product of two views -------===//

#include "passes/grad/WholeProducts.h"

#include "dialect/tile/Size.h"
#include "dialect/tile/Verify.h"
#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/grad/Places.h"
#include "passes/op/Alternatives.h"
#include "passes/product/Dots.h"
#include "passes/shape/Masks.h"

using namespace mlir;

namespace tilewright::tile {

/// None unless the operand is a plain tile of a matrix, all of which is read.
static std::optional<WholeProduct::Factor> factorOf(DotOp dot, unsigned side) {
  Value tile = dot->getOperand(side);
  unsigned kept = side;
  if (auto permute = tile.getDefiningOp<PermuteOp>();
      permute && shapeOf(tile).size() == 2) {
    kept = permute.getOrder()[kept];
    tile = permute.getSource();
  }
  auto load = tile.getDefiningOp<LoadOp>();
  if (!load || shapeOf(tile).size() != 2 || load.getMask() ||
      !readsZerosOutside(load) || paramOf(load.getView()).getOptional() ||
      llvm::any_of(possibleTypes(dot, elementOf(tile)), [](Type type) {
        return !isa<FloatType>(type) || isFloat8(type);
      }))
    return std::nullopt;
  auto kernel = dot->getParentOfType<KernelOp>();
  WholeProduct::Factor factor = {load, unsigned(load.getAxes()[kept]),
                                 unsigned(load.getAxes()[1 - kept])};
  for (unsigned axis : llvm::seq<unsigned>(load.getIndices().size())) {
    const auto *along = llvm::find(load.getAxes(), axis);
    auto id = factor.first(axis).getDefiningOp<ProgramIdOp>();
    if (along == load.getAxes().end()
            ? !id || id.getAxis() >= kernel.getGrid().size() ||
                  !factor.batch.emplace(id.getAxis(), axis).second
            : !coversAxis(kernel, factor.first(axis),
                          shapeOf(tile)[along - load.getAxes().begin()],
                          factor.extent(axis)))
      return std::nullopt;
  }
  return factor;
}

static const WholeProduct::Factor &withBatch(const WholeProduct &product) {
  return product.factors[product.factors[0].batch.empty()];
}

ViewType WholeProduct::type() const {
  Shape shape;
  for (auto [program, axis] : withBatch(*this).batch)
    shape.push_back(dot->getParentOfType<KernelOp>().getGrid()[program]);
  for (const Factor &factor : factors)
    shape.push_back(factor.extent(factor.kept));
  return ViewType::get(sum.getContext(), shape,
                       elementOf(LoadOp(factors[0].load).getView()), 0);
}

SmallVector<Value> WholeProduct::place() const {
  SmallVector<Value> indices;
  for (auto [program, axis] : withBatch(*this).batch)
    indices.push_back(withBatch(*this).first(axis));
  for (const Factor &factor : factors)
    indices.push_back(factor.first(factor.kept));
  return indices;
}

void WholeProduct::deriveFactor(Deriver &deriver, TileBuilder &b, unsigned side,
                                Value other, Value gradient,
                                Value target) const {
  // A view, with its axes as a matrix's. A batch that only one factor has is
  // folded into the rows or the depth.
  struct Matrix {
    Value view;
    SmallVector<int32_t> batch;
    unsigned rows, columns;
  };
  auto matrixOf = [](Value view, const Factor &factor) {
    return Matrix{view,
                  SmallVector<int32_t>(llvm::make_second_range(factor.batch)),
                  factor.kept, factor.depth};
  };
  auto count = static_cast<int32_t>(withBatch(*this).batch.size());
  Matrix left = {gradient, llvm::to_vector(llvm::seq(count)), count + side,
                 count + 1 - side},
         right = matrixOf(other, factors[1 - side]),
         result = matrixOf(target, factors[side]);
  Deriver::Folded folded = result.batch.empty()  ? Deriver::Folded::Depth
                           : right.batch.empty() ? Deriver::Folded::Rows
                                                 : Deriver::Folded::Batch;
  // The rows of the result should be those of its view.
  if (result.rows > result.columns && folded != Deriver::Folded::Rows) {
    std::swap(left, right);
    for (Matrix *each : {&left, &right, &result})
      std::swap(each->rows, each->columns);
  }
  auto ordered = [&](const Matrix &matrix, bool isRowsFirst) {
    SmallVector<int32_t> order = matrix.batch;
    order.insert(isRowsFirst ? order.begin() : order.end(),
                 static_cast<int32_t>(matrix.rows));
    order.push_back(static_cast<int32_t>(matrix.columns));
    return llvm::is_sorted(order) ? matrix.view
                                  : permutedView(b, matrix.view, order);
  };
  deriver.multiply(b, folded, DotOp(dot).getTf32(),
                   ordered(left, folded == Deriver::Folded::Depth),
                   ordered(right, false), ordered(result, false));
}

/// The sum over all of the depth, whose counter is `depth`. Null if it is not
/// one value of the kernel's own block.
static Value totalOf(DotOp dot, Value depth) {
  if (isa<KernelOp>(dot->getParentOp()))
    return matchPattern(depth, m_Zero()) ? dot.getResult() : Value();
  scf::ForOp loop = loopCountedBy(depth);
  BlockArgument carried = carriedSum(dot);
  return carried && loop == dot->getParentOp() &&
                 isa<KernelOp>(loop->getParentOp())
             ? loop.getTiedLoopResult(carried)
             : Value();
}

/// Whether each program has a tile of its own.
static bool tilesGrid(KernelOp kernel, const WholeProduct &product) {
  auto [left, right] = product.factors;
  bool isFolded = left.batch.empty() || right.batch.empty();
  if (!isFolded && (left.batch.size() > 2 ||
                    !llvm::equal(llvm::make_first_range(left.batch),
                                 llvm::make_first_range(right.batch))))
    return false;
  // If each program has matrices of its own, it is best placed to do all their
  // work.
  if (!isFolded && matchPattern(left.first(left.kept), m_Zero()) &&
      matchPattern(right.first(right.kept), m_Zero()))
    return false;
  SmallVector<int> uses(3);
  for (auto [program, axis] : withBatch(product).batch) {
    Attribute count = kernel.getGrid()[program];
    if (isFolded ? count != withBatch(product).extent(axis)
                 : !asConstant(count) && !isSetByCall(kernel, count))
      return false;
    ++uses[program];
  }
  for (const WholeProduct::Factor &factor : product.factors) {
    Value first = factor.first(factor.kept);
    if (auto scaled = first.getDefiningOp<MulOp>())
      first = scaled.getA();
    if (auto id = first.getDefiningOp<ProgramIdOp>())
      ++uses[id.getAxis()];
    else if (!matchPattern(first, m_Zero()))
      return false;
  }
  return llvm::all_of(llvm::zip(kernel.getGrid(), uses), [](auto axis) {
    return isOne(std::get<0>(axis)) || std::get<1>(axis) == 1;
  });
}

/// Whether all that uses `tile` is a factor of one of `dots`.
static bool isOnlyFactor(Value tile, ArrayRef<DotOp> dots) {
  return llvm::all_of(tile.getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    return isa<PermuteOp>(user)
               ? isOnlyFactor(user->getResult(0), dots)
               : use.getOperandNumber() < 2 && llvm::is_contained(dots, user);
  });
}

SmallVector<WholeProduct> findWholeProducts(KernelOp kernel) {
  mergeEqualOps(kernel);
  SmallVector<WholeProduct> products;
  for (DotOp dot : collect<DotOp>(kernel)) {
    std::optional<WholeProduct::Factor> a = factorOf(dot, 0),
                                        b = factorOf(dot, 1);
    if (!a || !b || elementOf(dot.getA()) != elementOf(dot.getB()))
      continue;
    WholeProduct product = {{*a, *b}, dot, totalOf(dot, a->first(a->depth))};
    // One that is the next one's operand, as attention's scores are, may be far
    // too large for its gradient to be stored.
    bool isChained = llvm::any_of(collect<DotOp>(kernel), [&](DotOp next) {
      return !isLoaded(next.getA()) && isSetByCall(kernel, depthOf(next)) &&
             llvm::is_contained(shapeOf(dot.getType()), depthOf(next));
    });
    if (product.sum && !isChained && a->first(a->depth) == b->first(b->depth) &&
        a->extent(a->depth) == b->extent(b->depth) &&
        tilesGrid(kernel, product))
      products.push_back(product);
  }
  for (size_t count = 0; count != products.size();) {
    count = products.size();
    auto dots = llvm::map_to_vector(products, std::mem_fn(&WholeProduct::dot));
    llvm::erase_if(products, [&](const WholeProduct &product) {
      return !llvm::all_of(product.factors, [&](WholeProduct::Factor factor) {
        return isOnlyFactor(factor.load, dots);
      });
    });
  }
  return products;
}

} // namespace tilewright::tile
