//===- Passes.h - The passes from tiles to tiles ----------------*- C++ -*-===//

#ifndef TILEWRIGHT_PASSES_PASSES_H
#define TILEWRIGHT_PASSES_PASSES_H

#include "dialect/Tile.h"

namespace mlir {
class OpPassManager;
} // namespace mlir

namespace tilewright::tile {

#define GEN_PASS_DECL
#include "passes/Passes.h.inc"

/// The passes after specializing, up to the choice of warps and cluster.
void addShapingPasses(mlir::OpPassManager &kernelPasses);
/// The rest, which leave a kernel ready for lowering.
void addMappingPasses(mlir::OpPassManager &kernelPasses);

/// Every pass, and `tile-pipeline`, which runs them all.
void registerPasses();

/// Reports that the kernel, though correct, needs more of the GPU than its
/// target has. A caller may try again with smaller tiles. Any other failure of
/// a pass is a fault in the compiler.
mlir::InFlightDiagnostic doesNotFit(mlir::Location loc);
bool saysDoesNotFit(mlir::Diagnostic &diagnostic);

/// How far a kernel has come; each includes those before it.
enum class Progress : uint8_t { Specialized, Padded, Sized, LaidOut };

/// Whether a pass that needs `needed` should run on `op`. Host bodies are
/// skipped. For a kernel that is not there yet, `fail` is called.
bool isReady(KernelOp op, Progress needed, llvm::function_ref<void()> fail);

/// The base of a pass over kernels, which implements `run(KernelOp)`.
template <typename Base, Progress needed>
struct KernelPass : Base {
  using Base::Base;
  virtual mlir::LogicalResult run(KernelOp kernel) = 0;
  void runOnOperation() final {
    KernelOp kernel = this->getOperation();
    auto fail = [&] { this->signalPassFailure(); };
    if (isReady(kernel, needed, fail) && mlir::failed(run(kernel)))
      fail();
  }
};

/// The ops of type `Op` in `root`, in the order written, safe to rewrite. A
/// producer is finished when it is made, so its ops are left out.
template <typename Op = mlir::Operation *>
llvm::SmallVector<Op> collect(mlir::Operation *root) {
  llvm::SmallVector<Op> ops;
  root->walk<mlir::WalkOrder::PreOrder>([&](mlir::Operation *op) {
    if (op == root)
      return mlir::WalkResult::advance();
    if constexpr (std::is_pointer_v<Op>)
      ops.push_back(op);
    else if (auto wanted = mlir::dyn_cast<Op>(op))
      ops.push_back(wanted);
    return mlir::isa<ProducerOp>(op) ? mlir::WalkResult::skip()
                                     : mlir::WalkResult::advance();
  });
  return ops;
}

/// The loop whose counter `value` is, if any. MLIR's own query also accepts the
/// values that a loop carries.
inline mlir::scf::ForOp loopCountedBy(mlir::Value value) {
  mlir::scf::ForOp loop = mlir::scf::getForInductionVarOwner(value);
  return loop && loop.getInductionVar() == value ? loop : mlir::scf::ForOp();
}

/// Moves `op` down its block, to just before the first op that uses it.
void sinkToFirstUser(mlir::Operation *op);

/// What `tile-simplify` does.
void simplify(KernelOp kernel);

/// What `tile-fuse-reductions` does. It needs no sizes.
void fuseReductions(KernelOp kernel);

/// Erases every op in `root` that has no use and no effect.
void eraseDeadOps(mlir::Operation *root);

} // namespace tilewright::tile

#endif
