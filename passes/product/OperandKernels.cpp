//===- OperandKernels.cpp - The kernels of operands.mlir ------------------===//

#include "passes/product/OperandKernels.h"

#include "frontend/Frontend.h"
#include "passes/op/HostBody.h"

using namespace mlir;

namespace tilewright::tile {

static constexpr std::pair<StringLiteral, StringLiteral> kFile[] = {
#include "passes/Operands.inc"
};

KernelOp OperandKernels::get(StringRef name) {
  KernelOp &kernel = added[name];
  if (kernel)
    return kernel;
  if (!parsed) {
    frontend::Sources sources;
    parsed = frontend::parseOpFile(
        module.getContext(), sources,
        {"<compiler>/operands.mlir", kFile[0].second.str(), /*onDisk=*/false});
    if (!parsed || failed(frontend::inlineHelpers(*parsed)))
      llvm::report_fatal_error("the compiler's own op file does not parse");
  }
  kernel = parsed->lookupSymbol<KernelOp>(name);
  kernel.setSymNameAttr(freshOpName(module, name));
  kernel->moveBefore(&module.getBody()->front());
  return kernel;
}

} // namespace tilewright::tile
