//===- DecodeArithmetic.cpp - arith, intrinsics and libdevice -------------===//

#include "test/simulator/Decoder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/APSInt.h"

#include <numbers>

using namespace mlir;

namespace tilewright::sim {

using Function = Decoder::Function;
using Wide = __int128;

/// The operands of an integer op, read as unsigned and as signed.
struct Integers {
  Wide a, b, sa, sb;
  unsigned width;
};
using IntegerFunction = std::optional<Wide> (*)(const Integers &);

static Wide quotient(Wide a, Wide b, unsigned width) {
  if (b == 0 || (b == -1 && a == llvm::minIntN(width)))
    fault("a division is by zero, or overflows");
  return a / b;
}

/// No result stands for poison.
static IntegerFunction findIntegerFunction(StringRef name) {
#define OP(value) [](const Integers &x) -> std::optional<Wide> { return value; }
#define SHIFT(value) OP(x.b < x.width ? std::optional(value) : std::nullopt)
  static const llvm::StringMap<IntegerFunction> kFunctions = {
      {"addi", OP(x.a + x.b)},
      {"subi", OP(x.a - x.b)},
      {"muli", OP(x.sa * x.sb)},
      {"divui", OP(quotient(x.a, x.b, x.width))},
      {"divsi", OP(quotient(x.sa, x.sb, x.width))},
      {"remui", OP(x.a - quotient(x.a, x.b, x.width) * x.b)},
      {"andi", OP(x.a & x.b)},
      {"ori", OP(x.a | x.b)},
      {"xori", OP(x.a ^ x.b)},
      {"shli", SHIFT(x.a << x.b)},
      {"shrui", SHIFT(x.a >> x.b)},
      {"shrsi", SHIFT(x.sa >> x.b)},
      {"minui", OP(std::min(x.a, x.b))},
      {"maxui", OP(std::max(x.a, x.b))},
      {"minsi", OP(std::min(x.sa, x.sb))},
      {"maxsi", OP(std::max(x.sa, x.sb))},
      {"extui", OP(x.a)},
      {"extsi", OP(x.sa)},
      {"trunci", OP(x.a)},
      {"nvvm.mulhi.ui", OP(x.a * x.b >> 32)},
      {"nvvm.mulhi.ull", OP(Wide(__uint128_t(x.a) * x.b >> 64))}};
#undef SHIFT
#undef OP
  return kFunctions.lookup(name);
}

/// sin(pi * (a + quarters / 2)). Whole turns are dropped without rounding.
static double sinPi(double a, int quarters) {
  int turned = 0;
  double angle = std::numbers::pi * std::remquo(a, 0.5, &turned);
  turned += quarters;
  double value = turned & 1 ? std::cos(angle) : std::sin(angle);
  return turned & 2 ? -value : value;
}

static double minimum(double a, double b) {
  if (std::isnan(a) || std::isnan(b))
    return NAN;
  return a < b || (a == b && std::signbit(a)) ? a : b;
}

/// Each is computed in f64 and then rounded. For the basic ops on narrower
/// types that gives what one rounding would; libdevice is at most its error
/// away.
using RealFunction = double (*)(double, double);
static RealFunction findRealFunction(StringRef name) {
#define OP(value) [](double a, double b) -> double { return value; }
  static const llvm::StringMap<RealFunction> kFunctions = {
      {"addf", OP(a + b)},
      {"subf", OP(a - b)},
      {"mulf", OP(a * b)},
      {"divf", OP(a / b)},
      {"negf", OP(-a)},
      {"minimumf", OP(minimum(a, b))},
      {"maximumf", OP(-minimum(-a, -b))},
      {"extf", OP(a)},
      {"truncf", OP(a)},
      {"fabs", OP(std::fabs(a))},
      {"roundeven", OP(std::nearbyint(a))},
      {"floor", OP(std::floor(a))},
      {"ceil", OP(std::ceil(a))},
      {"sqrt", OP(std::sqrt(a))},
      {"__nv_rsqrt", OP(1 / std::sqrt(a))},
      {"__nv_exp", OP(std::exp(a))},
      {"__nv_exp2", OP(std::exp2(a))},
      {"__nv_expm1", OP(std::expm1(a))},
      {"__nv_log", OP(std::log(a))},
      {"__nv_log2", OP(std::log2(a))},
      {"__nv_log1p", OP(std::log1p(a))},
      {"__nv_pow", OP(std::pow(a, b))},
      {"__nv_sin", OP(std::sin(a))},
      {"__nv_cos", OP(std::cos(a))},
      {"__nv_sinpi", OP(sinPi(a, 0))},
      {"__nv_cospi", OP(sinPi(a, 1))},
      {"__nv_tanh", OP(std::tanh(a))},
      {"__nv_erf", OP(std::erf(a))}};
#undef OP
  return kFunctions.lookup(name);
}

/// An arith op's own name, or that of the intrinsic or function that is called.
static StringRef functionName(Operation *op) {
  if (isa<arith::ArithDialect>(op->getDialect()))
    return op->getName().stripDialect();
  if (auto intrinsic = op->getAttrOfType<StringAttr>("intrin"))
    return intrinsic.getValue().drop_front(StringRef("llvm.").size());
  auto callee = op->getAttrOfType<FlatSymbolRefAttr>("callee");
  if (!callee || op->getNumOperands() == 0)
    return "";
  return callee.getValue().drop_back(op->getOperand(0).getType().isF32());
}

static Function comparison(Operation *op) {
  Type type = op->getOperand(0).getType();
  if (auto compare = dyn_cast<arith::CmpIOp>(op))
    return [how = compare.getPredicate(), width = widthOf(type)](auto *x) {
      return Word{arith::applyCmpPredicate(how, APInt(width, x[0]),
                                           APInt(width, x[1]))};
    };
  return [how = cast<arith::CmpFOp>(op).getPredicate(),
          real = floatTypeOf(type)](auto *x) {
    return Word{arith::applyCmpPredicate(how, APFloat(asReal(real, x[0])),
                                         APFloat(asReal(real, x[1])))};
  };
}

static Function findFunction(Operation *op, StringRef name) {
  if (name == "cmpi" || name == "cmpf")
    return comparison(op);
  Type fromType = op->getOperand(0).getType();
  Type toType = op->getResult(0).getType();
  DType from = floatTypeOf(fromType), to = floatTypeOf(toType);
  if (RealFunction function = findRealFunction(name))
    return [=](const uint64_t *x) {
      return Word{
          rt::encodeReal(to, function(asReal(from, x[0]), asReal(from, x[1])))};
    };
  if (IntegerFunction function = findIntegerFunction(name))
    return [function, width = widthOf(fromType),
            mask = llvm::maxUIntN(widthOf(toType))](const uint64_t *x) {
      std::optional<Wide> result =
          function({x[0], x[1], llvm::SignExtend64(x[0], width),
                    llvm::SignExtend64(x[1], width), width});
      return result ? Word{static_cast<uint64_t>(*result) & mask} : kPoison;
    };

  // These must round only once, so they work in the result's own type.
  bool single = toType.isF32();
  if (name == "fma" && (single || toType.isF64()))
    return [=](const uint64_t *x) {
      double a = asReal(to, x[0]), b = asReal(to, x[1]), c = asReal(to, x[2]);
      return Word{
          rt::encodeReal(to, single ? std::fma(float(a), float(b), float(c))
                                    : std::fma(a, b, c))};
    };
  if (name == "sitofp" && (single || toType.isF64()))
    return [=, width = widthOf(fromType)](const uint64_t *x) {
      int64_t value = llvm::SignExtend64(x[0], width);
      return Word{rt::encodeReal(to, single ? float(value) : double(value))};
    };
  if (name == "uitofp" && (single || toType.isF64()))
    return [=](const uint64_t *x) {
      return Word{rt::encodeReal(to, single ? float(x[0]) : double(x[0]))};
    };
  if (name == "fptosi" || name == "fptosi.sat" || name == "fptoui.sat")
    return [from, width = widthOf(toType), saturates = name != "fptosi",
            isUnsigned = name == "fptoui.sat"](const uint64_t *x) {
      APSInt result(width, isUnsigned);
      bool exact = false;
      bool fits = APFloat(asReal(from, x[0]))
                      .convertToInteger(result, APFloat::rmTowardZero,
                                        &exact) != APFloat::opInvalidOp;
      return fits || saturates ? Word{result.getZExtValue()} : kPoison;
    };
  return nullptr;
}

/// Whether the op has flags that let LLVM assume more than its plain meaning.
static bool hasFlags(Operation *op) {
  auto overflow = dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(op);
  auto fast = dyn_cast<arith::ArithFastMathInterface>(op);
  return (overflow &&
          (overflow.hasNoSignedWrap() || overflow.hasNoUnsignedWrap())) ||
         (fast && fast.getFastMathFlagsAttr() &&
          fast.getFastMathFlagsAttr().getValue() != arith::FastMathFlags::none);
}

static void select(Machine &machine, const Instruction &self) {
  const Word *condition = machine[self.operands[0]];
  const Word *a = machine[self.operands[1]], *b = machine[self.operands[2]];
  Word *results = machine[self.results[0]];
  for (int i : machine.active)
    results[i] = condition[i].poison ? kPoison : (condition[i].bits ? a : b)[i];
}

bool Decoder::decodeArithmetic(Operation *op) {
  StringRef name = functionName(op);
  if (name.empty() || op->getNumOperands() == 0 || op->getNumResults() != 1 ||
      hasFlags(op))
    return false;
  if (name == "select" && op->getResult(0).getType().isIntOrFloat()) {
    emit(slotsOf(op->getOperands()), define(op->getResults()), select);
    return true;
  }
  if (name == "nvvm.ff2f16x2.rn" || name == "nvvm.ff2bf16x2.rn") {
    Slots singles = slotsOf(op->getOperands()), pair = define(op->getResults());
    for (int i : {0, 1})
      emitFunction({singles[1 - i]}, pair[i], findFunction(op, "truncf"));
    return true;
  }
  DType float8 = name.contains("e5m2x2") ? DType::F8E5M2 : DType::F8E4M3FN;
  if (name == "nvvm.ff.to.e4m3x2.rn" || name == "nvvm.ff.to.e5m2x2.rn") {
    emitElementwise(op, [=](const uint64_t *x) {
      double most = asReal(float8, infoOf(float8).largestBits());
      auto round = [&](uint64_t bits) {
        double value = asReal(DType::F32, bits);
        return std::isnan(value)
                   ? 0x7f
                   : rt::encodeReal(float8, std::clamp(value, -most, most));
      };
      return Word{round(x[0]) << 8 | round(x[1])};
    });
    return true;
  }
  if (name == "nvvm.e4m3x2.to.f16x2.rn" || name == "nvvm.e5m2x2.to.f16x2.rn") {
    Slots word = slotsOf(op->getOperands()), pair = define(op->getResults());
    for (int i : {0, 1})
      emitFunction(word, pair[i], [=](const uint64_t *x) {
        return Word{rt::encodeReal(DType::F16, asReal(float8, x[0] >> 8 * i))};
      });
    return true;
  }
  Function function = findFunction(op, name);
  if (function)
    emitElementwise(op, function);
  return function != nullptr;
}

} // namespace tilewright::sim
