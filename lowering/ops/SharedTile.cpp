//===- SharedTile.cpp - A buffer, as the threads of a layout see it -------===//

#include "lowering/ops/SharedTile.h"

#include "passes/analysis/Access.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::lowering {

SmallVector<Vector> SharedTile::vectors() const {
  // No swizzle may touch a vector's own bits.
  Bases steps;
  for (int64_t basis : memory.registers) {
    bool swizzled = llvm::count_if(memory.registers, [&](int64_t other) {
                      return other & basis;
                    }) > 1;
    if (swizzled || (bytes << steps.size()) >= kVectorBytes)
      break;
    steps.push_back(basis);
  }
  return groupIntoVectors(layout, steps);
}

Value SharedTile::addressOf(int64_t reg) {
  auto offset = [&](int64_t index) { return memory.locate(index).reg * bytes; };
  int64_t threadBits = 0;
  Value thread = k.threadPart(layout, [&](int64_t basis) {
    threadBits |= offset(basis);
    return offset(basis);
  });
  // Where the two parts share no bit, XOR is a sum, and a sum is an
  // immediate.
  int64_t own = offset(layout.element({reg}));
  return b.add(b.add(base, b.bitXor(thread, b.i32(own & threadBits))),
               b.i32(own & ~threadBits));
}

Value SharedTile::blockOf(int64_t reg) {
  Value thread = k.threadPart(
      layout, [&](int64_t basis) { return memory.locate(basis).block; });
  return nearestCopy(
      b.bitXor(thread, b.i32(memory.locate(layout.element({reg})).block)));
}

std::pair<Value, Value> SharedTile::locate(Value index, int64_t count) {
  Bases offsets, blocks;
  for (int64_t bit = 1; bit < count; bit *= 2) {
    offsets.push_back(memory.locate(bit).reg * bytes);
    blocks.push_back(memory.locate(bit).block);
  }
  return {b.add(base, b.applyBases(offsets, index)),
          nearestCopy(b.applyBases(blocks, index))};
}

/// Where blocks hold copies, each reads its own, which spreads the load.
Value SharedTile::nearestCopy(Value block) {
  int64_t copies = 0;
  for (auto [bit, basis] : llvm::enumerate(memory.blocks))
    copies |= int64_t(basis == 0) << bit;
  return b.bitOr(block, b.bitAnd(k.blockRank, b.i32(copies)));
}

void SharedTile::write(ArrayRef<Value> registers) {
  for (const Vector &vector : vectors())
    emitStore(
        b, Space::Shared,
        {addressOf(vector.front()), k.holdsFirstCopy(layout, /*inBlock=*/true)},
        pick(registers, vector));
}

} // namespace tilewright::lowering
