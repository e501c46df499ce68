//===- Remarks.cpp - What passes say of their choices ---------------------===//

#include "passes/analysis/Remarks.h"

#include "dialect/gpu/Layout.h"

using namespace mlir;

namespace tilewright::tile {

std::string amount(int64_t bytes) {
  return bytes >= 1024 && bytes % 1024 == 0
             ? std::to_string(bytes / 1024) + " KiB"
             : std::to_string(bytes) + " bytes";
}

std::string nameOfView(Value view) {
  auto kernel = cast<KernelOp>(view.getParentBlock()->getParentOp());
  return "%" + kernel.getParam(cast<BlockArgument>(view).getArgNumber())
                   .getName()
                   .str();
}

void remarkOnLevels(Operation *op, StringRef verb, Value input, unsigned axis) {
  Layout layout = Layout::of(input);
  int64_t mask = AxisBits(shapeOf(input), axis).mask();
  SmallVector<std::string> steps;
  for (auto [bases, words] :
       {std::pair(&layout.registers, " registers in each thread"),
        {&layout.lanes, " lanes by shuffles"},
        {&layout.warps, " warps through shared memory"},
        {&layout.blocks, " blocks of the cluster"}})
    if (auto bits =
            llvm::count_if(*bases, [&](int64_t basis) { return basis & mask; }))
      steps.push_back(std::to_string(int64_t(1) << bits) + words);
  if (!steps.empty())
    remark(op, "{0} {1}", verb, llvm::join(steps, ", then "));
}

} // namespace tilewright::tile
