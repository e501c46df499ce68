//===- Symbols.cpp - Binding and replacing symbols ------------------------===//

#include "dialect/tile/Symbols.h"

#include "dialect/tile/Build.h"
#include "dialect/tile/Size.h"

using namespace mlir;

namespace tilewright::tile {

/// A helper that passes `N * N` on to the next doubles a size with each line.
static constexpr int kMaxTerms = 128;

/// Stops early, since a size that shares its parts is short only in memory.
static bool takeTerms(Attribute size, int &left) {
  auto expr = dyn_cast<SizeExprAttr>(size);
  return expr ? takeTerms(expr.getLhs(), left) && takeTerms(expr.getRhs(), left)
              : --left >= 0;
}

bool hasFewTerms(Attribute size) {
  int left = kMaxTerms;
  return takeTerms(size, left);
}

Attribute Substitution::apply(Attribute size) const {
  return substitute(size, [&](StringAttr name) { return sizes.lookup(name); });
}

Type Substitution::apply(Type type) const {
  Type element = elementOf(type);
  if (auto symbol = dyn_cast<SymbolType>(element))
    element = types.lookup_or(symbol.getName(), element);
  Shape shape = llvm::map_to_vector<4>(
      shapeOf(type), [&](Attribute extent) { return apply(extent); });
  if (auto view = dyn_cast<ViewType>(type))
    return ViewType::get(type.getContext(), shape, element, view.getFoldMask());
  return valueType(shape, element);
}

void Substitution::apply(Region &region) const {
  region.walk([&](Block *block) {
    for (BlockArgument arg : block->getArguments())
      arg.setType(apply(arg.getType()));
  });
  region.walk([&](Operation *op) {
    for (Value result : op->getResults())
      result.setType(apply(result.getType()));
    if (auto size = dyn_cast<SizeOp>(op))
      size.setValueAttr(apply(size.getValue()));
    auto constant = dyn_cast<ConstantOp>(op);
    if (constant && !isa<SymbolType>(constant.getType()))
      constant.setValueAttr(
          toAttribute(toScalar(constant.getValue(), constant.getType()),
                      constant.getType()));
  });
}

void forEachSymbolUse(Operation *op,
                      function_ref<void(StringAttr, bool)> visit) {
  auto visitSize = [&](Attribute size) {
    forEachSymbol(size, [&](StringAttr name) { visit(name, false); });
  };
  auto visitType = [&](Type type) {
    llvm::for_each(shapeOf(type), visitSize);
    if (auto symbol = dyn_cast<SymbolType>(elementOf(type)))
      visit(symbol.getName(), true);
  };
  llvm::for_each(op->getResultTypes(), visitType);
  for (Region &region : op->getRegions())
    llvm::for_each(region.getArgumentTypes(), visitType);
  TypeSwitch<Operation *>(op)
      .Case([&](SizeOp size) { visitSize(size.getValue()); })
      .Case([&](CallOp call) { visitSize(call.getSizes()); })
      .Case([&](KernelOp kernel) { visitSize(kernel.getGrid()); });
}

LogicalResult verifyTerms(ShapeRef sizes,
                          function_ref<InFlightDiagnostic()> emitError) {
  for (Attribute size : sizes)
    if (!hasFewTerms(size))
      return emitError() << "this makes a size of more than " << kMaxTerms
                         << " terms";
  return success();
}

FailureOr<HelperBinding>
bindHelper(HelperSignature signature, ShapeRef sizes, TypeRange args,
           function_ref<InFlightDiagnostic()> emitError) {
  ArrayRef<Type> params = signature.type.getInputs();
  if (sizes.size() != signature.sizes.size())
    return emitError() << "this helper takes " << signature.sizes.size()
                       << " size(s) in <...>, but was given " << sizes.size();
  if (args.size() != params.size())
    return emitError() << "this helper takes " << params.size()
                       << " argument(s), but was given " << args.size();

  HelperBinding binding;
  Substitution &symbols = binding.symbols;
  for (auto [name, size] : llvm::zip(signature.sizes, sizes))
    symbols.sizes[cast<StringAttr>(name)] = size;
  for (auto [param, arg] : llvm::zip(params, args)) {
    if (auto symbol = dyn_cast<SymbolType>(elementOf(param)))
      symbols.types.try_emplace(symbol.getName(), elementOf(arg));
    for (auto [extent, given] : llvm::zip(shapeOf(param), shapeOf(arg)))
      if (auto symbol = dyn_cast<SizeSymbolAttr>(extent);
          symbol && isSize(given))
        symbols.sizes.try_emplace(symbol.getName(), given);
  }
  if (failed(verifyTerms(llvm::to_vector(symbols.sizes.values()), emitError)))
    return failure();

  binding.mapped = llvm::all_of(params, isScalarType) &&
                   llvm::all_of(signature.type.getResults(), isScalarType) &&
                   llvm::any_of(args, llvm::IsaPred<TileType>);
  Shape mappedShape;
  for (auto [index, param, arg] : llvm::enumerate(params, args)) {
    Type expected = symbols.apply(param);
    bool fits = elementOf(expected) == elementOf(arg) &&
                isa<ViewType>(expected) == isa<ViewType>(arg);
    if (binding.mapped) {
      std::optional<Shape> shape = commonShape(mappedShape, shapeOf(arg));
      if (!shape)
        return emitError() << "the shape of argument " << index + 1 << ", "
                           << describe(arg) << ", does not match the others";
      mappedShape = *shape;
    } else {
      fits &= shapeOf(expected) == shapeOf(arg);
    }
    if (!fits)
      return emitError() << "argument " << index + 1 << " must be a "
                         << describe(expected) << ", but is a "
                         << describe(arg);
  }
  for (Type result : signature.type.getResults()) {
    result = symbols.apply(result);
    binding.results.push_back(binding.mapped ? valueType(mappedShape, result)
                                             : result);
  }
  return binding;
}

} // namespace tilewright::tile
