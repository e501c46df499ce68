//===- SharedTile.h - A buffer, as the threads of a layout see it -*- C++
//-*-===//

#ifndef TILEWRIGHT_LOWERING_OPS_SHAREDTILE_H
#define TILEWRIGHT_LOWERING_OPS_SHAREDTILE_H

#include "lowering/KernelLowering.h"
#include "lowering/ops/Vectors.h"

namespace tilewright::lowering {

class SharedTile {
public:
  /// `memory` is the layout of the buffer, which starts at `base`.
  SharedTile(KernelLowering &k, tile::Layout memory, mlir::Value base,
             mlir::Type element, tile::Layout layout)
      : k(k), b(k.b), memory(std::move(memory)), layout(std::move(layout)),
        bytes(tile::byteSize(element)), base(base) {}
  SharedTile(KernelLowering &k, mlir::Value buffer, tile::Layout layout)
      : SharedTile(k, tile::Layout::of(buffer), k.scalarOf(buffer),
                   tile::elementOf(buffer), std::move(layout)) {}

  llvm::SmallVector<Vector> vectors() const;
  mlir::Value addressOf(int64_t reg);
  mlir::Value blockOf(int64_t reg);
  /// The address and block of the element with the run-time `index`.
  std::pair<mlir::Value, mlir::Value> locate(mlir::Value index, int64_t count);

  /// Writes the first copy of each element.
  void write(llvm::ArrayRef<mlir::Value> registers);

private:
  mlir::Value nearestCopy(mlir::Value block);

  KernelLowering &k;
  ThreadBuilder &b;
  tile::Layout memory, layout;
  int64_t bytes;
  mlir::Value base;
};

} // namespace tilewright::lowering

#endif
