//===- Subscripts.cpp - Slices and single elements of a tile --------------===//

#include "frontend/text/Parser.h"

#include "dialect/tile/Size.h"
#include "dialect/tile/Verify.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::text {

/// `i`, or `start:stop:step`, of which any may be left out. A negative number
/// counts from the end.
Parser::Part Parser::parsePart(Attribute extent) {
  Location loc = lex.loc();
  auto parseBound = [&]() -> std::optional<Expression> {
    if (StringRef(":,]").contains(lex.peek()))
      return std::nullopt;
    Expression bound = parseExpression();
    if (bound.size() && asConstant(bound.size()).value_or(0) < 0)
      bound.leaf = Operand(binarySize(SizeKind::Add, extent, bound.size()));
    return bound;
  };
  std::optional<Expression> low = parseBound();
  if (!lex.tryText(":")) {
    Value index =
        low ? b.at(loc).asIndex(emitValue(*low, b.getI64Type())) : Value();
    if (!index || isa<TileType>(index.getType()))
      refuse(loc, "expected a slice, None or a scalar; for other parts of a "
                  "tile, use take");
    return {index};
  }
  std::optional<Expression> high = parseBound();
  int64_t step = lex.tryText(":") ? lex.integer() : 1;
  if (!low && !high && step == 1)
    return {{}, extent};
  if (step == 0 || step < -INT32_MAX || step > INT32_MAX)
    refuse(loc, "a slice's step cannot be 0, and must fit 32 bits");

  auto size = [&](int64_t value) { return constantSize(context, value); };
  Attribute first = low        ? low->sizeOrEqual()
                    : step > 0 ? size(0)
                               : binarySize(SizeKind::Sub, extent, size(1));
  Attribute end = high ? high->sizeOrEqual() : step > 0 ? extent : size(-1);
  if (!first || !end)
    refuse(loc,
           "the bounds of a slice must be sizes; for one that moves, write "
           "'slice %tile along 1 from %start size 4'");
  Attribute distance = step > 0        ? binarySize(SizeKind::Sub, end, first)
                       : !low && !high ? extent
                                       : binarySize(SizeKind::Sub, first, end);
  if (asConstant(distance).value_or(0) < 0)
    refuse(loc, "this slice ends before it starts");
  return {b.at(loc).size(first),
          binarySize(SizeKind::CeilDiv, distance, size(std::abs(step))), step};
}

Value Parser::takeParts(Value tile, ArrayRef<Part> parts) {
  size_t rank = llvm::count_if(parts,
                               [](const Part &part) { return part.length; }),
         axis = 0;
  Values indices;
  for (const Part &part : parts) {
    Value index = part.length ? b.count(part.length, axis++, rank) : part.start;
    if (part.length && part.start)
      index =
          b.apply<AddOp>(b.apply<MulOp>(index, b.index(part.step)), part.start);
    indices.push_back(index);
  }
  return b.take(tile, indices);
}

/// `%v[:, None]` adds an axis of extent 1, `%v[:, 3]` picks along one, and
/// `%v[:, 2:6]` keeps a part of one.
Expression Parser::parseSubscript(const Expression &source) {
  const char *start = lex.position();
  if (source.leaf.value && isa<ViewType>(source.leaf.value.getType()))
    refuse(lex.locOf(source.at),
           "this is a view; read it with 'load %view[...] : type', and write "
           "it with 'store value, %view[...]'");
  Value tile = emitValue(source);
  ShapeRef from = shapeOf(tile);
  Shape shape;
  SmallVector<Part> parts;
  lex.list("[", "]", [&] {
    if (lex.tryWord("None"))
      return shape.push_back(constantSize(context, 1));
    if (parts.size() == from.size())
      refuse(lex.loc(), "a ", describe(tile.getType()), " has only ",
             from.size(), " axes");
    if (Attribute length =
            parts.emplace_back(parsePart(from[parts.size()])).length)
      shape.push_back(length);
  });
  for (Attribute extent : from.drop_front(parts.size()))
    shape.push_back(parts.emplace_back(Part{{}, extent}).length);

  at(start);
  auto picks = [](auto each) {
    auto [part, extent] = each;
    return part.start && (part.length || !isOne(extent) ||
                          !matchPattern(part.start, m_Zero()));
  };
  if (llvm::any_of(llvm::zip(parts, from), picks)) {
    tile = takeParts(tile, parts);
  } else if (tile.getDefiningOp<IotaOp>() && from.size() == 1 &&
             llvm::is_contained(shape, from[0]) && shape.size() <= kMaxRank) {
    // The passes know more of an iota than of a reshape of one.
    auto axis =
        static_cast<unsigned>(llvm::find(shape, from[0]) - shape.begin());
    tile = IotaOp::create(b, valueType(shape, elementOf(tile)), axis);
  }
  return {.at = source.at, .leaf = b.reshape(tile, shape)};
}

/// `slice %x along 0 from %start size 4`, of a view or a tile.
Value Parser::parseSlice(const char *start) {
  Location loc = lex.loc();
  Value source = emit(parseTerm(/*isSize=*/false));
  if (!isa<ViewType, TileType>(source.getType()))
    refuse(loc, "expected a view or a tile, but this is a ",
           describe(source.getType()));
  at(start);
  lex.expectWord("along");
  int32_t axis = b.axisOf(lex.integer(), source.getType(), "slice");
  lex.expectWord("from");
  loc = lex.loc();
  Value first = parseIndex();
  lex.expectWord("size");
  if (isa<ViewType>(source.getType())) {
    Value size = parseIndex();
    return SliceOp::create(at(start), slicedType(source, axis), source, axis,
                           first, size);
  }
  if (isa<TileType>(first.getType()))
    refuse(loc, "a slice starts at a scalar; for tiles of indices, use take");
  auto parts = llvm::map_to_vector(
      shapeOf(source), [](Attribute extent) { return Part{{}, extent}; });
  parts[axis] = {first, parseExtent()};
  at(start);
  return takeParts(source, parts);
}

} // namespace tilewright::frontend::text
