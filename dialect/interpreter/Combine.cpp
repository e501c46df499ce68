//===- Combine.cpp - Interpreting reduce and scan -------------------------===//
//
// Both combine as a tree, so that rounding errors grow with the logarithm of
// the extent. The combiner runs once for each level, on all of its pairs.
//
//===----------------------------------------------------------------------===//

#include "dialect/interpreter/Machine.h"

using namespace mlir;

namespace tilewright::tile::interpreter {

std::vector<int64_t> lineStarts(const Tile &tile, unsigned axis) {
  int64_t stride = rowMajorStrides(tile.shape)[axis];
  std::vector<int64_t> starts;
  for (int64_t at = 0; at < tile.count; at += stride * tile.shape[axis])
    for (int64_t inner = 0; inner < stride; ++inner)
      starts.push_back(at + inner);
  return starts;
}

void Machine::combine(Block &combiner, ArrayRef<Pair> pairs,
                      MutableArrayRef<std::vector<Scalar>> data) {
  for (auto [k, elements] : llvm::enumerate(data)) {
    auto &earlier = (*this)[combiner.getArgument(k)].elements;
    auto &later = (*this)[combiner.getArgument(data.size() + k)].elements;
    earlier.resize(pairs.size());
    later.resize(pairs.size());
    for (auto [i, pair] : llvm::enumerate(pairs)) {
      earlier[i] = elements[pair.earlier];
      later[i] = elements[pair.later];
    }
  }
  if (!run(combiner))
    return;
  for (auto [elements, value] :
       llvm::zip(data, combiner.back().getOperands())) {
    ArrayRef<Scalar> results = (*this)[value].elements;
    for (auto [i, pair] : llvm::enumerate(pairs))
      elements[pair.result] = results[results.size() == 1 ? 0 : i];
  }
}

void Machine::execute(ReduceOp op) {
  const Tile &first = (*this)[op.getInputs().front()];
  int64_t extent = first.shape[op.getAxis()];
  int64_t stride = rowMajorStrides(first.shape)[op.getAxis()];
  std::vector<int64_t> starts = lineStarts(first, op.getAxis());
  auto data = llvm::map_to_vector(
      op.getInputs(), [&](Value input) { return (*this)[input].elements; });

  for (int64_t gap = 1; gap < extent && first.count; gap *= 2) {
    std::vector<Pair> pairs;
    for (int64_t start : starts)
      for (int64_t i = 0; i + gap < extent; i += 2 * gap) {
        int64_t at = start + i * stride;
        pairs.push_back({at, at + gap * stride, at});
      }
    combine(*op.getBody(), pairs, data);
  }

  for (auto [value, init, elements] :
       llvm::zip(op.getResults(), op.getInits(), data)) {
    Tile &result = (*this)[value];
    result.elements.assign(result.count, scalar(init));
    for (auto [element, start] : llvm::zip(result.elements, starts))
      element = elements[start];
  }
}

void Machine::execute(ScanOp op) {
  const Tile &first = (*this)[op.getInputs().front()];
  int64_t extent = first.shape[op.getAxis()];
  int64_t stride = rowMajorStrides(first.shape)[op.getAxis()];
  std::vector<int64_t> starts = lineStarts(first, op.getAxis());
  if (op.getReverse() && first.count) {
    for (int64_t &start : starts)
      start += (extent - 1) * stride;
    stride = -stride;
  }
  auto data = llvm::map_to_vector(
      op.getInputs(), [&](Value input) { return (*this)[input].elements; });

  // Runs of `gap` elements are already scanned. Every second one takes in the
  // last element of the run before it.
  for (int64_t gap = 1; gap < extent && first.count; gap *= 2) {
    std::vector<Pair> pairs;
    for (int64_t start : starts)
      for (int64_t i = gap; i < extent; i = (i + 1) | gap) {
        int64_t at = start + i * stride;
        pairs.push_back({start + ((i & -gap) - 1) * stride, at, at});
      }
    combine(*op.getBody(), pairs, data);
  }

  for (auto [value, elements] : llvm::zip(op.getResults(), data))
    (*this)[value].elements = std::move(elements);
}

} // namespace tilewright::tile::interpreter
