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

Generator::Value Generator::factor(const Shape &shape, DType type,
                                   size_t innerAxis, const std::string &inner) {
  if (shape.size() > 2 || random.oneIn(6)) {
    std::string source = cast(partner(shape, anyType()), DType::I8).name;
    return define(cat("let cast(rem(", source, ", 9) - 4 to ", type,
                      ") : ", typeText(shape, type)),
                  shape, type);
  }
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
  std::string source =
      view(Role::In, stored, random.oneIn(8) ? anyType() : type,
           /*whole=*/true);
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
          : "0.0";
  return define(cat("let ", start, " : ", typeText(shape, type)), shape, type)
      .name;
}

void Generator::dot() {
  DType type = random.pick({DType::F16, DType::F16, DType::BF16, DType::BF16,
                            DType::F32, DType::F32, DType::F64});
  DType sum = type == DType::F64 || random.oneIn(20) ? DType::F64 : DType::F32;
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
