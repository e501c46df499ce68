//===- Order.cpp - Sort, argsort, top_k, argmax and argmin ----------------===//

#include "frontend/text/Parser.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::text {

bool Parser::isOrderOp(StringRef name) {
  return llvm::is_contained({"sort", "argsort", "top_k", "argmax", "argmin"},
                            name);
}

/// Both `top_k %v, 8 along 1` and `top_k(%v, 8 along 1)`.
Values Parser::parseOrderOp(StringRef name, const char *start,
                            bool inExpression) {
  bool givesBoth = !inExpression && numNames != 1;
  bool isCall = lex.isAttached() && lex.tryText("(");
  Location loc = lex.loc();
  if (inExpression && !isCall)
    refuse(loc, "inside an expression, write this as a call: ", name, "(...)");
  Value source = parseValue();
  Type type = source.getType();
  if (!isa<TileType>(type))
    refuse(loc, name, " takes a tile, not a ", describe(type));
  Attribute count;
  if (name == "top_k") {
    lex.expect(",");
    count = parseExtent();
  }

  at(start);
  auto rank = static_cast<int32_t>(shapeOf(type).size());
  bool hasAxis = lex.tryWord("along");
  int32_t axis = hasAxis ? b.axisOf(lex.integer(), type, "sort") : rank - 1;
  Values results;
  if (name == "argmax" || name == "argmin") {
    Value place = b.placeOfBest(
        source, hasAxis ? Axes{axis} : llvm::to_vector<12>(llvm::seq(rank)),
        name == "argmax");
    results = {hasAxis ? place : b.reshape(place, {})};
  } else {
    bool descending =
        count ? !lex.tryWord("smallest") : lex.tryWord("descending");
    // The printer's spelling of a top_k.
    if (name == "sort" && lex.tryWord("first"))
      count = parseExtent();
    results = at(start).sort(source, axis, descending, count).getResults();
    if (name == "argsort" || !givesBoth)
      results = {results[name == "argsort"]};
  }
  if (isCall)
    lex.expect(")");
  return results;
}

} // namespace tilewright::frontend::text
