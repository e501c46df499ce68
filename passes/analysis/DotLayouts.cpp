//===- DotLayouts.cpp - The layouts that tensor cores fix -----------------===//

#include "passes/analysis/DotLayouts.h"

#include "dialect/tile/Size.h"
#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/Notes.h"

using namespace mlir;

namespace tilewright::tile {

static constexpr int64_t kLongestLineBytes = 128;

/// The powers of two in [from, to), each times `scale`.
static Bases bitsBetween(int64_t from, int64_t to, int64_t scale) {
  Bases bits;
  for (int64_t bit = from; bit < to; bit *= 2)
    bits.push_back(bit * scale);
  return bits;
}

static Bases accumulatorLanes(int64_t columns) {
  return {2, 4, columns, 2 * columns, 4 * columns};
}

bool isFetchedByDot(Value tile) {
  auto fetch = tile.getDefiningOp<FetchOp>();
  return fetch && fetch.getBuffer().getDefiningOp<PartOp>() &&
         tile.hasOneUse() && isa<DotOp>(*tile.user_begin()) &&
         tile.use_begin()->getOperandNumber() < 2 &&
         tile.user_begin()->getBlock() == fetch->getBlock();
}

StringRef whyNotWgmma(DotOp dot) {
  constexpr int64_t warps = 4, rows = 64;
  auto kernel = dot->getParentOfType<KernelOp>();
  return !targetOf(kernel).has(kWgmma)   ? "needs sm_90a"
         : elementOf(dot.getA()).isF64() ? "has no f64"
         : elementOf(dot.getA()).isInteger() &&
                 elementOf(dot.getA()) != elementOf(dot.getB())
             ? "cannot mix i8 and u8"
         : kernel.getWarps() < warps                  ? "needs four warps"
         : staticShape(shapeOf(dot.getA()))[0] < rows ? "needs 64 rows"
                                                      : "";
}

std::optional<int64_t> trimmedColumns(DotOp dot) {
  int64_t warps = dot->getParentOfType<KernelOp>().getWarps().value_or(1);
  return whyNotWgmma(dot).empty() &&
                 staticShape(shapeOf(dot.getType()))[0] >= 16 * warps
             ? notedNumber(dot, kColumns)
             : std::nullopt;
}

Layout accumulatorLayout(Operation *dot) {
  auto kernel = dot->getParentOfType<KernelOp>();
  SmallVector<int64_t, 4> shape = staticShape(shapeOf(dot->getResult(0)));
  int64_t columns = shape[1];
  Bases rowBits = bitsBetween(16, shape[0], columns),
        columnBits = bitsBetween(16, columns, 1);

  // Warps that hold whole rows reduce them without a barrier. Otherwise a
  // square piece for each warp takes the fewest reads of its operands.
  bool wholeRows = isa<StartDotOp>(dot) || !collect<ReduceOp>(kernel).empty();
  Layout layout;
  layout.lanes = accumulatorLanes(columns);
  for (unsigned warps = 1; warps < kernel.getWarps(); warps *= 2) {
    if (!rowBits.empty() &&
        (wholeRows || rowBits.size() >= columnBits.size())) {
      layout.warps.push_back(rowBits.front());
      rowBits.erase(rowBits.begin());
    } else {
      layout.warps.push_back(columnBits.empty() ? 0
                                                : columnBits.pop_back_val());
    }
  }
  layout.registers = {1, 8};
  layout.registers.append(columnBits);
  layout.registers.push_back(8 * columns);
  layout.registers.append(rowBits);
  return layout;
}

Layout fragmentLayout(Operation *dot, unsigned operand) {
  Value tile = dot->getOperand(operand);
  AxisBits depth(shapeOf(tile), 1 - operand), outer(shapeOf(tile), operand),
      held(shapeOf(dot->getResult(0)), operand);
  int64_t step = int64_t(1) << depth.shift, line = int64_t(1) << outer.shift;
  // A register holds this many along K.
  int64_t packed = std::max<int64_t>(4 / byteSize(elementOf(tile)), 1);

  Layout layout = accumulatorLayout(dot).map(
      [&](int64_t basis) { return held.coordinate(basis) * line; });
  llvm::erase(layout.registers, line);
  layout.registers.append(bitsBetween(1, packed, step));
  layout.registers.append(bitsBetween(4 * packed, depth.extent, step));
  llvm::sort(layout.registers);
  layout.lanes = {packed * step, 2 * packed * step, line, 2 * line, 4 * line};
  return layout;
}

Panels::Panels(Type matrix, unsigned contiguous)
    : matrix(matrix), contiguous(contiguous),
      width(std::min(staticShape(shapeOf(matrix))[contiguous],
                     kLongestLineBytes / byteSize(elementOf(matrix)))),
      lines(staticShape(shapeOf(matrix))[1 - contiguous]) {}

Panels Panels::of(Value buffer) {
  return {buffer.getType(),
          Layout::of(buffer).registers.front() == 1 ? 1U : 0U};
}

static Type matrixOf(int64_t rows, int64_t columns, Type element) {
  return valueType(constantShape(element.getContext(), {rows, columns}),
                   element);
}

Panels Panels::holding(Type tile, unsigned axis) {
  ShapeRef shape = shapeOf(tile);
  if (shape.size() == 2 && llvm::none_of(shape, isOne))
    return {tile, axis};
  // A reshape cannot make any axis contiguous but the last that is longer
  // than 1.
  while (axis + 1 < shape.size() &&
         elementCount(shape.drop_front(axis + 1)) > 1)
    ++axis;
  int64_t length = staticShape(shape)[axis];
  return {matrixOf(elementCount(shape) / length, length, elementOf(tile)), 1};
}

Panels Panels::transposed() const {
  SmallVector<int64_t, 4> shape = staticShape(shapeOf(matrix));
  return {matrixOf(shape[1], shape[0], elementOf(matrix)), 1 - contiguous};
}

std::pair<int64_t, int64_t>
Panels::holders(std::optional<int64_t> columns) const {
  SmallVector<int64_t, 4> shape = staticShape(shapeOf(matrix));
  shape[1] = columns.value_or(shape[1]);
  return {llvm::divideCeilSigned(shape[contiguous], width),
          shape[1 - contiguous]};
}

Layout Panels::layout() const {
  AxisBits along(shapeOf(matrix), contiguous),
      across(shapeOf(matrix), 1 - contiguous);
  int64_t step = int64_t(1) << along.shift, bytes = byteSize(elementOf(matrix));
  Layout memory;
  Bases &address = memory.registers = bitsBetween(1, width, step);
  address.append(bitsBetween(1, lines, int64_t(1) << across.shift));
  address.append(bitsBetween(width, along.extent, step));
  // The bits of the byte address from 7 up flip those from 4 up.
  unsigned flipping = llvm::Log2_64(kLongestLineBytes / bytes);
  for (int64_t flipped : bitsBetween(kVectorBytes / bytes, width, step))
    if (flipping < address.size())
      address[flipping++] ^= flipped;
  return memory;
}

BufferType Panels::bufferType() const {
  MLIRContext *context = matrix.getContext();
  return BufferType::get(context, shapeOf(matrix), elementOf(matrix),
                         layout().toAttr(context));
}

std::optional<Panels> storedPanel(Value tile, int64_t widest) {
  if (shapeOf(tile).size() < 2)
    return std::nullopt;
  Layout layout = Layout::of(tile);
  int64_t columns = staticShape(shapeOf(tile)).back(),
          bytes = byteSize(elementOf(tile)), width = 8;
  auto holds = [&](int64_t bit) {
    return llvm::is_contained(layout.registers, bit);
  };
  while (width < columns && 2 * width <= widest && holds(width) &&
         width * bytes < kLongestLineBytes)
    width *= 2;
  if (layout.lanes != accumulatorLanes(columns) || columns < 8 || !holds(1) ||
      !holds(8 * columns) || width * bytes < Panels::kLeastLineBytes)
    return std::nullopt;
  return Panels(matrixOf(16, width, elementOf(tile)), 1);
}

} // namespace tilewright::tile
