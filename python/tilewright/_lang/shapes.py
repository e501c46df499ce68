"""Functions that move elements."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tilewright._lang import intrinsics as core
from tilewright._lang.creation import arange, asarray
from tilewright._lang.elementwise import where

if TYPE_CHECKING:
    from collections.abc import Sequence

    from tilewright._lang.tensor import Axes, Shape, Tensor

__all__ = [
    "broadcast_to", "concat", "diff", "expand_dims", "flip", "matrix_transpose",
    "moveaxis", "permute_dims", "repeat", "reshape", "roll", "squeeze", "stack", "take",
    "take_along_axis", "tril", "triu", "unstack",
]  # fmt: skip


def axes_of(x: Tensor, axis: Axes) -> tuple[int, ...]:
    return core.axes(axis, x.ndim)


def positions(x: Tensor, axis: int) -> Tensor:
    """0, 1, 2 and so on along an axis of `x`, in a shape that broadcasts with it."""
    counted = arange(x.shape[axis])
    return counted[(slice(None),) + (None,) * (x.ndim - 1 - axis)]


def _along(axis: int, index: Any) -> tuple[Any, ...]:
    return (slice(None),) * axis + (index,)


def reshape(x: Tensor, /, shape: Shape) -> Tensor:
    """An array takes any shape. A tensor can merge one run of neighbouring axes."""
    return core.reshape(x, shape)


def permute_dims(x: Tensor, /, axes: Sequence[int]) -> Tensor:
    return core.permute(x, axes)


def matrix_transpose(x: Tensor, /) -> Tensor:
    return x.mT


def moveaxis(x: Tensor, source: int, destination: int, /) -> Tensor:
    (start,), (end,) = axes_of(x, source), axes_of(x, destination)
    others = [i for i in range(x.ndim) if i != start]
    return core.permute(x, [*others[:end], start, *others[end:]])


def broadcast_to(x: Tensor, /, shape: Shape) -> Tensor:
    return core.broadcast(x, shape)


def expand_dims(x: Tensor, /, axis: int = 0) -> Tensor:
    (at,) = core.axes(axis, x.ndim + 1)
    return x[_along(at, None)]


def squeeze(x: Tensor, /, axis: int | tuple[int, ...]) -> Tensor:
    assert axis is not None, "squeeze needs the axes to drop"
    dropped = axes_of(x, axis)
    assert not any(core.is_cut(x.shape[i]) for i in dropped), (
        "an axis along a span cannot be squeezed; reduce it, or index it with 0"
    )
    return core.reshape(x, [n for i, n in enumerate(x.shape) if i not in dropped])


def flip(x: Tensor, /, axis: Axes = None) -> Tensor:
    turned = axes_of(x, axis)
    assert not any(core.is_cut(x.shape[i]) for i in turned), (
        "an axis along a span cannot be flipped; index the tensor with n - 1 - t.index"
    )
    steps = [-1 if i in turned else 1 for i in range(x.ndim)]
    return x[tuple([slice(None, None, step) for step in steps])]


def take(x: Tensor, indices: Tensor, /, axis: int | None = None) -> Tensor:
    """An index outside the axis gives 0."""
    assert axis is not None or x.ndim == 1, "of several axes, tw.take needs axis="
    (at,) = axes_of(x, axis)
    return x[_along(at, indices)]


def take_along_axis(x: Tensor, indices: Tensor, /, axis: int = -1) -> Tensor:
    """An index outside the axis gives 0."""
    (at,) = axes_of(x, axis)
    assert indices.ndim == x.ndim, "the indices must have as many axes as the array"
    return x[tuple([indices if i == at else positions(x, i) for i in range(x.ndim)])]


def roll(x: Tensor, /, shift: int, axis: int) -> Tensor:
    extent = x.shape[axes_of(x, axis)[0]]
    return take(x, (arange(extent) - shift) % extent, axis)


def repeat(x: Tensor, repeats: int, /, axis: int) -> Tensor:
    """Each element `repeats` times in a row."""
    (at,) = axes_of(x, axis)
    assert not core.is_cut(x.shape[at]), (
        "elements cannot be repeated along a span; index the tensor with t.index // n"
    )
    return take(x, arange(x.shape[at] * repeats) // repeats, at)


def diff(x: Tensor, /, *, axis: int = -1, n: int = 1) -> Tensor:
    (at,) = axes_of(x, axis)
    for _ in tuple(range(n)):
        x = x[_along(at, slice(1, None))] - x[_along(at, slice(-1))]
    return x


def concat(arrays: Sequence[Tensor], /, axis: int = 0) -> Tensor:
    assert len(arrays) > 0, "there are no arrays to join"
    (at,) = axes_of(arrays[0], axis)
    assert all(x.ndim == arrays[0].ndim for x in arrays), (
        "the arrays must all have the same number of axes"
    )
    assert not any(core.is_cut(x.shape[at]) for x in arrays), (
        "arrays cannot be joined along a span; store each in its own place"
    )
    place = arange(sum(x.shape[at] for x in arrays))
    spread = place[(slice(None),) + (None,) * (arrays[0].ndim - 1 - at)]
    joined, start = take(arrays[0], place, at), arrays[0].shape[at]
    for x in arrays[1:]:
        joined = where(spread < start, joined, take(x, place - start, at))
        start += x.shape[at]
    return joined


def stack(arrays: Sequence[Tensor], /, axis: int = 0) -> Tensor:
    assert len(arrays) > 0, "there are no arrays to join"
    arrays = [asarray(x) for x in arrays]
    stacked = core.join(*arrays) if len(arrays) == 2 else None
    if stacked is None:
        stacked = arrays[0][..., None]
        for i, x in enumerate(arrays[1:], 1):
            stacked = where(arange(len(arrays)) == i, x[..., None], stacked)
    return moveaxis(stacked, -1, axis)


def unstack(x: Tensor, /, axis: int = 0) -> tuple[Tensor, ...]:
    """The axis must have a length that is known when the op is compiled."""
    x = moveaxis(asarray(x), axis, -1)
    return core.split(x) or tuple([x[..., i] for i in range(x.shape[-1])])


def _diagonals(x: Tensor) -> Tensor:
    assert x.ndim >= 2, "this takes an array of two axes or more"
    return positions(x, x.ndim - 1) - positions(x, x.ndim - 2)


def tril(x: Tensor, /, k: int = 0) -> Tensor:
    return where(_diagonals(x) <= k, x, False)


def triu(x: Tensor, /, k: int = 0) -> Tensor:
    return where(_diagonals(x) >= k, x, False)
