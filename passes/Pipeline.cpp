//===- Pipeline.cpp - The order of the tile passes ------------------------===//

#include "dialect/tile/Size.h"
#include "frontend/Frontend.h"
#include "passes/Passes.h"
#include "passes/grad/Gradient.h"

#include "mlir/Pass/PassManager.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_INLINEPASS
#define GEN_PASS_REGISTRATION
#include "passes/Passes.h.inc"

namespace {
struct InlinePass : impl::InlinePassBase<InlinePass> {
  void runOnOperation() override {
    if (failed(frontend::inlineHelpers(getOperation())) ||
        failed(expandGradients(getOperation())))
      signalPassFailure();
  }
};

struct PipelineOptions : PassPipelineOptions<PipelineOptions> {
  ListOption<std::string> settings{*this, "set",
                                   llvm::cl::desc("As for tile-specialize")};
};
} // namespace

void addShapingPasses(OpPassManager &passes) {
  passes.addPass(createSimplifyPass());
  passes.addPass(createUnrollPass());
  passes.addPass(createEncodeSortsPass());
  passes.addPass(createSiftSelectionsPass());
  passes.addPass(createPlaceLoadsPass());
  passes.addPass(createFuseReductionsPass());
  passes.addPass(createRollPass());
  passes.addPass(createCarryUpdatesPass());
  passes.addPass(createPadPass());
  passes.addPass(createUnbatchDotsPass());
  passes.addPass(createPrepareDotsPass());
  passes.addPass(createSimplifyPass());
  passes.addPass(createKeepNarrowPass());
  passes.addPass(createChooseGeometryPass());
}

void addMappingPasses(OpPassManager &passes) {
  passes.addPass(createAlignRowsPass());
  passes.addPass(createChooseSchedulePass());
  passes.addPass(createStreamLoadsPass());
  passes.addPass(createUseWarpgroupsPass());
  passes.addPass(createVectorizePass());
  passes.addPass(createAssignLayoutsPass());
  passes.addPass(createSinkBroadcastsPass());
  passes.addPass(createPrefetchLoadsPass());
  passes.addPass(createExpandScansPass());
  passes.addPass(createExpandSortsPass());
  passes.addPass(createPlanReductionsPass());
  passes.addPass(createStoreInBulkPass());
  passes.addPass(createStageSharedPass());
  passes.addPass(createExpandSchedulePass());
  passes.addPass(createAwaitDotsPass());
  passes.addPass(createAllocateSharedPass());
  passes.addPass(createInsertBarriersPass());
}

void registerPasses() {
  registerTilePasses();
  PassPipelineRegistration<PipelineOptions>(
      "tile-pipeline", "Runs every tile pass",
      [](OpPassManager &passes, const PipelineOptions &options) {
        passes.addPass(createInlinePass());
        OpPassManager &kernelPasses = passes.nest<KernelOp>();
        kernelPasses.addPass(
            createSpecializePass({llvm::to_vector(options.settings)}));
        addShapingPasses(kernelPasses);
        addMappingPasses(kernelPasses);
      });
}

static constexpr StringLiteral kDoesNotFit = "does not fit";

InFlightDiagnostic doesNotFit(Location loc) {
  InFlightDiagnostic error = emitError(loc);
  error.getUnderlyingDiagnostic()->getMetadata().emplace_back(kDoesNotFit);
  return error;
}

bool saysDoesNotFit(Diagnostic &diagnostic) {
  return llvm::any_of(diagnostic.getMetadata(), [](DiagnosticArgument &tag) {
    return tag.getKind() ==
               DiagnosticArgument::DiagnosticArgumentKind::String &&
           tag.getAsString() == kDoesNotFit;
  });
}

/// The pass that has yet to run for `op` to be at `needed`, if any.
static StringRef missingPass(KernelOp op, Progress needed) {
  if (!op.getSizeFacts() || !op.getTarget())
    return "tile-specialize";
  bool padded = true, laidOut = true;
  op.walk([&](Operation *inner) {
    for (Type type : inner->getResultTypes()) {
      auto tile = dyn_cast<TileType>(type);
      if (!tile)
        continue;
      laidOut &= tile.getLayout() != nullptr;
      for (Attribute extent : tile.getShape())
        padded &= llvm::isPowerOf2_64(asConstant(extent).value_or(0));
    }
  });
  if (needed >= Progress::Padded && !padded)
    return "tile-pad";
  if (needed >= Progress::Sized && !(op.getWarps() && op.getCluster()))
    return "tile-choose-geometry";
  return needed >= Progress::LaidOut && !laidOut ? "tile-assign-layouts" : "";
}

bool isReady(KernelOp op, Progress needed, function_ref<void()> fail) {
  if (!op.isKernel())
    return false;
  StringRef missing = missingPass(op, needed);
  if (missing.empty())
    return true;
  op.emitError() << "this pass must run after " << missing;
  fail();
  return false;
}

} // namespace tilewright::tile
