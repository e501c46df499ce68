//===- Deriver.h - What the backwards of one file share ---------*- C++ -*-===//

#ifndef TILEWRIGHT_PASSES_GRAD_DERIVER_H
#define TILEWRIGHT_PASSES_GRAD_DERIVER_H

#include "passes/op/HostBody.h"

#include "llvm/ADT/BitVector.h"

namespace tilewright::tile {

/// Each has a bit for every parameter of the op.
struct Request {
  /// The inputs whose gradients are wanted, and the written views that have
  /// one.
  llvm::BitVector active;
  /// The written views whose gradient must be left as that of their earlier
  /// contents, which is zero wherever the op overwrote those.
  llvm::BitVector restores;
  /// The inputs of a kernel whose gradients are added to an `inout` view. Those
  /// come before the outputs.
  llvm::SmallVector<unsigned> adds = {};
};

struct Backward {
  KernelOp op;
  /// The inputs whose elements it reads.
  llvm::BitVector reads;
};

class Deriver {
public:
  Deriver(mlir::ModuleOp module, bool isOnce);

  /// Nobody will differentiate the backward.
  const bool isOnce;

  /// Adds the backward of `op` to the file. `op` is a copy, and is used up.
  Backward derive(mlir::OwningOpRef<KernelOp> op, const Request &request);

  /// Adds a private op at the end of the file.
  KernelOp add(mlir::OwningOpRef<KernelOp> op, const llvm::Twine &name);
  KernelOp lookup(mlir::StringAttr name);

  /// Starts the error for what has no gradient; its remedy follows.
  mlir::InFlightDiagnostic refuse(mlir::Location loc);
  bool hasFailed() const { return isRefused; }

  // These launch the kernels of gradients.mlir.
  void zero(TileBuilder &b, mlir::Value view);
  /// With `keeps`, the terms are added to what `total` holds.
  void addTo(TileBuilder &b, mlir::Value terms, mlir::Value total, bool keeps);
  void addPartsTo(TileBuilder &b, mlir::Value parts, mlir::Value total,
                  bool keeps);

  /// Which of a product's axes stands for several of its views'.
  enum class Folded : uint8_t { Batch, Rows, Depth };
  void multiply(TileBuilder &b, Folded folded, bool tf32, mlir::Value left,
                mlir::Value right, mlir::Value product);

private:
  mlir::ModuleOp module;
  llvm::StringMap<mlir::StringAttr> own;
  bool isRefused = false;
};

/// Whether `element`, in the op around `user`, may be a float.
bool mayBeFloat(mlir::Operation *user, mlir::Type element);
/// The type in which gradients of `element` are computed: f32 or f64.
mlir::Type gradientType(mlir::Operation *user, mlir::Type element);

/// Makes the written parameters of `op` into its inputs of their gradients.
void takeGradients(KernelOp op, const Request &request);
/// Adds an output for the gradient of the input `param`.
mlir::Value addGradientOutput(KernelOp op, mlir::BlockArgument param);
/// Scratch with the shape of `view`, and its type unless another is given.
mlir::Value scratchLike(TileBuilder &b, mlir::Value view,
                        mlir::Type element = {});
/// One for each of the callee's parameters, which is null if it is left out.
llvm::SmallVector<mlir::Value> argumentsOf(LaunchOp op);
/// Keeps, of each of the callee's types, those that the arguments may have.
void narrowTypes(KernelOp callee, mlir::Operation *launch,
                 llvm::ArrayRef<mlir::Value> args);
mlir::Value permutedView(TileBuilder &b, mlir::Value view,
                         llvm::ArrayRef<int32_t> order);

Backward deriveKernel(Deriver &deriver, KernelOp kernel,
                      const Request &request);
Backward deriveHost(Deriver &deriver, mlir::OwningOpRef<KernelOp> host,
                    const Request &request);

} // namespace tilewright::tile

#endif
