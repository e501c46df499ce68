//===- EmitLLVM.cpp - The kernel's function, and its LLVM IR --------------===//

#include "lowering/KernelLowering.h"
#include "passes/Passes.h"
#include "passes/analysis/Notes.h"
#include "passes/analysis/Streams.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "mlir/Transforms/DialectConversion.h"
#include "llvm/IR/Module.h"

using namespace mlir;

namespace tilewright::lowering {

/// Loading these takes longer than parsing a file, so it waits until needed.
static void loadTargetDialects(MLIRContext &context) {
  if (context.getLoadedDialect<NVVM::NVVMDialect>())
    return;
  DialectRegistry registry;
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
  context.appendDialectRegistry(registry);
  context.loadDialect<cf::ControlFlowDialect, LLVM::LLVMDialect,
                      NVVM::NVVMDialect>();
}

/// The copy engine reads the map where the driver put it, among the parameters.
static void passTensorMap(LLVM::LLVMFuncOp function, unsigned index) {
  Builder b(function);
  function.setArgAttr(
      index, LLVM::LLVMDialect::getByValAttrName(),
      TypeAttr::get(LLVM::LLVMArrayType::get(b.getI8Type(), 128)));
  function.setArgAttr(index, LLVM::LLVMDialect::getAlignAttrName(),
                      b.getI32IntegerAttr(64));
  function.setArgAttr(index, NVVM::NVVMDialect::getGridConstantAttrName(),
                      b.getUnitAttr());
}

OwningOpRef<ModuleOp> lowerToThreads(tile::KernelOp kernel,
                                     ArrayRef<StringAttr> sizes,
                                     rt::KernelCode &code) {
  Target target = targetOf(kernel);
  MLIRContext *context = kernel.getContext();
  loadTargetDialects(*context);
  // The prefix keeps the entry apart from PTX's own names and libdevice's.
  code.entry = "tw_" + kernel.getSymName().str();
  code.config.warps = static_cast<int>(kernel.getWarps().value_or(1));
  code.config.cluster = static_cast<int>(
      kernel.getGang().value_or(kernel.getCluster().value_or(1)));
  code.persistent = kernel.getGang().has_value();
  // Registers are traded by whole warpgroups.
  unsigned producerWarps = 0;
  for (auto producer : tile::collect<tile::ProducerOp>(kernel))
    producerWarps += producer.getWarps();
  code.producerThreads =
      32 * static_cast<int>(llvm::alignTo(producerWarps, tile::kProducerWarps));
  code.sharedBytes = static_cast<int>(kernel.getSharedBytes().value_or(0));
  code.dependentLaunch = target.has(kDependentLaunch);

  OwningOpRef<ModuleOp> module = ModuleOp::create(kernel.getLoc());
  auto b = ImplicitLocOpBuilder::atBlockEnd(kernel.getLoc(), module->getBody());
  Type none = LLVM::LLVMVoidType::get(context);
  auto function = LLVM::LLVMFuncOp::create(
      b, code.entry, LLVM::LLVMFunctionType::get(none, {}));
  function->setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(),
                    b.getUnitAttr());
  function->setAttr(NVVM::NVVMDialect::getReqntidAttrName(),
                    b.getDenseI32ArrayAttr(code.threads()));
  // Left alone, ptxas may spill accumulators to make room for more blocks.
  if (code.persistent || kernel->hasAttr(tile::kTwoBlocks))
    function->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(),
                      b.getI32IntegerAttr(code.persistent ? 1 : 2));
  if (std::optional<RegisterShares> shares = shareRegisters(kernel, target))
    function->setAttr(NVVM::NVVMDialect::getMaxnregAttrName(),
                      b.getI32IntegerAttr(shares->atLaunch));
  Block *entry = function.addEntryBlock(b);
  KernelLowering(kernel, sizes, target, entry, code).run();
  b.setInsertionPointToEnd(entry);
  LLVM::ReturnOp::create(b, ValueRange());
  tile::eraseDeadOps(function);

  for (unsigned index : llvm::reverse(llvm::seq(entry->getNumArguments()))) {
    if (!entry->getArgument(index).use_empty())
      continue;
    entry->eraseArgument(index);
    code.params.erase(code.params.begin() + index);
  }
  function.setFunctionType(LLVM::LLVMFunctionType::get(
      none, llvm::to_vector(entry->getArgumentTypes())));
  for (auto [index, param] : llvm::enumerate(code.params))
    if (param.kind == rt::KernelParam::Kind::TensorMap)
      passTensorMap(function, index);
  return module;
}

static LogicalResult convertToLLVMDialect(ModuleOp module) {
  MLIRContext *context = module.getContext();
  LLVMTypeConverter types(context);
  RewritePatternSet patterns(context);
  populateSCFToControlFlowConversionPatterns(patterns);
  cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
  arith::populateArithToLLVMConversionPatterns(types, patterns);
  ConversionTarget target(*context);
  target.addLegalDialect<LLVM::LLVMDialect, NVVM::NVVMDialect>();
  target.addLegalOp<ModuleOp>();
  ConversionConfig config;
  config.allowPatternRollback = false;
  config.foldingMode = DialectConversionFoldingMode::Never;
  return applyFullConversion(module, target, std::move(patterns), config);
}

std::unique_ptr<llvm::Module>
translateToLLVM(ModuleOp threads, llvm::LLVMContext &context, bool lineInfo) {
  bool hadMeanings = false;
  threads.walk([&](LLVM::InlineAsmOp op) {
    if (!op->removeAttr(kHasMeaning))
      return;
    op->eraseOperand(op->getNumOperands() - 1);
    hadMeanings = true;
  });
  if (hadMeanings)
    tile::eraseDeadOps(threads);
  if (failed(convertToLLVMDialect(threads)))
    return nullptr;
  if (lineInfo) {
    // PTX has no escape for a quote in a file's name.
    AttrTypeReplacer names;
    names.addReplacement([](FileLineColLoc loc) -> Attribute {
      std::string path = loc.getFilename().str();
      llvm::replace(path, '"', '?');
      return FileLineColLoc::get(loc.getContext(), path, loc.getLine(),
                                 loc.getColumn());
    });
    names.recursivelyReplaceElementsIn(threads, /*replaceAttrs=*/false,
                                       /*replaceLocs=*/true);
    // Anything more would make the PTX a debug build, which is not optimized.
    PassManager passes(threads.getContext());
    passes.addPass(LLVM::createDIScopeForLLVMFuncOpPass(
        {LLVM::DIEmissionKind::DebugDirectivesOnly}));
    if (failed(passes.run(threads)))
      return nullptr;
  }
  return translateModuleToLLVMIR(threads, context, "tilewright");
}

} // namespace tilewright::lowering
