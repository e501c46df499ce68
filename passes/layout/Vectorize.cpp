//===- Vectorize.cpp - Noting each access's widest vector -----------------===//

#include "passes/Passes.h"
#include "passes/analysis/Access.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_VECTORIZEPASS
#include "passes/Passes.h.inc"

namespace {
struct VectorizePass
    : KernelPass<impl::VectorizePassBase<VectorizePass>, Progress::Padded> {
  LogicalResult run(KernelOp kernel) override {
    const auto &facts = getAnalysis<FactAnalysis>();
    kernel.walk([&](AccessOp op) {
      noteVectorization(op, findVectorization(op, facts));
    });
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
