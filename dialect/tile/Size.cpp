//===- Size.cpp - Size expressions ----------------------------------------===//

#include "dialect/tile/Size.h"

#include "dialect/tile/Print.h"

using namespace mlir;

namespace tilewright::tile {

Attribute constantSize(MLIRContext *context, int64_t value) {
  return IntegerAttr::get(IntegerType::get(context, 64), value);
}

Attribute symbolSize(StringAttr name) {
  return SizeSymbolAttr::get(name.getContext(), name);
}

ElementwiseKind elementwiseKind(SizeKind kind) {
  using K = ElementwiseKind;
  constexpr std::array kinds = {K::Add, K::Sub,     K::Mul, K::Div,
                                K::Rem, K::CeilDiv, K::Min, K::Max};
  return kinds[static_cast<size_t>(kind)];
}

static int64_t apply(MLIRContext *context, SizeKind kind, int64_t a,
                     int64_t b) {
  ScalarType i64(IntegerType::get(context, 64));
  std::array<Scalar, 2> operands = {{{.integer = a}, {.integer = b}}};
  return evaluate(elementwiseKind(kind), i64, i64, operands.data()).integer;
}

Attribute binarySize(SizeKind kind, Attribute lhs, Attribute rhs) {
  MLIRContext *context = lhs.getContext();
  std::optional<int64_t> a = asConstant(lhs), b = asConstant(rhs);
  if (a && b)
    return constantSize(context, apply(context, kind, *a, *b));
  bool sum = kind == SizeKind::Add, product = kind == SizeKind::Mul;
  // Constants go last, so that `2 * D` and `D * 2` are one size.
  if (a && (sum || product))
    return binarySize(kind, rhs, lhs);
  bool quotient = kind == SizeKind::Div || kind == SizeKind::CeilDiv;
  if ((b == 0 && (sum || kind == SizeKind::Sub)) ||
      (b == 1 && (product || quotient)))
    return lhs;
  return SizeExprAttr::get(context, kind, lhs, rhs);
}

bool isSize(Attribute attribute) {
  if (auto expr = dyn_cast<SizeExprAttr>(attribute))
    return isSize(expr.getLhs()) && isSize(expr.getRhs());
  return isa<SizeSymbolAttr>(attribute) || asConstant(attribute);
}

std::optional<int64_t> asConstant(Attribute size) {
  auto integer = dyn_cast<IntegerAttr>(size);
  if (!integer || !integer.getType().isSignlessInteger(64))
    return std::nullopt;
  return integer.getInt();
}

bool isNeverNegative(Attribute size) {
  auto expr = dyn_cast<SizeExprAttr>(size);
  if (!expr)
    return asConstant(size).value_or(0) >= 0;
  bool left = isNeverNegative(expr.getLhs()),
       right = isNeverNegative(expr.getRhs());
  if (expr.getKind() == SizeKind::Max)
    return left || right;
  return expr.getKind() == SizeKind::Rem
             ? right
             : expr.getKind() != SizeKind::Sub && left && right;
}

Attribute productOf(MLIRContext *context, ShapeRef sizes) {
  Attribute product = constantSize(context, 1);
  for (Attribute size : sizes)
    product = binarySize(SizeKind::Mul, product, size);
  return product;
}

Attribute substitute(Attribute size,
                     function_ref<Attribute(StringAttr)> replace) {
  if (auto expr = dyn_cast<SizeExprAttr>(size))
    return binarySize(expr.getKind(), substitute(expr.getLhs(), replace),
                      substitute(expr.getRhs(), replace));
  if (auto symbol = dyn_cast<SizeSymbolAttr>(size))
    if (Attribute replacement = replace(symbol.getName()))
      return replacement;
  return size;
}

int64_t evaluateSize(Attribute size,
                     function_ref<int64_t(StringAttr)> valueOf) {
  if (auto expr = dyn_cast<SizeExprAttr>(size))
    return apply(size.getContext(), expr.getKind(),
                 evaluateSize(expr.getLhs(), valueOf),
                 evaluateSize(expr.getRhs(), valueOf));
  if (auto symbol = dyn_cast<SizeSymbolAttr>(size))
    return valueOf(symbol.getName());
  return cast<IntegerAttr>(size).getInt();
}

void forEachSymbol(Attribute size, function_ref<void(StringAttr)> visit) {
  size.walk([&](SizeSymbolAttr symbol) { visit(symbol.getName()); });
}

/// Infix operators bind with strength 1 or 2; anything else with 3.
static int strengthOf(Attribute size) {
  auto expr = dyn_cast<SizeExprAttr>(size);
  if (!expr || expr.getKind() > SizeKind::Div)
    return 3;
  return expr.getKind() >= SizeKind::Mul ? 2 : 1;
}

std::string sizeToString(Attribute size) {
  if (auto symbol = dyn_cast<SizeSymbolAttr>(size))
    return symbol.getName().str();
  if (std::optional<int64_t> value = asConstant(size))
    return std::to_string(*value);
  auto expr = dyn_cast<SizeExprAttr>(size);
  if (!expr)
    return "?";
  std::string lhs = sizeToString(expr.getLhs());
  std::string rhs = sizeToString(expr.getRhs());
  int strength = strengthOf(size);
  if (strength == 3)
    return stringifySizeKind(expr.getKind()).str() + "(" + lhs + ", " + rhs +
           ")";
  if (strengthOf(expr.getLhs()) < strength)
    lhs = "(" + lhs + ")";
  if (strengthOf(expr.getRhs()) <= strength)
    rhs = "(" + rhs + ")";
  return lhs + " " + "+-*/"[static_cast<int>(expr.getKind())] + " " + rhs;
}

SmallVector<int64_t, 4> staticShape(ShapeRef shape) {
  return llvm::map_to_vector<4>(
      shape, [](Attribute size) { return cast<IntegerAttr>(size).getInt(); });
}

Shape constantShape(MLIRContext *context, ArrayRef<int64_t> shape) {
  return llvm::map_to_vector<4>(
      shape, [&](int64_t extent) { return constantSize(context, extent); });
}

namespace {
/// A fraction of products of sizes.
struct Monomial {
  std::array<uint64_t, 2> constant = {1, 1};
  llvm::SmallDenseMap<Attribute, int> powers;

  void multiply(Attribute size, bool divide) {
    auto expr = dyn_cast<SizeExprAttr>(size);
    if (std::optional<int64_t> value = asConstant(size)) {
      constant[divide] *= *value;
    } else if (expr && strengthOf(expr) == 2) {
      multiply(expr.getLhs(), divide);
      multiply(expr.getRhs(), divide != (expr.getKind() == SizeKind::Div));
    } else {
      powers[size] += divide ? -1 : 1;
    }
  }
};
} // namespace

bool sameElementCount(ShapeRef a, ShapeRef b) {
  Monomial ratio;
  for (Attribute size : a)
    ratio.multiply(size, false);
  for (Attribute size : b)
    ratio.multiply(size, true);
  return ratio.constant[0] == ratio.constant[1] &&
         llvm::all_of(ratio.powers, [](auto entry) { return !entry.second; });
}

Attribute SizeExprAttr::parse(AsmParser &parser, Type) {
  std::ignore = leaveToFrontEnd(parser);
  return {};
}

void SizeExprAttr::print(AsmPrinter &printer) const {
  printer << "<" << sizeToString(*this) << ">";
}

} // namespace tilewright::tile
