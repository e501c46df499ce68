//===- LowerCasts.cpp - Conversions between element types -----------------===//

#include "lowering/KernelLowering.h"
#include "lowering/nvptx/Float8.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::lowering {

/// A bf16 that is one of a pair becomes an f32 by a shift or a mask of the
/// pair, where a conversion would first copy it out. Null for any other value.
static Value widenInPair(ThreadBuilder &b, Value value) {
  auto element = value.getDefiningOp<LLVM::ExtractElementOp>();
  if (!element || !value.getType().isBF16())
    return {};
  Value pair = b.pure<LLVM::BitcastOp>(b.getI32Type(), element.getVector());
  return b.pure<arith::BitcastOp>(
      b.getF32Type(), ThreadBuilder::asInteger(element.getPosition()) == 0
                          ? b.pure<arith::ShLIOp>(pair, b.i32(16))
                          : b.bitAnd(pair, b.i32(-0x10000)));
}

/// Through 32 bits: ptxas 13.0 may read the undefined upper half of what a
/// conversion to 16 bits gives, if it can tell that its input is a constant.
static Value toNarrowInteger(ThreadBuilder &b, Value value, Type to) {
  Type from = value.getType();
  unsigned bits = to.getIntOrFloatBitWidth();
  bool isUnsigned = to.isUnsignedInteger();
  Value number =
      b.select(b.pure<arith::CmpFOp>(arith::CmpFPredicate::UNO, value, value),
               b.real(0, from), value);
  Value within = b.pure<arith::MinimumFOp>(
      b.pure<arith::MaximumFOp>(
          number, b.real(isUnsigned ? 0 : double(llvm::minIntN(bits)), from)),
      b.real(double(llvm::maxIntN(bits + isUnsigned)), from));
  return b.resize(b.pure<arith::FPToSIOp>(b.getI32Type(), within),
                  registerType(to));
}

Value emitCast(KernelLowering &k, Value value, Type from, Type to,
               bool fitsInt32) {
  ThreadBuilder &b = k.b;
  auto through = [&](Type middle) {
    return emitCast(k, emitCast(k, value, from, middle, fitsInt32), middle, to);
  };
  if (from == to)
    return value;
  if (isFloat8(from))
    return to.isF16()
               ? emitFromFloat8(b, k.target, {value, value}, toDType(from))[0]
               : through(b.getF16Type());
  if (isFloat8(to))
    return from.isF32() ? emitToFloat8(b, k.target, {value, value}, toDType(to),
                                       /*saturates=*/false)[0]
                        : through(b.getF32Type());
  if (Value widened = to.isF32() ? widenInPair(b, value) : Value())
    return widened;
  if (isHalf(from) && !to.isF32())
    return through(b.getF32Type());
  if (to.isInteger(1))
    return from.isInteger() ? b.bitNot(b.isZero(value))
                            : b.pure<arith::CmpFOp>(arith::CmpFPredicate::UNE,
                                                    value, b.real(0, from));
  if (to.isInteger() && !from.isInteger() && to.getIntOrFloatBitWidth() < 32)
    return toNarrowInteger(b, value, to);
  if (to.isInteger() && !from.isInteger())
    return emitIntrinsic(b,
                         to.isUnsignedInteger() ? "fptoui.sat" : "fptosi.sat",
                         registerType(to), value);
  if (to.isInteger())
    return from.isUnsignedInteger() ? b.resizeUnsigned(value, registerType(to))
                                    : b.resize(value, registerType(to));
  if (!from.isInteger())
    return from.getIntOrFloatBitWidth() < to.getIntOrFloatBitWidth()
               ? b.pure<arith::ExtFOp>(to, value)
               : b.pure<arith::TruncFOp>(to, value);
  if (from.isInteger(1))
    return b.select(value, b.real(1, to), b.real(0, to));
  if (isHalf(to))
    return through(b.getF32Type());
  if (from.isUnsignedInteger())
    return b.pure<arith::UIToFPOp>(to, value);
  return b.pure<arith::SIToFPOp>(to, fitsInt32 ? b.narrow(value) : value);
}

Value emitSaturatingCast(KernelLowering &k, Value value, Type from, Type to) {
  ThreadBuilder &b = k.b;
  if (to.isInteger(1) || from.isInteger(1) ||
      (to.isInteger() && !from.isInteger()))
    return emitCast(k, value, from, to);
  ScalarType source(from), target(to);
  if (to.isInteger()) {
    // Each limit, as near as the source's type can say it.
    auto limit = [&](bool largest) {
      Scalar bound = limitOf(target, largest);
      return b.integer(
          evaluate(ElementwiseKind::SaturatingCast, target, source, &bound)
              .integer,
          from);
    };
    return emitCast(k,
                    source.isUnsigned
                        ? b.pure<arith::MinUIOp>(value, limit(true))
                        : b.max(b.min(value, limit(true)), limit(false)),
                    from, to);
  }
  Type wide = from.isF64() || to.isF64() ? b.getF64Type() : b.getF32Type();
  value = emitCast(k, value, from, wide);
  if (isFloat8(to) && wide.isF32())
    return emitToFloat8(b, k.target, {value, value}, toDType(to),
                        /*saturates=*/true)[0];
  double most = limitOf(target, /*largest=*/true).real;
  value = b.pure<arith::MinimumFOp>(value, b.real(most, wide));
  return emitCast(k, b.pure<arith::MaximumFOp>(value, b.real(-most, wide)),
                  wide, to);
}

/// Two f32 values as halves in one word. LLVM would split a plain conversion.
static Value roundPair(ThreadBuilder &b, Value low, Value high, Type half) {
  StringRef name = half.isF16() ? "nvvm.ff2f16x2.rn" : "nvvm.ff2bf16x2.rn";
  return b.pure<LLVM::BitcastOp>(
      b.getI32Type(),
      emitIntrinsic(b, name, VectorType::get(2, half), {high, low}));
}

/// The same with one select for both, if they select alike. Otherwise null.
static Value roundSelectedPair(ThreadBuilder &b, Value low, Value high,
                               Type half) {
  auto x = low.getDefiningOp<arith::SelectOp>(),
       y = high.getDefiningOp<arith::SelectOp>();
  if (!x || !y || x == y || x.getCondition() != y.getCondition() ||
      x.getFalseValue() != y.getFalseValue())
    return {};
  return b.select(x.getCondition(),
                  roundPair(b, x.getTrueValue(), y.getTrueValue(), half),
                  roundPair(b, x.getFalseValue(), y.getFalseValue(), half));
}

/// Rounds to halves where that saves a select, and
/// always in a dot kernel: if accumulators are rounded singly, ptxas waits for
/// each wgmma in turn.
static Values roundToHalves(KernelLowering &k, Value low, Value high,
                            Type half) {
  Value pair = roundSelectedPair(k.b, low, high, half);
  if (!pair && !k.code.persistent)
    return {};
  return regroup(k.b, pair ? pair : roundPair(k.b, low, high, half), half);
}

/// An integer as `base * factor + offset`. A constant has no base.
struct Linear {
  Value base;
  int64_t factor = 1, offset = 0;
};

static Linear asLinear(Value value) {
  if (std::optional<int64_t> constant = ThreadBuilder::asInteger(value);
      constant && llvm::isInt<8>(*constant))
    return {{}, 0, *constant};
  Operation *op = value.getDefiningOp();
  std::optional<int64_t> by =
      isa_and_present<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op)
          ? ThreadBuilder::asInteger(op->getOperand(1))
          : std::nullopt;
  if (!by || !llvm::isInt<8>(*by))
    return {value};
  Linear inner = asLinear(op->getOperand(0));
  if (!llvm::isInt<16>(inner.factor) || !llvm::isInt<16>(inner.offset))
    return {value};
  if (isa<arith::MulIOp>(op))
    return {inner.base, inner.factor * *by, inner.offset * *by};
  return {inner.base, inner.factor,
          inner.offset + (isa<arith::AddIOp>(op) ? *by : -*by)};
}

/// `word`, with two i32 in its halves after `least` is taken from each. If they
/// are fields of one packed integer, a single shift of it brings both into
/// reach.
static Value insertPair(ThreadBuilder &b, Value word, Value low, Value high,
                        int64_t least) {
  auto shiftOf = [&](Value value, Value &mask) -> Operation * {
    Linear field = asLinear(value);
    auto masked =
        field.base ? field.base.getDefiningOp<arith::AndIOp>() : nullptr;
    if (!masked || field.factor != 1 || field.offset != least)
      return nullptr;
    mask = masked.getRhs();
    Operation *shift = masked.getLhs().getDefiningOp();
    return isa_and_present<arith::ShRSIOp, arith::ShRUIOp>(shift) ? shift
                                                                  : nullptr;
  };
  Value mask, other;
  Operation *first = shiftOf(low, mask), *second = shiftOf(high, other);
  if (first && second && first->getName() == second->getName() &&
      first->getOperand(0) == second->getOperand(0) && mask == other) {
    Linear from = asLinear(first->getOperand(1)),
           to = asLinear(second->getOperand(1));
    int64_t apart = to.offset - from.offset,
            bits = ThreadBuilder::asInteger(mask).value_or(-1);
    if (from.base == to.base && from.factor == to.factor && apart > 0 &&
        apart <= 16 && llvm::isUInt<16>(bits)) {
      Value both = first->getResult(0);
      return emitMaskedOr(b, b.pure<arith::ShLIOp>(both, b.i32(16 - apart)),
                          b.i32(bits << 16), emitMaskedOr(b, both, mask, word));
    }
  }
  return b.bitOr(b.bitOr(b.sub(low, b.i32(least)), word),
                 b.pure<arith::ShLIOp>(b.sub(high, b.i32(least)), b.i32(16)));
}

/// The GPU converts integers slowly. But from the power of two at which a
/// half's steps are 1, its low bits count: so small integers are put there, and
/// that power is subtracted from both at once.
static Values smallIntegersToHalves(KernelLowering &k, ArrayRef<Value> pair,
                                    Type from, const Facts &known, Type half) {
  ThreadBuilder &b = k.b;
  int64_t power = int64_t(1) << infoOf(toDType(half)).fraction;
  if (known.min < -power || known.min > power || known.max >= known.min + power)
    return {};
  Value word = b.i32(0x10001 * static_cast<int64_t>(toBits(
                                   {.real = double(power)}, ScalarType(half))));
  word = insertPair(b, word, emitCast(k, pair[0], from, b.getI32Type()),
                    emitCast(k, pair[1], from, b.getI32Type()), known.min);
  Value bias = b.real(double(power - known.min), half);
  return emitElements(
      b, b.pure<arith::SubFOp>(emitVector(b, regroup(b, word, half)),
                               emitVector(b, {bias, bias})));
}

/// Empty if the two are better converted one at a time.
static Values convertPair(KernelLowering &k, ElementwiseOp op, Values pair) {
  ThreadBuilder &b = k.b;
  Type from = elementOf(op->getOperand(0)), to = elementOf(op->getResult(0));
  bool saturates = isa<SaturatingCastOp>(op);
  auto convert = [&](Type next) {
    for (Value &element : pair)
      element = emitCast(k, element, from, next);
    return pair;
  };
  if (isFloat8(to) && !from.isF64())
    return emitToFloat8(b, k.target, convert(b.getF32Type()), toDType(to),
                        saturates);
  if (saturates)
    return {};
  if (isFloat8(from)) {
    pair = emitFromFloat8(b, k.target, pair,
                          toDType(std::exchange(from, b.getF16Type())));
    if (!to.isBF16())
      return convert(to);
    convert(b.getF32Type());
    return regroup(b, roundPair(b, pair[0], pair[1], to), to);
  }
  if (isHalf(to) && from.isInteger() && !from.isInteger(1))
    return from.isUnsignedInteger(64)
               ? Values()
               : smallIntegersToHalves(k, pair, from,
                                       k.facts[op->getOperand(0)], to);
  return isHalf(to) && from.isF32() ? roundToHalves(k, pair[0], pair[1], to)
                                    : Values();
}

void lowerCast(KernelLowering &k, ElementwiseOp op) {
  Values x = k.valuesOf(op->getOperand(0));
  if (llvm::all_equal(x) ||
      !defineInPairs(k, op->getResult(0), [&](int64_t i, int64_t j) {
        return convertPair(k, op, {x[i], x[j]});
      }))
    lowerElementwise(k, op);
}

} // namespace tilewright::lowering
