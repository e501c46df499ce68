//===- Dots.cpp - A random op's matrix products ---------------------------===//
//
// Factors are whole numbers up to 8 and accumulators start within 16 bits, so
// every sum is exact in f32, in any order.
//
//===----------------------------------------------------------------------===//

#include "runtime/support/Text.h"
#include "test/kernels/random/Generator.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace tilewright::test {

using rt::cat;

Generator::Value Generator::indirectFactor(const Shape &shape, DType type,
                                           size_t innerAxis,
                                           const std::string &inner) {
  std::vector<std::string> at(2, "0");
  Shape stored = shape;
  if (!inner.empty()) {
    at[innerAxis] = inner;
    stored[innerAxis] = {cat("N", names++), 3 * shape[innerAxis].value};
  }
  auto input = [&](const Shape &extents, DType element) {
    return view(Role::In, extents, element, /*whole=*/true);
  };
  std::string tile = typeText(shape, type);
  int64_t rows = rt::parseInteger(shape[0].text).value_or(1),
          choice = random.between(0, 3);
  if (choice == 0 && rows % 4 == 0) {
    Shape cut = {{cat(rows / 4), rows / 4}, {"4", 4}, shape[1]}, whole = cut;
    whole[0] = {cat("N", names++), 3 * rows / 4};
    whole[2] = stored[1];
    return define(cat("reshape load ", input(whole, type), "[", at[0], " / 4, ",
                      random.pick({0, 0, -1}), ", ", at[1],
                      "] : ", typeText(cut, type), " : ", tile),
                  shape, type);
  }
  if (choice == 1 && rows % 8 == 0) {
    Shape words = {{cat(rows / 8), rows / 8}, shape[1]};
    return define(cat("cast(unpack(load ", input(stored, DType::I32), "[",
                      at[0], " / 8, ", at[1],
                      "] : ", typeText(words, DType::I32),
                      ", 4 along 0 signed) to ", type, ")"),
                  shape, type);
  }
  if (choice == 2) {
    std::string limits = cat("load ", input({stored[1]}, type), "[", at[1],
                             "] : ", typeText({shape[1]}, type));
    return define(cat("min(load ", input(stored, type), "[", rt::join(at),
                      "] : ", tile, ", ", limits, ")"),
                  shape, type);
  }
  std::string ids = cat("load ", input({stored[0]}, DType::I32), "[", at[0],
                        "] : ", typeText({shape[0]}, DType::I64));
  std::string picked = define(ids, {shape[0]}, DType::I64).name,
              source = input(stored, type);
  return define(cat("gather ", source, "[", picked, "[:, None] + 7, ", at[1],
                    ":] : ", tile),
                shape, type);
}

Generator::Value Generator::factor(const Shape &shape, DType type,
                                   size_t innerAxis, const std::string &inner) {
  if (shape.size() > 2 || random.oneIn(6)) {
    std::string source = cast(partner(shape, anyType()), DType::I8).name;
    return define(cat("let cast(rem(", source, ", 9) - 4 to ", type,
                      ") : ", typeText(shape, type)),
                  shape, type);
  }
  if (random.oneIn(3))
    return indirectFactor(shape, type, innerAxis, inner);
  // The copy engine wants whole vectors, and a cluster shares what no id moves.
  Shape stored = shape;
  std::vector<std::string> at;
  for (size_t axis : {0, 1}) {
    bool moves = axis == innerAxis && !inner.empty();
    at.push_back(moves             ? inner
                 : random.oneIn(2) ? "0"
                 : random.oneIn(4) ? offset()
                                   : cat(random.pick(counters), " * 8"));
    if (at.back() != "0" && !random.oneIn(4))
      stored[axis] = {cat("N", names++), shape[axis].value * (moves ? 3 : 1) +
                                             random.pick({0, 8})};
  }
  bool turned = random.oneIn(2);
  if (turned) {
    std::swap(stored[0], stored[1]);
    std::swap(at[0], at[1]);
  }
  // A negative number in an unsigned view is large, and FP8 sums have few bits.
  DType held = random.oneIn(8) && byteSize(type) > 1 ? anyType() : type;
  if (held != type && isUnsigned(held))
    held = DType::I32;
  std::string source = view(Role::In, stored, held, /*whole=*/true);
  std::string mask = random.oneIn(2) ? where(shape) : "";
  Value loaded = define(cat("load ", source, "[", rt::join(at), "]",
                            turned ? " along [1, 0]" : "",
                            random.oneIn(12) ? " pad 1" : "", mask, " : ",
                            typeText(shape, type)),
                        shape, type);
  return random.oneIn(8) ? define("abs " + loaded.name, shape, type) : loaded;
}

std::string Generator::accumulator(const Shape &shape, DType type) {
  std::string start =
      random.oneIn(3)
          ? cat("cast(", cast(partner(shape, type), DType::I16).name, " to ",
                type, ")")
          : "0";
  return define(cat("let ", start, " : ", typeText(shape, type)), shape, type)
      .name;
}

void Generator::chainedDots() {
  DType type = random.pick({DType::F16, DType::BF16});
  auto any = [&](std::initializer_list<int64_t> choices) {
    int64_t value = random.pick(std::vector(choices));
    return Extent{cat(value), value};
  };
  Extent rows = any({64, 128, 128}), inner = any({16, 32, 64}),
         keys = any({16, 32, 64}), columns = any({16, 64, 96});
  Shape shape = {rows, columns};
  auto small = [&](const Value &tile) {
    return define(cat("cast rem(", cast(tile, DType::I32).name, ", 9) - 4 to ",
                      type),
                  tile.shape, type)
        .name;
  };
  auto plain = [&](const Shape &extents, size_t innerAxis,
                   const std::string &at) {
    if (random.oneIn(5))
      return factor(extents, type, innerAxis, at).name;
    Shape stored = extents;
    stored[innerAxis] = {cat("N", names++), 4 * extents[innerAxis].value};
    return define(cat("load ", view(Role::In, stored, type, /*whole=*/true),
                      innerAxis ? "[0, " + at + "]" : "[" + at + ", 0]", " : ",
                      typeText(extents, type)),
                  extents, type)
        .name;
  };
  std::string first = plain({rows, inner}, 0, "0"), counter = newName(),
              sum = newName(), total = newName(),
              start = accumulator(shape, DType::F32);
  size_t outer = scope.size();
  line(cat(total, " = for ", counter, " = 0 to (",
           random.pick({"4", "1", "2", "%id + 1", "%id"}), ") * ", keys.text,
           " step ", keys.text, " iter(", sum, " = ", start, ") {"));
  ++depth;
  std::string values =
      random.oneIn(2) ? plain({keys, columns}, 0, counter) : "";
  std::string weights =
      small(define(cat("dot ", first, ", ", plain({inner, keys}, 1, counter)),
                   {rows, keys}, DType::F32));
  if (random.oneIn(3)) {
    Shape part = {keys, inner},
          all = {{cat("N", names++), 4 * keys.value}, inner};
    std::string terms =
        define(cat("dot(permute ", weights, " [1, 0], ", first, ")"), part,
               DType::F32)
            .name;
    line(cat("atomic add ", terms, ", ",
             view(Role::InOut, all, DType::F32, /*whole=*/true), "[%id, ",
             counter, " + ", iota(part, 0), ", ", iota(part, 1), "]"));
  }
  if (values.empty())
    values = plain({keys, columns}, 0, counter);
  line(cat("yield dot(", weights, ", ", values, ", ",
           random.oneIn(2) ? sum : "-" + sum, ")"));
  --depth;
  line("}");
  scope.resize(outer);
  scope.push_back({total, shape, DType::F32});
}

void Generator::dot() {
  DType type = random.pick({DType::F16, DType::F16, DType::BF16, DType::BF16,
                            DType::F32, DType::F32, DType::F64, DType::F8E4M3FN,
                            DType::F8E5M2, DType::I8});
  DType sum = type == DType::F64 || random.oneIn(20)  ? DType::F64
              : type == DType::I8 && !random.oneIn(4) ? DType::I32
                                                      : DType::F32;
  std::string verb =
      type == DType::F32 && random.oneIn(2) ? "dot tf32 " : "dot ";
  Extent rows = extents[0], columns = extents[1], inner = extents[2];
  // Often a product is the next one's operand.
  std::optional<Value> given;
  bool givenOnLeft = !random.oneIn(3);
  if (Value tile = anyTile(); tile.shape.size() == 2 && random.oneIn(2)) {
    given = define(
        cat("cast rem(", cast(tile, DType::I8).name, ", 9) - 4 to ", type),
        tile.shape, type);
    (givenOnLeft ? rows : columns) = tile.shape[!givenOnLeft];
    inner = tile.shape[givenOnLeft];
    (givenOnLeft ? columns : rows) = random.pick(extents);
  }
  Shape left = {rows, inner}, right = {inner, columns}, shape = {rows, columns};
  if (!given && random.oneIn(6)) {
    int64_t count = random.between(1, 4);
    Extent batch = {cat(count), count};
    int64_t sides = random.between(1, 3);
    for (Shape *each :
         {sides & 1 ? &left : nullptr, sides & 2 ? &right : nullptr, &shape})
      if (each)
        each->insert(each->begin(), batch);
  }
  if (std::max({count(left), count(right), count(shape)}) > limit)
    return;

  std::vector<std::string> sums(random.oneIn(4) ? 2 : 1);
  for (std::string &each : sums)
    each = accumulator(shape, sum);
  auto multiply = [&](const std::string &along) {
    std::string a =
        given && givenOnLeft ? given->name : factor(left, type, 1, along).name;
    for (std::string &each : sums) {
      std::string b = given && !givenOnLeft
                          ? given->name
                          : factor(right, type, 0, along).name;
      each = define(cat(verb, a, ", ", b, ", ", each), shape, sum).name;
    }
  };
  if (depth >= 4 || random.oneIn(3))
    return multiply("");

  size_t outer = scope.size();
  std::string counter = newName();
  std::vector<std::string> results, carried;
  for (std::string &each : sums) {
    results.push_back(newName());
    std::string start = std::exchange(each, newName());
    carried.push_back(cat(each, " = ", start));
    scope.push_back({each, shape, sum});
  }
  line(cat(rt::join(results), " = for ", counter, " = 0 to (",
           random.pick({"3", "3", "4", "1", "%id + 1", "%id"}), ") * (",
           inner.text, ") step ", inner.text, " iter(", rt::join(carried),
           ") {"));
  ++depth;
  counters.push_back(counter);
  multiply(counter);
  size_t products = scope.size();
  if (random.oneIn(4))
    statements(random.between(1, 2));
  keepUnused(products);
  line("yield " + rt::join(sums));
  counters.pop_back();
  --depth;
  line("}");
  scope.resize(outer);
  for (const std::string &result : results)
    scope.push_back({result, shape, sum});
}

} // namespace tilewright::test
