//===- Shapes.cpp - Interpreting ops that move elements -------------------===//

#include "dialect/interpreter/Machine.h"
#include "dialect/tile/Reshape.h"

using namespace mlir;

namespace tilewright::tile::interpreter {

Extents rowMajorStrides(ArrayRef<int64_t> shape) {
  Extents strides(shape.size());
  // Unsigned, since the other extents of an empty tile may be of any size.
  uint64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis])
    strides[axis] = static_cast<int64_t>(stride);
  return strides;
}

static Scalar *copyStrided(const Scalar *from, ArrayRef<int64_t> shape,
                           ArrayRef<int64_t> strides, Scalar *to) {
  for (int64_t i = 0; i < shape.front(); ++i, from += strides.front()) {
    if (shape.size() == 1)
      *to++ = *from;
    else
      to = copyStrided(from, shape.drop_front(), strides.drop_front(), to);
  }
  return to;
}

/// Fills `result` from `source`, taking the given step along each axis.
static void fill(Tile &result, ArrayRef<Scalar> source,
                 ArrayRef<int64_t> strides) {
  result.elements.resize(result.count);
  if (result.count)
    copyStrided(source.data(), result.shape, strides, result.elements.data());
}

void Machine::execute(IotaOp op) {
  Tile &result = (*this)[op];
  ScalarType i64(IntegerType::get(op.getContext(), 64)), type = result.type();
  std::vector<Scalar> line(result.count ? result.shape[op.getAxis()] : 0);
  for (auto [index, element] : llvm::enumerate(line))
    element = castScalar({.integer = static_cast<int64_t>(index)}, i64, type);
  Extents strides(result.shape.size(), 0);
  strides[op.getAxis()] = 1;
  fill(result, line, strides);
}

void Machine::execute(BroadcastOp op) {
  const Tile &source = (*this)[op.getSource()];
  Tile &result = (*this)[op];
  Extents strides(result.shape.size() - source.shape.size(), 0);
  for (auto [extent, stride] :
       llvm::zip(source.shape, rowMajorStrides(source.shape)))
    strides.push_back(extent == 1 ? 0 : stride);
  fill(result, source.elements, strides);
}

/// Negative for an element that has no place.
static int64_t recount(int64_t position,
                       ArrayRef<std::pair<int64_t, int64_t>> step) {
  int64_t moved = 0, weight = 1;
  for (auto [before, after] : llvm::reverse(step)) {
    if (position < 0 || before <= 0 || position % before >= after)
      return -1;
    moved += position % before * weight;
    position /= before;
    weight *= after;
  }
  return moved;
}

void Machine::execute(ReshapeOp op) {
  const Tile &source = (*this)[op.getSource()];
  Tile &result = (*this)[op];
  result.elements.assign(result.count, Scalar{});
  if (source.count == 0)
    return;
  auto places = llvm::to_vector(llvm::seq(result.count));
  for (const Recount &step :
       reshapeSteps(shapeOf(op.getSource()), shapeOf(op.getType()))) {
    auto sizes = llvm::map_to_vector(step, [&](auto pair) {
      return std::pair(evaluate(pair.first), evaluate(pair.second));
    });
    for (int64_t &place : places)
      place = recount(place, sizes);
  }
  for (auto [element, place] : llvm::zip(result.elements, places))
    if (place >= 0 && place < source.count)
      element = source.elements[place];
}

void Machine::execute(PermuteOp op) {
  const Tile &source = (*this)[op.getSource()];
  Extents before = rowMajorStrides(source.shape), strides;
  for (int32_t axis : op.getOrder())
    strides.push_back(before[axis]);
  fill((*this)[op], source.elements, strides);
}

void Machine::execute(SplitOp op) {
  const Tile &source = (*this)[op.getSource()];
  for (OpResult half : op->getResults()) {
    Tile &result = (*this)[half];
    result.elements.resize(result.count);
    for (int64_t i = 0; i < result.count; ++i)
      result.elements[i] = source.elements[2 * i + half.getResultNumber()];
  }
}

void Machine::execute(JoinOp op) {
  Tile &result = (*this)[op];
  result.elements.clear();
  for (auto [first, second] : llvm::zip((*this)[op.getFirst()].elements,
                                        (*this)[op.getSecond()].elements)) {
    result.elements.push_back(first);
    result.elements.push_back(second);
  }
}

void Machine::execute(TakeOp op) {
  const Tile &source = (*this)[op.getSource()];
  Tile &result = (*this)[op];
  result.elements.assign(result.count, Scalar{});
  if (source.count == 0)
    return;
  std::vector<int64_t> places(result.count, 0);
  for (auto [extent, tile] : llvm::zip(source.shape, op.getIndices()))
    for (auto [place, index] : llvm::zip(places, (*this)[tile].elements)) {
      bool inside = place >= 0 && index.integer >= 0 && index.integer < extent;
      place = inside ? place * extent + index.integer : -1;
    }
  for (auto [element, place] : llvm::zip(result.elements, places))
    if (place >= 0)
      element = source.elements[place];
}

} // namespace tilewright::tile::interpreter
