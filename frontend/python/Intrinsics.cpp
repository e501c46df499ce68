//===- Intrinsics.cpp - The functions that are written in C++ -------------===//
//
// These are the few that the package's own functions, such as tw.mean, are
// written with (python/tilewright/_lang), and those of Python's that need more
// than that. They take their arguments by position.
//
//===----------------------------------------------------------------------===//

#include "frontend/python/Translator.h"

#include "dialect/tile/Size.h"
#include "dialect/tile/Verify.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::python {

Object Translator::callIntrinsic(StringRef name, const Objects &args) {
  auto takes = [&](StringRef wanted, size_t least, size_t most = 0) {
    if (name == wanted &&
        (args.size() < least || args.size() > std::max(least, most)))
      fail(name, "() was given ", args.size(), " arguments");
    return name == wanted;
  };
  auto dtype = [&](size_t index) -> Type {
    if (const auto *own = args[index].as<Intrinsic>();
        own && llvm::is_contained({"bool", "int", "float"}, own->name))
      return own->name == "float"
                 ? Type(b.getF64Type())
                 : b.getIntegerType(own->name == "int" ? 64 : 1);
    return expect<Type>(args[index], "the dtype", "one such as tw.float32");
  };
  auto text = [&](size_t index) {
    return expect<std::string>(args[index], "this", "a string");
  };
  auto bound = [&](const Object &object) {
    if (object.is<Number>() &&
        object.as<Number>()->operand.element().isInteger(64))
      return *object.as<Number>();
    if (object.is<Tuple>())
      fail(
          "this takes an int, but is given a tuple; pass its items one by one");
    Value index = indexOf(object);
    return *convert(Array{index}, b.getI64Type(), /*weak=*/true).as<Number>();
  };
  auto place = [&](size_t index) -> Objects {
    if (args[index].is<Tensor>())
      return {args[index]};
    const auto *array = args[index].as<Array>();
    if (!array || !array->origin)
      fail("this must be a tensor, or a subscript of one such as y[ids], but "
           "is ",
           kindName(args[index]));
    return *array->origin;
  };

  // Python's own.
  if (takes("range", 1, 3)) {
    if (args.size() == 3 && bound(args[2]).constant() == 0)
      fail("the step of a range cannot be 0");
    return Range{args.size() > 1 ? bound(args[0]) : integer(0),
                 bound(args[args.size() > 1]),
                 args.size() > 2 ? bound(args[2]) : integer(1)};
  }
  if (takes("len", 1)) {
    if (!args[0].is<Tensor>() && !args[0].is<Array>())
      return args[0].is<Span>() ? lengthOf(args[0])
                                : integer(std::ssize(itemsOf(args[0])));
    return lengthOf(subscript(attribute(args[0], "shape"), integer(0)));
  }
  if (takes("tuple", 0, 1))
    return Tuple{args.empty() ? Objects() : itemsOf(args[0])};
  if (takes("slice", 1, 3))
    return Slice{{args.size() > 1 ? args[0] : None(), args[args.size() > 1],
                  args.size() > 2 ? args[2] : None()}};
  if (takes("int", 1) || takes("float", 1))
    return convert(args[0],
                   name == "int" ? Type(b.getI64Type()) : b.getF64Type(),
                   /*weak=*/true);
  if (takes("bool", 1))
    return Number{truth(args[0])};

  // What the package's functions ask of their arguments.
  if (takes("kind", 1)) {
    const Object &object = args[0];
    if (object.is<Type>())
      return std::string(isa<FloatType>(dtype(0)) ? "real"
                         : dtype(0).isInteger(1)  ? "bool"
                                                  : "integral");
    if (object.is<Number>())
      return StringRef(kindName(object)).rsplit(' ').second.str();
    return std::string(object.is<Tensor>()  ? "tensor"
                       : object.is<Array>() ? "array"
                       : object.is<Span>()  ? "span"
                       : object.is<Tuple>() ? "tuple"
                       : object.is<Range>() ? "range"
                                            : "other");
  }
  if (takes("bits", 1))
    return integer(dtype(0).getIntOrFloatBitWidth());
  if (takes("promote", 2))
    return dtype(0) == dtype(1) ? dtype(0) : b.promote(dtype(0), dtype(1));
  if (takes("is_cut", 1))
    return boolean(lengthOf(args[0]).span != nullptr);
  if (takes("dtype", 1))
    return dtype(0);
  if (takes("axes", 2)) {
    Tuple axes;
    for (int32_t axis : asAxes(
             args[0], std::min<uint64_t>(bound(args[1]).constant().value_or(0),
                                         kMaxRank + 1)))
      axes.items.emplace_back(integer(axis));
    return axes;
  }

  // Loops.
  if (takes("tiles", 3)) {
    Tiles tiles = {bound(args[0]), bound(args[1])};
    for (const Object &size : args[2].is<None>()    ? Objects()
                              : args[2].is<Tuple>() ? itemsOf(args[2])
                                                    : Objects{args[2]})
      if (tiles.sizes.emplace_back(
              size.is<Number>() ? size.as<Number>()->constant().value_or(0)
                                : 0) < 1 ||
          tiles.sizes.size() > 256)
        fail("size= takes a positive int, or a list of them, known when the op "
             "is compiled; from an argument, pass a tuple such as (64,)");
    return tiles;
  }
  if (takes("grid", 1, kMaxRank)) {
    Grid grid;
    for (const Object &axis : args)
      grid.axes.push_back(axis.is<Tiles>() || axis.is<Range>() ? axis
                                                               : bound(axis));
    return grid;
  }

  // New tensors and arrays.
  if (takes("empty", 3)) {
    Tensor tensor = allocate(asShape(args[0]), dtype(1));
    if (const auto *other = args[2].as<Tensor>())
      mayReuse[tensor.view] = other->view;
    return tensor;
  }
  if (takes("full", 3)) {
    Shape shape = asShape(args[0]);
    if (kernel)
      return Array{
          broadcastArray(arrayOf(convert(args[1], dtype(2), false)), shape)};
    Tensor tensor = allocate(shape, dtype(2));
    fill(tensor,
         expect<Number>(args[1], "outside a kernel, the value to fill with",
                        "a number"));
    return tensor;
  }
  if (takes("arange", 3)) {
    if (Object span = asSpan(Slice{{args[0], args[1], None()}});
        span.is<Span>() && bound(args[2]).constant() == 1)
      return attribute(span, "index");
    Number stop = args[1].is<Span>() ? lengthOf(args[1]) : bound(args[1]);
    return stop.span && bound(args[0]).constant() == 0 &&
                   bound(args[2]).constant() == 1
               ? Array{b.count(stop.span, 0, 1)}
               : arange({bound(args[0]), stop, bound(args[2])});
  }

  // Arrays.
  if (takes("elementwise", 2, 4))
    return elementwise(text(0), {args.begin() + 1, args.end()});
  if (takes("astype", 2)) {
    needKernel("computing with arrays");
    return convert(args[0], dtype(1), /*weak=*/false);
  }
  if (takes("bitcast", 2)) {
    needKernel("tw.bitcast");
    Value value = arrayOf(args[0]);
    if (elementOf(value).getIntOrFloatBitWidth() !=
        dtype(1).getIntOrFloatBitWidth())
      fail("the bits of ", dtypeName(elementOf(value)), " cannot be read as ",
           dtypeName(dtype(1)), ", which has another width");
    return Array{b.call("bitcast", {value}, dtype(1))};
  }
  if (takes("saturating_cast", 2)) {
    needKernel("tw.saturating_cast");
    return Array{b.call("saturating_cast", operandOf(args[0]), dtype(1))};
  }
  if (takes("unpack", 4)) {
    needKernel("tw.unpack");
    Value packed = arrayOf(args[0]);
    Axes axes = asAxes(args[2], shapeOf(packed).size());
    std::optional<int64_t> bits = bound(args[1]).constant(),
                           isSigned = Number{truth(args[3])}.constant();
    if (axes.size() != 1 || !bits || !isSigned)
      fail("tw.unpack takes one axis, and its other arguments must be known "
           "when the op is compiled");
    if (lengthOf(subscript(attribute(args[0], "shape"), integer(axes[0]))).span)
      fail("tw.unpack cannot lengthen the axis of a span; slice the tensor "
           "with ints, as in w[k // 8 : k // 8 + 16]");
    return Array{b.unpack(packed, *bits, axes[0], *isSigned != 0)};
  }
  if (takes("ptx", 3)) {
    needKernel("tw.ptx");
    Value meaning = arrayOf(args[2]);
    Shape shape(shapeOf(meaning));
    Values inputs;
    for (const Object &arg : itemsOf(args[1]))
      shape =
          broadcastShapes(shape, shapeOf(inputs.emplace_back(arrayOf(arg))));
    return Array{b.ptx(text(0), inputs, meaning)};
  }
  if (takes("reshape", 2))
    return reshape(args[0], args[1]);
  if (takes("permute", 2))
    return permute(args[0], args[1]);
  if (takes("broadcast", 2)) {
    needKernel("tw.broadcast_to");
    return Array{broadcastArray(arrayOf(args[0]), asShape(args[1]))};
  }
  if (takes("matmul", 3))
    return matmul(args[0], args[1], text(2) == "tf32");
  if (takes("reduce", 5) || takes("scan", 5))
    return combine(name == "scan", args);
  if (takes("sort", 4))
    return sort(args);
  if (takes("place_of_best", 3))
    return placeOfBest(args);
  if (takes("random", 4, 6) && Builder::randomArity(text(0))) {
    needKernel("tw.random");
    SmallVector<Operand> operands;
    Shape shape;
    for (const Object &arg : llvm::drop_begin(args)) {
      Value value = operands.emplace_back(indexOf(arg)).value;
      shape = broadcastShapes(shape, shapeOf(value));
    }
    return Array{b.random(text(0), operands)};
  }
  if (takes("split", 1)) {
    Value value = arrayOf(args[0]);
    Type half = valueType(shapeOf(value).drop_back(!shapeOf(value).empty()),
                          elementOf(value));
    if (!isa<TileType>(half) || asConstant(shapeOf(value).back()) != 2)
      return None();
    auto op = SplitOp::create(b, half, half, value);
    return Tuple{{Array{op->getResult(0)}, Array{op->getResult(1)}}};
  }
  if (takes("join", 2)) {
    Values halves = b.alike({operandOf(args[0]), operandOf(args[1])});
    Shape shape = broadcastShapes(shapeOf(halves[0]), shapeOf(halves[1]));
    if (shape.empty() || shape.size() == kMaxRank)
      return None();
    b.unify(halves);
    return Array{JoinOp::create(
        b, valueType(joinedShape(halves[0]), elementOf(halves[0])), halves[0],
        halves[1])};
  }
  if (takes("write", 4, 5)) {
    Objects at = place(1);
    return write(*at.front().as<Tensor>(), {at.begin() + 1, at.end()}, args[2],
                 args[3], symbolizeAtomicKind(text(0)), /*updates=*/false,
                 args.size() > 4 ? args[4] : None());
  }
  fail(name, "() cannot be called like this in an op");
}

} // namespace tilewright::frontend::python
