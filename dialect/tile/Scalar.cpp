//===- Scalar.cpp - The meaning of elementwise ops ------------------------===//

#include "dialect/tile/Scalar.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"

#include <bit>
#include <cmath>
#include <numbers>

using namespace mlir;

namespace tilewright::tile {

using Kind = ElementwiseKind;

ScalarType::ScalarType(Type type)
    : bits(type.getIntOrFloatBitWidth()), isFloat(isa<FloatType>(type)),
      isUnsigned(type.isUnsignedInteger()),
      semantics(isFloat ? &cast<FloatType>(type).getFloatSemantics()
                        : nullptr) {}

/// FP8 is reached by way of f32, as it is in PyTorch.
static APFloat toNarrow(double value, ScalarType type) {
  APFloat result(type.bits == 8 ? static_cast<float>(value) : value);
  bool inexact = false;
  result.convert(*type.semantics, APFloat::rmNearestTiesToEven, &inexact);
  return result;
}

static Scalar roundTo(double value, ScalarType type) {
  if (type.bits == 64)
    return {.real = value};
  if (type.bits == 32)
    return {.real = static_cast<float>(value)};
  return {.real = toNarrow(value, type).convertToDouble()};
}

static Scalar wrapTo(uint64_t value, ScalarType type) {
  if (type.bits == 1 || type.isUnsigned)
    return {.integer = static_cast<int64_t>(value & llvm::maxUIntN(type.bits))};
  return {.integer = llvm::SignExtend64(value, type.bits)};
}

uint64_t toBits(Scalar value, ScalarType type) {
  if (!type.isFloat)
    return value.integer & llvm::maxUIntN(type.bits);
  if (type.bits == 64)
    return std::bit_cast<uint64_t>(value.real);
  if (type.bits == 32)
    return std::bit_cast<uint32_t>(static_cast<float>(value.real));
  return toNarrow(value.real, type).bitcastToAPInt().getZExtValue();
}

Scalar fromBits(uint64_t bits, ScalarType type) {
  if (type.bits == 1)
    return {.integer = (bits & 0xff) != 0};
  if (!type.isFloat)
    return wrapTo(bits, type);
  if (type.bits == 64)
    return {.real = std::bit_cast<double>(bits)};
  if (type.bits == 32)
    return {.real = std::bit_cast<float>(static_cast<uint32_t>(bits))};
  return {.real = APFloat(*type.semantics,
                          APInt(type.bits, bits & llvm::maxUIntN(type.bits)))
                      .convertToDouble()};
}

/// Holds any integer's value.
using Wide = __int128_t;

static Wide wideOf(Scalar value, ScalarType type) {
  return type.isUnsigned ? Wide(static_cast<uint64_t>(value.integer))
                         : value.integer;
}

Scalar limitOf(ScalarType type, bool largest) {
  if (type.isFloat)
    return {
        .real =
            APFloat::getLargest(*type.semantics, !largest).convertToDouble()};
  if (type.bits == 1 || type.isUnsigned)
    return wrapTo(largest ? UINT64_MAX : 0, type);
  return {.integer =
              largest ? llvm::maxIntN(type.bits) : llvm::minIntN(type.bits)};
}

static Scalar clampTo(Wide value, ScalarType type) {
  return wrapTo(std::clamp(value, wideOf(limitOf(type, false), type),
                           wideOf(limitOf(type, true), type)),
                type);
}

Scalar castScalar(Scalar value, ScalarType from, ScalarType to) {
  if (to.bits == 1)
    return {.integer = from.isFloat ? value.real != 0 : value.integer != 0};
  if (from.isFloat && to.isFloat)
    return roundTo(value.real, to);
  if (from.isFloat)
    return clampTo(std::isnan(value.real) ? 0
                                          : static_cast<Wide>(std::clamp(
                                                value.real, -0x1p64, 0x1p64)),
                   to);
  if (!to.isFloat)
    return wrapTo(value.integer, to);
  // An integer reaches a narrow float by way of f32, as it does in PyTorch.
  Wide whole = wideOf(value, from);
  return roundTo(to.bits == 64 ? static_cast<double>(whole)
                               : static_cast<float>(whole),
                 to);
}

static Scalar castSaturating(Scalar value, ScalarType from, ScalarType to) {
  if (to.bits == 1 || (from.isFloat && !to.isFloat))
    return castScalar(value, from, to);
  if (!to.isFloat)
    return clampTo(wideOf(value, from), to);
  double most = limitOf(to, true).real,
         real = from.isFloat ? value.real
                             : static_cast<double>(wideOf(value, from));
  return std::fabs(real) > most ? Scalar{.real = std::copysign(most, real)}
                                : castScalar(value, from, to);
}

/// The ops in which a u64 differs from the i64 of its bits.
static std::optional<uint64_t> evaluateUnsigned(Kind kind, uint64_t a,
                                                uint64_t b) {
  switch (kind) {
  case Kind::Abs:
    return a;
  case Kind::Min:
    return std::min(a, b);
  case Kind::Max:
    return std::max(a, b);
  case Kind::Div:
    return b ? a / b : 0;
  case Kind::CeilDiv:
    return b ? llvm::divideCeil(a, b) : 0;
  case Kind::Rem:
    return b ? a % b : 0;
  case Kind::Shr:
    return b < 64 ? a >> b : 0;
  default:
    return std::nullopt;
  }
}

static uint64_t evaluateInteger(Kind kind, int64_t a, int64_t b, int bits) {
  auto ua = static_cast<uint64_t>(a), ub = static_cast<uint64_t>(b);
  bool badShift = b < 0 || b >= bits;
  switch (kind) {
  case Kind::Add:
    return ua + ub;
  case Kind::Sub:
    return ua - ub;
  case Kind::Mul:
    return ua * ub;
  case Kind::Neg:
    return -ua;
  case Kind::Abs:
    return a < 0 ? -ua : ua;
  case Kind::Min:
    return std::min(a, b);
  case Kind::Max:
    return std::max(a, b);
  case Kind::Div:
  case Kind::CeilDiv:
    if (b == 0 || b == -1)
      return ua * ub;
    return kind == Kind::Div ? llvm::divideFloorSigned(a, b)
                             : llvm::divideCeilSigned(a, b);
  case Kind::Rem:
    return b == 0 ? 0 : ua - evaluateInteger(Kind::Div, a, b, bits) * ub;
  case Kind::Shl:
    return badShift ? 0 : ua << b;
  case Kind::Shr:
    return a >> (badShift ? bits - 1 : b);
  case Kind::And:
    return ua & ub;
  case Kind::Or:
    return ua | ub;
  case Kind::Xor:
    return ua ^ ub;
  case Kind::Not:
    return ~ua;
  default:
    llvm_unreachable("the verifier allows this op only on floats");
  }
}

/// The argument is reduced exactly, so that whole numbers give zero.
static double sinPi(double a) {
  a = std::remainder(a, 2.0);
  if (std::fabs(a) > 0.5)
    a = std::copysign(1.0, a) - a;
  return std::sin(std::numbers::pi * a);
}

static double evaluateFloat(Kind kind, const Scalar *x, unsigned bits) {
  double a = x[0].real;
  switch (kind) {
  case Kind::Add:
    return a + x[1].real;
  case Kind::Sub:
    return a - x[1].real;
  case Kind::Mul:
    return a * x[1].real;
  case Kind::Div:
  case Kind::FastDiv:
    return a / x[1].real;
  case Kind::Neg:
    return -a;
  case Kind::Abs:
    return std::fabs(a);
  case Kind::Min:
    return llvm::minimum(APFloat(a), APFloat(x[1].real)).convertToDouble();
  case Kind::Max:
    return llvm::maximum(APFloat(a), APFloat(x[1].real)).convertToDouble();
  case Kind::Fma:
    if (bits == 64)
      return std::fma(a, x[1].real, x[2].real);
    return std::fmaf(static_cast<float>(a), static_cast<float>(x[1].real),
                     static_cast<float>(x[2].real));
  case Kind::Floor:
    return std::floor(a);
  case Kind::Ceil:
    return std::ceil(a);
  case Kind::Round:
    return std::nearbyint(a);
  case Kind::Sqrt:
    return std::sqrt(a);
  case Kind::Rsqrt:
    return 1 / std::sqrt(a);
  case Kind::Exp:
  case Kind::FastExp:
    return std::exp(a);
  case Kind::Exp2:
  case Kind::FastExp2:
    return std::exp2(a);
  case Kind::Expm1:
    return std::expm1(a);
  case Kind::Log:
  case Kind::FastLog:
    return std::log(a);
  case Kind::Log2:
    return std::log2(a);
  case Kind::Log1p:
    return std::log1p(a);
  case Kind::Pow:
    return std::pow(a, x[1].real);
  case Kind::Sin:
  case Kind::FastSin:
    return std::sin(a);
  case Kind::Cos:
  case Kind::FastCos:
    return std::cos(a);
  case Kind::SinPi:
    return sinPi(a);
  case Kind::CosPi:
    return sinPi(0.5 - std::fabs(std::remainder(a, 2.0)));
  case Kind::Tanh:
  case Kind::FastTanh:
    return std::tanh(a);
  case Kind::Erf:
    return std::erf(a);
  case Kind::Sigmoid:
    return 1 / (1 + std::exp(-a));
  default:
    llvm_unreachable("the verifier allows this op only on integers");
  }
}

template <typename T>
static bool compare(Kind kind, T a, T b) {
  switch (kind) {
  case Kind::Eq:
    return a == b;
  case Kind::Ne:
    return a != b;
  case Kind::Lt:
    return a < b;
  case Kind::Le:
    return a <= b;
  case Kind::Gt:
    return a > b;
  default:
    return a >= b;
  }
}

Scalar evaluate(Kind kind, ScalarType from, ScalarType to,
                const Scalar *operands) {
  Scalar a = operands[0];
  if (kind == Kind::Select)
    return operands[a.integer ? 1 : 2];
  if (kind == Kind::After || kind == Kind::Ptx || kind == Kind::StopGradient ||
      kind == Kind::WithDerivative)
    return a;
  if (kind == Kind::SaturatingCast)
    return castSaturating(a, from, to);
  if (kind == Kind::Cast)
    return castScalar(a, from, to);
  if (kind == Kind::Bitcast)
    return fromBits(toBits(a, from), to);
  if (isComparison(kind))
    return {.integer = from.isFloat ? compare(kind, a.real, operands[1].real)
                                    : compare(kind, wideOf(a, from),
                                              wideOf(operands[1], from))};
  if (to.isFloat)
    return roundTo(evaluateFloat(kind, operands, to.bits), to);
  bool unary = kind == Kind::Neg || kind == Kind::Abs || kind == Kind::Not;
  int64_t b = unary ? 0 : operands[1].integer;
  if (auto result =
          to.isUnsigned ? evaluateUnsigned(kind, a.integer, b) : std::nullopt)
    return wrapTo(*result, to);
  return wrapTo(evaluateInteger(kind, a.integer, b, to.bits), to);
}

Scalar toScalar(Attribute number, Type type) {
  ScalarType from(cast<TypedAttr>(number).getType()), to(type);
  if (auto real = dyn_cast<FloatAttr>(number)) {
    Scalar value = {.real = real.getValueAsDouble()};
    return std::isinf(value.real) && to.isFloat &&
                   !APFloat::semanticsHasInf(*to.semantics)
               ? limitOf(to, value.real > 0)
               : castScalar(value, from, to);
  }
  uint64_t bits = cast<IntegerAttr>(number).getValue().getZExtValue();
  return castScalar(wrapTo(bits, from), from, to);
}

Attribute toAttribute(Scalar value, Type type) {
  if (isa<FloatType>(type))
    return FloatAttr::get(type, value.real);
  ScalarType scalar(type);
  return IntegerAttr::get(type, APInt(scalar.bits, toBits(value, scalar)));
}

} // namespace tilewright::tile
