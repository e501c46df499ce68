//===- tw-opt.cpp - Runs any of the compiler's passes on an op file -------===//
//
// It takes mlir-opt's flags, but reads its input with Tilewright's front end.
//
//===----------------------------------------------------------------------===//

#include "frontend/Frontend.h"
#include "jit/Library.h"
#include "passes/Passes.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Support/ToolUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/ToolOutputFile.h"

using namespace mlir;
using namespace tilewright;

static LogicalResult runPasses(MLIRContext &context,
                               const llvm::MemoryBuffer &buffer,
                               const MlirOptMainConfig &config,
                               raw_ostream &os) {
  frontend::Sources sources(jit::findLibraryImport);
  OwningOpRef<ModuleOp> module = frontend::parseOpFile(
      &context, sources,
      {buffer.getBufferIdentifier().str(),
       frontend::withoutByteOrderMark(buffer.getBuffer()).str()});
  auto passes =
      PassManager::on<ModuleOp>(&context, PassManager::Nesting::Implicit);
  passes.enableVerifier(config.shouldVerifyPasses());
  applyDefaultTimingPassManagerCLOptions(passes);
  if (!module || failed(verify(*module)) ||
      failed(applyPassManagerCLOptions(passes)) ||
      failed(config.setupPassPipeline(passes)) || failed(passes.run(*module)))
    return failure();
  module->print(os);
  os << "\n";
  return success();
}

static LogicalResult process(std::unique_ptr<llvm::MemoryBuffer> buffer,
                             const MlirOptMainConfig &config, raw_ostream &os) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  llvm::SourceMgr manager;
  const llvm::MemoryBuffer &text = *manager.getMemoryBuffer(
      manager.AddNewSourceBuffer(std::move(buffer), SMLoc()));
  if (!config.shouldVerifyDiagnostics()) {
    SourceMgrDiagnosticHandler printer(manager, &context);
    return runPasses(context, text, config, os);
  }
  SourceMgrDiagnosticVerifierHandler checker(manager, &context,
                                             config.verifyDiagnosticsLevel());
  std::ignore = runPasses(context, text, config, os);
  return checker.verify();
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  DialectRegistry registry;
  registry.insert<tile::TileDialect>();
  tile::registerPasses();
  registerCanonicalizerPass();
  registerCSEPass();
  auto [from, to] = registerAndParseCLIOptions(
      argc, argv, "Tilewright optimizer\n", registry);
  const MlirOptMainConfig config = MlirOptMainConfig::createFromCLOptions();

  std::string error;
  std::unique_ptr<llvm::MemoryBuffer> input = openInputFile(from, &error);
  std::unique_ptr<llvm::ToolOutputFile> output =
      input ? openOutputFile(to, &error) : nullptr;
  if (!output) {
    llvm::errs() << error << "\n";
    return 1;
  }
  auto each = [&](std::unique_ptr<llvm::MemoryBuffer> part,
                  const llvm::MemoryBufferRef &, raw_ostream &os) {
    return process(std::move(part), config, os);
  };
  if (failed(splitAndProcessBuffer(std::move(input), each, output->os(),
                                   config.inputSplitMarker(),
                                   config.outputSplitMarker())))
    return 1;
  output->keep();
  return 0;
}
