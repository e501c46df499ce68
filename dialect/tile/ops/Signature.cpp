//===- Signature.cpp - Asking of an op's parameters, and adding some ------===//

#include "dialect/tile/Size.h"
#include "dialect/tile/Symbols.h"

using namespace mlir;

namespace tilewright::tile {

bool KernelOp::isAlwaysBound(StringAttr symbol) {
  return llvm::any_of(getBody()->getArguments(), [&](BlockArgument arg) {
    ParamAttr param = getParam(arg.getArgNumber());
    auto type = dyn_cast<SymbolType>(elementOf(arg));
    return !param.getOptional() &&
           (param.getBinds() == symbol ||
            llvm::is_contained(shapeOf(arg), symbolSize(symbol)) ||
            (type && type.getName() == symbol && isa<ViewType>(arg.getType())));
  });
}

StringAttr KernelOp::freshName(const Twine &name) {
  auto made = StringAttr::get(getContext(), name);
  bool isTaken =
      lookupChoice(made) || llvm::is_contained(getBoundSizes(), made) ||
      llvm::any_of(getParams().getAsRange<ParamAttr>(),
                   [&](ParamAttr param) { return param.getName() == made; });
  return isTaken ? freshName(name + "_") : made;
}

unsigned KernelOp::getNumInputs() {
  return llvm::count_if(
      getParams().getAsRange<ParamAttr>(),
      [](ParamAttr param) { return param.getRole() != Role::Out; });
}

Value KernelOp::addInput(ParamAttr param, Type type) {
  unsigned at = getNumInputs();
  SmallVector<Attribute> params(getParams().getValue());
  params.insert(params.begin() + at, param);
  setParamsAttr(ArrayAttr::get(getContext(), params));
  return getBody()->insertArgument(at, type, getLoc());
}

void KernelOp::addSizeInput(StringAttr symbol) {
  addInput(ParamAttr::get(getContext(), freshName("size_" + symbol.getValue()),
                          Role::In, false, {}, symbol, {}),
           IntegerType::get(getContext(), 64));
}

void KernelOp::bindSettings() {
  SmallVector<StringAttr> symbols = getBoundSizes();
  for (ChoiceAttr choice : getChoices().getAsRange<ChoiceAttr>())
    if (llvm::none_of(choice.getValues(), llvm::IsaPred<TypeAttr>))
      symbols.push_back(choice.getName());
  for (StringAttr symbol : symbols)
    if (!isAlwaysBound(symbol))
      addSizeInput(symbol);
}

void KernelOp::dropUnusedParams() {
  Builder b(getContext());
  DenseSet<StringAttr> used, boundTypes, kept;
  auto noteUses = [&](auto holder) {
    holder.walk([&](SizeSymbolAttr size) { used.insert(size.getName()); },
                [&](SymbolType type) { used.insert(type.getName()); });
  };
  walk([&](Operation *op) {
    forEachSymbolUse(op, [&](StringAttr name, bool) {
      if (op != *this)
        used.insert(name);
    });
  });
  noteUses(getGrid());
  auto dropUnusedFrom = [&](ArrayAttr list) {
    // A default uses only the tunables before its own.
    SmallVector<Attribute> left;
    for (Attribute each : llvm::reverse(list.getValue())) {
      auto choice = llvm::cast<ChoiceAttr>(each);
      if (!used.contains(choice.getName()))
        continue;
      noteUses(choice);
      left.insert(left.begin(), choice);
    }
    return b.getArrayAttr(left);
  };
  SmallVector<StringAttr> sizes = getBoundSizes();
  setTunablesAttr(dropUnusedFrom(getTunables()));

  auto typeOf = [](Value arg) {
    auto symbol = dyn_cast<SymbolType>(elementOf(arg));
    return symbol && isa<ViewType>(arg.getType()) ? symbol.getName()
                                                  : StringAttr();
  };
  for (BlockArgument arg : getBody()->getArguments())
    if (!arg.use_empty() && !getParam(arg.getArgNumber()).getOptional())
      boundTypes.insert(typeOf(arg));
  SmallVector<Attribute> params;
  BitVector unused(getBody()->getNumArguments());
  for (BlockArgument arg : getBody()->getArguments()) {
    ParamAttr param = getParam(arg.getArgNumber());
    // Only a view can bind a type.
    bool bindsType = typeOf(arg) && used.contains(typeOf(arg)) &&
                     !boundTypes.contains(typeOf(arg));
    if (arg.use_empty() && !bindsType) {
      unused.set(arg.getArgNumber());
      continue;
    }
    kept.insert(param.getName());
    params.push_back(kept.contains(param.getReuses())
                         ? param
                         : ParamAttr::get(getContext(), param.getName(),
                                          param.getRole(), param.getOptional(),
                                          {}, param.getBinds(),
                                          param.getDefaultValue()));
  }
  getBody()->eraseArguments(unused);
  setParamsAttr(b.getArrayAttr(params));
  for (BlockArgument arg : getBody()->getArguments()) {
    noteUses(arg.getType());
    if (StringAttr bound = getParam(arg.getArgNumber()).getBinds())
      used.insert(bound);
  }
  setChoicesAttr(dropUnusedFrom(getChoices()));
  for (StringAttr size : sizes)
    if (used.contains(size) && !isAlwaysBound(size))
      addSizeInput(size);
  bindSettings();
}

} // namespace tilewright::tile
