//===- ArrayFunctions.cpp - Shapes, products and reductions of arrays -----===//

#include "frontend/python/Translator.h"

#include "dialect/tile/Size.h"
#include "dialect/tile/Verify.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::python {

/// None stands for every axis.
Axes Translator::asAxes(const Object &object, size_t rank) {
  if (object.is<None>())
    return llvm::to_vector<12>(llvm::seq(static_cast<int32_t>(rank)));
  Axes axes;
  for (const Object &item : object.is<Tuple>() || object.is<Range>()
                                ? itemsOf(object)
                                : Objects{object}) {
    std::optional<int64_t> axis =
        item.is<Number>() ? item.as<Number>()->constant() : std::nullopt;
    if (!axis)
      fail("an axis must be an int that is known when the op is compiled, but "
           "this is ",
           kindName(item),
           item.is<Number>() ? " that comes with the call; pass it in a tuple, "
                               "as in axis=(1,), which is compiled in"
                             : "");
    auto size = static_cast<int64_t>(rank);
    if (*axis < -size || *axis >= size)
      fail("axis ", *axis, " is out of range for an array of ", rank, " axes");
    auto own = static_cast<int32_t>(*axis < 0 ? *axis + size : *axis);
    if (llvm::is_contained(axes, own))
      fail("axis ", own, " is named twice");
    axes.push_back(own);
  }
  return axes;
}

Array Translator::arange(const Range &range) {
  needKernel("tw.arange");
  std::optional<int64_t> step = range.step.constant();
  if (step.value_or(0) == 0 || step == INT64_MIN)
    fail("the step of tw.arange must be a constant other than 0; multiply its "
         "result instead");
  auto [low, high] = *step > 0 ? std::pair(range.start, range.stop)
                               : std::pair(range.stop, range.start);
  std::optional<Attribute> distance =
      low.size() && high.size()
          ? binarySize(SizeKind::Sub, high.size(), low.size())
          : difference(high, low);
  if (!distance)
    distance =
        asSize(elementwise("sub", {high, low}), "the length of tw.arange");
  Attribute length =
      binarySize(SizeKind::CeilDiv, *distance, sizeOf(std::abs(*step)));
  Value counted =
      b.count(tileExtent(isNeverNegative(length)
                             ? length
                             : binarySize(SizeKind::Max, length, sizeOf(0))),
              0, 1);
  if (step != 1)
    counted = b.apply<MulOp>(counted, b.index(*step));
  return {range.start.constant() == 0
              ? counted
              : b.apply<AddOp>(counted, indexOf(range.start))};
}

Object Translator::permute(const Object &object, const Object &order) {
  const auto *tensor = object.as<Tensor>();
  Value value = tensor ? Value() : arrayOf(object);
  size_t rank = tensor ? tensor->shape.size() : shapeOf(value).size();
  Axes axes = asAxes(order, rank);
  if (axes.size() != rank)
    fail("this names ", axes.size(), " axes, but there are ", rank);
  if (tensor)
    return permuteTensor(*tensor, axes);
  if (llvm::is_sorted(axes))
    return object;
  auto load = value.getDefiningOp<LoadOp>();
  if (!load)
    return Array{b.permute(value, axes)};

  // A load can lay its tile out in any order.
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(load);
  Place place = {load.getView(), Values(load.getIndices()), Axes()};
  Shape shape;
  for (int32_t axis : axes) {
    place.axes->push_back(load.getAxes()[axis]);
    shape.push_back(shapeOf(value)[axis]);
  }
  Value turned = b.load(place, valueType(shape, elementOf(value)));
  auto padded = zeroPadded.lookup(load);
  zeroPadded[turned.getDefiningOp()] = padded;
  return Array{turned};
}

static bool divides(Attribute size) {
  auto expr = dyn_cast<SizeExprAttr>(size);
  return expr && (expr.getKind() == SizeKind::Div || divides(expr.getLhs()) ||
                  divides(expr.getRhs()));
}

static constexpr StringLiteral kMiscounted =
    "a reshape turns {} elements into {}";

/// For a reshape that only a call's sizes can show to be right. Gives one axis
/// for each group of axes in `after`.
Value Translator::regroup(Value value, ArrayRef<Shape> before,
                          ArrayRef<Shape> after) {
  Shape from, to;
  for (auto [own, wanted] : llvm::zip(before, after)) {
    if (own.empty() || wanted.empty())
      continue;
    from.push_back(productOf(b.getContext(), own));
    to.push_back(productOf(b.getContext(), wanted));
    requireEqual(from.back(), to.back(), kMiscounted);
  }
  Values indices;
  for (auto [axis, extent] : llvm::enumerate(to))
    indices.push_back(b.count(extent, axis, to.size()));
  return b.take(b.reshape(value, from), indices);
}

Object Translator::reshape(const Object &object, const Object &shape) {
  Objects extents =
      shape.is<Tuple>() ? shape.as<Tuple>()->items : Objects{shape};
  if (const auto *tensor = object.as<Tensor>())
    return reshapeTensor(*tensor, extents);
  needKernel("an array");
  Value value = arrayOf(object);
  Shape from(shapeOf(value)), to;
  for (const Object &extent : extents)
    to.push_back(asExtent(extent));
  // The -1 may stand for a span.
  for (auto [axis, extent] : llvm::enumerate(from)) {
    Shape others = from, given = to;
    others.erase(others.begin() + axis);
    llvm::erase(given, sizeOf(-1));
    if (findSpan(extent) && given.size() + 1 == to.size() &&
        sameElementCount(others, given))
      llvm::replace(to, sizeOf(-1), extent);
  }
  // What both shapes have cancels out.
  Shape known;
  for (Attribute extent : to) {
    if (auto *same = llvm::find(from, extent); same != from.end())
      from.erase(same);
    else if (asConstant(extent) != -1)
      known.push_back(extent);
  }
  Attribute total = productOf(b.getContext(), from),
            rest = productOf(b.getContext(), known);
  if (llvm::count(to, sizeOf(-1)) == 1) {
    known.push_back(tileExtent(binarySize(SizeKind::Div, total, rest)));
    llvm::replace(to, sizeOf(-1), known.back());
    rest = productOf(b.getContext(), known);
  }
  if (to.size() > kMaxRank ||
      llvm::any_of(
          to,
          [](Attribute size) { return asConstant(size).value_or(0) < 0; }) ||
      (asConstant(total) && asConstant(rest) && total != rest))
    fail("an array of shape ", shapeText(shapeOf(value)),
         " cannot take the shape ", shapeText(to));

  // The end of a span could not be told once its axis is merged or split.
  auto aroundSpans = [&](ShapeRef all) {
    SmallVector<Shape> parts(1);
    for (Attribute extent : all)
      findSpan(extent) ? parts.append({Shape{extent}, Shape()})
                       : parts.back().push_back(extent);
    return parts;
  };
  SmallVector<Shape> before = aroundSpans(shapeOf(value)),
                     after = aroundSpans(to);
  bool mixesSpans =
      before.size() != after.size() ||
      llvm::any_of(llvm::concat<Attribute>(from, known), [&](Attribute size) {
        return size
            .walk([&](SizeSymbolAttr symbol) {
              return findSpan(symbol) ? WalkResult::interrupt()
                                      : WalkResult::advance();
            })
            .wasInterrupted();
      });
  if (!mixesSpans && !sameElementCount(from, known) &&
      substituteGlobally(total, rest))
    throw Restart();
  if (mixesSpans || !llvm::equal(before, after, [&](ShapeRef a, ShapeRef c) {
        return sameElementCount(a, c) ||
               (!a.empty() && !c.empty() && !findSpan(a[0]));
      }))
    fail("an axis along a span must keep its place in a reshape, but this "
         "turns ",
         shapeText(shapeOf(value)), " into ", shapeText(to));
  if (!llvm::equal(before, after, [](ShapeRef a, ShapeRef c) {
        return sameElementCount(a, c);
      }))
    value = regroup(value, before, after);
  else if (divides(total) || divides(rest))
    requireEqual(total, rest, kMiscounted);
  return Array{b.reshape(value, to)};
}

Object Translator::matmul(const Object &left, const Object &right, bool tf32) {
  Operand x = operandOf(left), y = operandOf(right);
  Values factors =
      b.mixInDot(x, y) ? Values{x.value, y.value} : b.alike({x, y});
  std::array<Shape, 2> shapes = {Shape(shapeOf(factors[0])),
                                 Shape(shapeOf(factors[1]))};
  if (shapes[0].empty() || shapes[1].empty())
    fail("'@' takes arrays of one axis or more, but has the shapes ",
         shapeText(shapes[0]), " and ", shapeText(shapes[1]),
         "; use '*' for a number");
  size_t inner = std::max<size_t>(shapes[1].size(), 2) - 2;
  if (asConstant(shapes[0].back()) && asConstant(shapes[1][inner]) &&
      shapes[0].back() != shapes[1][inner])
    fail("'@' cannot multiply the shapes ", shapeText(shapes[0]), " and ",
         shapeText(shapes[1]));
  equate(shapes[0].back(), shapes[1][inner]);
  Type element = elementOf(factors[0]);
  if (shapes[0].size() >= 2 && shapes[1].size() >= 2 &&
      (isa<FloatType>(element) || element.isInteger(8))) {
    broadcastShapes(ShapeRef(shapes[0]).drop_back(2),
                    ShapeRef(shapes[1]).drop_back(2));
    Value a = maskTail(factors[0], shapes[0].size() - 1, b.zero(element));
    return Array{
        b.dot(a, maskTail(factors[1], inner, b.zero(elementOf(factors[1]))),
              std::nullopt, tf32)};
  }

  // Tensor cores take only matrices of floats or bytes, so the rest is a sum of
  // products.
  Type sum =
      element.isF64() || element.isInteger(64) || element.isUnsignedInteger(32)
          ? element
      : isa<FloatType>(element) ? Type(b.getF32Type())
                                : b.getI32Type();
  if (shapes[1].size() > 1)
    shapes[0].push_back(sizeOf(1));
  if (shapes[0].size() > 2 && shapes[1].size() > 1)
    shapes[1].insert(shapes[1].begin() + inner, sizeOf(1));
  Objects terms;
  for (auto [factor, shape] : llvm::zip(factors, shapes))
    terms.emplace_back(Array{b.reshape(b.cast(factor, sum), shape)});
  return combine(false,
                 {std::string("add"), elementwise("mul", terms), None(),
                  integer(shapes[1].size() > 1 ? -2 : -1), boolean(false)});
}

/// The arguments are the kind or the function, the values, their identity, the
/// axes, and whether to keep them or to scan in reverse.
Object Translator::combine(bool isScan, const Objects &args) {
  needKernel("a reduction or a scan");
  const auto *kind = args[0].as<std::string>();
  bool isGroup = args[1].is<Tuple>();
  Values inputs, inits;
  Shape shape;
  for (const Object &value : isGroup ? itemsOf(args[1]) : Objects{args[1]})
    shape =
        broadcastShapes(shape, shapeOf(inputs.emplace_back(arrayOf(value))));
  b.unify(inputs);
  Objects given = args[2].is<Tuple>() ? itemsOf(args[2]) : Objects{args[2]};
  if (kind ? isGroup || !identityOf(*kind, b) : given.size() != inputs.size())
    fail(
        "this takes a function, some arrays, and an identity for each of them");
  for (auto [input, init] : llvm::zip(inputs, given)) {
    Type element = elementOf(input);
    inits.push_back(kind ? b.identity(*kind, element)
                         : arrayOf(convert(init, element, false)));
    if (isa<TileType>(inits.back().getType()))
      fail("an identity must be a number, but this is ", kindName(init));
  }
  Axes axes = asAxes(args[3], shape.size());
  if (isScan && axes.size() != 1)
    fail("a scan runs along one axis, but this array has the shape ",
         shapeText(shape), "; pass axis=");
  for (auto [input, init] : llvm::zip(inputs, inits))
    for (int32_t axis : axes)
      input = maskTail(input, axis, init);

  Region combiner;
  b.buildCombiner(combiner, inputs, [&](ValueRange scalars) -> Values {
    if (kind)
      return {b.call(*kind, {scalars[0], scalars[1]})};
    Objects groups;
    for (ValueRange group : {scalars.take_front(inputs.size()),
                             scalars.drop_front(inputs.size())}) {
      Tuple tuple;
      for (Value scalar : group)
        tuple.items.emplace_back(Array{scalar});
      groups.push_back(isGroup ? tuple : tuple.items[0]);
    }
    Object result = call(args[0], groups);
    Objects items = isGroup ? itemsOf(result) : Objects{result};
    if (items.size() != inputs.size())
      fail("the function must return ", inputs.size(), " values, but returns ",
           items.size());
    Values results;
    for (auto [item, input] : llvm::zip(items, inputs))
      if (!shapeOf(results.emplace_back(
                       arrayOf(convert(item, elementOf(input), false))))
               .empty())
        fail("the function combines single elements, but returns ",
             kindName(item));
    for (Operation &op : *b.getInsertionBlock())
      if (!isa<ElementwiseOp, ConstantOp, SizeOp>(op) ||
          isa<TileType>(op.getResult(0).getType()))
        refuse(op.getLoc(),
               "the function of a reduction or a scan can only do arithmetic "
               "on its arguments; in place of 'if', use tw.where");
    return results;
  });
  Operand flag = truth(args[4]);
  if (!flag.number)
    fail(isScan ? "reverse" : "keepdims", " must be True or False");
  bool isSet = cast<BoolAttr>(flag.number).getValue();
  Shape kept;
  for (auto [axis, extent] : llvm::enumerate(shape))
    if (!llvm::is_contained(axes, axis))
      kept.push_back(extent);
  Tuple results;
  for (Value value : isScan ? b.scan(inputs, inits, axes[0], isSet, combiner)
                            : b.reduce(inputs, inits, axes, combiner))
    results.items.emplace_back(
        Array{isScan || isSet ? value : b.reshape(value, kept)});
  return isGroup ? results : results.items[0];
}

/// Each value is printed with the words before it as its label.
void Translator::print(Node call) {
  needKernel("print");
  if (!call["keywords"].items().empty())
    fail("print() takes no keywords in an op");
  std::string label;
  auto show = [&](Value value) {
    Value inside = inSpans(shapeOf(value));
    PrintOp::create(b, StringRef(std::exchange(label, {})).trim(), value,
                    inside ? b.broadcast(inside, value.getType()) : inside);
  };
  for (Node arg : call["args"].items()) {
    for (Node part : arg.kind() == "JoinedStr" ? arg["values"].items()
                                               : std::vector<Node>{arg}) {
      Object value =
          evaluate(part.kind() == "FormattedValue" ? part["value"] : part);
      if (value.is<std::string>() || value.is<Type>())
        label += value.is<Type>() ? dtypeName(*value.as<Type>())
                                  : *value.as<std::string>();
      else
        for (const Object &item :
             value.is<Tuple>() ? itemsOf(value) : Objects{value})
          show(arrayOf(item.is<Span>() ? lengthOf(item) : item));
    }
    label += " ";
  }
  if (!StringRef(label).trim().empty())
    show(b.index(0));
}

} // namespace tilewright::frontend::python
