"""Reductions, scans and products."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Literal

from tilewright._lang import dtypes
from tilewright._lang import intrinsics as core
from tilewright._lang.creation import asarray
from tilewright._lang.dtypes import DType, summing_dtype
from tilewright._lang.elementwise import sqrt
from tilewright._lang.intrinsics import astype, kind
from tilewright._lang.shapes import axes_of

if TYPE_CHECKING:
    from collections.abc import Callable

    from tilewright._lang.tensor import Axes, Tensor

__all__ = [
    "all", "any", "argmax", "argmin", "count_nonzero", "cumulative_prod",
    "cumulative_sum", "matmul", "max", "mean", "min", "prod", "reduce", "scan", "std",
    "sum", "var", "vecdot",
]  # fmt: skip


def reduce(
    function: Callable[[Any, Any], Any],
    x: Any,
    /,
    initial: Any,
    *,
    axis: Axes = None,
    keepdims: bool = False,
) -> Any:
    """Combines elements with `function`, in any order and grouping.

    `initial` must change nothing that it is combined with. `x` and `initial` may be
    tuples, and the function then takes two tuples and returns one.
    """
    return core.reduce(function, x, initial, axis, keepdims)


def scan(
    function: Callable[[Any, Any], Any],
    x: Any,
    /,
    initial: Any,
    *,
    axis: int | None = None,
    reverse: bool = False,
) -> Any:
    """As `reduce`, but gives each running result, and keeps the elements' order."""
    return core.scan(function, x, initial, axis, reverse)


def _dtype_of_totals(dtype: DType) -> DType:
    if kind(dtype) == "real":
        return dtypes.real_dtype(dtype)
    return dtypes.uint64 if dtypes.isdtype(dtype, "unsigned integer") else dtypes.int64


def _accumulate(how: Any, name: str, x: Any, dtype: Any, axis: Axes, flag: bool) -> Any:
    x = asarray(x)
    dtype = core.dtype(dtype or _dtype_of_totals(x.dtype))
    assert dtype != dtypes.bool, "the dtype cannot be bool; use tw.any or tw.all"
    wide = astype(astype(x, dtype), summing_dtype(dtype))
    return astype(how(name, wide, None, axis, flag), dtype)


def sum(
    x: Tensor,
    /,
    axis: Axes = None,
    *,
    dtype: DType | None = None,
    keepdims: bool = False,
) -> Tensor:
    """Narrow floats are summed in float32, and integers give int64 or uint64."""
    return _accumulate(core.reduce, "add", x, dtype, axis, keepdims)


def prod(
    x: Tensor,
    /,
    axis: Axes = None,
    *,
    dtype: DType | None = None,
    keepdims: bool = False,
) -> Tensor:
    return _accumulate(core.reduce, "mul", x, dtype, axis, keepdims)


def cumulative_sum(
    x: Tensor,
    /,
    axis: int | None = None,
    *,
    dtype: DType | None = None,
    reverse: bool = False,
) -> Tensor:
    return _accumulate(core.scan, "add", x, dtype, axis, reverse)


def cumulative_prod(
    x: Tensor,
    /,
    axis: int | None = None,
    *,
    dtype: DType | None = None,
    reverse: bool = False,
) -> Tensor:
    return _accumulate(core.scan, "mul", x, dtype, axis, reverse)


def max(x: Tensor, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """NaN if any element is. Of no elements, the dtype's lowest value."""
    name = "or" if asarray(x).dtype == dtypes.bool else "max"
    return core.reduce(name, x, None, axis, keepdims)


def min(x: Tensor, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """NaN if any element is. Of no elements, the dtype's highest value."""
    name = "and" if asarray(x).dtype == dtypes.bool else "min"
    return core.reduce(name, x, None, axis, keepdims)


def any(x: Tensor, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    return core.reduce("or", astype(x, dtypes.bool), None, axis, keepdims)


def all(x: Tensor, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    return core.reduce("and", astype(x, dtypes.bool), None, axis, keepdims)


def count_nonzero(x: Tensor, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    return sum(astype(x, dtypes.bool), axis, keepdims=keepdims)


def _count(x: Tensor, axis: Axes) -> int:
    return math.prod([x.shape[i] for i in axes_of(x, axis)])


def _real_dtype(x: Tensor) -> DType:
    return dtypes.real_dtype(x.dtype)


def mean(x: Tensor, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    x = asarray(x)
    wide = astype(x, summing_dtype(_real_dtype(x)))
    return astype(sum(wide, axis, keepdims=keepdims) / _count(x, axis), _real_dtype(x))


def _variance(x: Tensor, axis: Axes, correction: Any, keepdims: bool) -> Tensor:
    wide = astype(x, summing_dtype(_real_dtype(x)))
    centered = wide - mean(wide, axis, keepdims=True)
    freedom = core.elementwise("max", _count(x, axis) - correction, 0)
    return sum(centered * centered, axis, keepdims=keepdims) / freedom


def var(
    x: Tensor, /, axis: Axes = None, *, correction: float = 0, keepdims: bool = False
) -> Tensor:
    x = asarray(x)
    return astype(_variance(x, axis, correction, keepdims), _real_dtype(x))


def std(
    x: Tensor, /, axis: Axes = None, *, correction: float = 0, keepdims: bool = False
) -> Tensor:
    x = asarray(x)
    return astype(sqrt(_variance(x, axis, correction, keepdims)), _real_dtype(x))


def _place_of_best(x: Any, axis: int | None, keepdims: bool, largest: bool) -> Tensor:
    x = asarray(x)
    x = astype(x, dtypes.int8) if x.dtype == dtypes.bool else x
    place = core.place_of_best(x, axis, largest)
    if keepdims:
        return place
    kept = [x.shape[i] for i in range(x.ndim) if i not in axes_of(x, axis)]
    return core.reshape(place, kept)


def argmax(x: Tensor, /, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
    """Where in the array the first largest element is, or the first NaN."""
    return _place_of_best(x, axis, keepdims, True)


def argmin(x: Tensor, /, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
    """Where in the array the first smallest element is, or the first NaN."""
    return _place_of_best(x, axis, keepdims, False)


def matmul(
    x1: Tensor, x2: Tensor, /, *, precision: Literal["ieee", "tf32"] = "ieee"
) -> Tensor:
    """`x1 @ x2`. With "tf32", float32 may be rounded for the tensor cores."""
    assert precision in ("ieee", "tf32"), "precision must be 'ieee' or 'tf32'"
    return core.matmul(x1, x2, precision)


def vecdot(x1: Tensor, x2: Tensor, /, *, axis: int = -1) -> Tensor:
    dtype = dtypes.result_type(x1, x2)
    dtype = dtypes.real_dtype(dtype) if kind(dtype) == "real" else dtype
    wide = summing_dtype(dtype)
    return astype(sum(astype(x1, wide) * astype(x2, wide), axis), dtype)
