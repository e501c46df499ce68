//===- Layout.cpp - Where a tile's elements live --------------------------===//

#include "dialect/gpu/Layout.h"

#include "dialect/tile/Size.h"

using namespace mlir;

namespace tilewright::tile {

int64_t applyBases(ArrayRef<int64_t> bases, int64_t bits) {
  int64_t result = 0;
  for (auto [bit, basis] : llvm::enumerate(bases))
    if ((bits >> bit) & 1)
      result ^= basis;
  return result;
}

AxisBits::AxisBits(ShapeRef shape, unsigned axis)
    : extent(cast<IntegerAttr>(shape[axis]).getInt()),
      shift(llvm::Log2_64(elementCount(shape.drop_front(axis + 1)))) {}

int64_t elementCount(ShapeRef shape) {
  int64_t count = 1;
  for (Attribute extent : shape)
    count *= cast<IntegerAttr>(extent).getInt();
  return count;
}

Layout::Layout(LayoutAttr attr)
    : registers(attr.getRegisters()), lanes(attr.getLanes()),
      warps(attr.getWarps()), blocks(attr.getBlocks()) {}

Layout Layout::of(Value value) {
  if (auto buffer = dyn_cast<BufferType>(value.getType()))
    return Layout(buffer.getLayout());
  return Layout(cast<TileType>(value.getType()).getLayout());
}

LayoutAttr Layout::toAttr(MLIRContext *context) const {
  return LayoutAttr::get(context, registers, lanes, warps, blocks);
}

int64_t Layout::element(Place place) const {
  return applyBases(registers, place.reg) ^ applyBases(lanes, place.lane) ^
         applyBases(warps, place.warp) ^ applyBases(blocks, place.block);
}

Place Layout::locate(int64_t index) const {
  // Gaussian elimination. Each row is an index and the place bits that give it.
  SmallVector<std::pair<int64_t, int64_t>, 32> rows;
  auto eliminate = [&](int64_t &value, int64_t &bits) {
    for (auto [row, rowBits] : rows) {
      if ((value ^ row) < value) {
        value ^= row;
        bits ^= rowBits;
      }
    }
  };
  int64_t next = 1;
  for (int64_t basis :
       llvm::concat<const int64_t>(registers, lanes, warps, blocks)) {
    int64_t bits = next;
    next <<= 1;
    eliminate(basis, bits);
    if (basis)
      rows.emplace_back(basis, bits);
  }
  int64_t bits = 0;
  eliminate(index, bits);
  auto take = [&](const Bases &bases) {
    int64_t field = bits & ((int64_t(1) << bases.size()) - 1);
    bits >>= bases.size();
    return field;
  };
  return {take(registers), take(lanes), take(warps), take(blocks)};
}

Layout Layout::map(function_ref<int64_t(int64_t)> replace) const {
  Layout result = *this;
  for (int64_t &basis : llvm::concat<int64_t>(result.registers, result.lanes,
                                              result.warps, result.blocks))
    basis = replace(basis);
  llvm::erase(result.registers, 0);
  return result;
}

Type withLayout(Type type, const Layout &layout) {
  MLIRContext *context = type.getContext();
  return TileType::get(context, shapeOf(type), elementOf(type),
                       layout.toAttr(context));
}

int64_t projectIndex(int64_t index, ShapeRef from, ShapeRef to) {
  int64_t result = 0;
  unsigned skipped = from.size() - to.size();
  for (unsigned axis = 0; axis < to.size(); ++axis)
    if (!isOne(to[axis]))
      result |= AxisBits(from, skipped + axis).coordinate(index)
                << AxisBits(to, axis).shift;
  return result;
}

int64_t permuteIndex(int64_t index, ShapeRef shape, ArrayRef<int32_t> order) {
  int64_t result = 0;
  for (int32_t axis : order) {
    AxisBits bits(shape, axis);
    result = result * bits.extent + bits.coordinate(index);
  }
  return result;
}

} // namespace tilewright::tile
