//===- TileDialect.cpp - The dialect and its attributes -------------------===//

#include "dialect/Tile.h"

using namespace mlir;
using namespace tilewright::tile;

template <typename T>
static FailureOr<SmallVector<T>> parseList(AsmParser &parser) {
  SmallVector<T> items;
  auto parseItem = [&]() -> ParseResult {
    FailureOr<T> item = FieldParser<T>::parse(parser);
    if (failed(item))
      return failure();
    items.push_back(*item);
    return success();
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseItem))
    return failure();
  return items;
}

template <typename T>
static void printList(AsmPrinter &printer, ArrayRef<T> items) {
  printer << "[";
  llvm::interleaveComma(items, printer,
                        [&](T item) { printer.printStrippedAttrOrType(item); });
  printer << "]";
}

#include "dialect/TileDialect.cpp.inc"
#include "dialect/TileEnums.cpp.inc"
#include "dialect/TileInterfaces.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "dialect/TileAttrs.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialect/TileTypes.cpp.inc"

namespace {
/// Layouts are long and repeat, so they print once, as aliases.
struct TileAsmInterface : OpAsmDialectInterface {
  using OpAsmDialectInterface::getAlias;
  using OpAsmDialectInterface::OpAsmDialectInterface;
  AliasResult getAlias(Attribute attribute, raw_ostream &os) const override {
    if (!isa<LayoutAttr>(attribute))
      return AliasResult::NoAlias;
    os << "layout";
    return AliasResult::FinalAlias;
  }
};
} // namespace

void TileDialect::registerTypesAndAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialect/TileAttrs.cpp.inc"
      >();
  addTypes<
#define GET_TYPEDEF_LIST
#include "dialect/TileTypes.cpp.inc"
      >();
}

void TileDialect::initialize() {
  registerTypesAndAttributes();
  registerOps();
  addInterfaces<TileAsmInterface>();
}

Operation *TileDialect::materializeConstant(OpBuilder &builder, Attribute value,
                                            Type type, Location loc) {
  if (!isScalarType(type) || !isa<IntegerAttr, FloatAttr>(value))
    return nullptr;
  return ConstantOp::create(builder, loc, type, value);
}
