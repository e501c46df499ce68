//===- Tile.h - The tile dialect --------------------------------*- C++ -*-===//

#ifndef TILEWRIGHT_DIALECT_TILE_H
#define TILEWRIGHT_DIALECT_TILE_H

#include "dialect/tile/Scalar.h"
#include "target/DType.h"
#include "target/Target.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Pass/Pass.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::OpTrait {
/// Marks an op that only the passes may make.
template <typename ConcreteType>
class TileInternal // NOLINT(bugprone-crtp-constructor-accessibility)
    : public TraitBase<ConcreteType, TileInternal> {};
} // namespace mlir::OpTrait

namespace tilewright::tile {

/// Extents, each a size expression (see Size.h). A scalar has none.
using Shape = llvm::SmallVector<mlir::Attribute, 4>;
using ShapeRef = llvm::ArrayRef<mlir::Attribute>;

inline constexpr unsigned kMaxRank = 8;

/// An element type, concrete or symbolic.
bool isScalarType(mlir::Type type);
/// A scalar or a tile.
bool isValueType(mlir::Type type);

} // namespace tilewright::tile

#include "dialect/TileDialect.h.inc"
#include "dialect/TileEnums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "dialect/TileAttrs.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialect/TileTypes.h.inc"

#include "dialect/TileInterfaces.h.inc"

#define GET_OP_CLASSES
#include "dialect/TileOps.h.inc"

namespace tilewright::tile {

/// These take a scalar, tile, view or buffer type.
ShapeRef shapeOf(mlir::Type type);
mlir::Type elementOf(mlir::Type type);
inline ShapeRef shapeOf(mlir::Value value) { return shapeOf(value.getType()); }
inline mlir::Type elementOf(mlir::Value value) {
  return elementOf(value.getType());
}

/// A tile of this shape, or the element type itself if there are no extents.
mlir::Type valueType(ShapeRef shape, mlir::Type element);
/// The tile or scalar `type`, layout included, with another element type.
mlir::Type withElement(mlir::Type type, mlir::Type element);

/// Between MLIR's types and the table of element types.
mlir::Type toType(mlir::MLIRContext *context, DType dtype);
DType toDType(mlir::Type element);

inline bool isHalf(mlir::Type element) {
  return element.isF16() || element.isBF16();
}
inline bool isFloat8(mlir::Type element) {
  return mlir::isa<mlir::Float8E4M3FNType, mlir::Float8E5M2Type>(element);
}

/// The bytes that a concrete element takes in memory.
inline int64_t byteSize(mlir::Type element) {
  return (element.getIntOrFloatBitWidth() + 7) / 8;
}

/// A type as authors write it, in quotes, for diagnostics.
std::string describe(mlir::Type type);

/// The value of a constant, or of a broadcast of one; null for anything else.
mlir::Attribute splatConstant(mlir::Value value);

/// The op or helper named `name`, in the file of `from` or one it imports.
mlir::Operation *lookupDefinition(mlir::Operation *from, mlir::StringAttr name);

inline bool hasDot(KernelOp kernel) {
  return kernel.walk([](DotOp) { return mlir::WalkResult::interrupt(); })
      .wasInterrupted();
}

/// What a specialized kernel is compiled for.
Target targetOf(KernelOp kernel);

/// Whether `op` may change memory.
inline bool writes(AccessOp op) { return !mlir::isa<LoadOp, GatherOp>(op); }

inline bool isBitwise(AtomicKind kind) {
  return kind == AtomicKind::And || kind == AtomicKind::Or ||
         kind == AtomicKind::Xor;
}
inline bool canUpdate(AtomicKind kind, mlir::Type element) {
  return byteSize(element) >= 2 && (element.isInteger() || !isBitwise(kind));
}
/// Whether updates of this kind leave the same value in any order, but for
/// rounding.
inline bool commutes(AtomicKind kind) {
  return kind != AtomicKind::Exchange && kind != AtomicKind::CompareAndSwap;
}

/// The view's last axes, as many as the tile has.
llvm::SmallVector<int32_t> defaultAxes(mlir::Value view, mlir::Type tile);
/// For a load or store, the view's axis that each axis of the tile runs along.
/// None for the accesses that take tiles of indices.
std::optional<llvm::ArrayRef<int32_t>> blockAxes(AccessOp op);
/// Null unless `op` is a rotated load or store.
mlir::Value rotationOf(AccessOp op);

} // namespace tilewright::tile

#endif
