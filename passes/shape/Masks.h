//===- Masks.h - Keeping added elements out of sight ------------*- C++ -*-===//
//
// Padding and rolling both give a tile elements that the author's tile lacks.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PASSES_SHAPE_MASKS_H
#define TILEWRIGHT_PASSES_SHAPE_MASKS_H

#include "dialect/tile/Build.h"

namespace tilewright::tile {

/// The tile whose elements `op` touches memory with, checks or prints. Null if
/// `op` does none of these.
mlir::Value observedValue(mlir::Operation *op);

/// Makes such an op ignore the elements that are not `valid`.
void maskOut(mlir::Operation *op, mlir::Value valid);

/// Whether the added elements of `tile` are sure to equal the scalar `value`,
/// given that loads fill theirs with their pad value.
bool isPaddedWith(mlir::Value tile, mlir::Value value);
/// Whether it is the constant zero or a broadcast of that, even if its type is
/// still a symbol. A negative zero does not count.
bool isZeroConstant(mlir::Value value);
/// Whether it is a load or a gather whose pad is zero.
bool readsZerosOutside(mlir::Operation *op);
/// Whether it is a load with zeros past its view, perhaps transposed or cast.
bool isPaddedWithZeros(mlir::Value tile);

/// Whether each coordinate of a tile like `like` along `axis` is below
/// `extent`.
mlir::Value isBelow(TileBuilder &b, mlir::Type like, unsigned axis,
                    mlir::Attribute extent);

/// Rewrites a reshape of unpadded tiles so that padding keeps its meaning.
void prepareReshape(ReshapeOp op, KernelOp kernel);

/// The tile `source` reshaped to the tile `type`, as a take. With `isEven`, no
/// division in their shapes leaves anything over.
mlir::Value reshapeByTake(TileBuilder &b, mlir::Value source, mlir::Type type,
                          bool isEven);

} // namespace tilewright::tile

#endif
