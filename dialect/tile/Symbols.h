//===- Symbols.h - Binding and replacing symbols ----------------*- C++ -*-===//

#ifndef TILEWRIGHT_DIALECT_SYMBOLS_H
#define TILEWRIGHT_DIALECT_SYMBOLS_H

#include "dialect/Tile.h"

namespace tilewright::tile {

/// Values for some symbols. The others stay as they are.
struct Substitution {
  llvm::DenseMap<mlir::StringAttr, mlir::Attribute> sizes;
  llvm::DenseMap<mlir::StringAttr, mlir::Type> types;

  mlir::Attribute apply(mlir::Attribute size) const;
  mlir::Type apply(mlir::Type type) const;
  /// Rewrites every type and size in `region`.
  void apply(mlir::Region &region) const;
};

/// Calls `visit` with each size and type symbol that `op` itself names.
void forEachSymbolUse(
    mlir::Operation *op,
    llvm::function_ref<void(mlir::StringAttr name, bool isType)> visit);

struct HelperBinding {
  Substitution symbols;
  /// A helper of scalars was given tiles.
  bool mapped = false;
  llvm::SmallVector<mlir::Type> results;
};

/// Fails if one of the `sizes` that a call makes has grown too long.
mlir::LogicalResult
verifyTerms(ShapeRef sizes,
            llvm::function_ref<mlir::InFlightDiagnostic()> emitError);

/// Matches a call's arguments to a helper's signature.
mlir::FailureOr<HelperBinding>
bindHelper(HelperSignature signature, ShapeRef sizes, mlir::TypeRange args,
           llvm::function_ref<mlir::InFlightDiagnostic()> emitError);

/// Moves imported ops into `module` as private ones, and inlines and removes
/// every helper. What is left is a list of verified `tile.op`s.
mlir::LogicalResult inlineHelpers(mlir::ModuleOp module);

} // namespace tilewright::tile

#endif
