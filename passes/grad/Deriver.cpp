//===- Deriver.cpp - What the backwards of one file share -----------------===//

#include "passes/grad/Deriver.h"

#include "dialect/tile/Verify.h"
#include "frontend/Frontend.h"
#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/grad/Gradient.h"
#include "passes/grad/Saves.h"
#include "passes/op/HostBody.h"

#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace tilewright::tile {

static constexpr std::pair<StringLiteral, StringLiteral> kFile[] = {
#include "passes/Gradients.inc"
};

Deriver::Deriver(ModuleOp module, bool isOnce)
    : isOnce(isOnce), module(module) {
  frontend::Sources sources;
  OwningOpRef<ModuleOp> parsed = frontend::parseOpFile(
      module.getContext(), sources,
      {"<compiler>/gradients.mlir", kFile[0].second.str(), /*onDisk=*/false});
  if (!parsed)
    llvm::report_fatal_error("the compiler's own op file does not parse");
  for (KernelOp op : parsed->getOps<KernelOp>())
    own[op.getSymName()] = add(op.clone(), op.getSymName()).getSymNameAttr();
}

KernelOp Deriver::add(OwningOpRef<KernelOp> op, const Twine &name) {
  op->setSymNameAttr(freshOpName(module, name));
  op->setSymVisibility("private");
  module.push_back(*op);
  return op.release();
}

KernelOp Deriver::lookup(StringAttr name) {
  return module.lookupSymbol<KernelOp>(name);
}

InFlightDiagnostic Deriver::refuse(Location loc) {
  InFlightDiagnostic error =
      emitError(loc, "no gradient can be derived, since ");
  // Later errors would only follow from the first.
  if (std::exchange(isRefused, true))
    error.abandon();
  return error;
}

void Deriver::zero(TileBuilder &b, Value view) {
  launch(b, lookup(own["zero_gradient"]), view);
}

void Deriver::addTo(TileBuilder &b, Value terms, Value total, bool keeps) {
  launch(b, lookup(own["add_gradient"]), {terms, b.index(keeps), total});
}

void Deriver::addPartsTo(TileBuilder &b, Value parts, Value total, bool keeps) {
  launch(b, lookup(own["add_parts"]), {parts, b.index(keeps), total});
}

/// Keeps, of each type's or option's choices, the one that is set.
static void applySettings(KernelOp op,
                          const llvm::StringMap<std::string> &settings) {
  Builder b(op);
  SmallVector<Attribute> choices;
  for (ChoiceAttr choice : op.getChoices().getAsRange<ChoiceAttr>()) {
    choices.push_back(choice);
    for (Attribute value : choice.getValues()) {
      auto type = dyn_cast<TypeAttr>(value);
      if (settings.lookup(choice.getName()) ==
          (type ? std::string(dtypeName(toDType(type.getValue())))
                : std::to_string(cast<IntegerAttr>(value).getInt())))
        choices.back() = ChoiceAttr::get(op.getContext(), choice.getName(),
                                         b.getArrayAttr(value), {});
    }
  }
  op.setChoicesAttr(b.getArrayAttr(choices));
}

void Deriver::multiply(TileBuilder &b, Folded folded, bool tf32, Value left,
                       Value right, Value product) {
  bool isWide =
      gradientType(b.getBlock()->getParentOp(), elementOf(left)).isF64();
  std::string name =
      std::array{"multiply_batch", "multiply_rows", "multiply"}[size_t(folded)];
  KernelOp kernel = lookup(own[isWide ? name + "_f64" : name]);
  if (tf32 && !isWide) {
    StringAttr &known = own[name + "_tf32"];
    if (!known) {
      KernelOp copy = add(kernel.clone(), name + "_tf32");
      applySettings(copy, {{"T", "f32"}});
      collect<DotOp>(copy).front().setTf32(true);
      known = copy.getSymNameAttr();
    }
    kernel = lookup(known);
  }
  launch(b, kernel, {left, right, product});
}

static bool canHoldGradient(Operation *user, Type element) {
  return llvm::any_of(possibleTypes(user, element), [](Type type) {
    return isa<FloatType>(type) && !isFloat8(type);
  });
}

Backward Deriver::derive(OwningOpRef<KernelOp> op, const Request &request) {
  for (unsigned number : request.active.set_bits()) {
    Value param = op->getBody()->getArgument(number);
    if (!canHoldGradient(*op, elementOf(param)))
      refuse(param.getLoc()) << "FP8 is too coarse for the gradient of '"
                             << op->getParam(number).getName().getValue()
                             << "'; keep that in a wider type";
  }
  return op->isKernel() ? deriveKernel(*this, *op, request)
                        : deriveHost(*this, std::move(op), request);
}

bool mayBeFloat(Operation *user, Type element) {
  return llvm::any_of(possibleTypes(user, element), llvm::IsaPred<FloatType>);
}

Type gradientType(Operation *user, Type element) {
  Builder b(user);
  return llvm::any_of(possibleTypes(user, element), llvm::IsaPred<Float64Type>)
             ? b.getF64Type()
             : b.getF32Type();
}

void takeGradients(KernelOp op, const Request &request) {
  SmallVector<Attribute> params;
  for (auto [number, param] :
       llvm::enumerate(op.getParams().getAsRange<ParamAttr>())) {
    params.push_back(param);
    if (param.getRole() == Role::In)
      continue;
    StringAttr name = op.freshName("d_" + param.getName().getValue());
    BlockArgument arg = op.getBody()->getArgument(number);
    arg.setLoc(NameLoc::get(name, arg.getLoc()));
    params.back() =
        ParamAttr::get(op.getContext(), name,
                       request.restores[number] ? Role::InOut : Role::In,
                       param.getOptional(), {}, {}, {});
  }
  op.setParamsAttr(ArrayAttr::get(op.getContext(), params));
}

Value addGradientOutput(KernelOp op, BlockArgument param) {
  ParamAttr input = paramOf(param);
  SmallVector<Attribute> params(op.getParams().getValue());
  params.push_back(ParamAttr::get(
      op.getContext(), op.freshName("d_" + input.getName().getValue()),
      Role::Out, input.getOptional(), {}, {}, {}));
  op.setParamsAttr(ArrayAttr::get(op.getContext(), params));
  Type type = param.getType();
  if (!isa<ViewType>(type))
    type = ViewType::get(op.getContext(), {}, gradientType(op, type), 0);
  return op.getBody()->addArgument(
      type,
      NameLoc::get(cast<ParamAttr>(params.back()).getName(), param.getLoc()));
}

Value scratchLike(TileBuilder &b, Value view, Type element) {
  return ScratchOp::create(b,
                           ViewType::get(b.getContext(), shapeOf(view),
                                         element ? element : elementOf(view),
                                         0),
                           Value());
}

SmallVector<Value> argumentsOf(LaunchOp op) {
  auto next = op.getArgs().begin();
  return llvm::map_to_vector(
      op.getGiven(), [&](bool isGiven) { return isGiven ? *next++ : Value(); });
}

void narrowTypes(KernelOp callee, Operation *launch, ArrayRef<Value> args) {
  Builder b(callee);
  SmallVector<Attribute> choices;
  for (ChoiceAttr choice : callee.getChoices().getAsRange<ChoiceAttr>()) {
    SmallVector<Attribute> values(choice.getValues().getValue());
    for (auto [param, arg] : llvm::zip(callee.getBody()->getArguments(), args))
      if (arg && isa<ViewType>(param.getType()) &&
          elementOf(param) == SymbolType::get(b.getContext(), choice.getName()))
        llvm::erase_if(values, [&](Attribute value) {
          return !llvm::is_contained(possibleTypes(launch, elementOf(arg)),
                                     cast<TypeAttr>(value).getValue());
        });
    choices.push_back(ChoiceAttr::get(b.getContext(), choice.getName(),
                                      b.getArrayAttr(values), {}));
  }
  callee.setChoicesAttr(b.getArrayAttr(choices));
}

Value permutedView(TileBuilder &b, Value view, ArrayRef<int32_t> order) {
  auto shape = llvm::map_to_vector(
      order, [&](int32_t axis) { return shapeOf(view)[axis]; });
  return PermuteOp::create(
      b, ViewType::get(b.getContext(), shape, elementOf(view), 0), view, order);
}

static Request requestFor(Deriver &deriver, KernelOp op,
                          ArrayRef<std::string> wanted) {
  unsigned count = op.getParams().size();
  Request request = {BitVector(count), BitVector(count)};
  llvm::StringSet<> left(llvm::from_range, wanted);
  for (BlockArgument arg : op.getBody()->getArguments()) {
    ParamAttr param = paramOf(arg);
    if (param.getRole() == Role::InOut)
      deriver.refuse(arg.getLoc())
          << "the op writes its input '" << param.getName().getValue()
          << "'; give the result as an output instead";
    request.active[arg.getArgNumber()] =
        mayBeFloat(op, elementOf(arg)) &&
        (param.getRole() == Role::Out || left.erase(param.getName()) ||
         (wanted.empty() && isa<ViewType>(arg.getType()) &&
          canHoldGradient(op, elementOf(arg))));
  }
  for (StringRef name : left.keys())
    deriver.refuse(op.getLoc())
        << "no input of floats is named '" << name << "'";
  if (request.active.find_first_in(0, op.getNumInputs()) < 0)
    deriver.refuse(op.getLoc())
        << "the op has no input that is a view of floats";
  return request;
}

/// Keeps the public ops, and those that they launch.
static void dropUnlaunched(ModuleOp module) {
  DenseSet<StringAttr> launched;
  SmallVector<KernelOp> ops(module.getOps<KernelOp>());
  for (KernelOp op : llvm::reverse(ops)) {
    if (!op.getSymVisibility() || launched.contains(op.getSymNameAttr()))
      op.walk([&](LaunchOp each) {
        launched.insert(each.getCalleeAttr().getAttr());
      });
    else
      op.erase();
  }
}

OwningOpRef<ModuleOp>
deriveGradient(ArrayRef<KernelOp> ops, StringRef name,
               ArrayRef<std::string> wanted,
               const llvm::StringMap<std::string> &settings, int level) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(ops.front()->getLoc());
  for (KernelOp op : ops) {
    module->push_back(op = op.clone());
    op.setSymVisibility("private");
  }
  Deriver deriver(*module, /*isOnce=*/level > 0);
  OwningOpRef<KernelOp> op = module->lookupSymbol<KernelOp>(name).clone();
  applySettings(*op, settings);
  Request request = requestFor(deriver, *op, wanted);
  if (deriver.hasFailed())
    return {};
  SmallVector<std::pair<KernelOp, std::string>> made;
  OwningOpRef<KernelOp> forward = op->clone();
  if (unsigned saves = level > 1 ? addSaves(deriver, *forward, Role::Out) : 0) {
    made.emplace_back(deriver.add(std::move(forward), name),
                      (name + "_forward").str());
    unsigned at = op->getNumInputs();
    addSaves(deriver, *op, Role::In);
    BitVector active(op->getParams().size());
    for (unsigned number : request.active.set_bits())
      active.set(number < at ? number : number + saves);
    request = {active, BitVector(active.size())};
  }
  made.emplace_back(deriver.derive(std::move(op), request).op,
                    (name + "_backward").str());
  if (deriver.hasFailed())
    return {};
  for (auto &[each, own] : made)
    each.removeSymVisibilityAttr();
  dropUnlaunched(*module);
  // A kernel that saves may also run again as it is.
  for (KernelOp each : module->getOps<KernelOp>()) {
    untieSaves(each);
    eraseDeadOps(each);
  }
  for (auto &[each, own] : made) {
    each.setSymName("");
    each.setSymNameAttr(freshOpName(*module, own));
  }
  return succeeded(verify(*module)) ? std::move(module) : nullptr;
}

} // namespace tilewright::tile
