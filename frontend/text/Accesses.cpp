//===- Accesses.cpp - Load, store, gather, scatter and atomic -------------===//

#include "frontend/text/Parser.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::text {

/// `[i, j]`, with one index for each axis of `source`. Given `runs`, an index
/// may be an offset: `%at:`, or `:` for 0.
Values Parser::parseIndices(Value source, SmallVectorImpl<bool> *runs) {
  Location loc = lex.loc();
  Values indices;
  lex.list("[", "]", [&] {
    indices.push_back(runs && lex.peek() == ':' ? b.index(0) : parseIndex());
    if (runs)
      runs->push_back(lex.tryText(":"));
  });
  if (indices.size() != shapeOf(source).size())
    refuse(loc, "a ", describe(source.getType()), " takes ",
           shapeOf(source).size(), " indices, but was given ", indices.size());
  return indices;
}

/// `%view[indices]` and, for a load or a store, `along [...]`.
Place Parser::parsePlace(bool isBlock) {
  Location loc = b.getLoc();
  Place place = {.view = parseView()};
  place.indices = parseIndices(place.view, isBlock ? nullptr : &place.runs);
  if (!isBlock)
    return place;
  if (!llvm::all_of(ValueRange(place.indices).getTypes(), isScalarType))
    refuse(
        loc,
        "offsets must be scalars; for tiles of indices, use gather or scatter");
  if (lex.tryWord("along")) {
    place.axes.emplace();
    auto rank = static_cast<int64_t>(place.indices.size());
    lex.list("[", "]", [&] {
      int64_t axis = std::clamp<int64_t>(lex.integer(), INT32_MIN, INT32_MAX);
      place.axes->push_back(
          static_cast<int32_t>(axis < 0 && axis >= -rank ? axis + rank : axis));
    });
  }
  if (lex.tryWord("rotate"))
    place.rotation = parseIndex();
  return place;
}

void Parser::parseAccessTail(Place &place) {
  if (lex.tryWord("where"))
    place.mask = parseValue();
  // A block may follow too, as in `if load ...`, but only after a type.
  if (lex.peek() == '{')
    parseAttributes(place.notes);
}

Value Parser::parseRead(bool isBlock, const char *start) {
  Place place = parsePlace(isBlock);
  Value pad = lex.tryWord("pad") ? parseValue(elementOf(place.view)) : Value();
  parseAccessTail(place);
  Type type;
  if (isBlock || lex.peek() == ':') {
    lex.expect(":");
    if (!isValueType(type = parseType()))
      refuse(lex.locOf(start), "cannot read a ", describe(type));
  }
  return isBlock ? at(start).load(place, type, pad)
                 : at(start).gather(place, type, pad);
}

Values Parser::parseWrite(StringRef name, const char *start) {
  std::optional<AtomicKind> kind;
  if (Location loc = lex.loc();
      name == "atomic" && !(kind = symbolizeAtomicKind(lex.peekWord())))
    refuse(loc, "expected add, min, max, and, or, xor, exchange or cas");
  if (kind)
    lex.word("a kind");
  std::optional<Expression> expected;
  if (kind == AtomicKind::CompareAndSwap) {
    expected = parseExpression();
    lex.expect(",");
  }
  Expression written = parseExpression();
  lex.expect(",");
  at(start);
  Place place = parsePlace(name == "store");
  parseAccessTail(place);
  Value value = emitValue(written, elementOf(place.view));
  Value old = expected ? emitValue(*expected, elementOf(place.view)) : Value();
  if (kind)
    return {at(start).atomic(*kind, place, value, old)};
  name == "store" ? at(start).store(place, value)
                  : at(start).scatter(place, value);
  return {};
}

} // namespace tilewright::frontend::text
