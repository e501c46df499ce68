//===- Products.cpp - Alternatives for kernels that have dots -------------===//

#include "passes/product/Products.h"

#include "dialect/tile/Verify.h"
#include "passes/Passes.h"
#include "passes/product/Dots.h"
#include "passes/shape/Roller.h"

using namespace mlir;

namespace tilewright::tile {

static bool isTunable(Value value) {
  auto size = value.getDefiningOp<SizeOp>();
  auto symbol = size ? dyn_cast<SizeSymbolAttr>(size.getValue()) : nullptr;
  return symbol && llvm::any_of(size->getParentOfType<KernelOp>()
                                    .getTunables()
                                    .getAsRange<ChoiceAttr>(),
                                [&](ChoiceAttr each) {
                                  return each.getName() == symbol.getName();
                                });
}

Attribute asSize(Value value, unsigned depth) {
  // The front end guards a loop against a step below 1, which no tunable is.
  if (auto larger = value.getDefiningOp<MaxOp>();
      larger && isTunable(larger.getA()) &&
      matchPattern(larger.getB(), m_One()))
    return asSize(larger.getA());
  if (auto choice = value.getDefiningOp<SelectOp>())
    if (auto test = choice.getA().getDefiningOp<GtOp>();
        test && isTunable(test.getA()) && matchPattern(test.getB(), m_Zero()))
      return asSize(choice.getB());
  if (auto op = value.getDefiningOp<ElementwiseOp>();
      op && value.getType().isSignlessInteger(64))
    for (SizeKind kind : {SizeKind::Add, SizeKind::Sub, SizeKind::Mul,
                          SizeKind::Div, SizeKind::CeilDiv, SizeKind::Min})
      if (op.getKind() == elementwiseKind(kind) && depth > 0)
        if (Attribute left = asSize(op->getOperand(0), depth - 1),
            right = asSize(op->getOperand(1), depth - 1);
            left && right)
          return binarySize(kind, left, right);
  if (auto size = value.getDefiningOp<SizeOp>())
    return size.getValue();
  if (auto dim = value.getDefiningOp<DimOp>())
    return shapeOf(dim.getView())[dim.getAxis()];
  auto number = dyn_cast_if_present<IntegerAttr>(splatConstant(value));
  return number ? constantSize(value.getContext(), number.getInt())
                : Attribute();
}

Attribute depthCoveredBy(scf::ForOp loop) {
  Attribute first = asSize(loop.getLowerBound());
  return first && asConstant(first) == 0 ? asSize(loop.getUpperBound())
                                         : Attribute();
}

/// Whether the loop only adds to what it carries.
static bool onlySums(scf::ForOp loop) {
  return llvm::all_of(loop.getRegionIterArgs(), [&](BlockArgument carried) {
    for (Value sum = carried; sum.hasOneUse();) {
      OpOperand &use = *sum.use_begin();
      Operation *user = use.getOwner();
      if (&use == loop.getTiedLoopYieldedValue(carried))
        return isa<Float32Type, Float64Type>(elementOf(sum)) &&
               isa<TileType>(sum.getType()) &&
               shapeOf(sum).size() + 3 <= kMaxRank;
      if (user->getParentOp() != loop ||
          !(isa<AddOp>(user) ||
            (isa<DotOp>(user) && use.getOperandNumber() == 2)))
        break;
      sum = user->getResult(0);
    }
    return false;
  });
}

SmallVector<scf::ForOp> findProductLoops(KernelOp kernel) {
  SetVector<scf::ForOp> loops;
  for (DotOp dot : collect<DotOp>(kernel)) {
    auto loop = dyn_cast<scf::ForOp>(dot->getParentOp());
    if (!loop || loop->getParentOfType<LoopLikeOpInterface>() ||
        !onlySums(loop) || !depthCoveredBy(loop) || !asSize(loop.getStep()) ||
        !wouldOpBeTriviallyDead(loop))
      return {};
    loops.insert(loop);
  }
  return llvm::to_vector(loops);
}

bool mayBeSplit(DotOp dot) {
  return !dot.getTf32() && elementOf(dot.getAcc()).isF32() &&
         llvm::any_of(possibleTypes(dot, elementOf(dot.getA())),
                      llvm::IsaPred<Float32Type>);
}

Value bitsOf(Alternatives &all, Type element) {
  HostBody &b = all.host();
  if (!isa<SymbolType>(element))
    return b.index(element.getIntOrFloatBitWidth());
  for (Value arg : all.kernel.getBody()->getArguments())
    if (isa<ViewType>(arg.getType()) && elementOf(arg) == element)
      return BitsOp::create(b, b.getI64Type(), b.own(arg));
  return {};
}

/// Whether `extent` is the depth of some dots, each of which runs once, and has
/// no other part in any.
static bool isWholeDepth(KernelOp kernel, Attribute extent) {
  return isSetByCall(kernel, extent) &&
         llvm::all_of(collect<DotOp>(kernel), [&](DotOp dot) {
           return !llvm::is_contained(shapeOf(dot.getType()), extent) &&
                  (depthOf(dot) != extent ||
                   !dot->getParentOfType<LoopLikeOpInterface>());
         });
}

/// Returns the kernel that it offers, if any.
static KernelOp offerRolled(Alternatives &all) {
  constexpr int64_t mostExtents = 2, trip = 64;
  // Two trips would hardly overlap. A sweep loads a whole operand only once.
  int64_t leastDepth = (sweptExtent(all.kernel) ? 4 : 2) * trip + 1;
  SetVector<Attribute> extents;
  for (DotOp dot : collect<DotOp>(all.kernel))
    if (isWholeDepth(all.kernel, depthOf(dot)))
      extents.insert(depthOf(dot));
  if (extents.empty() || extents.size() > mostExtents)
    return {};
  std::pair<std::string, Alternatives::Kernel> rolled = {"rolled", all.copy()};
  Attribute chunk =
      all.addTunable(*rolled.second, "BK", 16, 128, all.threshold(trip));
  MadeLoops made;
  Count deepest = all.count(0);
  for (Attribute extent : extents) {
    Roller roller(*rolled.second, extent, made);
    if (failed(roller.plan(/*quietly=*/true)))
      return {};
    roller.emit(chunk);
    deepest = deepest.atLeast(Count{extent});
  }
  return all
      .offer({{deepest, all.threshold(leastDepth)}}, rolled, Substitution())
      .front();
}

void offerProducts(Alternatives &all, OperandKernels &operands) {
  if (!hasDot(all.kernel))
    return;
  auto offerRest = [&](Alternatives &to) {
    for (KernelOp kernel : offerSweeps(to)) {
      Alternatives swept = to.nested(kernel);
      offerOperands(swept, operands);
    }
    offerThin(to);
    offerOperands(to, operands);
    offerTall(to);
    offerFitted(to);
    offerShares(to, /*mayBeNarrow=*/true);
  };
  if (Alternatives rolled = all.nested(offerRolled(all)); rolled.kernel)
    offerRest(rolled);
  offerRest(all);
}

} // namespace tilewright::tile
