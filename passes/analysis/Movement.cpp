//===- Movement.cpp - How far a change of layout moves data ---------------===//

#include "passes/analysis/Movement.h"

#include "passes/analysis/Access.h"

using namespace mlir;

namespace tilewright::tile {

/// 32 banks of 4 bytes.
static constexpr int64_t kBankBytes = 4, kAllBanksBytes = 128;

static bool keepsPlaces(ArrayRef<int64_t> from, ArrayRef<int64_t> to) {
  return llvm::equal(from, to, [](int64_t held, int64_t wanted) {
    return !held || held == wanted;
  });
}

bool staysInWarp(const Layout &from, const Layout &to) {
  return keepsPlaces(from.warps, to.warps) &&
         keepsPlaces(from.blocks, to.blocks) &&
         llvm::all_of(from.registers, [&](int64_t basis) {
           return llvm::is_contained(
               llvm::concat<const int64_t>(to.registers, to.warps, to.blocks),
               basis);
         });
}

int64_t distantBits(const Layout &layout, int64_t mask) {
  int64_t bits = 0;
  for (int64_t basis : llvm::concat<const int64_t>(layout.warps, layout.blocks))
    bits |= basis & mask;
  return bits;
}

Layout gatherIntoWarp(Layout layout, int64_t mask) {
  bool acrossWarps =
      llvm::any_of(layout.warps, [&](int64_t basis) { return basis & mask; });
  // One vector load from shared memory is quicker than two shuffles.
  unsigned intoRegisters = acrossWarps && layout.registers.empty() ? 2 : 0;
  for (int64_t &basis : acrossWarps ? layout.warps : layout.blocks) {
    if (!(basis & mask))
      continue;
    auto *idle = llvm::find(layout.lanes, 0);
    if (layout.registers.size() < intoRegisters || idle == layout.lanes.end())
      layout.registers.push_back(basis);
    else
      *idle = basis;
    basis = 0;
  }
  return layout;
}

Layout sharedLayout(const Layout &from, const Layout &to,
                    int64_t elementBytes) {
  Bases unplaced;
  for (int64_t basis :
       llvm::concat<const int64_t>(from.lanes, from.registers, from.warps))
    if (basis)
      unplaced.push_back(basis);
  Layout memory;
  memory.blocks = from.blocks;
  Bases &address = memory.registers;
  auto isUnplaced = [&](int64_t basis) {
    return llvm::is_contained(unplaced, basis);
  };
  auto place = [&](int64_t basis) {
    address.push_back(basis);
    llvm::erase(unplaced, basis);
  };
  auto placedBytes = [&] { return elementBytes << address.size(); };

  // A buffer that spans each bank once cannot conflict, so it suits the
  // readers.
  bool small = (elementBytes << unplaced.size()) <= kAllBanksBytes;
  for (int64_t basis : to.registers)
    if (isUnplaced(basis) && placedBytes() < kVectorBytes &&
        (small || llvm::is_contained(from.registers, basis)))
      place(basis);
  while (!unplaced.empty() && placedBytes() < kBankBytes)
    place(unplaced.front());

  // The lanes that access memory together must differ in their banks. The bits
  // of the writing lanes become the bank. A bit of the reading lanes that is
  // not among them also flips one that they leave alone.
  size_t bankBits = llvm::Log2_64(kAllBanksBytes / placedBytes());
  ArrayRef<int64_t> readers = ArrayRef(to.lanes).take_front(bankBits);
  Bases spare;
  while (!unplaced.empty() && placedBytes() < kAllBanksBytes) {
    if (!llvm::is_contained(readers, unplaced.front()))
      spare.push_back(unplaced.front());
    place(unplaced.front());
  }
  for (int64_t basis : unplaced)
    address.push_back(llvm::is_contained(readers, basis) && !spare.empty()
                          ? basis ^ spare.pop_back_val()
                          : basis);
  return memory;
}

bool isRemote(FetchOp op) {
  Bases held = Layout::of(op.getBuffer()).blocks;
  if (op.getIndices())
    return llvm::any_of(held, [](int64_t basis) { return basis != 0; });
  return !keepsPlaces(held, Layout::of(op.getResult()).blocks);
}

int64_t pushedRankBits(StageOp op) {
  Layout tile = Layout::of(op.getSource()), memory = Layout::of(op.getResult());
  int64_t bits = 0;
  for (auto [bit, held, stored] : llvm::enumerate(tile.blocks, memory.blocks))
    bits |= int64_t(held != stored) << bit;
  return bits;
}

int64_t mailboxCounterOffset(StageOp op) {
  return op.getOffset().value_or(0) +
         static_cast<int64_t>(llvm::alignTo(bufferBytes(op), kVectorBytes));
}

int64_t bufferBytes(Value buffer) {
  return Layout::of(buffer).numRegisters() * byteSize(elementOf(buffer));
}

} // namespace tilewright::tile
