//===- Dot.cpp - Interpreting the matrix product --------------------------===//

#include "dialect/interpreter/Machine.h"
#include "dialect/tile/Build.h"

using namespace mlir;

namespace tilewright::tile::interpreter {

/// Sums in f64 or i64, and rounds or wraps once.
void Machine::execute(DotOp op) {
  Tile &result = (*this)[op];
  ScalarType sum = result.type(), f64(Float64Type::get(op.getContext())),
             i64(IntegerType::get(op.getContext(), 64));
  auto read = [&](Value operand) {
    const Tile &tile = (*this)[operand];
    bool truncates = op.getTf32() && sum.bits == 32 && tile.type().bits >= 32;
    std::vector<Scalar> elements = tile.elements;
    if (sum.isFloat && !tile.type().isFloat)
      for (Scalar &element : elements)
        element = castScalar(element, tile.type(), f64);
    if (truncates || tile.type().bits > sum.bits)
      for (Scalar &element : elements)
        element = fromBits(toBits(castScalar(element, f64, sum), sum) &
                               (truncates ? ~0x1fffULL : ~0ULL),
                           sum);
    return elements;
  };
  std::vector<Scalar> a = read(op.getA()), b = read(op.getB());
  ArrayRef<int64_t> left = (*this)[op.getA()].shape,
                    right = (*this)[op.getB()].shape,
                    batch = ArrayRef(result.shape).drop_back(2);
  int64_t rows = left[left.size() - 2], depth = left.back(),
          columns = right.back();
  result.elements = (*this)[op.getAcc()].elements;
  for (int64_t number = 0, count = llvm::product_of(batch, int64_t(1));
       number < count; ++number) {
    const Scalar *x = a.data() +
                      broadcastSource(number, batch, left.drop_back(2)) * rows *
                          depth,
                 *y = b.data() +
                      broadcastSource(number, batch, right.drop_back(2)) *
                          depth * columns;
    Scalar *z = result.elements.data() + number * rows * columns;
    for (int64_t i = 0; i < rows && !stopped(); ++i)
      for (int64_t k = 0; k < depth; ++k)
        if (sum.isFloat)
          for (int64_t j = 0; j < columns; ++j)
            z[i * columns + j].real +=
                x[i * depth + k].real * y[k * columns + j].real;
        else
          for (int64_t j = 0; j < columns; ++j)
            z[i * columns + j].integer +=
                x[i * depth + k].integer * y[k * columns + j].integer;
  }
  for (Scalar &element : result.elements)
    element = castScalar(element, sum.isFloat ? f64 : i64, sum);
}

} // namespace tilewright::tile::interpreter
