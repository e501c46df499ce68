//===- Build.h - Making tile ops with inferred types ------------*- C++ -*-===//

#ifndef TILEWRIGHT_DIALECT_TILE_BUILD_H
#define TILEWRIGHT_DIALECT_TILE_BUILD_H

#include "dialect/Tile.h"

namespace tilewright::tile {

/// The shape that both broadcast to, if there is one.
std::optional<Shape> commonShape(ShapeRef a, ShapeRef b);
bool broadcastsTo(ShapeRef from, ShapeRef to);
/// The element of a tile of the shape `from` that a broadcast puts at `number`.
int64_t broadcastSource(int64_t number, llvm::ArrayRef<int64_t> to,
                        llvm::ArrayRef<int64_t> from);

/// An op builder that broadcasts operands and infers result types. Tiles that
/// have layouts must already agree; only scalars are broadcast to them.
class TileBuilder : public mlir::ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;
  /// Builds just before `op`, at its location.
  explicit TileBuilder(mlir::Operation *op)
      : ImplicitLocOpBuilder(op->getLoc(), op) {}

  /// `number`, an integer or float attribute, cast to the element `type`.
  mlir::Value constant(mlir::Attribute number, mlir::Type type);
  mlir::Value index(int64_t value);
  mlir::Value zero(mlir::Type type);
  mlir::Value size(mlir::Attribute size);
  /// An i64 tile like `like` that counts along `axis`.
  mlir::Value iota(mlir::Type like, unsigned axis);

  /// `value` in the shape and layout of `like`, whatever its element type.
  mlir::Value broadcast(mlir::Value value, mlir::Type like);
  mlir::Value cast(mlir::Value value, mlir::Type element);

  /// Only a conversion needs `element`, the type that it converts to.
  mlir::Value elementwise(mlir::OperationName name, mlir::ValueRange operands,
                          mlir::Type element = {});
  /// A copy of the elementwise `op`, for operands of any shape.
  mlir::Value elementwiseLike(mlir::Operation *op, mlir::ValueRange operands);
  template <typename Op, typename... Values>
  mlir::Value apply(Values... operands) {
    return elementwise(
        mlir::OperationName(Op::getOperationName(), getContext()),
        {operands...});
  }
  /// `tile` folded along `axis` by the binary op `name`. The axis stays, with
  /// an extent of 1.
  mlir::Value reduce(llvm::StringRef name, mlir::Value tile, mlir::Value init,
                     unsigned axis);
  /// `a` and `b`, either of which may be null for true.
  mlir::Value both(mlir::Value a, mlir::Value b);

  /// Copies the scalar ops of `block` here, applying them to each element of
  /// `args`, and returns what it yields. Its other ops, and the bounds of its
  /// loops, must use no argument.
  llvm::SmallVector<mlir::Value> mapBlock(mlir::Block &block,
                                          mlir::ValueRange args);

private:
  llvm::SmallVector<mlir::Value>
  mapOps(mlir::Block &block, mlir::IRMapping &mapping, mlir::Type like);
};

} // namespace tilewright::tile

#endif
