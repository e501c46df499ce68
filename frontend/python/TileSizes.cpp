//===- TileSizes.cpp - How long a span should be --------------------------===//
//
// A span's length is a tunable. This gives it its choices, and the default that
// an untuned call takes, from the tiles that the span shapes.
//
//===----------------------------------------------------------------------===//

#include "frontend/python/Translator.h"

#include "dialect/tile/Size.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::python {

namespace {
/// How a kernel's tiles use one span.
struct Use {
  /// The dots that have it as their rows, their columns and their depth.
  int rows = 0, columns = 0, depth = 0;
  /// It is a batch axis of a dot whose matrices other spans cut.
  bool isBatch = false;
  /// The columns of a dot that has it as its depth.
  Attribute feeds;
  /// The shape of the tile with the most axes that has it.
  ShapeRef widest;
};
struct Patch {
  int64_t rows, columns;
};
} // namespace

static Use findUse(const Kernel &kernel, Attribute size) {
  Use use;
  auto weight = [](ShapeRef shape) {
    return std::pair(shape.size() - llvm::count_if(shape, isOne),
                     llvm::count_if(shape, std::not_fn(asConstant)));
  };
  kernel.holder->walk([&](Operation *op) {
    for (Type type : op->getResultTypes())
      if (llvm::is_contained(shapeOf(type), size) &&
          weight(shapeOf(type)) > weight(use.widest))
        use.widest = shapeOf(type);
    auto dot = dyn_cast<DotOp>(op);
    if (!dot)
      return;
    ShapeRef left = shapeOf(dot.getA()).take_back(2),
             right = shapeOf(dot.getB()).take_back(2);
    use.rows += left[0] == size;
    use.columns += right[1] == size;
    use.depth += right[0] == size;
    if (right[0] == size)
      use.feeds = right[1];
    use.isBatch |=
        llvm::is_contained(shapeOf(dot.getType()).drop_back(2), size) &&
        llvm::any_of(kernel.spans, [&](const SpanInfo &span) {
          return span.size == left[0] || llvm::is_contained(right, span.size);
        });
  });
  return use;
}

/// A tile that two spans cut has 4 KiB, in long rows. If it is turned, its
/// columns must be long too.
static Patch choosePatch(const Kernel &kernel) {
  llvm::SmallSetVector<Attribute, 2> innermost;
  int64_t bytes = 2;
  kernel.holder->walk([&](AccessOp access) {
    ShapeRef shape = shapeOf(access.getData());
    if (shape.size() < 2)
      return;
    std::optional<ArrayRef<int32_t>> axes = blockAxes(access);
    innermost.insert(axes ? shape[llvm::max_element(*axes) - axes->begin()]
                          : shape.back());
    bytes =
        std::max<int64_t>(bytes, tile::byteSize(elementOf(access.getView())));
  });
  return innermost.size() > 1 ? Patch{32, 64} : Patch{32 / bytes, 128};
}

static SmallVector<int64_t> powersOfTwo(int64_t least, int64_t most) {
  SmallVector<int64_t> list;
  for (int64_t size = least; size <= most; size *= 2)
    list.push_back(size);
  return list;
}

ArrayAttr chooseTileSizes(const Kernel &kernel) {
  MLIRContext *context = kernel.holder->getContext();
  auto constant = [&](int64_t value) { return constantSize(context, value); };
  auto isSpan = [&](Attribute size) {
    return llvm::is_contained(
        llvm::map_range(kernel.spans, std::mem_fn(&SpanInfo::size)), size);
  };
  // No longer than it takes to cover the whole range.
  auto within = [&](const SpanInfo &span, int64_t most) {
    Attribute length = constant(most);
    ArrayAttr(kernel.grid).walk([&](SizeExprAttr pieces) {
      if (pieces.getKind() == SizeKind::CeilDiv &&
          pieces.getRhs() == span.size &&
          isa<IntegerAttr, SizeSymbolAttr>(pieces.getLhs()) &&
          !isSpan(pieces.getLhs()))
        length = binarySize(
            SizeKind::Min,
            binarySize(SizeKind::Sub,
                       binarySize(SizeKind::Mul, pieces.getLhs(), constant(2)),
                       constant(1)),
            length);
    });
    return length;
  };
  Patch patch = choosePatch(kernel);
  SmallVector<Attribute> tunables;
  for (const SpanInfo &span : kernel.spans) {
    Use use = findUse(kernel, span.size);
    SmallVector<int64_t> choices;
    Attribute preferred;
    if (use.columns && use.depth) {
      // It is the columns of one product and the depth of the next, as
      // attention's keys are, so both results are in registers at once.
      choices = powersOfTwo(32, 128);
      preferred = isSpan(use.feeds)
                      ? constant(64)
                      : binarySize(SizeKind::Div, constant(16384), use.feeds);
    } else if (use.rows) {
      choices = powersOfTwo(16, 256);
      preferred = within(span, 128);
    } else if (use.columns) {
      choices = powersOfTwo(16, 256);
      preferred = within(span, 256 / use.columns);
    } else if (use.depth) {
      choices = powersOfTwo(16, 128);
      preferred = constant(64);
    } else if (use.isBatch) {
      choices = powersOfTwo(1, 8);
      preferred = constant(1);
    } else {
      // A tile should have about 1024 elements, and read whole sectors of
      // memory.
      Shape whole, cut;
      for (Attribute extent : use.widest)
        if (!isOne(extent))
          (isSpan(extent) ? cut : whole).push_back(extent);
      bool isInnermost = !use.widest.empty() &&
                         *llvm::find_if(llvm::reverse(use.widest),
                                        std::not_fn(isOne)) == span.size;
      int64_t share = cut.size() < 2    ? 1024
                      : isInnermost     ? patch.columns
                      : cut.size() == 2 ? patch.rows
                                        : 4;
      choices = powersOfTwo(1, cut.size() < 2 ? 4096 : 256);
      preferred =
          binarySize(SizeKind::Div, constant(share), productOf(context, whole));
      if (isInnermost && !whole.empty())
        preferred = binarySize(SizeKind::Max, preferred, constant(32));
    }
    tunables.push_back(ChoiceAttr::get(
        context, cast<SizeSymbolAttr>(span.size).getName(),
        ArrayAttr::get(context, constantShape(context, span.choices.empty()
                                                           ? choices
                                                           : span.choices)),
        preferred));
  }
  return ArrayAttr::get(context, tunables);
}

} // namespace tilewright::frontend::python
