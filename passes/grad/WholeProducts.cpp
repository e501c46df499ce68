//===- WholeProducts.cpp - Dots that make up a product of two views -------===//

#include "passes/grad/WholeProducts.h"

#include "dialect/tile/Size.h"
#include "dialect/tile/Verify.h"
#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/grad/Places.h"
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
  if (!load || shapeOf(tile).size() != 2 || load.getIndices().size() != 2 ||
      load.getMask() || !readsZerosOutside(load) ||
      paramOf(load.getView()).getOptional() ||
      llvm::any_of(possibleTypes(dot, elementOf(tile)), [](Type type) {
        return !isa<FloatType>(type) || isFloat8(type);
      }))
    return std::nullopt;
  for (auto [span, axis] : llvm::zip(shapeOf(tile), load.getAxes()))
    if (!coversAxis(dot->getParentOfType<KernelOp>(), load.getIndices()[axis],
                    span, shapeOf(load.getView())[axis]))
      return std::nullopt;
  return WholeProduct::Factor{load, unsigned(load.getAxes()[kept])};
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
  SmallVector<int> uses(3);
  for (const WholeProduct::Factor &factor : product.factors) {
    Value first = factor.first();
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
    WholeProduct::Factor left = {a->load, 1 - a->kept},
                         right = {b->load, 1 - b->kept};
    WholeProduct product = {{*a, *b}, dot, totalOf(dot, left.first())};
    if (product.sum && left.first() == right.first() &&
        left.extent() == right.extent() && tilesGrid(kernel, product))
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
