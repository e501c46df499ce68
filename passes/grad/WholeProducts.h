//===- WholeProducts.h - Dots that make up a whole product ------*- C++ -*-===//
//
// If a kernel's programs together compute all of `A B`, its backward only has
// to store that matrix's gradient. Those of A and B are then two plain
// products, whose grids suit them.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PASSES_GRAD_WHOLEPRODUCTS_H
#define TILEWRIGHT_PASSES_GRAD_WHOLEPRODUCTS_H

#include "passes/grad/Deriver.h"

#include <map>

namespace tilewright::tile {

struct WholeProduct {
  struct Factor {
    LoadOp load;
    /// The view's axis that the product keeps, and the one that it sums over.
    unsigned kept, depth;
    /// Its other axes, by the axis of the grid that runs along each.
    std::map<unsigned, unsigned, std::greater<>> batch = {};

    /// Where this program's tile starts along an axis, and the axis' length.
    mlir::Value first(unsigned axis) const {
      return LoadOp(load).getIndices()[axis];
    }
    mlir::Attribute extent(unsigned axis) const {
      return shapeOf(LoadOp(load).getView())[axis];
    }
  };
  /// If both have a batch, it is the same.
  std::array<Factor, 2> factors;
  DotOp dot;
  /// This program's tile of the product, plus whatever the sum started from.
  mlir::Value sum;

  /// The type of a view of all of it, and where this program's tile is in that.
  ViewType type() const;
  llvm::SmallVector<mlir::Value> place() const;

  /// Launches the product that fills `target` with the gradient of the factor
  /// on `side`. The host has the `other` factor, and this product's `gradient`.
  void deriveFactor(Deriver &deriver, TileBuilder &b, unsigned side,
                    mlir::Value other, mlir::Value gradient,
                    mlir::Value target) const;
};

/// It first merges the kernel's equal ops.
llvm::SmallVector<WholeProduct> findWholeProducts(KernelOp kernel);

} // namespace tilewright::tile

#endif
