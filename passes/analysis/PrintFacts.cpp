//===- PrintFacts.cpp - The fact analysis, as remarks ---------------------===//

#include "passes/Passes.h"
#include "passes/analysis/Facts.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_PRINTFACTSPASS
#include "passes/Passes.h.inc"

namespace {
struct PrintFactsPass
    : KernelPass<impl::PrintFactsPassBase<PrintFactsPass>, Progress::Padded> {
  LogicalResult run(KernelOp kernel) override {
    FactAnalysis facts(kernel);
    for (Operation *op : collect(kernel)) {
      for (Value result : op->getResults()) {
        if (!elementOf(result).isInteger() || isa<ConstantOp, BroadcastOp>(op))
          continue;
        std::string text;
        llvm::raw_string_ostream os(text);
        os << op->getName().stripDialect() << ": " << facts[result];
        emitRemark(op->getLoc(), text);
      }
    }
    markAllAnalysesPreserved();
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
