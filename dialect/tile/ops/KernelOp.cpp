//===- KernelOp.cpp - The rules of a tile.op ------------------------------===//

#include "dialect/tile/Size.h"
#include "dialect/tile/Verify.h"

using namespace mlir;

namespace tilewright::tile {

static constexpr size_t kMaxParams = 256, kMaxTunables = 8, kMaxChoices = 256;

ChoiceAttr KernelOp::lookupChoice(StringAttr name) {
  for (ArrayAttr list : {getChoices(), getTunables()})
    for (ChoiceAttr choice : list.getAsRange<ChoiceAttr>())
      if (choice.getName() == name)
        return choice;
  return {};
}

SmallVector<StringAttr> KernelOp::getBoundSizes() {
  SmallVector<StringAttr> names;
  auto add = [&](StringAttr name) {
    if (name && !lookupChoice(name) && !llvm::is_contained(names, name))
      names.push_back(name);
  };
  for (BlockArgument arg : getBody()->getArguments()) {
    add(getParam(arg.getArgNumber()).getBinds());
    for (Attribute extent : shapeOf(arg))
      if (auto symbol = dyn_cast<SizeSymbolAttr>(extent))
        add(symbol.getName());
  }
  return names;
}

/// Names become C identifiers, Python keywords and PTX entries.
static bool isIdentifier(StringRef name) {
  return !name.empty() && !llvm::isDigit(name.front()) &&
         llvm::all_of(name,
                      [](char c) { return llvm::isAlnum(c) || c == '_'; });
}

static LogicalResult verifyName(Location loc, StringRef name) {
  if (isIdentifier(name))
    return success();
  return emitError(loc) << "the name '" << name << "' must be letters, digits "
                        << "and '_', and not start with a digit";
}

static bool isTypeChoice(ChoiceAttr choice) {
  return !choice.getValues().empty() && isa<TypeAttr>(choice.getValues()[0]);
}

static LogicalResult verifyChoice(KernelOp op, ChoiceAttr choice,
                                  bool tunable) {
  StringRef name = choice.getName();
  if (failed(verifyName(op.getLoc(), name)))
    return failure();
  if (name == "warps" || name == "cluster" || name == "stages")
    return op.emitError() << "the name " << name
                          << " belongs to the compiler's own knob";
  if (choice.getValues().size() > kMaxChoices)
    return op.emitError() << name << " has " << choice.getValues().size()
                          << " choices, and the limit is " << kMaxChoices;
  auto same = [&](Attribute other) {
    return cast<ChoiceAttr>(other).getName() == name;
  };
  if (llvm::count_if(op.getChoices(), same) +
          llvm::count_if(op.getTunables(), same) >
      1)
    return op.emitError() << name << " is listed twice";
  auto valid = [&](Attribute value) {
    if (tunable || !isTypeChoice(choice))
      return asConstant(value) >= (tunable ? 1 : 0);
    auto type = dyn_cast<TypeAttr>(value);
    return type && isScalarType(type.getValue()) &&
           !isa<SymbolType>(type.getValue());
  };
  if (choice.getValues().empty() || !llvm::all_of(choice.getValues(), valid))
    return op.emitError()
           << name << " must list "
           << (tunable ? "positive integers"
                       : "element types, or integers that are not negative");
  Attribute preferred = choice.getPreferred();
  if (!preferred)
    return success();
  if (!tunable || !isSize(preferred))
    return op.emitError() << "only a tunable has a default; that of " << name
                          << " is its first choice";
  // A default may use sizes, options, and the tunables before its own.
  SmallVector<StringAttr> known = op.getBoundSizes();
  for (ChoiceAttr other : llvm::concat<const ChoiceAttr>(
           llvm::to_vector(op.getChoices().getAsRange<ChoiceAttr>()),
           llvm::to_vector(op.getTunables().getAsRange<ChoiceAttr>()))) {
    if (other == choice)
      break;
    if (!isTypeChoice(other))
      known.push_back(other.getName());
  }
  StringAttr unknown;
  forEachSymbol(preferred, [&](StringAttr symbol) {
    if (!llvm::is_contained(known, symbol))
      unknown = symbol;
  });
  if (unknown)
    return op.emitError()
           << "the default of " << name << " uses " << unknown.getValue()
           << ", which is not a size, an option or an earlier tunable";
  return success();
}

static LogicalResult verifyReuse(KernelOp op, BlockArgument output) {
  ParamAttr param = op.getParam(output.getArgNumber());
  if (param.getRole() != Role::Out)
    return emitError(output.getLoc(), "only an output can reuse an input");
  for (BlockArgument input : op.getBody()->getArguments()) {
    ParamAttr other = op.getParam(input.getArgNumber());
    if (other.getName() == param.getReuses() && other.getRole() == Role::In &&
        isa<ViewType>(input.getType()) && shapeOf(input) == shapeOf(output) &&
        elementOf(input) == elementOf(output))
      return success();
  }
  return emitError(output.getLoc())
         << "%" << param.getReuses().getValue() << " must be an input of this "
         << "output's type, " << describe(output.getType());
}

static bool canHold(Type type, Attribute number) {
  if (!type.isInteger())
    return isa<IntegerAttr, FloatAttr>(number);
  auto integer = dyn_cast<IntegerAttr>(number);
  unsigned width = type.getIntOrFloatBitWidth();
  return integer && ((!type.isUnsignedInteger() &&
                      integer.getValue().isSignedIntN(width)) ||
                     integer.getValue().isIntN(width));
}

static LogicalResult verifyParam(KernelOp op, BlockArgument arg) {
  ParamAttr param = op.getParam(arg.getArgNumber());
  Type type = arg.getType();
  auto error = [&] {
    return emitError(arg.getLoc()) << "%" << param.getName().getValue();
  };
  if (failed(verifyName(arg.getLoc(), param.getName())))
    return failure();

  SmallVector<StringAttr> symbols;
  for (Attribute extent : shapeOf(type))
    forEachSymbol(extent, [&](StringAttr name) { symbols.push_back(name); });
  if (param.getBinds())
    symbols.push_back(param.getBinds());
  for (StringAttr name : symbols) {
    ChoiceAttr choice = op.lookupChoice(name);
    if (failed(verifyName(arg.getLoc(), name)))
      return failure();
    if (choice &&
        (isTypeChoice(choice) || llvm::is_contained(op.getTunables(), choice)))
      return error() << " cannot depend on the "
                     << (isTypeChoice(choice) ? "type " : "tunable ")
                     << name.getValue() << " for a size";
  }

  if (isa<ViewType>(type)) {
    if (!llvm::all_of(shapeOf(type), isSize))
      return error() << " needs a size for every extent, not '?'";
    if (param.getBinds() || param.getDefaultValue())
      return error() << " is a view, so it takes no 'as' and no default";
    return param.getReuses() ? verifyReuse(op, arg) : success();
  }
  if (!isScalarType(type))
    return error() << " must be a view or a scalar, not a " << describe(type);
  if (param.getRole() != Role::In || param.getOptional() || param.getReuses())
    return error()
           << " is a scalar, so it cannot be written or optional; use a "
           << "view of rank 0, or give it a default";
  if (param.getBinds() && !type.isInteger())
    return error() << " must be an integer to bind a symbol";
  if (param.getDefaultValue() && !canHold(type, param.getDefaultValue()))
    return error() << " has a default that is not an " << describe(type);
  return success();
}

LogicalResult KernelOp::verify() {
  if (failed(verifyName(getLoc(), getSymName())))
    return failure();
  if (getParams().size() != getBody()->getNumArguments() ||
      !llvm::is_sorted(
          llvm::map_range(getParams().getAsRange<ParamAttr>(), [](ParamAttr p) {
            return p.getRole() == Role::Out;
          })))
    return emitError(
        "the parameters must match the body's arguments, inputs first");
  if (getGrid().size() > 3 || !llvm::all_of(getGrid(), isSize))
    return emitError() << "a grid has one to three sizes, not "
                       << getGrid().size();
  for (auto [list, most, what] :
       {std::tuple(getParams(), kMaxParams, "parameters"),
        {getChoices(), kMaxParams, "types and options"},
        {getTunables(), kMaxTunables, "tunables"}})
    if (list.size() > most)
      return emitError() << "this op has " << list.size() << " " << what
                         << ", and the limit is " << most;
  if (!isKernel() && !getTunables().empty())
    return emitError("only a kernel has tunables; this op has no grid");
  for (ArrayAttr list : {getChoices(), getTunables()})
    for (ChoiceAttr choice : list.getAsRange<ChoiceAttr>())
      if (failed(verifyChoice(*this, choice, list == getTunables())))
        return failure();
  for (BlockArgument arg : getBody()->getArguments())
    if (failed(verifyParam(*this, arg)))
      return failure();
  return success();
}

static bool belongsInHostBody(Operation *op) {
  if (llvm::any_of(op->getResultTypes(), llvm::IsaPred<TileType>))
    return false;
  if (isa<scf::ForOp, scf::IfOp>(op))
    return op->getNumResults() == 0;
  return isa<ConstantOp, SizeOp, DimOp, PresentOp, BitsOp, CheckOp, CallOp,
             ElementwiseOp, ScratchOp, ScratchLimitOp, SliceOp, PermuteOp,
             LaunchOp, MappableOp, StrideOp, scf::YieldOp>(op);
}

static LogicalResult verifyBodyOp(KernelOp kernel, Operation *op) {
  StringRef name = op->getName().stripDialect();
  if (!kernel.isKernel()) {
    if (belongsInHostBody(op))
      return success();
    return op->emitError() << "a host body cannot hold this " << name
                           << "; for a kernel, give the op a grid(...)";
  }
  if (isa<ScratchOp, ScratchLimitOp, LaunchOp>(op) ||
      (!isa<SliceOp, PermuteOp>(op) &&
       llvm::any_of(op->getResultTypes(), llvm::IsaPred<ViewType>)))
    return op->emitError() << "this " << name
                           << " belongs in a host body, not in a kernel";
  bool control =
      isa<scf::ForOp, scf::IfOp, scf::WhileOp, scf::YieldOp, scf::ConditionOp>(
          op);
  if (isa<KernelOp, FuncOp, ImportOp>(op) ||
      !(control || isa<TileDialect>(op->getDialect())))
    return op->emitError() << "a kernel cannot hold '" << op->getName() << "'";
  if (auto loop = dyn_cast<scf::ForOp>(op))
    if (!loop.getStep().getType().isSignlessInteger(64) ||
        loop.getUnsignedCmp())
      return op->emitError("a loop's counter must be a signed i64");
  return success();
}

LogicalResult KernelOp::verifyRegions() {
  SmallVector<StringAttr> sizes = getBoundSizes();
  if (failed(verifySymbolUses(*this, [&](StringAttr name, bool isType) {
        if (ChoiceAttr choice = lookupChoice(name))
          return isTypeChoice(choice) == isType;
        // Specializing may take a symbol's only binding away.
        return !isType && (llvm::is_contained(sizes, name) ||
                           (getSizeFacts() && getSizeFacts()->contains(name)));
      })))
    return failure();
  return failure(
      getBody()
          ->walk<WalkOrder::PreOrder>([&](Operation *op) -> WalkResult {
            return verifyBodyOp(*this, op);
          })
          .wasInterrupted());
}

LogicalResult TargetAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 StringRef arch, int shared, int cluster) {
  if (!findArchitecture(arch))
    return emitError() << "there is no architecture named '" << arch << "'";
  if (shared < 0 || cluster < 1 || cluster > kMaxCluster)
    return emitError() << "these are not the limits of any GPU";
  return success();
}

Target targetOf(KernelOp kernel) {
  TargetAttr target = kernel.getTargetAttr();
  return {findArchitecture(target.getArch()), target.getShared(),
          target.getCluster()};
}

} // namespace tilewright::tile
