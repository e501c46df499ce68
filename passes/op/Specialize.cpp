//===- Specialize.cpp - Making one variant of a kernel --------------------===//

#include "passes/op/Specialize.h"

#include "dialect/tile/Build.h"
#include "dialect/tile/Size.h"
#include "dialect/tile/Symbols.h"
#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/Facts.h"
#include "passes/analysis/Notes.h"
#include "passes/shape/Masks.h"

using namespace mlir;

namespace tilewright::tile {

/// Every index of an absent view is out of range.
static void dropAccesses(Value view) {
  for (Operation *user : llvm::make_early_inc_range(view.getUsers())) {
    auto access = dyn_cast<AccessOp>(user);
    if (!access)
      continue;
    TileBuilder b(user);
    if (user->getNumResults()) {
      Value result = user->getResult(0);
      Value pad =
          TypeSwitch<Operation *, Value>(user)
              .Case<LoadOp, GatherOp>([](auto read) { return read.getPad(); })
              .Default([&](Operation *) { return b.zero(elementOf(result)); });
      result.replaceAllUsesWith(b.broadcast(pad, result.getType()));
    }
    user->erase();
  }
}

/// Turns a scalar parameter into a view of rank 0, and loads it.
static void readFromDevice(TileBuilder &b, BlockArgument scalar, Type stored) {
  Type type = scalar.getType();
  scalar.setType(ViewType::get(b.getContext(), {}, stored, 0));
  auto load =
      LoadOp::create(b, stored, scalar, ValueRange(), ArrayRef<int32_t>(),
                     b.zero(stored), Value(), Value());
  scalar.replaceAllUsesExcept(b.cast(load, type), load);
}

static void replaceQueries(KernelOp kernel, const Specialization &known) {
  for (Operation *op : collect(kernel)) {
    if (!isa<DimOp, PresentOp, BitsOp>(op))
      continue;
    auto view = cast<BlockArgument>(op->getOperand(0));
    TileBuilder b(op);
    bool absent =
        known.absent.contains(kernel.getParam(view.getArgNumber()).getName());
    auto dim = dyn_cast<DimOp>(op);
    op->getResult(0).replaceAllUsesWith(
        dim               ? b.size(shapeOf(view)[dim.getAxis()])
        : isa<BitsOp>(op) ? b.index(elementOf(view).getIntOrFloatBitWidth())
                          : b.constant(b.getBoolAttr(!absent), b.getI1Type()));
    op->erase();
  }
}

/// Once `BLOCK / 2` is a number, nothing shows that a reshape drops an element
/// of each row. So such a reshape becomes a take first.
static void keepRowsWhole(KernelOp kernel, const Substitution &symbols) {
  for (ReshapeOp op : collect<ReshapeOp>(kernel)) {
    bool hasLeftovers = false;
    for (Type type : {op.getSource().getType(), op.getType()})
      type.walk([&](SizeExprAttr size) {
        auto left = asConstant(symbols.apply(
            binarySize(SizeKind::Rem, size.getLhs(), size.getRhs())));
        hasLeftovers |= size.getKind() == SizeKind::Div && left.value_or(0);
      });
    if (!hasLeftovers || !isa<TileType>(op.getType()) ||
        !isa<TileType>(op.getSource().getType()))
      continue;
    TileBuilder b(op);
    op.replaceAllUsesWith(
        reshapeByTake(b, op.getSource(), op.getType(), /*isEven=*/false));
    op.erase();
  }
}

static ViewFactsAttr unknownView(ViewType type) {
  MLIRContext *context = type.getContext();
  SmallVector<StridesAttr> axes(type.getRank(),
                                StridesAttr::get(context, 1, false, 1));
  return ViewFactsAttr::get(context, 1, axes, false, false);
}

static void specializeParams(KernelOp kernel, const Specialization &known,
                             const Substitution &symbols) {
  TileBuilder b(kernel.getLoc(), kernel.getContext());
  b.setInsertionPointToStart(kernel.getBody());
  SmallVector<Attribute> params;
  NamedAttrList views;
  for (BlockArgument arg : kernel.getBody()->getArguments()) {
    ParamAttr param = kernel.getParam(arg.getArgNumber());
    StringAttr name = param.getName();
    b.setLoc(arg.getLoc());
    if (param.getBinds())
      arg.replaceAllUsesWith(b.cast(
          b.size(symbols.apply(symbolSize(param.getBinds()))), arg.getType()));
    else if (Type stored = known.stored.lookup(name))
      readFromDevice(b, arg, stored);
    if (auto view = dyn_cast<ViewType>(arg.getType()))
      views.append(name, known.views.lookup_or(name, unknownView(view)));
    params.push_back(ParamAttr::get(b.getContext(), name, param.getRole(),
                                    false, param.getReuses(), {}, {}));
  }
  for (BlockArgument arg : kernel.getBody()->getArguments())
    if (known.absent.contains(kernel.getParam(arg.getArgNumber()).getName()))
      dropAccesses(arg);
  kernel.setParamsAttr(b.getArrayAttr(params));
  kernel.setViewFactsAttr(views.getDictionary(b.getContext()));
}

static LogicalResult setKnobs(KernelOp kernel, const Specialization &known) {
  // Threads that hold copies of an atomic's result get it from their own block.
  bool usesAtomicResult = llvm::any_of(
      collect<AtomicOp>(kernel), [](AtomicOp op) { return !op->use_empty(); });
  int maxCluster = usesAtomicResult ? 1 : known.target.maxCluster;
  if (known.warps && (known.warps > 32 || !llvm::isPowerOf2_32(known.warps)))
    return kernel.emitError()
           << "warps must be a power of two up to 32, not " << known.warps;
  if (known.cluster &&
      (known.cluster > maxCluster || !llvm::isPowerOf2_32(known.cluster)))
    return doesNotFit(kernel.getLoc())
           << "cluster must be a power of two up to " << maxCluster
           << " here, not " << known.cluster;

  Builder b(kernel.getContext());
  auto knob = [&](int value) {
    return value ? b.getI32IntegerAttr(value) : IntegerAttr();
  };
  kernel.setTargetAttr(TargetAttr::get(b.getContext(), known.target.arch->name,
                                       known.target.sharedBytes, maxCluster));
  if (known.smsEach)
    kernel->setAttr(kSmsEach, knob(known.smsEach));
  if (known.remarks)
    kernel->setAttr(kRemarks, b.getUnitAttr());
  kernel.setWarpsAttr(knob(known.warps));
  kernel.setClusterAttr(knob(known.cluster));
  if (hasDot(kernel)) {
    kernel.setPipelined(true);
    kernel.setGangAttr(knob(known.cluster));
    kernel.setCluster(1);
    kernel.setStagesAttr(knob(known.stages));
  }
  return success();
}

LogicalResult requireInlined(KernelOp kernel) {
  auto isLeft = [](Operation *op) {
    return isa<CallOp>(op) ||
           llvm::any_of(op->getResultTypes(), llvm::IsaPred<ViewType>);
  };
  if (llvm::any_of(collect(kernel), isLeft))
    return kernel.emitError("this pass must run after tile-inline");
  return success();
}

/// No axis of a view that TMA can describe is longer than 2^30, so indices
/// along it fit 32 bits with room to spare.
static void boundMappedSizes(KernelOp kernel, Specialization &known) {
  constexpr int64_t longest = 1 << 30;
  for (BlockArgument arg : kernel.getBody()->getArguments()) {
    StringAttr name = kernel.getParam(arg.getArgNumber()).getName();
    ViewFactsAttr facts = known.views.lookup(name);
    if (!facts || !facts.getMappable() || known.absent.contains(name))
      continue;
    for (Attribute extent : shapeOf(arg))
      if (auto symbol = dyn_cast<SizeSymbolAttr>(extent))
        if (RangeAttr &range = known.sizes[symbol.getName()];
            range.getMin() <= longest)
          range = RangeAttr::get(kernel.getContext(), range.getMin(),
                                 std::min(range.getMax(), longest),
                                 range.getDivisor());
  }
}

LogicalResult specialize(KernelOp kernel, Specialization known) {
  MLIRContext *context = kernel.getContext();
  Builder b(context);
  if (failed(requireInlined(kernel)))
    return failure();
  fillDefaults(kernel, known);
  boundMappedSizes(kernel, known);
  Substitution symbols;
  symbols.types = known.types;
  NamedAttrList sizes;
  for (auto [name, range] : known.sizes) {
    // A size keeps its name even if its value is known, so that a tile with
    // that extent can still be rolled.
    if (kernel.lookupChoice(name))
      symbols.sizes[name] = constantSize(context, range.getMin());
    else
      sizes.append(name, range);
  }
  keepRowsWhole(kernel, symbols);
  if (hasDot(kernel) && !known.target.has(kWgmma) &&
      llvm::all_of(collect<DotOp>(kernel), [](DotOp dot) {
        return llvm::all_of(shapeOf(dot.getType()), asConstant);
      }))
    kernel->setAttr(kFixedTiles, b.getUnitAttr());
  symbols.apply(kernel.getBodyRegion());
  kernel.setGridAttr(b.getArrayAttr(llvm::map_to_vector(
      kernel.getGrid(), [&](Attribute size) { return symbols.apply(size); })));
  kernel.setChoicesAttr(b.getArrayAttr({}));
  kernel.setTunablesAttr(b.getArrayAttr({}));
  kernel.setSizeFactsAttr(sizes.getDictionary(context));
  replaceQueries(kernel, known);
  specializeParams(kernel, known, symbols);
  for (SizeOp op : collect<SizeOp>(kernel))
    if (Facts facts = factsOfSize(op.getValue(), kernel);
        facts.min == facts.max)
      op.setValueAttr(constantSize(context, facts.min));
  kernel.setFoldedGrid(known.foldedGrid);
  return setKnobs(kernel, known);
}

} // namespace tilewright::tile
