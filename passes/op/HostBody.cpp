//===- HostBody.cpp - The steps of a kernel's alternatives ----------------===//

#include "passes/op/HostBody.h"

#include "dialect/tile/Size.h"
#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/Notes.h"

using namespace mlir;

namespace tilewright::tile {

StringAttr freshOpName(Operation *module, const Twine &name) {
  auto made = StringAttr::get(module->getContext(), name);
  return SymbolTable::lookupSymbolIn(module, made)
             ? freshOpName(module, name + "_")
             : made;
}

HostBody::HostBody(KernelOp kernel) : TileBuilder(kernel), kernel(kernel) {
  host = llvm::cast<KernelOp>(cloneWithoutRegions(*kernel));
  host.setSymNameAttr(freshOpName(kernel->getParentOp(),
                                  kernel.getSymName() + "_alternatives"));
  host.setSymVisibility("private");
  host.setGridAttr(getArrayAttr({}));
  host.setTunablesAttr(getArrayAttr({}));
  host->setAttr(kInsteadOf, kernel.getSymNameAttr());
  Block &body = host.getBodyRegion().emplaceBlock();
  for (BlockArgument arg : kernel.getBody()->getArguments())
    params[paramOf(arg).getName()] =
        body.addArgument(arg.getType(), arg.getLoc());
  closeIfs();
}

HostBody::~HostBody() {
  eraseDeadOps(host);
  if (host.getBody()->empty())
    host.erase();
}

Value HostBody::own(Value param) const {
  return params.lookup(paramOf(param).getName());
}

static StringRef opNameOf(SizeKind kind) {
  switch (kind) {
  case SizeKind::Add:
    return AddOp::getOperationName();
  case SizeKind::Sub:
    return SubOp::getOperationName();
  case SizeKind::Mul:
    return MulOp::getOperationName();
  case SizeKind::Div:
    return DivOp::getOperationName();
  case SizeKind::Rem:
    return RemOp::getOperationName();
  case SizeKind::CeilDiv:
    return CeilDivOp::getOperationName();
  case SizeKind::Min:
    return MinOp::getOperationName();
  case SizeKind::Max:
    return MaxOp::getOperationName();
  }
  llvm_unreachable("every kind of size is handled");
}

Value HostBody::compute(Attribute size) {
  if (Value known = computed.lookup(size))
    return known;
  auto expr = dyn_cast<SizeExprAttr>(size);
  if (!expr)
    return computed[size] = TileBuilder::size(size);
  Value left = compute(expr.getLhs()), right = compute(expr.getRhs());
  Value value = elementwise(
      OperationName(opNameOf(expr.getKind()), getContext()), {left, right});
  value.getDefiningOp()->setAttr(kSize, size);
  return computed[size] = value;
}

void HostBody::openIf(Value condition) {
  auto branch = scf::IfOp::create(
      *this, condition ? condition : constant(getBoolAttr(true), getI1Type()),
      /*withElseRegion=*/false);
  setInsertionPointToStart(branch.thenBlock());
}

KernelOp HostBody::add(const Twine &suffix, OwningOpRef<KernelOp> op) {
  op->dropUnusedParams();
  op->setSymNameAttr(
      freshOpName(kernel->getParentOp(), kernel.getSymName() + "_" + suffix));
  op->setSymVisibility("private");
  host->getBlock()->getOperations().insert(host->getIterator(), *op);
  return op.release();
}

void launch(TileBuilder &b, KernelOp op, ArrayRef<Value> args) {
  auto isGiven = [](Value arg) { return arg != nullptr; };
  LaunchOp::create(b, op.getSymName(), llvm::filter_to_vector(args, isGiven),
                   llvm::map_to_vector(args, isGiven), op.getNumInputs());
}

void HostBody::launch(KernelOp op, ArrayRef<Value> args) {
  tile::launch(*this, op, args);
}

void HostBody::launch(KernelOp op, Arguments &given,
                      function_ref<Attribute(Attribute)> sizes) {
  SmallVector<Value> args;
  for (BlockArgument arg : op.getBody()->getArguments()) {
    ParamAttr param = paramOf(arg);
    Value &value = args.emplace_back(own(arg));
    if (given.contains(param.getName())) {
      value = given[param.getName()];
    } else if (param.getBinds()) {
      value = size(sizes(symbolSize(param.getBinds())));
    } else if (!value && !param.getOptional()) {
      value = ScratchOp::create(
          *this,
          ViewType::get(getContext(), llvm::map_to_vector(shapeOf(arg), sizes),
                        elementOf(arg), 0),
          Value());
      given[param.getName()] = value;
    }
  }
  launch(op, args);
}

} // namespace tilewright::tile
