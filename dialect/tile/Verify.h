//===- Verify.h - Checks that several verifiers share -----------*- C++ -*-===//

#ifndef TILEWRIGHT_DIALECT_TILE_VERIFY_H
#define TILEWRIGHT_DIALECT_TILE_VERIFY_H

#include "dialect/Tile.h"

namespace tilewright::tile {

/// The concrete types that `element` may be in the op around `user`. None for a
/// helper's symbol: those are checked once the helper is inlined.
llvm::SmallVector<mlir::Type> possibleTypes(mlir::Operation *user,
                                            mlir::Type element);

/// Fails unless every possible type of `element` is `allowed`, which
/// `expected` puts in words.
mlir::LogicalResult verifyElement(mlir::Operation *op, mlir::Type element,
                                  llvm::function_ref<bool(mlir::Type)> allowed,
                                  llvm::StringRef expected);

/// Fails unless `what`, of type `actual`, has the type `expected`.
mlir::LogicalResult verifyType(mlir::Operation *op, llvm::StringRef what,
                               mlir::Type actual, mlir::Type expected);

/// Fails unless `mask` is null or a tile of i1 like `data`.
mlir::LogicalResult verifyMask(mlir::Operation *op, mlir::Value mask,
                               mlir::Value data);

/// Fails unless `axis` is one of `shaped`; `verb` is as in "cannot reduce".
mlir::LogicalResult verifyAxis(mlir::Location loc, llvm::StringRef verb,
                               int64_t axis, mlir::Type shaped);

/// Fails unless `axes` are distinct axes of `shaped`.
mlir::LogicalResult verifyAxes(mlir::Location loc, llvm::StringRef verb,
                               llvm::ArrayRef<int32_t> axes, mlir::Type shaped);

/// Fails if `view` is an input that was not declared `inout`.
mlir::LogicalResult verifyWritable(mlir::Operation *op, mlir::Value view);

/// Fails if an op in `owner` names a symbol that `isBound` does not know.
mlir::LogicalResult verifySymbolUses(
    mlir::Operation *owner,
    llvm::function_ref<bool(mlir::StringAttr name, bool isType)> isBound);

/// Whether `a` comes before `b` in the file, and neither holds the other.
bool isDefinedBefore(mlir::Operation *a, mlir::Operation *b);

// What the front end infers, and a verifier checks.

/// The shape of the product of two tiles, if there is one.
mlir::FailureOr<Shape> productShape(mlir::Location loc, mlir::Type a,
                                    mlir::Type b);
Shape shapeWith(mlir::Value tile, unsigned axis, mlir::Attribute extent);
Shape reducedShape(mlir::Value input, unsigned axis);
Shape joinedShape(mlir::Value half);
ViewType slicedType(mlir::Value source, unsigned axis);
mlir::LogicalResult verifySplittable(mlir::Location loc, mlir::Type source);
/// The identity of a named kind of reduction, before the cast to the element
/// type, which saturates infinities. Null for an unknown name.
mlir::Attribute identityOf(llvm::StringRef kind, mlir::Builder &builder);

mlir::LogicalResult verifyElementwise(ElementwiseOp op);
mlir::OpFoldResult foldElementwise(ElementwiseOp op);

/// Whether a dot in or beside `user` takes operands of these two element types
/// even if they differ.
bool mixInDot(mlir::Operation *user, mlir::Type a, mlir::Type b);

} // namespace tilewright::tile

#endif
