//===- Symbols.h - Binding and replacing symbols ----------------*- C++ -*-===//

#ifndef TILEWRIGHT_DIALECT_TILE_SYMBOLS_H
#define TILEWRIGHT_DIALECT_TILE_SYMBOLS_H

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

struct HelperSignature {
  /// The names of the sizes that a call passes in `<...>`.
  mlir::ArrayAttr sizes;
  mlir::FunctionType type;
};

struct HelperBinding {
  Substitution symbols;
  /// A helper of scalars was given tiles.
  bool mapped = false;
  llvm::SmallVector<mlir::Type> results;
};

bool hasFewTerms(mlir::Attribute size);

/// Fails if one of the `sizes` that a call makes has grown too long.
mlir::LogicalResult
verifyTerms(ShapeRef sizes,
            llvm::function_ref<mlir::InFlightDiagnostic()> emitError);

/// Matches a call's arguments to a helper's signature.
mlir::FailureOr<HelperBinding>
bindHelper(HelperSignature signature, ShapeRef sizes, mlir::TypeRange args,
           llvm::function_ref<mlir::InFlightDiagnostic()> emitError);

} // namespace tilewright::tile

#endif
