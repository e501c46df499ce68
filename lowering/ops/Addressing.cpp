//===- Addressing.cpp - Where an access's elements are --------------------===//
//
// Addresses are 64 bits wide, but a thread computes only a few: its other
// elements are at constant distances. Bounds are clamped to the tile once, and
// then tested in 32 bits.
//
//===----------------------------------------------------------------------===//

#include "lowering/ops/Addressing.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::lowering {

using Param = rt::KernelParam;

static int indexOf(Value view) {
  return static_cast<int>(cast<BlockArgument>(view).getArgNumber());
}

static StridesAttr stridesOf(Value view, unsigned axis) {
  return factsOfView(view).getAxes()[axis];
}

/// The bytes from one element to the next at a level of an axis.
static Value byteStride(KernelLowering &k, Value view, unsigned axis,
                        int level) {
  StridesAttr strides = stridesOf(view, axis);
  Value bytes = k.b.i64(tile::byteSize(elementOf(view)));
  if (strides.getUnit() && level == strides.getLevels() - 1)
    return bytes;
  return k.b.mul(k.param({Param::Kind::Stride, indexOf(view),
                          static_cast<int>(axis), level}),
                 bytes);
}

/// The bytes from the start of the view to `index` along one axis. Out of
/// range, it may be anything.
static Value byteOffset(KernelLowering &k, Value view, unsigned axis,
                        Value index) {
  ThreadBuilder &b = k.b;
  Value offset = b.i64(0);
  if (ThreadBuilder::asInteger(index) == 0)
    return offset;
  int levels = stridesOf(view, axis).getLevels();
  Facts natural = {0, factsOfSize(shapeOf(view)[axis], k.kernel).max, 1, {}};
  if (levels > 1 && natural.fitsInt32())
    index = b.narrow(index);
  for (int level = levels - 1; level > 0; --level) {
    Value size = b.resize(k.param({Param::Kind::LevelSize, indexOf(view),
                                   static_cast<int>(axis), level}),
                          index.getType());
    Value outer = emitDivision(b, ElementwiseKind::Div, {index, natural},
                               {size, natural}, /*divisorIsShared=*/true);
    offset = b.add(offset, b.mul(b.widen(b.sub(index, b.mul(outer, size))),
                                 byteStride(k, view, axis, level)));
    index = outer;
  }
  return b.add(offset, b.mul(b.widen(index), byteStride(k, view, axis, 0)));
}

Value emitAddress(KernelLowering &k, Value view, ValueRange indices) {
  Value address = k.param({Param::Kind::Address, indexOf(view)});
  for (auto [axis, index] : llvm::enumerate(indices))
    address = k.b.add(address, byteOffset(k, view, axis, index));
  return address;
}

Addressing::Addressing(KernelLowering &k, AccessOp op,
                       std::optional<Displacement> displacement)
    : k(k), b(k.b), op(op), layout(k.layoutOf(op.getData())),
      displacement(displacement) {
  for (unsigned axis = 0; axis < op.getIndices().size(); ++axis) {
    tests.push_back(boundsTests(op, axis, k.facts));
    if (blockAxes(op))
      axes.push_back(describeAxis(axis));
  }
}

Addressing::Axis Addressing::describeAxis(unsigned viewAxis) {
  Axis axis;
  axis.offset = k.scalarOf(op.getIndices()[viewAxis]);
  Facts known = k.facts[op.getIndices()[viewAxis]];
  if (displacement && displacement->axis == viewAxis) {
    axis.offset = b.add(axis.offset, displacement->by);
    tests[viewAxis].upper |= displacement->margin > 0;
    known.max += std::min(displacement->margin,
                          INT64_MAX - std::max<int64_t>(known.max, 0));
  }
  ArrayRef<int32_t> along = blockAxes(op).value_or(ArrayRef<int32_t>());
  const auto *tileAxis = llvm::find(along, viewAxis);
  if (tileAxis == along.end())
    return axis;
  AxisBits bits(shapeOf(op.getData()), tileAxis - along.begin());
  if (bits.extent == 1)
    return axis;
  axis.bits = bits;
  axis.thread = k.threadPart(
      layout, [&](int64_t basis) { return bits.coordinate(basis); });
  if (Value rotation = rotationOf(op)) {
    axis.rotated = true;
    axis.thread = b.sub(axis.thread, b.narrow(k.scalarOf(rotation)));
  }

  // A far negative offset would overflow the subtractions.
  Value offset = known.min < -bits.extent
                     ? b.max(axis.offset, b.i64(-bits.extent))
                     : axis.offset;
  auto clamp = [&](Value count) {
    return b.narrow(
        b.min(b.max(count, b.like(count, 0)), b.like(count, bits.extent)));
  };
  if (tests[viewAxis].lower)
    axis.first = clamp(b.sub(b.i64(0), offset));
  if (tests[viewAxis].upper) {
    Bounded size = k.size(shapeOf(op.getView())[viewAxis]);
    bool narrow = known.within(0, INT32_MAX) && size.facts.within(0, INT32_MAX);
    axis.end = clamp(narrow ? b.sub(b.narrow(size.value), b.narrow(offset))
                            : b.sub(size.value, offset));
  }
  return axis;
}

/// Whether `index`, one element of the access's index `axis`, is in range.
static Value isInRange(KernelLowering &k, AccessOp op, unsigned axis,
                       Value index, BoundsTests tests) {
  if (!tests.lower && !tests.upper)
    return k.b.boolean(true);
  Bounded size = k.size(shapeOf(op.getView())[axis]);
  if (size.facts.fitsInt32() && k.facts[op.getIndices()[axis]].fitsInt32())
    return k.b.compare(Compare::ult, k.b.narrow(index), k.b.narrow(size.value));
  return k.b.compare(Compare::ult, index, size.value);
}

Destination Addressing::inBlock(int64_t reg, bool mayWrap) {
  Value view = op.getView(), predicate = b.boolean(true);
  Values indices;
  // The steps from the thread's first element, with the constant one last, so
  // that it can be the instruction's immediate.
  Value variable = b.i64(0), constant = b.i64(0);
  for (auto [viewAxis, axis] : llvm::enumerate(axes)) {
    if (!axis.bits) {
      indices.push_back(axis.offset);
      predicate = b.bitAnd(
          predicate, isInRange(k, op, viewAxis, axis.offset, tests[viewAxis]));
      continue;
    }
    Value thread = axis.thread;
    int64_t step = axis.bits->coordinate(layout.element({reg}));
    if (axis.rotated && mayWrap && step < kVectorBytes)
      thread = b.bitAnd(b.add(thread, b.i32(std::exchange(step, 0))),
                        b.i32(axis.bits->extent - 1));
    if (axis.first)
      predicate =
          b.bitAnd(predicate, b.compare(Compare::sle, b.sub(axis.first, thread),
                                        b.i32(step)));
    // A known end settles most registers for all threads.
    std::optional<int64_t> end = axis.end && !axis.rotated
                                     ? ThreadBuilder::asInteger(axis.end)
                                     : std::nullopt;
    if (end && step >= *end)
      predicate = b.boolean(false);
    else if (axis.end && !(end && step + axis.bits->coordinate(
                                             layout.element({0, -1, -1, -1})) <
                                      *end))
      predicate =
          b.bitAnd(predicate, b.compare(Compare::sgt, b.sub(axis.end, thread),
                                        b.i32(step)));

    indices.push_back(b.add(axis.offset, b.widen(thread)));
    StridesAttr strides = stridesOf(view, viewAxis);
    if (strides.getLevels() > 1) {
      indices.back() = b.add(indices.back(), b.i64(step));
    } else {
      Value &steps = strides.getUnit() ? constant : variable;
      steps = b.add(steps, byteOffset(k, view, viewAxis, b.i64(step)));
    }
  }
  return {b.add(b.add(emitAddress(k, view, indices), variable), constant),
          predicate};
}

Destination Addressing::indexed(int64_t reg) {
  Value predicate = b.boolean(true);
  Values indices;
  for (auto [axis, index] : llvm::enumerate(op.getIndices())) {
    indices.push_back(k.valuesOf(index)[reg]);
    predicate = b.bitAnd(predicate,
                         isInRange(k, op, axis, indices.back(), tests[axis]));
  }
  return {emitAddress(k, op.getView(), indices), predicate};
}

Destination Addressing::at(int64_t reg, bool mayWrap) {
  Destination element = blockAxes(op) ? inBlock(reg, mayWrap) : indexed(reg);
  if (op.getMask() && !displacement)
    element.predicate =
        b.bitAnd(element.predicate, k.valuesOf(op.getMask())[reg]);
  if (writes(op))
    element.predicate = b.bitAnd(
        element.predicate, b.bitAnd(k.holdsFirstCopy(layout), k.mayWrite));
  return element;
}

/// A rotation suits one access for sure. The others may or may not share it.
Value Addressing::isAligned(int64_t width) {
  if (!rotationOf(op))
    return b.boolean(true);
  Value address = b.narrow(inBlock(0, /*mayWrap=*/false).address);
  return b.isZero(b.bitAnd(
      address, b.i32(width * tile::byteSize(elementOf(op.getView())) - 1)));
}

bool Addressing::canWrap(int64_t reg, unsigned tileAxis) {
  return rotationOf(op) &&
         AxisBits(shapeOf(op.getData()), tileAxis)
                 .coordinate(layout.element({reg})) < kVectorBytes;
}

Value Addressing::hasBrokenVector(unsigned tileAxis, int64_t width,
                                  bool mayWrap) {
  const Axis &axis =
      axes[blockAxes(op).value_or(ArrayRef<int32_t>())[tileAxis]];
  AxisBits bits(shapeOf(op.getData()), tileAxis);
  Layout warps = layout;
  llvm::fill(warps.lanes, 0);
  Value warp = k.threadPart(
      warps, [&](int64_t basis) { return bits.coordinate(basis); });
  Value warpBits = b.i32(bits.coordinate(warps.element({0, 0, -1, -1})));

  Value rotation =
      axis.rotated ? b.narrow(k.scalarOf(rotationOf(op))) : b.i32(0);
  Value broken = b.bitNot(isAligned(width));
  if (mayWrap)
    broken = b.bitOr(broken, b.compare(Compare::slt, warp, rotation));
  for (Value edge : {axis.first, axis.end}) {
    if (!edge)
      continue;
    // An edge past the tile's end lies among the wrapped elements.
    Value at = b.add(edge, rotation);
    Value splitsVector =
        b.bitAnd(b.bitNot(b.isZero(b.bitAnd(at, b.i32(width - 1)))),
                 b.compare(Compare::slt, at, b.i32(bits.extent)));
    broken = b.bitOr(
        broken, b.bitAnd(splitsVector,
                         b.compare(Compare::eq, b.bitAnd(at, warpBits), warp)));
  }
  return broken;
}

Value Addressing::isUnbroken(int64_t reg, unsigned tileAxis, int64_t width) {
  const Axis &axis =
      axes[blockAxes(op).value_or(ArrayRef<int32_t>())[tileAxis]];
  int64_t step = AxisBits(shapeOf(op.getData()), tileAxis)
                     .coordinate(layout.element({reg}));
  if (!canWrap(reg, tileAxis))
    return isAligned(width);
  return b.bitAnd(isAligned(width),
                  b.compare(Compare::sge, axis.thread, b.i32(-step)));
}

} // namespace tilewright::lowering
