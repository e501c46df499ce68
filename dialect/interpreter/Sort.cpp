//===- Sort.cpp - Interpreting sort and top-k -----------------------------===//

#include "dialect/interpreter/Machine.h"

#include <cmath>

using namespace mlir;

namespace tilewright::tile::interpreter {

void Machine::execute(SortOp op) {
  const Tile &source = (*this)[op.getSource()];
  Tile &values = (*this)[op.getValues()],
       &positions = (*this)[op.getPositions()];
  values.elements.assign(values.count, Scalar{});
  positions.elements.assign(values.count, Scalar{});
  unsigned axis = op.getAxis();
  int64_t stride = rowMajorStrides(source.shape)[axis];
  ScalarType type = source.type();
  bool descending = op.getDescending();
  auto isBelow = [&](Scalar a, Scalar b) {
    return type.isFloat      ? !std::isnan(a.real) && !(a.real >= b.real)
           : type.isUnsigned ? uint64_t(a.integer) < uint64_t(b.integer)
                             : a.integer < b.integer;
  };

  for (auto [from, to] :
       llvm::zip(lineStarts(source, axis), lineStarts(values, axis))) {
    auto at = [&](int64_t i) { return source.elements[from + i * stride]; };
    auto order = llvm::to_vector(llvm::seq(source.shape[axis]));
    llvm::sort(order, [&](int64_t i, int64_t j) {
      bool up = isBelow(at(i), at(j));
      return up || isBelow(at(j), at(i)) ? up != descending : i < j;
    });
    for (auto [place, i] : llvm::zip(llvm::seq(values.shape[axis]), order)) {
      values.elements[to + place * stride] = at(i);
      positions.elements[to + place * stride].integer = i;
    }
  }
}

} // namespace tilewright::tile::interpreter
