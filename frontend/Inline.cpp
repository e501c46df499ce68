//===- Inline.cpp - Flattening imports and inlining helpers ---------------===//

#include "dialect/tile/Size.h"
#include "dialect/tile/Symbols.h"
#include "frontend/Builder.h"
#include "frontend/Frontend.h"

#include "mlir/IR/Verifier.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend {

/// Helpers that call helpers can double a body with each line of source.
static constexpr int64_t kMaxInlinedOps = 200000;
/// They can also deepen it, past what any one of them may nest.
static constexpr int kMaxInlinedDepth = 128;
/// Of one `tile.op`, so that no pass runs for long before a limit refuses it.
static constexpr int64_t kMaxOps = 20000;

static int depthInside(Operation *op) {
  int depth = 0;
  for (Region &region : op->getRegions())
    for (Operation &inner : region.getOps())
      depth = std::max(depth, 1 + depthInside(&inner));
  return depth;
}

static void flattenImports(ModuleOp module) {
  module.walk([](ImportOp import) {
    for (Operation &op : llvm::make_early_inc_range(*import.getBody())) {
      if (auto kernel = dyn_cast<KernelOp>(op))
        kernel.setSymVisibility("private");
      op.moveBefore(import);
    }
    import.erase();
  });
}

static bool hasLayout(Type type) {
  auto tile = dyn_cast<TileType>(type);
  return tile && tile.getLayout();
}

/// The passes trust what they find noted on an op.
static bool isCompilersOwn(Operation *op) {
  if (auto access = dyn_cast<AccessOp>(op); access && rotationOf(access))
    return true;
  if (auto kernel = dyn_cast<KernelOp>(op))
    for (NamedAttribute attribute : kernel->getAttrs())
      if (!llvm::is_contained(
              {kernel.getSymNameAttrName(), kernel.getSymVisibilityAttrName(),
               kernel.getChoicesAttrName(), kernel.getTunablesAttrName(),
               kernel.getParamsAttrName(), kernel.getGridAttrName()},
              attribute.getName()))
        return true;
  return op->hasTrait<OpTrait::TileInternal>() ||
         op->getDiscardableAttrDictionary().size() >
             (isa<PtxOp>(op) || (isa<CastOp>(op) && op->hasAttr(kWeak))) ||
         llvm::any_of(op->getResultTypes(), hasLayout);
}

/// `body` is a helper's, with the sizes of `call` put in.
static LogicalResult checkSizes(Block &body, CallOp call) {
  Shape extents, values;
  body.walk([&](Operation *op) {
    for (Type type : op->getResultTypes())
      llvm::append_range(extents, shapeOf(type));
    if (auto size = dyn_cast<SizeOp>(op))
      values.push_back(size.getValue());
  });
  for (Attribute extent : extents)
    if (int64_t value = asConstant(extent).value_or(0); value < 0)
      return call.emitError()
             << "this call makes the negative extent " << value;
  auto error = [&] { return call.emitError(); };
  return failure(failed(verifyTerms(extents, error)) ||
                 failed(verifyTerms(values, error)));
}

static LogicalResult checkMappable(FuncOp helper, CallOp call) {
  // The values that differ from element to element.
  DenseSet<Value> varying;
  for (auto [param, arg] :
       llvm::zip(helper.getBody()->getArguments(), call.getArgs()))
    if (isa<TileType>(arg.getType()))
      varying.insert(param);
  auto varies = [&](ValueRange values) {
    return llvm::any_of(values,
                        [&](Value value) { return varying.contains(value); });
  };
  return failure(
      helper.getBody()
          ->walk<WalkOrder::PreOrder>([&](Operation *op) -> WalkResult {
            auto loop = dyn_cast<scf::ForOp>(op);
            if (loop)
              varying.insert_range(loop.getRegionIterArgs());
            if (op->getNumRegions() || varies(op->getOperands()))
              varying.insert_range(op->getResults());
            if (loop ? !varies(op->getOperands().take_front(3)) &&
                           llvm::all_of(op->getResultTypes(), isScalarType)
                     : isa<ElementwiseOp, ConstantOp, SizeOp, ProgramIdOp,
                           scf::IfOp, scf::YieldOp, YieldOp>(op))
              return success();
            call.emitError("only a helper made of elementwise ops, "
                           "conditions and loops can be "
                           "applied to each element of a tile")
                    .attachNote(op->getLoc())
                << (loop ? "the bounds of this loop may differ from element "
                           "to element"
                         : "this op is not elementwise");
            return WalkResult::interrupt();
          })
          .wasInterrupted());
}

static LogicalResult inlineCall(CallOp call, FuncOp helper) {
  FailureOr<HelperBinding> binding = bindHelper(
      {helper.getSizes(), helper.getSignature()}, call.getSizes().getValue(),
      call.getArgs().getTypes(), [&] { return call.emitError(); });
  if (failed(binding) ||
      (binding->mapped && failed(checkMappable(helper, call))))
    return failure();

  OwningOpRef<FuncOp> copy = helper.clone();
  Block &body = *copy->getBody();
  binding->symbols.apply(copy->getBodyRegion());
  if (failed(checkSizes(body, call)))
    return failure();
  if (binding->mapped) {
    call.replaceAllUsesWith(TileBuilder(call).mapBlock(body, call.getArgs()));
  } else {
    for (auto [param, arg] : llvm::zip(body.getArguments(), call.getArgs()))
      param.replaceAllUsesWith(arg);
    call.replaceAllUsesWith(body.back().getOperands());
    body.back().erase();
    call->getBlock()->getOperations().splice(call->getIterator(),
                                             body.getOperations());
  }
  call.erase();
  return success();
}

LogicalResult inlineHelpers(ModuleOp module) {
  flattenImports(module);
  for (Operation &op : *module.getBody())
    if (!isa<KernelOp, FuncOp>(op))
      return op.emitError("an op file holds only tile.op, tile.func and "
                          "tile.import");
  WalkResult reserved = module.walk([](Operation *op) -> WalkResult {
    if (isCompilersOwn(op))
      return op->emitError("this is the compiler's own form, which an op file "
                           "cannot use");
    return success();
  });
  if (reserved.wasInterrupted() ||
      failed(mlir::detail::verifySymbolTable(module)))
    return failure();

  // A helper comes before its callers, so it has no calls left when inlined.
  SymbolTable symbols(module);
  int64_t inlinedOps = 0;
  WalkResult result = module.walk([&](CallOp call) -> WalkResult {
    auto helper = symbols.lookup<FuncOp>(call.getCallee());
    helper.walk([&](Operation *) { ++inlinedOps; });
    if (inlinedOps > kMaxInlinedOps)
      return call.emitError()
             << "inlining helpers makes more than " << kMaxInlinedOps << " ops";
    int depth = depthInside(helper) - 1;
    for (Operation *outer = call->getParentOp(); outer != module;
         outer = outer->getParentOp())
      ++depth;
    if (depth > kMaxInlinedDepth)
      return call.emitError() << "inlining helpers nests blocks more than "
                              << kMaxInlinedDepth << " deep";
    return inlineCall(call, helper);
  });
  if (result.wasInterrupted())
    return failure();
  for (FuncOp helper : llvm::make_early_inc_range(module.getOps<FuncOp>()))
    helper.erase();
  for (KernelOp kernel : module.getOps<KernelOp>()) {
    widenNumbers(kernel);
    if (kernel.isKernel())
      foldViews(kernel);
    int64_t ops = 0;
    kernel.walk([&](Operation *) { ++ops; });
    if (ops > kMaxOps)
      return kernel.emitError() << "with its helpers inlined, this body has "
                                << ops << " ops, and the limit is " << kMaxOps;
  }
  return verify(module);
}

void moveOpsBefore(ModuleOp file, Operation *place,
                   function_ref<StringAttr(StringRef)> rename) {
  DenseMap<StringAttr, StringAttr> renamed;
  for (KernelOp op : llvm::make_early_inc_range(file.getOps<KernelOp>())) {
    op.setSymNameAttr(renamed[op.getSymNameAttr()] = rename(op.getSymName()));
    op.setSymVisibility("private");
    op.walk([&](LaunchOp inner) {
      inner.setCallee(renamed.lookup(inner.getCalleeAttr().getAttr()));
    });
    op->moveBefore(place);
  }
}

} // namespace tilewright::frontend
