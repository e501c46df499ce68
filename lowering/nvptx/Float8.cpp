//===- Float8.cpp - Conversions to and from FP8 ---------------------------===//

#include "lowering/nvptx/Float8.h"

#include "lowering/nvptx/Instructions.h"

using namespace mlir;

namespace tilewright::lowering {

static constexpr DTypeInfo kSingle = infoOf(DType::F32),
                           kHalf = infoOf(DType::F16);

/// As the hardware's intrinsics name a pair.
static std::string pairName(DType type) {
  return type == DType::F8E5M2 ? "e5m2x2" : "e4m3x2";
}

/// The bits of the f32 that equals the normal FP8 of these `bits`.
static int64_t asSingle(const DTypeInfo &type, uint64_t bits) {
  return static_cast<int64_t>(bits << (kSingle.fraction - type.fraction)) +
         (int64_t(kSingle.bias() - type.bias()) << kSingle.fraction);
}

/// What the hardware's conversion does, for one element. It saturates.
static Value roundWithIntegers(ThreadBuilder &b, Value value,
                               const DTypeInfo &type) {
  Type f32 = b.getF32Type(), i32 = b.getI32Type();
  auto shiftDown = [&](Value bits, int64_t by) {
    return b.pure<arith::ShRUIOp>(bits, b.i32(by));
  };
  int dropped = kSingle.fraction - type.fraction;
  Value bits = regroup(b, value, i32)[0],
        size = b.bitAnd(bits, b.i32(INT32_MAX)),
        kept = b.min(size, b.i32(asSingle(type, type.largestBits())));
  // Just under half a step is added, and a whole half to an odd number.
  Value normal = shiftDown(
      b.add(b.add(kept, b.i32((1 << (dropped - 1)) - 1 - asSingle(type, 0))),
            b.bitAnd(shiftDown(kept, dropped), b.i32(1))),
      dropped);
  // An f32 of this size has the steps of the subnormals, so adding it rounds to
  // them.
  Value anchor = b.real(std::ldexp(1, 1 - type.bias() + dropped), f32);
  Value subnormal =
      b.sub(regroup(b, b.pure<arith::AddFOp>(regroup(b, kept, f32)[0], anchor),
                    i32)[0],
            regroup(b, anchor, i32)[0]);
  Value result = b.select(
      b.compare(Compare::slt, kept, b.i32(asSingle(type, 1U << type.fraction))),
      subnormal, normal);
  result =
      b.select(b.pure<arith::CmpFOp>(arith::CmpFPredicate::UNO, value, value),
               b.i32(INT8_MAX), result);
  return b.resize(b.bitOr(result, b.bitAnd(shiftDown(bits, 24), b.i32(0x80))),
                  b.getI8Type());
}

Values emitToFloat8(ThreadBuilder &b, const Target &target, ValueRange pair,
                    DType type, bool saturates) {
  const DTypeInfo &info = infoOf(type);
  Type i16 = b.getI16Type();
  Value word = target.has(kFp8Casts)
                   ? emitIntrinsic(b, "nvvm.ff.to." + pairName(type) + ".rn",
                                   i16, {pair[1], pair[0]})
                   : regroup(b,
                             {roundWithIntegers(b, pair[0], info),
                              roundWithIntegers(b, pair[1], info)},
                             i16)[0];
  // Infinity, or NaN if there is none, has the bits after the largest number's.
  // Halfway to it, a tie goes to whichever is even.
  int64_t halfway = (asSingle(info, info.largestBits()) +
                     asSingle(info, info.largestBits() + 1)) /
                    2;
  Value limit = b.real(std::bit_cast<float>(static_cast<int32_t>(halfway)),
                       b.getF32Type());
  for (int i = 0; i < 2 && !saturates; ++i) {
    Value overflows = b.pure<arith::CmpFOp>(
        info.largestBits() % 2 ? arith::CmpFPredicate::OGE
                               : arith::CmpFPredicate::OGT,
        emitIntrinsic(b, "fabs", b.getF32Type(), pair[i]), limit);
    word = b.select(overflows, b.add(word, b.like(word, 1 << 8 * i)), word);
  }
  return regroup(b, word, b.getI8Type());
}

/// The bits move to their places in an f16, and a product mends the exponent's
/// bias.
static Value widenWithIntegers(ThreadBuilder &b, Value value,
                               const DTypeInfo &type) {
  Type f16 = b.getF16Type();
  Value bits = b.resize(value, b.getI16Type());
  Value moved =
      b.pure<arith::ShLIOp>(bits, b.like(bits, kHalf.fraction - type.fraction));
  if (type.bias() == kHalf.bias())
    return regroup(b, moved, f16)[0];
  // The sign has spread into the exponent's top bit, which FP8 lacks.
  Value scaled = b.pure<arith::MulFOp>(
      regroup(b, b.bitAnd(moved, b.like(bits, ~0x4000)), f16)[0],
      b.real(std::ldexp(1, kHalf.bias() - type.bias()), f16));
  Value isNan = b.compare(Compare::eq, b.bitAnd(bits, b.like(bits, INT8_MAX)),
                          b.like(bits, INT8_MAX));
  return b.select(isNan, b.real(NAN, f16), scaled);
}

Values emitFromFloat8(ThreadBuilder &b, const Target &target, ValueRange pair,
                      DType type) {
  if (!target.has(kFp8Casts))
    return {widenWithIntegers(b, pair[0], infoOf(type)),
            widenWithIntegers(b, pair[1], infoOf(type))};
  return emitElements(
      b, emitIntrinsic(b, "nvvm." + pairName(type) + ".to.f16x2.rn",
                       VectorType::get(2, b.getF16Type()),
                       regroup(b, pair, b.getI16Type())));
}

} // namespace tilewright::lowering
