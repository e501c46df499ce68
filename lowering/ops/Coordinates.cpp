//===- Coordinates.cpp - Iota, and arithmetic that keeps its form ---------===//
//
// Were `start + iota < size` computed as written, a thread would hold one
// integer for each of its elements. As `offset < size - (start + thread)`, it
// holds one.
//
//===----------------------------------------------------------------------===//

#include "lowering/KernelLowering.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::lowering {

using Kind = ElementwiseKind;
using Coordinate = KernelLowering::Coordinate;

static bool fitsInt32(int64_t min, int64_t max) {
  return min >= INT32_MIN && max <= INT32_MAX;
}

static Value define(KernelLowering &k, const Coordinate &coordinate) {
  Value value = k.b.add(coordinate.thread, k.b.i32(coordinate.offset));
  if (!ThreadBuilder::asInteger(value))
    k.coordinates.try_emplace(value, coordinate);
  return value;
}

void lowerIota(KernelLowering &k, IotaOp op) {
  Layout layout = Layout::of(op);
  AxisBits axis(shapeOf(op.getType()), op.getAxis());
  Value thread = k.threadPart(
      layout, [&](int64_t basis) { return axis.coordinate(basis); });
  int64_t threadBits = axis.coordinate(layout.element({0, -1, -1, -1}));
  Values registers;
  for (int64_t reg = 0; reg < layout.numRegisters(); ++reg) {
    Value coordinate =
        define(k, {thread, axis.coordinate(layout.element({reg})), 0,
                   threadBits, threadBits});
    registers.push_back(k.b.resize(coordinate, elementOf(op.getType())));
  }
  k.define(op, registers);
}

static Value emitMask(KernelLowering &k, const Coordinate &x, int64_t mask) {
  ThreadBuilder &b = k.b;
  if (llvm::isMask_64(mask) && x.min + x.offset >= 0 &&
      x.max + x.offset <= mask)
    return define(k, x);
  // One bit of a coordinate is the same in all threads, or in all registers.
  if (x.threadBits)
    return b.add(b.bitAnd(x.thread, b.i32(mask & *x.threadBits)),
                 b.i32(mask & x.offset));
  return {};
}

/// A row's coordinate with a column's, as in a causal mask.
static Value emitOnBoth(KernelLowering &k, Kind kind, Coordinate x,
                        Coordinate y) {
  ThreadBuilder &b = k.b;
  bool adds = kind == Kind::Add;
  int64_t offset = adds ? x.offset + y.offset : x.offset - y.offset,
          min = adds ? x.min + y.min : x.min - y.max,
          max = adds ? x.max + y.max : x.max - y.min;
  if ((!adds && kind != Kind::Sub && !isComparison(kind)) ||
      !fitsInt32(std::min({min, min + offset, -offset}),
                 std::max({max, max + offset, -offset})))
    return {};
  Value thread = adds ? b.add(x.thread, y.thread) : b.sub(x.thread, y.thread);
  return isComparison(kind)
             ? b.compare(signedComparison(kind), thread, b.i32(-offset))
             : define(k, {thread, offset, min, max, std::nullopt});
}

Value emitOnCoordinate(KernelLowering &k, Kind kind, const Bounded &first,
                       const Bounded &second) {
  ThreadBuilder &b = k.b;
  if (k.coordinates.contains(first.value) &&
      k.coordinates.contains(second.value))
    if (Value made = emitOnBoth(k, kind, k.coordinates.at(first.value),
                                k.coordinates.at(second.value)))
      return made;
  // Only an operand that is the same for many registers is worth moving.
  auto isSteady = [&](const Bounded &operand) {
    return llvm::all_of(
               operand.facts.axes,
               [](const AxisFacts &along) { return along.contiguity == 1; }) &&
           (operand.facts.axes.empty() ||
            llvm::any_of(operand.facts.axes, [](const AxisFacts &along) {
              return along.constancy > 1;
            }));
  };
  bool swapped = !k.coordinates.contains(first.value) || !isSteady(second);
  const Bounded &other = swapped ? first : second;
  auto found = k.coordinates.find((swapped ? second : first).value);
  if (found == k.coordinates.end() || !isSteady(other))
    return {};
  Coordinate x = found->second;
  Value y = other.value;
  int64_t low = other.facts.min, high = other.facts.max;

  std::optional<int64_t> mask =
      kind == Kind::And ? ThreadBuilder::asInteger(y) : std::nullopt;
  if (mask)
    return emitMask(k, x, *mask);
  if (isComparison(kind) && fitsInt32(low - x.max, high - x.min)) {
    // An order is settled if the ranges are apart, as for a row's first half.
    if (bool below = x.max + x.offset < low; kind != Kind::Eq &&
                                             kind != Kind::Ne &&
                                             (below || x.min + x.offset > high))
      return b.boolean((kind == Kind::Lt || kind == Kind::Le) ==
                       (below != swapped));
    Value offset = b.i32(x.offset), rest = b.sub(y, x.thread);
    return swapped ? b.compare(signedComparison(kind), rest, offset)
                   : b.compare(signedComparison(kind), offset, rest);
  }
  bool subtracts = kind == Kind::Sub && !swapped;
  int64_t min = subtracts ? x.min - high : x.min + low,
          max = subtracts ? x.max - low : x.max + high;
  if ((kind != Kind::Add && !subtracts) || !fitsInt32(min, max + x.offset))
    return {};
  return define(k, {subtracts ? b.sub(x.thread, y) : b.add(x.thread, y),
                    x.offset, min, max, std::nullopt});
}

} // namespace tilewright::lowering
