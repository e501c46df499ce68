//===- Indexing.cpp - Subscripts of tensors and arrays --------------------===//

#include "frontend/python/Translator.h"

#include "dialect/tile/Size.h"
#include "frontend/python/Selection.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::python {

/// Whether `size` is never above `limit`, as `D // 2` is never above `D`.
static bool isAtMost(Attribute size, Attribute limit) {
  auto expr = dyn_cast<SizeExprAttr>(size);
  if (size == limit || asConstant(size) == 0)
    return true;
  if (asConstant(size) && asConstant(limit))
    return *asConstant(size) <= *asConstant(limit);
  auto inner = expr ? dyn_cast<SizeExprAttr>(expr.getLhs()) : nullptr;
  if (inner && expr.getKind() == SizeKind::Mul &&
      inner.getKind() == SizeKind::Div && inner.getRhs() == expr.getRhs())
    return isAtMost(inner.getLhs(), limit);
  return expr && expr.getKind() == SizeKind::Div && isNeverNegative(size) &&
         isAtMost(expr.getLhs(), limit);
}

static bool sharesSymbol(Attribute first, Attribute second) {
  bool found = false;
  first.walk([&](SizeSymbolAttr symbol) {
    second.walk([&](SizeSymbolAttr other) { found |= symbol == other; });
  });
  return found;
}

/// A negative int counts from the end, unless it is a kernel's shifted counter.
Value Translator::positionIn(Attribute extent, const Object &index) {
  const auto *number = index.as<Number>();
  Value position = indexOf(index);
  if (!number || (kernel && number->isCounter) || number->span ||
      (number->size() && isNeverNegative(number->size()) &&
       !isDefinedByValue(number->size())))
    return position;
  Value fromEnd = indexOf(
      elementwise("add", {itemsOf(shapeObject(extent, false))[0], index}));
  return number->constant()
             ? fromEnd
             : b.apply<SelectOp>(b.apply<LtOp>(position, b.index(0)), fromEnd,
                                 position);
}

/// An index that is known before the launch is checked then, unless the kernel
/// may never come to use it.
void Translator::checkIndex(const Number &index, Attribute extent) {
  std::optional<int64_t> at = index.constant(), length = asConstant(extent);
  if (index.isCounter || !index.size() || findSpan(extent))
    return;
  if (at && length && (*at >= *length || *at < -*length))
    fail("index ", *at, " is out of range for an axis of length ", *length);
  // The first and the last are there unless the axis is empty, and are not
  // worth the host's time.
  if ((at && length) || at == 0 || at == -1 || !kernel ||
      branches != hostBranches ||
      !kernel->checked.insert({b.getArrayAttr(index.size()), extent}).second)
    return;
  onHost([&] {
    Value position = valueOfSize(index.size()), end = valueOfSize(extent);
    return CheckOp::create(
        b,
        b.apply<AndOp>(b.apply<GeOp>(position, b.apply<NegOp>(end)),
                       b.apply<LtOp>(position, end)),
        "index {} is out of range for an axis of length {}",
        ValueRange{position, end});
  });
}

/// The same for a slice that keeps its length where Python would cut it off.
void Translator::checkWindow(const Number &start, const Number &stop,
                             Attribute extent) {
  if (start.isCounter || !start.size() || !stop.size() ||
      branches != hostBranches)
    return;
  onHost([&] {
    Value low = valueOfSize(start.size()), high = valueOfSize(stop.size()),
          end = valueOfSize(extent);
    Value limit =
        b.apply<SelectOp>(b.apply<LtOp>(low, b.index(0)), b.index(-1), end);
    return CheckOp::create(
        b,
        b.apply<AndOp>(b.apply<GeOp>(low, b.apply<NegOp>(end)),
                       b.apply<LeOp>(high, limit)),
        "the slice {}:{} does not fit an axis of length {}; to read 0 outside, "
        "index with tw.arange",
        ValueRange{low, high, end});
  });
}

Translator::Pick Translator::pickSlice(const Slice &slice, Attribute extent) {
  using enum SizeKind;
  const Object &low = slice.parts[0], &high = slice.parts[1];
  std::optional<int64_t> step = slice.parts[2].is<None>() ? 1
                                : slice.parts[2].is<Number>()
                                    ? slice.parts[2].as<Number>()->constant()
                                    : std::nullopt;
  if (step.value_or(0) == 0 || step == INT64_MIN)
    fail("the step of a slice must be a constant other than 0; for other "
         "steps, index with tw.arange");
  if (low.is<None>() && high.is<None>() && step == 1)
    return {Pick::Run, b.index(0), tileExtent(extent), 1, true};
  // A span is never empty, so it has a first and a last element.
  auto is = [](const Object &part, int64_t value) {
    return part.is<Number>() && part.as<Number>()->constant() == value;
  };
  if (findSpan(extent) && step == 1 && is(low, -1) && high.is<None>())
    return {Pick::Run, positionIn(extent, integer(-1)), sizeOf(1)};
  if (findSpan(extent) && step == 1 && (low.is<None>() || is(low, 0)) &&
      is(high, 1))
    return {Pick::Run, b.index(0), sizeOf(1)};
  if (findSpan(extent))
    fail("an axis along a span cannot be sliced; shift the span, or choose "
         "with tw.where");
  auto numberOf = [&](const Object &part) {
    return part.is<Number>() &&
                   part.as<Number>()->operand.element().isInteger(64)
               ? *part.as<Number>()
               : Number{Operand(indexOf(part), true)};
  };
  auto moves = [&](const Object &part) {
    Attribute size = part.is<None>() ? sizeOf(0) : numberOf(part).size();
    return !size || isDefinedByValue(size);
  };
  auto count = [&](Attribute distance, bool isSure) {
    Attribute length = binarySize(CeilDiv, distance, sizeOf(std::abs(*step)));
    return tileExtent(isSure || isNeverNegative(length)
                          ? length
                          : binarySize(Max, length, sizeOf(0)));
  };
  // A window that moves has one length everywhere, and is not cut off at the
  // ends.
  if (kernel && moves(low) && !high.is<None>()) {
    Number start = numberOf(low), stop = numberOf(high);
    if (std::optional<Attribute> distance =
            *step > 0 ? difference(stop, start) : difference(start, stop);
        distance && !(start.size() && sharesSymbol(start.size(), *distance))) {
      if (*step > 0)
        checkWindow(start, stop, extent);
      return {Pick::Run, positionIn(extent, start), count(*distance, false),
              *step};
    }
  }

  auto place = [&](const Object &part) {
    Attribute at = asSize(numberOf(part), "the length of a slice");
    // An int that shapes an array is refused if it is negative.
    if (isNeverNegative(at) && (kernel || !isDefinedByValue(at)))
      return at;
    // One for a negative bound, which counts from the end, and zero for any
    // other.
    Attribute isNegative = binarySize(
        Min, binarySize(Max, binarySize(Sub, sizeOf(0), at), sizeOf(0)),
        sizeOf(1));
    Attribute fromEnd =
        asConstant(at)
            ? binarySize(Sub, extent, binarySize(Sub, sizeOf(0), at))
            : binarySize(Add, at, binarySize(Mul, extent, isNegative));
    return binarySize(Max, fromEnd, sizeOf(*step > 0 ? 0 : -1));
  };
  auto within = [&](const Object &part, Attribute last) {
    Attribute at = place(part);
    bool isBelow = numberOf(part).constant().value_or(0) < 0 ||
                   (last == extent && isAtMost(at, extent));
    return isBelow ? at : binarySize(Min, at, last);
  };
  if (*step > 0) {
    Attribute start = low.is<None>() ? sizeOf(0) : place(low),
              stop = high.is<None>() ? extent : within(high, extent);
    if (*step > 1 && asConstant(start) == *step - 1)
      return {Pick::Run, valueOfSize(start),
              tileExtent(binarySize(Div, stop, sizeOf(*step))), *step};
    return {Pick::Run, valueOfSize(start),
            count(binarySize(Sub, stop, start), isAtMost(start, stop)), *step};
  }
  Attribute last = binarySize(Sub, extent, sizeOf(1)),
            start = low.is<None>() ? last : within(low, last);
  Attribute distance = !high.is<None>() ? binarySize(Sub, start, place(high))
                       : low.is<None>() ? extent
                                        : binarySize(Add, start, sizeOf(1));
  return {Pick::Run, valueOfSize(start), count(distance, false), *step};
}

Translator::Selection Translator::select(ShapeRef shape, const Objects &index,
                                         bool isTensor) {
  auto consumes = [](const Object &item) {
    return !item.is<None>() && !item.is<Ellipsis>();
  };
  size_t given = llvm::count_if(index, consumes),
         ellipses = llvm::count_if(index, std::mem_fn(&Object::is<Ellipsis>));
  if (given > shape.size() || ellipses > 1)
    fail("this has ", given, " indices",
         ellipses > 1 ? " and more than one '...'" : "", ", but the ",
         isTensor ? "tensor" : "array", " has ", shape.size(), " axes");
  Objects items;
  for (const Object &item : index)
    items.push_back(asSpan(item));
  auto gap = llvm::find_if(items, std::mem_fn(&Object::is<Ellipsis>));
  items.insert(ellipses ? items.erase(gap) : gap, shape.size() - given,
               Slice{{None(), None(), None()}});

  Selection selection;
  Shape gathered;
  // As in NumPy, arrays of indices put their axes where they stand if they, and
  // any integers, stand together; otherwise first.
  SmallVector<size_t> advanced;
  size_t before = 0;
  for (auto [position, item] : llvm::enumerate(items)) {
    if (item.is<None>()) {
      selection.shape.push_back(sizeOf(1));
      continue;
    }
    Attribute extent = shape[selection.picks.size()];
    Pick &pick = selection.picks.emplace_back();
    if (const auto *slice = item.as<Slice>()) {
      pick = pickSlice(*slice, extent);
    } else if (const auto *span = item.as<Span>()) {
      const SpanInfo &info = *findSpan(span->size);
      Value start = info.start.operand.value;
      pick = {Pick::Run,
              span->shift ? b.apply<AddOp>(start, span->shift) : start,
              span->size};
      if (findSpan(extent))
        fail("this array is already cut by a span along axis ",
             selection.picks.size() - 1, "; index it with ':'");
      if (!span->shift && info.stop.isExtent)
        requireEqual(
            info.stop.size(), extent,
            "a span of an axis of length {} is used on axis " +
                Twine(selection.picks.size() - 1) +
                ", of length {}; if that is meant, shift the span by 0");
      pick.isWhole =
          !span->shift && (info.stop.isExtent || info.stop.size() == extent);
      pick.endsWithin = !span->shift && info.stop.cap == extent;
    } else {
      if (item.is<Tuple>() || item.is<Range>())
        fail("an index cannot be ", kindName(item),
             "; use a slice, tw.arange, or tw.asarray([...])");
      const auto *number = item.as<Number>();
      pick = {Pick::Single, positionIn(extent, item)};
      if (number)
        checkIndex(*number, extent);
      if (isa<TileType>(pick.index.getType()))
        pick.kind = Pick::Gathered;
      gathered = broadcastShapes(gathered, shapeOf(pick.index));
      before = advanced.empty() ? selection.shape.size() : before;
      advanced.push_back(position);
    }
    pick.axis = selection.shape.size();
    if (pick.kind == Pick::Run)
      selection.shape.push_back(pick.length);
  }
  if (!advanced.empty() &&
      advanced.back() - advanced.front() >= advanced.size())
    before = 0;
  selection.shape.insert(selection.shape.begin() + before, gathered.begin(),
                         gathered.end());
  for (Pick &pick : selection.picks)
    pick.axis = pick.kind == Pick::Gathered
                    ? before + gathered.size() - 1
                    : pick.axis + (pick.axis >= before ? gathered.size() : 0);
  if (selection.shape.size() > kMaxRank)
    fail("an array has at most ", kMaxRank, " axes, but this would have ",
         selection.shape.size());
  return selection;
}

/// For each axis of the source, the position of each element of the result.
Values Translator::spreadIndices(const Selection &selection) {
  Values indices;
  size_t rank = selection.shape.size();
  for (const Pick &pick : selection.picks) {
    Value index = pick.index;
    if (pick.kind == Pick::Run) {
      Value counted = b.count(pick.length, 0, rank - pick.axis);
      index = b.apply<AddOp>(pick.step == 1
                                 ? counted
                                 : b.apply<MulOp>(counted, b.index(pick.step)),
                             index);
    } else if (pick.kind == Pick::Gathered) {
      Shape shape(shapeOf(index));
      shape.append(rank - 1 - pick.axis, sizeOf(1));
      index = b.reshape(index, shape);
    }
    indices.push_back(
        b.broadcast(index, valueType(selection.shape, b.getI64Type())));
  }
  return indices;
}

Place Translator::placeOf(const Tensor &tensor, const Selection &selection) {
  Place place = {.view = viewInKernel(tensor)};
  if (!selection.isBlock()) {
    place.indices = spreadIndices(selection);
    return place;
  }
  place.axes.emplace();
  for (auto [axis, pick] : llvm::enumerate(selection.picks)) {
    place.indices.push_back(pick.index);
    if (pick.kind == Pick::Run)
      place.axes->push_back(static_cast<int32_t>(axis));
  }
  return place;
}

Object Translator::read(const Tensor &tensor, const Objects &index) {
  needKernel("computing with a tensor's elements");
  Selection selection = select(tensor.shape, index, /*isTensor=*/true);
  Place place = placeOf(tensor, selection);
  Type element = elementOf(tensor.view);
  auto origin = std::make_shared<Objects>(index);
  origin->insert(origin->begin(), tensor);
  if (!selection.isBlock())
    return Array{b.gather(place, valueType(selection.shape, element)), origin};

  Value value = b.load(place, valueType(selection.runs(), element));
  auto &padded = zeroPadded[value.getDefiningOp()];
  padded.clear();
  for (const Pick &pick : selection.picks)
    if (const SpanInfo *span = findSpan(pick.length);
        span && llvm::count(selection.shape, pick.length) == 1)
      padded[pick.length] = pick.isWhole      ? sizeOf(0)
                            : pick.endsWithin ? span->leftover
                                              : Attribute();
  return Array{b.reshape(value, selection.shape), origin};
}

/// Whether `value` can differ between programs that differ in `id`.
static bool dependsOn(ValueRange values, Operation *id) {
  SetVector<Operation *> seen;
  auto add = [&](Value value) {
    seen.insert(value.getDefiningOp() ? value.getDefiningOp()
                                      : value.getParentBlock()->getParentOp());
  };
  llvm::for_each(values, add);
  // The set grows as it is read.
  for (size_t next = 0; next < seen.size();) {
    Operation *op = seen[next++];
    if (isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op))
      op->walk([&](Operation *inner) {
        // A loop's counter depends only on its bounds.
        if (inner == op || op->getNumResults())
          llvm::for_each(inner->getOperands(), add);
      });
    else
      llvm::for_each(op->getOperands(), add);
  }
  return seen.contains(id);
}

/// Programs run side by side, so two must not write different values to one
/// element.
void Translator::checkWriters(const Place &place, Value value, bool updates,
                              bool isGathered) {
  if (updates && isGathered)
    fail("these indices may repeat, and then an update would be lost; use "
         "tw.atomic_add");
  Values guards;
  if (place.mask)
    guards.push_back(place.mask);
  for (Operation *outer = b.getInsertionBlock()->getParentOp();
       outer != kernel->holder; outer = outer->getParentOp())
    if (isa<scf::IfOp>(outer))
      guards.push_back(outer->getOperand(0));
  for (const Kernel::Axis &axis : kernel->axes)
    if (!isOne(axis.extent) && !dependsOn(place.indices, axis.id) &&
        !dependsOn(guards, axis.id) && (updates || dependsOn(value, axis.id)))
      fail("several trips of the outermost loop write these same elements, and "
           "they run side by side; "
           "use tw.atomic_add, or loop inside one program, as in 'for _ in "
           "tw.grid(1)'");
}

Object Translator::write(const Tensor &tensor, const Objects &index,
                         const Object &value, const Object &where,
                         std::optional<AtomicKind> kind, bool updates,
                         const Object &expected) {
  needKernel("writing a tensor's elements");
  Selection selection = select(tensor.shape, index, /*isTensor=*/true);
  Type element = elementOf(tensor.view);
  auto spread = [&](const Object &object) {
    Operand operand = operandOf(object);
    return broadcastArray(
        b.valueOf(operand, operand.isNumber() ? operand.element() : element),
        selection.shape);
  };
  Value data = spread(value);
  bool isBlock = selection.isBlock() && !kind;
  Place place = placeOf(tensor, selection);
  if (!isBlock)
    place.indices = spreadIndices(selection);
  if (!where.is<None>())
    place.mask =
        broadcastArray(b.cast(arrayOf(where), b.getI1Type()), selection.shape);
  if (!kind)
    checkWriters(place, data, updates,
                 llvm::any_of(selection.picks, [](const Pick &pick) {
                   return pick.kind == Pick::Gathered;
                 }));

  // What lies past a span's end is written nowhere, unless it is past the axis
  // too.
  for (size_t axis = 0; axis < selection.shape.size(); ++axis) {
    const auto *pick = llvm::find_if(selection.picks, [&](const Pick &each) {
      return each.kind == Pick::Run && each.axis == axis;
    });
    const SpanInfo *span = findSpan(selection.shape[axis]);
    bool isRun = pick != selection.picks.end();
    if (span && !(isRun && pick->isWhole))
      place.mask =
          b.both(place.mask, inSpan(selection.shape, axis,
                                    isRun && pick->endsWithin ? span->leftover
                                                              : Attribute()));
  }
  if (kind) {
    if (!canUpdate(*kind, element))
      fail("atomic_", stringifyAtomicKind(*kind), " takes a tensor of integers",
           isBitwise(*kind) ? "" : " or floats", " of 16 bits or more, not of ",
           dtypeName(element));
    return Array{b.atomic(*kind, place, data,
                          kind == AtomicKind::CompareAndSwap ? spread(expected)
                                                             : Value())};
  }
  if (!isBlock) {
    b.scatter(place, data);
    return None();
  }
  if (place.mask)
    place.mask =
        b.reshape(b.broadcast(place.mask, data.getType()), selection.runs());
  b.store(place, b.reshape(data, selection.runs()));
  return None();
}

std::optional<Objects> Translator::composeIndex(const Array &array,
                                                const Objects &index) {
  if (!array.origin ||
      !llvm::all_of(llvm::drop_begin(*array.origin),
                    [](const Object &item) {
                      return item.is<Number>() ||
                             (item.is<Array>() &&
                              !isa<TileType>(
                                  item.as<Array>()->value.getType()));
                    }) ||
      llvm::any_of(index, std::mem_fn(&Object::is<Array>)))
    return std::nullopt;
  Objects whole = *array.origin;
  llvm::append_range(whole, index);
  return whole;
}

Object Translator::indexArray(const Array &array, const Objects &index) {
  needKernel("indexing an array");
  // `x[b][rows]` reads only those rows, provided that nothing was written
  // since.
  bool isFresh =
      array.origin &&
      !kernel->holder
           ->walk([&](AccessOp access) {
             return writes(access) &&
                            access.getView() ==
                                viewInKernel(
                                    *array.origin->front().as<Tensor>())
                        ? WalkResult::interrupt()
                        : WalkResult::advance();
           })
           .wasInterrupted();
  if (std::optional<Objects> whole =
          isFresh &&
                  Value(array.value).getParentBlock() == b.getInsertionBlock()
              ? composeIndex(array, index)
              : std::nullopt)
    return read(*whole->front().as<Tensor>(),
                {whole->begin() + 1, whole->end()});

  Value source = array.value;
  Selection selection = select(shapeOf(source), index, /*isTensor=*/false);
  if (llvm::all_of(llvm::zip(selection.picks, shapeOf(source)), [](auto pair) {
        auto &[pick, extent] = pair;
        return (pick.isWhole && pick.length == extent) ||
               (pick.kind == Pick::Single && isOne(extent) &&
                splatConstant(pick.index) &&
                asConstant(splatConstant(pick.index)) == 0);
      }))
    return Array{b.reshape(source, selection.shape)};
  for (auto [axis, pick] : llvm::enumerate(selection.picks))
    if (pick.kind != Pick::Run)
      source = maskTail(source, axis, b.zero(elementOf(source)));
  return Array{b.take(source, spreadIndices(selection))};
}

} // namespace tilewright::frontend::python
