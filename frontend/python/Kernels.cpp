//===- Kernels.cpp - Grids and spans --------------------------------------===//

#include "frontend/python/Translator.h"

#include "dialect/tile/Size.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::python {

void Translator::needKernel(StringRef what) {
  if (!kernel)
    fail(what, " must be inside a kernel; put it in a loop such as 'for rows "
               "in tw.tiles(x.shape[0])', or 'for _ in tw.grid(1)'");
}

const SpanInfo *Translator::findSpan(Attribute extent) const {
  if (!kernel)
    return nullptr;
  auto found = llvm::find_if(
      kernel->spans, [&](const SpanInfo &span) { return span.size == extent; });
  return found == kernel->spans.end() ? nullptr : &*found;
}

SpanInfo &Translator::addSpan(const Tiles &tiles, StringRef name, Node loop) {
  constexpr size_t kMostSpans = 8;
  auto earlier = llvm::find_if(kernel->spans, [&](const SpanInfo &span) {
    return span.hasEnded && span.loop.raw() == loop.raw() &&
           span.choices == tiles.sizes;
  });
  bool isNew = earlier == kernel->spans.end();
  if (isNew && kernel->spans.size() == kMostSpans)
    fail("a kernel can have at most ", kMostSpans,
         " loops over tw.tiles; split it into two");
  // Kernels that use one name for their spans get one name for its size.
  std::string wanted = name.empty() || name == "_" ? "BLOCK" : name.upper();
  Attribute size = symbolSize(b.getStringAttr(wanted));
  bool isFree =
      !findSpan(size) && llvm::any_of(kernels, [&](const Kernel &other) {
        return llvm::is_contained(
            llvm::map_range(other.spans, std::mem_fn(&SpanInfo::size)), size);
      });
  SpanInfo &span = isNew ? kernel->spans.emplace_back() : *earlier;
  span = {.size = !isNew   ? span.size
                  : isFree ? size
                           : symbolSize(freshName(wanted)),
          .choices = tiles.sizes,
          .stop = tiles.stop,
          .loop = loop};
  auto remainder = [&](const Number &bound) {
    Attribute known =
        bound.constant() ? sizeOf(*bound.constant()) : bound.multipleOf;
    return known && asConstant(known) != 0
               ? binarySize(SizeKind::Rem, known, span.size)
               : known;
  };
  if (remainder(tiles.start) && remainder(tiles.stop) && !tiles.start.cap)
    span.leftover = binarySize(SizeKind::Add, remainder(tiles.start),
                               remainder(tiles.stop));
  return span;
}

void Translator::placeSpan(SpanInfo &span, const Tiles &tiles, Value start) {
  span.start = {.operand = Operand(start, true), .isCounter = true};
  if (tiles.start.constant() == 0)
    span.start.multipleOf = span.size;
}

Number Translator::spanStop(const SpanInfo &span) {
  Value end = b.apply<AddOp>(span.start.operand.value, b.size(span.size));
  Number stop = {.operand =
                     Operand(b.apply<MinOp>(end, indexOf(span.stop)), true),
                 .isCounter = true};
  if (span.start.multipleOf && span.stop.size())
    std::tie(stop.multipleOf, stop.cap) =
        std::pair(span.size, span.stop.size());
  return stop;
}

Object Translator::asSpan(const Object &item) {
  const auto *slice = item.as<Slice>();
  if (!slice || !slice->parts[0].is<Number>() ||
      !slice->parts[1].is<Number>() || !slice->parts[2].is<None>())
    return item;
  // Only `spanStop` can name a span's size.
  Value stop = slice->parts[1].as<Number>()->operand.value;
  auto least = stop ? stop.getDefiningOp<MinOp>() : MinOp();
  auto end = least ? least->getOperand(0).getDefiningOp<AddOp>() : AddOp();
  auto size = end ? end->getOperand(1).getDefiningOp<SizeOp>() : SizeOp();
  const SpanInfo *span = size ? findSpan(size.getValue()) : nullptr;
  return span && span->start.operand.value ==
                     slice->parts[0].as<Number>()->operand.value
             ? Object(Span{span->size})
             : item;
}

Value Translator::spanIndex(const Span &span) {
  Value start = findSpan(span.size)->start.operand.value;
  return b.apply<AddOp>(b.count(span.size, 0, 1),
                        span.shift ? b.apply<AddOp>(start, span.shift) : start);
}

Number Translator::lengthOf(const Object &extent) {
  if (!extent.is<Span>())
    return expect<Number>(extent, "a length", "an int or a span");
  const SpanInfo &span = *findSpan(extent.as<Span>()->size);
  Object length = elementwise("sub", {spanStop(span), span.start});
  return {.operand = length.as<Number>()->operand, .span = span.size};
}

Value Translator::inSpan(ShapeRef shape, size_t axis, Attribute leftover) {
  const SpanInfo *span = findSpan(shape[axis]);
  if (!span)
    return {};
  if (!leftover && !span->stop.cap)
    leftover = span->leftover;
  if (leftover && asConstant(leftover) == 0)
    return {};
  Value left = b.apply<SubOp>(indexOf(span->stop), span->start.operand.value);
  Value inside =
      b.apply<LtOp>(b.count(span->size, 0, shape.size() - axis), left);
  return leftover ? b.apply<OrOp>(inside,
                                  b.apply<EqOp>(b.size(leftover), b.index(0)))
                  : inside;
}

Value Translator::inSpans(ShapeRef shape) {
  Value inside;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    inside = b.both(inside, inSpan(shape, axis, {}));
  return inside;
}

Value Translator::maskTail(Value value, size_t axis, Value fill) {
  // A load gives zeros past the end of its axis, and these keep them.
  Value source = value;
  while (isa_and_present<CastOp, PermuteOp, ReshapeOp>(source.getDefiningOp()))
    source = source.getDefiningOp()->getOperand(0);
  Attribute constant = splatConstant(fill), leftover;
  bool fillsZero = constant && toBits(toScalar(constant, fill.getType()),
                                      ScalarType(fill.getType())) == 0;
  if (auto load = source.getDefiningOp<LoadOp>(); load && fillsZero)
    leftover = zeroPadded[load].lookup(shapeOf(value)[axis]);
  Value inside = inSpan(shapeOf(value), axis, leftover);
  if (!inside)
    return value;
  // Before a cast, the mask may be one that a sum of the same values has too.
  if (auto cast = value.getDefiningOp<CastOp>(); cast && fillsZero) {
    Value uncast = cast->getOperand(0);
    return b.cast(b.apply<SelectOp>(inside, uncast, b.zero(elementOf(uncast))),
                  elementOf(value));
  }
  return b.apply<SelectOp>(inside, value, fill);
}

void Translator::runKernel(const Objects &axes, ArrayRef<StringRef> names,
                           function_ref<void(const Objects &)> body) {
  Location loc = b.getLoc();
  Operation *holder = scf::ExecuteRegionOp::create(b, TypeRange());
  holder->getRegion(0).emplaceBlock();
  llvm::SaveAndRestore open(kernel, &kernels.emplace_back());
  kernel->holder = holder;
  for (auto [size, other] : llvm::to_vector(equations.local[kernels.size()]))
    requireEqual(other, size, "an axis of length {} meets one of length {}");
  b.setInsertionPointToEnd(&kernel->body());

  Objects counters;
  for (auto [index, axis] : llvm::enumerate(axes)) {
    const auto *tiles = axis.as<Tiles>();
    Range bounds = tiles ? Range{tiles->start, tiles->stop, integer(1)}
                   : axis.is<Range>()
                       ? *axis.as<Range>()
                       : Range{integer(0), *axis.as<Number>(), integer(1)};
    SpanInfo *span =
        tiles ? &addSpan(*tiles, index < names.size() ? names[index] : "")
              : nullptr;
    Attribute start = asSize(bounds.start, "the start of a grid"),
              step =
                  span ? span->size : asSize(bounds.step, "the step of a grid");
    Attribute count = binarySize(
        SizeKind::CeilDiv,
        binarySize(SizeKind::Sub, asSize(bounds.stop, "the length of a grid"),
                   start),
        step);
    auto id = ProgramIdOp::create(b, b.getI64Type(), 0);
    kernel->axes.push_back({count, id, span != nullptr});
    Value place = isOne(step) ? id : b.apply<MulOp>(id, valueOfSize(step));
    place = asConstant(start) == 0 ? place
                                   : b.apply<AddOp>(place, valueOfSize(start));
    if (span)
      placeSpan(*span, *tiles, place);
    counters.push_back(span ? Object(Span{span->size})
                            : Number{Operand(place, true)});
  }
  body(counters);
  b.setLoc(loc);
  finishGrid();
  b.setInsertionPointAfter(holder);
}

/// Neighbouring programs should touch neighbouring memory, so the last axis
/// runs fastest. In a product, though, it is the first span's programs that
/// share a load.
void Translator::finishGrid() {
  SmallVector<Kernel::Axis> axes(llvm::reverse(kernel->axes));
  if (kernel->holder->walk([](DotOp) { return WalkResult::interrupt(); })
          .wasInterrupted()) {
    axes.clear();
    llvm::copy_if(kernel->axes, std::back_inserter(axes),
                  std::mem_fn(&Kernel::Axis::isCut));
    llvm::copy_if(llvm::reverse(kernel->axes), std::back_inserter(axes),
                  std::not_fn(&Kernel::Axis::isCut));
  }
  // The hardware has three axes, and the third holds all that are left.
  Shape grid;
  b.setInsertionPointToStart(&kernel->body());
  Value rest;
  for (auto [index, axis] : llvm::enumerate(axes)) {
    Value id =
        index <= 2 ? ProgramIdOp::create(b, b.getI64Type(), index) : rest;
    Attribute extent =
        axes.size() > 3 && index >= 2 && !isNeverNegative(axis.extent)
            ? binarySize(SizeKind::Max, axis.extent, sizeOf(0))
            : axis.extent;
    if (index <= 2)
      grid.push_back(extent);
    else
      grid.back() = binarySize(SizeKind::Mul, grid.back(), extent);
    if (index >= 2 && index + 1 < axes.size()) {
      rest = b.apply<DivOp>(id, valueOfSize(extent));
      id = b.apply<RemOp>(id, valueOfSize(extent));
    }
    axis.id.replaceAllUsesWith(id);
  }
  kernel->grid = b.getArrayAttr(grid);
  eraseUnused(kernel->holder);
  kernel->tunables = chooseTileSizes(*kernel);
}

} // namespace tilewright::frontend::python
