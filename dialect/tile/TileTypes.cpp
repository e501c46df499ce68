//===- TileTypes.cpp - Tile, view and buffer types ------------------------===//

#include "dialect/tile/Size.h"
#include "dialect/Syntax.h"

using namespace mlir;

namespace tilewright::tile {

bool isScalarType(Type type) {
  if (auto integer = dyn_cast<IntegerType>(type))
    return integer.isSignless() &&
           llvm::is_contained({1U, 8U, 16U, 32U, 64U}, integer.getWidth());
  return isa<SymbolType, Float16Type, BFloat16Type, Float32Type, Float64Type>(
      type);
}

bool isValueType(Type type) {
  return isa<TileType>(type) || isScalarType(type);
}

ShapeRef shapeOf(Type type) {
  return TypeSwitch<Type, ShapeRef>(type)
      .Case<TileType, ViewType, BufferType>(
          [](auto shaped) { return shaped.getShape(); })
      .Default(ShapeRef());
}

Type elementOf(Type type) {
  return TypeSwitch<Type, Type>(type)
      .Case<TileType, ViewType, BufferType>(
          [](auto shaped) { return shaped.getElementType(); })
      .Default(type);
}

Type valueType(ShapeRef shape, Type element) {
  if (shape.empty())
    return element;
  return TileType::get(element.getContext(), shape, element, {});
}

Type withElement(Type type, Type element) {
  auto tile = dyn_cast<TileType>(type);
  if (!tile)
    return element;
  return TileType::get(type.getContext(), tile.getShape(), element,
                       tile.getLayout());
}

/// "4 x D x f32"
static std::string bodyToString(Type type) {
  std::string text;
  llvm::raw_string_ostream os(text);
  auto view = dyn_cast<ViewType>(type);
  for (auto [axis, extent] : llvm::enumerate(shapeOf(type)))
    os << (view && view.folds(axis) ? "..." : "") << sizeToString(extent)
       << " x ";
  if (auto symbol = dyn_cast<SymbolType>(elementOf(type)))
    os << symbol.getName().getValue();
  else
    os << elementOf(type);
  return text;
}

static StringRef keywordOf(Type type) {
  return TypeSwitch<Type, StringRef>(type)
      .Case<TileType, ViewType, BufferType>(
          [](auto shaped) { return shaped.getMnemonic(); })
      .Default(StringRef());
}

std::string describe(Type type) {
  StringRef keyword = keywordOf(type);
  if (keyword.empty())
    return "'" + bodyToString(type) + "'";
  return "'" + keyword.str() + "<" + bodyToString(type) + ">'";
}

static ParseResult checkElementType(AsmParser &parser, SMLoc loc, Type type) {
  if (isScalarType(type))
    return success();
  return parser.emitError(loc)
         << type << " is not an element type; those are i1, i8, i16, i32, "
         << "i64, f16, bf16, f32 and f64";
}

/// Whether `name` is a shape written as in other dialects, such as `BxDxf32`.
static bool lacksSpaces(StringRef name) {
  StringRef last = name.rsplit('x').second;
  return (last.size() == 1 && llvm::isUpper(last.front())) ||
         llvm::is_contained(
             {"i1", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64"},
             last);
}

/// Parses `<4 x D x f32`. Only a view passes `foldMask`.
static ParseResult parseBody(AsmParser &parser, Shape &shape, Type &element,
                             unsigned *foldMask) {
  if (parser.parseLess())
    return failure();
  while (true) {
    SMLoc loc = parser.getCurrentLocation();
    // MLIR would read a parenthesis as the start of a function type.
    if (peek(parser) != '(')
      if (OptionalParseResult type = parser.parseOptionalType(element);
          type.has_value())
        return failure(*type || checkElementType(parser, loc, element));

    if (foldMask && succeeded(parser.parseOptionalEllipsis()))
      *foldMask |= 1U << shape.size();
    Attribute extent = parser.getBuilder().getUnitAttr();
    if ((!foldMask || parser.parseOptionalQuestion()) &&
        parseSize(parser, extent))
      return failure();

    if (peek(parser) != 'x') {
      auto symbol = dyn_cast<SizeSymbolAttr>(extent);
      if (!symbol)
        return parser.emitError(parser.getCurrentLocation(),
                                "expected 'x' and then an element type");
      if (lacksSpaces(symbol.getName()))
        return parser.emitError(loc)
               << symbol.getName().getValue() << " reads as one name; put "
               << "spaces around each 'x'";
      element = SymbolType::get(parser.getContext(), symbol.getName());
      return success();
    }
    if (asConstant(extent).value_or(0) < 0)
      return parser.emitError(loc, "an extent cannot be negative");
    if (shape.size() == kMaxRank)
      return parser.emitError(loc) << "the limit is " << kMaxRank << " axes";
    shape.push_back(extent);
    if (parser.parseXInDimensionList())
      return failure();
  }
}

Type SymbolType::parse(AsmParser &parser) {
  StringRef name;
  if (parser.parseLess() || parser.parseKeyword(&name) || parser.parseGreater())
    return {};
  return get(parser.getContext(), parser.getBuilder().getStringAttr(name));
}

void SymbolType::print(AsmPrinter &printer) const {
  printer << "<" << getName().getValue() << ">";
}

template <typename ShapedType>
static Type parseWithLayout(AsmParser &parser) {
  SMLoc loc = parser.getCurrentLocation();
  Shape shape;
  Type element;
  LayoutAttr layout;
  if (parseBody(parser, shape, element, nullptr) ||
      (succeeded(parser.parseOptionalComma()) &&
       parser.parseAttribute(layout)) ||
      parser.parseGreater())
    return {};
  if (shape.empty()) {
    parser.emitError(loc, "a tile needs at least one axis; for a scalar, "
                          "write the element type alone");
    return {};
  }
  if (std::is_same_v<ShapedType, BufferType> && !layout) {
    parser.emitError(loc, "a buffer needs a layout");
    return {};
  }
  return ShapedType::get(parser.getContext(), shape, element, layout);
}

static void printWithLayout(AsmPrinter &printer, Type type, LayoutAttr layout) {
  printer << "<" << bodyToString(type);
  if (layout)
    printer << ", " << Attribute(layout);
  printer << ">";
}

Type TileType::parse(AsmParser &parser) {
  return parseWithLayout<TileType>(parser);
}
void TileType::print(AsmPrinter &printer) const {
  printWithLayout(printer, *this, getLayout());
}

Type BufferType::parse(AsmParser &parser) {
  return parseWithLayout<BufferType>(parser);
}
void BufferType::print(AsmPrinter &printer) const {
  printWithLayout(printer, *this, getLayout());
}

Type ViewType::parse(AsmParser &parser) {
  Shape shape;
  Type element;
  unsigned foldMask = 0;
  if (parseBody(parser, shape, element, &foldMask) || parser.parseGreater())
    return {};
  return get(parser.getContext(), shape, element, foldMask);
}
void ViewType::print(AsmPrinter &printer) const {
  printWithLayout(printer, *this, {});
}

ParseResult parseShortType(AsmParser &parser, Type &type) {
  SMLoc loc = parser.getCurrentLocation();
  if (OptionalParseResult parsed = parser.parseOptionalType(type);
      parsed.has_value())
    return failure(*parsed || checkElementType(parser, loc, elementOf(type)));
  StringRef keyword;
  if (parser.parseOptionalKeyword(&keyword))
    return parser.emitError(loc, "expected a type");
  if (keyword == TileType::getMnemonic())
    type = TileType::parse(parser);
  else if (keyword == ViewType::getMnemonic())
    type = ViewType::parse(parser);
  else if (keyword == BufferType::getMnemonic())
    type = BufferType::parse(parser);
  else
    type = SymbolType::get(parser.getContext(),
                           parser.getBuilder().getStringAttr(keyword));
  return success(type != nullptr);
}

void printShortType(AsmPrinter &printer, Type type) {
  printer << keywordOf(type);
  TypeSwitch<Type>(type)
      .Case<TileType, ViewType, BufferType>(
          [&](auto shaped) { shaped.print(printer); })
      .Default([&](Type scalar) { printer << bodyToString(scalar); });
}

} // namespace tilewright::tile
