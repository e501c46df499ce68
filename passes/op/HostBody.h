//===- HostBody.h - The steps of a kernel's alternatives --------*- C++ -*-===//

#ifndef TILEWRIGHT_PASSES_OP_HOSTBODY_H
#define TILEWRIGHT_PASSES_OP_HOSTBODY_H

#include "dialect/tile/Build.h"
#include "dialect/tile/Symbols.h"

namespace tilewright::tile {

/// Writes the op that stands just before a kernel, has its parameters, and is
/// marked `instead_of` it. Each of that op's outermost `if`s is an alternative.
class HostBody : public TileBuilder {
public:
  /// Arguments, by the names of their parameters. Null leaves one out.
  using Arguments = llvm::DenseMap<mlir::StringAttr, mlir::Value>;

  explicit HostBody(KernelOp kernel);
  HostBody(const HostBody &) = delete;
  HostBody &operator=(const HostBody &) = delete;
  /// Erases the op if it has no alternative.
  ~HostBody();

  /// The host's own parameter of the same name as one of a copy of the kernel.
  mlir::Value own(mlir::Value param) const;
  /// A size's value, at the top of the body. Equal parts are computed once.
  mlir::Value compute(mlir::Attribute size);

  /// Goes on in a new `if`. A null condition is true.
  void openIf(mlir::Value condition);
  /// Goes on at the end of the whole body.
  void closeIfs() { setInsertionPointToEnd(host.getBody()); }

  /// Takes `op` into the file, named for the kernel and `suffix`.
  KernelOp add(const llvm::Twine &suffix, mlir::OwningOpRef<KernelOp> op);

  /// Launches an op with these arguments, in order.
  void launch(KernelOp op, llvm::ArrayRef<mlir::Value> args);
  /// Launches a copy of the kernel. A parameter that is not `given` gets the
  /// host's own or, if it binds a size, what `sizes` makes of that. An optional
  /// one is left out. Any other gets new scratch, which is then `given`.
  void launch(KernelOp op, Arguments &given,
              llvm::function_ref<mlir::Attribute(mlir::Attribute)> sizes);

private:
  KernelOp kernel, host;
  Arguments params;
  llvm::DenseMap<mlir::Attribute, mlir::Value> computed;
};

/// Null arguments are left out.
void launch(TileBuilder &b, KernelOp op, llvm::ArrayRef<mlir::Value> args);

/// `name`, made unlike that of every op in `module`.
mlir::StringAttr freshOpName(mlir::Operation *module, const llvm::Twine &name);

} // namespace tilewright::tile

#endif
