//===- Saves.cpp - What a forward keeps for its backward ------------------===//

#include "passes/grad/Saves.h"

#include "dialect/tile/Broadcasts.h"
#include "dialect/tile/Verify.h"
#include "passes/Passes.h"
#include "passes/grad/Kept.h"
#include "passes/grad/Reverser.h"
#include "passes/grad/Shifts.h"
#include "passes/grad/WholeProducts.h"
#include "passes/op/Alternatives.h"
#include "passes/product/Spans.h"
#include "passes/shape/Masks.h"
#include "passes/shape/Moments.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace tilewright::tile {

static constexpr StringLiteral kSaved = "saved";

static bool isLinear(Operation *op) {
  return isa<AddOp, SubOp, NegOp>(op) ||
         (isa<CastOp>(op) && !isa<IntegerType>(elementOf(op->getResult(0)))) ||
         (isa<MulOp, DivOp>(op) && isScalarAtHeart(op->getOperand(1)));
}

static bool isSum(Operation *op) {
  return isa<ReduceOp>(op) && isNamed<AddOp>(cast<ReduceOp>(op), 0);
}

/// Whether a derivative needs it, or anything that is made from it.
static bool isNeeded(Value value, int depth = 12) {
  return !depth || llvm::any_of(value.getUsers(), [&](Operation *user) {
    return isLinear(user) || isSum(user) || isa<ReshapeOp, BroadcastOp>(user)
               ? isNeeded(user->getResult(0), depth - 1)
               : !isa<StoreOp>(user);
  });
}

namespace {
struct Save {
  Kept kept;
  Type element;
};
using Saves = llvm::MapVector<Value, Save>;
} // namespace

/// Saves the result of a product, if an output is as large.
static bool saveProduct(KernelOp kernel, Value value, Saves &saves) {
  SmallVector<StoreOp> stores = collect<StoreOp>(kernel);
  std::optional<Kept> kept = Kept::of(kernel, shapeOf(value));
  auto *like = llvm::find_if(stores, [&](StoreOp store) {
    return shapeOf(store.getValue()) == shapeOf(value);
  });
  if (!kept || like == stores.end())
    return false;
  // It is rounded like the output, unless that could overflow.
  Type element = elementOf(like->getView());
  if (!llvm::all_of(possibleTypes(kernel, element),
                    llvm::IsaPred<BFloat16Type, Float32Type, Float64Type>))
    element = gradientType(kernel, elementOf(value));
  saves.try_emplace(value, Save{*kept, element});
  return true;
}

/// Of a product, it saves the last value before anything that is not linear.
static void findProducts(KernelOp kernel, Saves &saves) {
  for (const WholeProduct &product : findWholeProducts(kernel)) {
    Value value = product.sum;
    while (value.hasOneUse() && isLinear(*value.user_begin()) &&
           value.user_begin()->getBlock() == kernel.getBody())
      value = value.user_begin()->getResult(0);
    if (isNeeded(value))
      saveProduct(kernel, value, saves);
  }
}

/// Any other maximum must equal an element that the backward computes.
static void findReductions(KernelOp kernel, Saves &saves) {
  for (Attribute extent : kernel.getGrid())
    if (auto count = dyn_cast<SizeExprAttr>(extent);
        count && !isSetByCall(kernel, extent) &&
        !sizeCutBy(kernel, count.getRhs()))
      return;
  for (ReduceOp op : kernel.getBody()->getOps<ReduceOp>()) {
    Value value = op.getResult(0);
    std::optional<Kept> kept = Kept::of(kernel, shapeOf(value));
    if (kept && (isSum(op) || cancelsOut(op)) &&
        mayBeFloat(op, elementOf(value)) &&
        isSetByCall(kernel, shapeOf(op.getInputs()[0])[op.getAxis()]) &&
        longAxes(shapeOf(value)).size() <= 1 && isNeeded(value) &&
        !llvm::all_of(value.getUsers(), llvm::IsaPred<ReduceOp>))
      saves.try_emplace(value, Save{*kept, elementOf(value)});
  }
}

/// What makes the left operand of `dot`, before any rounding. Null if anything
/// else uses that.
static Operation *weightsOf(DotOp dot) {
  Operation *op = dot.getA().getDefiningOp();
  if (isa_and_present<CastOp>(op) && isLinear(op) && op->hasOneUse())
    op = op->getOperand(0).getDefiningOp();
  return op && op->hasOneUse() ? op : nullptr;
}

/// The products whose left rows are divided by a saved sum, each with that sum.
static SmallVector<std::pair<DotOp, Value>> findMeans(KernelOp kernel,
                                                      Saves &saves) {
  SmallVector<std::pair<DotOp, Value>> means;
  for (DotOp dot : kernel.getBody()->getOps<DotOp>()) {
    auto weights = dyn_cast_if_present<DivOp>(weightsOf(dot));
    Value sum = weights ? beforeBroadcasts(weights.getB()) : Value();
    if (saves.contains(sum) && isSum(sum.getDefiningOp()) &&
        isOne(shapeOf(sum).back()) && elementOf(sum) == elementOf(dot) &&
        broadcastsTo(shapeOf(sum), shapeOf(dot.getType())) &&
        isZeroConstant(dot.getAcc()) && saveProduct(kernel, dot, saves))
      means.emplace_back(dot, sum);
  }
  return means;
}

/// Makes the gradient of `sum` come from the mean, as -mean / sum. From the
/// weights it would take another round over their long axis.
static void deriveFromMean(DotOp mean, Value sum) {
  Operation *weights = weightsOf(mean);
  TileBuilder b(weights);
  Value held = beforeBroadcasts(weights->getOperand(1));
  // Only a softmax's division has become a product. Its factor is at most 1,
  // or else NaN, which reaches the gradient through the mean too.
  if (isa<MulOp>(weights))
    held = b.apply<SelectOp>(b.apply<EqOp>(held, held), held,
                             b.zero(elementOf(held)));
  held = b.apply<StopGradientOp>(held);
  if (isa<MulOp>(weights))
    held.getDefiningOp()->setAttr(kFinite, b.getUnitAttr());
  weights->setOperand(1, b.broadcast(held, weights->getResult(0).getType()));
  b.setInsertionPointAfter(mean);
  auto uses = llvm::to_vector(llvm::make_pointer_range(mean->getUses()));
  Value minusOne = b.constant(b.getF64FloatAttr(-1), elementOf(sum));
  Value tied = b.apply<WithDerivativeOp>(
      mean.getResult(), sum,
      b.apply<MulOp>(mean.getResult(), b.apply<DivOp>(minusOne, sum)));
  for (OpOperand *use : uses)
    use->set(tied);
  for (Value each : {held, tied})
    each.getDefiningOp()->setAttr(kSaved, b.getUnitAttr());
}

static Value addParam(KernelOp op, Type type, Role role) {
  auto param = ParamAttr::get(
      op.getContext(), op.freshName("saved_" + Twine(op.getParams().size())),
      role, false, {}, {}, {});
  if (role == Role::In)
    return op.addInput(param, type);
  SmallVector<Attribute> params(op.getParams().getValue());
  params.push_back(param);
  op.setParamsAttr(ArrayAttr::get(op.getContext(), params));
  return op.getBody()->addArgument(type, op.getLoc());
}

/// `accept` is told the type of each new view.
static void saveInKernel(KernelOp kernel, Role role,
                         function_ref<bool(Type)> accept) {
  Saves saves;
  findProducts(kernel, saves);
  findReductions(kernel, saves);
  auto means = findMeans(kernel, saves);
  // This could not see through the loads. The forward must stay as it is.
  if (role == Role::In && llvm::any_of(saves.keys(), [](Value value) {
        return value.getDefiningOp<ReduceOp>() != nullptr;
      }))
    findShifts(kernel);
  if (role == Role::In)
    for (auto [mean, sum] : means)
      deriveFromMean(mean, sum);
  for (auto &[value, save] : saves) {
    auto type =
        ViewType::get(kernel.getContext(), save.kept.shape, save.element, 0);
    if (!accept(type))
      continue;
    Value view = addParam(kernel, type, role);
    Operation *maker = value.getDefiningOp();
    TileBuilder b(maker->getLoc(), maker->getBlock(),
                  std::next(maker->getIterator()));
    if (role == Role::Out) {
      b.setInsertionPointToEnd(kernel.getBody());
      save.kept.store(b, value, view);
      continue;
    }
    Value tied = b.apply<WithDerivativeOp>(
        save.kept.load(b, value.getType(), view), value,
        b.constant(b.getF64FloatAttr(1), elementOf(value)));
    tied.getDefiningOp()->setAttr(kSaved, b.getUnitAttr());
    value.replaceAllUsesExcept(tied, tied.getDefiningOp());
  }
}

/// The host's names for the sizes and types of `callee`, as far as its own
/// parameters show them.
static Substitution namesInHost(KernelOp callee, ArrayRef<Value> args) {
  Substitution names;
  for (auto [param, arg] : llvm::zip(callee.getBody()->getArguments(), args)) {
    auto view = dyn_cast<ViewType>(param.getType());
    if (!view || !isa_and_present<BlockArgument>(arg) ||
        view.getRank() != shapeOf(arg).size())
      continue;
    if (auto symbol = dyn_cast<SymbolType>(view.getElementType()))
      names.types[symbol.getName()] = elementOf(arg);
    for (auto [own, given] : llvm::zip(view.getShape(), shapeOf(arg)))
      if (auto symbol = dyn_cast<SizeSymbolAttr>(own))
        names.sizes[symbol.getName()] = given;
  }
  return names;
}

static void saveInLaunch(Deriver &deriver, KernelOp host, LaunchOp op,
                         Role role) {
  OwningOpRef<KernelOp> callee =
      deriver.lookup(op.getCalleeAttr().getAttr()).clone();
  if (!callee->isKernel())
    return;
  SmallVector<Value> args = argumentsOf(op), added;
  Substitution names = namesInHost(*callee, args);
  size_t at = role == Role::In ? callee->getNumInputs() : args.size();
  saveInKernel(*callee, role, [&](Type type) {
    bool isKnown = true;
    type.walk(
        [&](SizeSymbolAttr size) {
          isKnown &= names.sizes.contains(size.getName());
        },
        [&](SymbolType each) {
          isKnown &= names.types.contains(each.getName());
        });
    if (isKnown)
      added.push_back(addParam(host, names.apply(type), role));
    return isKnown;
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
    saveInKernel(op, role, [](Type) { return true; });
  for (LaunchOp each : llvm::to_vector(op.getBody()->getOps<LaunchOp>()))
    saveInLaunch(deriver, op, each, role);
  return op.getParams().size() - before;
}

void untieSaves(KernelOp kernel) {
  for (Operation *op : collect(kernel)) {
    op->removeAttr(kCancels);
    if (!op->hasAttr(kSaved))
      continue;
    op->replaceAllUsesWith(ValueRange(op->getOperand(0)));
    op->erase();
  }
}

} // namespace tilewright::tile
