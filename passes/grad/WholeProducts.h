//===- WholeProducts.h - Dots that make up a whole product ------*- C++ -*-===//
//
// If a kernel's programs together compute all of `A B`, its backward only has
// to store that matrix's gradient. Those of A and B are then two plain
// products, whose grids suit them.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PASSES_GRAD_WHOLEPRODUCTS_H
#define TILEWRIGHT_PASSES_GRAD_WHOLEPRODUCTS_H

#include "dialect/Tile.h"

namespace tilewright::tile {

struct WholeProduct {
  struct Factor {
    LoadOp load;
    /// The view's axis that the product keeps; the other is its depth.
    unsigned kept;

    /// Where this program's tile starts along that axis, and the axis' length.
    mlir::Value first() const { return LoadOp(load).getIndices()[kept]; }
    mlir::Attribute extent() const {
      return shapeOf(LoadOp(load).getView())[kept];
    }
  };
  std::array<Factor, 2> factors;
  DotOp dot;
  /// This program's tile of the product, plus whatever the sum started from.
  mlir::Value sum;
};

/// It first merges the kernel's equal ops.
llvm::SmallVector<WholeProduct> findWholeProducts(KernelOp kernel);

} // namespace tilewright::tile

#endif
