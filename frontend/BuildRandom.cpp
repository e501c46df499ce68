//===- BuildRandom.cpp - Counter-based random numbers ---------------------===//
//
// The generator is Philox4x32-10 (Salmon et al., "Parallel random numbers: as
// easy as 1, 2, 3", 2011), written in ordinary integer ops. It turns a key and
// a counter into four words. The key is the seed, and the counter is the stream
// and the position divided by how many numbers four words make. Neighbours that
// share a counter share the work too, since the passes see that it does not
// change.
//
//===----------------------------------------------------------------------===//

#include "frontend/Builder.h"

#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend {

namespace {
class Philox {
public:
  Philox(Builder &b, Value seed, Value position, Value stream)
      : b(b), seed(seed), position(position), stream(stream) {}

  Value bits() {
    Words words = generate(4);
    return pick(2, pick(1, words[0], words[1]), pick(1, words[2], words[3]));
  }

  /// A multiple of 2^-24 in [0, 1).
  Value fraction(Value word) {
    Value top = b.apply<AndOp>(b.apply<ShrOp>(word, i32(8)), i32(0xffffff));
    return b.apply<MulOp>(b.cast(top, b.getF32Type()), f32(0x1p-24));
  }

  /// Box and Muller's: two words give a point of the plane, and so two numbers.
  Value normal() {
    Words words = generate(4);
    Value first = pick(2, words[0], words[2]),
          second = pick(2, words[1], words[3]);
    // In (0, 1], with all 32 bits near 0, where the tail comes from.
    Value near = b.apply<FmaOp>(b.cast(widen(first), b.getF32Type()),
                                f32(0x1p-32), f32(0x1p-33));
    Value radius =
        b.apply<SqrtOp>(b.apply<MulOp>(b.apply<LogOp>(near), f32(-2)));
    Value turn = b.apply<MulOp>(fraction(second), f32(2));
    return b.apply<MulOp>(
        radius, pick(1, b.apply<CosPiOp>(turn), b.apply<SinPiOp>(turn)));
  }

  /// From 63 bits, so that no likely range shows a bias.
  Value integer(Value low, Value high) {
    Words words = generate(2);
    Value upper = b.apply<AndOp>(pick(1, words[1], words[3]), i32(INT32_MAX));
    Value wide = b.apply<OrOp>(b.apply<ShlOp>(widen(upper), b.index(32)),
                               widen(pick(1, words[0], words[2])));
    Value range = b.apply<SubOp>(b.apply<MaxOp>(high, low), low);
    // A range of 2^63 or more has wrapped, and holds any such number.
    return b.apply<AddOp>(low,
                          b.apply<SelectOp>(b.apply<LtOp>(range, b.index(0)),
                                            wide, b.apply<RemOp>(wide, range)));
  }

private:
  using Words = std::array<Value, 4>;

  Value i32(int64_t value) {
    return b.constant(b.getI64IntegerAttr(value), b.getI32Type());
  }
  Value f32(double value) {
    return b.constant(b.getF64FloatAttr(value), b.getF32Type());
  }
  /// Without its sign.
  Value widen(Value word) {
    return b.apply<AndOp>(b.cast(word, b.getI64Type()), b.index(UINT32_MAX));
  }
  Value low(Value wide) { return b.cast(wide, b.getI32Type()); }
  Value high(Value wide) { return low(b.apply<ShrOp>(wide, b.index(32))); }

  /// `second` where the position has `bit` set.
  Value pick(int64_t bit, Value first, Value second) {
    Value group = b.apply<DivOp>(position, b.index(bit));
    return b.apply<SelectOp>(
        b.apply<EqOp>(b.apply<AndOp>(group, b.index(1)), b.index(0)), first,
        second);
  }

  Words generate(int64_t numbers) {
    constexpr int rounds = 10;
    Value counter = b.apply<DivOp>(position, b.index(numbers));
    Words x = {low(counter), high(counter), low(stream), high(stream)};
    std::array<Value, 2> key = {low(seed), high(seed)};
    for (int round = 0; round < rounds; ++round) {
      if (round > 0)
        key = {b.apply<AddOp>(key[0], i32(0x9E3779B9)),
               b.apply<AddOp>(key[1], i32(0xBB67AE85))};
      Value first = b.apply<MulOp>(widen(x[0]), b.index(0xD2511F53)),
            second = b.apply<MulOp>(widen(x[2]), b.index(0xCD9E8D57));
      x = {b.apply<XorOp>(b.apply<XorOp>(high(second), x[1]), key[0]),
           low(second),
           b.apply<XorOp>(b.apply<XorOp>(high(first), x[3]), key[1]),
           low(first)};
    }
    return x;
  }

  Builder &b;
  Value seed, position, stream;
};
} // namespace

size_t Builder::randomArity(StringRef distribution) {
  return llvm::StringSwitch<size_t>(distribution)
      .Cases({"bits", "uniform", "normal"}, 2)
      .Case("integers", 4)
      .Default(0);
}

Value Builder::random(StringRef distribution, ArrayRef<Operand> operands) {
  size_t arity = randomArity(distribution);
  if (operands.size() != arity && operands.size() != arity + 1)
    refuse(getLoc(), "random_", distribution, " takes a seed, a position",
           arity > 2 ? ", the two bounds" : "",
           " and, if wanted, a stream, but was given ", operands.size(),
           " operand(s)");
  Values x = llvm::map_to_vector<6>(
      operands, [&](const Operand &operand) { return asIndex(operand); });
  // Only to check the shapes: a seed that stays a scalar is expanded once.
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): it is changed.
  Values broadcasts = x;
  unify(broadcasts);
  Philox philox(*this, x[0], x[1], x.size() > arity ? x.back() : index(0));
  return distribution == "bits"      ? philox.bits()
         : distribution == "uniform" ? philox.fraction(philox.bits())
         : distribution == "normal"  ? philox.normal()
                                     : philox.integer(x[2], x[3]);
}

} // namespace tilewright::frontend
