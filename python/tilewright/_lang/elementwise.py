"""Functions of each element. Those of numbers alone give numbers."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from tilewright._lang import dtypes
from tilewright._lang.intrinsics import astype, bitcast, bits, elementwise, kind

if TYPE_CHECKING:
    from collections.abc import Callable

    from tilewright._lang.tensor import Tensor, Value

__all__ = [
    "abs",
    "acos",
    "acosh",
    "add",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "cdiv",
    "ceil",
    "clip",
    "copysign",
    "cos",
    "cosh",
    "cospi",
    "divide",
    "equal",
    "erf",
    "exp",
    "exp2",
    "expm1",
    "fast_cos",
    "fast_divide",
    "fast_exp",
    "fast_exp2",
    "fast_log",
    "fast_sin",
    "fast_tanh",
    "floor",
    "floor_divide",
    "fma",
    "greater",
    "greater_equal",
    "hypot",
    "isfinite",
    "isinf",
    "isnan",
    "less",
    "less_equal",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "multiply",
    "negative",
    "not_equal",
    "positive",
    "pow",
    "reciprocal",
    "remainder",
    "round",
    "rsqrt",
    "sigmoid",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "sinpi",
    "sqrt",
    "square",
        "stop_gradient",
    "subtract",
    "tan",
    "tanh",
    "trunc",
        "where",
    "with_derivative",
]  # fmt: skip


def _unary(name: str) -> Callable[[Value], Tensor]:
    def function(x: Value, /) -> Tensor:
        return elementwise(name, x)

    return function


def _binary(name: str) -> Callable[[Value, Value], Tensor]:
    def function(x1: Value, x2: Value, /) -> Tensor:
        return elementwise(name, x1, x2)

    return function


def _rounding(name: str) -> Callable[[Value], Tensor]:
    def function(x: Any, /) -> Tensor:
        return elementwise(name, x) if _is_real(x) else x

    return function


def _logical(name: str) -> Callable[[Value, Value], Tensor]:
    def function(x1: Value, x2: Value, /) -> Tensor:
        return elementwise(name, x1 != 0, x2 != 0)

    return function


abs = _unary("abs")
cos = _unary("cos")
cospi = _unary("cospi")
erf = _unary("erf")
exp = _unary("exp")
exp2 = _unary("exp2")
expm1 = _unary("expm1")
log = _unary("log")
log1p = _unary("log1p")
log2 = _unary("log2")
rsqrt = _unary("rsqrt")
sigmoid = _unary("sigmoid")
sin = _unary("sin")
sinpi = _unary("sinpi")
sqrt = _unary("sqrt")
tanh = _unary("tanh")
fast_cos = _unary("fast_cos")
fast_exp = _unary("fast_exp")
fast_exp2 = _unary("fast_exp2")
fast_log = _unary("fast_log")
fast_sin = _unary("fast_sin")
fast_tanh = _unary("fast_tanh")
negative = _unary("neg")
bitwise_invert = _unary("not")

add = _binary("add")
subtract = _binary("sub")
multiply = _binary("mul")
maximum = _binary("max")
minimum = _binary("min")
equal = _binary("eq")
not_equal = _binary("ne")
less = _binary("lt")
less_equal = _binary("le")
greater = _binary("gt")
greater_equal = _binary("ge")
bitwise_and = _binary("and")
bitwise_or = _binary("or")
bitwise_xor = _binary("xor")
bitwise_left_shift = _binary("shl")
bitwise_right_shift = _binary("shr")
cdiv = _binary("cdiv")
fast_divide = _binary("fast_div")

floor = _rounding("floor")
ceil = _rounding("ceil")
round = _rounding("round")

logical_and = _logical("and")
logical_or = _logical("or")
logical_xor = _logical("xor")


def _is_real(x: Value) -> bool:
    return kind(dtypes.default_dtype(x)) == "real"


def _widely(function: Callable[..., Any], *args: Any, wide: Any = None) -> Tensor:
    """A formula of several steps, rounded to a narrow dtype only at its end."""
    arrays = [x for x in args if kind(x) in ("tensor", "array")]
    if not arrays:
        return function(*[float(x) for x in args])
    dtype = dtypes.real_dtype(dtypes.result_type(*arrays))
    wide = wide or dtypes.summing_dtype(dtype)
    # A number may be too large for a narrow dtype, so it skips that one.
    summing = dtypes.summing_dtype(dtype)
    return astype(function(*[astype(astype(x, summing), wide) for x in args]), dtype)


def where(condition: Value, x1: Value, x2: Value, /) -> Tensor:
    return elementwise("select", condition, x1, x2)


def fma(x1: Value, x2: Value, x3: Value, /) -> Tensor:
    """`x1 * x2 + x3`, rounded once."""
    return elementwise("fma", x1, x2, x3)


def stop_gradient(x: Any, /) -> Tensor:
    """`x`, which a derived gradient takes to be constant."""
    return elementwise("stop_gradient", x) if kind(x) in ("tensor", "array") else x


def with_derivative(y: Any, /, *derivatives: tuple[Value, Value]) -> Tensor:
    """`y`, whose derivative by each `x` is the `slope` of a pair `(x, slope)`.

    A derived gradient uses these, and does not look at how `y` was computed.
    """
    if kind(y) not in ("tensor", "array"):
        return y
    result = stop_gradient(y)
    for x, slope in derivatives:
        result = elementwise("with_derivative", result, x, slope)
    return result


def divide(x1: Any, x2: Any, /) -> Tensor:
    return x1 / x2


def floor_divide(x1: Any, x2: Any, /) -> Tensor:
    return x1 // x2


def remainder(x1: Any, x2: Any, /) -> Tensor:
    return x1 % x2


def pow(x1: Any, x2: Any, /) -> Tensor:
    return x1**x2


def positive(x: Any, /) -> Tensor:
    return +x


def square(x: Any, /) -> Tensor:
    return x * x


def reciprocal(x: Any, /) -> Tensor:
    return 1 / x


def logical_not(x: Any, /) -> Tensor:
    return x == 0


def isnan(x: Any, /) -> Tensor:
    return x != x


def isinf(x: Any, /) -> Tensor:
    return abs(x) == math.inf if _is_real(x) else x != x


def isfinite(x: Any, /) -> Tensor:
    return abs(x) < math.inf if _is_real(x) else x == x


def clip(x: Any, /, min: Value | None = None, max: Value | None = None) -> Tensor:
    y = x if min is None else maximum(x, min)
    y = y if max is None else minimum(y, max)
    if not _is_real(y) or kind(y) == "float" or bits(y.dtype) == 8:
        return y
    # At a bound all of the gradient goes to `x`, as in PyTorch.
    above = False if max is None else (x != y) & (y == max)
    return with_derivative(
        y,
        (x, x == y),
        (0 if min is None else min, (x != y) ^ above),
        (0 if max is None else max, above),
    )


def sign(x: Any, /) -> Tensor:
    return where(x > 0, 1, where(x < 0, -1, abs(x)))


def signbit(x: Any, /) -> Tensor:
    if not _is_real(x):
        return x < 0
    if kind(x) == "float":
        return (x < 0) | (1 / x < 0)
    return bitcast(x, dtypes.signed_dtype(x.dtype)) < 0


def copysign(x1: Value, x2: Value, /) -> Tensor:
    return _widely(lambda a, b: where(signbit(b), -abs(a), abs(a)), x1, x2)


def trunc(x: Any, /) -> Tensor:
    return where(x < 0, ceil(x), floor(x))


def log10(x: Value, /) -> Tensor:
    return _widely(lambda v: log(v) / math.log(10), x)


def tan(x: Value, /) -> Tensor:
    return _widely(lambda v: sin(v) / cos(v), x)


def _sinh(x: Tensor) -> Tensor:
    half = expm1(abs(x) / 2)
    # In halves, so that nothing overflows before the result does.
    y = half * (0.5 + 0.5 / (half + 1)) * (half + 1 + 1 / (half + 1))
    return with_derivative(where(x < 0, -y, where(x == 0, x, y)), (x, _cosh(x)))


def sinh(x: Value, /) -> Tensor:
    return _widely(_sinh, x)


def _cosh(x: Tensor) -> Tensor:
    half = exp(abs(x) / 2)
    return 0.5 * half * half + 0.5 / half / half


def cosh(x: Value, /) -> Tensor:
    return _widely(_cosh, x)


def atanh(x: Value, /) -> Tensor:
    return _widely(lambda v: 0.5 * (log1p(v) - log1p(-v)), x)


def _log_of_twice(x: Tensor, small: Tensor) -> Tensor:
    """`small`, but for an `x` whose square could overflow."""
    return where(x > 1e9, log(x) + math.log(2), small)


def _asinh(x: Tensor) -> Tensor:
    y = _log_of_twice(abs(x), log1p(abs(x) + x * x / (1 + sqrt(1 + x * x))))
    return with_derivative(where(signbit(x), -y, y), (x, 1 / _hypot(x, 1.0)))


def asinh(x: Value, /) -> Tensor:
    return _widely(_asinh, x)


def _acosh(x: Tensor) -> Tensor:
    return _log_of_twice(x, log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1)))


def acosh(x: Value, /) -> Tensor:
    return _widely(_acosh, x)


def _atan2(y: Tensor, x: Tensor) -> Tensor:
    large, small = maximum(abs(y), abs(x)), minimum(abs(y), abs(x))
    slope = where(large == 0, 0, where(small == large, 1, small / large))
    # The first guess is within 0.005, and each of Newton's steps cubes the error.
    angle = slope / (1 + 0.28 * slope * slope)
    for _ in range(2):
        sine, cosine = sin(angle), cos(angle)
        angle += fma(slope, cosine, -sine) / fma(slope, sine, cosine)
    angle = where(abs(y) > abs(x), math.pi / 2 - angle, angle)
    angle = where(signbit(x), math.pi - angle, angle)
    angle, length = where(signbit(y), -angle, angle), where(large == 0, 1, _hypot(x, y))
    return with_derivative(angle, (y, x / length / length), (x, -y / length / length))


def atan2(x1: Value, x2: Value, /) -> Tensor:
    return _widely(_atan2, x1, x2)


def atan(x: Value, /) -> Tensor:
    return _widely(_atan2, x, 1.0)


def asin(x: Value, /) -> Tensor:
    return _widely(lambda v: _atan2(v, sqrt((1 - v) * (1 + v))), x)


def acos(x: Value, /) -> Tensor:
    return _widely(lambda v: _atan2(sqrt((1 - v) * (1 + v)), v), x)


def _hypot(a: Tensor, b: Value) -> Tensor:
    large, small = maximum(abs(a), abs(b)), minimum(abs(a), abs(b))
    length = where(large == 0, 0, large * sqrt(1 + square(small / large)))
    return where(isinf(a) | isinf(b), math.inf, length)


def hypot(x1: Value, x2: Value, /) -> Tensor:
    return _widely(_hypot, x1, x2)


def _logaddexp(a: Tensor, b: Tensor) -> Tensor:
    gap = where(a == b, 0, a - b)
    y = maximum(a, b) + log1p(exp(-abs(gap)))
    return with_derivative(y, (a, sigmoid(gap)), (b, sigmoid(-gap)))


def logaddexp(x1: Value, x2: Value, /) -> Tensor:
    return _widely(_logaddexp, x1, x2)


def _divmod(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Exact while the quotient is below 2**53."""
    quotient = trunc(a / b)
    rest = where(quotient == 0, a, fma(-quotient, b, a))
    is_over = (rest != 0) & ((rest < 0) != (b < 0))
    return where(is_over, quotient - 1, quotient), where(is_over, rest + b, rest)


def float_floor_divide(x1: Value, x2: Value) -> Tensor:
    return _widely(lambda a, b: _divmod(a, b)[0], x1, x2, wide=dtypes.float64)


def float_remainder(x1: Value, x2: Value) -> Tensor:
    return _widely(lambda a, b: _divmod(a, b)[1], x1, x2, wide=dtypes.float64)
