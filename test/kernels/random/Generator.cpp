//===- Generator.cpp - A random op's signature, blocks and operands -------===//

#include "test/kernels/random/Generator.h"

#include "runtime/support/Text.h"

#include <algorithm>
#include <bit>
#include <functional>

namespace tilewright::test {

using rt::cat;

Suite randomSuite(int64_t seed) {
  return Suite::fromSource(Generator(seed).file(), cat("seed-", seed, ".mlir"));
}

std::string Generator::file() {
  style =
      random.pick({Style::Mixed, Style::Mixed, Style::Mixed, Style::Hazards,
                   Style::Hazards, Style::Indices, Style::Indices, Style::Row,
                   Style::WideRow, Style::Dots, Style::Dots, Style::Dots});
  inputs = {"%programs: i64 as G", "%shift: i64", "%size: i64 as S"};
  words.push_back(
      cat("size=", random.pick<int64_t>({0, 3, 12, 64, INT32_MAX - 3,
                                         int64_t{1} << 31, int64_t{1} << 40})));
  words.push_back(
      cat("programs=", random.between(1, style == Style::Dots ? 5 : 3)));
  words.push_back(cat("shift=", random.pick({0, 1, -2, 4, 16})));
  chooseExtents();
  line("%id = program_id 0");
  load(anyShape(), anyType());
  if (style == Style::Dots)
    random.oneIn(4) ? chainedDots() : dot();
  statements(style == Style::Dots ? random.between(0, 4)
                                  : random.between(1, 7));
  keepUnused(0);
  return cat("// CASE: ", rt::join(words, "\n//   "),
             "\ntile.op @random(\n    ", rt::join(inputs, ",\n    "),
             ")\n    -> (", rt::join(outputs, ",\n        "), ") grid(G) {\n",
             body, "}\n");
}

void Generator::chooseExtents() {
  if (style == Style::WideRow) {
    // So few threads that a row of this size is too wide for them.
    words.push_back(cat("warps=", random.pick({1, 2}),
                        " cluster=", random.pick({1, 1, 2}), " --may-not-fit"));
    limit = 65536;
  }
  if (style == Style::Dots) {
    words.emplace_back("--may-not-fit");
    limit = 8192;
  }
  for (std::string name : {"A", "B", "C"}) {
    int64_t value = random.oneIn(2) ? int64_t{1} << random.between(0, 7)
                    : random.oneIn(2)
                        ? random.between(1, 12)
                        : random.between(1, 40) * random.pick({1, 4, 8});
    if (name == "C" && random.oneIn(6))
      value = random.pick({1024, 2047, 3000, 4096});
    if (style == Style::Dots)
      value = random.oneIn(5) ? random.between(1, 60)
              : name == "A"   ? random.pick({16, 56, 64, 64, 64, 72, 128})
                              : random.pick({8, 16, 24, 32, 32, 64, 64, 96});
    if (random.oneIn(60))
      value = 0;
    if (hasRows())
      value = name != "C" ? random.between(1, style == Style::Row ? 1 : 3)
              : style == Style::Row
                  ? random.pick({1021, 1024, 1027, 1500, 2046})
                  : random.pick({8192, 9001, 12288});
    if (value && random.oneIn(style == Style::Dots ? 2 : 3) &&
        style != Style::WideRow) {
      extents.push_back({cat(value), value});
      continue;
    }
    extents.push_back({name, value});
    inputs.push_back(cat("%n", name, ": i64 as ", name));
    words.push_back(cat("n", name, "=", value));
  }
}

int64_t Generator::count(const Shape &shape) {
  // As the compiler pads it.
  int64_t product = 1;
  for (const Extent &extent : shape)
    product *= static_cast<int64_t>(std::bit_ceil(uint64_t(extent.value)));
  return product;
}

std::string Generator::typeText(const Shape &shape, DType type) {
  std::string text;
  for (const Extent &extent : shape)
    text += extent.text + " x ";
  return shape.empty() ? cat(type) : cat("tile<", text, type, ">");
}

Generator::Shape Generator::anyShape() {
  if (hasRows())
    return random.pick<Shape>({{extents[2]},
                               {extents[0], extents[2]},
                               {extents[0], extents[2]},
                               {extents[2], extents[0]}});
  Shape shape(random.pick({1, 2, 2, 2, 3}), Extent{"1"});
  for (Extent &extent : shape) {
    extent = random.pick(extents);
    if (count(shape) > limit || random.oneIn(10))
      extent = {"1"};
  }
  return shape;
}

DType Generator::anyType() {
  return random.oneIn(3)
             ? random.pick({DType::F32, DType::I32})
             : static_cast<DType>(random.between(0, kDTypes.size() - 1));
}

void Generator::line(const std::string &text) {
  body += cat(std::string(2 * static_cast<size_t>(depth), ' '), text, "\n");
}

Generator::Value Generator::define(const std::string &text, const Shape &shape,
                                   DType type) {
  Value value{newName(), shape, type};
  line(cat(value.name, " = ", text));
  return scope.emplace_back(value);
}

Generator::Value Generator::anyTile() {
  for (size_t i = scope.size(); i-- > 1;)
    if (!scope[i].shape.empty() && !random.oneIn(3))
      return scope[i];
  return scope.front();
}

Generator::Value Generator::cast(const Value &value, DType type) {
  if (value.type == type)
    return value;
  return define(cat("cast ", value.name, " to ", type), value.shape, type);
}

Generator::Value Generator::partner(const Shape &shape, DType type) {
  auto fits = [&](const Shape &other) {
    return other.size() <= shape.size() &&
           std::equal(other.rbegin(), other.rend(), shape.rbegin(),
                      [](const Extent &from, const Extent &to) {
                        return from == to || from.text == "1";
                      });
  };
  for (size_t i = scope.size(); i-- > 0;)
    if (fits(scope[i].shape) && random.oneIn(2))
      return cast(Value(scope[i]), type);
  Shape smaller(shape.begin() + random.between(0, std::ssize(shape)) / 2,
                shape.end());
  for (Extent &extent : smaller)
    if (random.oneIn(4))
      extent = {"1"};
  return load(smaller, type);
}

void Generator::statement() {
  auto storeAny = [this] { store(anyTile()); };
  // Each action's weight, in the order of the styles.
  const std::vector<std::pair<std::array<int, 6>, std::function<void()>>>
      actions = {
          {{6, 2, 4, 3, 6, 6}, [this] { elementwise(); }},
          {{1, 0, 9, 1, 2, 2}, [this] { indices(); }},
          {{6, 2, 1, 4, 6, 6}, [this] { combine(); }},
          {{4, 0, 3, 1, 1, 1}, [this] { reshape(); }},
          {{6, 1, 3, 2, 1, 1}, [this] { rearrange(); }},
          {{2, 0, 6, 1, 2, 2}, [this] { gather(); }},
          {{1, 2, 2, 1, 1, 1}, [this] { scatter(); }},
          {{1, 2, 1, 1, 1, 1}, [this] { atomic(); }},
          {{0, 0, 0, 8, 0, 0}, [this] { dot(); }},
          {{3, 1, 1, 1, 1, 2}, [this] { sort(); }},
          {{3, 1, 2, 1, 0, 0}, [this] { slice(); }},
          {{1, 0, 1, 0, 1, 0}, [this] { draw(); }},
          {{2, 9, 1, 2, 3, 3}, storeAny},
          {{1, 9, 0, 1, 2, 2}, [this] { reload(); }},
          {{2, 5, 2, 2, 2, 2}, [this] { depth < 4 ? loop() : elementwise(); }},
          {{2, 3, 1, 2, 1, 1},
           [this] { depth < 4 ? branch() : elementwise(); }}};
  std::vector<std::function<void()>> lots;
  for (const auto &[weights, action] : actions)
    lots.insert(lots.end(), weights[static_cast<size_t>(style)], action);
  random.pick(lots)();
}

void Generator::statements(int64_t count) {
  // The runtime limits the parameters of an op.
  while (count-- > 0 && inputs.size() + outputs.size() < 17 && names < 100)
    statement();
}

void Generator::keepUnused(size_t first) {
  auto isUsed = [&](const std::string &name) {
    int mentions = 0;
    for (size_t at = 0; (at = body.find(name, at)) != std::string::npos;)
      mentions += !std::isdigit(body[at += name.size()]);
    return mentions > 1;
  };
  for (size_t i = first, end = scope.size(); i < end; ++i)
    if (!isUsed(scope[i].name))
      store(Value(scope[i]));
}

void Generator::block(const Value &like, const std::string &otherYields) {
  size_t outer = scope.size();
  ++depth;
  scope.push_back(like);
  statements(random.between(0, 3));
  Value result = binary(like);
  std::erase_if(scope, [&](const Value &v) { return v.name == result.name; });
  keepUnused(outer + 1);
  line(cat("yield ", result.name, otherYields));
  --depth;
  scope.resize(outer);
}

void Generator::loop() {
  Value first = anyTile();
  // A loop that carries a row cannot be rolled.
  if (style == Style::WideRow)
    first =
        define("reduce xor " + cast(first, DType::I32).name, {}, DType::I32);
  Value carried{newName(), first.shape, first.type};
  Value result{newName(), first.shape, first.type};
  std::string counter = newName();
  std::string trips = random.pick<std::string>({"2", "3", "%id + 1", "%id"});
  std::string iter = cat("iter(", carried.name, " = ", first.name);
  std::string step = random.pick<std::string>(
      {"1", "1", "4", "64", random.pick(extents).text});
  counters.push_back(counter);
  if (random.oneIn(4)) {
    line(cat(result.name, ", ", newName(), " = while ", iter, ", ", counter,
             " = 0) lt(", counter, ", ", trips, ") {"));
    block(carried, cat(", ", counter, " + 1"));
  } else {
    line(cat(result.name, " = for ", counter, " = 0 to (", trips, ") * ", step,
             " step ", step, " ", iter, ") {"));
    block(carried, "");
  }
  line("}");
  counters.pop_back();
  scope.push_back(result);
}

void Generator::branch() {
  Value like = anyTile();
  std::string condition = cat("eq(rem(", random.pick(counters), ", 2), 0)");
  if (random.oneIn(2))
    condition =
        define("reduce xor " + cast(anyTile(), DType::I1).name, {}, DType::I1)
            .name;
  Value result{newName(), like.shape, like.type};
  line(cat(result.name, " = if ", condition, " {"));
  block(like, "");
  line("} else {");
  block(like, "");
  line("}");
  scope.push_back(result);
}

} // namespace tilewright::test
