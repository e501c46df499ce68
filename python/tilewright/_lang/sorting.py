"""Sorts. They are stable, and NaN counts as the largest, as in PyTorch."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tilewright._lang import dtypes
from tilewright._lang import intrinsics as core
from tilewright._lang.creation import asarray

if TYPE_CHECKING:
    from tilewright._lang.tensor import Tensor

__all__ = ["argsort", "sort", "top_k"]


def _sort(x: Any, axis: int, descending: bool, count: Any) -> tuple[Tensor, Tensor]:
    x = asarray(x)
    numbers = core.astype(x, dtypes.int8) if x.dtype == dtypes.bool else x
    values, positions = core.sort(numbers, axis, descending, count)
    return core.astype(values, x.dtype), positions


def sort(
    x: Tensor, /, axis: int = -1, *, descending: bool = False, stable: bool = True
) -> Tensor:
    """The elements in order. The sort is stable whatever `stable` says."""
    return _sort(x, axis, descending, None)[0]


def argsort(
    x: Tensor, /, axis: int = -1, *, descending: bool = False, stable: bool = True
) -> Tensor:
    """Where each element of `sort(x)` is in `x`."""
    return _sort(x, axis, descending, None)[1]


def top_k(
    x: Tensor, k: int, /, axis: int = -1, *, largest: bool = True
) -> tuple[Tensor, Tensor]:
    """The `k` largest or smallest elements, the best first, and where each is."""
    x = asarray(x)
    if not core.is_cut(x.shape[axis]):
        assert k <= x.shape[axis], "k is larger than the axis"
    return _sort(x, axis, largest, k)
