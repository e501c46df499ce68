//===- TileTypes.cpp - Tile, view and buffer types ------------------------===//

#include "dialect/tile/Print.h"
#include "dialect/tile/Size.h"

using namespace mlir;

namespace tilewright::tile {

bool isScalarType(Type type) {
  if (auto integer = dyn_cast<IntegerType>(type))
    return type.isSignlessInteger(1) ||
           (!integer.isSigned() &&
            llvm::is_contained({8U, 16U, 32U, 64U}, integer.getWidth()));
  return isFloat8(type) ||
         isa<SymbolType, Float16Type, BFloat16Type, Float32Type, Float64Type>(
             type);
}

bool isValueType(Type type) {
  return isa<TileType>(type) || isScalarType(type);
}

Type toType(MLIRContext *context, DType dtype) {
  Builder b(context);
  switch (dtype) {
  case DType::I1:
  case DType::I8:
  case DType::I16:
  case DType::I32:
  case DType::I64:
    return b.getIntegerType(bitWidth(dtype));
  case DType::U8:
  case DType::U16:
  case DType::U32:
  case DType::U64:
    return b.getIntegerType(bitWidth(dtype), /*isSigned=*/false);
  case DType::F8E4M3FN:
    return b.getType<Float8E4M3FNType>();
  case DType::F8E5M2:
    return b.getType<Float8E5M2Type>();
  case DType::F16:
    return b.getF16Type();
  case DType::BF16:
    return b.getBF16Type();
  case DType::F32:
    return b.getF32Type();
  case DType::F64:
    return b.getF64Type();
  }
  llvm_unreachable("every type is handled");
}

DType toDType(Type element) {
  for (size_t index = 0; index < kDTypes.size(); ++index)
    if (auto dtype = static_cast<DType>(index);
        toType(element.getContext(), dtype) == element)
      return dtype;
  llvm::reportFatalInternalError("this is not a concrete element type");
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
  else if (elementOf(type).isUnsignedInteger())
    os << "u" << elementOf(type).getIntOrFloatBitWidth();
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

Type SymbolType::parse(AsmParser &parser) {
  std::ignore = leaveToFrontEnd(parser);
  return {};
}
Type TileType::parse(AsmParser &parser) { return SymbolType::parse(parser); }
Type BufferType::parse(AsmParser &parser) { return SymbolType::parse(parser); }
Type ViewType::parse(AsmParser &parser) { return SymbolType::parse(parser); }

void SymbolType::print(AsmPrinter &printer) const {
  printer << "<" << getName().getValue() << ">";
}

static void printWithLayout(AsmPrinter &printer, Type type, LayoutAttr layout) {
  printer << "<" << bodyToString(type);
  if (layout)
    printer << ", " << Attribute(layout);
  printer << ">";
}

void TileType::print(AsmPrinter &printer) const {
  printWithLayout(printer, *this, getLayout());
}

void BufferType::print(AsmPrinter &printer) const {
  printWithLayout(printer, *this, getLayout());
}

void ViewType::print(AsmPrinter &printer) const {
  printWithLayout(printer, *this, {});
}

void printShortType(AsmPrinter &printer, Type type) {
  printer << keywordOf(type);
  TypeSwitch<Type>(type)
      .Case<TileType, ViewType, BufferType>(
          [&](auto shaped) { shaped.print(printer); })
      .Default([&](Type scalar) { printer << bodyToString(scalar); });
}

} // namespace tilewright::tile
