//===- Tensors.cpp - Allocating, slicing and reshaping on the host --------===//

#include "frontend/python/Translator.h"

#include "dialect/tile/Size.h"
#include "dialect/tile/Verify.h"
#include "frontend/python/Selection.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::python {

Tensor Translator::makeTensor(Value view, Shape raw, int foldAt, int folded) {
  Tensor tensor = {view, raw, folded == 1 ? -1 : foldAt, folded,
                   std::move(raw)};
  if (tensor.foldAt < 0)
    return tensor;
  Shape parts(ShapeRef(tensor.raw).slice(foldAt, folded));
  Attribute size = productOf(b.getContext(), parts);
  // A kernel's view binds a symbol to the product.
  if (isa<SizeExprAttr>(size) &&
      parts.size() - llvm::count_if(parts, isOne) > 1) {
    auto known = llvm::find_if(
        foldSymbols, [&](const auto &each) { return each.second == parts; });
    size = known == foldSymbols.end() ? symbolSize(freshName("folded"))
                                      : known->first;
    foldSymbols[size] = parts;
  }
  tensor.shape.erase(tensor.shape.begin() + foldAt,
                     tensor.shape.begin() + foldAt + folded);
  tensor.shape.insert(tensor.shape.begin() + foldAt, size);
  return tensor;
}

/// It stands for the kernel's parameter until the kernel is outlined.
Value Translator::viewInKernel(const Tensor &tensor) {
  Type type =
      ViewType::get(b.getContext(), tensor.shape, elementOf(tensor.view),
                    tensor.foldAt < 0 ? 0 : 1U << tensor.foldAt);
  Value &view = kernel->views[{tensor.view, type}];
  if (!view)
    view = onHost([&] {
      return UnrealizedConversionCastOp::create(b, type, tensor.view)
          .getResult(0);
    });
  return view;
}

Tensor Translator::allocate(ShapeRef shape, Type element) {
  if (kernel)
    fail("a tensor cannot be allocated inside a kernel; allocate it before the "
         "loop, or use tw.zeros for an array");
  // An axis that is others merged is allocated as those, so that it can be
  // split again.
  Shape raw;
  int foldAt = -1, folded = 1;
  for (Attribute extent : shape) {
    Shape parts = foldAt < 0 ? foldSymbols.lookup(extent) : Shape();
    if (parts.empty() || shape.size() + parts.size() > kMaxRank + 1) {
      raw.push_back(unfold(extent));
      continue;
    }
    std::tie(foldAt, folded) =
        std::pair(static_cast<int>(raw.size()), static_cast<int>(parts.size()));
    raw.append(parts);
  }
  for (Attribute extent : raw)
    forEachSymbol(extent, [&](StringAttr name) {
      Value value = valueSymbols.lookup(symbolSize(name));
      if (value &&
          (value.getDefiningOp() || value.getParentBlock() != entry.getBody()))
        fail("the shape of a new tensor must come from the arguments and their "
             "shapes by + - * // % min and max, but this depends on a loop or "
             "on other arithmetic; to divide and round up, use tw.cdiv");
    });
  return makeTensor(
      ScratchOp::create(b, ViewType::get(b.getContext(), raw, element, 0),
                        Value()),
      raw, foldAt, folded);
}

void Translator::fill(const Tensor &tensor, const Object &value) {
  Tensor flat = makeTensor(tensor.view, tensor.raw, 0,
                           static_cast<int>(tensor.raw.size()));
  runKernel({Tiles{integer(0), Number{Operand(flat.shape[0])}}}, {"fill"},
            [&](const Objects &span) { write(flat, span, value, None()); });
}

Tensor Translator::sliceTensor(const Tensor &tensor, const Objects &index) {
  if (tensor.foldAt >= 0)
    fail("outside a kernel, a tensor that was reshaped or indexed by an int "
         "cannot be sliced; slice it first");
  if (llvm::any_of(index, [](const Object &item) {
        return !item.is<Slice>() && !item.is<Number>() && !item.is<Ellipsis>();
      }))
    needKernel("indexing by anything but slices and ints");
  Selection selection = select(tensor.shape, index, /*isTensor=*/true);
  if (selection.shape.empty())
    fail("a tensor's elements cannot be read outside a kernel, since that "
         "would wait for the GPU; read it inside the loop");
  Value view = tensor.view;
  Shape raw;
  SmallVector<int> singles;
  for (auto [axis, pick] : llvm::enumerate(selection.picks)) {
    if (pick.step != 1)
      needKernel("a slice with a step");
    if (pick.kind == Pick::Single)
      singles.push_back(static_cast<int>(axis));
    raw.push_back(pick.kind == Pick::Single ? sizeOf(1) : pick.length);
    if (pick.kind == Pick::Single) {
      Value length = valueOfSize(tensor.shape[axis]);
      CheckOp::create(b,
                      b.apply<AndOp>(b.apply<GeOp>(pick.index, b.index(0)),
                                     b.apply<LtOp>(pick.index, length)),
                      "index {} is out of range for an axis of length {}",
                      ValueRange{pick.index, length});
    }
    if (!pick.isWhole)
      view = SliceOp::create(b, slicedType(view, axis), view, axis, pick.index,
                             valueOfSize(raw.back()));
  }
  if (singles.empty())
    return makeTensor(view, raw);
  // The axes that ints picked go first, where they merge into the first of the
  // others.
  Axes order(singles.begin(), singles.end());
  for (int axis = 0; axis < std::ssize(raw); ++axis)
    if (!llvm::is_contained(singles, axis))
      order.push_back(axis);
  Tensor moved = permuteTensor(makeTensor(view, raw), order);
  return makeTensor(moved.view, moved.raw, 0,
                    static_cast<int>(singles.size()) + 1);
}

Tensor Translator::permuteTensor(const Tensor &tensor, const Axes &order) {
  Axes axes;
  int foldAt = -1;
  for (int32_t axis : order) {
    if (axis == tensor.foldAt)
      foldAt = static_cast<int>(axes.size());
    int first = tensor.foldAt >= 0 && axis > tensor.foldAt
                    ? axis + tensor.folded - 1
                    : axis;
    llvm::append_range(
        axes,
        llvm::seq(first, first + (axis == tensor.foldAt ? tensor.folded : 1)));
  }
  Shape raw = llvm::map_to_vector<4>(
      axes, [&](int32_t axis) { return tensor.raw[axis]; });
  Value view = llvm::is_sorted(axes)
                   ? tensor.view
                   : onHost([&] { return b.permute(tensor.view, axes); });
  return makeTensor(view, raw, foldAt, tensor.folded);
}

/// A view can merge one run of neighbouring axes, whatever their strides.
Tensor Translator::reshapeTensor(const Tensor &tensor, const Objects &shape) {
  Shape wanted = llvm::map_to_vector<4>(shape, [&](const Object &extent) {
    return unfold(asSize(extent, "a length in a shape"));
  });
  int folded = static_cast<int>(tensor.raw.size() + 1 - wanted.size());
  auto agree = [](ShapeRef a, ShapeRef c) {
    return llvm::equal(a, c, [](Attribute x, Attribute y) {
      return x == y || asConstant(y) == -1;
    });
  };
  for (size_t at = 0; folded >= 0 && at < wanted.size() &&
                      llvm::count(wanted, sizeOf(-1)) <= 1;
       ++at) {
    ShapeRef raw = tensor.raw, parts = raw.slice(at, folded);
    if (agree(raw.take_front(at), ShapeRef(wanted).take_front(at)) &&
        agree(raw.drop_front(at + folded),
              ShapeRef(wanted).drop_front(at + 1)) &&
        (asConstant(wanted[at]) == -1 ||
         (sameElementCount(parts, wanted[at]) &&
          (folded != 1 || parts[0] == wanted[at]))))
      return makeTensor(tensor.view, tensor.raw, static_cast<int>(at), folded);
  }
  fail("a tensor can only be reshaped by merging neighbouring axes, as in "
       "x.reshape(-1, x.shape[-1]), or by undoing that; "
       "this asks for ",
       shapeText(wanted), " from ", shapeText(tensor.raw),
       ". Inside a kernel, reshape the array that you have read");
}

} // namespace tilewright::frontend::python
