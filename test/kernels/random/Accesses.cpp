//===- Accesses.cpp - A random op's views and their accesses --------------===//

#include "runtime/support/Text.h"
#include "test/kernels/random/Generator.h"

#include <numeric>

namespace tilewright::test {

using rt::cat;

std::string Generator::view(Role role, const Shape &shape, DType type,
                            bool whole) {
  std::string name = newName().substr(1), axes;
  std::vector<std::string> sizes;
  if (role != Role::In) {
    axes = "G x ";
    sizes.emplace_back("programs");
  }
  for (const Extent &extent : shape) {
    int64_t size = extent.value;
    std::string text = extent.text;
    if (random.oneIn(4) && inputs.size() + outputs.size() < 12) {
      size = std::max<int64_t>(size + random.pick({-4, -1, 0, 1, 8}),
                               !random.oneIn(8));
      text = cat("N", names++);
    }
    bool folds = size > 2 && size % 2 == 0 && random.oneIn(8);
    axes += cat(folds ? "..." : "", text, " x ");
    sizes.push_back(!folds            ? cat(size)
                    : random.oneIn(2) ? cat("2*", size / 2)
                                      : cat(size / 2, "*2"));
  }
  (role == Role::Out ? outputs : inputs)
      .push_back(cat("%", name, role == Role::InOut ? ": inout" : ":", " view<",
                     axes, type, ">"));
  std::string_view recipe = role != Role::In || whole ? ""
                            : random.oneIn(6)         ? ":edges"
                            : tilewright::isFloat(type) && random.oneIn(2)
                                ? ":-9.0..9.0"
                                : "";
  words.push_back(cat(name, "=", type, "[", rt::join(sizes, ","), "]", recipe));
  return "%" + name;
}

Generator::Buffer Generator::buffer(const Shape &shape, DType type) {
  for (const Buffer &known : buffers)
    if (known.shape == shape && random.oneIn(style == Style::Hazards ? 1 : 4))
      return known;
  std::string name = view(Role::InOut, shape, type);
  Buffer made{name, name, shape, type};
  if (random.oneIn(6)) {
    made.target = newName();
    std::string text = inputs.back().substr(inputs.back().find("view<"));
    inputs.back() = cat(name, ": ", text);
    outputs.push_back(cat(made.target, ": ", text, " reuses ", name));
    words.push_back(cat(made.target.substr(1), "=", name));
  }
  return buffers.emplace_back(made);
}

std::string Generator::place(size_t rank) {
  std::string text = "[%id";
  for (size_t axis = 0; axis < rank; ++axis)
    text += ", " + offset();
  return text + "]";
}

std::string Generator::offset() {
  if (!random.oneIn(hasRows() ? 6 : 3))
    return "0";
  if (random.oneIn(3))
    return cat(random.pick({-4, -1, 1, 2, 8}));
  std::string counter =
      random.oneIn(2) ? counters.back() : random.pick(counters);
  if (random.oneIn(2))
    return counter;
  return cat(counter, " * ", random.pick({-1, 2, 4, 8}));
}

std::string Generator::where(const Shape &shape) {
  if (!random.oneIn(style == Style::Indices ? 2 : 6))
    return "";
  if (shape.empty() || random.oneIn(3))
    return " where " + partner(shape, DType::I1).name;
  std::string a = index(shape, shape.back()), b = offset();
  b += " + " + random.pick<std::string>(
                   {"0", "3", "8", "S", random.pick(extents).text});
  if (random.oneIn(2))
    std::swap(a, b);
  return cat(" where ", random.pick({"lt", "le", "gt", "ge", "ne"}), "(", a,
             ", ", b, ")");
}

std::string Generator::iota(const Shape &shape, size_t axis) {
  Shape line(shape.size(), Extent{"1"});
  line[axis] = shape[axis];
  return define(cat("iota along ", axis, " : ", typeText(line, DType::I64)),
                line, DType::I64)
      .name;
}

std::string Generator::index(const Shape &shape, const Extent &range) {
  if (random.oneIn(8))
    return cat("rem(", partner(shape, DType::I64).name, ", ", range.text,
               " + 1)");
  int64_t last = std::ssize(shape) - 1;
  std::string text =
      random.oneIn(5)
          ? partner(shape, DType::I64).name
          : iota(shape, random.oneIn(2) ? last : random.between(0, last));
  int64_t steps = random.between(0, style == Style::Indices ? 4 : 2);
  while (steps-- > 0) {
    std::string other =
        random.oneIn(4)   ? offset()
        : random.oneIn(5) ? iota(shape, random.between(0, last))
        : random.oneIn(4) ? random.pick(extents).text
        : random.oneIn(4)
            ? random.pick({"S", "S", "-S", "120", "2147483640", "-2147483648",
                           "4294967296", "9223372036854775800"})
            : cat(random.pick({1, 2, 3, 4, 4, 8, 16, -1, -4}));
    std::string op = random.pick<std::string>(
        {"add", "add", "add", "sub", "sub", "mul", "div", "div", "rem", "rem",
         "min", "max", "xor", "and", "shr", "shl", "cdiv", "or"});
    if (random.oneIn(10))
      text = cat("cast(cast(", text, " to ",
                 random.pick({"i1", "i8", "i32", "i32"}), ") to i64)");
    if (random.oneIn(10))
      text = cat("select(", random.pick({"lt", "le", "gt", "ge", "eq"}), "(",
                 text, ", ", other, "), ", text, ", ",
                 random.pick({"0", "4", "-8"}), ")");
    else
      text = random.oneIn(6) ? cat(op, "(", other, ", ", text, ")")
                             : cat(op, "(", text, ", ", other, ")");
  }
  return text;
}

Generator::Value Generator::load(const Shape &shape, DType type) {
  std::vector<int64_t> along(shape.size());
  std::iota(along.begin(), along.end(), 0);
  if (random.oneIn(5))
    random.shuffle(along);
  Shape stored(shape.size());
  std::vector<std::string> offsets;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    stored[along[axis]] = shape[axis];
    offsets.push_back(offset());
  }
  std::string source = view(Role::In, stored, type);
  std::string mask = where(shape);
  return define(cat("load ", source, "[", rt::join(offsets), "]",
                    shape.empty() ? "" : cat(" along [", rt::join(along), "]"),
                    random.oneIn(2) ? " pad 1" : "", mask, " : ",
                    typeText(shape, type)),
                shape, type);
}

void Generator::gather() {
  Shape shape = anyTile().shape, stored = anyShape();
  DType type = anyType();
  std::vector<std::string> indices;
  for (const Extent &range : stored)
    indices.push_back(index(shape, range));
  std::string source = view(Role::In, stored, type);
  std::string mask = where(shape);
  define(cat("gather ", source, "[", rt::join(indices), "] pad 1", mask, " : ",
             typeText(shape, type)),
         shape, type);
}

void Generator::store(const Value &value) {
  Buffer to = buffer(value.shape, random.oneIn(5) ? anyType() : value.type);
  std::string at = place(value.shape.size()), mask = where(value.shape);
  line(cat("store ", value.name, ", ", to.target, at, mask));
}

void Generator::reload() {
  Buffer from = buffers.empty() || random.oneIn(4)
                    ? buffer(anyTile().shape, anyType())
                    : random.pick(buffers);
  std::string at = "[%id";
  if (from.shape.empty() || !random.oneIn(3)) {
    // A whole tile, or one element of it.
    at = place(from.shape.size());
    Shape shape = random.oneIn(6) ? Shape() : from.shape;
    Value read =
        define(cat("load ", from.source, at, " : ", typeText(shape, from.type)),
               shape, from.type);
    if (random.oneIn(2))
      line(cat("store ", binary(read).name, ", ", from.target, at));
    return;
  }
  for (const Extent &range : from.shape)
    at += ", " + index(from.shape, range);
  define(
      cat("gather ", from.source, at, "] : ", typeText(from.shape, from.type)),
      from.shape, from.type);
}

void Generator::scatter() {
  Value value = anyTile();
  // No two elements share an index.
  std::string at = "[%id";
  for (size_t axis = 0; axis < value.shape.size(); ++axis) {
    std::string own = iota(value.shape, axis);
    at += random.oneIn(3)   ? cat(", ", value.shape[axis].text, " - 1 - ", own)
          : random.oneIn(3) ? cat(", xor(", own, ", 1)")
                            : cat(", ", own, " + ", offset());
  }
  std::string target = random.oneIn(3)
                           ? view(Role::Out, value.shape, value.type)
                           : buffer(value.shape, value.type).target;
  std::string mask = where(value.shape);
  line(cat("scatter ", value.name, ", ", target, at, "]", mask));
}

void Generator::atomic() {
  Value value = anyTile();
  DType type =
      random.pick({DType::I32, DType::I64, DType::I16, DType::F32, DType::F16,
                   DType::BF16, DType::U16, DType::U32, DType::U64});
  Buffer to =
      buffer(random.oneIn(2) ? value.shape : Shape{random.pick(extents)}, type);
  if (byteSize(to.type) < 2)
    return;
  // Old values have one right answer only if no two elements share an index.
  bool reads = to.shape == value.shape && random.oneIn(2);
  std::string at = "[%id";
  for (size_t axis = 0; axis < to.shape.size(); ++axis)
    at += ", " +
          (reads ? iota(to.shape, axis) : index(value.shape, to.shape[axis]));
  std::string mask = where(value.shape);
  // Float sums have one right answer only in one order.
  std::string kind =
      reads && random.oneIn(2) ? random.pick({"exchange", "cas 0,"})
      : isFloat(to.type)
          ? random.pick({"min", "max"})
          : random.pick({"add", "min", "max", "and", "or", "xor"});
  std::string text =
      cat("atomic ", kind, " ", value.name, ", ", to.target, at, "]", mask);
  if (reads)
    define(text, value.shape, to.type);
  else
    line(text);
}

} // namespace tilewright::test
