//===- Size.h - Size expressions --------------------------------*- C++ -*-===//
//
// A size is an attribute: an i64 `IntegerAttr`, a `SizeSymbolAttr`, or a
// `SizeExprAttr` over two sizes. Attributes are uniqued, so two sizes that are
// written alike compare equal. A view's unnamed extent is a `UnitAttr`.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_DIALECT_TILE_SIZE_H
#define TILEWRIGHT_DIALECT_TILE_SIZE_H

#include "dialect/Tile.h"

namespace tilewright::tile {

mlir::Attribute constantSize(mlir::MLIRContext *context, int64_t value);
mlir::Attribute symbolSize(mlir::StringAttr name);
/// Folds constants, and drops operands that change nothing.
mlir::Attribute binarySize(SizeKind kind, mlir::Attribute lhs,
                           mlir::Attribute rhs);

/// The op that computes the same on i64 values.
ElementwiseKind elementwiseKind(SizeKind kind);

bool isSize(mlir::Attribute attribute);
std::optional<int64_t> asConstant(mlir::Attribute size);
inline bool isOne(mlir::Attribute size) { return asConstant(size) == 1; }

/// Whether it is at least zero whenever its symbols are.
bool isNeverNegative(mlir::Attribute size);
mlir::Attribute productOf(mlir::MLIRContext *context, ShapeRef sizes);

/// Replaces each symbol for which `replace` gives a size.
mlir::Attribute
substitute(mlir::Attribute size,
           llvm::function_ref<mlir::Attribute(mlir::StringAttr)> replace);

int64_t evaluateSize(mlir::Attribute size,
                     llvm::function_ref<int64_t(mlir::StringAttr)> valueOf);

void forEachSymbol(mlir::Attribute size,
                   llvm::function_ref<void(mlir::StringAttr)> visit);

/// Whether `symbol` occurs in a size, or in an array of them.
inline bool mentions(mlir::Attribute sizes, mlir::StringAttr symbol) {
  return sizes
      .walk([&](SizeSymbolAttr each) {
        return each.getName() == symbol ? mlir::WalkResult::interrupt()
                                        : mlir::WalkResult::advance();
      })
      .wasInterrupted();
}

std::string sizeToString(mlir::Attribute size);

/// The extents of a shape that has only constants.
llvm::SmallVector<int64_t, 4> staticShape(ShapeRef shape);
Shape constantShape(mlir::MLIRContext *context, llvm::ArrayRef<int64_t> shape);

/// Whether the product of both shapes is the same for all symbols, taking each
/// division as exact.
bool sameElementCount(ShapeRef a, ShapeRef b);

} // namespace tilewright::tile

#endif
