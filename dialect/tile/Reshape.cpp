//===- Reshape.cpp - Where a reshape finds each element -------------------===//

#include "dialect/tile/Reshape.h"

#include "dialect/tile/Size.h"

using namespace mlir;

namespace tilewright::tile {

static SizeExprAttr asKind(Attribute size, SizeKind kind) {
  auto expr = dyn_cast<SizeExprAttr>(size);
  return expr && expr.getKind() == kind ? expr : SizeExprAttr();
}

static void addFactors(Attribute size, Shape &factors) {
  if (SizeExprAttr product = asKind(size, SizeKind::Mul)) {
    addFactors(product.getLhs(), factors);
    addFactors(product.getRhs(), factors);
  } else if (!isOne(size)) {
    factors.push_back(size);
  }
}

static Shape factorsOf(ShapeRef shape) {
  Shape factors;
  for (Attribute extent : shape)
    addFactors(extent, factors);
  return factors;
}

/// Each factor of `own`, and how much of it is left once `other` has divided
/// it.
static Recount keptParts(ShapeRef own, ShapeRef other) {
  Recount parts;
  for (Attribute factor : factorsOf(own))
    parts.emplace_back(factor, factor);
  for (Attribute factor : factorsOf(other)) {
    SizeExprAttr quotient = asKind(factor, SizeKind::Div);
    for (auto &[whole, kept] : llvm::reverse(parts)) {
      if (quotient && quotient.getLhs() == whole && kept == whole) {
        kept = binarySize(SizeKind::Mul, quotient, quotient.getRhs());
        break;
      }
    }
  }
  return parts;
}

/// How many axes of each shape make the first group: the fewest that hold the
/// same elements on both sides.
static std::pair<size_t, size_t> firstGroup(ShapeRef from, ShapeRef to) {
  for (size_t i = 1; i < from.size(); ++i)
    for (size_t j = 1; j < to.size(); ++j)
      if (sameElementCount(from.take_front(i), to.take_front(j)))
        return {i, j};
  return {from.size(), to.size()};
}

SmallVector<Recount> reshapeSteps(ShapeRef from, ShapeRef to) {
  // Leaves out what the source lacks, passes from group to group, and then
  // makes room for what the result drops.
  Recount shrink, cross, grow;
  while (!from.empty() && !to.empty()) {
    auto [taken, made] = firstGroup(from, to);
    Attribute one = constantSize(from[0].getContext(), 1);
    auto &[inResult, inSource] = cross.emplace_back(one, one);
    for (auto [whole, kept] :
         keptParts(to.take_front(made), from.take_front(taken))) {
      shrink.emplace_back(whole, kept);
      inResult = binarySize(SizeKind::Mul, inResult, kept);
    }
    for (auto [whole, kept] :
         keptParts(from.take_front(taken), to.take_front(made))) {
      grow.emplace_back(kept, whole);
      inSource = binarySize(SizeKind::Mul, inSource, kept);
    }
    from = from.drop_front(taken);
    to = to.drop_front(made);
  }
  SmallVector<Recount> steps = {shrink, cross, grow};
  llvm::erase_if(steps, [](const Recount &step) {
    return llvm::all_of(step,
                        [](auto sizes) { return sizes.first == sizes.second; });
  });
  return steps;
}

} // namespace tilewright::tile
