//===- Vectorize.cpp - Noting each access's widest vector -----------------===//

#include "dialect/tile/Size.h"
#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/Remarks.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_VECTORIZEPASS
#include "passes/Passes.h.inc"

static void explain(AccessOp op, std::optional<Vectorization> vector) {
  if (llvm::all_of(shapeOf(op.getData()), isOne))
    return;
  StringRef verb = writes(op) ? "writes" : "reads";
  std::string view = nameOfView(op.getView());
  if (op->hasAttr(kTable))
    remark(op,
           "updates a table in shared memory, which the block adds to {0} at "
           "its end",
           view);
  else if (!vector)
    remark(op, "{0} {1} an element at a time, since {2}", verb, view,
           isa<AtomicOp>(op) ? "they are not known to be neighbours in memory"
                             : "no long axis of the tile has stride 1");
  else
    remark(op, "{0} {1} in vectors of {2} ({3}); {4}{5}", verb, view,
           vector->width,
           amount(vector->width * byteSize(elementOf(op.getView()))),
           vector->limit,
           rotationOf(op)    ? "; the row is rotated to align them"
           : vector->shifted ? "; each is cut from two aligned ones"
           : vector->guarded ? "; a vector that crosses the view's end is split"
                             : "");
}

namespace {
struct VectorizePass
    : KernelPass<impl::VectorizePassBase<VectorizePass>, Progress::Padded> {
  LogicalResult run(KernelOp kernel) override {
    const auto &facts = getAnalysis<FactAnalysis>();
    kernel.walk([&](AccessOp op) {
      std::optional<Vectorization> vector = findVectorization(op, facts);
      noteVectorization(op, vector);
      if (kernel->hasAttr(kRemarks))
        explain(op, vector);
    });
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
