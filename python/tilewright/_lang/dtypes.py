"""Element types."""

from __future__ import annotations

import builtins
import enum
from typing import TYPE_CHECKING, Any, Protocol

from tilewright._lang.intrinsics import astype, bits, kind, promote

__all__ = [
    "DType",
    "bfloat16",
    "bool",
    "finfo",
    "float8_e4m3fn",
    "float8_e5m2",
    "float16",
    "float32",
    "float64",
    "iinfo",
    "int8",
    "int16",
    "int32",
    "int64",
    "isdtype",
    "result_type",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]  # fmt: skip


class DType(enum.Enum):
    """A dtype. PyTorch's and NumPy's serve as well."""

    # In the order of `tw_dtype`.
    bool = "i1"
    int8 = "i8"
    int16 = "i16"
    int32 = "i32"
    int64 = "i64"
    float16 = "f16"
    bfloat16 = "bf16"
    float32 = "f32"
    float64 = "f64"
    uint8 = "u8"
    uint16 = "u16"
    uint32 = "u32"
    uint64 = "u64"
    float8_e4m3fn = "f8E4M3FN"
    float8_e5m2 = "f8E5M2"

    def __call__(self, x: Any) -> Any:
        """`x` as an array of this dtype."""
        return astype(x, self)

    def __repr__(self) -> str:
        return f"tilewright.{self.name}"


bool = DType.bool
int8 = DType.int8
int16 = DType.int16
int32 = DType.int32
int64 = DType.int64
uint8 = DType.uint8
uint16 = DType.uint16
uint32 = DType.uint32
uint64 = DType.uint64
float8_e4m3fn = DType.float8_e4m3fn
float8_e5m2 = DType.float8_e5m2
float16 = DType.float16
bfloat16 = DType.bfloat16
float32 = DType.float32
float64 = DType.float64


class HasDType(Protocol):
    dtype: DType


class _Limits:
    def __init__(self, **limits: Any) -> None:
        vars(self).update(limits)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


def _real(dtype: DType, fraction: int, exponent: int) -> _Limits:
    top = 2 ** (exponent - 1) - 1
    eps = 2.0**-fraction
    # A type with no infinity has numbers there too, all but one NaN.
    most = (4 - 4 * eps if dtype == float8_e4m3fn else 2 - eps) * 2.0**top
    return _Limits(
        dtype=dtype,
        bits=1 + fraction + exponent,
        eps=eps,
        max=most,
        min=-most,
        smallest_normal=2.0 ** (1 - top),
    )


def _integral(dtype: DType, width: int) -> _Limits:
    half = 2 ** (width - 1)
    low = 0 if dtype in _UNSIGNED else -half
    return _Limits(dtype=dtype, bits=width, max=low + 2 * half - 1, min=low)


_SIGNED = int8, int16, int32, int64
_UNSIGNED = uint8, uint16, uint32, uint64
_REALS = (
    _real(float8_e4m3fn, 3, 4),
    _real(float8_e5m2, 2, 5),
    _real(float16, 10, 5),
    _real(bfloat16, 7, 8),
    _real(float32, 23, 8),
    _real(float64, 52, 11),
)
_INTEGRALS = tuple(
    _integral(dtype, int(dtype.value[1:])) for dtype in (*_SIGNED, *_UNSIGNED)
)


def _dtype_of(x: Any) -> Any:
    return x.dtype if kind(x) in ("tensor", "array") else x


def finfo(dtype: DType | HasDType, /) -> Any:
    """A float dtype's `bits`, `eps`, `max`, `min` and `smallest_normal`."""
    for limits in _REALS:
        if limits.dtype == _dtype_of(dtype):
            return limits
    raise TypeError("finfo takes a float dtype; for an integer one, use tw.iinfo")


def iinfo(dtype: DType | HasDType, /) -> Any:
    """An integer dtype's `bits`, `max` and `min`."""
    for limits in _INTEGRALS:
        if limits.dtype == _dtype_of(dtype):
            return limits
    raise TypeError("iinfo takes an integer dtype; for a float one, use tw.finfo")


def isdtype(dtype: DType, kinds: Any, /) -> builtins.bool:
    """Whether `dtype` is of a kind such as "real floating", or of one in a tuple."""
    if kind(kinds) == "tuple":
        return any(isdtype(dtype, each) for each in kinds)
    if kind(dtype) == "real":
        return kinds in (dtype, "real floating", "numeric")
    if kind(dtype) == "integral":
        sign = "unsigned integer" if dtype in _UNSIGNED else "signed integer"
        return kinds in (dtype, sign, "integral", "numeric")
    return kinds in (dtype, "bool")


def result_type(first: DType | HasDType, /, *others: DType | HasDType) -> DType:
    """The dtype that arithmetic on these gives."""
    a = _dtype_of(first)
    for other in others:
        a = promote(a, _dtype_of(other))
    return a


def default_dtype(value: Any) -> DType:
    if kind(value) in ("tensor", "array"):
        return value.dtype
    if kind(value) == "tuple":
        return result_type(*[default_dtype(item) for item in value])
    return (
        float32 if kind(value) == "float" else int64 if kind(value) == "int" else bool
    )


def signed_dtype(dtype: DType) -> DType:
    """The signed integer of the same width."""
    return _SIGNED[(bits(dtype) > 8) + (bits(dtype) > 16) + (bits(dtype) > 32)]


def real_dtype(dtype: DType) -> DType:
    """What a formula of floats gives for `dtype`. Nothing is computed in FP8."""
    return dtype if kind(dtype) == "real" and bits(dtype) > 8 else float32


def summing_dtype(dtype: DType) -> DType:
    """Where sums and other chains of arithmetic on `dtype` are worked out."""
    return float32 if kind(dtype) == "real" and bits(dtype) < 32 else dtype
