//===- EmitPtx.cpp - From LLVM IR to PTX ----------------------------------===//

#include "lowering/Lowering.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

using namespace llvm;

namespace tilewright::lowering {

/// A machine caches its subtarget as it is used, so each thread has its own.
static TargetMachine &machineFor(const Target &target) {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
  });
  static thread_local DenseMap<const Architecture *,
                               std::unique_ptr<TargetMachine>>
      machines;
  std::unique_ptr<TargetMachine> &machine = machines[target.arch];
  if (!machine) {
    Triple triple("nvptx64-nvidia-cuda");
    std::string error;
    TargetOptions options;
    options.AllowFPOpFusion = FPOpFusion::Strict;
    std::string version = "+ptx" + std::to_string(target.arch->ptxVersion);
    machine.reset(TargetRegistry::lookupTarget(triple, error)
                      ->createTargetMachine(triple, target.arch->name, version,
                                            options, std::nullopt, std::nullopt,
                                            CodeGenOptLevel::None));
  }
  return *machine;
}

static Error linkLibdevice(Module &module) {
  if (none_of(module, [](const Function &function) {
        return function.getName().starts_with("__nv_");
      }))
    return Error::success();
  Expected<std::unique_ptr<Module>> library = getLazyBitcodeModule(
      MemoryBufferRef(libdevice(), "libdevice"), module.getContext());
  if (!library)
    return library.takeError();
  (*library)->setTargetTriple(module.getTargetTriple());
  (*library)->setDataLayout(module.getDataLayout());
  auto hide = [](Module &linked, const StringSet<> &names) {
    for (StringRef name : names.keys())
      linked.getNamedValue(name)->setLinkage(GlobalValue::InternalLinkage);
  };
  if (Linker::linkModules(module, std::move(*library), Linker::LinkOnlyNeeded,
                          hide))
    return createStringError("cannot link libdevice");
  return Error::success();
}

/// ptxas 13.0 may merge a 16-bit minimum or maximum with a comparison of its
/// result, and then gets that wrong. So those are taken in 32 bits.
static void widenExtremes(Function &function) {
  for (Instruction &op : make_early_inc_range(instructions(function))) {
    if (!op.getType()->isIntegerTy(8) && !op.getType()->isIntegerTy(16))
      continue;
    Value *x = nullptr, *y = nullptr;
    Intrinsic::ID kind = Intrinsic::not_intrinsic;
    if (auto *call = dyn_cast<MinMaxIntrinsic>(&op)) {
      std::tie(kind, x, y) =
          std::tuple(call->getIntrinsicID(), call->getLHS(), call->getRHS());
    } else if (SelectPatternFlavor flavor =
                   matchSelectPattern(&op, x, y).Flavor;
               SelectPatternResult::isMinOrMax(flavor)) {
      kind = getMinMaxIntrinsic(flavor);
    } else {
      continue;
    }
    IRBuilder<> b(&op);
    bool isSigned = MinMaxIntrinsic::isSigned(kind);
    x = b.CreateIntCast(x, b.getInt32Ty(), isSigned);
    y = b.CreateIntCast(y, b.getInt32Ty(), isSigned);
    op.replaceAllUsesWith(
        b.CreateTrunc(b.CreateBinaryIntrinsic(kind, x, y), op.getType()));
    op.eraseFromParent();
  }
}

Error optimize(Module &module, const Target &target, bool hasDot) {
  TargetMachine &machine = machineFor(target);
  module.setTargetTriple(machine.getTargetTriple());
  module.setDataLayout(machine.createDataLayout());
  if (Error error = linkLibdevice(module))
    return error;

  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  // The lowering has folded and shared what it could, and ptxas optimizes
  // again, so little is left for LLVM but to inline the math functions.
  ModulePassManager passes;
  // Beside a dot's accumulators, what is hoisted out of a loop is spilled.
  // ptxas hoists only what fits.
  if (Error error = builder.parsePassPipeline(
          passes,
          std::string("nvvm-reflect,function(simplifycfg,sroa),always-inline,"
                      "globaldce,function(early-cse,simplifycfg") +
              (hasDot ? ")" : ",loop-mssa(licm))")))
    return error;
  passes.run(module, modules);
  for_each(module, widenExtremes);
  return Error::success();
}

Expected<std::string> emitPtx(Module &module, const Target &target,
                              bool hasDot) {
  // ptxas makes the same code from PTX that the back end has not optimized, but
  // for one thing: it waits for a wgmma whose registers are copied.
  TargetMachine &machine = machineFor(target);
  machine.setOptLevel(hasDot ? CodeGenOptLevel::Less : CodeGenOptLevel::None);
  SmallString<0> ptx;
  raw_svector_ostream stream(ptx);
  legacy::PassManager passes;
  if (machine.addPassesToEmitFile(passes, stream, nullptr,
                                  CodeGenFileType::AssemblyFile))
    return createStringError("the NVPTX back end cannot emit assembly");
  passes.run(module);
  return std::string(ptx);
}

} // namespace tilewright::lowering
