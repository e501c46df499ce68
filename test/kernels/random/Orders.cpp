//===- Orders.cpp - Random sorts, slices and draws ------------------------===//

#include "test/kernels/random/Generator.h"

#include "runtime/support/Text.h"

namespace tilewright::test {

using rt::cat;

void Generator::sort() {
  Value v = anyTile();
  Shape shape = v.shape;
  int64_t axis = random.between(0, std::ssize(shape) - 1);
  std::string along = cat(" along ", axis);
  if (random.oneIn(4)) {
    shape[axis] = {"1"};
    define(cat(random.pick({"argmax ", "argmin "}), v.name, along), shape,
           DType::I64);
    return;
  }
  std::string text =
      cat("sort ", v.name, along, random.pick({"", " descending"}));
  // A whole sort cannot be rolled.
  if (style == Style::WideRow || random.oneIn(2)) {
    int64_t kept = random.pick({1, 2, 3, 8, 20, 64});
    shape[axis] = {cat(kept), kept};
    text = cat("top_k ", v.name, ", ", kept, along,
               random.pick({"", " smallest"}));
  }
  if (count(shape) > limit || count(v.shape) == 0)
    return;
  std::string values = newName(), positions = newName();
  line(cat(values, ", ", positions, " = ", text));
  if (random.oneIn(2))
    scope.push_back({positions, shape, DType::I64});
  // Zeros tie, so their signs have no one right order.
  define(isFloat(v.type) ? cat("select ", values, " == 0.0, 0.0, ", values)
                         : values,
         shape, v.type);
}

/// Most of these have indices that are linear in the position's bits.
void Generator::slice() {
  Value v = anyTile();
  Shape shape = v.shape;
  std::vector<std::string> parts;
  for (Extent &extent : shape) {
    int64_t length = random.pick({1, 2, 4, 5, 16}),
            step = random.pick({1, 1, 2, 3}),
            start = random.between(0, 2) * length * step + random.oneIn(4);
    if (random.oneIn(2)) {
      parts.emplace_back(random.pick({":", ":", "::-1"}));
    } else {
      parts.push_back(cat(start, ":", start + length * step, ":", step));
      extent = {cat(length), length};
    }
  }
  if (count(shape) <= limit)
    define(cat(v.name, "[", rt::join(parts), "]"), shape, v.type);
}

void Generator::draw() {
  Shape shape = anyTile().shape;
  Value position = define(cat("let ", index(shape, random.pick(extents)), " : ",
                              typeText(shape, DType::I64)),
                          shape, DType::I64);
  auto [name, bounds, type] =
      random.pick<std::tuple<std::string, std::string, DType>>(
          {{"bits", "", DType::I32},
           {"uniform", "", DType::F32},
           {"integers", ", -3, 1000", DType::I64}});
  define(cat("random_", name, "(", random.pick(counters), ", ", position.name,
             bounds, ")"),
         shape, type);
}

} // namespace tilewright::test
