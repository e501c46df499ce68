//===- Attributes.cpp - Types, attributes and locations -------------------===//

#include "frontend/text/Parser.h"

#include "dialect/tile/Size.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::text {

/// Of an attribute, once its aliases are written out.
static constexpr size_t kMaxDepth = 300, kMaxParts = 1 << 22;

/// Whether MLIR has a type of this name, which is then no symbol's.
static bool isForeignType(StringRef word) {
  StringRef width =
      word.drop_front(word.starts_with("s") || word.starts_with("u"));
  return (width.consume_front("i") && !width.empty() &&
          llvm::all_of(width, llvm::isDigit)) ||
         word.starts_with("f8E") || word.starts_with("f6E") ||
         word.starts_with("f4E") ||
         llvm::is_contained({"index", "none", "tf32", "f80", "f128", "tensor",
                             "memref", "vector", "tuple", "complex"},
                            word);
}

/// An element type's name, or anything that starts with `!`.
Type Parser::tryBuiltinType() {
  Location loc = lex.loc();
  StringRef word = lex.peekWord();
  // Released op files may have symbols of names such as u8.
  if (std::optional<DType> dtype = parseDType(word);
      dtype && !(isUnsigned(*dtype) && symbols.contains(word)) &&
      lex.tryWord(word))
    return toType(context, *dtype);
  // MLIR's own printer writes u8 as ui8.
  if (std::optional<DType> dtype = parseDType(("u" + word.substr(2)).str());
      dtype && word.starts_with("ui") && lex.tryWord(word))
    return toType(context, *dtype);
  if (isForeignType(word))
    refuse(loc, "'", word, "' is not an element type; those are ",
           llvm::join(llvm::map_range(kDTypes,
                                      [](const DTypeInfo &each) {
                                        return StringRef(each.name);
                                      }),
                      ", "));
  if (lex.peek() != '!')
    return {};
  StringRef name = lex.name('!', "a type"), kind = name;
  if (name == "!tile.ring")
    return RingType::get(context);
  if (name == "!tile.token")
    return TokenType::get(context);
  // MLIR lets `!tile.view<...>` be written `!tile<view<...>>` too.
  bool isWrapped = name == "!tile" && lex.tryText("<");
  if (isWrapped)
    kind = lex.word("a type");
  if ((isWrapped || kind.consume_front("!tile.")) &&
      llvm::is_contained({"tile", "view", "buffer", "type"}, kind)) {
    Type type;
    if (kind == "type") {
      lex.expect("<");
      type = SymbolType::get(context, nameAttr(lex.word("the name of a type")));
      lex.expect(">");
    } else {
      type = parseShapedType(kind);
    }
    if (isWrapped)
      lex.expect(">");
    return type;
  }
  auto alias = dyn_cast_if_present<TypeAttr>(aliases.lookup(name).value);
  if (!alias)
    refuse(loc, "no type ", name, " is defined before this");
  return alias.getValue();
}

/// Whether `name` is a shape written as in other dialects, such as `BxDxf32`.
static bool lacksSpaces(StringRef name) {
  StringRef last = name.rsplit('x').second;
  return (last.size() == 1 && llvm::isUpper(last.front())) || parseDType(last);
}

Type Parser::parseShapedType(StringRef kind) {
  Lexer::Nested nested(lex);
  Location whole = lex.loc();
  bool isView = kind == "view";
  Shape shape;
  Type element;
  unsigned foldMask = 0;
  lex.expect("<");
  while (true) {
    Location loc = lex.loc();
    if ((element = tryBuiltinType())) {
      if (!isScalarType(element))
        refuse(loc, describe(element), " is not an element type");
      break;
    }
    if (isView && lex.tryText("..."))
      foldMask |= 1U << shape.size();
    Attribute size = isView && lex.tryText("?") ? b.getUnitAttr() : parseSize();
    if (lex.peek() != 'x') {
      auto symbol = dyn_cast<SizeSymbolAttr>(size);
      if (!symbol)
        lex.expected("'x' and then an element type");
      if (lacksSpaces(symbol.getName()))
        refuse(loc, symbol.getName().getValue(),
               " reads as one name; put spaces around each 'x'");
      element = SymbolType::get(context, symbol.getName());
      break;
    }
    if (asConstant(size).value_or(0) < 0)
      refuse(loc, "an extent cannot be negative");
    if (shape.size() == kMaxRank)
      refuse(loc, "the limit is ", kMaxRank, " axes");
    shape.push_back(size);
    lex.expect("x");
  }
  LayoutAttr layout;
  if (Location loc = lex.loc();
      !isView && lex.tryText(",") &&
      !(layout = dyn_cast<LayoutAttr>(parseAttribute())))
    refuse(loc, "expected a layout");
  lex.expect(">");
  if (isView)
    return ViewType::get(context, shape, element, foldMask);
  if (shape.empty())
    refuse(whole, "a tile needs at least one axis; for a scalar, write the "
                  "element type alone");
  if (kind == "tile")
    return TileType::get(context, shape, element, layout);
  if (!layout)
    refuse(whole, "a buffer needs a layout");
  return BufferType::get(context, shape, element, layout);
}

Type Parser::parseType() {
  if (Type type = tryBuiltinType())
    return type;
  StringRef word = lex.word("a type");
  if (llvm::is_contained({"tile", "view", "buffer"}, word))
    return parseShapedType(word);
  return SymbolType::get(context, nameAttr(word));
}

/// One type, or any number in parentheses.
SmallVector<Type> Parser::parseTypes() {
  if (lex.peek() != '(')
    return {parseType()};
  SmallVector<Type> types;
  lex.list("(", ")", [&] { types.push_back(parseType()); });
  return types;
}

void Parser::parseAttributes(NamedAttrList &attributes) {
  lex.list("{", "}", [&] {
    Location loc = lex.loc();
    std::string name = lex.peek() == '"'
                           ? lex.string()
                           : lex.word("the name of an attribute").str();
    if (name.empty() ||
        attributes.set(name,
                       lex.tryText("=") ? parseAttribute() : b.getUnitAttr()))
      refuse(loc, "each attribute needs a name of its own");
  });
}

Attribute Parser::parseNumberAttribute() {
  Location loc = lex.loc();
  bool negative = lex.tryText("-"), isBits = lex.startsWith("0x");
  if (!lex.atNumber())
    lex.expected("a number");
  Attribute number = lex.number(
      negative,
      /*mayBeU64=*/lex.rest().ltrim("0123456789").starts_with(" : ui64"));
  if (!lex.tryText(":"))
    return number;
  Type type = parseType();
  if (!type.isIntOrFloat() || (type.isInteger() && isa<FloatAttr>(number)))
    refuse(loc, "this number cannot be a ", describe(type));
  if (isBits && isa<FloatType>(type))
    return toAttribute(
        fromBits(cast<IntegerAttr>(number).getInt(), ScalarType(type)), type);
  return toAttribute(toScalar(number, type), type);
}

/// After `#tile.`. All but two are lists of fields.
Attribute Parser::parseDialectAttribute(StringRef name) {
  Location loc = lex.loc();
  if (name == "size" || name == "symbol" || name == "range") {
    lex.expect("<");
    Attribute result;
    if (name == "range") {
      int64_t min = lex.integer();
      lex.expectWord("to");
      int64_t max = lex.integer();
      lex.expectWord("by");
      result = RangeAttr::get(context, min, max, lex.integer());
    } else {
      result =
          name == "size" ? parseSize() : symbolSize(nameAttr(lex.string()));
    }
    lex.expect(">");
    return result;
  }

  NamedAttrList fields;
  lex.list("<", ">", [&] {
    StringRef key = lex.word("the name of a field");
    lex.expect("=");
    SmallVector<Attribute> axes;
    if (key == "axes")
      lex.list("[", "]", [&] {
        axes.push_back(lex.peek() == '<' ? parseDialectAttribute("strides")
                                         : parseAttribute());
      });
    fields.set(key, key == "axes"   ? b.getArrayAttr(axes)
                    : key == "role" ? nameAttr(lex.word("a role"))
                                    : parseAttribute());
  });
  auto checked = [&]<typename Attr>(Attribute value, StringRef key) {
    if (!isa_and_present<Attr>(value))
      refuse(loc, "this needs a valid '", key, "'");
    return cast<Attr>(value);
  };
  auto get = [&]<typename Attr>(StringRef key) {
    return checked.template operator()<Attr>(fields.get(key), key);
  };
  auto integer = [&](StringRef key) {
    return static_cast<int>(get.operator()<IntegerAttr>(key).getInt());
  };
  auto flag = [&](StringRef key) {
    return fields.get(key) && get.operator()<BoolAttr>(key).getValue();
  };
  auto text = [&](StringRef key) { return get.operator()<StringAttr>(key); };
  auto maybeText = [&](StringRef key) {
    return fields.get(key) ? text(key) : StringAttr();
  };
  auto list = [&](StringRef key) { return get.operator()<ArrayAttr>(key); };
  auto integers = [&](StringRef key) {
    return llvm::map_to_vector(list(key), [&](Attribute each) {
      return checked.operator()<IntegerAttr>(each, key).getInt();
    });
  };

  if (name == "choice")
    return ChoiceAttr::get(context, text("name"), list("values"),
                           fields.get("preferred"));
  if (name == "parameter") {
    std::optional<Role> role = symbolizeRole(text("role").getValue());
    if (!role)
      refuse(loc, "a role is in, inout or out");
    return ParamAttr::get(context, text("name"), *role, flag("optional"),
                          maybeText("reuses"), maybeText("binds"),
                          fields.get("defaultValue"));
  }
  if (name == "strides")
    return StridesAttr::get(context,
                            fields.get("levels") ? integer("levels") : 1,
                            flag("unit"), integer("divisor"));
  if (name == "view_facts")
    return ViewFactsAttr::get(
        context, integer("alignment"),
        llvm::map_to_vector(list("axes"),
                            [&](Attribute each) {
                              return checked.operator()<StridesAttr>(each,
                                                                     "axes");
                            }),
        flag("reused"), flag("mappable"));
  if (name == "layout")
    return LayoutAttr::get(context, integers("registers"), integers("lanes"),
                           integers("warps"), integers("blocks"));
  if (name != "target")
    refuse(loc, "there is no attribute #tile.", name);
  StringRef arch = text("arch").getValue();
  require(TargetAttr::verify([&] { return emitError(loc); }, arch,
                             integer("shared"), integer("cluster")));
  return TargetAttr::get(context, arch, integer("shared"), integer("cluster"));
}

Attribute Parser::parseAttribute() {
  Location loc = lex.loc();
  llvm::SaveAndRestore nested(attributeDepth, attributeDepth + 1);
  Alias alias = aliases.lookup(lex.peekName('#'));
  extent.depth = std::max(extent.depth, attributeDepth + alias.depth);
  extent.parts += 1 + alias.parts;
  if (extent.depth > kMaxDepth)
    refuse(loc, "brackets are nested more than ", kMaxDepth, " deep");
  if (extent.parts > kMaxParts)
    refuse(loc, "with its aliases written out, this has more than ", kMaxParts,
           " parts");

  SmallVector<Attribute> items;
  switch (NamedAttrList fields; lex.peek()) {
  case '"':
    return nameAttr(lex.string());
  case '@':
    return FlatSymbolRefAttr::get(nameAttr(lex.symbol()));
  case '[':
    lex.list("[", "]", [&] { items.push_back(parseAttribute()); });
    return b.getArrayAttr(items);
  case '{':
    parseAttributes(fields);
    return fields.getDictionary(context);
  case '(': {
    SmallVector<Type> inputs = parseTypes();
    lex.expect("->");
    return TypeAttr::get(b.getFunctionType(inputs, parseTypes()));
  }
  case '#': {
    StringRef name = lex.name('#', "an attribute");
    if (name == "#tile" && lex.tryText("<")) {
      Attribute wrapped = parseDialectAttribute(lex.word("an attribute"));
      lex.expect(">");
      return wrapped;
    }
    if (!alias.value && !name.consume_front("#tile."))
      refuse(loc, "no attribute ", name, " is defined before this");
    return alias.value ? alias.value : parseDialectAttribute(name);
  }
  default:
    break;
  }
  if (lex.atNumber() || lex.peek() == '-')
    return parseNumberAttribute();
  if (Type type = tryBuiltinType())
    return TypeAttr::get(type);
  StringRef word = lex.word("an attribute");
  if (word == "true" || word == "false")
    return b.getBoolAttr(word == "true");
  if (word == "unit")
    return b.getUnitAttr();
  if (word == "loc") {
    lex.expect("(");
    LocationAttr result = parseLocation();
    lex.expect(")");
    return result;
  }
  if (word != "array")
    refuse(loc, "an op file cannot use ", word);
  lex.expect("<");
  Type element = parseType();
  bool isBool = element.isInteger(1);
  SmallVector<int64_t> numbers;
  for (bool more = lex.tryText(":"); more; more = lex.tryText(","))
    numbers.push_back(isBool ? lex.word("true or false") == "true"
                             : lex.integer());
  lex.expect(">");
  if (isBool)
    return b.getDenseBoolArrayAttr(
        SmallVector<bool>(numbers.begin(), numbers.end()));
  if (element.isInteger(64))
    return b.getDenseI64ArrayAttr(numbers);
  return b.getDenseI32ArrayAttr(
      SmallVector<int32_t>(numbers.begin(), numbers.end()));
}

/// Of one that is made of several, the first is kept.
LocationAttr Parser::parseLocation() {
  Lexer::Nested nested(lex);
  Location here = lex.loc();
  if (lex.tryWord("unknown"))
    return UnknownLoc::get(context);
  if (lex.peek() == '#') {
    auto known = dyn_cast<LocationAttr>(parseAttribute());
    if (!known)
      refuse(here, "expected a location");
    return known;
  }
  LocationAttr first;
  if (lex.tryWord("fused")) {
    if (lex.tryText("<")) {
      parseAttribute();
      lex.expect(">");
    }
    lex.list("[", "]", [&] {
      LocationAttr each = parseLocation();
      first = first ? first : each;
    });
    return first ? Location(first) : here;
  }
  if (lex.tryWord("callsite")) {
    lex.expect("(");
    first = parseLocation();
    lex.expectWord("at");
    parseLocation();
    lex.expect(")");
    return first;
  }
  StringAttr name = nameAttr(lex.string());
  if (lex.tryText(":")) {
    auto line = static_cast<unsigned>(lex.integer());
    first =
        FileLineColLoc::get(name, line, lex.tryText(":") ? lex.integer() : 0);
    // The end of a range.
    if (lex.tryWord("to")) {
      if (lex.peek() != ':')
        lex.integer();
      lex.expect(":");
      lex.integer();
    }
    return first;
  }
  if (!lex.tryText("("))
    return NameLoc::get(name);
  first = parseLocation();
  lex.expect(")");
  return NameLoc::get(name, first);
}

bool Parser::atLocation() const {
  return lex.peekWord() == "loc" &&
         lex.rest().drop_front(3).ltrim().starts_with("(");
}

LocationAttr Parser::parseTrailingLocation() {
  if (!atLocation())
    return {};
  Location here = lex.loc();
  lex.expect("loc");
  lex.expect("(");
  LocationAttr loc;
  // The printer defines these aliases at the end of the file.
  if (lex.peek() == '#') {
    loc = OpaqueLoc::get(laterLocations.size(), TypeID::get<Attribute>(), here);
    laterLocations.push_back(lex.name('#', "a location"));
  } else {
    loc = parseLocation();
  }
  lex.expect(")");
  return loc;
}

void Parser::resolveLocations(Block &block) {
  if (laterLocations.empty())
    return;
  auto known = llvm::map_to_vector(laterLocations, [&](StringRef name) {
    auto loc = dyn_cast_if_present<LocationAttr>(aliases.lookup(name).value);
    if (!loc)
      refuse(lex.locOf(name.begin()), name, " is not a location");
    return Location(loc);
  });
  auto resolve = [&](auto &&owner) {
    if (auto later = dyn_cast<OpaqueLoc>(owner.getLoc()))
      owner.setLoc(known[later.getUnderlyingLocation()]);
  };
  block.walk([&](Operation *op) { resolve(*op); });
  block.walk(
      [&](Block *inner) { llvm::for_each(inner->getArguments(), resolve); });
}

} // namespace tilewright::frontend::text
