//===- Sorts.cpp - Finding the least keys a chunk at a time ---------------===//

#include "passes/shape/Sorts.h"

#include "dialect/tile/Size.h"
#include "dialect/tile/Verify.h"
#include "passes/analysis/Footprint.h"

using namespace mlir;

namespace tilewright::tile {

Value lastKey(TileBuilder &b, Value tile) {
  Type element = elementOf(tile);
  return b.constant(
      b.getI64IntegerAttr(llvm::maxIntN(element.getIntOrFloatBitWidth())),
      element);
}

static int64_t paddedResults(SortKeysOp op) {
  return paddedExtent(shapeOf(op.getResult(0))[op.getAxis()],
                      op->getParentOfType<KernelOp>());
}

int64_t RunningSelection::leastChunk(SortKeysOp op) {
  return 2 * paddedResults(op);
}

RunningSelection::RunningSelection(SortKeysOp op, int64_t chunk)
    : op(op), chunk(chunk), count(paddedResults(op)),
      // A run is long enough that merging it with what was kept costs little.
      runs(std::max<int64_t>(chunk / std::max<int64_t>(8 * count, 512), 1)) {}

Shape RunningSelection::shape(ArrayRef<int64_t> extents) {
  Shape whole(shapeOf(op.getResult(0))),
      parts = constantShape(op.getContext(), extents);
  whole.insert(whole.erase(whole.begin() + op.getAxis()), parts.begin(),
               parts.end());
  return whole;
}

SmallVector<Value> RunningSelection::start(TileBuilder &b) {
  return llvm::map_to_vector(op.getKeys(), [&](Value key) {
    return b.broadcast(lastKey(b, key),
                       valueType(shape({runs, count}), elementOf(key)));
  });
}

SmallVector<Value> RunningSelection::keepLeast(TileBuilder &b, ValueRange keys,
                                               int64_t length) {
  SmallVector<Value> cut;
  SmallVector<Type> types;
  for (Value key : keys) {
    cut.push_back(ReshapeOp::create(
        b, valueType(shape({runs, length}), elementOf(key)), key));
    types.push_back(valueType(shape({runs, count}), elementOf(key)));
  }
  return SortKeysOp::create(b, types, cut, op.getAxis() + 1).getResults();
}

SmallVector<Value> RunningSelection::add(TileBuilder &b, ValueRange kept,
                                         ValueRange chunks) {
  SmallVector<Value> both;
  for (auto [old, next] : llvm::zip(kept, keepLeast(b, chunks, chunk / runs))) {
    // A join adds a last axis, which has to stand beside the sorted one.
    Shape joined = joinedShape(old);
    auto order =
        llvm::to_vector(llvm::seq(static_cast<int32_t>(joined.size())));
    std::rotate(order.begin() + op.getAxis() + 2, order.end() - 1, order.end());
    Value pair =
        JoinOp::create(b, valueType(joined, elementOf(old)), old, next);
    both.push_back(llvm::is_sorted(order)
                       ? pair
                       : PermuteOp::create(
                             b,
                             valueType(shape({runs, count, 2}), elementOf(old)),
                             pair, order));
  }
  return keepLeast(b, both, 2 * count);
}

void RunningSelection::finish(TileBuilder &b, ValueRange kept) {
  op.getKeysMutable().assign(llvm::map_to_vector(kept, [&](Value key) -> Value {
    return ReshapeOp::create(
        b, valueType(shape({runs * count}), elementOf(key)), key);
  }));
  op->moveBefore(b.getInsertionBlock(), b.getInsertionPoint());
}

} // namespace tilewright::tile
