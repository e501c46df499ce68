//===- Frame.cpp - The values of a running op -----------------------------===//

#include "runtime/call/Frame.h"

#include "runtime/Convert.h"
#include "runtime/cuda/TensorMap.h"

namespace tilewright::rt {

namespace {

using Kind = Expr::Kind;

template <typename T>
Scalar compare(Kind kind, T a, T b) {
  switch (kind) {
  case Kind::Eq:
    return Scalar::ofInt(a == b);
  case Kind::Ne:
    return Scalar::ofInt(a != b);
  case Kind::Lt:
    return Scalar::ofInt(a < b);
  default:
    return Scalar::ofInt(a <= b);
  }
}

Scalar applyToReals(Kind kind, double a, double b) {
  switch (kind) {
  case Kind::Add:
    return Scalar::ofFloat(a + b);
  case Kind::Sub:
    return Scalar::ofFloat(a - b);
  case Kind::Mul:
    return Scalar::ofFloat(a * b);
  case Kind::Div:
    return Scalar::ofFloat(a / b);
  case Kind::Rem: {
    double rest = std::fmod(a, b);
    return Scalar::ofFloat(rest != 0 && (rest < 0) != (b < 0) ? rest + b
                                                              : rest);
  }
  case Kind::CeilDiv:
    return Scalar::ofFloat(std::ceil(a / b));
  case Kind::Min:
    return Scalar::ofFloat(std::isnan(b) ? b : std::min(a, b));
  case Kind::Max:
    return Scalar::ofFloat(std::isnan(b) ? b : std::max(a, b));
  default:
    return compare(kind, a, b);
  }
}

/// False on overflow.
bool divide(Kind kind, int64_t a, int64_t b, int64_t &result) {
  result = 0;
  if (b == 0)
    return true;
  if (b == -1)
    return kind == Kind::Rem || !__builtin_sub_overflow(0, a, &result);
  int64_t rest = a % b;
  bool negative = rest != 0 && (rest < 0) != (b < 0);
  if (kind == Kind::Rem)
    result = negative ? rest + b : rest;
  else if (kind == Kind::Div)
    result = a / b - negative;
  else
    result = a / b + (rest != 0 && !negative);
  return true;
}

/// False on overflow.
bool applyToIntegers(Kind kind, int64_t a, int64_t b, int64_t &result) {
  switch (kind) {
  case Kind::Add:
    return !__builtin_add_overflow(a, b, &result);
  case Kind::Sub:
    return !__builtin_sub_overflow(a, b, &result);
  case Kind::Mul:
    return !__builtin_mul_overflow(a, b, &result);
  case Kind::Div:
  case Kind::Rem:
  case Kind::CeilDiv:
    return divide(kind, a, b, result);
  case Kind::Min:
    result = std::min(a, b);
    return true;
  case Kind::Max:
    result = std::max(a, b);
    return true;
  case Kind::And:
    result = a & b;
    return true;
  case Kind::Or:
    result = a | b;
    return true;
  default:
    result = compare(kind, a, b).integer;
    return true;
  }
}

std::string slotName(const OpPlan &op, size_t slot) {
  if (slot < op.sizes.size())
    return op.sizes[slot].name;
  size_t param = slot - op.sizes.size();
  return param < op.params.size() ? "%" + op.params[param].name
                                  : cat("%", slot);
}

struct Spelling {
  std::string_view name;
  /// Zero for a function.
  int precedence;
};

Spelling spell(Kind kind) {
  constexpr Spelling kFromAdd[] = {
      {"+", 4},   {"-", 4},   {"*", 5},      {"/", 5},    {"%", 5}, {"cdiv", 0},
      {"min", 0}, {"max", 0}, {"==", 3},     {"!=", 3},   {"<", 3}, {"<=", 3},
      {"&", 2},   {"|", 1},   {"select", 0}, {"float", 0}};
  return kFromAdd[static_cast<int>(kind) - static_cast<int>(Kind::Add)];
}

std::string print(const OpPlan &op, const Expr &expr, int around) {
  switch (expr.kind) {
  case Kind::Int:
    return cat(expr.integer);
  case Kind::Float:
    return cat(expr.real);
  case Kind::Slot:
    return slotName(op, expr.integer);
  case Kind::Dim:
  case Kind::Stride:
    return cat(expr.kind == Kind::Dim ? "dim(" : "stride(",
               slotName(op, op.sizes.size() + expr.integer), ", ",
               print(op, expr.operands[0], 0), ")");
  case Kind::Bits:
    return cat("bits(", op.types[expr.integer].name, ")");
  case Kind::Present:
  case Kind::Mappable:
    return cat(expr.kind == Kind::Present ? "present(" : "mappable(",
               slotName(op, op.sizes.size() + expr.integer), ")");
  default:
    break;
  }
  auto [name, precedence] = spell(expr.kind);
  if (precedence == 0) {
    std::vector<std::string> operands;
    operands.reserve(expr.operands.size());
    for (const Expr &operand : expr.operands)
      operands.push_back(print(op, operand, 0));
    return cat(name, "(", join(operands), ")");
  }
  std::string text = cat(print(op, expr.operands[0], precedence), " ", name,
                         " ", print(op, expr.operands[1], precedence + 1));
  return precedence < around ? cat("(", text, ")") : text;
}

} // namespace

Scalar Scalar::read(const void *address, DType type) {
  return isFloat(type) ? ofFloat(loadReal(type, address))
                       : ofInt(loadInteger(type, address));
}

Frame::Frame(const OpPlan &op)
    : op(op), numSizes(op.sizes.size()), types(op.types.size()),
      scalars(op.numScalarSlots), views(op.numViewSlots) {
  for (Scalar &scalar : scalars)
    scalar.kind = Scalar::Kind::Unset;
  for (View &view : views)
    view.state = View::State::Absent;
}

void Frame::assign(const Frame &other) {
  std::ranges::copy(other.types, types.begin());
  std::ranges::copy(other.scalars, scalars.begin());
  for (size_t i = 0; i < views.size(); ++i)
    views[i].assign(other.views[i]);
}

Scalar Frame::onHost(size_t slot) const {
  const Scalar &value = scalars[slot];
  if (value.kind == Scalar::Kind::Int || value.kind == Scalar::Kind::Float)
    return value;
  if (!value.isSet())
    fail(ErrorKind::Argument, op.name, ": nothing gives ", slotName(op, slot),
         " a value");
  if (!value.readable)
    fail(ErrorKind::Argument, op.name, ": the host needs the value of ",
         slotName(op, slot), ", so pass a number, not a tensor on the GPU");
  return Scalar::read(value.address, value.storedAs);
}

Scalar Frame::evaluate(const Expr &expr) const {
  switch (expr.kind) {
  case Kind::Int:
    return Scalar::ofInt(expr.integer);
  case Kind::Float:
    return Scalar::ofFloat(expr.real);
  case Kind::Slot:
    return onHost(expr.integer);
  case Kind::Dim:
  case Kind::Stride: {
    const View &view = views[expr.integer];
    int64_t axis = integer(expr.operands[0]);
    if (!view.present())
      return Scalar::ofInt(0);
    if (axis < 0 || axis >= view.rank)
      fail(ErrorKind::Argument, op.name, ": a view of rank ", view.rank,
           " has no axis ", axis);
    return Scalar::ofInt(expr.kind == Kind::Dim
                             ? view.extents[axis]
                             : view.leastStride(static_cast<int>(axis)));
  }
  case Kind::Mappable:
    return Scalar::ofInt(views[expr.integer].present() &&
                         isMappable(views[expr.integer]));
  case Kind::Bits:
    return Scalar::ofInt(bitWidth(types[expr.integer]));
  case Kind::Present:
    return Scalar::ofInt(views[expr.integer].present());
  case Kind::Select:
    return evaluate(expr.operands[integer(expr.operands[0]) ? 1 : 2]);
  case Kind::ToFloat:
    return Scalar::ofFloat(evaluate(expr.operands[0]).asReal());
  default:
    break;
  }
  Scalar a = evaluate(expr.operands[0]);
  Scalar b = evaluate(expr.operands[1]);
  if (a.kind == Scalar::Kind::Float || b.kind == Scalar::Kind::Float)
    return applyToReals(expr.kind, a.asReal(), b.asReal());
  int64_t result = 0;
  if (!applyToIntegers(expr.kind, a.integer, b.integer, result))
    fail(ErrorKind::Argument, op.name, ": ", exprText(op, expr),
         " overflows 64 bits, with operands ", a.integer, " and ", b.integer);
  return Scalar::ofInt(result);
}

uint64_t symbolsIn(const OpPlan &op, const Expr &expr) {
  int symbol = bareSymbol(op, expr);
  uint64_t symbols = symbol < 0 ? 0 : uint64_t(1) << symbol;
  for (const Expr &operand : expr.operands)
    symbols |= symbolsIn(op, operand);
  return symbols;
}

std::string exprText(const OpPlan &op, const Expr &expr) {
  return print(op, expr, 0);
}

} // namespace tilewright::rt
