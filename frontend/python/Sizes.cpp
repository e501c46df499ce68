//===- Sizes.cpp - Sizes, shapes, and making them agree -------------------===//

#include "frontend/python/Translator.h"

#include "dialect/tile/Size.h"

#include <set>

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::python {

bool Translator::isDefinedByValue(Attribute size) const {
  return size
      .walk([&](SizeSymbolAttr symbol) {
        return valueSymbols.contains(symbol) ? WalkResult::interrupt()
                                             : WalkResult::advance();
      })
      .wasInterrupted();
}

Attribute Translator::unfold(Attribute size) const {
  return substitute(size, [&](StringAttr name) {
    auto found = foldSymbols.find(symbolSize(name));
    return found == foldSymbols.end()
               ? Attribute()
               : productOf(b.getContext(), found->second);
  });
}

Value Translator::valueOfSize(Attribute size) {
  // Only a kernel has a view whose axis is the product.
  if (!kernel)
    size = unfold(size);
  if (!isDefinedByValue(size))
    return b.size(size);
  auto expr = dyn_cast<SizeExprAttr>(size);
  if (!expr)
    return valueSymbols.lookup(size);
  Value lhs = valueOfSize(expr.getLhs());
  return b.call(stringifySizeKind(expr.getKind()),
                {lhs, valueOfSize(expr.getRhs())});
}

Attribute Translator::asSize(const Object &object, StringRef what) {
  const auto *number = object.as<Number>();
  if (number && number->size())
    return number->size();
  if (!number || !number->operand.element().isInteger(64))
    fail(what, " must be an int that comes from shapes and arguments, but is ",
         kindName(object));
  Value value = number->operand.value;
  if (kernel &&
      kernel->holder->isAncestor(value.getParentBlock()->getParentOp()))
    fail(what, " cannot change from program to program or from trip to trip; "
               "for a fixed length write start : start + n, with one variable "
               "for start; for any other, loop over tw.tiles(start, stop) and "
               "use the span or its '.index'");
  for (auto [symbol, known] : valueSymbols)
    if (known == value)
      return symbol;
  Attribute symbol = symbolSize(freshName("SIZE"));
  valueSymbols[symbol] = value;
  return symbol;
}

Attribute Translator::asExtent(const Object &object) {
  if (const auto *span = object.as<Span>())
    return span->size;
  if (const auto *number = object.as<Number>(); number && number->span)
    return number->span;
  return tileExtent(asSize(object, "a length in a shape"));
}

Shape Translator::asShape(const Object &object) {
  Shape shape;
  for (const Object &extent :
       object.is<Tuple>() ? object.as<Tuple>()->items : Objects{object})
    if (asConstant(shape.emplace_back(asExtent(extent))).value_or(0) < 0)
      fail("a shape cannot have the negative length ",
           sizeToString(shape.back()));
  if (shape.size() > kMaxRank)
    fail("a shape has at most ", kMaxRank, " axes, but this has ",
         shape.size());
  return shape;
}

Object Translator::shapeObject(ShapeRef shape, bool isTensor) {
  Tuple tuple;
  for (Attribute extent : shape)
    tuple.items.push_back(findSpan(extent) ? lengthOf(Span{extent})
                                           : Number{Operand(extent), isTensor});
  return tuple;
}

Attribute Translator::tileExtent(Attribute size) {
  while (Attribute other = kernel ? equations.local[kernels.size()].lookup(size)
                                  : Attribute())
    size = other;
  return size;
}

/// An argument's extent can give way to any size that the signature can state.
bool Translator::substituteGlobally(Attribute first, Attribute second) {
  auto rank = [&](Attribute size) {
    return extents.contains(size) ? extents.find(size) - extents.begin() : -1;
  };
  if (rank(first) < rank(second))
    std::swap(first, second);
  second = unfold(second);
  bool isStatable =
      !second
           .walk([&](SizeSymbolAttr symbol) {
             auto arg = dyn_cast_if_present<BlockArgument>(
                 valueSymbols.lookup(symbol));
             bool isKnown = extents.contains(symbol) ||
                            (arg && arg.getOwner() == entry.getBody());
             return isKnown && symbol != first ? WalkResult::advance()
                                               : WalkResult::interrupt();
           })
           .wasInterrupted();
  if (hostBranches || rank(first) < 0 || !isStatable)
    return false;
  equations.global[first] = second;
  equations.local.clear();
  return true;
}

void Translator::requireEqual(Attribute first, Attribute second,
                              const Twine &message) {
  if (first == second ||
      (kernel && !kernel->checked.insert({first, second}).second))
    return;
  if (substituteGlobally(first, second))
    throw Restart();
  onHost([&] {
    Value a = valueOfSize(first), c = valueOfSize(second);
    return CheckOp::create(b, b.apply<EqOp>(a, c), message.str(),
                           ValueRange{a, c});
  });
}

void Translator::equate(Attribute first, Attribute second) {
  if (first == second)
    return;
  if (findSpan(first) || findSpan(second))
    fail("an axis along ",
         findSpan(first) && findSpan(second)
             ? "one span meets an axis along another"
             : "a span meets an axis that is not cut by it",
         ": ", sizeToString(first), " and ", sizeToString(second),
         "; index both with the same span, or line the axes up with None or "
         "keepdims=True");
  if (asConstant(first) && asConstant(second))
    fail("an axis of length ", sizeToString(first), " meets one of length ",
         sizeToString(second));
  if (substituteGlobally(first, second))
    throw Restart();
  // The plainer size stands for both, and so never one that holds the other. A
  // quotient is preferred because a reshape can merge it again.
  auto plainness = [](Attribute size) {
    auto expr = dyn_cast<SizeExprAttr>(size);
    int parts = 0;
    size.walk([&](SizeExprAttr) { --parts; });
    return std::tuple(asConstant(size).has_value(), parts,
                      expr && expr.getKind() == SizeKind::Div);
  };
  if (plainness(second) > plainness(first))
    std::swap(first, second);
  if (!kernel ||
      !equations.local[kernels.size()].insert({second, first}).second)
    fail("cannot tell that the lengths ", sizeToString(first), " and ",
         sizeToString(second), " are the same; use one of them for both");
  throw Restart();
}

Shape Translator::broadcastShapes(ShapeRef first, ShapeRef second) {
  for (auto [a, c] : llvm::zip(llvm::reverse(first), llvm::reverse(second))) {
    if (a == c || isOne(a) || isOne(c))
      continue;
    if (asConstant(a) && asConstant(c))
      fail("the shapes ", shapeText(first), " and ", shapeText(second),
           " do not broadcast");
    // An axis that is 1 in this call stretches, and the op is then made for
    // such calls.
    for (auto [one, other] : {std::pair(a, c), {c, a}}) {
      if (extents.lookup(one) && !extents.lookup(other)) {
        equations.global[one] = sizeOf(1);
        equations.local.clear();
        throw Restart();
      }
    }
    equate(a, c);
  }
  return *commonShape(first, second);
}

Value Translator::broadcastArray(Value value, ShapeRef shape) {
  // As in NumPy, a value may have more axes than its place if they are 1.
  ShapeRef own = shapeOf(value);
  while (own.size() > shape.size() && isOne(own.front()))
    own = own.drop_front();
  value = b.reshape(value, own);
  for (auto [from, to] : llvm::zip(llvm::reverse(own), llvm::reverse(shape)))
    if (isOne(to) && !asConstant(from) && !findSpan(from))
      equate(from, to);
  if (ShapeRef(broadcastShapes(own, shape)) != shape)
    fail("an array of shape ", shapeText(own),
         " does not fit a place of shape ", shapeText(shape),
         "; reduce it, or drop an axis of length 1 as in v[:, 0]");
  return b.broadcast(value, valueType(shape, elementOf(value)));
}

namespace {
/// A polynomial in values and sizes. Its numbers wrap, as the kernel's do.
class Polynomial {
public:
  using Factors = std::multiset<const void *>;
  struct Term {
    uint64_t weight = 0;
    /// The product of the factors, or null if one is a value.
    Attribute size;
  };

  /// `symbols` gives the symbol, if any, that stands for a value.
  Polynomial(MLIRContext *context, const Operand &operand,
             const DenseMap<Attribute, Value> &symbols, int depth = 0) {
    Attribute size = operand.number;
    Operation *op = operand.value ? operand.value.getDefiningOp() : nullptr;
    if (isa_and_present<CastOp>(op) &&
        op->getResult(0).getType().isSignlessInteger(64) &&
        op->getOperand(0).getType().isSignlessInteger(32)) {
      *this = Polynomial(context, op->getOperand(0), symbols, depth);
      return;
    }
    if (isa_and_present<ConstantOp, SizeOp>(op))
      size = op->getAttr("value");
    if (auto narrow = dyn_cast_if_present<IntegerAttr>(size))
      size = constantSize(context, narrow.getValue().getSExtValue());
    for (auto [symbol, value] : symbols)
      size = value == operand.value ? symbol : size;
    if (!size && op && depth < kMaxDepth)
      size = asQuotient(op, symbols, depth);
    auto expr = dyn_cast_if_present<SizeExprAttr>(size);
    auto inner =
        size ? ElementwiseOp() : dyn_cast_if_present<ElementwiseOp>(op);
    ElementwiseKind kind = expr    ? elementwiseKind(expr.getKind())
                           : inner ? inner.getKind()
                                   : ElementwiseKind::Cast;
    if (size && asConstant(size)) {
      terms[{}] = {uint64_t(*asConstant(size)), constantSize(context, 1)};
    } else if (kind > ElementwiseKind::Mul || depth == kMaxDepth) {
      terms[{size ? size.getAsOpaquePointer()
                  : operand.value.getAsOpaquePointer()}] = {1, size};
    } else {
      Polynomial lhs(context, expr ? Operand(expr.getLhs()) : op->getOperand(0),
                     symbols, depth + 1);
      Polynomial rhs(context, expr ? Operand(expr.getRhs()) : op->getOperand(1),
                     symbols, depth + 1);
      *this = kind == ElementwiseKind::Mul
                  ? lhs.times(rhs)
                  : lhs.plus(rhs, kind == ElementwiseKind::Add ? 1 : -1);
    }
  }

  Polynomial plus(const Polynomial &other, int sign) const {
    Polynomial sum = *this;
    for (const auto &[factors, term] : other.terms)
      sum.add(factors, term.weight * sign, term.size);
    return sum;
  }

  /// Nothing if a value is left in it.
  std::optional<Attribute> asSize(MLIRContext *context) const {
    SmallVector<Attribute> parts;
    for (const auto &[factors, term] : terms) {
      if (term.weight && !term.size)
        return std::nullopt;
      if (term.weight)
        parts.push_back(binarySize(
            SizeKind::Mul, term.size,
            constantSize(context, static_cast<int64_t>(term.weight))));
    }
    // The terms are held by address, which must not show in the result.
    llvm::sort(parts, [](Attribute a, Attribute c) {
      return sizeToString(a) < sizeToString(c);
    });
    Attribute sum = constantSize(context, 0);
    for (Attribute part : parts)
      sum = binarySize(SizeKind::Add, sum, part);
    return sum;
  }

private:
  static constexpr int kMaxDepth = 6;
  Polynomial() = default;

  /// The size that `op` gives, if it is a division or the like of two sizes.
  static Attribute asQuotient(Operation *op,
                              const DenseMap<Attribute, Value> &symbols,
                              int depth) {
    std::optional<SizeKind> kind =
        symbolizeSizeKind(op->getName().stripDialect());
    if (!kind || elementwiseKind(*kind) <= ElementwiseKind::Mul ||
        !op->getResult(0).getType().isSignlessInteger(64))
      return {};
    auto side = [&](unsigned index) {
      return Polynomial(op->getContext(), op->getOperand(index), symbols,
                        depth + 1)
          .asSize(op->getContext());
    };
    std::optional<Attribute> lhs = side(0), rhs = side(1);
    return lhs && rhs ? binarySize(*kind, *lhs, *rhs) : Attribute();
  }

  void add(const Factors &factors, uint64_t weight, Attribute size) {
    terms.try_emplace(factors, Term{0, size}).first->second.weight += weight;
  }

  Polynomial times(const Polynomial &other) const {
    Polynomial product;
    for (const auto &[first, a] : terms) {
      for (const auto &[second, c] : other.terms) {
        Factors both = first;
        both.insert(second.begin(), second.end());
        product.add(both, a.weight * c.weight,
                    a.size && c.size ? binarySize(SizeKind::Mul, a.size, c.size)
                                     : Attribute());
      }
    }
    return product;
  }

  std::map<Factors, Term> terms;
};
} // namespace

/// `stop - start` if that is a size, as for `i * 4` and `(i + 1) * 4`.
std::optional<Attribute> Translator::difference(const Number &stop,
                                                const Number &start) {
  MLIRContext *context = b.getContext();
  return Polynomial(context, stop.operand, valueSymbols)
      .plus(Polynomial(context, start.operand, valueSymbols), -1)
      .asSize(context);
}

} // namespace tilewright::frontend::python
