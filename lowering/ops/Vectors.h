//===- Vectors.h - A thread's registers, in vectors -------------*- C++ -*-===//

#ifndef TILEWRIGHT_LOWERING_OPS_VECTORS_H
#define TILEWRIGHT_LOWERING_OPS_VECTORS_H

#include "dialect/gpu/Layout.h"

namespace tilewright::lowering {

/// Register numbers, in the order of their elements in memory.
using Vector = llvm::SmallVector<int64_t, 8>;

/// Groups the registers of `layout` into vectors. `steps` are the changes to an
/// element's index that move 1, 2, 4... elements on in memory; the vectors use
/// as many of them as the thread holds.
inline llvm::SmallVector<Vector>
groupIntoVectors(const tile::Layout &layout, llvm::ArrayRef<int64_t> steps) {
  tile::Bases held;
  for (int64_t step : steps) {
    if (!llvm::is_contained(layout.registers, step))
      break;
    held.push_back(layout.locate(step).reg);
  }
  llvm::SmallVector<Vector> vectors;
  for (int64_t first = 0; first < layout.numRegisters(); ++first) {
    if (first & tile::applyBases(held, -1))
      continue;
    Vector &vector = vectors.emplace_back();
    for (int64_t i = 0; i < int64_t(1) << held.size(); ++i)
      vector.push_back(first | tile::applyBases(held, i));
  }
  return vectors;
}

inline llvm::SmallVector<mlir::Value>
pick(llvm::ArrayRef<mlir::Value> registers, const Vector &vector) {
  return llvm::map_to_vector(vector,
                             [&](int64_t reg) { return registers[reg]; });
}

} // namespace tilewright::lowering

#endif
