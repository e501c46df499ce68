//===- Computations.cpp - A random op's work on tiles ---------------------===//

#include "runtime/support/Text.h"
#include "test/kernels/random/Generator.h"

#include <numeric>

namespace tilewright::test {

using rt::cat;

static bool isFloat8(DType type) {
  return tilewright::isFloat(type) && bitWidth(type) == 8;
}

Generator::Value Generator::binary(const Value &first) {
  std::string a = first.name, b = partner(first.shape, first.type).name;
  if (first.type != DType::I1 && random.oneIn(8))
    b = cat(random.pick({0, 1, isUnsigned(first.type) ? 200 : -1, 2, 3, 16}));
  if (random.oneIn(2))
    std::swap(a, b);
  const char *op = first.type == DType::I1
                       ? random.pick({"and", "or", "xor", "xor", "eq"})
                   : isFloat8(first.type) ? random.pick({"min", "max"})
                   : tilewright::isFloat(first.type)
                       ? random.pick({"add", "sub", "mul", "div", "min", "max"})
                       : random.pick({"add", "add", "sub", "sub", "mul", "div",
                                      "rem", "cdiv", "min", "max", "shl", "shr",
                                      "and", "or", "xor"});
  // The sign of a dot's zero is left open, and would show in an infinity.
  if (tilewright::isFloat(first.type) && op == std::string("div") &&
      b[0] == '%')
    b += " + 0.0";
  return define(cat(op, " ", a, ", ", b), first.shape, first.type);
}

void Generator::packedOp(const Value &v) {
  if (random.oneIn(2)) {
    std::string other = partner(v.shape, v.type).name;
    define(cat("ptx \"xor.b", std::max(bitWidth(v.type), 16),
               " $0, $1, $2;\" (", v.name, ", ", other, ") as ", v.name, " ^ ",
               other),
           v.shape, v.type);
    return;
  }
  int fields = random.pick({2, 4, 8});
  int64_t axis = random.between(0, std::ssize(v.shape) - 1);
  Shape shape = v.shape;
  Extent &extent = shape[axis];
  // The extent that undoes a division has another value.
  if (count(shape) * fields > limit ||
      extent.text.find('/') != std::string::npos)
    return;
  extent.value *= fields;
  extent.text = rt::parseInteger(extent.text)
                    ? cat(extent.value)
                    : cat("(", extent.text, ") * ", fields);
  define(cat("unpack ", v.name, ", ", bitWidth(v.type) / fields, " along ",
             axis, !isUnsigned(v.type) && random.oneIn(2) ? " signed" : ""),
         shape, v.type);
}

void Generator::elementwise() {
  Value v = anyTile();
  int64_t choice = random.between(0, 7);
  if (choice == 0 && random.oneIn(3)) {
    DType type = anyType();
    define(cat("saturating_cast ", v.name, " to ", type), v.shape, type);
  } else if (choice == 0) {
    cast(v, anyType());
  } else if (choice == 7 && !tilewright::isFloat(v.type) &&
             v.type != DType::I1) {
    packedOp(v);
  } else if (choice == 1) {
    const char *op =
        v.type == DType::I1 ? "not"
        : isFloat8(v.type)  ? random.pick({"neg", "abs"})
        : tilewright::isFloat(v.type)
            ? random.pick({"neg", "abs", "floor", "ceil", "round", "sqrt"})
            : random.pick({"neg", "abs", "not"});
    define(cat(op, " ", v.name), v.shape, v.type);
  } else if (choice == 2 && v.type != DType::I1) {
    std::string other = partner(v.shape, v.type).name;
    std::string bound = partner(v.shape, v.type).name;
    define(cat("select ", random.pick({"eq", "ne", "lt", "le", "gt", "ge"}),
               "(", v.name, ", ", bound, "), ", other, ", ", v.name),
           v.shape, v.type);
  } else if (choice == 3 && tilewright::isFloat(v.type) && !isFloat8(v.type)) {
    std::string factor = partner(v.shape, v.type).name;
    std::string term = partner(v.shape, v.type).name;
    define(cat("fma ", v.name, ", ", factor, ", ", term), v.shape, v.type);
  } else {
    binary(v);
  }
}

void Generator::indices() {
  Shape shape = anyTile().shape;
  std::string text = index(shape, shape.back());
  define(cat("let ", text, " : ", typeText(shape, DType::I64)), shape,
         DType::I64);
}

void Generator::combine() {
  Value v = anyTile();
  bool scans = random.oneIn(hasRows() ? 12 : 3);
  int64_t axis = random.between(0, std::ssize(v.shape) - 1);
  std::string verb = scans ? "scan " : "reduce ";
  std::string along =
      cat(" along ", axis, scans && random.oneIn(3) ? " reverse" : "");
  Shape shape = v.shape;
  if (!scans)
    shape[axis] = {"1"};

  if (random.oneIn(5)) {
    v = cast(v, random.pick({DType::I16, DType::I32, DType::I64}));
    // A scan composes affine maps; a reduce finds the greatest pair.
    Value other = partner(v.shape, scans ? v.type : DType::I8);
    std::string first = newName(), second = newName();
    int64_t least = INT64_MIN >> (64 - 8 * tilewright::byteSize(v.type));
    line(cat(first, ", ", second, " = ", verb, "(or(", v.name, ", 1)), ",
             other.name, along, " init(", scans ? "1, 0" : cat(least, ", -128"),
             ") (%a, %i, %b, %j) {"));
    line(scans ? "  yield %a * %b, %i * %b + %j"
               : "  yield max(%a, %b), select(eq(%a, %b), max(%i, %j), "
                 "select(gt(%a, %b), %i, %j))");
    line("}");
    scope.push_back({first, shape, v.type});
    scope.push_back({second, shape, other.type});
  } else {
    std::string kind = v.type == DType::I1 ? random.pick({"and", "or", "xor"})
                       : tilewright::isFloat(v.type)
                           ? random.pick({"add", "min", "max"})
                           : random.pick({"add", "add", "add", "mul", "min",
                                          "max", "and", "or", "xor"});
    if (tilewright::isFloat(v.type) && kind == "add")
      v = cast(cast(v, DType::I8), random.pick({DType::F32, DType::F64}));
    if (!scans && random.oneIn(5)) {
      along.clear();
      shape.clear();
    }
    define(cat(verb, kind, " ", v.name, along), shape, v.type);
  }
  if (random.oneIn(2))
    binary(v);
}

void Generator::reshape() {
  Value v = anyTile();
  Shape shape = v.shape;
  auto at = shape.begin() + random.between(0, std::ssize(shape) - 1);
  int64_t choice = random.between(0, 3);
  // Only a symbol may be split unevenly.
  int64_t factor = random.pick({2, 2, 3, 4, 8});
  bool splits = at->text.size() == 1 && std::isalpha(at->text[0]);
  if (choice == 0 && at + 1 != shape.end()) {
    bool constant = rt::parseInteger(at->text) && rt::parseInteger(at[1].text);
    at->value *= at[1].value;
    at->text = constant ? cat(at->value)
                        : cat("(", at->text, ") * (", at[1].text, ")");
    shape.erase(at + 1);
  } else if (choice == 1 && splits && shape.size() < 4) {
    *at = {cat(at->text, " / ", factor), at->value / factor};
    shape.insert(at + random.between(0, 1), {cat(factor), factor});
  } else if (choice == 2 && shape.size() < 4) {
    shape.insert(at + random.between(0, 1), {"1"});
  } else {
    random.shuffle(shape);
  }
  if (count(shape) <= limit)
    define(cat("reshape ", v.name, " : ", typeText(shape, v.type)), shape,
           v.type);
}

void Generator::rearrange() {
  Value v = anyTile();
  Shape shape = v.shape;
  int64_t choice = random.between(0, 4);
  if (shape.size() > 1 && shape.back().text == "2" && choice < 4) {
    shape.pop_back();
    std::string first = newName(), second = newName();
    line(cat(first, ", ", second, " = split ", v.name));
    scope.push_back({first, shape, v.type});
    scope.push_back({second, shape, v.type});
  } else if (choice == 0 && shape.size() < 4 && 2 * count(shape) <= limit) {
    std::string other = partner(shape, v.type).name;
    shape.push_back({"2", 2});
    define(cat("join ", v.name, ", ", other), shape, v.type);
  } else if (choice == 1) {
    if (shape.size() < 3)
      shape.insert(shape.begin(), {"1"});
    for (Extent &extent : shape)
      if (extent.text == "1")
        extent = random.pick(extents);
    if (count(shape) <= limit)
      define(cat("broadcast ", v.name, " : ", typeText(shape, v.type)), shape,
             v.type);
  } else if (choice == 2) {
    shape = random.oneIn(2) ? shape : anyShape();
    std::vector<std::string> at;
    for (const Extent &range : v.shape)
      at.push_back(index(shape, range));
    at[0] = define(cat("let ", at[0], " : ", typeText(shape, DType::I64)),
                   shape, DType::I64)
                .name;
    define(cat("take ", v.name, "[", rt::join(at), "]"), shape, v.type);
  } else {
    std::vector<int64_t> order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    random.shuffle(order);
    for (size_t axis = 0; axis < shape.size(); ++axis)
      shape[axis] = v.shape[order[axis]];
    define(cat("permute ", v.name, " [", rt::join(order), "]"), shape, v.type);
  }
}

} // namespace tilewright::test
