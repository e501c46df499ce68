"""New tensors and arrays. On the host these allocate; in a kernel they are tiles.

A call's tensors are all on one device, so `device=x.device` does nothing.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tilewright._lang import intrinsics as core
from tilewright._lang.dtypes import DType, default_dtype, float32, int64, result_type
from tilewright._lang.intrinsics import kind

if TYPE_CHECKING:
    from tilewright._lang.tensor import Shape, Tensor, Value

__all__ = [
    "arange", "asarray", "astype", "bitcast", "empty", "empty_like", "eye", "full",
    "full_like", "ones", "ones_like", "ptx", "saturating_cast", "unpack", "zeros",
    "zeros_like",
]  # fmt: skip


def empty(shape: Shape, dtype: DType | None = None, *, device: None = None) -> Tensor:
    """A new tensor. It is a result if it is returned, and otherwise scratch."""
    return core.empty(shape, dtype or float32, None)


def empty_like(
    x: Tensor, /, *, dtype: DType | None = None, may_reuse: bool = False
) -> Tensor:
    """With `may_reuse`, a caller may pass `x` itself in `out=`."""
    return core.empty(x.shape, dtype or x.dtype, x if may_reuse else None)


def full(
    shape: Shape, fill_value: Value, dtype: DType | None = None, *, device: None = None
) -> Tensor:
    return core.full(shape, fill_value, dtype or default_dtype(fill_value))


def full_like(x: Tensor, /, fill_value: Value, *, dtype: DType | None = None) -> Tensor:
    return core.full(x.shape, fill_value, dtype or x.dtype)


def zeros(shape: Shape, dtype: DType | None = None, *, device: None = None) -> Tensor:
    return core.full(shape, 0, dtype or float32)


def zeros_like(x: Tensor, /, *, dtype: DType | None = None) -> Tensor:
    return core.full(x.shape, 0, dtype or x.dtype)


def ones(shape: Shape, dtype: DType | None = None, *, device: None = None) -> Tensor:
    return core.full(shape, 1, dtype or float32)


def ones_like(x: Tensor, /, *, dtype: DType | None = None) -> Tensor:
    return core.full(x.shape, 1, dtype or x.dtype)


def arange(
    start: Any,
    /,
    stop: Any = None,
    step: int = 1,
    *,
    dtype: DType | None = None,
    device: None = None,
) -> Tensor:
    """Integers from `start` up to `stop`. How many must follow from sizes."""
    assert all(kind(x) != "float" for x in (start, stop, step)), (
        "tw.arange takes integers; scale its result to get fractions"
    )
    if stop is None:
        start, stop = 0, start
    return core.astype(core.arange(start, stop, step), dtype or int64)


def eye(
    n_rows: Any, n_cols: Any = None, /, *, k: int = 0, dtype: DType | None = None
) -> Tensor:
    columns = arange(n_rows if n_cols is None else n_cols)
    return core.astype(arange(n_rows)[:, None] + k == columns, dtype or float32)


def _from_items(items: Any, dtype: DType | None) -> Tensor:
    assert len(items) > 0, "there are no items to make an array of"
    dtype = dtype or result_type(*[default_dtype(item) for item in items])
    first, *rest = [asarray(item, dtype=dtype) for item in items]
    place = arange(len(items))[(slice(None),) + (None,) * first.ndim]
    joined = core.broadcast(first, (len(items), *first.shape))
    for i, item in enumerate(rest, 1):
        joined = core.elementwise("select", place == i, item, joined)
    return joined


def asarray(obj: Any, /, *, dtype: DType | None = None) -> Tensor:
    """A number, a list of them, or all of a tensor, as an array."""
    if kind(obj) == "tuple":
        return _from_items(obj, dtype)
    assert kind(obj) in ("tensor", "array", "float", "int", "bool"), (
        f"this takes an array or a number, but is given {obj}"
    )
    return core.astype(obj, dtype or default_dtype(obj))


def astype(x: Value, dtype: DType, /) -> Tensor:
    """Floats round to nearest, and become integers by rounding toward zero."""
    return core.astype(x, dtype)


def bitcast(x: Tensor, dtype: DType, /) -> Tensor:
    """The same bits, as another dtype of the same width."""
    return core.bitcast(x, dtype)


def saturating_cast(x: Value, dtype: DType, /) -> Tensor:
    """As `astype`, but what is out of range becomes the dtype's nearest number."""
    return core.saturating_cast(x, dtype)


def unpack(
    x: Tensor, /, bits: int = 4, *, axis: int = -1, signed: bool = False
) -> Tensor:
    """Cuts each integer into fields, which follow along `axis`, the lowest first."""
    return core.unpack(x, bits, axis, signed)


def ptx(text: str, /, *operands: Value, meaning: Value) -> Tensor:
    """On a GPU, what `text` leaves in $0, given the operands in $1, $2 and so on.

    `meaning` must be the same value. It gives the dtype, and is what the CPU computes.
    """
    return core.ptx(text, operands, meaning)
