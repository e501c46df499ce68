//===- Saves.cpp - The products that a forward keeps ----------------------===//

#include "passes/grad/Saves.h"

#include "dialect/tile/Broadcasts.h"
#include "dialect/tile/Verify.h"
#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/grad/WholeProducts.h"

using namespace mlir;

namespace tilewright::tile {

static constexpr StringLiteral kSaved = "saved";

/// The first value from `sum` on that a derivative needs. Null if there is
/// none.
static Value neededOf(Value sum) {
  auto isLinear = [&](Operation *op) {
    return isa<AddOp, SubOp, NegOp>(op) ||
           (isa<CastOp>(op) &&
            !isa<IntegerType>(elementOf(op->getResult(0)))) ||
           (isa<MulOp, DivOp>(op) && isScalarAtHeart(op->getOperand(1)));
  };
  while (sum.hasOneUse() && isLinear(*sum.user_begin()) &&
         sum.user_begin()->getBlock() == sum.getParentBlock())
    sum = sum.user_begin()->getResult(0);
  return llvm::all_of(sum.getUsers(), llvm::IsaPred<StoreOp, CastOp>) ? Value()
                                                                      : sum;
}

static Value addParam(KernelOp op, ShapeRef shape, Type element, Role role) {
  auto type = ViewType::get(op.getContext(), shape, element, 0);
  auto param = ParamAttr::get(op.getContext(), op.freshName("saved"), role,
                              false, {}, {}, {});
  if (role == Role::In)
    return op.addInput(param, type);
  SmallVector<Attribute> params(op.getParams().getValue());
  params.push_back(param);
  op.setParamsAttr(ArrayAttr::get(op.getContext(), params));
  return op.getBody()->addArgument(type, op.getLoc());
}

/// `accept` is told of each product, the output that it is like, and its
/// element type.
static void
saveInKernel(KernelOp kernel, Role role,
             function_ref<bool(const WholeProduct &, Value, Type)> accept) {
  for (const WholeProduct &product : findWholeProducts(kernel)) {
    auto [left, right] = product.factors;
    Shape shape = {left.extent(), right.extent()};
    Value needed = neededOf(product.sum);
    SmallVector<StoreOp> stores = collect<StoreOp>(kernel);
    auto *like = llvm::find_if(stores, [&](StoreOp store) {
      return shapeOf(store.getView()) == ShapeRef(shape) &&
             shapeOf(store.getValue()) == shapeOf(product.sum);
    });
    if (!needed || like == stores.end())
      continue;
    // It is rounded like the output, unless that could overflow.
    Type element = elementOf(like->getView());
    if (!llvm::all_of(possibleTypes(kernel, element),
                      llvm::IsaPred<BFloat16Type, Float32Type, Float64Type>))
      element = gradientType(kernel, elementOf(needed));
    if (!accept(product, like->getView(), element))
      continue;
    Value view = addParam(kernel, shape, element, role);
    Operation *maker = needed.getDefiningOp();
    TileBuilder b(maker->getLoc(), maker->getBlock(),
                  std::next(maker->getIterator()));
    SmallVector<Value> place = {left.first(), right.first()};
    if (role == Role::Out) {
      StoreOp::create(b, b.cast(needed, element), view, place, ArrayRef{0, 1},
                      Value(), Value());
      continue;
    }
    Value kept =
        LoadOp::create(b, withElement(needed.getType(), element), view, place,
                       ArrayRef{0, 1}, b.zero(element), Value(), Value());
    Operation *tied = b.apply<WithDerivativeOp>(
                           b.cast(kept, elementOf(needed)), needed,
                           b.constant(b.getF64FloatAttr(1), elementOf(needed)))
                          .getDefiningOp();
    tied->setAttr(kSaved, b.getUnitAttr());
    needed.replaceAllUsesExcept(tied->getResult(0), tied);
  }
}

static void saveInLaunch(Deriver &deriver, KernelOp host, LaunchOp op,
                         Role role) {
  OwningOpRef<KernelOp> callee =
      deriver.lookup(op.getCalleeAttr().getAttr()).clone();
  if (!callee->isKernel())
    return;
  SmallVector<Value> args = argumentsOf(op), added;
  DenseMap<Value, Value> given;
  for (auto [param, arg] : llvm::zip(callee->getBody()->getArguments(), args))
    given[param] = arg;
  size_t at = role == Role::In ? callee->getNumInputs() : args.size();
  saveInKernel(*callee, role,
               [&](const WholeProduct &product, Value like, Type element) {
                 Shape shape;
                 for (WholeProduct::Factor factor : product.factors) {
                   Value arg = given.lookup(factor.load.getView());
                   if (!isa<BlockArgument>(arg) || shapeOf(arg).size() != 2)
                     return false;
                   shape.push_back(shapeOf(arg)[factor.kept]);
                 }
                 if (!given.lookup(like))
                   return false;
                 added.push_back(addParam(host, shape,
                                          isa<SymbolType>(element)
                                              ? elementOf(given.lookup(like))
                                              : element,
                                          role));
                 return true;
               });
  if (added.empty())
    return;
  args.insert(args.begin() + at, added.begin(), added.end());
  TileBuilder b(op);
  std::string name = (callee->getSymName() + "_saving").str();
  launch(b, deriver.add(std::move(callee), name), args);
  op.erase();
}

unsigned addSaves(Deriver &deriver, KernelOp op, Role role) {
  unsigned before = op.getParams().size();
  if (op.isKernel())
    saveInKernel(op, role,
                 [](const WholeProduct &, Value, Type) { return true; });
  for (LaunchOp each : llvm::to_vector(op.getBody()->getOps<LaunchOp>()))
    saveInLaunch(deriver, op, each, role);
  return op.getParams().size() - before;
}

void cutFromProducts(KernelOp kernel) {
  for (WithDerivativeOp op : collect<WithDerivativeOp>(kernel))
    if (op->hasAttr(kSaved))
      op.replaceAllUsesWith(op->getOperand(0));
}

} // namespace tilewright::tile
