//===- LowerElementwise.cpp - Elementwise ops -----------------------------===//

#include "lowering/KernelLowering.h"
#include "passes/analysis/DotLayouts.h"
#include "passes/analysis/Notes.h"

#include <numbers>

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::lowering {

using Kind = ElementwiseKind;

/// The position of a comparison among eq, ne, lt, le, gt and ge.
static size_t comparisonIndex(Kind kind) {
  return static_cast<size_t>(kind) - static_cast<size_t>(Kind::Eq);
}

Compare signedComparison(Kind kind) {
  constexpr std::array how = {Compare::eq,  Compare::ne,  Compare::slt,
                              Compare::sle, Compare::sgt, Compare::sge};
  return how[comparisonIndex(kind)];
}

static bool shiftsWithin(const Bounded &count) {
  return count.facts.within(0,
                            count.value.getType().getIntOrFloatBitWidth() - 1);
}

/// To a comparison, all that lies past the other side's range is alike. So a
/// `limit` that many elements share can be brought into 32 bits once.
static void limitTo(ThreadBuilder &b, Bounded &limit, const Facts &other) {
  if (limit.facts.fitsInt32() || !other.within(INT32_MIN + 1, INT32_MAX - 1) ||
      other.axes.empty() ||
      llvm::none_of(limit.facts.axes,
                    [](const AxisFacts &along) { return along.constancy > 1; }))
    return;
  limit.facts.min = other.min - 1;
  limit.facts.max = other.max + 1;
  limit.facts.divisor = 1;
  limit.value =
      b.min(b.max(limit.value, b.i64(limit.facts.min)), b.i64(limit.facts.max));
}

Value emitInteger(KernelLowering &k, Kind kind, ArrayRef<Bounded> operands,
                  const Facts &result, bool divisorIsShared) {
  ThreadBuilder &b = k.b;
  Bounded first = operands.front(), second = operands.back();
  Type type = first.value.getType();
  // A 64-bit op is two or more instructions, so use 32 bits where they do.
  bool shifts = kind == Kind::Shl || kind == Kind::Shr;
  if (type.isInteger(64) && isComparison(kind)) {
    limitTo(b, first, second.facts);
    limitTo(b, second, first.facts);
  }
  if (type.isInteger(64) && !shifts && result.fitsInt32() &&
      first.facts.fitsInt32() && second.facts.fitsInt32()) {
    first.value = b.narrow(first.value);
    second.value = b.narrow(second.value);
    Value narrow =
        emitInteger(k, kind, {first, second}, result, divisorIsShared);
    return isComparison(kind) ? narrow : b.widen(narrow);
  }

  if (Value result = operands.size() == 2
                         ? emitOnCoordinate(k, kind, first, second)
                         : Value())
    return result;
  Value x = first.value, y = second.value;
  if (isComparison(kind))
    return b.compare(signedComparison(kind), x, y);
  Value widest = b.like(x, type.getIntOrFloatBitWidth() - 1);
  switch (kind) {
  case Kind::Add:
    return b.add(x, y);
  case Kind::Sub:
    return b.sub(x, y);
  case Kind::Mul:
    return b.mul(x, y);
  case Kind::Neg:
    return b.sub(b.like(x, 0), x);
  case Kind::Abs:
    return b.max(x, b.sub(b.like(x, 0), x));
  case Kind::Min:
    return b.min(x, y);
  case Kind::Max:
    return b.max(x, y);
  case Kind::And:
    return b.bitAnd(x, y);
  case Kind::Or:
    return b.bitOr(x, y);
  case Kind::Xor:
    return b.bitXor(x, y);
  case Kind::Not:
    return b.bitNot(x);
  case Kind::Shl:
    return b.select(b.compare(Compare::ule, y, widest),
                    b.pure<arith::ShLIOp>(x, b.bitAnd(y, widest)),
                    b.like(x, 0));
  case Kind::Shr:
    return b.pure<arith::ShRSIOp>(
        x, shiftsWithin(second) ? y : b.pure<arith::MinUIOp>(y, widest));
  default:
    return emitDivision(b, kind, first, second, divisorIsShared);
  }
}

/// The ops in which an unsigned integer differs from a signed one. Null for the
/// others.
static Value emitUnsigned(ThreadBuilder &b, Kind kind, Bounded first,
                          Bounded second, bool divisorIsShared) {
  Value x = first.value, y = second.value;
  if (isComparison(kind)) {
    constexpr std::array how = {Compare::eq,  Compare::ne,  Compare::ult,
                                Compare::ule, Compare::ugt, Compare::uge};
    return b.compare(how[comparisonIndex(kind)], x, y);
  }
  Value widest = b.like(x, x.getType().getIntOrFloatBitWidth() - 1);
  switch (kind) {
  case Kind::Abs:
    return x;
  case Kind::Min:
    return b.pure<arith::MinUIOp>(x, y);
  case Kind::Max:
    return b.pure<arith::MaxUIOp>(x, y);
  case Kind::Shr:
    if (shiftsWithin(second))
      return b.pure<arith::ShRUIOp>(x, y);
    return b.select(b.compare(Compare::ule, y, widest),
                    b.pure<arith::ShRUIOp>(x, b.bitAnd(y, widest)),
                    b.like(x, 0));
  case Kind::Div:
  case Kind::CeilDiv:
  case Kind::Rem:
    for (Facts *known : {&first.facts, &second.facts})
      if (known->min < 0)
        known->min = 0, known->max = INT64_MAX;
    return emitDivision(b, kind, first, second, divisorIsShared);
  default:
    return {};
  }
}

/// The ops that also take pairs of halves. Null for the others.
static Value emitBasic(ThreadBuilder &b, Kind kind, ValueRange x) {
  switch (kind) {
  case Kind::Add:
    return b.pure<arith::AddFOp>(x[0], x[1]);
  case Kind::Sub:
    return b.pure<arith::SubFOp>(x[0], x[1]);
  case Kind::Mul:
    return b.pure<arith::MulFOp>(x[0], x[1]);
  default:
    return {};
  }
}

/// The hardware's approximations on f32. Null for other ops.
static Value emitFast(ThreadBuilder &b, Kind kind, ValueRange x) {
  auto scaled = [&](Value value, double by) {
    return b.pure<arith::MulFOp>(value, b.real(by, value.getType()));
  };
  switch (kind) {
  case Kind::FastDiv:
    return emitApproximation(b, "div.approx.ftz.f32", x);
  case Kind::FastExp:
    return emitApproximation(b, "ex2.approx.ftz.f32",
                             scaled(x[0], std::numbers::log2e));
  case Kind::FastExp2:
    return emitApproximation(b, "ex2.approx.ftz.f32", x);
  case Kind::FastLog:
    return scaled(emitApproximation(b, "lg2.approx.ftz.f32", x),
                  std::numbers::ln2);
  case Kind::FastSin:
    return emitApproximation(b, "sin.approx.ftz.f32", x);
  case Kind::FastCos:
    return emitApproximation(b, "cos.approx.ftz.f32", x);
  case Kind::FastTanh:
    return emitApproximation(b, "tanh.approx.f32", x);
  default:
    return {};
  }
}

/// An op on f32 or f64. `name` is its name in the dialect.
static Value emitFloat(ThreadBuilder &b, Kind kind, StringRef name,
                       ValueRange x) {
  Type type = x[0].getType();
  if (Value result = emitBasic(b, kind, x))
    return result;
  if (Value result = type.isF32() ? emitFast(b, kind, x) : Value())
    return result;
  if (isComparison(kind)) {
    using P = arith::CmpFPredicate;
    constexpr std::array how = {P::OEQ, P::UNE, P::OLT, P::OLE, P::OGT, P::OGE};
    return b.pure<arith::CmpFOp>(how[comparisonIndex(kind)], x[0], x[1]);
  }
  switch (kind) {
  case Kind::Div:
  case Kind::FastDiv: {
    APFloat divisor(0.0), inverse(0.0);
    if (matchPattern(x[1], m_ConstantFloat(&divisor)) &&
        divisor.getExactInverse(&inverse))
      return b.pure<arith::MulFOp>(x[0],
                                   b.real(inverse.convertToDouble(), type));
    return b.pure<arith::DivFOp>(x[0], x[1]);
  }
  case Kind::Neg:
    return b.pure<arith::NegFOp>(x[0]);
  case Kind::Min:
    return b.pure<arith::MinimumFOp>(x[0], x[1]);
  case Kind::Max:
    return b.pure<arith::MaximumFOp>(x[0], x[1]);
  case Kind::Abs:
    return emitIntrinsic(b, "fabs", type, x);
  case Kind::Round:
    return emitIntrinsic(b, "roundeven", type, x);
  case Kind::Fma:
  case Kind::Floor:
  case Kind::Ceil:
  case Kind::Sqrt:
    return emitIntrinsic(b, name, type, x);
  case Kind::Sigmoid: {
    // The reciprocal is within 1 ulp, and has no branch, as a division does.
    Value one = b.real(1, type);
    Value sum = b.pure<arith::AddFOp>(
        emitMathCall(b, "exp", b.pure<arith::NegFOp>(x[0])), one);
    return type.isF32() ? emitApproximation(b, "rcp.approx.f32", sum)
                        : b.pure<arith::DivFOp>(one, sum);
  }
  default:
    name.consume_front("fast_");
    return emitMathCall(b, name, x);
  }
}

/// Whether all of a thread's elements of `value` are one value.
static bool isShared(const Values &value) {
  return value.size() > 1 && llvm::all_equal(value);
}

static Value emitElement(KernelLowering &k, ElementwiseOp op,
                         ArrayRef<Bounded> operands, const Facts &result) {
  ThreadBuilder &b = k.b;
  Kind kind = op.getKind();
  Type from = elementOf(op->getOperands().back()),
       to = elementOf(op->getResult(0));
  Values x = llvm::map_to_vector<8>(
      operands, [](const Bounded &operand) { return operand.value; });
  if (kind == Kind::Select)
    return b.select(x[0], x[1], x[2]);
  if (kind == Kind::Cast)
    return emitCast(k, x[0], from, to, operands[0].facts.fitsInt32());
  if (kind == Kind::SaturatingCast)
    return emitSaturatingCast(k, x[0], from, to);
  if (kind == Kind::Bitcast)
    return regroup(b, x[0], registerType(to))[0];
  if (from.isInteger()) {
    bool sharesLast = isShared(k.valuesOf(op->getOperands().back()));
    Value own = from.isUnsignedInteger()
                    ? emitUnsigned(b, kind, operands.front(), operands.back(),
                                   sharesLast)
                    : Value();
    return own ? own : emitInteger(k, kind, operands, result, sharesLast);
  }
  Type wide = from.isF64() ? from : b.getF32Type();
  for (Value &operand : x)
    operand = emitCast(k, operand, from, wide);
  Value value = emitFloat(b, kind, op->getName().stripDialect(), x);
  return emitCast(k, value, value.getType(), to);
}

/// The bit of the index that moves one along the depth, if `tile` goes on to be
/// a dot's operand; else 0.
static int64_t depthStepOf(Value tile) {
  for (Value next = tile; next.hasOneUse() && isa<TileType>(next.getType());) {
    OpOperand &use = *next.use_begin();
    Operation *user = use.getOwner();
    if (isDot(user) && use.getOperandNumber() < 2)
      return int64_t(1)
             << AxisBits(shapeOf(next), 1 - use.getOperandNumber()).shift;
    if (auto permute = dyn_cast<PermuteOp>(user)) {
      int64_t step = depthStepOf(permute);
      for (int64_t bit = 1; step && bit < elementCount(shapeOf(next)); bit *= 2)
        if (permuteIndex(bit, shapeOf(next), permute.getOrder()) == step)
          return bit;
    }
    if (!isa<ElementwiseOp, ReshapeOp>(user))
      break;
    next = user->getResult(0);
  }
  return 0;
}

bool defineInPairs(KernelLowering &k, Value result,
                   function_ref<Values(int64_t, int64_t)> compute) {
  Layout layout = k.layoutOf(result);
  int64_t step = depthStepOf(result),
          apart = llvm::is_contained(layout.registers, step)
                      ? layout.locate(step).reg
                      : 1;
  Values registers(layout.numRegisters());
  for (int64_t reg = 0; reg < layout.numRegisters(); ++reg) {
    if (reg & apart)
      continue;
    Values pair = compute(reg, reg | apart);
    if (pair.empty())
      return false;
    registers[reg] = pair[0];
    registers[reg | apart] = pair[1];
  }
  k.define(result, registers);
  return true;
}

static void combineInPairs(KernelLowering &k, Value result, Kind kind,
                           const Values &x, const Values &y) {
  defineInPairs(k, result, [&](int64_t i, int64_t j) {
    Value left = emitVector(k.b, {x[i], x[j]});
    return emitElements(
        k.b, emitBasic(k.b, kind, {left, emitVector(k.b, {y[i], y[j]})}));
  });
}

/// Adds, subtracts or multiplies halves two at a time. False for any other op.
static bool lowerPacked(KernelLowering &k, ElementwiseOp op) {
  Value result = op->getResult(0);
  if (!llvm::is_contained({Kind::Add, Kind::Sub, Kind::Mul}, op.getKind()) ||
      !isHalf(elementOf(result)))
    return false;
  Values x = k.valuesOf(op->getOperand(0)), y = k.valuesOf(op->getOperand(1));
  if (x.size() == 1)
    return false;
  combineInPairs(k, result, op.getKind(), x, y);
  return true;
}

/// PTX cannot order arithmetic, so the halves are multiplied by a one that
/// ptxas cannot tell is one: no number is above one while its double is below.
/// An XOR with such a zero costs up to eight more registers.
static void lowerAfter(KernelLowering &k, AfterOp op) {
  ThreadBuilder &b = k.b;
  Values x = k.valuesOf(op.getA()), gates = k.valuesOf(op.getB());
  Type half = elementOf(op.getType());
  auto oneAt = [&](size_t i) {
    Value gate = emitCast(k, gates[i], elementOf(op.getB()), b.getF32Type()),
          one = b.real(1, b.getF32Type());
    Value never =
        b.bitAnd(b.pure<arith::CmpFOp>(arith::CmpFPredicate::OGT, gate, one),
                 b.pure<arith::CmpFOp>(arith::CmpFPredicate::OLT,
                                       b.pure<arith::AddFOp>(gate, gate), one));
    return b.select(never, b.real(0, half), b.real(1, half));
  };
  Values ones = llvm::map_to_vector<8>(llvm::seq(x.size()), oneAt);
  if (x.size() == 1)
    return k.define(op, {emitBasic(b, Kind::Mul, {x[0], ones[0]})});
  combineInPairs(k, op, Kind::Mul, x, ones);
}

/// The bits of a register's number that cannot change the value in it.
static int64_t idleRegisterBits(const Layout &layout, ShapeRef shape,
                                const Facts &facts) {
  int64_t repeated = 0, idle = 0;
  for (auto [axis, along] : llvm::enumerate(facts.axes)) {
    AxisBits bits(shape, axis);
    repeated |= (std::min(along.constancy, bits.extent) - 1) << bits.shift;
  }
  for (auto [bit, basis] : llvm::enumerate(layout.registers))
    if (basis & repeated)
      idle |= int64_t(1) << bit;
  return idle;
}

/// `(score - top) * scale`, as `fma(score, scale, -top * scale)`. That is off
/// by the rounding of `top * scale`, so a thread that has a large one subtracts
/// first after all.
static bool lowerExponent(KernelLowering &k, ElementwiseOp op) {
  constexpr double mostShift = 256;
  auto difference = op->hasAttr(kExponent)
                        ? op->getOperand(0).getDefiningOp<SubOp>()
                        : SubOp();
  if (!difference)
    return false;
  ThreadBuilder &b = k.b;
  Values scores = k.valuesOf(difference.getA()),
         tops = k.valuesOf(difference.getB()),
         scales = k.valuesOf(op->getOperand(1));
  Type type = b.getF32Type();
  Value isLarge = b.boolean(false);
  SetVector<std::pair<Value, Value>> rows;
  Values shifts;
  for (auto [top, scale] : llvm::zip(tops, scales)) {
    if (!rows.insert({top, scale}))
      continue;
    shifts.push_back(b.pure<arith::MulFOp>(top, scale));
    isLarge = b.bitOr(
        isLarge,
        b.pure<arith::CmpFOp>(arith::CmpFPredicate::UGT,
                              emitIntrinsic(b, "fabs", type, shifts.back()),
                              b.real(mostShift, type)));
  }
  Values moved = b.branch(
      isLarge,
      [&] {
        // Those of the `sub` itself stand before the branch, and must stay
        // unused.
        Values differences;
        for (auto [score, top] : llvm::zip(scores, tops))
          differences.push_back(arith::SubFOp::create(b, score, top));
        return differences;
      },
      [&] { return scores; });
  for (auto [score, top, scale] : llvm::zip(moved, tops, scales)) {
    Value shift = b.select(
        isLarge, b.real(0, type),
        shifts[llvm::find(rows, std::pair(top, scale)) - rows.begin()]);
    score = emitIntrinsic(
        b, "fma", type, ValueRange{score, scale, b.pure<arith::NegFOp>(shift)});
  }
  k.define(op->getResult(0), moved);
  return true;
}

void lowerElementwise(KernelLowering &k, ElementwiseOp op) {
  if (auto after = dyn_cast<AfterOp>(op.getOperation()))
    return lowerAfter(k, after);
  if (lowerExponent(k, op) || lowerPacked(k, op))
    return;
  Value result = op->getResult(0);
  Layout layout = k.layoutOf(result);
  Facts facts = k.facts[result];
  if (facts.min == facts.max)
    return k.define(result, Values(layout.numRegisters(),
                                   k.b.integer(facts.min, elementOf(result))));

  auto operands = llvm::map_to_vector<3>(op->getOperands(), [&](Value operand) {
    return Bounded{{}, k.facts[operand]};
  });
  int64_t idle = idleRegisterBits(layout, shapeOf(result), facts);
  Values registers;
  for (int64_t reg = 0; reg < layout.numRegisters(); ++reg) {
    for (auto [operand, value] : llvm::zip(operands, op->getOperands()))
      operand.value = k.valuesOf(value)[reg];
    Value element = reg & idle ? registers[reg & ~idle]
                               : emitElement(k, op, operands, facts);
    registers.push_back(element);
  }
  k.define(result, registers);
}

} // namespace tilewright::lowering
